//! What an edge does, and when a timeout is due.

use std::collections::HashMap;

use rtrv_core::internal::code::MAX_SIZE;

use super::cases::Oracle;
use super::evaluate::{ClockUpdate, Evaluator, Stop};
use super::guard::Scope;
use crate::diagnostics::Diagnostic;
use crate::model::computation::Computation;
use crate::model::expr::Expr;
use crate::model::{Edge, Model, Trigger};
use crate::zone::{Bound, Constraint};

/// Makes the edge's resets, then its assignments in their order, and then runs its program.
pub(crate) fn take(model: &Model, edge: &Edge, evaluator: &mut Evaluator<'_>) -> Result<(), Stop> {
    take_with_values(model, edge, evaluator, None).map(drop)
}

/// The same for a model with run-time values. Returns the statements that are left for a run.
pub(crate) fn take_with_values(
    model: &Model,
    edge: &Edge,
    evaluator: &mut Evaluator<'_>,
    oracle: Option<&Oracle<'_>>,
) -> Result<Vec<Computation>, Stop> {
    evaluator.clocks.extend(edge.resets.iter().map(|clock| ClockUpdate {
        clock: clock + 1,
        from: 0,
        nanos: 0,
    }));
    let code = |expr: &Expr, variables: &[i64]| {
        Computation::of(expr, &|index| Computation::constant(variables[index]))
    };
    // Tests come before the edge's code, so they see an assigned value through its expression.
    let (mut statements, mut assigned) = (Vec::new(), HashMap::new());
    for position in 0..=edge.updates.len() {
        for store in edge.stores.iter().filter(|store| store.after == position) {
            let value = code(&store.value, &evaluator.variables);
            let whole = value.replace(&|word| assigned.get(&word).cloned());
            if whole.size() > MAX_SIZE {
                let error = Diagnostic::error(format!(
                    "over the limit of {MAX_SIZE} operations on values in one edge"
                ));
                return Err(Stop::Fault(Box::new(error.label(edge.span, ""))));
            }
            assigned.extend(store.word.map(|word| (word, whole)));
            statements.push(store.word.into_iter().fold(value, Computation::store));
        }
        let Some((index, expr)) = edge.updates.get(position) else { break };
        let (min, max) = (model.variables[*index].min, model.variables[*index].max);
        let value = match oracle.filter(|_| expr.reads_values()) {
            Some(oracle) => {
                let whole = code(expr, &evaluator.variables).replace(&|word| assigned.get(&word).cloned());
                oracle.integer(&whole, (min, max), expr.span)
            }
            None => evaluator.value(expr)?,
        };
        evaluator.variables.to_mut()[*index] = value;
        if !(min..=max).contains(&value) {
            return Err(Stop::Range { span: expr.span, variable: Some(*index), value, min, max });
        }
    }
    edge.program.iter().try_for_each(|program| evaluator.value(program).map(drop))?;
    Ok(statements)
}

/// When a timeout is due.
#[derive(Clone, Copy)]
pub(crate) struct Timer {
    pub clock: usize,
    pub after: i64,
}

impl Timer {
    /// That of `edge`, if it is a timeout and the variables allow it.
    pub(crate) fn of(edge: &Edge, scope: &Scope<'_>) -> Result<Option<Self>, Diagnostic> {
        match &edge.trigger {
            Trigger::Timeout { clock, bound }
                if scope.condition(edge.guard.as_ref())?.value() != Some(false) =>
            {
                Ok(Some(Self { clock: scope.clocks[*clock], after: scope.duration(bound)? }))
            }
            _ => Ok(None),
        }
    }

    pub(crate) fn due(self) -> Constraint {
        Constraint::at_least(self.clock, self.after)
    }

    /// Time cannot pass beyond this.
    pub(crate) fn horizon(self) -> Constraint {
        Constraint::upper(self.clock, Bound::at_most(self.after))
    }

    /// The guard of each of these timeouts, and what every event's guard must add.
    ///
    /// Of timeouts that are due the first goes ahead of the others, and of every event.
    pub(crate) fn in_turn(timers: impl Iterator<Item = Self>) -> (Vec<Vec<Constraint>>, Vec<Constraint>) {
        let (mut guards, mut none_due) = (Vec::new(), Vec::new());
        for timer in timers {
            guards.push([&none_due[..], &[timer.due()]].concat());
            none_due.push(timer.due().negated());
        }
        (guards, none_due)
    }
}
