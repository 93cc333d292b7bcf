//! Exact backward reachability over federations: the one fixpoint that all the others are built from.

use std::collections::VecDeque;

use super::forward::Reachable;
use super::graph::{Graph, Transition};
use super::progress::Known;
use crate::budget::{Budget, Limited};
use crate::zone::{Constraint, Federation, Zone};

/// Clock values for each location.
pub(crate) type Sets = Vec<Federation>;

/// How often one location may grow before the search tries a shortcut.
const PATIENCE: usize = 3;

/// Where a search may go.
#[derive(Clone)]
pub(super) struct Search<'a, 'b> {
    pub graph: &'a Graph,
    pub forward: &'a Reachable,
    pub budget: &'a Budget<'b>,
    /// The graph's clocks, and one more for each progress measurement that this search is part of.
    pub dim: usize,
    /// Which transitions may be taken.
    pub allowed: Vec<bool>,
    /// Holds all the way.
    pub band: Option<Constraint>,
    /// Whether [`Search::leap`] may be tried.
    pub may_leap: bool,
}

/// The sets so far, and what has not been followed back yet.
struct Frontier {
    sets: Sets,
    fresh: Sets,
    queue: VecDeque<usize>,
    zones: usize,
}

impl<'a, 'b> Search<'a, 'b> {
    pub(super) fn new(graph: &'a Graph, forward: &'a Reachable, budget: &'a Budget<'b>) -> Self {
        let allowed = vec![true; graph.transitions.len()];
        Self { graph, forward, budget, dim: graph.dim(), allowed, band: None, may_leap: true }
    }

    /// The same search over fewer transitions.
    pub(super) fn only(&self, keep: impl Fn(&Transition) -> bool) -> Self {
        let allowed =
            self.graph.transitions.iter().zip(&self.allowed).map(|(transition, &on)| on && keep(transition));
        Self { allowed: allowed.collect(), ..*self }
    }

    pub(super) fn transitions(&self) -> impl Iterator<Item = &'a Transition> {
        self.graph
            .transitions
            .iter()
            .zip(&self.allowed)
            .filter_map(|(transition, &on)| on.then_some(transition))
    }

    pub(super) fn nothing(&self) -> Sets {
        vec![Federation::default(); self.graph.locations.len()]
    }

    /// The part of `zone` that the search may visit in `location`.
    pub(super) fn confine(&self, location: usize, zone: Zone) -> Option<Zone> {
        zone.within(self.forward.regions[location].as_ref()?)?.within(self.band.as_slice())
    }

    /// For each location that `pick` gives constraints for, all that the search may visit within them.
    pub(super) fn sets(&self, pick: impl Fn(usize) -> Option<&'a [Constraint]>) -> Limited<Sets> {
        let mut zones = 0;
        let one = |location| {
            let zone = pick(location).and_then(|bounds| self.confine(location, Zone::of(self.dim, bounds)?));
            zones += usize::from(zone.is_some());
            self.budget.hold(zones, self.dim)?;
            self.budget.charge_zones(self.dim, self.dim)?;
            Ok(zone.into_iter().collect())
        };
        (0..self.graph.locations.len()).map(one).collect()
    }

    /// `zone` and the values from which waiting leads into it. Time stops at a timeout.
    pub(super) fn before_delay(&self, location: usize, zone: Zone) -> impl Iterator<Item = Zone> + use<> {
        let Some(zone) = self.confine(location, zone) else { return [None, None].into_iter().flatten() };
        let waited = zone
            .part_within(&self.graph.locations[location].waiting)
            .and_then(|z| self.confine(location, z.past()));
        let overdue = Some(zone).filter(|zone| waited.as_ref().is_none_or(|waited| !waited.includes(zone)));
        [waited, overdue].into_iter().flatten()
    }

    /// The values from which `transition`, now or after a delay, leads into `zone`.
    pub(super) fn before(&self, transition: &Transition, zone: &Zone) -> Limited<impl Iterator<Item = Zone>> {
        self.budget.charge_zones(6 + transition.guard.len() * self.dim, self.dim)?;
        Ok(transition.before(zone).flat_map(|zone| self.before_delay(transition.source, zone)))
    }

    /// Everything that can reach `goal`.
    pub(super) fn reach(&self, goal: Sets) -> Limited<Sets> {
        let (count, start) = (goal.len(), self.budget.spent());
        self.budget.charge(8 * (count + self.allowed.len()))?;
        let mut frontier =
            Frontier { sets: self.nothing(), fresh: self.nothing(), queue: VecDeque::new(), zones: 0 };
        self.add_all(&mut frontier, goal.clone())?;
        let (mut visits, mut patience) = (vec![0; count], PATIENCE);
        while let Some(target) = frontier.queue.pop_front() {
            self.budget.location.set(target);
            let fresh = std::mem::take(&mut frontier.fresh[target]);
            for &index in self.graph.locations[target].incoming.iter().filter(|&&index| self.allowed[index]) {
                let transition = &self.graph.transitions[index];
                for zone in fresh.iter() {
                    self.before(transition, zone)?
                        .try_for_each(|zone| self.add(&mut frontier, transition.source, zone))?;
                }
            }
            visits[target] += 1;
            if self.may_leap && visits[target] >= patience {
                patience *= 2;
                for sets in self.leaps(
                    target,
                    Known { goal: &goal, reached: &frontier.sets },
                    self.budget.spent() - start,
                )? {
                    self.add_all(&mut frontier, sets)?;
                }
            }
        }
        Ok(frontier.sets)
    }

    fn add_all(&self, frontier: &mut Frontier, sets: Sets) -> Limited<()> {
        for (location, zones) in sets.into_iter().enumerate() {
            self.budget.charge_zones(zones.len() * self.dim, self.dim)?;
            let earlier = zones.into_iter().flat_map(|zone| self.before_delay(location, zone));
            earlier.into_iter().try_for_each(|zone| self.add(frontier, location, zone))?;
        }
        Ok(())
    }

    fn add(&self, frontier: &mut Frontier, location: usize, zone: Zone) -> Limited<()> {
        let (set, fresh) = (&mut frontier.sets[location], &mut frontier.fresh[location]);
        if set.covers(&zone, self.budget)? {
            return Ok(());
        }
        if fresh.is_empty() {
            frontier.queue.push_back(location);
        }
        frontier.zones -= set.len();
        if let Some(grown) = set.add(zone, self.budget)? {
            fresh.add(grown.clone(), self.budget)?;
        }
        frontier.zones += set.len();
        self.budget.hold(frontier.zones, self.dim)
    }
}
