//! The named fields of one line.

use std::fmt::{Display, Write};
use std::ops::Range;

use rtrv_core::Type;

use super::datum::Datum;
use super::scan::declarable;
use super::values::Detail;

/// Whatever has fields that a rule or a spec can name.
pub(crate) trait Fields {
    /// It fails if the record is too damaged to tell.
    fn get(&self, name: &str) -> Result<Option<Datum<'_>>, String>;

    /// A field that a spec reads.
    fn of_event(&self, _event: &str, name: &str, _of: Type) -> Result<Option<Datum<'_>>, String> {
        self.get(name)
    }

    /// Gives each field's name, in a form that a spec can declare.
    fn list(&self, each: &mut dyn FnMut(&str, Detail));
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

    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.find(|own| own == name)
    }

    fn find(&self, is_meant: impl Fn(&str) -> bool) -> Option<&str> {
        let (found, end) = self.fields.iter().rfind(|(range, _)| is_meant(&self.text[range.clone()]))?;
        Some(&self.text[found.end..*end])
    }

    pub(super) fn push_some(&mut self, name: &str, value: Option<&str>) {
        if let Some(value) = value {
            self.push(name, value);
        }
    }
}

impl Fields for Record {
    fn get(&self, name: &str) -> Result<Option<Datum<'_>>, String> {
        let is_alike = |own: &str| own.contains(['.', '[']) && declarable(own) == name;
        Ok(self.text(name).or_else(|| self.find(is_alike)).map(Datum::of_text))
    }

    fn list(&self, each: &mut dyn FnMut(&str, Detail)) {
        for (name, _) in &self.fields {
            each(&declarable(&self.text[name.clone()]), Detail::default());
        }
    }
}
