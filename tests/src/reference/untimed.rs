//! What is judged with clocks ignored: overlaps, and whether a clock is read before it is reset.

use std::cell::LazyCell;
use std::collections::HashSet;

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, EdgeFiltered, Walker};

use super::MOST;
use super::clocks::{Clocks, Ignored, Region};
use super::step::{Configuration, explore};
use crate::spec::{Condition, Edge, Spec};

type Node = Configuration<Ignored>;

/// The product's states and variable values that are reachable if every comparison of clocks may hold.
pub(super) struct UntimedGraph<'a> {
    spec: &'a Spec,
    graph: DiGraph<Node, [Option<&'a Edge>; MOST]>,
}

impl<'a> UntimedGraph<'a> {
    pub(super) fn new(spec: &'a Spec) -> Self {
        let graph = explore(Node::initial(spec, Ignored), |node| {
            let events = (0..spec.events.len()).flat_map(|event| node.on(spec, event));
            events.chain(node.timeouts(spec).flatten()).collect()
        });
        Self { spec, graph }
    }

    pub(super) fn has_overlap(&self) -> bool {
        self.spec.instances.iter().enumerate().any(|(index, instance)| {
            let regions = LazyCell::new(|| every_region(Region::origin(self.spec, instance.clocks.clone())));
            let mut judged = HashSet::new();
            let local =
                |node: &'_ Node| (node.states[index], node.values[instance.variables.clone()].to_vec());
            self.graph.node_weights().filter(|node| judged.insert(local(node))).any(|node| {
                let invariant = &node.state(self.spec, index).invariant;
                let hold_together = |(first, second): (&Edge, &Edge)| {
                    let mut places = regions.iter().map(|&region| node.with_clocks(region));
                    places.any(|place| {
                        place.allows(&first.guard) && place.allows(&second.guard) && place.allows(invariant)
                    })
                };
                node.due(self.spec, index).count() > 1
                    || self.rivals(node, index).into_iter().any(hold_together)
            })
        })
    }

    /// The pairs of edges for one event whose effects differ at these variable values.
    fn rivals(&self, node: &Node, instance: usize) -> Vec<(&'a Edge, &'a Edge)> {
        let effect = |edge: &'a Edge| {
            let resets: HashSet<_> = edge.effect.resets.iter().collect();
            (node.apply(self.spec, instance, &edge.effect), resets, &edge.effect.note)
        };
        let mut pairs = Vec::new();
        for event in 0..self.spec.events.len() {
            let edges: Vec<_> = node.edges_on(self.spec, instance, event).collect();
            for (place, &first) in edges.iter().enumerate() {
                let others = edges[..place].iter().filter(|second| effect(first) != effect(second));
                pairs.extend(others.map(|&second| (first, second)));
            }
        }
        pairs
    }

    pub(super) fn reads_a_clock_before_its_reset(&self) -> bool {
        (0..self.spec.clock_count()).any(|clock| {
            let without_reset = EdgeFiltered::from_fn(&self.graph, |taken| {
                !taken.weight().iter().flatten().any(|edge| edge.effect.resets.contains(&clock))
            });
            let mut nodes = Dfs::new(&without_reset, NodeIndex::new(0)).iter(&without_reset);
            nodes.any(|node| self.reads(&self.graph[node], clock))
        })
    }

    /// Whether an invariant, a guard or a running timeout of `node` reads `clock`.
    fn reads(&self, node: &Node, clock: usize) -> bool {
        let spec = self.spec;
        (0..spec.instances.len()).any(|instance| {
            let edges = (0..spec.events.len()).flat_map(|event| node.edges_on(spec, instance, event));
            let mut conditions =
                edges.flat_map(|edge| &edge.guard).chain(&node.state(spec, instance).invariant);
            conditions.any(|condition| depends_on(node, condition, clock))
                || node.due(spec, instance).filter_map(Edge::expiry).any(|expiry| expiry.clock == clock)
        })
    }
}

/// Whether `clock` is left in `condition` once the parts that variables decide are taken out.
fn depends_on(node: &Node, condition: &Condition, clock: usize) -> bool {
    match condition {
        _ if node.truth(condition).is_some() => false,
        Condition::Variable(..) => false,
        Condition::Clock(comparison) => comparison.clocks().any(|read| read == clock),
        Condition::Not(inner) => depends_on(node, inner, clock),
        Condition::And(left, right) | Condition::Or(left, right) => {
            depends_on(node, left, clock) || depends_on(node, right, clock)
        }
    }
}

/// Delays and resets lead from the origin to every valuation.
fn every_region(origin: Region) -> Vec<Region> {
    let graph = explore(origin, |region| {
        let reset = |clock| {
            let mut next = *region;
            next.reset(clock);
            next
        };
        region.tracked().map(reset).chain([region.delayed()]).map(|next| (next, ())).collect()
    });
    graph.node_weights().copied().collect()
}
