//! The pruned time abstraction: for each live location its lines, its timeouts and a tree for each event.

use super::backward::{Search, Sets};
use super::graph::{Label, Transition};
use super::lines::{self, Line};
use super::tree::{Item, Tree};
use crate::budget::Limited;
use crate::zone::{Federation, Zone};

/// How many zone intersections the search for a line's Br may try before it settles for the best so far.
const BRANCHING_EFFORT: usize = 100_000;

/// A location that survived pruning.
pub(crate) struct Row {
    pub location: usize,
    pub lines: Vec<Line>,
    /// Picks one of `lines`.
    pub selector: Tree,
    /// The timeout transitions that can lead somewhere live, in the order in which they are tried.
    pub timeouts: Vec<usize>,
    /// For each class of events, picks its transition.
    pub events: Vec<Tree>,
    /// Each transition that can lead somewhere live, and the whole values from which it does.
    pub enabled: Vec<(usize, Federation)>,
    /// For each line, the clock values at which one of its nodes ends and the next begins.
    pub boundaries: Vec<Vec<(usize, i64)>>,
    /// The most event transitions that leave one node.
    pub branching: usize,
}

/// The rows that a run can reach without a violation, the initial one first.
pub(super) fn build(search: &Search<'_, '_>, live: &Sets) -> Limited<Vec<Row>> {
    let mut lines = lines::compute(search, live)?;
    search.budget.phase.set("building decision trees");
    let (mut order, mut seen) = (vec![0], vec![false; live.len()]);
    seen[0] = true;
    let (mut rows, mut zones) = (Vec::new(), 0);
    while let Some(&location) = order.get(rows.len()) {
        search.budget.location.set(location);
        let row = row(search, live, location, std::mem::take(&mut lines[location]))?;
        for &(index, ref enabled) in &row.enabled {
            let target = search.graph.transitions[index].target;
            if !std::mem::replace(&mut seen[target], true) {
                order.push(target);
            }
            zones += enabled.len();
        }
        search.budget.hold(zones / 4, search.dim)?;
        rows.push(row);
    }
    Ok(rows)
}

/// A transition's real guard: its own, and that its target is live.
pub(super) fn real_guard(search: &Search<'_, '_>, live: &Sets, step: &Transition) -> Limited<Federation> {
    search.budget.charge_zones(live[step.target].len() * (4 + step.guard.len()) * 2, search.dim)?;
    let before = live[step.target].iter().flat_map(|zone| step.before(zone));
    Federation::merged(before.filter_map(|zone| search.confine(step.source, zone)), search.budget)
}

fn row(search: &Search<'_, '_>, live: &Sets, location: usize, lines: Vec<Line>) -> Limited<Row> {
    let (graph, budget) = (search.graph, search.budget);
    let stable = live[location].within(&graph.locations[location].stable);
    let (mut enabled, mut timeouts) = (Vec::new(), Vec::new());
    let mut by_class = vec![(Vec::<Item>::new(), Vec::<Zone>::new()); graph.classes.len()];
    budget.charge(50 * by_class.len())?;
    for (index, step) in graph.outgoing(location) {
        let zones = real_guard(search, live, step)?;
        let whole: Federation = zones.iter().filter_map(Zone::whole).collect();
        match step.label {
            Label::Event(class) => {
                by_class[class].0.extend(whole.iter().map(|zone| (zone.clone(), Some(index))));
                by_class[class].1.extend(zones);
            }
            Label::Timeout { .. } if whole.is_empty() => {}
            Label::Timeout { .. } => timeouts.push(index),
        }
        if !whole.is_empty() {
            enabled.push((index, whole));
        }
    }
    let weighted = by_class.iter().zip(&graph.classes).map(|((items, _), events)| (&items[..], events.len()));
    let weighted: Vec<_> = weighted.filter(|(items, _)| !items.is_empty()).collect();
    let (mut branching, mut effort) = (0, BRANCHING_EFFORT);
    most_enabled(&weighted, &Zone::all(search.dim), 0, &mut branching, &mut effort);
    budget.charge_zones(BRANCHING_EFFORT - effort, search.dim)?;

    let mut events = Vec::new();
    for (mut items, accepted) in by_class {
        if !items.is_empty() {
            items.extend(
                stable
                    .clone()
                    .minus(&accepted, budget)?
                    .iter()
                    .filter_map(Zone::whole)
                    .map(|zone| (zone, None)),
            );
        }
        events.push(Tree::build(items, budget)?);
    }
    let labelled = lines
        .iter()
        .enumerate()
        .flat_map(|(index, line)| line.zones.iter().map(move |zone| (zone.clone(), Some(index))));
    let selector = Tree::build(labelled.collect(), budget)?;
    let boundaries = lines.iter().map(|line| boundaries(line, &events)).collect();
    Ok(Row { location, lines, selector, timeouts, events, enabled, boundaries, branching })
}

fn boundaries(line: &Line, events: &[Tree]) -> Vec<(usize, i64)> {
    let mut found = Vec::new();
    if let Some(hull) = line.zones.iter().cloned().reduce(|hull, zone| hull.hull(&zone)) {
        events.iter().for_each(|tree| tree.boundaries(&hull, &mut found));
    }
    found.sort_unstable();
    found.dedup();
    found
}

/// Raises `best` to the most events that are accepted at one point of `zone`, `count` being so already.
fn most_enabled(
    classes: &[(&[Item], usize)],
    zone: &Zone,
    count: usize,
    best: &mut usize,
    effort: &mut usize,
) {
    *best = count.max(*best);
    let mut possible = count + classes.iter().map(|&(_, weight)| weight).sum::<usize>();
    let (mut count, mut skipped) = (count, Vec::new());
    for (index, &(items, weight)) in classes.iter().enumerate() {
        // A class that is accepted throughout costs no choice, which keeps the recursion shallow.
        if items.iter().any(|(accepted, _)| accepted.includes(zone)) {
            count += weight;
        } else {
            skipped.push(index);
        }
    }
    *best = count.max(*best);
    let open: Vec<_> = skipped.into_iter().map(|index| classes[index]).collect();
    for (index, &(items, weight)) in open.iter().enumerate() {
        for (accepted, _) in items {
            if possible <= *best || *effort == 0 {
                return;
            }
            *effort -= 1;
            if let Some(both) = zone.intersection(accepted) {
                most_enabled(&open[index + 1..], &both, count + weight, best, effort);
            }
        }
        possible -= weight;
    }
}
