//! What an expression lowers to, and its type.

use rtrv_core::Duration;

use crate::diagnostics::source::Span;
use crate::model::Condition;
use crate::model::expr::{Expr, ExprKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Type {
    Int,
    Time,
    Bool,
    Float,
    Instant,
    /// A bare `0`, which is a number and a duration alike.
    Zero,
}

impl Type {
    pub(super) fn named(name: &str) -> Option<Self> {
        let all = [Self::Bool, Self::Int, Self::Float, Self::Time, Self::Instant];
        all.into_iter().find(|of| of.stored().name() == name)
    }

    pub(super) fn fits(self, wanted: Self) -> bool {
        self == wanted || self == Self::Zero && wanted != Self::Bool
    }

    pub(super) fn describe(self) -> &'static str {
        match self {
            Self::Int | Self::Zero => "an integer",
            Self::Time => "a duration",
            Self::Bool => "a condition",
            Self::Float => "a float",
            Self::Instant => "an instant",
        }
    }

    /// The same in a table.
    pub(super) fn stored(self) -> rtrv_core::Type {
        match self {
            Self::Int | Self::Zero => rtrv_core::Type::Int,
            Self::Time => rtrv_core::Type::Time,
            Self::Bool => rtrv_core::Type::Bool,
            Self::Float => rtrv_core::Type::Float,
            Self::Instant => rtrv_core::Type::Instant,
        }
    }

    /// A value of this type, as a spec would write it.
    pub(super) fn show(self, value: i64) -> String {
        let sign = if value < 0 { "-" } else { "" };
        match self {
            Self::Int | Self::Zero => value.to_string(),
            Self::Float => format!("{:?}", f64::from_bits(value as u64)),
            Self::Time | Self::Instant => format!("{sign}{}", Duration::from_nanos(value.unsigned_abs())),
            Self::Bool => (value != 0).to_string(),
        }
    }
}

pub(super) enum Value {
    Term(Term),
    /// `clock`, or `clock - minus`.
    Clock {
        clock: usize,
        minus: Option<usize>,
    },
    /// A condition that reads a clock.
    Timed(Condition),
}

/// An expression without clocks.
#[derive(Clone)]
pub(super) struct Term {
    pub of: Type,
    pub expr: Expr,
    /// Where it first reads a variable or a field.
    pub variable: Option<Span>,
}

impl Term {
    /// Without a value it is a placeholder that cannot be folded, and never reaches a finished model.
    pub(super) fn constant(of: Type, value: Option<i64>, span: Span) -> Self {
        let kind = value.map_or(ExprKind::Variable(usize::MAX), ExprKind::Constant);
        Self { of, expr: Expr { kind, span }, variable: None }
    }

    pub(super) fn stored(of: Type, word: usize, span: Span) -> Self {
        Self { of, expr: Expr { kind: ExprKind::Stored(word), span }, variable: Some(span) }
    }

    pub(super) fn value(&self) -> Option<i64> {
        if let ExprKind::Constant(value) = self.expr.kind { Some(value) } else { None }
    }
}

/// Where `condition` first compares a clock.
pub(super) fn first_clock(condition: &Condition) -> Option<Span> {
    match condition {
        Condition::Data(_) => None,
        Condition::Clock { span, .. } => Some(*span),
        Condition::Not(inner) => first_clock(inner),
        Condition::All(operands) | Condition::Any(operands) => operands.iter().find_map(first_clock),
    }
}
