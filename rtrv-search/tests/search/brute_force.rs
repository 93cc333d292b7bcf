//! Every configuration of a random network on a grid of times. It shares no code with the search.
//!
//! With inclusive bounds and one more tick in a unit than there are clocks, the grid meets every reachable region.

use std::collections::HashMap;

use crate::network::{Bound, CLOCKS, Edge, Kind, LARGEST, Location, Network, PROCESSES};

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Configuration {
    locations: [usize; PROCESSES],
    variable: i64,
    /// In ticks, and at most one beyond the largest constant.
    clocks: [i64; CLOCKS],
}

pub(crate) struct Graph<'a> {
    network: &'a Network,
    ticks: i64,
    nodes: Vec<Configuration>,
    /// For each node where one tick leads, if time may pass.
    later: Vec<Option<usize>>,
    steps: Vec<Vec<usize>>,
}

impl<'a> Graph<'a> {
    pub(crate) fn new(network: &'a Network) -> Self {
        let ticks = if network.kind == Kind::Spec { 1 } else { CLOCKS as i64 + 1 };
        let mut graph =
            Self { network, ticks, nodes: vec![Configuration::default()], later: vec![], steps: vec![] };
        let mut numbers = HashMap::from([(graph.nodes[0], 0)]);
        while let Some(&at) = graph.nodes.get(graph.steps.len()) {
            let (later, steps) = (graph.tick(at), graph.successors(at));
            let mut number = |node| {
                *numbers.entry(node).or_insert_with(|| {
                    graph.nodes.push(node);
                    graph.nodes.len() - 1
                })
            };
            graph.later.push(later.map(&mut number));
            graph.steps.push(steps.into_iter().map(number).collect());
        }
        graph
    }

    fn places(&self, at: Configuration) -> impl Iterator<Item = &'a Location> + use<'a> {
        self.network.processes.iter().zip(at.locations).map(|(process, location)| &process[location])
    }

    fn holds(&self, at: Configuration, bounds: &[Bound]) -> bool {
        bounds.iter().all(|bound| {
            let left = at.clocks[bound.clock] - bound.minus.map_or(0, |clock| at.clocks[clock]);
            let right = (bound.value + if bound.is_variable { at.variable } else { 0 }) * self.ticks;
            match bound.op {
                "<" => left < right,
                "<=" => left <= right,
                "==" => left == right,
                "!=" => left != right,
                ">=" => left >= right,
                _ => left > right,
            }
        })
    }

    fn admit(&self, mut at: Configuration) -> Option<Configuration> {
        at.clocks = at.clocks.map(|value| value.min(LARGEST * self.ticks + 1));
        self.places(at).all(|place| self.holds(at, &place.invariant)).then_some(at)
    }

    fn due(&self, at: Configuration) -> Option<(usize, &'a Edge)> {
        let timeouts = self
            .places(at)
            .enumerate()
            .filter_map(|(process, place)| Some((process, place.timeout.as_ref()?)));
        timeouts.into_iter().find(|(_, edge)| self.holds(at, &edge.guard))
    }

    fn tick(&self, at: Configuration) -> Option<Configuration> {
        let may_wait = self.due(at).is_none() && self.places(at).all(|place| !place.is_urgent);
        self.admit(Configuration { clocks: at.clocks.map(|value| value + 1), ..at }).filter(|_| may_wait)
    }

    fn take(&self, mut at: Configuration, edges: &[(usize, &Edge)]) -> Option<Configuration> {
        for &(process, edge) in edges {
            for &(clock, from, more) in &edge.updates {
                at.clocks[clock] = from.map_or(0, |from| at.clocks[from]) + more * self.ticks;
            }
            (at.locations[process], at.variable) = (edge.target, at.variable ^ i64::from(edge.flips));
        }
        self.admit(at)
    }

    fn successors(&self, at: Configuration) -> Vec<Configuration> {
        if let Some(timeout) = self.due(at) {
            return self.take(at, &[timeout]).into_iter().collect();
        }
        let mut found = Vec::new();
        for event in 0..=PROCESSES {
            let mut ways = vec![vec![]];
            for process in self.network.parties(event) {
                let edges = self.network.processes[process][at.locations[process]].edges.iter();
                let edges = edges.filter(|edge| edge.event == event && self.holds(at, &edge.guard));
                ways = edges
                    .flat_map(|edge| ways.iter().map(move |way| [&way[..], &[(process, edge)]].concat()))
                    .collect();
            }
            found.extend(ways.iter().filter(|way| !way.is_empty()).filter_map(|way| self.take(at, way)));
        }
        found
    }

    pub(crate) fn reaches(&self, locations: [usize; PROCESSES]) -> bool {
        self.nodes.iter().any(|&at| at.locations == locations && self.due(at).is_none())
    }

    pub(crate) fn has_deadlock(&self) -> bool {
        let waiting = |from| {
            std::iter::successors(Some(from), |&at| self.later[at]).take((LARGEST * self.ticks) as usize + 2)
        };
        (0..self.nodes.len()).any(|from| waiting(from).all(|at| self.steps[at].is_empty()))
    }

    /// Whether some node has no run with endless ticks: the usual nested fixpoint.
    pub(crate) fn has_timelock(&self) -> bool {
        let mut endless = vec![true; self.nodes.len()];
        loop {
            let mut next: Vec<_> =
                self.later.iter().map(|later| later.is_some_and(|later| endless[later])).collect();
            let mut has_grown = true;
            while std::mem::take(&mut has_grown) {
                for at in (0..next.len()).rev() {
                    if !next[at] && self.steps[at].iter().any(|&to| next[to]) {
                        (next[at], has_grown) = (true, true);
                    }
                }
            }
            if next == endless {
                return endless.contains(&false);
            }
            endless = next;
        }
    }
}
