//! The lines of a tool's text that could not be read.

use super::scan::lines;
use crate::excerpt::excerpt;

#[derive(Debug, Default)]
pub(super) struct Unread {
    /// How many there were, and the first of them.
    count: Option<(u64, String)>,
    /// The number and text of the first that looks like an event.
    pub event: Option<(u64, String)>,
}

impl Unread {
    pub(super) fn count(&mut self, number: u64, line: &str, looks_like_event: bool) {
        let text = || excerpt(line.trim()).into_owned();
        self.count.get_or_insert_with(|| (0, text())).0 += 1;
        if looks_like_event {
            self.event.get_or_insert_with(|| (number, text()));
        }
    }

    pub(super) fn note(&self, fault: &str) -> Option<String> {
        self.count.as_ref().map(|(count, first)| format!("{} {fault}; the first is `{first}`", lines(*count)))
    }
}
