//! Code for a table, as a tree. Whatever is known is worked out as it is built.

use rtrv_core::internal::code::{compute, op};

use super::expr::{BinaryOp, Comparison, Expr, ExprKind, UnaryOp};

/// The default is the constant 0, which as a statement does nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Computation {
    pub op: u8,
    pub argument: u64,
    pub operands: Vec<Computation>,
}

impl Computation {
    pub(crate) fn leaf(op: u8, argument: usize) -> Self {
        Self { op, argument: argument as u64, operands: vec![] }
    }

    pub(crate) fn constant(value: i64) -> Self {
        Self { argument: value as u64, ..Self::default() }
    }

    pub(crate) fn load(word: usize) -> Self {
        Self::leaf(op::LOAD, word)
    }

    pub(crate) fn value(&self) -> Option<i64> {
        (self.op == op::CONSTANT).then_some(self.argument as i64)
    }

    /// An operation without an argument.
    pub(crate) fn new(op: u8, mut operands: Vec<Self>) -> Self {
        let known = |index: usize| operands.get(index).map_or(Some(0), Self::value);
        match (op, known(0), known(1)) {
            (op::IF, Some(condition), _) => operands.swap_remove(if condition != 0 { 1 } else { 2 }),
            (op::NEGATE.., Some(left), Some(right)) if op != op::THEN => {
                match compute(op, left as u64, right as u64) {
                    Some(result) => Self::constant(result as i64),
                    None => Self { op, argument: 0, operands },
                }
            }
            _ => Self { op, argument: 0, operands },
        }
    }

    /// `self OP right`.
    pub(crate) fn with(self, op: u8, right: Self) -> Self {
        Self::new(op, vec![self, right])
    }

    pub(crate) fn negated(self) -> Self {
        Self::new(op::NOT, vec![self])
    }

    pub(crate) fn choose(self, then: Self, otherwise: Self) -> Self {
        Self::new(op::IF, vec![self, then, otherwise])
    }

    /// Itself as the operand of an operation with an argument.
    pub(crate) fn under(self, op: u8, argument: u64) -> Self {
        Self { op, argument, operands: vec![self] }
    }

    pub(crate) fn store(self, word: usize) -> Self {
        self.under(op::STORE, word as u64)
    }

    /// Statements in their order, in a tree of the least height.
    pub(crate) fn sequence(statements: impl IntoIterator<Item = Self>) -> Self {
        Self::joined(
            op::THEN,
            statements.into_iter().filter(|statement| statement.value().is_none()).collect(),
        )
    }

    /// Operands joined by an associative operation.
    pub(crate) fn joined(op: u8, mut operands: Vec<Self>) -> Self {
        if operands.len() < 2 {
            return operands.pop().unwrap_or_default();
        }
        let second_half = operands.split_off(operands.len() / 2);
        Self::joined(op, operands).with(op, Self::joined(op, second_half))
    }

    /// A spec's expression, with what `variable` gives for each folded variable.
    pub(crate) fn of(expr: &Expr, variable: &dyn Fn(usize) -> Self) -> Self {
        let of = |operand: &Expr| Self::of(operand, variable);
        match &expr.kind {
            ExprKind::Constant(value) => Self::constant(*value),
            ExprKind::Variable(index) => variable(*index),
            ExprKind::Stored(word) => Self::load(*word),
            // Its first operand is its argument.
            ExprKind::Operation(op::FAIL, operands) => {
                Self::default().under(op::FAIL, of(&operands[0]).argument)
            }
            ExprKind::Operation(op, operands) => Self::new(*op, operands.iter().map(of).collect()),
            ExprKind::Unary(unary, operand) => {
                let op = match unary {
                    UnaryOp::Negate => op::NEGATE,
                    UnaryOp::Not => op::NOT,
                    UnaryOp::Complement => op::COMPLEMENT,
                    UnaryOp::CountOnes => op::COUNT_ONES,
                };
                Self::new(op, vec![of(operand)])
            }
            ExprKind::Binary(binary, left, right) => Self::binary(*binary, of(left), of(right)),
            ExprKind::Code(_) => unreachable!("only imported models have code, and they have no values"),
        }
    }

    fn binary(binary: BinaryOp, left: Self, right: Self) -> Self {
        let op = match binary {
            BinaryOp::Add => op::ADD,
            BinaryOp::Subtract => op::SUBTRACT,
            BinaryOp::Multiply => op::MULTIPLY,
            BinaryOp::Divide => op::DIVIDE,
            BinaryOp::DivideDown => op::DIVIDE_DOWN,
            BinaryOp::Remainder => op::REMAINDER,
            BinaryOp::ShiftLeft => op::SHIFT_LEFT,
            BinaryOp::ShiftRight => op::SHIFT_RIGHT,
            BinaryOp::BitAnd => op::AND,
            BinaryOp::BitOr => op::OR,
            BinaryOp::BitXor => op::XOR,
            BinaryOp::Min => op::MIN,
            BinaryOp::Max => op::MAX,
            BinaryOp::And => return left.choose(right, Self::constant(0)),
            BinaryOp::Or => return left.choose(Self::constant(1), right),
            BinaryOp::Compare(Comparison::Less) => op::LESS,
            BinaryOp::Compare(Comparison::Equal) => op::EQUAL,
            BinaryOp::Compare(Comparison::Greater) => return right.with(op::LESS, left),
            BinaryOp::Compare(other) => {
                return Self::binary(BinaryOp::Compare(other.negated()), left, right).negated();
            }
        };
        left.with(op, right)
    }

    /// The same with what `word` gives, if anything, for each value that it loads.
    pub(crate) fn replace(&self, word: &dyn Fn(usize) -> Option<Self>) -> Self {
        let operands = self.operands.iter().map(|operand| operand.replace(word)).collect();
        match self.op {
            op::LOAD => word(self.argument as usize).unwrap_or_else(|| self.clone()),
            ..op::NEGATE => Self { operands, ..*self },
            op => Self::new(op, operands),
        }
    }

    /// Its nodes.
    pub(crate) fn size(&self) -> usize {
        1 + self.operands.iter().map(Self::size).sum::<usize>()
    }
}
