//! Guards and invariants once the variables have values: what is left is about clocks.

use rtrv_core::Duration;

use super::cases::Oracle;
use crate::budget::{Budget, Limited};
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Span;
use crate::model::Condition;
use crate::model::computation::Computation;
use crate::model::expr::{Comparison, Expr};
use crate::zone::{Bound, Clocks, Constraint, Federation, Zone};

/// A condition on clocks, without negation. `All` of nothing is true, and `Any` of nothing is false.
#[derive(Clone, Debug)]
pub(crate) enum ClockCondition {
    Atom(Constraint, Span),
    All(Vec<ClockCondition>),
    Any(Vec<ClockCondition>),
}

/// What a condition is read against.
pub(crate) struct Scope<'a> {
    pub variables: &'a [i64],
    /// For each of the model's clocks its number in the zones.
    pub clocks: &'a [usize],
    /// Only for a model with run-time values.
    pub oracle: Option<&'a Oracle<'a>>,
}

impl Scope<'_> {
    pub(crate) fn duration(&self, expr: &Expr) -> Result<i64, Diagnostic> {
        let value = expr.evaluate(self.variables)?;
        if value.unsigned_abs() > Bound::MAX_CONSTANT as u64 {
            let (most, found) = (Bound::MAX_CONSTANT as u64, value.unsigned_abs());
            let message = format!(
                "a bound on a clock is beyond the limit of {} (1,000 days)",
                Duration::from_nanos(most)
            );
            return Err(Diagnostic::error(message)
                .label(expr.span, format!("this is {}", Duration::from_nanos(found))));
        }
        Ok(value)
    }

    /// What remains of `condition`, which is true if there is none.
    pub(crate) fn condition(&self, condition: Option<&Condition>) -> Result<ClockCondition, Diagnostic> {
        condition.map_or(Ok(ClockCondition::constant(true)), |condition| self.reduce(condition, true))
    }

    /// The formula for `condition` having the truth value `wanted`.
    fn reduce(&self, condition: &Condition, wanted: bool) -> Result<ClockCondition, Diagnostic> {
        match condition {
            Condition::Data(expr) => {
                let holds = match self.oracle.filter(|_| expr.reads_values()) {
                    Some(oracle) => oracle.holds(
                        &Computation::of(expr, &|index| Computation::constant(self.variables[index])),
                        expr.span,
                    ),
                    None => expr.evaluate(self.variables)? != 0,
                };
                Ok(ClockCondition::constant(holds == wanted))
            }
            Condition::Not(inner) => self.reduce(inner, !wanted),
            Condition::Clock { clock, minus, comparison, bound, span } => {
                let pair = (self.clocks[*clock], minus.map_or(0, |clock| self.clocks[clock]));
                let comparison = if wanted { *comparison } else { comparison.negated() };
                Ok(ClockCondition::compare(pair, comparison, self.duration(bound)?, *span))
            }
            Condition::All(operands) | Condition::Any(operands) => {
                let all = matches!(condition, Condition::All(_)) == wanted;
                let mut open = Vec::new();
                for operand in operands {
                    let formula = self.reduce(operand, wanted)?;
                    match formula.value() {
                        Some(value) if value == all => {}
                        Some(_) => return Ok(formula),
                        None => open.push(formula),
                    }
                }
                Ok(if all { ClockCondition::All(open) } else { ClockCondition::Any(open) })
            }
        }
    }
}

impl ClockCondition {
    fn constant(value: bool) -> Self {
        if value { Self::All(vec![]) } else { Self::Any(vec![]) }
    }

