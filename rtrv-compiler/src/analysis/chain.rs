//! How many timeouts silence can take in a row. That bounds the work of one event, so it must be finite.

use petgraph::algo::toposort;
use petgraph::graph::DiGraph;

use super::backward::{Search, Sets};
use super::graph::Transition;
use crate::budget::{Limit, Limited};
use crate::zone::Federation;

pub(super) enum Chain {
    /// No more than this many.
    Bounded(u32),
    /// These transitions can be taken for ever.
    Endless(Vec<usize>),
    /// These transitions lead a chain that is over the limit.
    TooLong(Vec<usize>),
}

pub(super) fn longest(search: &Search<'_, '_>) -> Limited<Chain> {
    search.budget.phase.set("following timeouts");
    let reachable = |location: usize| search.forward.regions[location].is_some();
    let silent = search.only(|step| step.is_timeout() && reachable(step.source) && reachable(step.target));
    let limit = search.budget.limits.get(Limit::Timeouts) as u32;
    let heights = heights(&silent);
    match heights.as_ref().and_then(|heights| heights.iter().max()) {
        Some(&length) if length <= limit => return Ok(Chain::Bounded(length)),
        _ => {}
    }
    // Where `length` timeouts can follow. The sets only shrink, and only behind one that has shrunk.
    let mut sets = silent.sets(|_| Some(&[]))?;
    let mut stale: Vec<usize> = (0..sets.len()).collect();
    let mut length = 0;
    while !stale.is_empty() && length <= limit {
        let mut shrunk = Vec::new();
        for &location in &stale {
            let zones = one_more(&silent, &sets, location)?;
            if !zones.covers_all(&sets[location], search.budget)? {
                shrunk.push((location, zones));
            }
        }
        length += u32::from(!shrunk.is_empty());
        let incoming = shrunk.iter().flat_map(|&(location, _)| &search.graph.locations[location].incoming);
        stale = incoming
            .filter(|&&index| silent.allowed[index])
            .map(|&index| search.graph.transitions[index].source)
            .collect();
        stale.sort_unstable();
        stale.dedup();
        shrunk.into_iter().for_each(|(location, zones)| sets[location] = zones);
    }
    // The forward is only an upper bound, so ask whether a run really gets there.
    let Some(first) = sets.iter().position(|zones| !zones.is_empty()) else {
        return Ok(Chain::Bounded(length - 1));
    };
    if !search.reach(sets.clone())?[0].contains(&vec![0; search.dim]) {
        return Ok(Chain::Bounded(length.min(limit)));
    }
    let witness = follow(&silent, &sets, first);
    Ok(if stale.is_empty() && length <= limit { Chain::Endless(witness) } else { Chain::TooLong(witness) })
}

/// The most timeouts from each location, clocks aside, unless they form a cycle.
fn heights(silent: &Search<'_, '_>) -> Option<Vec<u32>> {
    let mut arrows = DiGraph::<(), ()>::new();
    let mut heights: Vec<u32> =
        silent.graph.locations.iter().map(|_| arrows.add_node(())).map(|_| 0).collect();
    arrows.extend_with_edges(silent.transitions().map(|step| (step.source as u32, step.target as u32)));
    for node in toposort(&arrows, None).ok()?.into_iter().rev() {
        heights[node.index()] =
            arrows.neighbors(node).map(|next| heights[next.index()] + 1).max().unwrap_or(0);
    }
    Some(heights)
}

fn one_more(silent: &Search<'_, '_>, sets: &Sets, location: usize) -> Limited<Federation> {
    silent.budget.location.set(location);
    let mut zones = Federation::default();
    for (_, step) in silent.graph.outgoing(location).filter(|&(index, _)| silent.allowed[index]) {
        for zone in sets[step.target].iter() {
            silent.before(step, zone)?.try_for_each(|zone| zones.add(zone, silent.budget).map(drop))?;
        }
    }
    Ok(zones)
}

/// The timeouts from `location` that stay within `sets`: the cycle that they end in, if they do.
fn follow(silent: &Search<'_, '_>, sets: &Sets, mut location: usize) -> Vec<usize> {
    let (mut path, mut position) = (Vec::new(), vec![None; sets.len()]);
    while position[location].is_none() {
        position[location] = Some(path.len());
        let mut steps = silent.graph.outgoing(location).filter(|&(index, _)| silent.allowed[index]);
        let continues =
            |step: &Transition| sets[step.target].iter().any(|zone| step.before(zone).next().is_some());
        let Some((index, step)) = steps.clone().find(|(_, step)| continues(step)).or(steps.next()) else {
            return path;
        };
        path.push(index);
        location = step.target;
    }
    path.split_off(position[location].unwrap_or(0))
}
