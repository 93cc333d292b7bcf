//! Events whose instant fixes a grid, as the first tick of `periodic` does.

use std::collections::BTreeSet;

use crate::model::{Model, Process, START};

/// The events that leave an initial state and reset a clock which from then on only timeouts reset.
pub(crate) fn events(model: &Model) -> BTreeSet<usize> {
    let mut anchors = BTreeSet::new();
    for process in model.processes.iter().filter(|_| model.values.formula.is_none()) {
        let start = process.states[process.initial].edges.iter().find(|edge| edge.events() == [START]);
        let initial = start.map_or(process.initial, |edge| edge.target);
        for edge in process.states[initial].edges.iter().filter(|edge| edge.target != initial) {
            if edge.resets.iter().any(|&clock| keeps_grid(process, (initial, edge.target), clock)) {
                anchors.extend(edge.events());
            }
        }
    }
    anchors
}

/// Whether timeouts, and no events, reset `clock` from `start` until an event leads back to the initial state.
fn keeps_grid(process: &Process, (initial, start): (usize, usize), clock: usize) -> bool {
    let mut open = vec![start];
    let mut seen = BTreeSet::from([start]);
    let mut is_reset = false;
    while let Some(state) = open.pop() {
        for edge in &process.states[state].edges {
            let is_timeout = edge.events().is_empty();
            let resets = edge.resets.contains(&clock);
            match (edge.target == initial, is_timeout) {
                (true, false) => continue,
                // A grid that lapses by itself, like a token bucket's, belongs to one burst only.
                (true, true) => return false,
                (false, false) if resets => return false,
                (false, _) => is_reset |= resets,
            }
            if seen.insert(edge.target) {
                open.push(edge.target);
            }
        }
    }
    is_reset
}
