//! A shortcut for products whose instances share an event that they do not need, such as a common reset.
//!
//! Where each instance can let time pass for ever on its private events alone, the product can too. Finding that
//! in the product itself takes a zone for each subset of the clocks.

use std::collections::HashMap;

use super::backward::{Search, Sets};
use super::graph::{Conjunction, Graph, Label};
use super::wording::Wording;
use super::{explore, forward};
use crate::budget::{Budget, Limit, Limited};
use crate::zone::{Constraint, Federation, Zone};

const ALLOWANCE: u64 = 50_000_000;

/// For a state and variable values of one process, the alternatives for its clocks.
type OwnProgress = HashMap<(usize, Vec<i64>), Vec<Conjunction>>;

/// Some of the values from which time can pass for ever.
pub(super) fn diverging(words: Wording<'_>, graph: &Graph, budget: &Budget<'_>) -> Limited<Sets> {
    let worthwhile = graph.processes.len() > 1 && graph.clocks.len() > 1;
    let found = if worthwhile { budget.attempt(ALLOWANCE, || product(words, graph, budget))? } else { None };
    Ok(found.unwrap_or_else(|| vec![Federation::default(); graph.locations.len()]))
}

fn product(words: Wording<'_>, graph: &Graph, budget: &Budget<'_>) -> Limited<Sets> {
    let (mut progress, mut clocks_before) = (Vec::new(), 0);
    for &process in &graph.processes {
        progress.push(alone(words, graph, process, clocks_before, budget)?);
        clocks_before += words.model.processes[process].clocks.len();
    }
    let in_location = |location| {
        graph.locals_of(location).zip(&progress).try_fold(
            Federation::from_iter([Zone::all(graph.dim())]),
            |zones, (local, alone)| {
                let alternatives =
                    alone.get(&(local.state, local.values.clone())).map_or(&[][..], Vec::as_slice);
                budget.charge_zones(2 * zones.len() * alternatives.len(), graph.dim())?;
                Ok(alternatives.iter().flat_map(|bounds| zones.within(bounds)).collect())
            },
        )
    };
    (0..graph.locations.len()).map(in_location).collect()
}

fn alone(
    words: Wording<'_>,
    group: &Graph,
    process: usize,
    clocks_before: usize,
    budget: &Budget<'_>,
) -> Limited<OwnProgress> {
    // Alone it may get where its partners never let it, and have faults there. Then there is no shortcut.
    let graph = explore::explore(words, &[process], budget).map_err(|_| Limit::States)?;
    let others =
        group.processes.iter().filter(|&&other| other != process).map(|&other| &words.model.processes[other]);
    let is_private = |event: &usize| others.clone().all(|other| other.alphabet.binary_search(event).is_err());
    let forward = forward::compute(&graph, budget)?;
    let search = Search::new(&graph, &forward, budget).only(|step| match step.label {
        Label::Event(class) => graph.classes[class].iter().any(is_private),
        Label::Timeout { .. } => true,
    });
    let live = search.diverging(search.sets(|_| Some(&[]))?, search.nothing())?;
    let renumber = |clock: usize| if clock == 0 { 0 } else { clock + clocks_before };
    let moved = |own: Constraint| Constraint { left: renumber(own.left), right: renumber(own.right), ..own };
    let entries = live.iter().enumerate().filter_map(|(location, zones)| {
        let local = graph.locals_of(location).next()?;
        let alternatives = zones.iter().map(|zone| zone.facets().into_iter().map(moved).collect());
        Some(((local.state, local.values.clone()), alternatives.collect()))
    });
    Ok(entries.collect())
}
