//! Reads a `.heapsnapshot`, with the layout that its `meta` states.

use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, SeqAccess, Visitor};
use serde_json::Value;

use super::graph::{Edge, EdgeKind, Graph, Node, NodeKind, Role, Strings};
use crate::leaks::Error;

/// No object is larger, and sums of such sizes cannot overflow.
const MAX_TOTAL_SIZE: u64 = 1 << 52;

#[derive(Deserialize)]
struct File {
    snapshot: Header,
    nodes: Vec<u64>,
    edges: Vec<u32>,
    strings: Strings,
}

#[derive(Deserialize)]
struct Header {
    meta: Meta,
    node_count: usize,
    edge_count: usize,
}

#[derive(Deserialize)]
struct Meta {
    node_fields: Vec<String>,
    node_types: Vec<Value>,
    edge_fields: Vec<String>,
    edge_types: Vec<Value>,
}

pub fn parse(name: &str, bytes: &[u8]) -> Result<Graph, Error> {
    let file: File = serde_json::from_slice(bytes).map_err(|error| {
        let cause = match error.is_eof() {
            true => "the snapshot is cut short; its names come last, so none of it can be used".to_owned(),
            false => format!("not a V8 heap snapshot: {error}"),
        };
        Error::at_line(name, error.line(), cause)
    })?;
    build(file).map_err(|cause| Error::at(name, format_args!("the snapshot is damaged: {cause}")))
}

fn positions<const N: usize>(fields: &[String], wanted: [&str; N]) -> Result<[usize; N], String> {
    let mut found = [0; N];
    for (position, name) in found.iter_mut().zip(wanted) {
        *position =
            fields.iter().position(|field| field == name).ok_or(format!("meta lacks the field `{name}`"))?;
    }
    Ok(found)
}

fn kinds<T>(types: &[Value], named: fn(&str) -> T) -> Result<Vec<T>, String> {
    let names = types.iter().find_map(Value::as_array).ok_or("meta lacks a list of types")?;
    Ok(names.iter().map(|name| named(name.as_str().unwrap_or_default())).collect())
}

fn check_length(what: &str, numbers: usize, count: usize, width: usize) -> Result<(), String> {
    match count.checked_mul(width) == Some(numbers) {
        true => Ok(()),
        false => Err(format!("`{what}` has {numbers} numbers, not {width} for each of {count}")),
    }
}

fn build(file: File) -> Result<Graph, String> {
    let nodes = nodes(&file)?;
    let edges = edges(&file, &nodes)?;
    Ok(Graph { nodes, edges, strings: file.strings })
}

fn nodes(file: &File) -> Result<Vec<Node>, String> {
    let Header { meta, node_count, edge_count } = &file.snapshot;
    let [kind, name, id, size, edges] =
        positions(&meta.node_fields, ["type", "name", "id", "self_size", "edge_count"])?;
    let kinds = kinds(&meta.node_types, NodeKind::named)?;
    check_length("nodes", file.nodes.len(), *node_count, meta.node_fields.len())?;
    let (mut nodes, mut edges_end, mut total) = (Vec::with_capacity(*node_count), 0u64, 0u64);
    for (index, row) in file.nodes.chunks_exact(meta.node_fields.len()).enumerate() {
        let kind =
            *kinds.get(row[kind] as usize).ok_or_else(|| format!("node {index} has an unknown type"))?;
        if row[name] >= file.strings.count() as u64 {
            return Err(format!("the name of node {index} is not in `strings`"));
        }
        edges_end = edges_end.saturating_add(row[edges]);
        total = total.saturating_add(row[size]);
        let name = row[name] as u32;
        let role = Role::of(kind, file.strings.get(name));
        nodes.push(Node { id: row[id], size: row[size], name, edges_end: edges_end as u32, kind, role });
    }
    if nodes.is_empty() {
        Err("it has no nodes".to_owned())
    } else if edges_end != *edge_count as u64 {
        Err(format!("its nodes claim {edges_end} edges, but it has {edge_count}"))
    } else if total > MAX_TOTAL_SIZE {
        Err("its sizes add up to more than 4 PiB".to_owned())
    } else {
        Ok(nodes)
    }
}

fn edges(file: &File, nodes: &[Node]) -> Result<Vec<Edge>, String> {
    let Header { meta, edge_count, .. } = &file.snapshot;
    let [kind, name, to] = positions(&meta.edge_fields, ["type", "name_or_index", "to_node"])?;
    let kinds = kinds(&meta.edge_types, EdgeKind::named)?;
    check_length("edges", file.edges.len(), *edge_count, meta.edge_fields.len())?;
    let width = meta.node_fields.len() as u32;
    let (mut edges, mut from) = (Vec::with_capacity(*edge_count), 0);
    for (index, row) in file.edges.chunks_exact(meta.edge_fields.len()).enumerate() {
        let mut kind =
            *kinds.get(row[kind] as usize).ok_or_else(|| format!("edge {index} has an unknown type"))?;
        if row[to] % width != 0 || (row[to] / width) as usize >= nodes.len() {
            return Err(format!("edge {index} leads to no node"));
        }
        if !kind.is_numbered() && row[name] as usize >= file.strings.count() {
            return Err(format!("the name of edge {index} is not in `strings`"));
        }
        while nodes[from].edges_end as usize <= index {
            from += 1;
        }
        if kind == EdgeKind::Internal && is_weak_map_pair(file.strings.get(row[name])) {
            kind = if nodes[from].kind == NodeKind::Store { EdgeKind::Weak } else { EdgeKind::WeakMapValue };
        }
        edges.push(Edge { to: row[to] / width, name: row[name], kind });
    }
    Ok(edges)
}

fn is_weak_map_pair(name: &str) -> bool {
    name.len() > 24 && name.contains("part of key") && name.contains("pair in WeakMap")
}

impl<'de> Deserialize<'de> for Strings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut strings = Self::default();
        deserializer.deserialize_seq(Append(&mut strings))?;
        Ok(strings)
    }
}

/// Takes each string as bytes, since JavaScript allows the half of a surrogate pair that Rust's `str` does not.
struct Append<'a>(&'a mut Strings);

impl<'de> Visitor<'de> for Append<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a list of strings")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(Append(self.0))?.is_some() {}
        Ok(())
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<(), E> {
        self.0.push(&String::from_utf8_lossy(bytes));
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Append<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_bytes(self)
    }
}
