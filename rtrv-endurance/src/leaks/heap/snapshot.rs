//! A snapshot, with what can be known of it before it is compared.

use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::graph::{Edge, EdgeKind, Graph, NONE, NodeKind, Role};
use super::tree::Tree;

/// From this many properties, nearly all of one type, their names are taken for data.
const DICTIONARY_KEYS: usize = 32;
/// Beyond this many they are, whatever their types. Only a global object has more by design.
const MOST_FIELDS: usize = 512;

/// An object with its backing stores. The filter of unchanging objects (IMN) compares these.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Extent {
    pub bytes: u64,
    pub references: u64,
}

/// A V8 heap snapshot.
pub(super) struct Snapshot {
    pub(super) name: String,
    pub(super) graph: Graph,
    pub(super) tree: Tree,
    /// Nodes by id: in a table as far as the ids are dense, and beyond that in a map.
    by_low_id: Vec<u32>,
    by_high_id: FxHashMap<u64, u32>,
    owners: Vec<u32>,
    extents: Vec<Extent>,
    dictionaries: Vec<bool>,
    chain_heads: Vec<u32>,
}

impl Snapshot {
    pub(super) fn new(name: String, graph: Graph) -> Self {
        let tree = Tree::new(&graph);
        let (mut by_low_id, mut by_high_id) = (vec![NONE; 4 * graph.nodes.len()], FxHashMap::default());
        for (node, index) in graph.nodes.iter().zip(0..) {
            match usize::try_from(node.id).ok().and_then(|id| by_low_id.get_mut(id)) {
                Some(entry) => *entry = index,
                None => _ = by_high_id.insert(node.id, index),
            }
        }
        let owners = owners(&graph, &tree);
        let extents = extents(&graph, &owners);
        let is_global = |node| tree.link(node).parent == 0 || graph.is_window(node);
        let dictionaries =
            graph.indices().map(|node| is_dictionary(&graph, node) && !is_global(node)).collect();
        let chain_heads = chain_heads(&graph, &tree);
        Self { name, graph, tree, by_low_id, by_high_id, owners, extents, dictionaries, chain_heads }
    }

    pub(super) fn find(&self, id: u64) -> Option<u32> {
        let low = usize::try_from(id).ok().and_then(|id| self.by_low_id.get(id));
        low.or_else(|| self.by_high_id.get(&id)).copied().filter(|&node| node != NONE)
    }

    /// Each node's index in `other`, or `NONE`. V8 may pass a dead object's id on to one at its address.
    pub(super) fn twins_in(&self, other: &Self) -> Vec<u32> {
        let nodes = self.graph.nodes.iter();
        let twins =
            nodes.map(|node| other.find(node.id).filter(|&twin| other.graph.node(twin).kind == node.kind));
        twins.map(|twin| twin.unwrap_or(NONE)).collect()
    }

    /// The value or scope that a node is, or is a part of.
    pub(super) fn owner(&self, node: u32) -> Option<u32> {
        Some(self.owners[node as usize]).filter(|&owner| owner != NONE)
    }

    pub(super) fn extent(&self, owner: u32) -> Extent {
        self.extents[owner as usize]
    }

    pub(super) fn is_dictionary(&self, node: u32) -> bool {
        self.dictionaries[node as usize]
    }

    /// For a node of a linked list or tree, the one nearest to the root.
    pub(super) fn chain_head(&self, node: u32) -> Option<u32> {
        Some(self.chain_heads[node as usize]).filter(|&head| head != NONE)
    }

    /// Whether `edge` of `node` is a variable or a field, as opposed to an entry of a collection.
    pub(super) fn is_slot(&self, node: u32, edge: &Edge) -> bool {
        edge.kind == EdgeKind::Variable || edge.kind == EdgeKind::Property && !self.is_dictionary(node)
    }

    /// The size of everything in it.
    pub(super) fn bytes(&self) -> u64 {
        self.graph.nodes.iter().map(|node| node.size).sum()
    }
}

fn owners(graph: &Graph, tree: &Tree) -> Vec<u32> {
    let mut owners = vec![NONE; graph.nodes.len()];
    for &node in &tree.order[1..] {
        owners[node as usize] = match graph.node(node).role {
            Role::Value | Role::Scope => node,
            Role::Part => owners[tree.link(node).parent as usize],
            Role::Runtime => NONE,
        };
    }
    owners
}

fn extents(graph: &Graph, owners: &[u32]) -> Vec<Extent> {
    let mut extents = vec![Extent::default(); owners.len()];
    for (node, &owner) in graph.indices().zip(owners) {
        if let Some(extent) = extents.get_mut(owner as usize) {
            let to_values = graph.strong_edges(node).filter(|edge| edge.role == Role::Value);
            extent.bytes += graph.node(node).size;
            // An array's store repeats its `element` edges.
            extent.references += to_values.filter(|edge| !is_repeated(graph, node, edge)).count() as u64;
        }
    }
    extents
}

fn is_repeated(graph: &Graph, node: u32, edge: &Edge) -> bool {
    edge.kind == EdgeKind::Internal
        && graph.node(node).kind == NodeKind::Store
        && graph.name(node) == "(object elements)"
}

fn is_dictionary(graph: &Graph, node: u32) -> bool {
    if graph.edge_range(node).len() < DICTIONARY_KEYS {
        return false;
    }
    let properties = graph.strong_edges(node).filter(|edge| edge.kind == EdgeKind::Property);
    let mut types: Vec<_> = properties.take(MOST_FIELDS + 1).map(|edge| graph.type_name(edge.to)).collect();
    types.sort_unstable();
    let Some(&commonest) = types.get(types.len() / 2) else { return false };
    let alike = types.iter().filter(|&&name| name == commonest).count();
    // A module's exports are alike too, but their names matter.
    types.len() > MOST_FIELDS
        || alike >= DICTIONARY_KEYS && alike * 10 >= types.len() * 9 && commonest != "function"
}

/// A chain is objects of one shape that are linked by their properties, or adjacent page elements of one tag.
fn chain_heads(graph: &Graph, tree: &Tree) -> Vec<u32> {
    // The index of the shape's node, or of the first element with the tag.
    let mut tags = FxHashMap::default();
    let shape = |node| match graph.node(node).kind {
        NodeKind::Object => {
            let mut shapes = graph
                .strong_edges(node)
                .filter(|edge| edge.kind == EdgeKind::Internal && edge.role == Role::Runtime);
            shapes.find(|edge| graph.edge_name(edge) == "map").map(|edge| edge.to)
        }
        _ => graph.tag(node).map(|tag| *tags.entry(tag).or_insert(node)),
    };
    let shapes: Vec<_> = graph.indices().map(shape).collect();
    let (mut chains, mut is_linked) = (UnionFind::new(shapes.len()), vec![false; shapes.len()]);
    for (node, shape) in graph.indices().zip(&shapes).filter(|(_, shape)| shape.is_some()) {
        for edge in graph.strong_edges(node) {
            let is_link = edge.kind == EdgeKind::Property || graph.node(node).kind == NodeKind::Native;
            if is_link && shapes[edge.to as usize] == *shape && chains.union(node, edge.to) {
                is_linked[node as usize] = true;
                is_linked[edge.to as usize] = true;
            }
        }
    }
    let (mut heads, mut firsts) = (vec![NONE; shapes.len()], FxHashMap::default());
    for &node in tree.order.iter().filter(|&&node| is_linked[node as usize]) {
        heads[node as usize] = *firsts.entry(chains.find_mut(node)).or_insert(node);
    }
    heads
}
