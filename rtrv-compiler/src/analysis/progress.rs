//! Fixpoints about the passing of time: where it can go on for ever, and shortcuts for long waits.
//!
//! Progress is measured with an extra clock, after Henzinger, Nicollin, Sifakis and Yovine, "Symbolic Model
//! Checking for Real-Time Systems". The shortcuts rest on one fact: a run that lets time pass without
//! resetting some clock must take that clock beyond any bound.

use std::collections::BTreeSet;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::backward::{Search, Sets};
use super::graph::Transition;
use crate::budget::Limited;
use crate::zone::{Bound, Clocks, Constraint, Federation, Zone, bit};

/// A shortcut may always take this many steps, however cheap the plain search has been so far.
const LEAST_ALLOWANCE: u64 = 4_000_000;
/// The steps that the search for divergence gets before dead ends are shed, and those that the shedding gets.
const PLAIN_ALLOWANCE: u64 = 30_000_000;
const DEAD_END_ALLOWANCE: u64 = 100_000_000;

/// What a search was asked to reach, and what it has found to do so.
#[derive(Clone, Copy)]
pub(super) struct Known<'k> {
    pub goal: &'k Sets,
    pub reached: &'k Sets,
}

impl Search<'_, '_> {
    /// The part of `everywhere` from which time can pass without bound. It is known to from `known`.
    pub(super) fn diverging(&self, everywhere: Sets, known: Sets) -> Limited<Sets> {
        let goal = self.resting(&everywhere)?.into_iter().zip(known);
        let resting = self
            .reach(goal.map(|(unbounded, known)| unbounded.into_iter().chain(known).collect()).collect())?;
        let plain = || self.persist(everywhere.clone(), &resting, None, true);
        if let Some(live) = self.budget.attempt(PLAIN_ALLOWANCE, plain)? {
            return Ok(live);
        }
        // What it has shed when it is stopped is still rightly shed.
        let mut candidates = everywhere;
        self.budget.attempt(DEAD_END_ALLOWANCE, || self.shed_dead_ends(&mut candidates, &resting))?;
        self.persist(candidates, &resting, None, true)
    }

    /// Keeps only what can reach `goal` or take transitions for ever. That needs no extra clock, and so follows a long
    /// count in one sweep, where [`persist`](Self::persist) would hold a zone for each value in each location.
    fn shed_dead_ends(&self, candidates: &mut Sets, goal: &Sets) -> Limited<()> {
        let moves = |step: &Transition| step.source != step.target || step.resets != 0;
        let mut stale = BTreeSet::from_iter(0..candidates.len());
        while let Some(location) = stale.pop_last() {
            let mut zones = goal[location].clone();
            for (_, step) in
                self.graph.outgoing(location).filter(|&(index, step)| self.allowed[index] && moves(step))
            {
                for zone in candidates[step.target].iter() {
                    self.before(step, zone)?.try_for_each(|zone| zones.add(zone, self.budget).map(drop))?;
                }
            }
            if !zones.covers_all(&candidates[location], self.budget)? {
                candidates[location] = zones.intersection(&candidates[location], self.budget)?;
                let incoming = self.graph.locations[location].incoming.iter();
                stale.extend(incoming.map(|&index| self.graph.transitions[index].source));
            }
        }
        Ok(())
    }

    /// The part of `accepting` to which a run can keep coming back as time passes without bound.
    pub(super) fn recurring(&self, accepting: Sets) -> Limited<Sets> {
        let resting = self.resting(&accepting)?;
        self.persist(accepting, &resting, None, false)
    }

    /// The locations of `sets` in which a run can stay for ever.
    fn resting(&self, sets: &Sets) -> Limited<Sets> {
        self.sets(|location| {
            let own = &self.graph.locations[location];
            (own.invariant.is_empty() && own.waiting.is_empty() && !sets[location].is_empty())
                .then_some(&[][..])
        })
    }

