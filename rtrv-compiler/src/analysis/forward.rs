//! Forward reachability: for each location one zone that includes every value that a run can bring there.
//!
//! It only prunes, so it may be too large; exact forward zones would multiply with the constants. It is closed
//! under every transition and delay, so nothing outside it can change a verdict inside.

use std::collections::VecDeque;

use super::graph::{Conjunction, Graph, Location};
use crate::budget::{Budget, Limited};
use crate::zone::{Bound, Clocks, Constraint, Zone};

/// How often a location's zone may grow before the bounds that still move are given up.
const EXACT_ROUNDS: usize = 4;

pub(crate) struct Reachable {
    /// The constraints of each location's zone, with its invariant; none if no run gets there.
    pub regions: Vec<Option<Conjunction>>,
    /// For each location, the clocks that may be read before their next reset.
    pub active: Vec<Clocks>,
}

impl Reachable {
    pub(crate) fn zone(&self, location: usize, dim: usize) -> Option<Zone> {
        Zone::of(dim, self.regions[location].as_ref()?)
    }
}

/// What is known about the entries into one location.
#[derive(Clone, Default)]
pub(crate) struct Entries {
    /// They are not closed again between rounds: that could undo the widening, and never end.
    bounds: Option<Conjunction>,
    overdue: bool,
    rounds: usize,
}

impl Entries {
    /// Takes in one more entry, and returns whether that changed anything. Time stops at the bounds in `waiting`.
    pub(crate) fn absorb(&mut self, waiting: &[Constraint], entry: Zone) -> bool {
        let overdue = waiting.iter().any(|&horizon| !entry.implies(horizon));
        let mut changed = overdue && !std::mem::replace(&mut self.overdue, true);
        let entry = entry.future();
        let Some(bounds) = &mut self.bounds else {
            self.bounds = Some(entry.constraints().filter_map(within_range).collect());
            return true;
        };
        let widen = self.rounds >= EXACT_ROUNDS;
        bounds.retain_mut(|constraint| {
            let needed = entry.bound(constraint.left, constraint.right);
            if needed > constraint.bound {
                changed = true;
                // Which of two clocks is the older often survives.
                let order = if needed <= Bound::ZERO { Bound::ZERO } else { Bound::NONE };
                constraint.bound = if widen { order } else { needed };
            }
            within_range(*constraint).map(|kept| *constraint = kept).is_some()
        });
        self.rounds += usize::from(changed);
        changed
    }

    /// The values that a run may have in the location.
    pub(crate) fn zone(&self, invariant: &[Constraint], waiting: &[Constraint], dim: usize) -> Option<Zone> {
        Zone::of(dim, self.bounds.as_ref()?)?.within(invariant)?.within(if self.overdue {
            &[]
        } else {
            waiting
        })
    }
}

/// Loosens a bound that has added up along a path to more than any constant, before a sum can overflow.
fn within_range(constraint: Constraint) -> Option<Constraint> {
    let bound = constraint.bound.max(Bound::below(-Bound::MAX_CONSTANT));
    (bound <= Bound::at_most(Bound::MAX_CONSTANT)).then_some(Constraint { bound, ..constraint })
}

pub(super) fn compute(graph: &Graph, budget: &Budget<'_>) -> Limited<Reachable> {
    budget.phase.set("finding reachable clock values");
    let (dim, active) = (graph.dim(), active_clocks(graph));
    let everything = (1..dim).fold(0, |clocks, clock| clocks | crate::zone::bit(clock));
    let zone_of =
        |entries: &Entries, location: &Location| entries.zone(&location.invariant, &location.waiting, dim);
    let mut entries = vec![Entries::default(); graph.locations.len()];
    let (mut queue, mut queued) = (VecDeque::new(), vec![false; entries.len()]);
    let mut arrivals = vec![(0, Zone::point(&vec![0; dim]))];
    loop {
        for (target, zone) in arrivals.drain(..) {
            let location = &graph.locations[target];
            if let Some(entry) = zone.within(&location.invariant)
                && entries[target].absorb(&location.waiting, entry.free(everything & !active[target]))
                && !std::mem::replace(&mut queued[target], true)
            {
                queue.push_back(target);
            }
        }
        let Some(source) = queue.pop_front() else { break };
        queued[source] = false;
        budget.location.set(source);
        budget.charge_zones(2 * dim, dim)?;
        let Some(zone) = zone_of(&entries[source], &graph.locations[source]) else { continue };
        for (_, transition) in graph.outgoing(source) {
            budget.charge_zones(4 * transition.guard.len(), dim)?;
            let invariant = &graph.locations[transition.target].invariant;
            let after = |guard: &Conjunction| transition.after(zone.part_within(guard)?)?.within(invariant);
            let hull = transition.guard.iter().filter_map(after).reduce(|hull, zone| hull.hull(&zone));
            arrivals.extend(hull.map(|hull| (transition.target, hull)));
            budget.hold(arrivals.len(), dim)?;
        }
    }
    let region = |(entries, location): (&Entries, _)| Some(zone_of(entries, location)?.facets());
    Ok(Reachable { regions: entries.iter().zip(&graph.locations).map(region).collect(), active })
}

fn active_clocks(graph: &Graph) -> Vec<Clocks> {
    let reads = |location| graph.locals_of(location).fold(0, |clocks, local| clocks | local.reads);
    let mut active: Vec<Clocks> = (0..graph.locations.len()).map(reads).collect();
    let mut open: Vec<_> = (0..active.len()).collect();
    while let Some(target) = open.pop() {
        for transition in graph.locations[target].incoming.iter().map(|&index| &graph.transitions[index]) {
            let inherited = active[target] & !transition.resets;
            if inherited & !active[transition.source] != 0 {
                active[transition.source] |= inherited;
                open.push(transition.source);
            }
        }
    }
    active
}
