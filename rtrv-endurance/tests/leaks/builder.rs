//! Writes small heap snapshots, shaped as V8 shapes them.

use std::ops::Range;

use serde_json::json;

pub(super) const GLOBAL: u64 = 3;
pub(super) const STACK: u64 = 5;

const NODE_TYPES: [&str; 9] =
    ["object", "hidden", "array", "string", "code", "closure", "synthetic", "object shape", "native"];
const EDGE_TYPES: [&str; 7] = ["weak", "context", "element", "property", "internal", "hidden", "shortcut"];

pub(super) struct Heap {
    nodes: Vec<(u64, &'static str, String, u64)>,
    edges: Vec<(u64, &'static str, String, u64)>,
}

impl Heap {
    /// The roots, as of the snapshot with this number.
    pub(super) fn new(number: u64) -> Self {
        let mut heap = Self { nodes: Vec::new(), edges: Vec::new() };
        heap.node(1, "synthetic", "", 0)
            .node(GLOBAL, "object", "global", 40)
            .edge(1, "shortcut", "2", GLOBAL);
        heap.node(STACK, "synthetic", "(Stack roots)", 0).edge(1, "element", "1", STACK);
        heap.node(1_000_000 + number, "string", "the file's name", 24).edge(
            STACK,
            "element",
            "1",
            1_000_000 + number,
        );
        heap
    }

    /// A second node with one id is ignored.
    pub(super) fn node(&mut self, id: u64, kind: &'static str, name: &str, size: u64) -> &mut Self {
        if self.nodes.iter().all(|node| node.0 != id) {
            self.nodes.push((id, kind, name.to_owned(), size));
        }
        self
    }

    pub(super) fn edge(&mut self, from: u64, kind: &'static str, name: impl ToString, to: u64) -> &mut Self {
        self.edges.push((from, kind, name.to_string(), to));
        self
    }

    /// An array of records of 100 bytes with these ids. Its store has 8 bytes for each, and moves as it changes.
    pub(super) fn array(&mut self, id: u64, records: Range<u64>) -> &mut Self {
        let store = 100_000 + id * 10_000 + records.end;
        self.node(id, "object", "Array", 32).edge(id, "internal", "elements", store);
        self.node(store, "array", "(object elements)", 8 * (records.end - records.start));
        for (index, record) in records.enumerate() {
            self.node(record, "object", "Record", 100);
            self.edge(id, "element", index, record).edge(store, "internal", index, record);
        }
        self
    }

    pub(super) fn global_array(&mut self, name: &str, id: u64, records: Range<u64>) -> &mut Self {
        self.edge(GLOBAL, "property", name, id).array(id, records)
    }

    /// The fields are in another order than V8's, as `meta` allows.
    pub(super) fn text(&self) -> String {
        let (mut nodes, mut edges, mut strings) = (Vec::new(), Vec::new(), Vec::new());
        let place = |names: &[&str], name| names.iter().position(|&known| known == name).unwrap() as u64;
        let mut string = |text: &str| {
            strings.push(text.to_owned());
            strings.len() as u64 - 1
        };
        for (id, kind, name, size) in &self.nodes {
            let own: Vec<_> = self.edges.iter().filter(|edge| edge.0 == *id).collect();
            nodes.extend([place(&NODE_TYPES, *kind), *id, own.len() as u64, string(name), *size]);
            for (_, kind, name, to) in own {
                let name =
                    if matches!(*kind, "element" | "hidden") { name.parse().unwrap() } else { string(name) };
                let to = self.nodes.iter().position(|node| node.0 == *to).unwrap() as u64;
                edges.extend([place(&EDGE_TYPES, *kind), to * 5, name]);
            }
        }
        let meta = json!({
            "node_fields": ["type", "id", "edge_count", "name", "self_size"],
            "node_types": [NODE_TYPES],
            "edge_fields": ["type", "to_node", "name_or_index"],
            "edge_types": [EDGE_TYPES],
        });
        let snapshot = json!({"meta": meta, "node_count": self.nodes.len(), "edge_count": self.edges.len()});
        json!({"snapshot": snapshot, "nodes": nodes, "edges": edges, "strings": strings}).to_string()
    }
}

/// The texts of `count` snapshots, each filled in for its number, from 1.
pub(super) fn series(count: u64, fill: impl Fn(&mut Heap, u64)) -> Vec<String> {
    let snapshot = |number| {
        let mut heap = Heap::new(number);
        fill(&mut heap, number);
        heap.text()
    };
    (1..=count).map(snapshot).collect()
}

/// `history` gains ten records a step, and `queue` always holds the latest fifty of its own.
pub(super) fn leak_and_queue(heap: &mut Heap, number: u64) {
    heap.global_array("history", 10, 1000..1000 + 10 * number);
    heap.global_array("queue", 11, 2000 + 10 * number..2050 + 10 * number);
}
