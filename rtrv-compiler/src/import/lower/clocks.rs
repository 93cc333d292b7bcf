//! Terms with clocks: their comparisons, and their assignments.

use std::collections::BTreeSet;

use super::build::{self, binary, known, number};
use super::terms::Meaning;
use super::{Lowered, Lowering, Type};
use crate::diagnostics::source::Span;
use crate::import::syntax::unsupported;
use crate::model::Condition;
use crate::model::expr::ExprKind;
use crate::model::expr::{BinaryOp, Comparison, Expr, UnaryOp};
use crate::model::expr::{Cell, Code};

/// `plus - minus + offset`, in the model's unit.
pub(super) struct Sum {
    plus: Option<Cell>,
    minus: Option<Cell>,
    offset: Expr,
}

impl Sum {
    pub(super) fn of(meaning: Meaning, span: Span) -> Lowered<Self> {
        Ok(match meaning {
            Meaning::Sum(sum) => sum,
            Meaning::Place(place) if place.of == Type::Clock => {
                Self { plus: Some(place.cell), minus: None, offset: number(0, span) }
            }
            other => Self { plus: None, minus: None, offset: other.number(span)? },
        })
    }

    pub(super) fn negated(self) -> Self {
        let span = self.offset.span;
        Self { plus: self.minus, minus: self.plus, offset: build::unary(UnaryOp::Negate, self.offset, span) }
    }

    fn add(self, other: Self, span: Span) -> Lowered<Self> {
        if self.plus.is_some() && other.plus.is_some() || self.minus.is_some() && other.minus.is_some() {
            return Err(unsupported("a sum of clocks", span));
        }
        let own = if known(&self.offset) == Some(0) { other.offset.span } else { span };
        let offset = binary(BinaryOp::Add, self.offset, other.offset, own);
        Ok(Self { plus: self.plus.or(other.plus), minus: self.minus.or(other.minus), offset })
    }
}

impl Lowering<'_> {
    pub(super) fn with_clocks(
        &mut self,
        op: BinaryOp,
        left: Sum,
        right: Sum,
        span: Span,
    ) -> Lowered<Meaning> {
        match op {
            BinaryOp::Add => left.add(right, span).map(Meaning::Sum),
            BinaryOp::Subtract => left.add(right.negated(), span).map(Meaning::Sum),
            BinaryOp::Compare(comparison) if left.plus.is_none() && right.minus.is_none() => {
                self.compare(right, comparison.mirrored(), left, span)
            }
            BinaryOp::Compare(comparison) => self.compare(left, comparison, right, span),
            _ => Err(unsupported("this arithmetic on a clock", span)),
        }
    }

    /// One side has a clock that counts for `left`. A clock with a variable index makes a case for each value.
    fn compare(&mut self, left: Sum, comparison: Comparison, right: Sum, span: Span) -> Lowered<Meaning> {
        let Sum { plus: minus, minus: plus, offset } = left.negated().add(right, span)?;
        let (bound, mut all) = (self.nanos(offset), Vec::new());
        let others = match minus {
            Some(minus) => self.cases(&minus)?.into_iter().map(|(clock, test)| (Some(clock), test)).collect(),
            None => vec![(None, None)],
        };
        let plus = plus.ok_or_else(|| unsupported("this use of a clock", span))?;
        for (clock, test) in self.cases(&plus)? {
            for (minus, other) in &others {
                self.spend(bound.size() + test.iter().chain(other).map(Expr::size).sum::<usize>(), span)?;
                let own = match *minus == Some(clock) {
                    true => Condition::Data(build::compare(bound.clone(), comparison.mirrored(), 0)),
                    false => {
                        Condition::Clock { clock, minus: *minus, comparison, bound: bound.clone(), span }
                    }
                };
                let tests: Vec<_> = test.iter().chain(other).cloned().map(Condition::Data).collect();
                all.push(if tests.is_empty() { own } else { Condition::All([tests, vec![own]].concat()) });
            }
        }
        Ok(Meaning::Timed(if all.len() == 1 { all.remove(0) } else { Condition::Any(all) }))
    }

    /// Each address that `cell` can have, with the test for it unless it is the only one.
    pub(crate) fn cases(&mut self, cell: &Cell) -> Lowered<Vec<(usize, Option<Expr>)>> {
        if let Some(address) = known(&cell.address) {
            return Ok(vec![(address as usize, None)]);
        }
        let listed = possible_values(&cell.address, cell.extent.len());
        let addresses: Vec<_> = listed.map_or_else(
            || cell.extent.clone().collect(),
            |all| all.into_iter().map(|own| own as usize).collect(),
        );
        self.spend(addresses.len() * cell.address.size(), cell.address.span)?;
        let test = |address: usize| build::compare(cell.address.clone(), Comparison::Equal, address as i64);
        Ok(addresses.into_iter().map(|address| (address, Some(test(address)))).collect())
    }

    pub(super) fn set_clock(&mut self, clock: Cell, value: Sum, span: Span) -> Lowered<Expr> {
        if value.minus.is_some() {
            return Err(unsupported("setting a clock to a difference of clocks", span));
        } else if value.plus.is_some() && known(&value.offset).is_some_and(|offset| offset < 0) {
            return Err(unsupported("setting a clock back", span));
        }
        Ok(build::code(Code::SetClock { clock, from: value.plus, nanos: self.nanos(value.offset) }, span))
    }

    fn nanos(&self, time: Expr) -> Expr {
        let span = time.span;
        binary(BinaryOp::Multiply, time, number(self.bindings.unit(), span), span)
    }
}

/// The values of an address made of constants and indices, if they are at most `most`. In `c[i][3]` they are one column.
fn possible_values(address: &Expr, most: usize) -> Option<BTreeSet<i64>> {
    match &address.kind {
        ExprKind::Constant(value) => Some([*value].into()),
        ExprKind::Code(code) => match **code {
            Code::Index { count, .. } if count <= most => Some((0..count as i64).collect()),
            _ => None,
        },
        ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Multiply), left, right) => {
            let (left, right) = (possible_values(left, most)?, possible_values(right, most)?);
            (left.len() * right.len() <= most).then_some(())?;
            left.iter().flat_map(|&left| right.iter().map(move |&right| op.apply(left, right))).collect()
        }
        _ => None,
    }
}
