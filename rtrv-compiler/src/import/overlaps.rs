//! Whether two edges with one label can be enabled together, judged from their guards alone.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::expr::{BinaryOp, Comparison, Expr, ExprKind, UnaryOp};
use crate::model::{Condition, Edge, Variable};
use crate::semantics::evaluate::metered;
use crate::semantics::guard::{ClockCondition, Scope};
use crate::zone::{Constraint, Zone};

/// The values of variables that are tried for one pair of conditions. With more, they count as compatible.
const MAX_VALUATIONS: usize = 4_096;
/// Likewise with more variables than this.
const MAX_READS: usize = 32;
/// The steps for a whole model. After them, all edges with one label count as alternatives.
const EFFORT: usize = 20_000_000;
const MAX_ALTERNATIVES: usize = 64;

pub(super) struct Rivals<'m> {
    variables: &'m [Variable],
    values: Vec<i64>,
    clocks: Vec<usize>,
    spent: usize,
}

/// For each variable that is read, the constants that it is compared with, unless it is used otherwise too.
type Reads = BTreeMap<usize, Option<BTreeSet<i64>>>;

impl<'m> Rivals<'m> {
    pub(super) fn new(variables: &'m [Variable], clocks: usize) -> Self {
        Self { variables, values: vec![0; variables.len()], clocks: (1..=clocks).collect(), spent: 0 }
    }

    /// It may say so of edges that never meet, which only makes their events' names longer.
    pub(super) fn conflict(&mut self, one: &Edge, other: &Edge, invariant: Option<&Condition>) -> bool {
        if std::ptr::eq(one, other) || self.spent > EFFORT {
            return !std::ptr::eq(one, other);
        }
        self.spent += 1 + one.program.as_ref().map_or(0, Expr::size);
        if one.target == other.target && one.program == other.program {
            return false;
        }
        self.spent += one.guard.iter().chain(&other.guard).map(size).sum::<usize>();
        let [left, right] =
            [one, other].map(|edge| edge.guard.iter().flat_map(conjuncts).collect::<Vec<_>>());
        // Two parts alone read few variables, and mostly settle it.
        for pair in left.iter().flat_map(|left| right.iter().map(move |right| [left, right])) {
            if self.spent > EFFORT {
                return true;
            } else if are_opposed(pair) || !self.can_hold(&pair) {
                return false;
            }
        }
        self.can_hold(&Vec::from_iter(left.iter().chain(&right).chain(invariant)))
    }

    fn can_hold(&mut self, conditions: &[&Condition]) -> bool {
        let (mut reads, size) = (Reads::new(), conditions.iter().copied().map(size).sum::<usize>());
        conditions.iter().for_each(|own| own.tests(&mut |_, expr| note_reads(expr, &mut reads)));
        self.spent += size + reads.len();
        let (mut domains, mut count) = (Vec::new(), 1);
        for (index, constants) in reads {
            let values = self.domain(index, constants);
            self.spent += values.len() / 16;
            count *= values.len();
            if count > MAX_VALUATIONS || domains.len() == MAX_READS {
                return true;
            }
            domains.push((index, values));
        }
        (0..count).any(|mut rest| {
            for (index, values) in &domains {
                self.values[*index] = values[rest % values.len()];
                rest /= values.len();
            }
            let (holds, operations) = metered(|| self.holds(conditions));
            self.spent += size + operations;
            holds || self.spent > EFFORT
        })
    }

    /// Values that stand for all of a variable's.
    fn domain(&self, index: usize, constants: Option<BTreeSet<i64>>) -> Vec<i64> {
        let range = self.variables[index].min..=self.variables[index].max;
        let Some(constants) = constants else { return range.take(MAX_VALUATIONS + 1).collect() };
        let near = constants.into_iter().flat_map(|own| [own.saturating_sub(1), own, own.saturating_add(1)]);
        Vec::from_iter(
            near.chain([*range.start()]).filter(|value| range.contains(value)).collect::<BTreeSet<_>>(),
        )
    }

