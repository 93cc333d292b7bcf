//! The region graph, and which of its nodes are live.

use std::collections::{HashMap, HashSet};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, EdgeRef, Reversed};

use super::Refusal;
use super::clocks::Region;
use super::step::{Configuration, explore};
use crate::spec::Spec;

type Node = Configuration<Region>;
type Graph = DiGraph<Node, Label>;

#[derive(Clone, Copy, PartialEq)]
enum Label {
    Delay,
    Timeout,
    Event,
}

pub(super) struct RegionGraph {
    pub origin: Region,
    /// Every reachable node, and whether it is live.
    live: HashMap<Node, bool>,
}

impl RegionGraph {
    pub(super) fn new(spec: &Spec) -> Result<Self, Refusal> {
        let origin = Region::origin(spec, 0..spec.clock_count());
        let initial = Node::initial(spec, origin);
        if !initial.is_within_invariants(spec) {
            return Err(Refusal::Unsatisfiable);
        }
        let events: Vec<_> = (0..spec.events.len()).filter(|&event| spec.sees(event)).collect();
        let graph = explore(initial, |node| successors(spec, &events, node));
        if has_endless_timeouts(&graph) {
            return Err(Refusal::Timeouts);
        }
        let goals = if spec.has_final_states() { final_nodes(spec, &graph) } else { divergent_nodes(&graph) };
        let mut live: HashMap<_, _> = graph.node_weights().map(|&node| (node, false)).collect();
        let mut backwards = Dfs::empty(&graph);
        backwards.stack = goals;
        while let Some(node) = backwards.next(Reversed(&graph)) {
            live.insert(graph[node], true);
        }
        if live[&initial] { Ok(Self { origin, live }) } else { Err(Refusal::Unsatisfiable) }
    }

    pub(super) fn is_live(&self, node: &Node) -> bool {
        *self.live.get(node).expect("a concrete run within the invariants stays in the region graph")
    }
}

fn successors(spec: &Spec, events: &[usize], node: &Node) -> Vec<(Node, Label)> {
    if let Some(timeout) = node.timeouts(spec).next() {
        return timeout.map(|(next, _)| (next, Label::Timeout)).into_iter().collect();
    }
    let later =
        Some(node.with_clocks(node.clocks.delayed())).filter(|later| later.is_within_invariants(spec));
    let moves = events.iter().flat_map(|&event| node.on(spec, event));
    moves.map(|(next, _)| (next, Label::Event)).chain(later.map(|later| (later, Label::Delay))).collect()
}

/// Silence gives each node at most one successor, so a timeout inside a component is taken for ever.
fn has_endless_timeouts(graph: &Graph) -> bool {
    let silence =
        graph.filter_map(|_, &node| Some(node), |_, &label| (label != Label::Event).then_some(label));
    !components_with(&silence, Label::Timeout).is_empty()
}

/// A node with a timeout due is left in zero time, and so does not count as reached.
fn final_nodes(spec: &Spec, graph: &Graph) -> Vec<NodeIndex> {
    let is_goal = |node: Node| node.is_final(spec) && node.timeouts(spec).next().is_none();
    graph.node_indices().filter(|&node| is_goal(graph[node])).collect()
}

/// Alur and Dill's progress condition: time can diverge round a cycle that takes some time, and on which every clock
/// is either reset or past every bound.
fn divergent_nodes(graph: &Graph) -> Vec<NodeIndex> {
    let progresses = |component: &Vec<NodeIndex>| {
        let regions = component.iter().map(|&node| &graph[node].clocks);
        let is_free =
            |clock| regions.clone().any(|region| region.is_zero(clock) || region.is_past_every_bound(clock));
        graph[component[0]].clocks.tracked().all(is_free)
    };
    components_with(graph, Label::Delay).into_iter().filter(progresses).flatten().collect()
}

/// The strongly connected components that have an edge with `label` inside them.
fn components_with(graph: &Graph, label: Label) -> Vec<Vec<NodeIndex>> {
    let components = kosaraju_scc(graph);
    let mut owner = vec![0; graph.node_count()];
    for (number, component) in components.iter().enumerate() {
        component.iter().for_each(|node| owner[node.index()] = number);
    }
    let wanted: HashSet<_> = graph
        .edge_references()
        .filter(|edge| {
            *edge.weight() == label && owner[edge.source().index()] == owner[edge.target().index()]
        })
        .map(|edge| owner[edge.source().index()])
        .collect();
    components.into_iter().filter(|component| wanted.contains(&owner[component[0].index()])).collect()
}
