//! The items that have been read, and wait to be taken.

use std::mem::swap;
use std::ops::Range;

use rtrv_core::{Duration, Instant, Value};

use super::notation::Notation;
use super::record::Fields;
use super::times::Style;
use super::values::Schema;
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
    pub(super) notation: Notation,
    pub(super) style: Style,
}

impl Batch {
    pub(super) fn new(schema: Schema, notation: Notation) -> Self {
        notation.set_style(Style::default());
        Self { schema, notation, ..Self::default() }
    }

    /// Says how the times of the events to come were written.
    pub(super) fn set_style(&mut self, style: Style) {
        if style != self.style {
            self.style = style;
            self.notation.set_style(style);
        }
    }

    /// An empty one with room for as many items, and the same style.
    pub(super) fn with_room(&self) -> Self {
        Self {
            names: String::with_capacity(self.names.len()),
            entries: Vec::with_capacity(self.entries.len()),
            values: Vec::with_capacity(self.values.len()),
            style: self.style,
            ..Self::default()
        }
    }

    pub(super) fn swap_items(&mut self, other: &mut Self) {
        swap(&mut self.names, &mut other.names);
        swap(&mut self.entries, &mut other.entries);
        swap(&mut self.values, &mut other.values);
        swap(&mut self.style, &mut other.style);
    }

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

    /// `unit` is that of the times among its fields which state none.
    pub(super) fn push_event(
        &mut self,
        (time, name, key): (Instant, &str, Option<u64>),
        fields: &dyn Fields,
        unit: Option<Duration>,
    ) -> Result<(), String> {
        let (start, first) = (self.names.len(), self.values.len());
        self.schema.read(name, fields, (unit, self.style.shift), &mut self.values)?;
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
