//! The order in which states are explored, and which of them the clocks rule out.

use std::collections::VecDeque;

use rtrv_core::internal::format::MAX_CLOCKS;

use super::forward::Entries;
use super::graph::Conjunction;
use crate::budget::{Budget, Limit, Limited};
use crate::zone::{Clocks, Constraint, Zone};

/// The most states that are explored without following the clocks.
const UNTIMED_STATES: u64 = 5_000;

/// The states that are still to be explored. It may follow the clocks, to leave out what they rule out.
pub(crate) struct Frontier {
    /// For each state. There are none if clocks are ignored.
    entries: Option<Vec<Entries>>,
    queue: VecDeque<usize>,
    is_queued: Vec<bool>,
    dim: usize,
}

impl Frontier {
    /// Explores without the clocks, which is quicker and keeps every edge for messages, unless that gives many states.
    /// `explore` returns `None` when its frontier [is crowded](Self::is_crowded).
    pub(crate) fn explore<T>(dim: usize, mut explore: impl FnMut(Self) -> Option<T>) -> T {
        let frontier = |entries| Self { entries, queue: VecDeque::new(), is_queued: vec![], dim };
        explore(frontier(None))
            .or_else(|| explore(frontier(Some(vec![]))))
            .expect("only the first can be crowded")
    }

    /// Whether it is time to start again and follow the clocks.
    pub(crate) fn is_crowded(&self, budget: &Budget<'_>) -> bool {
        let most = UNTIMED_STATES.min(budget.limits.get(Limit::States) / 2);
        self.entries.is_none()
            && (2..=MAX_CLOCKS + 1).contains(&self.dim)
            && self.is_queued.len() as u64 > most
    }

    /// Notes that a run may enter `state` with these values. They are all values if clocks are ignored.
    pub(crate) fn enter(
        &mut self,
        state: usize,
        values: Values,
        invariant: &[Constraint],
        waiting: &[Constraint],
    ) {
        let mut has_grown = state >= self.is_queued.len();
        self.is_queued.resize(self.is_queued.len().max(state + 1), false);
        if let (Some(entries), Some(zone)) = (&mut self.entries, values.0) {
            entries.resize(self.is_queued.len(), Entries::default());
            has_grown = zone.within(invariant).is_some_and(|entry| entries[state].absorb(waiting, entry));
        }
        if has_grown && !std::mem::replace(&mut self.is_queued[state], true) {
            self.queue.push_back(state);
        }
    }

    /// The values at the start.
    pub(crate) fn start(&self) -> Values {
        Values(self.entries.as_ref().map(|_| Zone::point(&vec![0; self.dim])))
    }

    /// A state whose edges must be worked out, perhaps again.
    pub(crate) fn pop(&mut self) -> Option<usize> {
        self.queue.pop_front().inspect(|&state| self.is_queued[state] = false)
    }

    /// The values that a run may have in `state`.
    pub(crate) fn values(
        &self,
        state: usize,
        invariant: &[Constraint],
        waiting: &[Constraint],
    ) -> Option<Values> {
        let Some(entries) = &self.entries else { return Some(Values(None)) };
        entries[state].zone(invariant, waiting, self.dim).map(|zone| Values(Some(zone)))
    }
}

/// Clock values: a zone, or any if clocks are ignored.
pub(crate) struct Values(Option<Zone>);

impl Values {
    /// Those that meet one of the `guards`, if any do.
    pub(crate) fn within(&self, guards: &[Conjunction], budget: &Budget<'_>) -> Limited<Option<Self>> {
        let Some(zone) = &self.0 else { return Ok(Some(Self(None))) };
        budget.charge_zones(4 * guards.len(), zone.dim())?;
        let hull =
            guards.iter().filter_map(|guard| zone.part_within(guard)).reduce(|hull, zone| hull.hull(&zone));
        Ok(hull.map(|hull| Self(Some(hull))))
    }

    /// The same with any value for these clocks.
    pub(crate) fn free(self, clocks: Clocks) -> Self {
        Self(self.0.map(|zone| zone.free(clocks)))
    }

    /// The same after the clocks that `resets` gives are reset.
    pub(crate) fn reset(self, resets: impl FnOnce() -> Clocks) -> Self {
        Self(self.0.map(|zone| zone.reset(resets())))
    }
}
