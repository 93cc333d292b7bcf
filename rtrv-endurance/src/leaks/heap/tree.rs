//! A shortest strong path to each node, from the most telling root that has one.

use std::mem;

use super::graph::{Edge, EdgeKind, Graph, NONE, NodeKind, Role};

/// What keeps a node alive, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    Global,
    OtherRoot,
    /// The variables of a running function that closures share, such as a script's top level.
    RunningScope,
    /// Compiled code, caches and prototypes, which make misleading paths.
    Runtime,
    /// Nothing but the stack (OSR).
    Stack,
    Unreachable,
}

#[derive(Clone, Copy)]
pub(super) struct Link {
    pub parent: u32,
    pub edge: u32,
    pub depth: u32,
    pub origin: Origin,
}

pub(super) struct Tree {
    links: Vec<Link>,
    /// Asked at every edge, so kept small.
    is_reached: Vec<bool>,
    /// The reachable nodes, each after its parent.
    pub order: Vec<u32>,
}

impl Tree {
    pub(super) fn new(graph: &Graph) -> Self {
        let unreached = Link { parent: NONE, edge: NONE, depth: 0, origin: Origin::Unreachable };
        let count = graph.nodes.len();
        let mut tree = Self { links: vec![unreached; count], is_reached: vec![false; count], order: vec![0] };
        (tree.links[0].origin, tree.is_reached[0]) = (Origin::Global, true);
        let mut waiting: [Vec<(u32, u32)>; Origin::Unreachable as usize] = Default::default();
        let mut next = 0;
        for origin in
            [Origin::Global, Origin::OtherRoot, Origin::RunningScope, Origin::Runtime, Origin::Stack]
        {
            for (parent, edge) in mem::take(&mut waiting[origin as usize]) {
                tree.reach(graph, parent, edge, origin);
            }
            while let Some(&parent) = tree.order.get(next) {
                next += 1;
                let is_stack = graph.node(parent).kind == NodeKind::Synthetic
                    && matches!(graph.name(parent), "(Stack roots)" | "(Handle scope)");
                for index in graph.edge_range(parent) {
                    let edge = graph.edges[index as usize];
                    if edge.kind == EdgeKind::Weak || tree.is_reached[edge.to as usize] {
                        continue;
                    }
                    match earliest_origin(graph, &edge, is_stack) {
                        later if later > origin => waiting[later as usize].push((parent, index)),
                        _ => tree.reach(graph, parent, index, origin),
                    }
                }
            }
        }
        tree
    }

    pub(super) fn link(&self, node: u32) -> &Link {
        &self.links[node as usize]
    }

    fn reach(&mut self, graph: &Graph, parent: u32, edge: u32, origin: Origin) {
        let node = graph.edges[edge as usize].to;
        if !mem::replace(&mut self.is_reached[node as usize], true) {
            self.links[node as usize] = Link { parent, edge, depth: self.link(parent).depth + 1, origin };
            self.order.push(node);
        }
    }
}

fn earliest_origin(graph: &Graph, edge: &Edge, is_on_stack: bool) -> Origin {
    let node = graph.node(edge.to);
    match (node.role, node.kind) {
        (Role::Scope, _) | (_, NodeKind::Function) if is_on_stack => Origin::RunningScope,
        _ if is_on_stack => Origin::Stack,
        (Role::Runtime, NodeKind::Synthetic | NodeKind::Native) => Origin::OtherRoot,
        (Role::Runtime, _) => Origin::Runtime,
        _ if edge.kind == EdgeKind::Property && graph.edge_name(edge) == "__proto__" => Origin::Runtime,
        _ => Origin::Global,
    }
}
