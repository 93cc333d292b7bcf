//! Fills the arguments of an instance into the texts after `says` and `otherwise`.

use super::Lowering;
use super::scope::{Binding, Wanted};
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Span;
use crate::front::ast::{Body, Name};
use crate::model::Phrases;
use crate::model::values::Fault;

/// The most events of a union that are named.
const NAMED_EVENTS: usize = 4;

impl Lowering<'_> {
    pub(super) fn phrases(&mut self, body: &Body) -> Option<Phrases> {
        let mut phrases = Phrases::default();
        let filled = self.each(&body.phrases, |this, (_, text)| this.fill(text))?;
        for ((place, written), text) in body.phrases.iter().zip(filled) {
            match place {
                Some(span) => phrases.placed.push((*span, text)),
                None if phrases.default.replace(text).is_none() => {}
                None => self.error(
                    Diagnostic::error("a body has one `says` of its own").label(written.span, "a second"),
                ),
            }
        }
        Some(phrases)
    }

    fn fill(&mut self, Name { text, span }: &Name) -> Option<String> {
        let (mut filled, mut rest) = (String::new(), text.as_str());
        while let Some((before, (name, after))) =
            rest.split_once('{').and_then(|(before, after)| Some((before, after.split_once('}')?)))
        {
            let value = self.spelling(name.trim(), *span)?;
            self.spend(value.len() / 8, *span)?;
            filled += before;
            filled += &value;
            rest = after;
        }
        Some(filled + rest)
    }

    /// An event, a parameter or a constant, as the user of the automaton knows it.
    fn spelling(&mut self, name: &str, span: Span) -> Option<String> {
        // The body's own names come first, whatever their kind.
        let is_value = self.scope.values.contains_key(name) && !self.scope.events.contains_key(name);
        if let Some(events) = self.find_events(name).filter(|_| !is_value) {
            let named = events
                .iter()
                .take(NAMED_EVENTS)
                .map(|&event| format!("`{}`", self.program.events[event].text));
            let others = (events.len() > NAMED_EVENTS).then(|| "another".to_owned());
            return Some(named.chain(others).collect::<Vec<_>>().join(" or "));
        }
        match self.binding(name) {
            Some(Binding::Constant { of, value, .. }) => Some(of.show(value.unwrap_or_default())),
            Some(Binding::Term(index)) => {
                Some(format!("`{}`", Fault::quote(self.sources.text(self.terms[index].expr.span))))
            }
            Some(Binding::Invalid) => None,
            Some(_) => self.fail(
                Diagnostic::error(format!("`{name}` changes during a run, so a text cannot show it"))
                    .label(span, "")
                    .help("name an event, a parameter or a constant between the braces"),
            ),
            None if self.is_field(name) => Some(format!("`{name}`")),
            None => self.unknown(name, span, Wanted::Value),
        }
    }
}
