//! The named fields of one line.

use std::fmt::{Display, Write};
use std::ops::Range;

use rtrv_core::{Duration, Type};

use super::values::Cell;

/// Whatever has fields that a rule can name.
pub(crate) trait Fields {
    fn get(&self, name: &str) -> Option<&str>;

    /// The cell for a field of a spec's event, in a trace whose times have this `unit`.
    fn cell_for(&self, name: &str, _of: Type, unit: Option<Duration>) -> Option<Cell<'_>> {
        self.get(name).map(|text| Cell { text, unit, mark: None })
    }
}

/// Fields in one buffer that is reused from line to line. Of two with one name, the later counts.
#[derive(Debug, Default)]
pub(super) struct Record {
    text: String,
    fields: Vec<(Range<usize>, usize)>,
}

impl Record {
    pub(super) fn clear(&mut self) {
        self.text.clear();
        self.fields.clear();
    }

    pub(super) fn push(&mut self, name: impl Display, value: impl Display) {
        let start = self.text.len();
        // Writing to a string cannot fail.
        let _ = write!(self.text, "{name}");
        let name = start..self.text.len();
        let _ = write!(self.text, "{value}");
        self.fields.push((name, self.text.len()));
    }

    pub(super) fn push_some(&mut self, name: &str, value: Option<&str>) {
        if let Some(value) = value {
            self.push(name, value);
        }
    }
}

impl Fields for Record {
    fn get(&self, name: &str) -> Option<&str> {
        let (found, end) = self.fields.iter().rfind(|(range, _)| &self.text[range.clone()] == name)?;
        Some(&self.text[found.end..*end])
    }
}
