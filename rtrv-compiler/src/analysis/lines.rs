//! Lines of time transitions: for each live value, when silence becomes a violation.
//!
//! A deadline is the least of a few terms, each a clock's last reset plus an offset. Where the live set is not
//! convex, or timeouts lead different ways, a location has several lines, told apart by clock differences.

use std::collections::{BTreeMap, VecDeque};

use super::backward::{Search, Sets};
use super::graph::{Label, Transition};
use crate::budget::{Budget, Limited};
use crate::zone::{Bound, Constraint, Federation, Zone, bit};

/// Clocks and offsets. Clock 0 stands for the present, while a timeout is due.
pub(crate) type Terms = Vec<(usize, i64)>;

/// Terms further apart than this are not compared in a zone. Only a chain of timeouts gets so far.
const FURTHEST: i64 = 4 * Bound::MAX_CONSTANT;
/// How many earlier lines a line is tried against, to see if one list of terms serves both.
const JOIN_WINDOW: usize = 16;

pub(crate) struct Line {
    pub zones: Federation,
    pub terms: Terms,
}

type Pieces = BTreeMap<Terms, Federation>;

struct Builder<'s, 'a, 'b> {
    search: &'s Search<'a, 'b>,
    stable: Vec<Pieces>,
    /// Pieces that have not been followed back through timeouts yet.
    fresh: Vec<Pieces>,
    queue: VecDeque<usize>,
    zones: usize,
}

/// The lines of each location. They divide its live values at which no timeout is due.
pub(super) fn compute(search: &Search<'_, '_>, live: &Sets) -> Limited<Vec<Vec<Line>>> {
    let (graph, budget) = (search.graph, search.budget);
    budget.phase.set("working out deadlines");
    let empty = || vec![Pieces::new(); live.len()];
    let mut builder = Builder { search, stable: empty(), fresh: empty(), queue: VecDeque::new(), zones: 0 };
    (0..live.len()).try_for_each(|location| builder.add_direct(location, live))?;
    while let Some(target) = builder.queue.pop_front() {
        budget.location.set(target);
        let fresh = std::mem::take(&mut builder.fresh[target]);
        for step in graph.locations[target].incoming.iter().map(|&index| &graph.transitions[index]) {
            fresh.iter().try_for_each(|(terms, zones)| builder.pull_back(step, terms, zones))?;
        }
    }
    builder.stable.into_iter().map(|pieces| join(pieces, budget)).collect()
}

