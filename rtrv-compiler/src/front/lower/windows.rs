//! Lowers `gap` and the windows of samples.

use super::Lowering;
use super::run_time::slots::Window;
use super::value::{Term, Type};
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Span;
use crate::front::ast::{Call, Expr};
use crate::front::limits::MAX_WINDOW;

impl Lowering<'_> {
    /// How a violation names these events.
    fn event_names(&self, events: &[usize]) -> String {
        events.iter().map(|&event| self.program.events[event].text.as_str()).collect::<Vec<_>>().join(" | ")
    }

    pub(super) fn gap(&mut self, events: &Expr, span: Span) -> Option<Term> {
        let events = self.union(events)?;
        let name = format!("gap({})", self.event_names(&events));
        Some(Term::stored(Type::Time, self.slots.gap(name, events), span))
    }

    pub(super) fn window(
        &mut self,
        call: &Call,
        events: &Expr,
        length: &Expr,
        sample: &Expr,
    ) -> Option<Term> {
        let (events, length, term) = (self.union(events), self.fixed(length), self.argument(sample));
        let (events, length, term, function) =
            (events?, self.expect(length?, Type::Int)?, term?, call.name.text.as_str());
        let term = match term.of {
            _ if function == "count" => Term { of: Type::Int, ..self.expect(term, Type::Bool)? },
            Type::Float | Type::Time => term,
            _ => self.expect(term, Type::Int)?,
        };
        let count = length.value().filter(|_| self.evaluating).unwrap_or(1);
        if !(1..=MAX_WINDOW as i64).contains(&count) {
            let error = Diagnostic::error(format!(
                "a window's length is outside the limits of 1 to {MAX_WINDOW} samples"
            ));
            return self.fail(error.label(length.expr.span, format!("this is {count}")));
        }
        let name = format!(
            "{function}({}, {count}, {})",
            self.event_names(&events),
            self.sources.text(term.expr.span)
        );
        let span = self
            .instance
            .as_ref()
            .filter(|instance| instance.built_in)
            .map_or(call.span, |instance| instance.span);
        let window =
            Window { events, length: count as usize, sample: term.expr, is_float: term.of == Type::Float };
        let expr = self.slots.window(window, (function, name, term.of), span);
        Some(Term {
            of: term.of,
            expr: crate::model::expr::Expr { span: call.span, ..expr },
            variable: Some(call.span),
        })
    }
}
