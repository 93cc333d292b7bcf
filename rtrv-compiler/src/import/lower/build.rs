//! Builds expressions, and works out at once what is constant.

use super::Type;
use crate::diagnostics::source::Span;
use crate::model::expr::{BinaryOp, Comparison, Expr, ExprKind, UnaryOp};
use crate::model::expr::{Cell, Code, Store};

pub(in crate::import) fn number(value: i64, span: Span) -> Expr {
    Expr { kind: ExprKind::Constant(value), span }
}

pub(in crate::import) fn known(expr: &Expr) -> Option<i64> {
    if let ExprKind::Constant(value) = expr.kind { Some(value) } else { None }
}

pub(in crate::import) fn code(code: Code, span: Span) -> Expr {
    Expr { kind: ExprKind::Code(code.into()), span }
}

pub(super) fn unary(op: UnaryOp, operand: Expr, span: Span) -> Expr {
    match known(&operand).and_then(|value| op.apply(value)) {
        Some(value) => number(value, span),
        None => Expr { kind: ExprKind::Unary(op, operand.into()), span },
    }
}

/// A fault, such as a division by zero, is left for a run that gets there.
pub(super) fn binary(op: BinaryOp, left: Expr, right: Expr, span: Span) -> Expr {
    let value = match (op, known(&left), known(&right)) {
        (BinaryOp::And, Some(0), _) => Some(0),
        (BinaryOp::Or, Some(1), _) => Some(1),
        (BinaryOp::And, Some(1), _) | (BinaryOp::Or | BinaryOp::Add, Some(0), _) => {
            return Expr { span, ..right };
        }
        (BinaryOp::Add | BinaryOp::Subtract, _, Some(0))
        | (BinaryOp::Multiply | BinaryOp::And, _, Some(1)) => {
            return Expr { span, ..left };
        }
        (_, Some(left), Some(right)) => op.apply(left, right),
        _ => None,
    };
    value.map_or_else(
        || Expr { kind: ExprKind::Binary(op, left.into(), right.into()), span },
        |value| number(value, span),
    )
}

pub(in crate::import) fn compare(left: Expr, comparison: Comparison, right: i64) -> Expr {
    let span = left.span;
    binary(BinaryOp::Compare(comparison), left, number(right, span), span)
}

/// 1 or 0.
pub(super) fn truth(expr: Expr) -> Expr {
    match expr.kind {
        ExprKind::Unary(UnaryOp::Not, _)
        | ExprKind::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Compare(_), ..) => expr,
        _ => compare(expr, Comparison::NotEqual, 0),
    }
}

/// Joins one or more operands in a balanced tree, so that a long chain needs little stack.
pub(super) fn join(op: BinaryOp, mut operands: Vec<Expr>) -> Expr {
    if operands.len() == 1 {
        return operands.remove(0);
    }
    let right = join(op, operands.split_off(operands.len() / 2));
    let left = join(op, operands);
    let span = left.span.to(right.span);
    binary(op, left, right, span)
}

pub(super) fn choice(condition: Expr, then: Expr, otherwise: Expr, span: Span) -> Expr {
    match known(&condition) {
        Some(0) => otherwise,
        Some(_) => then,
        None => code(Code::Choice { condition, then, otherwise }, span),
    }
}

pub(super) fn block(mut steps: Vec<Expr>, span: Span) -> Expr {
    let last = steps.pop().unwrap_or(number(0, span));
    steps.retain(|step| known(step).is_none());
    if steps.is_empty() {
        return Expr { span, ..last };
    }
    steps.push(last);
    code(Code::Block(steps), span)
}

pub(super) fn load(cell: Cell, span: Span) -> Expr {
    match (&cell.store, known(&cell.address)) {
        (Store::Variables, Some(address)) => Expr { kind: ExprKind::Variable(address as usize), span },
        (Store::Constants(values), Some(address)) => number(values[address as usize], span),
        _ => code(Code::Load(cell), span),
    }
}

pub(super) fn store(cell: Cell, of: &Type, value: Expr, span: Span) -> Expr {
    let (min, max) = of.range().unwrap_or(0..=0).into_inner();
    let value = if *of == Type::Bool { truth(value) } else { value };
    code(Code::Assign { cell, value, min, max }, span)
}

/// `cell` moved on by `offset`, to a part of `size` cells.
pub(super) fn moved(cell: Cell, offset: Expr, size: usize) -> Cell {
    let span = offset.span;
    let address = binary(BinaryOp::Add, cell.address, offset, span);
    let extent = known(&address).map_or(cell.extent, |first| first as usize..first as usize + size);
    Cell { address, extent, ..cell }
}

pub(super) fn cells(store: Store, first: usize, size: usize, span: Span) -> Cell {
    Cell { store, address: number(first as i64, span), extent: first..first + size }
}
