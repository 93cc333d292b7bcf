//! Declares and looks up names. Events, values, states and automata each have their own.

use std::collections::HashMap;

use super::Lowering;
use super::value::Type;
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Span;
use crate::front::ast::{Constant, Expr, ExprKind, Name};
use crate::front::wording;
use crate::model::expr::BinaryOp;

#[derive(Default)]
pub(super) struct Scope<'a> {
    /// A parameter can stand for several events.
    pub events: HashMap<&'a str, Vec<usize>>,
    pub values: HashMap<&'a str, Binding<'a>>,
    pub states: HashMap<&'a str, usize>,
}

#[derive(Clone, Copy)]
pub(super) enum Binding<'a> {
    /// A constant that is not defined yet.
    Pending(&'a Constant),
    /// A constant that waits for those it names.
    Waiting,
    /// A constant or a parameter. It has no value where only types are checked.
    Constant {
        of: Type,
        value: Option<i64>,
        depth: usize,
    },
    Clock(usize),
    Variable(usize, Type),
    /// A variable that is kept at run time, in this word.
    Stored(usize, Type),
    /// An argument or a constant that reads fields, by its position in [`Lowering::terms`].
    Term(usize),
    /// Its error is already reported.
    Invalid,
}

/// What a position calls for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wanted {
    Event,
    State,
    Clock,
    Variable,
    Value,
}

impl Wanted {
    /// The noun, the noun with its article, and the keyword that declares one.
    fn words(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Event => ("event", "an event", "event"),
            Self::State => ("state", "a state", "state"),
            Self::Clock => ("clock", "a clock", "clock"),
            Self::Variable => ("variable", "a variable", "var"),
            Self::Value => ("name", "a value", "const`, `clock` or `var"),
        }
    }
}