    /// The largest part of `candidates` from which a run can reach `goal`, or let some time pass and be in
    /// that part again, with `cap` still holding. `is_whole` says that such a run never leaves the candidates.
    fn persist(
        &self,
        mut candidates: Sets,
        goal: &Sets,
        cap: Option<Constraint>,
        is_whole: bool,
    ) -> Limited<Sets> {
        let timed = Self { dim: self.dim + 1, ..self.clone() };
        // Any positive stride gives the same fixpoint. A short one is cheap, and a long one sheds more at once.
        let mut stride = self.least_constant();
        let mut done = self.includes(goal, &candidates)?;
        while !done {
            let progress = Constraint::at_least(self.dim, stride);
            let targets = candidates.iter().zip(goal).map(|(candidates, goal)| {
                let later = candidates
                    .iter()
                    .filter_map(|zone| zone.with_extra_clock().and(progress)?.within(cap.as_slice()));
                goal.iter().map(Zone::with_extra_clock).chain(later).collect()
            });
            let mut kept = Sets::new();
            for (zones, before) in timed.reach(targets.collect())?.into_iter().zip(&candidates) {
                let zones: Federation =
                    zones.into_iter().filter_map(Zone::where_extra_clock_is_zero).collect();
                let whole = zones.covers_all(before, self.budget)?;
                kept.push(if whole { before.clone() } else { zones.intersection(before, self.budget)? });
            }
            done = self.includes(&kept, &candidates)?;
            candidates = kept;
            if !done && is_whole {
                (1..self.graph.dim()).try_for_each(|clock| self.shed_trapped(&mut candidates, clock))?;
            }
            stride = (stride * 2).min(Bound::MAX_CONSTANT);
        }
        Ok(candidates)
    }

    pub(super) fn includes(&self, larger: &Sets, smaller: &Sets) -> Limited<bool> {
        larger
            .iter()
            .zip(smaller)
            .try_fold(true, |all, (larger, smaller)| Ok(all && larger.covers_all(smaller, self.budget)?))
    }

    fn least_constant(&self) -> i64 {
        let locations = self
            .graph
            .locations
            .iter()
            .flat_map(|location| location.invariant.iter().chain(&location.waiting));
        let constraints =
            self.transitions().flat_map(|transition| transition.guard.iter().flatten()).chain(locations);
        constraints
            .map(|constraint| constraint.bound.value().abs())
            .filter(|&value| value > 0)
            .min()
            .unwrap_or(1)
    }

    /// The strongly connected component of each location.
    fn components(&self) -> Limited<Vec<usize>> {
        let count = self.graph.locations.len();
        self.budget.charge(40 * (count + self.allowed.len()))?;
        let mut arrows = DiGraph::<(), ()>::with_capacity(count, 0);
        (0..count).for_each(|_| _ = arrows.add_node(()));
        arrows.extend_with_edges(
            self.transitions().map(|transition| (transition.source as u32, transition.target as u32)),
        );
        let mut component_of = vec![0; count];
        for (component, members) in kosaraju_scc(&arrows).iter().enumerate() {
            members.iter().for_each(|member| component_of[member.index()] = component);
        }
        Ok(component_of)
    }

    /// Keeps, of the cycles in which an invariant caps `clock` and nothing resets it, only what can get out in
    /// time. The plain fixpoint would find that one period at a time.
    fn shed_trapped(&self, candidates: &mut Sets, clock: usize) -> Limited<()> {
        let capped = |location: usize| {
            self.graph.locations[location].invariant.iter().any(|bound| bound.left == clock)
        };
        let keeps_capped =
            |step: &Transition| step.resets & bit(clock) == 0 && capped(step.source) && capped(step.target);
        let component_of = self.only(keeps_capped).components()?;
        let stays =
            |step: &Transition| keeps_capped(step) && component_of[step.source] == component_of[step.target];
        let count = candidates.len();
        let (mut resets, mut exits) = (vec![0; count], vec![Federation::default(); count]);
        self.transitions()
            .filter(|step| stays(step))
            .for_each(|step| resets[component_of[step.source]] |= step.resets);
        for step in self.transitions().filter(|step| !stays(step) && resets[component_of[step.source]] != 0) {
            let component = component_of[step.source];
            for zone in candidates[step.target].iter() {
                for zone in self.before(step, zone)? {
                    exits[component].add(loosely_before(zone, resets[component]), self.budget)?;
                }
            }
        }
        for (zones, &component) in
            candidates.iter_mut().zip(&component_of).filter(|&(_, &at)| resets[at] != 0)
        {
            *zones = zones.intersection(&exits[component], self.budget)?;
        }
        Ok(())
    }

