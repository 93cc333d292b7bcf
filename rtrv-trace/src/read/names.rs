//! The events of a trace that is read without a mapping.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::excerpt::excerpt;
use crate::read::scan::{is_name_character, short_name};

/// The most names that are remembered, and so compared.
const REMEMBERED: usize = 4096;
/// The most pairs of merged names that get a note.
const NOTED: usize = 8;

/// Makes a tracer's names declarable, and notices when two become one.
#[derive(Debug, Default)]
pub(super) struct Names {
    current: String,
    origins: FxHashMap<String, String>,
    merged: BTreeSet<String>,
}

impl Names {
    pub(super) fn declarable(&mut self, name: &str) -> &str {
        let mut event = std::mem::take(&mut self.current);
        event.clear();
        event.extend(short_name(name).chars().map(|each| if is_name_character(each) { each } else { '_' }));
        if event.starts_with(|first: char| first.is_ascii_digit()) {
            event.insert(0, '_');
        }
        self.compare(name, &event);
        self.current = event;
        &self.current
    }

    pub(super) fn compare(&mut self, name: &str, event: &str) {
        match self.origins.get(event) {
            Some(first) if first != name && self.merged.len() < NOTED => {
                let [first, name, event] = [first.as_str(), name, event].map(excerpt);
                self.merged.insert(format!(
                    "`{first}` and `{name}` were both read as `{event}`: a mapping can tell them apart"
                ));
            }
            None if self.origins.len() < REMEMBERED => {
                drop(self.origins.insert(event.to_owned(), name.to_owned()))
            }
            _ => {}
        }
    }

    pub(super) fn notes(&self) -> impl Iterator<Item = String> {
        self.merged.iter().cloned()
    }
}
