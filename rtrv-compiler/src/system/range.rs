//! The values that an expression can have, judged by the declared ranges of its variables.

use crate::model::Variable;
use crate::model::expr::{BinaryOp, Expr, ExprKind, UnaryOp};
use crate::model::expr::{Code, Store};

/// The least and the most.
type Range = (i64, i64);

const ANY: Range = (i64::MIN, i64::MAX);

/// No value of `expr` is larger, or if `by_size` is set, further from zero.
pub(super) fn largest(expr: &Expr, variables: &[Variable], by_size: bool) -> i64 {
    let range = range(expr, variables);
    if by_size { size(range) } else { range.1 }
}

fn size((least, most): Range) -> i64 {
    most.max(least.saturating_neg())
}

fn hull(values: impl IntoIterator<Item = i64>) -> Range {
    values.into_iter().fold((i64::MAX, i64::MIN), |(least, most), value| (least.min(value), most.max(value)))
}

fn range(expr: &Expr, variables: &[Variable]) -> Range {
    let of = |expr| range(expr, variables);
    let declared =
        |variables: &[Variable]| hull(variables.iter().flat_map(|variable| [variable.min, variable.max]));
    match &expr.kind {
        ExprKind::Constant(value) => (*value, *value),
        ExprKind::Variable(index) => declared(&variables[*index..=*index]),
        ExprKind::Unary(UnaryOp::Negate, operand) => binary(BinaryOp::Subtract, (0, 0), of(operand)),
        ExprKind::Unary(UnaryOp::Complement, operand) => binary(BinaryOp::Subtract, (-1, -1), of(operand)),
        ExprKind::Unary(UnaryOp::Not, _) => (0, 1),
        ExprKind::Unary(UnaryOp::CountOnes, _) => (0, 64),
        ExprKind::Binary(op, left, right) => binary(*op, of(left), of(right)),
        ExprKind::Stored(_) | ExprKind::Operation(..) => ANY,
        ExprKind::Code(code) => match &**code {
            Code::Load(cell) => match &cell.store {
                Store::Variables => declared(&variables[cell.extent.clone()]),
                Store::Constants(values) => hull(values.iter().copied()),
                _ => ANY,
            },
            Code::Choice { then, otherwise, .. } => {
                hull([then, otherwise].into_iter().flat_map(|branch| <[i64; 2]>::from(of(branch))))
            }
            _ => ANY,
        },
    }
}

fn binary(op: BinaryOp, left: Range, right: Range) -> Range {
    let corners = |apply: fn(i64, i64) -> i64| {
        hull([left.0, left.1].into_iter().flat_map(|left| [apply(left, right.0), apply(left, right.1)]))
    };
    let is_natural = left.0 >= 0 && right.0 >= 0;
    match op {
        BinaryOp::Add => corners(i64::saturating_add),
        BinaryOp::Subtract => corners(i64::saturating_sub),
        BinaryOp::Multiply => corners(i64::saturating_mul),
        BinaryOp::Min => corners(i64::min),
        BinaryOp::Max => corners(i64::max),
        BinaryOp::Divide | BinaryOp::DivideDown if left.0 >= 0 && right.0 > 0 => corners(i64::saturating_div),
        BinaryOp::Divide | BinaryOp::DivideDown | BinaryOp::ShiftRight => (-size(left), size(left)),
        BinaryOp::Remainder => (-size(right), size(right)),
        BinaryOp::ShiftLeft if is_natural && right.1 < 63 => {
            corners(|value, bits| value.saturating_mul(1 << bits))
        }
        BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor if is_natural => {
            (0, left.1.saturating_add(right.1))
        }
        BinaryOp::ShiftLeft | BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor => ANY,
        BinaryOp::Compare(_) => (0, 1),
        BinaryOp::And | BinaryOp::Or => hull([left.0, left.1, right.0, right.1]),
    }
}
