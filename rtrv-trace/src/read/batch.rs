//! The items that one line gave.

use std::ops::Range;

use rtrv_core::Instant;

use super::mapping::History;
use crate::{Event, Item};

#[derive(Debug)]
enum Entry {
    Event { time: Instant, name: Range<usize>, key: Option<u64> },
    Lost(Option<u64>),
}

/// One batch serves a whole trace.
#[derive(Debug, Default)]
pub(crate) struct Batch {
    names: String,
    entries: Vec<Entry>,
    /// What [`Mapping::apply`](crate::Mapping::apply) has met so far. Clearing keeps it.
    pub(super) history: History,
}

impl Batch {
    pub(crate) fn clear(&mut self) {
        self.names.clear();
        self.entries.clear();
    }

    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn get(&self, index: usize) -> Item<'_> {
        match &self.entries[index] {
            Entry::Event { time, name, key } => {
                Item::Event(Event::new(*time, &self.names[name.clone()], *key))
            }
            Entry::Lost(count) => Item::Lost(*count),
        }
    }

    pub(super) fn push_event(&mut self, time: Instant, name: &str, key: Option<u64>) {
        let start = self.names.len();
        self.names.push_str(name);
        self.entries.push(Entry::Event { time, name: start..self.names.len(), key });
    }

    pub(super) fn push_lost(&mut self, count: Option<u64>) {
        self.entries.push(Entry::Lost(count));
    }
}
