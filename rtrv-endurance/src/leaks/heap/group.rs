//! Steps 2 to 4: finds the objects that only one snapshot of a pair has, and groups them under their parents.
//!
//! Run on the later snapshot it gives what each parent gained, and on the earlier one what each lost.

use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::graph::{Edge, EdgeKind, NONE, Role};
use super::snapshot::Snapshot;
use super::tree::Origin;

/// A candidate leak root: an object, or one variable or field of it whose value is replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Parent<'a> {
    pub id: u64,
    pub slot: Option<&'a str>,
}

pub(super) struct Group<'a> {
    pub parent: Parent<'a>,
    pub bytes: u64,
    pub objects: u64,
}

/// How one pair of snapshots was narrowed down, as in the paper's table.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Funnel {
    /// The nodes that the earlier snapshot lacks.
    pub new: usize,
    /// Those that are not internal, and that an old object holds other than through the stack.
    pub after_filter: usize,
    /// The connected sets among them.
    pub partitions: usize,
    /// The old objects, variables and fields that hold those.
    pub parents: usize,
}

pub(super) struct Grouping<'a> {
    pub groups: Vec<Group<'a>>,
    group_of: Vec<u32>,
    pub twins: Vec<u32>,
}

/// A reference from an old object to a new one. The least claims what several of them reach.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Claim<'a> {
    is_on_stack: bool,
    suspicion: Suspicion,
    distance: (Origin, u32),
    id: u64,
    /// An object's store repeats its fields, without their names.
    is_unnamed: bool,
    slot: Option<&'a str>,
    node: u32,
}

/// A bounded queue must not take the blame for objects that a growing structure holds too.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Suspicion {
    MoreReferences,
    ReplacedValue,
    Steady,
}

struct Pair<'a, 't> {
    this: &'a Snapshot,
    other: &'a Snapshot,
    twins: &'t [u32],
}

impl<'a> Grouping<'a> {
    pub(super) fn new(this: &'a Snapshot, other: &'a Snapshot) -> Self {
        let twins = this.twins_in(other);
        let pair = Pair { this, other, twins: &twins };
        let (mut groups, mut group_of) = (Vec::new(), vec![NONE; twins.len()]);
        let (mut known, mut pending) = (FxHashMap::default(), Vec::new());
        for claim in pair.claims() {
            if group_of[claim.node as usize] != NONE {
                continue;
            }
            let parent = Parent { id: claim.id, slot: claim.slot };
            let index = *known.entry(parent).or_insert_with(|| {
                groups.push(Group { parent, bytes: 0, objects: 0 });
                groups.len() - 1
            });
            pending.push(claim.node);
            while let Some(node) = pending.pop() {
                if group_of[node as usize] == NONE {
                    group_of[node as usize] = index as u32;
                    groups[index].bytes += this.graph.node(node).size;
                    groups[index].objects += u64::from(this.graph.node(node).role == Role::Value);
                    pending.extend(
                        this.graph.strong_edges(node).map(|edge| edge.to).filter(|&to| pair.is_new(to)),
                    );
                }
            }
        }
        Self { groups, group_of, twins }
    }

    pub(super) fn parent_of(&self, node: u32) -> Option<Parent<'a>> {
        self.groups.get(self.group_of[node as usize] as usize).map(|group| group.parent)
    }

    pub(super) fn funnel(&self, this: &Snapshot) -> Funnel {
        let graph = &this.graph;
        let is_kept = |node: u32| {
            self.group_of[node as usize] != NONE
                && graph.node(node).role == Role::Value
                && this.tree.link(node).origin != Origin::Stack
        };
        let (mut partitions, mut parents) = (UnionFind::new(self.twins.len()), FxHashSet::default());
        let (mut after_filter, mut joins) = (0, 0);
        for node in graph.indices().filter(|&node| is_kept(node)) {
            after_filter += 1;
            parents.insert(self.group_of[node as usize]);
            joins += graph
                .strong_edges(node)
                .filter(|edge| is_kept(edge.to) && partitions.union(node, edge.to))
                .count();
        }
        let new = self.twins.iter().filter(|&&twin| twin == NONE).count();
        Funnel { new, after_filter, partitions: after_filter - joins, parents: parents.len() }
    }
}

impl<'a> Pair<'a, '_> {
    fn old_owner(&self, node: u32) -> Option<u32> {
        self.this.owner(node).filter(|&owner| self.twins[owner as usize] != NONE)
    }

    /// An old object's new backing store is not new in this sense: it is a change in that object's extent.
    fn is_new(&self, node: u32) -> bool {
        self.twins[node as usize] == NONE
            && self.this.graph.node(node).role != Role::Runtime
            && self.old_owner(node).is_none()
    }

    /// The fringe. Only structures and parents that meet here go on (NAI).
    fn claims(&self) -> Vec<Claim<'a>> {
        let (this, mut claims, mut entrances) = (self.this, Vec::new(), FxHashMap::default());
        for node in this.graph.indices() {
            let Some(owner) = self.old_owner(node) else { continue };
            let link = this.tree.link(owner);
            for edge in this.graph.strong_edges(node).filter(|edge| self.is_new(edge.to)) {
                let mut parent = self.parent(node, owner, edge);
                // A linked list gains at one end and loses at the other, so both must count in one place.
                let is_link = |&head: &u32| parent.slot.is_some() || this.chain_head(owner) == Some(head);
                if let Some(head) = this.chain_head(edge.to).filter(is_link) {
                    parent = entrances.entry(head).or_insert_with(|| self.entrance(head)).unwrap_or(parent);
                }
                let before = self.other.extent(self.twins[owner as usize]);
                claims.push(Claim {
                    is_on_stack: link.origin == Origin::Stack,
                    suspicion: match parent.slot {
                        _ if this.extent(owner).references > before.references => Suspicion::MoreReferences,
                        Some(_) => Suspicion::ReplacedValue,
                        None => Suspicion::Steady,
                    },
                    distance: (link.origin, link.depth),
                    id: parent.id,
                    is_unnamed: parent.slot.is_none(),
                    slot: parent.slot,
                    node: edge.to,
                });
            }
        }
        claims.sort_unstable();
        claims
    }

    /// A property that only one snapshot has is an entry of its object, however few those are.
    fn parent(&self, node: u32, owner: u32, edge: &Edge) -> Parent<'a> {
        let name = self.this.graph.edge_name(edge);
        let is_slot = node == owner
            && self.this.is_slot(node, edge)
            && (edge.kind == EdgeKind::Variable
                || self.other.graph.follow(self.twins[node as usize], edge.kind, name).is_some());
        Parent { id: self.this.graph.node(owner).id, slot: is_slot.then_some(name) }
    }

    /// The nearest old object on the path to `node`.
    fn entrance(&self, mut node: u32) -> Option<Parent<'a>> {
        loop {
            let link = self.this.tree.link(node);
            let edge = self.this.graph.edges.get(link.edge as usize)?;
            match self.old_owner(link.parent) {
                Some(owner) => return Some(self.parent(link.parent, owner, edge)),
                None => node = link.parent,
            }
        }
    }
}