    /// A guard with a fault enables nothing.
    fn holds(&mut self, conditions: &[&Condition]) -> bool {
        let scope = Scope { variables: &self.values, clocks: &self.clocks, oracle: None };
        let formulas = conditions.iter().map(|condition| scope.condition(Some(condition))).collect();
        let Ok(formulas) = formulas else { return false };
        let formula = ClockCondition::All(formulas);
        let is_met = |own: &Vec<_>| {
            self.spent = self.spent.saturating_add(zone_cost(own, self.clocks.len()));
            self.spent > EFFORT || is_satisfiable(own)
        };
        formula.alternatives(MAX_ALTERNATIVES).is_none_or(|all| all.iter().any(is_met))
    }
}

fn size(condition: &Condition) -> usize {
    let mut size = 1;
    condition.tests(&mut |_, expr| size += 1 + expr.size());
    size
}

/// Whether their forms alone exclude each other, as in `a < b` and `a >= b`, whatever is compared.
fn are_opposed(pair: [&Condition; 2]) -> bool {
    let exclude = |one: Comparison, other: Comparison| {
        (-1..=1).all(|difference| !(one.holds(difference, 0) && other.holds(difference, 0)))
    };
    match pair {
        [Condition::Data(one), Condition::Data(other)] => {
            let ((one, a, b), (other, c, d)) = (sides(one), sides(other));
            (a, b) == (c, d) && exclude(one, other) || (a, b) == (d, c) && exclude(one, other.mirrored())
        }
        [
            Condition::Clock { clock: x, minus: y, comparison: one, bound: a, .. },
            Condition::Clock { clock, minus, comparison: other, bound, .. },
        ] => (x, y, a) == (clock, minus, bound) && exclude(*one, *other),
        _ => false,
    }
}

/// Any test as a comparison.
fn sides(test: &Expr) -> (Comparison, &ExprKind, &ExprKind) {
    static ZERO: ExprKind = ExprKind::Constant(0);
    match &test.kind {
        ExprKind::Binary(BinaryOp::Compare(comparison), left, right) => {
            (*comparison, &left.kind, &right.kind)
        }
        ExprKind::Unary(UnaryOp::Not, inner) => {
            let (comparison, left, right) = sides(inner);
            (comparison.negated(), left, right)
        }
        other => (Comparison::NotEqual, other, &ZERO),
    }
}

/// The steps that [`is_satisfiable`] may take in a model with so many clocks.
pub(super) fn zone_cost(constraints: &[Constraint], clocks: usize) -> usize {
    constraints.len().saturating_mul((1 + clocks.min(2 * constraints.len())).pow(2))
}

/// In a zone of just the clocks that are named.
pub(super) fn is_satisfiable(constraints: &[Constraint]) -> bool {
    let clocks = Vec::from_iter(
        constraints.iter().flat_map(|own| [own.left, own.right]).chain([0]).collect::<BTreeSet<_>>(),
    );
    let number = |clock| clocks.partition_point(|&own| own < clock);
    let renumbered =
        constraints.iter().map(|own| Constraint { left: number(own.left), right: number(own.right), ..*own });
    Zone::of(clocks.len(), &renumbered.collect::<Vec<_>>()).is_some()
}

fn conjuncts(condition: &Condition) -> Vec<Condition> {
    match condition {
        Condition::All(operands) => operands.iter().flat_map(conjuncts).collect(),
        Condition::Data(Expr { kind: ExprKind::Binary(BinaryOp::And, left, right), .. }) => {
            [left, right].into_iter().flat_map(|own| conjuncts(&Condition::Data(Expr::clone(own)))).collect()
        }
        other => vec![other.clone()],
    }
}

fn note_reads(expr: &Expr, reads: &mut Reads) {
    match &expr.kind {
        ExprKind::Binary(op, left, right) => match (op, &left.kind, &right.kind) {
            (BinaryOp::Compare(_), ExprKind::Variable(index), ExprKind::Constant(value))
            | (BinaryOp::Compare(_), ExprKind::Constant(value), ExprKind::Variable(index)) => {
                reads.entry(*index).or_insert(Some(BTreeSet::new())).as_mut().map(|own| own.insert(*value));
            }
            _ => [left, right].into_iter().for_each(|operand| note_reads(operand, reads)),
        },
        ExprKind::Unary(_, operand) => note_reads(operand, reads),
        _ => expr.accesses(&mut |access| {
            reads.extend(access.cells.take(MAX_READS + 1).map(|index| (index, None)))
        }),
    }
}
