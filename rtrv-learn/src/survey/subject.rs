//! All that is known of one event.

use super::field::Field;
use super::rhythm::Rhythm;
use super::spread::Spread;

#[derive(Default)]
pub(crate) struct Subject {
    pub name: String,
    /// In a CAN log, each identifier that no DBC file names is a subject of its own. This is its key.
    pub frame: Option<u64>,
    pub count: u64,
    /// The runs in which it came.
    pub runs: u64,
    pub rhythm: Rhythm,
    pub keys: Keys,
    pub fields: Vec<Field>,
}

/// When an event comes for each of its keys.
#[derive(Default)]
pub(crate) struct Keys {
    /// The events that had one.
    pub events: u64,
    /// The most different ones in a run. That may count some twice if they were too many to remember.
    pub most: u64,
    pub are_too_many: bool,
    in_run: u64,
    pub gaps: Spread,
    /// The gaps that were like the one before for the same key, and those that were not.
    pub steady: u64,
    pub unsteady: u64,
    /// The longest silence of a key at the end of a run.
    pub trailing: f64,
}

impl Keys {
    pub(super) fn add(&mut self, gap: Option<u64>, gap_before: Option<u64>) {
        self.events += 1;
        let Some(gap) = gap else { return self.in_run += 1 };
        self.gaps.add(gap as f64);
        if let Some(before) = gap_before {
            *if gap.max(before) / 2 < gap.min(before) { &mut self.steady } else { &mut self.unsteady } += 1;
        }
    }

    pub(super) fn end(&mut self, silence: f64) {
        self.trailing = self.trailing.max(silence);
    }

    pub(super) fn end_run(&mut self, has_forgotten: bool) {
        self.most = self.most.max(std::mem::take(&mut self.in_run));
        self.are_too_many |= has_forgotten;
    }
}

impl Subject {
    /// What people call it.
    pub(crate) fn label(&self) -> String {
        match self.frame.map(split_frame) {
            Some((id, false)) => format!("{} {id:#05X}", self.name),
            Some((id, true)) => format!("{} {id:#010X}", self.name),
            None => self.name.clone(),
        }
    }
}

/// A frame's identifier, and whether that is extended.
pub(crate) fn split_frame(key: u64) -> (u64, bool) {
    (key & 0x1FFF_FFFF, key >> 31 != 0)
}
