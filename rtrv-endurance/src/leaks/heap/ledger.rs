//! What each candidate gained and lost from one snapshot to the next.

use rustc_hash::FxHashMap;

use super::graph::{EdgeKind, NONE};
use super::group::{Grouping, Parent};
use super::growth::Change;
use super::snapshot::Snapshot;

/// A candidate as the last snapshot has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Holder<'a> {
    pub node: u32,
    pub slot: Option<&'a str>,
}

pub(super) struct Ledger<'a> {
    snapshots: &'a [Snapshot],
    pub gains: Vec<Grouping<'a>>,
    losses: Vec<Grouping<'a>>,
}

impl<'a> Ledger<'a> {
    pub(super) fn new(snapshots: &'a [Snapshot]) -> Self {
        let each = |group: fn(&'a [Snapshot]) -> Grouping<'a>| snapshots.windows(2).map(group).collect();
        std::thread::scope(|scope| {
            let losses = scope.spawn(|| each(|pair| Grouping::new(&pair[0], &pair[1])));
            let gains = each(|pair| Grouping::new(&pair[1], &pair[0]));
            let losses = losses.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            Self { snapshots, gains, losses }
        })
    }

    /// Each candidate's change in each step.
    pub(super) fn changes(&self) -> FxHashMap<Holder<'a>, Vec<Change>> {
        let mut changes: FxHashMap<_, Vec<Change>> = FxHashMap::default();
        for (step, pair) in self.snapshots.windows(2).enumerate() {
            let mut enter = |parent, change| {
                if let Some(holder) = self.holder(parent, step) {
                    changes.entry(holder).or_insert_with(|| vec![Change::default(); self.gains.len()])
                        [step] += change;
                }
            };
            for group in &self.gains[step].groups {
                let (bytes, objects) = (group.bytes as i64, group.objects as i64);
                enter(
                    group.parent,
                    Change { gained_bytes: bytes, gained_objects: objects, ..Change::default() },
                );
            }
            for group in &self.losses[step].groups {
                let (bytes, objects) = (group.bytes as i64, group.objects as i64);
                enter(group.parent, Change { lost_bytes: bytes, lost_objects: objects, ..Change::default() });
            }
            let (earlier, later) = (&pair[0], &pair[1]);
            for (node, &twin) in later.graph.indices().zip(&self.gains[step].twins) {
                if twin == NONE || later.owner(node) != Some(node) || earlier.owner(twin) != Some(twin) {
                    continue;
                }
                let (before, after) = (earlier.extent(twin), later.extent(node));
                if before != after && !is_weak(later.graph.type_name(node)) {
                    let change = Change {
                        store_bytes: after.bytes as i64 - before.bytes as i64,
                        references: after.references as i64 - before.references as i64,
                        ..Change::default()
                    };
                    enter(Parent { id: later.graph.node(node).id, slot: None }, change);
                }
            }
        }
        changes
    }

    /// Follows a parent of `step` by its id. If it dies, its account goes to the parent that lost it.
    pub(super) fn holder(&self, parent: Parent<'a>, step: usize) -> Option<Holder<'a>> {
        let mut holder = Holder { node: self.snapshots[step + 1].find(parent.id)?, slot: parent.slot };
        for (losses, next) in self.losses[step + 1..].iter().zip(&self.snapshots[step + 2..]) {
            holder = match losses.twins[holder.node as usize] {
                NONE => {
                    let heir = losses.parent_of(holder.node)?;
                    Holder { node: next.find(heir.id)?, slot: heir.slot }
                }
                node => Holder { node, ..holder },
            };
        }
        Some(holder)
    }

    /// For a candidate that the first snapshot lacks, the step in which it came and the candidate that gained it.
    pub(super) fn birth(&self, holder: Holder<'a>) -> Option<(usize, Holder<'a>)> {
        let mut node = holder.node;
        for (step, gains) in self.gains.iter().enumerate().rev() {
            let (earlier, twin) = (&self.snapshots[step], gains.twins[node as usize]);
            if twin == NONE {
                return Some((step, self.holder(gains.parent_of(node)?, step)?));
            }
            let has = |slot| {
                [EdgeKind::Variable, EdgeKind::Property]
                    .iter()
                    .any(|&kind| earlier.graph.follow(twin, kind, slot).is_some())
            };
            if !holder.slot.is_none_or(has) {
                return Some((step, Holder { slot: None, ..holder }));
            }
            node = twin;
        }
        None
    }
}

/// A weak table grows only as long as something else holds its keys. Node has subclasses of its own.
fn is_weak(type_name: &str) -> bool {
    type_name.ends_with("WeakMap") || type_name.ends_with("WeakSet")
}
