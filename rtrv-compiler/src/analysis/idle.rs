//! When a part can no longer be told from a fresh one, so that its key may give up its place.
//!
//! It looks for a bisimulation between a location whose clocks have all passed their bounds and the initial
//! location. Guards are compared as they are written, so it may miss one, but it never claims a false one.

use std::collections::{BTreeMap, HashSet};

use super::graph::{Conjunction, Graph, Label, Transition};
use super::lines::Terms;
use crate::zone::{Clocks, Constraint, bit};

/// How many transitions are compared for one part, before its remaining locations count as never idle.
const EFFORT: usize = 2_000_000;

/// An old instance and a fresh one after the same events.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Pair {
    old: usize,
    fresh: usize,
    /// The clocks of the old one that have not been reset since they passed their bounds.
    expired: Clocks,
    /// The clocks that have the same value in both.
    equal: Clocks,
}

pub(crate) struct Idle<'a> {
    graph: &'a Graph,
    /// For each location, the clocks that may be read before their next reset.
    active: &'a [Clocks],
    effort: usize,
    /// For each expired clock, the least value at which it passes all the bounds met so far.
    thresholds: BTreeMap<usize, i64>,
}

impl<'a> Idle<'a> {
    pub(crate) fn new(graph: &'a Graph, active: &'a [Clocks]) -> Self {
        Self { graph, active, effort: EFFORT, thresholds: BTreeMap::new() }
    }

    /// The values that clocks must all have reached for `location` to be as good as fresh, if it ever is.
    pub(crate) fn from(&mut self, location: usize) -> Option<Terms> {
        let place = &self.graph.locations[location];
        // The clocks of a fresh instance start at its first event, so no old instance has their values.
        if self.active[0] != 0 || !place.invariant.is_empty() || !place.waiting.is_empty() {
            return None;
        }
        self.thresholds.clear();
        let start = Pair { old: location, fresh: 0, expired: self.active[location], equal: 0 };
        let mut open = vec![start];
        let mut seen = HashSet::from([start]);
        while let Some(pair) = open.pop() {
            if pair.old != pair.fresh || self.active[pair.old] & !pair.equal != 0 {
                open.extend(self.successors(pair)?.into_iter().filter(|&next| seen.insert(next)));
            }
        }
        Some(self.thresholds.iter().map(|(&clock, &value)| (clock, value)).collect())
    }

    /// The pairs after one more step, unless the two can be told apart now.
    fn successors(&mut self, pair: Pair) -> Option<Vec<Pair>> {
        let graph = self.graph;
        let old = &graph.locations[pair.old];
        let fresh = &graph.locations[pair.fresh];
        self.effort = self.effort.checked_sub(1 + old.transitions.len() + fresh.transitions.len())?;
        for (left, right) in [(&old.invariant, &fresh.invariant), (&old.waiting, &fresh.waiting)] {
            let reads_equal = left.iter().all(|bound| bound.clocks() & !pair.equal == 0);
            (left == right && reads_equal).then_some(())?;
        }
        let old_steps = self.steps(pair.old, pair.expired, pair.equal)?;
        let fresh_steps = self.steps(pair.fresh, 0, pair.equal)?;
        (old.is_final == fresh.is_final && old_steps.keys().eq(fresh_steps.keys())).then_some(())?;
        let warnings = |step| graph.edges_of(step).filter_map(|(.., effect)| effect.warning.as_ref());
        let next = |(old, fresh): (&'a Transition, &'a Transition)| {
            let equal = pair.equal & !(old.resets | fresh.resets) | old.resets & fresh.resets;
            warnings(old).eq(warnings(fresh)).then_some(Pair {
                old: old.target,
                fresh: fresh.target,
                expired: pair.expired & !old.resets & self.active[old.target],
                equal: equal & self.active[old.target],
            })
        };
        old_steps.into_values().zip(fresh_steps.into_values()).map(next).collect()
    }

    /// The transitions that expired clocks allow, by label and by what is left of their guards.
    /// None if one reads a clock that is neither expired nor equal.
    fn steps(
        &mut self,
        location: usize,
        expired: Clocks,
        equal: Clocks,
    ) -> Option<BTreeMap<(Label, Vec<Conjunction>), &'a Transition>> {
        let mut steps = BTreeMap::new();
        for (_, step) in self.graph.outgoing(location) {
            let mut guard = Vec::new();
            for conjunction in &step.guard {
                let (decided, mut rest): (Conjunction, Conjunction) =
                    conjunction.iter().partition(|bound| bound.clocks() & expired != 0);
                let mut holds = true;
                for bound in decided {
                    holds &= self.decide(bound, expired)?;
                }
                if holds {
                    rest.iter().all(|bound| bound.clocks() & !equal == 0).then_some(())?;
                    rest.sort_unstable();
                    guard.push(rest);
                }
            }
            guard.sort_unstable();
            if !guard.is_empty() && steps.insert((step.label, guard), step).is_some() {
                return None;
            }
        }
        Some(steps)
    }

    /// Whether a bound holds once its expired clock is large enough. The difference of two such is not known.
    fn decide(&mut self, bound: Constraint, expired: Clocks) -> Option<bool> {
        let is_lower = bit(bound.right) & expired != 0;
        let upper = if is_lower { bound.negated() } else { bound };
        (bit(upper.right) & expired == 0).then_some(())?;
        let threshold = self.thresholds.entry(upper.left).or_default();
        *threshold = (upper.bound.largest() + 1).max(*threshold);
        Some(is_lower)
    }
}