impl<'a> Scope<'a> {
    fn names(&self, wanted: Wanted) -> Vec<&'a str> {
        let fits = |binding: &Binding| {
            matches!(
                (wanted, binding),
                (Wanted::Value, _)
                    | (Wanted::Clock, Binding::Clock(_))
                    | (Wanted::Variable, Binding::Variable(..) | Binding::Stored(..))
            )
        };
        match wanted {
            Wanted::Event => self.events.keys().copied().collect(),
            Wanted::State => self.states.keys().copied().collect(),
            _ => self.values.iter().filter(|(_, binding)| fits(binding)).map(|(&name, _)| name).collect(),
        }
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn binding(&self, name: &str) -> Option<Binding<'a>> {
        let truth = || name.parse::<bool>().ok().map(i64::from);
        (self.scope.values.get(name).or_else(|| self.outer.values.get(name)).copied())
            .or_else(|| Some(Binding::Constant { of: Type::Bool, value: Some(truth()?), depth: 0 }))
    }

    pub(super) fn find_events(&self, name: &str) -> Option<&Vec<usize>> {
        self.scope.events.get(name).or_else(|| self.outer.events.get(name))
    }

    pub(super) fn events(&mut self, name: &str, span: Span) -> Option<Vec<usize>> {
        let events = self.find_events(name).cloned().or_else(|| self.unknown(name, span, Wanted::Event))?;
        self.spend(events.len(), span)?;
        Some(events)
    }

    /// The events of an argument such as `sense | pace`, ascending.
    pub(super) fn union(&mut self, expr: &Expr) -> Option<Vec<usize>> {
        match &expr.kind {
            ExprKind::Name(name) => self.events(name, expr.span),
            ExprKind::Chain(BinaryOp::BitOr, operands) => {
                Some(ascending(self.each(operands, Self::union)?.concat()))
            }
            ExprKind::Invalid => None,
            _ => self.fail(
                Diagnostic::error("expected an event")
                    .label(expr.span, "not an event")
                    .help("give an event's name, or a union such as `a | b`"),
            ),
        }
    }

    pub(super) fn clock(&mut self, name: &Name) -> Option<usize> {
        match self.binding(&name.text) {
            Some(Binding::Clock(index)) => Some(index),
            _ => self.unknown(&name.text, name.span, Wanted::Clock),
        }
    }

    pub(super) fn variable(&mut self, name: &Name) -> Option<Binding<'a>> {
        match self.binding(&name.text) {
            Some(binding @ (Binding::Variable(..) | Binding::Stored(..))) => Some(binding),
            Some(Binding::Invalid) => None,
            _ => self.unknown(&name.text, name.span, Wanted::Variable),
        }
    }

    pub(super) fn target(&mut self, name: &Name) -> Option<usize> {
        let index = self.scope.states.get(name.text.as_str()).copied();
        index.or_else(|| self.unknown(&name.text, name.span, Wanted::State))
    }

    /// Lowers every item, so that each reports its errors, and has a result only if they all do.
    pub(super) fn each<I, T>(
        &mut self,
        items: impl IntoIterator<Item = I>,
        mut lower: impl FnMut(&mut Self, I) -> Option<T>,
    ) -> Option<Vec<T>> {
        let lowered: Vec<_> = items.into_iter().map(|item| lower(self, item)).collect();
        lowered.into_iter().collect()
    }

    pub(super) fn unknown<T>(&mut self, name: &str, span: Span, wanted: Wanted) -> Option<T> {
        if self.report.is_full() {
            return None;
        }
        let (noun, with_article, keyword) = wanted.words();
        let mut candidates = [&self.scope, &self.outer].map(|scope| scope.names(wanted)).concat();
        let fields = self.program.fields.iter().map(|(_, field)| field.name.text.as_str());
        candidates.extend(fields.filter(|_| wanted == Wanted::Value));
        let help = match (wanted, self.binding(name)) {
            (Wanted::Clock, Some(Binding::Variable(..) | Binding::Stored(..))) => {
                format!("a variable is changed with `set {name} = 0`")
            }
            (Wanted::Variable, Some(Binding::Clock(_))) => {
                format!("a clock goes to zero with `reset {name}`")
            }
            _ => match wording::closest(name, candidates.iter().copied()) {
                Some(closest) => wording::did_you_mean(closest),
                None if wanted == Wanted::State => wording::suggest(name, candidates).unwrap_or_default(),
                None if self.kind_of(name).is_some() => String::new(),
                None => format!("declare it with `{keyword}`"),
            },
        };
        let error = match self.kind_of(name) {
            Some(kind) => Diagnostic::error(format!("`{name}` is {kind}, not {with_article}")),
            None => Diagnostic::error(format!("unknown {noun} `{name}`")),
        };
        let help = Some(help).filter(|help| !help.is_empty());
        self.fail(Diagnostic { help, ..error.label(span, format!("expected {with_article}")) })
    }

    fn kind_of(&self, name: &str) -> Option<&'static str> {
        match self.binding(name) {
            Some(Binding::Clock(_)) => Some("a clock"),
            Some(Binding::Variable(..) | Binding::Stored(..)) => Some("a variable"),
            Some(_) => Some("a constant"),
            None if self.is_field(name) => Some("a field"),
            None if self.find_events(name).is_some() => Some("an event"),
            None => self.scope.states.contains_key(name).then_some("a state"),
        }
    }

    pub(super) fn check_unique<'n>(&mut self, what: &str, names: impl IntoIterator<Item = &'n Name>) {
        let mut seen = HashMap::new();
        for name in names {
            let other = *seen.entry(&name.text).or_insert(name.span);
            if other != name.span {
                self.error(
                    Diagnostic::error(format!("duplicate {what} `{}`", name.text))
                        .label(name.span, "declared again here")
                        .label(other, "first declared here"),
                );
            }
        }
    }

    /// Checks the names of one scope's constants, parameters, clocks and variables.
    pub(super) fn check_values<'n>(&mut self, names: impl Iterator<Item = &'n Name>) {
        let mut names: Vec<_> = names.collect();
        names.sort_by_key(|name| name.span);
        for name in names.iter().filter(|name| name.text.parse::<bool>().is_ok()) {
            let message = format!("`{}` is a truth value, so it cannot name another value", name.text);
            self.error(Diagnostic::error(message).label(name.span, ""));
        }
        self.check_unique("name", names);
    }
}

pub(super) fn ascending(mut indices: Vec<usize>) -> Vec<usize> {
    indices.sort_unstable();
    indices.dedup();
    indices
}