    /// Tries a [`leap`](Self::leap) on each clock, together for about as long as the plain search has taken.
    pub(super) fn leaps(&self, location: usize, known: Known<'_>, spent: u64) -> Limited<Vec<Sets>> {
        let attempt = |clock| {
            self.budget
                .attempt(LEAST_ALLOWANCE.max(spent / self.dim as u64), || self.leap(location, clock, known))
        };
        (1..self.dim).filter_map(|clock| attempt(clock).map(Option::flatten).transpose()).collect()
    }

    /// Everything that can reach the goal, or leave for what is known to, on the cycles through `location` that leave `clock` alone.
    ///
    /// Beyond the clock's largest bound its value no longer matters, so the plain search is quick there. Below,
    /// a run that keeps making progress must end, so the set can be computed from above.
    fn leap(&self, location: usize, clock: usize, known: Known<'_>) -> Limited<Option<Sets>> {
        let unreset = self.only(|step| step.resets & bit(clock) == 0);
        let component_of = unreset.components()?;
        let inside = |other: usize| component_of[other] == component_of[location];
        let cycle =
            Self { may_leap: false, ..unreset.only(|step| inside(step.source) && inside(step.target)) };
        let resets = cycle.transitions().fold(0, |clocks, step| clocks | step.resets);
        if resets == 0 || self.band.is_some() {
            return Ok(None);
        }
        // Not what the plain search has made of them so far: that is the same, in ever more pieces.
        let mut goal: Sets = known
            .goal
            .iter()
            .enumerate()
            .map(|(at, zones)| if inside(at) { zones.clone() } else { <_>::default() })
            .collect();
        for exit in self
            .transitions()
            .filter(|step| inside(step.source) && (!inside(step.target) || step.resets & bit(clock) != 0))
        {
            for zone in known.reached[exit.target].iter() {
                self.before(exit, zone)?
                    .try_for_each(|zone| goal[exit.source].add(zone, self.budget).map(drop))?;
            }
        }
        let wanted = goal.iter().flat_map(|zones| zones.iter()).flat_map(Zone::constraints);
        let written = cycle.transitions().flat_map(|step| step.guard.iter().flatten().copied());
        let about_clock =
            wanted.chain(written).filter(|constraint| constraint.left == clock || constraint.right == clock);
        let largest = about_clock.map(|constraint| constraint.bound.value().abs()).max().unwrap_or(0);
        let cap = Constraint::upper(clock, Bound::at_most(largest));

        let beyond = Self { band: Some(cap.negated()), ..cycle.clone() }.reach(goal.clone())?;
        for (goal, beyond) in goal.iter_mut().zip(beyond) {
            beyond.into_iter().try_for_each(|zone| goal.add(zone, self.budget).map(drop))?;
        }
        let loose =
            goal.iter().flat_map(|zones| zones.iter()).map(|zone| loosely_before(zone.clone(), resets));
        let loose = Federation::merged(loose, self.budget)?;
        self.budget.charge_zones(
            loose.len() * self.dim * (0..goal.len()).filter(|&at| inside(at)).count(),
            self.dim,
        )?;
        let confined = |at: usize| {
            loose.iter().filter(|_| inside(at)).filter_map(|zone| self.confine(at, zone.clone())).collect()
        };
        cycle.persist((0..goal.len()).map(confined).collect(), &goal, Some(cap), false).map(Some)
    }
}

/// At least what can reach `zone` by delays and by edges that reset no more than `resets`.
fn loosely_before(zone: Zone, resets: Clocks) -> Zone {
    zone.free(resets).past().free(resets)
}
