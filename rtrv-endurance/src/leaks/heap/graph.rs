//! The objects and references of one snapshot.

use std::ops::Range;

/// Stands for no node, edge or candidate in a table of indices.
pub(super) const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NodeKind {
    Object,
    Function,
    String,
    Number,
    Native,
    /// A regular expression, symbol or big integer, or a type of a later V8.
    Other,
    Store,
    Hidden,
    /// Code and object shapes.
    Compiled,
    Synthetic,
}

impl NodeKind {
    pub(super) fn named(name: &str) -> Self {
        match name {
            "object" => Self::Object,
            "closure" => Self::Function,
            "string" | "concatenated string" | "sliced string" => Self::String,
            "number" => Self::Number,
            "native" => Self::Native,
            "array" => Self::Store,
            "hidden" => Self::Hidden,
            "code" | "object shape" => Self::Compiled,
            "synthetic" => Self::Synthetic,
            _ => Self::Other,
        }
    }
}

/// The filter of internals (INN): only the first role counts as an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// A value that the program can name.
    Value,
    /// Variables that closures or modules share. Each variable can be a leak root.
    Scope,
    /// A backing store or the like, charged to its owner.
    Part,
    /// The engine's own, which grows as it compiles. Never charged.
    Runtime,
}

impl Role {
    pub(super) fn of(kind: NodeKind, name: &str) -> Self {
        // A string's name is its content.
        if kind == NodeKind::String {
            return Self::Value;
        }
        let system = name.strip_prefix("system / ").map(|rest| rest.split(' ').next().unwrap_or(rest));
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        match (kind, system) {
            (_, Some("Context" | "Cell")) => Self::Scope,
            (_, Some("NativeContext" | "Map" | "Oddball")) => Self::Runtime,
            // These list the code that depends on an object.
            (_, Some("WeakArrayList" | "WeakFixedArray" | "DependentCode")) => Self::Runtime,
            (NodeKind::Compiled | NodeKind::Synthetic, _) => Self::Runtime,
            (NodeKind::Native, _) if starts(&["Node / ", "blink::Layout", "blink::Paint"]) => Self::Runtime,
            (NodeKind::Native, _) if starts(&["InternalNode", "blink::", "cppgc::"]) => Self::Part,
            (NodeKind::Store | NodeKind::Hidden, _) | (_, Some(_)) => Self::Part,
            _ => Self::Value,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum EdgeKind {
    Variable,
    Property,
    Element,
    Internal,
    Hidden,
    Shortcut,
    /// From a key to its value in a `WeakMap`. The table's own edge to the value is weak.
    WeakMapValue,
    Weak,
}

impl EdgeKind {
    pub(super) fn named(name: &str) -> Self {
        match name {
            "context" => Self::Variable,
            "property" => Self::Property,
            "element" => Self::Element,
            "hidden" => Self::Hidden,
            "shortcut" => Self::Shortcut,
            "weak" => Self::Weak,
            _ => Self::Internal,
        }
    }

    /// Whether such an edge has a number where the others have a string.
    pub(super) fn is_numbered(self) -> bool {
        matches!(self, Self::Element | Self::Hidden)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Node {
    pub id: u64,
    pub size: u64,
    pub name: u32,
    /// Where its edges end, and the next node's begin.
    pub edges_end: u32,
    pub kind: NodeKind,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Edge {
    pub to: u32,
    pub name: u32,
    pub kind: EdgeKind,
    /// That of the node it leads to, which saves a cache miss.
    pub role: Role,
}

/// All strings in one allocation.
#[derive(Default)]
pub(super) struct Strings {
    text: String,
    ends: Vec<usize>,
}

impl Strings {
    pub(super) fn push(&mut self, text: &str) {
        self.text.push_str(text);
        self.ends.push(self.text.len());
    }

    pub(super) fn count(&self) -> usize {
        self.ends.len()
    }

    pub(super) fn get(&self, index: u32) -> &str {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.text[start..self.ends[index as usize]]
    }
}

/// Every index in it is in range, and node 0 is the root.
pub(super) struct Graph {
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    pub strings: Strings,
}

impl Graph {
    pub(super) fn indices(&self) -> Range<u32> {
        0..self.nodes.len() as u32
    }

    pub(super) fn node(&self, node: u32) -> &Node {
        &self.nodes[node as usize]
    }

    pub(super) fn name(&self, node: u32) -> &str {
        self.strings.get(self.node(node).name)
    }

    /// What a programmer would call its type.
    pub(super) fn type_name(&self, node: u32) -> &str {
        match self.node(node).kind {
            NodeKind::Function => "function",
            NodeKind::String => "string",
            NodeKind::Number => "number",
            NodeKind::Other => "value",
            _ => self.name(node),
        }
    }

    /// A page's global object, and the proxy to it, are called `Window / URL` or the like.
    pub(super) fn is_window(&self, node: u32) -> bool {
        self.node(node).kind != NodeKind::String && self.name(node).starts_with("Window ")
    }

    /// The tag, if it is an element of a page.
    pub(super) fn tag(&self, node: u32) -> Option<&str> {
        let name = Some(self.name(node)).filter(|_| self.node(node).kind == NodeKind::Native)?;
        name.strip_prefix('<')?.split([' ', '>']).next()
    }

    /// Empty for a numbered edge.
    pub(super) fn edge_name(&self, edge: &Edge) -> &str {
        if edge.kind.is_numbered() { "" } else { self.strings.get(edge.name) }
    }

    pub(super) fn edge_range(&self, node: u32) -> Range<u32> {
        node.checked_sub(1).map_or(0, |before| self.node(before).edges_end)..self.node(node).edges_end
    }

    pub(super) fn strong_edges(&self, node: u32) -> impl Iterator<Item = &Edge> {
        let range = self.edge_range(node);
        self.edges[range.start as usize..range.end as usize].iter().filter(|edge| edge.kind != EdgeKind::Weak)
    }

    /// Where the edge of that kind and name leads.
    pub(super) fn follow(&self, node: u32, kind: EdgeKind, name: &str) -> Option<u32> {
        self.strong_edges(node)
            .find(|edge| edge.kind == kind && self.edge_name(edge) == name)
            .map(|edge| edge.to)
    }
}