    fn compare((left, right): (usize, usize), comparison: Comparison, value: i64, span: Span) -> Self {
        let below = Constraint { left, right, bound: Bound::below(value) };
        let at_most = Constraint { left, right, bound: Bound::at_most(value) };
        let atom = |constraint| Self::Atom(constraint, span);
        match comparison {
            Comparison::Less => atom(below),
            Comparison::LessEqual => atom(at_most),
            Comparison::GreaterEqual => atom(below.negated()),
            Comparison::Greater => atom(at_most.negated()),
            Comparison::Equal => Self::All(vec![atom(below.negated()), atom(at_most)]),
            Comparison::NotEqual => Self::Any(vec![atom(below), atom(at_most.negated())]),
        }
    }

    /// Its truth value, if the variables alone decided it.
    pub(crate) fn value(&self) -> Option<bool> {
        match self {
            Self::All(operands) if operands.is_empty() => Some(true),
            Self::Any(operands) if operands.is_empty() => Some(false),
            _ => None,
        }
    }

    pub(crate) fn negated(self) -> Self {
        let each = |operands: Vec<Self>| operands.into_iter().map(Self::negated).collect();
        match self {
            Self::Atom(constraint, span) => Self::Atom(constraint.negated(), span),
            Self::All(operands) => Self::Any(each(operands)),
            Self::Any(operands) => Self::All(each(operands)),
        }
    }

    /// Whether it holds exactly where all its [`atoms`](Self::atoms) do.
    pub(crate) fn is_convex(&self) -> bool {
        match self {
            Self::Atom(..) => true,
            Self::Any(operands) if operands.len() != 1 => false,
            Self::All(operands) | Self::Any(operands) => operands.iter().all(Self::is_convex),
        }
    }

    /// Conjunctions of which any may hold, unless it takes more than `most`, or 32 bounds for each of those.
    pub(crate) fn alternatives(&self, most: usize) -> Option<Vec<Vec<Constraint>>> {
        let (is_all, operands) = match self {
            Self::Atom(constraint, _) => return Some(vec![vec![*constraint]]),
            Self::All(operands) => (true, operands),
            Self::Any(operands) => (false, operands),
        };
        let (mut all, mut bounds) = (if is_all { vec![vec![]] } else { vec![] }, 0);
        for operand in operands {
            let own = operand.alternatives(most)?;
            let (count, more) = (own.len(), own.iter().map(Vec::len).sum::<usize>());
            bounds = if is_all { bounds * count + more * all.len() } else { bounds + more };
            if bounds > 32 * most || most < if is_all { all.len() * count } else { all.len() + count } {
                return None;
            }
            match &own[..] {
                _ if !is_all => all.extend(own),
                [only] => all.iter_mut().for_each(|left| left.extend(only)),
                _ => {
                    all = all
                        .iter()
                        .flat_map(|left| own.iter().map(move |right| [&left[..], right].concat()))
                        .collect()
                }
            }
        }
        Some(all)
    }

    pub(crate) fn atoms(&self) -> Vec<(Constraint, Span)> {
        match self {
            Self::Atom(constraint, span) => vec![(*constraint, *span)],
            Self::All(operands) | Self::Any(operands) => operands.iter().flat_map(Self::atoms).collect(),
        }
    }

    pub(crate) fn clocks(&self) -> Clocks {
        self.atoms().iter().fold(0, |clocks, (constraint, _)| clocks | constraint.clocks())
    }

    /// The part of `zones` where it holds.
    pub(crate) fn restrict(&self, zones: Federation, budget: &Budget<'_>) -> Limited<Federation> {
        budget.charge_zones(zones.len(), zones.first().map_or(0, Zone::dim))?;
        match self {
            Self::Atom(constraint, _) => {
                Ok(zones.into_iter().filter_map(|zone| zone.and(*constraint)).collect())
            }
            Self::All(operands) => {
                operands.iter().try_fold(zones, |zones, operand| operand.restrict(zones, budget))
            }
            Self::Any(operands) => {
                let mut union = Federation::default();
                for operand in operands {
                    for zone in operand.restrict(zones.clone(), budget)? {
                        union.add(zone, budget)?;
                    }
                }
                Ok(union)
            }
        }
    }
}
