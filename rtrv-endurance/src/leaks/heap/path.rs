//! The chain of names that reaches a candidate.

use std::fmt;

use super::graph::{EdgeKind, NONE, NodeKind, Role};
use super::ledger::Holder;
use super::snapshot::Snapshot;

/// How far up a path is followed, how many of its steps are printed, and how much of a name.
const MAX_CLIMB: usize = 100_000;
const MAX_STEPS: usize = 24;
const MAX_NAME_CHARS: usize = 80;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Step<'a> {
    Root(&'a str),
    Variable(&'a str),
    Field(&'a str),
    /// A property of a dictionary.
    Key(&'a str),
    Index(u32),
    /// The value of a string key in a `Map`.
    Get(&'a str),
    /// Something of this type, held without a name.
    Unnamed(&'a str),
    WeakMapValue,
    /// Any entry of a collection.
    Any,
}

impl<'a> Step<'a> {
    /// The step from a node's parent to it. The engine's own links have none.
    pub(super) fn to(snapshot: &'a Snapshot, node: u32) -> Option<Self> {
        let (graph, link) = (&snapshot.graph, snapshot.tree.link(node));
        let edge = graph.edges.get(link.edge as usize)?;
        let (source, target, name) = (graph.node(link.parent), graph.node(node), graph.edge_name(edge));
        Some(match edge.kind {
            _ if graph.is_window(node) => Self::Root("window"),
            _ if link.parent == 0 || target.kind == NodeKind::Synthetic => Self::Root(graph.name(node)),
            EdgeKind::Variable => Self::Variable(name),
            EdgeKind::Property if name == "<symbol Window#DocumentCachedAccessor>" => Self::Field("document"),
            EdgeKind::WeakMapValue => Self::WeakMapValue,
            _ if target.role == Role::Scope => Self::Variable(key_before(snapshot, node)?),
            _ if target.role != Role::Value => return None,
            _ if source.role == Role::Runtime || source.kind == NodeKind::Native && name.is_empty() => {
                Self::Unnamed(graph.type_name(node))
            }
            EdgeKind::Property if snapshot.is_dictionary(link.parent) => Self::Key(name),
            EdgeKind::Property | EdgeKind::Shortcut => Self::Field(name),
            EdgeKind::Element => Self::Index(edge.name),
            _ if source.role == Role::Part => {
                key_before(snapshot, node).map_or(Self::Unnamed(graph.type_name(node)), Self::Get)
            }
            _ => return None,
        })
    }

    pub(super) fn of_slot(snapshot: &Snapshot, holder: Holder<'a>) -> Option<Self> {
        let is_scope = snapshot.graph.node(holder.node).role == Role::Scope;
        holder.slot.map(if is_scope { Self::Variable } else { Self::Field })
    }

    pub(super) fn is_named(self) -> bool {
        matches!(self, Self::Root(_) | Self::Variable(_) | Self::Field(_) | Self::WeakMapValue)
    }
}

/// In the table of a `Map` or of a module's exports, a value directly follows its key.
fn key_before(snapshot: &Snapshot, node: u32) -> Option<&str> {
    let (graph, link) = (&snapshot.graph, snapshot.tree.link(node));
    if graph.node(link.parent).kind != NodeKind::Store || link.edge == graph.edge_range(link.parent).start {
        return None;
    }
    let [key, value] = [link.edge - 1, link.edge].map(|edge| &graph.edges[edge as usize]);
    let position = |edge| graph.edge_name(edge).parse::<u32>().ok().map(u64::from);
    (graph.node(key.to).kind == NodeKind::String && position(key)? + 1 == position(value)?)
        .then(|| graph.name(key.to))
}

impl fmt::Display for Step<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let short = |name: &str| match name.char_indices().nth(MAX_NAME_CHARS) {
            Some((end, _)) => format!("{}…", &name[..end]),
            None => name.to_owned(),
        };
        let is_word = |name: &str| {
            !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '$' | '#'))
        };
        match *self {
            Self::Root(name) => write!(formatter, "{}", short(name)),
            Self::Variable(name) => write!(formatter, "::{}", short(name)),
            Self::Field(name) | Self::Key(name) if is_word(name) => write!(formatter, ".{}", short(name)),
            Self::Field(name) if name.starts_with("<symbol") => write!(formatter, "[{}]", short(name)),
            Self::Field(name) | Self::Key(name) => write!(formatter, "[{:?}]", short(name)),
            Self::Index(index) => write!(formatter, "[{index}]"),
            Self::Get(key) => write!(formatter, ".get({:?})", short(key)),
            Self::Unnamed(tag) if tag.starts_with('<') => write!(formatter, "[{}]", short(tag)),
            Self::Unnamed(kind) => write!(formatter, "[<{}>]", short(kind)),
            Self::WeakMapValue => write!(formatter, "[<WeakMap value>]"),
            Self::Any => write!(formatter, "[*]"),
        }
    }
}

pub(super) struct Path<'a>(Vec<Step<'a>>);

impl<'a> Path<'a> {
    pub(super) fn to(snapshot: &'a Snapshot, holder: Holder<'a>) -> Self {
        let parent = |&node: &u32| Some(snapshot.tree.link(node).parent).filter(|&parent| parent != NONE);
        let ancestors = std::iter::successors(Some(holder.node), parent).take(MAX_CLIMB);
        let mut steps = Vec::from_iter(Step::of_slot(snapshot, holder));
        for step in ancestors.filter_map(|node| Step::to(snapshot, node)) {
            steps.push(step);
            if let Step::Root(_) = step {
                break;
            }
        }
        steps.reverse();
        Self(steps)
    }

    /// Keeps what this path and `other` have in common.
    pub(super) fn widen(&mut self, other: &Self) {
        let is_alike =
            |(own, other): &(&Step<'_>, &Step<'_>)| own == other || !own.is_named() && !other.is_named();
        self.0.truncate(self.0.iter().zip(&other.0).take_while(is_alike).count().max(1));
        for (own, other) in self.0.iter_mut().zip(&other.0).skip(1) {
            if own != other {
                *own = Step::Any;
            }
        }
    }

    pub(super) fn full(&self) -> String {
        write(&self.0)
    }

    /// From the last variable on, which is how the source spells it.
    pub(super) fn short(&self) -> String {
        let is_start = |step: &Step<'_>| matches!(step, Step::Variable(name) if *name != "this");
        write(&self.0[self.0.iter().rposition(is_start).unwrap_or(0)..]).trim_start_matches("::").to_owned()
    }
}

/// Steps that come four or more times in a row are written once, with their count.
fn write(mut steps: &[Step<'_>]) -> String {
    let mut runs = Vec::new();
    while !steps.is_empty() {
        let repeats = |length| steps.chunks_exact(length).take_while(|&run| run == &steps[..length]).count();
        let cycle = (1..=4).map(|length| (length, repeats(length))).find(|&(_, count)| count >= 4);
        let (length, count) = cycle.unwrap_or((1, 1));
        let text: String = steps[..length].iter().map(Step::to_string).collect();
        runs.push(if count == 1 { text } else { format!("({text})×{count}") });
        steps = &steps[length * count..];
    }
    if runs.len() > MAX_STEPS {
        runs.splice(MAX_STEPS / 2..runs.len() - MAX_STEPS / 2, ["…".to_owned()]);
    }
    runs.concat()
}
