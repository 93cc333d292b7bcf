//! The items that one line gave.

use std::ops::Range;

use rtrv_core::{Instant, Type, Value};

use super::mapping::History;
use super::values::{Found, Schema};
use crate::{Event, Item};

#[derive(Debug)]
enum Entry {
    Event { time: Instant, name: Range<usize>, key: Option<u64>, values: Range<usize> },
    Lost(Option<u64>),
}

/// One batch serves a whole trace.
#[derive(Debug, Default)]
pub(crate) struct Batch {
    names: String,
    entries: Vec<Entry>,
    values: Vec<Value>,
    pub(super) schema: Schema,
    /// What [`Mapping::apply`](crate::Mapping::apply) has met so far. Clearing keeps it.
    pub(super) history: History,
}

impl Batch {
    pub(crate) fn clear(&mut self) {
        self.names.clear();
        self.entries.clear();
        self.values.clear();
    }

    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn get(&self, index: usize) -> Item<'_> {
        match &self.entries[index] {
            Entry::Event { time, name, key, values } => Item::Event(
                Event::new(*time, &self.names[name.clone()], *key).with_values(&self.values[values.clone()]),
            ),
            Entry::Lost(count) => Item::Lost(*count),
        }
    }

    /// `find` gives the value of a field, from the spec's names for the event and the field.
    pub(super) fn push_event<'a>(
        &mut self,
        (time, name, key): (Instant, &str, Option<u64>),
        find: impl FnMut(&str, &str, Type) -> Result<Option<Found<'a>>, String>,
    ) -> Result<(), String> {
        let (start, first) = (self.names.len(), self.values.len());
        self.schema.read(name, &mut self.values, find)?;
        self.names.push_str(name);
        self.entries.push(Entry::Event {
            time,
            name: start..self.names.len(),
            key,
            values: first..self.values.len(),
        });
        Ok(())
    }

    pub(super) fn push_lost(&mut self, count: Option<u64>) {
        self.entries.push(Entry::Lost(count));
    }
}
