//! Counts of the events that played no part in a run.

use crate::excerpt::excerpt;

/// Only so many names are kept, since a trace may have a new one on every line.
const LISTED_NAMES: usize = 20;

/// The events of a trace that played no part in the run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Skipped {
    /// Those before the run's start.
    pub before_start: u64,
    /// Those that came before a start event, of the run or of their key.
    pub before_start_event: u64,
    /// Those after its last instant.
    pub after_until: u64,
    /// Events that did not fit a monitor while it was finding its place after a restart.
    pub resyncing: u64,
    /// Those within it that the spec does not declare.
    pub undeclared: u64,
    /// The first few undeclared names, shortened if they are long, and how often each came.
    pub undeclared_names: Vec<(String, u64)>,
    /// Likewise the names that differ from a declared one only in case. Those events did count.
    pub other_case_names: Vec<(String, u64)>,
}

impl Skipped {
    pub(crate) fn count_undeclared(&mut self, name: &str) {
        self.undeclared += 1;
        list(&mut self.undeclared_names, name);
    }

    pub(crate) fn count_other_case(&mut self, name: &str) {
        list(&mut self.other_case_names, name);
    }
}

fn list(names: &mut Vec<(String, u64)>, name: &str) {
    let name = excerpt(name);
    match names.iter().position(|(known, _)| *known == name) {
        Some(position) => names[position].1 += 1,
        None if names.len() < LISTED_NAMES => names.push((name.into_owned(), 1)),
        None => {}
    }
}