impl Builder<'_, '_, '_> {
    /// Adds the lines that end in this location, or never.
    fn add_direct(&mut self, location: usize, live: &Sets) -> Limited<()> {
        let (search, budget) = (self.search, self.search.budget);
        budget.location.set(location);
        let own = &search.graph.locations[location];
        let mut taken = Vec::new();
        for (_, step) in search.graph.outgoing(location).filter(|(_, step)| step.is_timeout()) {
            for zone in live[step.target].iter() {
                taken.extend(search.before(step, zone)?);
            }
        }
        let zones = Federation::merged(live[location].within(&own.stable), budget)?;
        let pasts = zones.past();
        for (index, zone) in zones.iter().enumerate() {
            // This zone sets the deadline where no other goes on for longer.
            let others =
                zones.iter().enumerate().filter(|&(other, _)| other != index).map(|(_, zone)| zone.clone());
            let longer = others.collect::<Federation>().minus([&pasts[index]], budget)?.past();
            let piece =
                Federation::from_iter([zone.clone()]).minus(taken.iter().chain(longer.iter()), budget)?;
            let bounded = (1..search.dim).filter(|&clock| zone.bound(clock, 0) != Bound::NONE);
            let terms: Terms = bounded.map(|clock| (clock, zone.bound(clock, 0).largest() + 1)).collect();
            for part in piece {
                self.add(location, terms.clone(), part.clone(), true)?;
                taken.push(part);
            }
        }
        Ok(())
    }

    /// Adds the values from which the timeout `step` leads into `zones`.
    fn pull_back(&mut self, step: &Transition, terms: &Terms, zones: &Federation) -> Limited<()> {
        let Label::Timeout { clock, after } = step.label else { return Ok(()) };
        let (search, source) = (self.search, &self.search.graph.locations[step.source]);
        // What follows a run-time bound is worked out when that has been read.
        let when_due: Terms = terms
            .iter()
            .filter(|_| step.shifts.is_empty())
            .map(|&(own, offset)| (if step.resets & bit(own) == 0 { own } else { 0 }, offset))
            .collect();
        let earlier =
            when_due.iter().map(
                |&(own, offset)| if own == 0 { (clock, offset.saturating_add(after)) } else { (own, offset) },
            );
        // What lies beyond the last instant never comes.
        let earlier: Terms = earlier.filter(|&(_, offset)| offset < i64::MAX).collect();
        search.budget.charge_zones(zones.len() * 3 * search.dim, search.dim)?;
        for due in zones
            .iter()
            .flat_map(|zone| step.before(zone))
            .filter_map(|zone| search.confine(step.source, zone))
        {
            let waited = due.part_within(&source.waiting).and_then(|zone| zone.past().within(&source.stable));
            if let Some(zone) = waited.and_then(|zone| search.confine(step.source, zone)) {
                self.add(step.source, earlier.clone(), zone, true)?;
            }
            self.add(step.source, when_due.clone(), due, false)?;
        }
        Ok(())
    }

    fn add(&mut self, location: usize, terms: Terms, zone: Zone, is_stable: bool) -> Limited<()> {
        let budget = self.search.budget;
        // Resets and timeouts fall on whole nanoseconds, so nothing else is ever looked up.
        let Some(whole) = zone.whole() else { return Ok(()) };
        let terms = needed(terms, &[whole], budget)?;
        if is_stable {
            let known = self.stable[location].entry(terms.clone()).or_default();
            self.zones -= known.len();
            known.add(zone.clone(), budget)?;
            self.zones += known.len();
            budget.hold(self.zones, zone.dim())?;
        }
        if self.fresh[location].is_empty() {
            self.queue.push_back(location);
        }
        self.fresh[location].entry(terms).or_default().add(zone, budget).map(drop)
    }
}

/// Whether, somewhere in `zones`, `term` may be earlier than all of `others`.
fn can_win(
    term: (usize, i64),
    others: &[(usize, i64)],
    zones: &[Zone],
    budget: &Budget<'_>,
) -> Limited<bool> {
    let beats = |&(clock, offset): &(usize, i64)| Constraint {
        left: clock,
        right: term.0,
        bound: Bound::at_most((offset - term.1 - 1).max(-FURTHEST)),
    };
    let constraints: Vec<_> = others.iter().filter(|other| other.1 - term.1 <= FURTHEST).map(beats).collect();
    budget.charge_zones(zones.len() * (1 + others.len()), zones.first().map_or(0, Zone::dim))?;
    Ok(zones.iter().any(|zone| zone.part_within(&constraints).is_some()))
}

/// Drops the terms that never decide the deadline in `zones`.
fn needed(mut terms: Terms, zones: &[Zone], budget: &Budget<'_>) -> Limited<Terms> {
    terms.sort_unstable();
    for index in (0..terms.len()).rev() {
        let term = terms.remove(index);
        if can_win(term, &terms, zones, budget)? {
            terms.insert(index, term);
        }
    }
    Ok(terms)
}

/// Joins lines whose terms do no harm on each other's zones: a minimum is cheaper than a test.
fn join(pieces: Pieces, budget: &Budget<'_>) -> Limited<Vec<Line>> {
    let harmless = |terms: &Terms, line: &Line| {
        terms.iter().try_fold(true, |all, &term| Ok(all && !can_win(term, &line.terms, &line.zones, budget)?))
    };
    let mut lines: Vec<Line> = Vec::new();
    'pieces: for (terms, zones) in pieces {
        let line = Line { zones: zones.iter().filter_map(Zone::whole).collect(), terms };
        for other in lines.iter_mut().rev().take(JOIN_WINDOW) {
            if harmless(&line.terms, other)? && harmless(&other.terms, &line)? {
                other.zones = std::mem::take(&mut other.zones).into_iter().chain(line.zones).collect();
                other.terms = needed([&other.terms[..], &line.terms].concat(), &other.zones, budget)?;
                continue 'pieces;
            }
        }
        lines.push(line);
    }
    Ok(lines)
}
