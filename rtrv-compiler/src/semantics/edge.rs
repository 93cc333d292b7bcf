//! What an edge does, and when a timeout is due.

use super::evaluate::{ClockUpdate, Evaluator, Stop};
use super::guard::Scope;
use crate::diagnostics::Diagnostic;
use crate::model::{Edge, Model, Trigger};
use crate::zone::{Bound, Constraint};

/// Makes the edge's resets, then its assignments in their order, and then runs its program.
pub(crate) fn take(model: &Model, edge: &Edge, evaluator: &mut Evaluator<'_>) -> Result<(), Stop> {
    evaluator.clocks.extend(edge.resets.iter().map(|clock| ClockUpdate {
        clock: clock + 1,
        from: 0,
        nanos: 0,
    }));
    for (index, expr) in &edge.updates {
        let (value, variable) = (evaluator.value(expr)?, &model.variables[*index]);
        let (min, max) = (variable.min, variable.max);
        evaluator.variables.to_mut()[*index] = value;
        if !(min..=max).contains(&value) {
            return Err(Stop::Range { span: expr.span, variable: Some(*index), value, min, max });
        }
    }
    edge.program.iter().try_for_each(|program| evaluator.value(program).map(drop))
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
