//! What expressions and conditions are made of, and which variables and clocks they use.

use std::ops::Range;

use crate::diagnostics::source::Span;
use crate::model::Condition;
use crate::model::expr::{Cell, Code, Store};
use crate::model::expr::{Expr, ExprKind};

/// A use of some of a model's variables or clocks.
pub(crate) struct Access {
    pub is_clock: bool,
    pub is_write: bool,
    pub cells: Range<usize>,
    pub span: Span,
}

impl Expr {
    /// The cells that it uses itself, each with whether it is written, and its other operands.
    fn parts(&self) -> (Vec<(&Cell, bool)>, Vec<&Self>) {
        match &self.kind {
            ExprKind::Constant(_) | ExprKind::Variable(_) | ExprKind::Stored(_) => (vec![], vec![]),
            ExprKind::Operation(_, operands) => (vec![], operands.iter().collect()),
            ExprKind::Unary(_, operand) => (vec![], vec![operand]),
            ExprKind::Binary(_, left, right) => (vec![], vec![left, right]),
            ExprKind::Code(code) => match &**code {
                Code::Load(cell) => (vec![(cell, false)], vec![]),
                Code::Assign { cell, value, .. } => (vec![(cell, true)], vec![value]),
                Code::Index { index: inner, .. }
                | Code::Call(inner)
                | Code::Return(inner)
                | Code::Assert(inner) => (vec![], vec![inner]),
                Code::Choice { condition, then, otherwise } => (vec![], vec![condition, then, otherwise]),
                Code::Block(steps) => (vec![], steps.iter().collect()),
                Code::Loop { condition, body } => (vec![], vec![condition, body]),
                Code::SetClock { clock, from, nanos } => {
                    (from.iter().map(|from| (from, false)).chain([(clock, true)]).collect(), vec![nanos])
                }
            },
        }
    }

    /// Calls `visit` for itself and for every expression inside it.
    pub(crate) fn walk(&self, visit: &mut impl FnMut(&Self)) {
        visit(self);
        let (cells, operands) = self.parts();
        cells.into_iter().map(|(cell, _)| &cell.address).chain(operands).for_each(|inner| inner.walk(visit));
    }

    pub(crate) fn size(&self) -> usize {
        let mut size = 0;
        self.walk(&mut |_| size += 1);
        size
    }

    /// Calls `visit` for every variable and clock that it may read or write.
    pub(crate) fn accesses(&self, visit: &mut impl FnMut(Access)) {
        self.walk(&mut |expr @ &Self { span, .. }| {
            if let ExprKind::Variable(index) = expr.kind {
                visit(Access { is_clock: false, is_write: false, cells: index..index + 1, span });
            }
            for (cell, is_write) in expr.parts().0 {
                if matches!(cell.store, Store::Variables | Store::Clocks) {
                    visit(Access {
                        is_clock: cell.store == Store::Clocks,
                        is_write,
                        cells: cell.extent.clone(),
                        span,
                    });
                }
            }
        });
    }
}

impl Condition {
    /// Calls `change` for each test of data or of a clock in it.
    pub(crate) fn change_tests(&mut self, change: &mut impl FnMut(&mut Self)) {
        match self {
            Self::Data(_) | Self::Clock { .. } => change(self),
            Self::Not(inner) => inner.change_tests(change),
            Self::All(operands) | Self::Any(operands) => {
                operands.iter_mut().for_each(|operand| operand.change_tests(change))
            }
        }
    }

    /// The run-time values that it reads.
    pub(crate) fn stored(&self) -> Vec<usize> {
        let mut words = Vec::new();
        self.tests(&mut |_, expr| words.extend(expr.stored()));
        words
    }

    /// Calls `visit` for each test of data or of a clock in it.
    pub(crate) fn tests(&self, visit: &mut impl FnMut(&Self, &Expr)) {
        match self {
            Self::Data(expr) | Self::Clock { bound: expr, .. } => visit(self, expr),
            Self::Not(inner) => inner.tests(visit),
            Self::All(operands) | Self::Any(operands) => {
                operands.iter().for_each(|operand| operand.tests(visit))
            }
        }
    }

    pub(crate) fn accesses(&self, visit: &mut impl FnMut(Access)) {
        self.tests(&mut |test, expr| {
            if let &Self::Clock { clock, minus, span, .. } = test {
                for clock in [clock].into_iter().chain(minus) {
                    visit(Access { is_clock: true, is_write: false, cells: clock..clock + 1, span });
                }
            }
            expr.accesses(visit);
        });
    }
}
