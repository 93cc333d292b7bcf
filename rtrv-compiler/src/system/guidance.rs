//! What a search asks of a model in order to choose its way.

use super::{Step, System};
use crate::model::{Pace, Remark};

/// "did you mean ...?", if `word` is like one of `candidates` or they are few.
pub fn suggest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    crate::front::wording::suggest(word, candidates)
}

impl System {
    /// Whether it is a monitor with an instance for each key.
    pub fn is_keyed(&self) -> bool {
        self.model.capacity.is_some()
    }

    /// The names of a process and of its location.
    pub fn names(&self, state: &[i64], process: usize) -> (&str, &str) {
        (&self.model.processes[process].name, &self.location(state, process).name)
    }

    /// The source and the target of each edge of a process.
    pub fn edges(&self, process: usize) -> impl Iterator<Item = (usize, usize)> {
        let states = self.model.processes[process].states.iter().enumerate();
        states.flat_map(|(source, state)| state.edges.iter().map(move |edge| (source, edge.target)))
    }

    /// Whether a step plainly changes nothing.
    pub fn is_idle(&self, state: &[i64], step: &Step) -> bool {
        step.edges.iter().all(|&(process, edge)| {
            let edge = self.edge(state, process, edge);
            let is_plain = edge.resets.is_empty() && edge.updates.is_empty() && edge.program.is_none();
            is_plain && edge.target as i64 == state[process] && !matches!(edge.remark, Some(Remark::Fail(_)))
        })
    }

    /// Whether a `fail`, a variable's range or a condition in an invariant rules a step out. A fault does not.
    pub fn is_refused(&self, state: &[i64], step: &Step) -> bool {
        let may_be = |&(process, edge): &(usize, usize)| {
            let edge = self.edge(state, process, edge);
            edge.remark.is_some() || !edge.updates.is_empty() || edge.program.is_some()
        };
        step.edges.iter().any(may_be)
            && self.take(state, step).is_ok_and(|arrival| {
                arrival.is_none_or(|arrival| matches!(self.invariant(&arrival.state), Ok(Err(_))))
            })
    }

    /// The steps if neither committed locations nor timeouts went first. None if that is no different, or faults.
    pub fn steps_without_precedence(&self, state: &[i64]) -> Option<Vec<Step>> {
        let is_committed = |process| self.location(state, process).pace == Pace::Committed;
        let differs = self.has_timeouts || (0..self.model.processes.len()).any(is_committed);
        differs.then(|| self.all_steps(state, false).ok())?
    }
}
