//! Builds the graph of a `.heapsnapshot`, with the layout that its `meta` states.

use serde_json::Value;

use super::graph::{Edge, EdgeKind, Graph, Node, NodeKind, Role};
use super::sections::{Fault, Header, Sections};
use crate::leaks::Error;

/// No heap is larger, and sums of such sizes cannot overflow.
const MAX_TOTAL_SIZE: u64 = 1 << 52;

pub(super) fn parse(name: &str, bytes: &[u8]) -> Result<Graph, Error> {
    let line = |at: usize| memchr::memchr_iter(b'\n', &bytes[..at]).count() + 1;
    build(bytes).map_err(|fault| match fault {
        Fault::Cut => {
            let cause = "the snapshot is cut short; its names come last, so none of it can be used";
            Error::at_line(name, line(bytes.trim_ascii_end().len()), cause)
        }
        Fault::Syntax(at, cause) => {
            Error::at_line(name, line(at), format_args!("not a V8 heap snapshot: {cause}"))
        }
        Fault::Damage(cause) => Error::at(name, format_args!("the snapshot is damaged: {cause}")),
    })
}

fn build(bytes: &[u8]) -> Result<Graph, Fault> {
    let file = Sections::split(bytes)?;
    let nodes = nodes(&file)?;
    let edges = edges(&file, &nodes)?;
    Ok(Graph { nodes, edges, strings: file.strings })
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

fn nodes(file: &Sections<'_>) -> Result<Vec<Node>, Fault> {
    let Header { meta, node_count, edge_count } = &file.header;
    let [kind, name, id, size, edges] =
        positions(&meta.node_fields, ["type", "name", "id", "self_size", "edge_count"])?;
    let kinds = kinds(&meta.node_types, NodeKind::named)?;
    let (mut edges_end, mut total) = (0u64, 0u64);
    let nodes = file.nodes.rows(("nodes", *node_count, meta.node_fields.len()), |index, row| {
        let kind =
            *kinds.get(row[kind] as usize).ok_or_else(|| format!("node {index} has an unknown type"))?;
        if row[name] >= file.strings.count() as u64 {
            return Err(format!("the name of node {index} is not in `strings`"));
        }
        edges_end = edges_end.saturating_add(row[edges]);
        total = total.saturating_add(row[size]);
        let name = row[name] as u32;
        let role = Role::of(kind, file.strings.get(name));
        Ok(Node { id: row[id], size: row[size], name, edges_end: edges_end as u32, kind, role })
    })?;
    Err(Fault::Damage(if nodes.is_empty() {
        "it has no nodes".to_owned()
    } else if edges_end != *edge_count as u64 {
        format!("its nodes claim {edges_end} edges, but it has {edge_count}")
    } else if total > MAX_TOTAL_SIZE {
        "its sizes add up to more than 4 PiB".to_owned()
    } else {
        return Ok(nodes);
    }))
}

fn edges(file: &Sections<'_>, nodes: &[Node]) -> Result<Vec<Edge>, Fault> {
    let Header { meta, edge_count, .. } = &file.header;
    let [kind, name, to] = positions(&meta.edge_fields, ["type", "name_or_index", "to_node"])?;
    let kinds = kinds(&meta.edge_types, EdgeKind::named)?;
    // Edges lead anywhere, and these small tables stay in the cache.
    let roles: Vec<_> = nodes.iter().map(|node| node.role).collect();
    let is_pair: Vec<_> =
        (0..file.strings.count() as u32).map(|name| is_weak_map_pair(file.strings.get(name))).collect();
    let (width, mut from) = (meta.node_fields.len() as u32, 0);
    file.edges.rows(("edges", *edge_count, meta.edge_fields.len()), |index, row| {
        let mut kind =
            *kinds.get(row[kind] as usize).ok_or_else(|| format!("edge {index} has an unknown type"))?;
        let to =
            u32::try_from(row[to]).ok().filter(|offset| offset % width == 0).map(|offset| offset / width);
        let Some((to, &role)) = to.and_then(|to| Some((to, roles.get(to as usize)?))) else {
            return Err(format!("edge {index} leads to no node"));
        };
        if !kind.is_numbered() && row[name] >= is_pair.len() as u64 {
            return Err(format!("the name of edge {index} is not in `strings`"));
        }
        if kind == EdgeKind::Internal && is_pair[row[name] as usize] {
            while from + 1 < nodes.len() && nodes[from].edges_end as usize <= index {
                from += 1;
            }
            kind = if nodes[from].kind == NodeKind::Store { EdgeKind::Weak } else { EdgeKind::WeakMapValue };
        }
        Ok(Edge { to, name: row[name] as u32, kind, role })
    })
}

fn is_weak_map_pair(name: &str) -> bool {
    name.len() > 24 && name.contains("pair in WeakMap") && name.contains("part of key")
}
