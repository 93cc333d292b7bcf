//! Step 5: whether a candidate keeps growing.

use std::fmt;
use std::ops::AddAssign;

/// A rise must exceed this share of what was let go in the same step, since entries differ in size.
const TURNOVER_DIVISOR: i64 = 10;
/// And this, since one replaced value may well be larger than the last.
const LEAST_RISE_IN_TURNOVER: i64 = 512;
/// Capacity alone is weak evidence, since a small queue may keep its used slots for a while.
const LEAST_STORE_GROWTH: i64 = 4096;

/// What happened to a candidate between two snapshots.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Change {
    pub gained_bytes: i64,
    pub gained_objects: i64,
    pub lost_bytes: i64,
    pub lost_objects: i64,
    /// The rise in its own size, with its backing stores.
    pub store_bytes: i64,
    /// The rise in the number of its references, to new and old objects alike.
    pub references: i64,
}

impl AddAssign for Change {
    fn add_assign(&mut self, other: Self) {
        self.gained_bytes += other.gained_bytes;
        self.gained_objects += other.gained_objects;
        self.lost_bytes += other.lost_bytes;
        self.lost_objects += other.lost_objects;
        self.store_bytes += other.store_bytes;
        self.references += other.references;
    }
}

impl Change {
    pub(super) fn total(changes: &[Self]) -> Self {
        let mut total = Self::default();
        changes.iter().for_each(|&change| total += change);
        total
    }

    pub(super) fn bytes(&self) -> i64 {
        self.gained_bytes - self.lost_bytes + self.store_bytes
    }

    pub(super) fn objects(&self) -> i64 {
        self.gained_objects - self.lost_objects
    }

    /// The store is left out, since a queue's swells and shrinks as its entries move through.
    /// The more `steps` must rise in a row, the less likely chance is, and the less each must rise by.
    pub(super) fn rises(&self, steps: usize) -> bool {
        let noise = match self.lost_bytes {
            0 => 0,
            lost => (lost / TURNOVER_DIVISOR).max(LEAST_RISE_IN_TURNOVER) * 2 / steps.max(2) as i64,
        };
        self.gained_bytes - self.lost_bytes > noise || self.references > self.lost_objects / TURNOVER_DIVISOR
    }
}

/// Why a candidate is not a leak.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dismissal {
    /// It is a local variable of a running function.
    Stack,
    /// It let go of about as much as it took, up to the snapshot with this index.
    Turnover(usize),
    /// It did not grow up to the snapshot with this index.
    Stalled(usize),
    /// It grew by less than the caller cares about.
    Small,
}

impl fmt::Display for Dismissal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Stack => write!(formatter, "only the stack holds it"),
            Self::Turnover(end) => {
                write!(formatter, "it let go of about as much as it took from snapshot {end} to {}", end + 1)
            }
            Self::Stalled(end) => write!(formatter, "it did not grow from snapshot {end} to {}", end + 1),
            Self::Small => write!(formatter, "it grew by less than --min-bytes"),
        }
    }
}

/// Judges the steps from `first` on.
pub(super) fn judge(changes: &[Change], first: usize) -> Option<Dismissal> {
    let (step, change) =
        changes.iter().enumerate().skip(first).find(|(_, change)| !change.rises(changes.len() - first))?;
    if store_grows(&changes[first..]) {
        None
    } else if change.lost_bytes > 0 && change.gained_bytes > 0 {
        Some(Dismissal::Turnover(step + 1))
    } else {
        Some(Dismissal::Stalled(step + 1))
    }
}

/// An array of plain numbers shows only its capacity, which rises in ever rarer jumps.
fn store_grows(changes: &[Change]) -> bool {
    let only_store =
        |change: &Change| *change == Change { store_bytes: change.store_bytes.max(0), ..Change::default() };
    let jumps = |changes: &[Change]| changes.iter().filter(|change| change.store_bytes > 0).count();
    changes.iter().all(only_store)
        && Change::total(changes).store_bytes >= LEAST_STORE_GROWTH
        && jumps(changes) >= (changes.len() / 2).min(2)
        && jumps(&changes[changes.len() / 2..]) > 0
}
