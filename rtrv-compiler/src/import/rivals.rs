//! Whether two edges with one label can be enabled together, judged from their guards alone.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::guard::{Formula, Scope};
use crate::expr::{BinaryOp, Expr, ExprKind};
use crate::model::{Condition, Edge, Variable};
use crate::zone::{Constraint, Zone};

/// The values of variables that are tried for one pair of conditions. With more, they count as compatible.
const MAX_VALUATIONS: usize = 4_096;
/// The steps for a whole model. After them, all edges with one label count as rivals.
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
    pub fn new(variables: &'m [Variable], clocks: usize) -> Self {
        Self { variables, values: vec![0; variables.len()], clocks: (1..=clocks).collect(), spent: 0 }
    }

    /// It may say so of edges that never meet, which only makes their events' names longer.
    pub fn clash(&mut self, one: &Edge, other: &Edge, invariant: Option<&Condition>) -> bool {
        self.spent += 1 + one.program.as_ref().map_or(0, Expr::size);
        if std::ptr::eq(one, other) || self.spent > EFFORT {
            return !std::ptr::eq(one, other);
        } else if one.target == other.target && one.program == other.program {
            return false;
        }
        let [left, right] =
            [one, other].map(|edge| edge.guard.iter().flat_map(conjuncts).collect::<Vec<_>>());
        // Two parts alone read few variables, and mostly settle it.
        let mut pairs = left.iter().flat_map(|left| right.iter().map(move |right| [left, right]));
        pairs.all(|pair| self.can_hold(&pair))
            && self.can_hold(&Vec::from_iter(left.iter().chain(&right).chain(invariant)))
    }

    fn can_hold(&mut self, conditions: &[&Condition]) -> bool {
        let (mut reads, mut size) = (Reads::new(), 1);
        for condition in conditions.iter().take_while(|_| self.spent <= EFFORT) {
            condition.tests(&mut |_, expr| {
                size += expr.size();
                note_reads(expr, &mut reads);
            });
        }
        self.spent += size + reads.len();
        let domains: Vec<_> =
            reads.into_iter().map(|(index, constants)| (index, self.domain(index, constants))).collect();
        let count = domains.iter().fold(1_usize, |count, (_, values)| count.saturating_mul(values.len()));
        count > MAX_VALUATIONS
            || (0..count).any(|mut rest| {
                for (index, values) in &domains {
                    self.values[*index] = values[rest % values.len()];
                    rest /= values.len();
                }
                self.spent += size;
                self.spent > EFFORT || self.holds(conditions)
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
    fn holds(&self, conditions: &[&Condition]) -> bool {
        let scope = Scope { variables: &self.values, clocks: &self.clocks };
        let formulas = conditions.iter().map(|condition| scope.formula(Some(condition))).collect();
        let Ok(formulas) = formulas else { return false };
        Formula::All(formulas)
            .alternatives(MAX_ALTERNATIVES)
            .is_none_or(|all| all.iter().any(|own| is_satisfiable(own)))
    }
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
        _ => expr.accesses(&mut |access| reads.extend(access.cells.map(|index| (index, None)))),
    }
}
