//! The values that a model leaves to its user: those that were given, and those that are missing.

use std::cell::RefCell;
use std::collections::BTreeSet;

use rtrv_core::Duration;

use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Span;
use crate::front::wording;
use crate::model::Named;

/// Stands for a unit that was not given, where none is needed for the answer.
pub(super) const NOMINAL_UNIT: i64 = 1_000_000;

/// Something that must be given before a model can be compiled.
#[derive(Clone, Debug)]
pub(crate) struct Need {
    pub kind: NeedKind,
    pub span: Span,
    /// How to give it.
    pub help: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum NeedKind {
    Value(String),
    TimeUnit,
    Template,
}

impl Need {
    pub(super) fn error(&self) -> Diagnostic {
        let (message, label) = match &self.kind {
            NeedKind::Value(name) => (format!("`{name}` has no value"), "the model only names it"),
            NeedKind::TimeUnit => ("the model's times have no unit".to_owned(), "this needs one"),
            NeedKind::Template => {
                ("no template is chosen".to_owned(), "this makes no process of any of them")
            }
        };
        Diagnostic::error(message).label(self.span, label).help(&self.help)
    }
}

pub(super) struct Bindings<'a> {
    given: &'a [(String, String)],
    pub time_unit: Option<Duration>,
    /// Every name that could have been set.
    offered: RefCell<BTreeSet<String>>,
    needs: RefCell<Vec<Need>>,
}

impl<'a> Bindings<'a> {
    pub(super) fn new(given: &'a [(String, String)], time_unit: Option<Duration>) -> Self {
        Self { given, time_unit, offered: RefCell::default(), needs: RefCell::default() }
    }

    /// The nanoseconds in the model's unit.
    pub(super) fn unit(&self) -> i64 {
        self.time_unit.map_or(NOMINAL_UNIT, |unit| i64::try_from(unit.as_nanos()).unwrap_or(i64::MAX))
    }

    /// The text given for `name`. The last of two settings wins.
    pub(super) fn text(&self, name: &str) -> Option<&'a str> {
        self.offered.borrow_mut().insert(name.to_owned());
        self.given.iter().rev().find(|(own, _)| bare(own) == name).map(|(_, value)| value.trim())
    }

    /// The integer given for `name`, with or without its `prefix`.
    pub(super) fn integer(&self, prefix: &str, name: &Named) -> Result<Option<i64>, Diagnostic> {
        let general = self.text(&name.name);
        let Some(text) = self.text(&format!("{prefix}{}", name.name)).or(general) else { return Ok(None) };
        let value = text.parse().ok().or_else(|| text.parse::<bool>().ok().map(i64::from));
        value.map(Some).ok_or_else(|| {
            Diagnostic::error(format!("cannot set `{}` to `{text}`", name.name))
                .label(name.span, "this is an integer")
        })
    }

    pub(super) fn need(&self, kind: NeedKind, span: Span, help: impl Into<String>) {
        let mut needs = self.needs.borrow_mut();
        if needs.len() < MAX_NEEDS && needs.iter().all(|need| need.kind != kind) {
            needs.push(Need { kind, span, help: help.into() });
        }
    }

    /// Notes that something at `span` counts in the model's unit.
    pub(super) fn need_unit(&self, span: Span) {
        if self.time_unit.is_none() {
            self.need(
                NeedKind::TimeUnit,
                span,
                "give it with `Compiler::time_unit`, such as `Compiler::time_unit(\"1ms\")`",
            );
        }
    }

    /// What is missing, or the error for a setting that the model has no use for.
    pub(super) fn finish(&self) -> Result<Vec<Need>, Diagnostic> {
        let (offered, needs) = (self.offered.borrow(), self.needs.take());
        let is_unread = needs.iter().any(|need| need.kind == NeedKind::Template);
        match self
            .given
            .iter()
            .map(|(name, _)| bare(name))
            .find(|&name| !is_unread && !offered.contains(name))
        {
            Some(name) => Err(Diagnostic {
                help: wording::suggest(name, offered.iter().map(String::as_str)),
                ..Diagnostic::error(format!("cannot set `{name}`: the model has no constant of this name"))
            }),
            None => Ok(needs),
        }
    }
}

const MAX_NEEDS: usize = 256;

/// A kernel macro may be named with its brackets.
fn bare(name: &str) -> &str {
    name.trim().trim_end_matches("()")
}
