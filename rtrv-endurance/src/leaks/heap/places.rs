//! Numbers paths, so that candidates which a programmer would call by one name are judged as one.

use rustc_hash::FxHashMap;

use super::graph::NONE;
use super::ledger::Holder;
use super::path::Step;
use super::snapshot::Snapshot;

/// Whatever lies deeper shares a place.
const MAX_DEPTH: usize = 64;

/// What tells the entries of a collection apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Entries {
    ByIdentity,
    /// Then the arrays `sessions[0].log` and `sessions[1].log` share a place.
    ByType,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Label<'a> {
    Named(Step<'a>),
    Node(u32),
    Type(&'a str),
}

/// A trie of the paths in one snapshot.
pub(super) struct Places<'a> {
    snapshot: &'a Snapshot,
    entries: Entries,
    /// Each place's parent and label. The top is `NONE`.
    places: Vec<(u32, Label<'a>)>,
    numbers: FxHashMap<(u32, Label<'a>), u32>,
    of_node: FxHashMap<u32, u32>,
}

impl<'a> Places<'a> {
    pub(super) fn new(snapshot: &'a Snapshot, entries: Entries) -> Self {
        let of_node = FxHashMap::from_iter([(NONE, NONE)]);
        Self { snapshot, entries, places: Vec::new(), numbers: FxHashMap::default(), of_node }
    }

    pub(super) fn of(&mut self, holder: Holder<'a>) -> u32 {
        let (mut unplaced, mut node) = (Vec::new(), holder.node);
        while !self.of_node.contains_key(&node) {
            unplaced.push(node);
            node = self.snapshot.tree.link(node).parent;
        }
        let mut place = self.of_node[&node];
        for node in unplaced.into_iter().rev() {
            if let Some(step) = Step::to(self.snapshot, node) {
                let label = match self.entries {
                    _ if step.is_named() => Label::Named(step),
                    Entries::ByIdentity => Label::Node(node),
                    Entries::ByType => Label::Type(self.snapshot.graph.type_name(node)),
                };
                place = self.child(place, label);
            }
            self.of_node.insert(node, place);
        }
        Step::of_slot(self.snapshot, holder).map_or(place, |step| self.child(place, Label::Named(step)))
    }

    /// A name that comes a third time marks a recursive structure, whose deeper levels all share a place.
    fn child(&mut self, parent: u32, label: Label<'a>) -> u32 {
        let above = |&place: &u32| self.places.get(place as usize).map(|&(parent, _)| parent);
        let ancestors = || std::iter::successors(Some(parent), above).filter(|&place| place != NONE);
        let mut namesakes = ancestors().filter(|&place| self.places[place as usize].1 == label);
        if let (Label::Named(_), Some(nearest), Some(_)) = (label, namesakes.next(), namesakes.next()) {
            return nearest;
        }
        if ancestors().count() >= MAX_DEPTH {
            return parent;
        }
        *self.numbers.entry((parent, label)).or_insert_with(|| {
            self.places.push((parent, label));
            self.places.len() as u32 - 1
        })
    }
}
