//! Clock-free expressions over a model's variables.

use std::ops::Range;
use std::sync::Arc;

use crate::diagnostics::source::Span;

/// A type-checked expression. Durations are nanoseconds, and truth values are 0 and 1.
#[derive(Clone, Debug)]
pub(crate) struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

/// Wherever they are written.
impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ExprKind {
    Constant(i64),
    /// An index into [`Model::variables`](crate::model::Model::variables).
    Variable(usize),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// One of the words in [`Values`](crate::model::values::Values), which only a run knows.
    Stored(usize),
    /// An operation of a table's code that has no operator here, such as one on floats. Those are their bits.
    Operation(u8, Vec<Expr>),
    /// Only in imported models.
    Code(Box<Code>),
}

impl Expr {
    pub(crate) fn constant(value: i64, span: Span) -> Self {
        Self { kind: ExprKind::Constant(value), span }
    }

    pub(crate) fn operation(op: u8, operands: Vec<Self>, span: Span) -> Self {
        Self { kind: ExprKind::Operation(op, operands), span }
    }

    /// `self OP right`.
    pub(crate) fn with(self, op: BinaryOp, right: Self) -> Self {
        Self { span: self.span, kind: ExprKind::Binary(op, Box::new(self), Box::new(right)) }
    }

    pub(crate) fn negated(self) -> Self {
        Self { span: self.span, kind: ExprKind::Unary(UnaryOp::Not, Box::new(self)) }
    }

    /// The run-time values that it reads.
    pub(crate) fn stored(&self) -> Vec<usize> {
        let mut words = Vec::new();
        self.walk(&mut |expr| {
            words.extend(if let ExprKind::Stored(word) = expr.kind { Some(word) } else { None })
        });
        words
    }

    pub(crate) fn reads_values(&self) -> bool {
        !self.stored().is_empty()
    }

    /// Puts `value` in the place of each `leaf`.
    pub(crate) fn substitute(&mut self, leaf: &ExprKind, value: &Self) {
        match &mut self.kind {
            kind if kind == leaf => *kind = value.kind.clone(),
            ExprKind::Unary(_, operand) => operand.substitute(leaf, value),
            ExprKind::Binary(_, left, right) => {
                [left, right].into_iter().for_each(|side| side.substitute(leaf, value))
            }
            ExprKind::Operation(_, operands) => {
                operands.iter_mut().for_each(|operand| operand.substitute(leaf, value))
            }
            _ => {}
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UnaryOp {
    Negate,
    Not,
    Complement,
    CountOnes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    /// Of integers: towards zero, as in Rust.
    Divide,
    /// Of a duration: rounds down.
    DivideDown,
    Remainder,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitOr,
    BitXor,
    Min,
    Max,
    Compare(Comparison),
    /// Skips its right side if the left is false.
    And,
    /// Skips its right side if the left is true.
    Or,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Comparison {
    Less,
    LessEqual,
    Equal,
    NotEqual,
    GreaterEqual,
    Greater,
}

impl Comparison {
    pub(crate) fn holds(self, left: i64, right: i64) -> bool {
        match self {
            Self::Less => left < right,
            Self::LessEqual => left <= right,
            Self::Equal => left == right,
            Self::NotEqual => left != right,
            Self::GreaterEqual => left >= right,
            Self::Greater => left > right,
        }
    }

    /// The comparison that holds exactly when this one does not.
    pub(crate) fn negated(self) -> Self {
        match self {
            Self::Less => Self::GreaterEqual,
            Self::LessEqual => Self::Greater,
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            Self::GreaterEqual => Self::Less,
            Self::Greater => Self::LessEqual,
        }
    }

    /// The same comparison with its sides exchanged.
    pub(crate) fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessEqual => Self::GreaterEqual,
            Self::GreaterEqual => Self::LessEqual,
            Self::Greater => Self::Less,
            Self::Equal | Self::NotEqual => self,
        }
    }

    pub(crate) fn symbol(self) -> &'static str {
        match self {
            Self::Less => "<",
            Self::LessEqual => "<=",
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::GreaterEqual => ">=",
            Self::Greater => ">",
        }
    }
}

impl UnaryOp {
    pub(crate) fn apply(self, value: i64) -> Option<i64> {
        match self {
            Self::Negate => value.checked_neg(),
            Self::Not => Some(i64::from(value == 0)),
            Self::Complement => Some(!value),
            Self::CountOnes => Some(i64::from(value.count_ones())),
        }
    }
}

impl BinaryOp {
    pub(crate) fn apply(self, left: i64, right: i64) -> Option<i64> {
        let shift = || u32::try_from(right).ok().filter(|&bits| bits < i64::BITS);
        match self {
            Self::Add => left.checked_add(right),
            Self::Subtract => left.checked_sub(right),
            Self::Multiply => left.checked_mul(right),
            Self::Divide => left.checked_div(right),
            Self::DivideDown => {
                let quotient = left.checked_div(right)?;
                Some(quotient - i64::from(left % right != 0 && (left < 0) != (right < 0)))
            }
            Self::Remainder => left.checked_rem(right),
            Self::ShiftLeft => i64::try_from(i128::from(left) << shift()?).ok(),
            Self::ShiftRight => Some(left >> shift()?),
            Self::BitAnd => Some(left & right),
            Self::BitOr => Some(left | right),
            Self::BitXor => Some(left ^ right),
            Self::Min => Some(left.min(right)),
            Self::Max => Some(left.max(right)),
            Self::Compare(comparison) => Some(i64::from(comparison.holds(left, right))),
            Self::And | Self::Or => Some(right),
        }
    }
}

/// What imported models compute beyond plain expressions: arrays, assignments, loops and calls.
///
/// Functions are written out where they are called, so there is no stack: each local has a scratch cell.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Code {
    Load(Cell),
    /// Yields the value, which must be within `min..=max`.
    Assign {
        cell: Cell,
        value: Expr,
        min: i64,
        max: i64,
    },
    /// The position of `index` among the `count` values from `low`.
    Index {
        index: Expr,
        low: i64,
        count: usize,
    },
    Choice {
        condition: Expr,
        then: Expr,
        otherwise: Expr,
    },
    /// Yields the last value.
    Block(Vec<Expr>),
    Loop {
        condition: Expr,
        body: Expr,
    },
    /// Yields what a `Return` inside it does.
    Call(Expr),
    Return(Expr),
    /// A fault unless it is true.
    Assert(Expr),
    /// `clock = from + nanos`, or `clock = nanos`.
    SetClock {
        clock: Cell,
        from: Option<Cell>,
        nanos: Expr,
    },
}

/// One element of a store.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Cell {
    pub store: Store,
    pub address: Expr,
    /// Every address that it can have.
    pub extent: Range<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Store {
    Variables,
    Scratch,
    Constants(Arc<[i64]>),
    Clocks,
    Channels,
}
