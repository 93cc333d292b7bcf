//! Splits loss records into leak checks. Each check repeats the running totals, so checks are never added up.

use std::collections::BTreeMap;
use std::mem;

use serde::Serialize;

use super::finding::{Finding, record_number};

/// Bytes by kind of leak.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Totals {
    /// Definitely lost, with what only those blocks point to (MDL).
    pub lost_bytes: u64,
    /// The indirect part of that.
    pub indirect_bytes: u64,
    /// Pointed to only in the middle of a block.
    pub possibly_lost_bytes: u64,
    /// Still reachable. Valgrind lists it only under `--show-leak-kinds=all`.
    pub reachable_bytes: u64,
}

impl Totals {
    fn of<'a>(findings: impl Iterator<Item = &'a Finding>) -> Self {
        let mut totals = Self::default();
        let add = |sum: &mut u64, bytes| *sum = sum.saturating_add(bytes);
        for (finding, leak) in findings.filter_map(|finding| Some((finding, finding.leak?))) {
            match finding.kind.as_str() {
                "Leak_DefinitelyLost" => {
                    add(&mut totals.lost_bytes, leak.bytes);
                    add(&mut totals.indirect_bytes, leak.indirect_bytes);
                }
                "Leak_PossiblyLost" => add(&mut totals.possibly_lost_bytes, leak.bytes),
                "Leak_StillReachable" => add(&mut totals.reachable_bytes, leak.bytes),
                // Indirect records repeat bytes of the definite ones.
                _ => {}
            }
        }
        totals
    }

    /// All allocated memory that the records account for.
    pub fn listed_bytes(&self) -> u64 {
        self.lost_bytes.saturating_add(self.possibly_lost_bytes).saturating_add(self.reachable_bytes)
    }
}

/// The state of the heap at one leak check.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Check {
    /// What the program last printed with `VALGRIND_PRINTF` since the check before.
    pub mark: Option<String>,
    /// Whether it is the check at the program's exit.
    pub at_exit: bool,
    /// Whether the file may end before its last records, which are the largest.
    pub is_cut: bool,
    /// Whether Valgrind stated the totals itself, so that they hold whatever records it left out.
    #[serde(skip)]
    pub is_summarised: bool,
    /// What it found.
    #[serde(flatten)]
    pub totals: Totals,
}

#[derive(Default)]
pub(super) struct Checks {
    done: Vec<Check>,
    /// Each site as of the last finished check, and in the check under way.
    sites: BTreeMap<String, Finding>,
    listed: BTreeMap<String, Finding>,
    last_record: Option<(u64, u64)>,
    lists_changes: bool,
    mark: Option<String>,
    pub has_exited: bool,
}

impl Checks {
    pub(super) fn record(&mut self, finding: Finding) {
        let record = record_number(&finding.description);
        let lists_changes = ["(+", "(-"].iter().any(|sign| finding.description.contains(sign));
        // Hidden kinds leave gaps in the numbers.
        let restarts =
            record.zip(self.last_record).is_some_and(|(now, last)| now.0 <= last.0 || now.1 != last.1);
        if restarts || lists_changes != self.lists_changes {
            self.pause();
        }
        (self.last_record, self.lists_changes) = (record, lists_changes);
        let identity = finding.identity();
        match self.listed.get_mut(&identity) {
            Some(Finding { count, leak: Some(sum), .. }) => {
                let leak = finding.leak.unwrap_or_default();
                *count += 1;
                sum.bytes = sum.bytes.saturating_add(leak.bytes);
                sum.indirect_bytes = sum.indirect_bytes.saturating_add(leak.indirect_bytes);
                sum.blocks = sum.blocks.saturating_add(leak.blocks);
            }
            _ => _ = self.listed.insert(identity, finding),
        }
    }

    /// Valgrind's own totals follow the records of a check, if it wrote any.
    pub(super) fn summarise(&mut self, totals: Totals) {
        if !self.done.last().is_some_and(|check| !check.is_summarised && check.at_exit == self.has_exited) {
            self.close(false);
        }
        if let Some(check) = self.done.last_mut() {
            (check.totals, check.is_summarised) = (totals, true);
        }
    }

    pub(super) fn mark(&mut self, text: &str) {
        self.mark = Some(text.to_owned());
    }

    /// Something other than a loss record has come, so any check under way is over.
    pub(super) fn pause(&mut self) {
        if !self.listed.is_empty() {
            self.close(false);
        }
    }

    fn close(&mut self, is_cut: bool) {
        if !self.lists_changes && !is_cut {
            self.sites.clear();
        }
        self.sites.append(&mut self.listed);
        self.sites.retain(|_, finding| finding.leak.is_some_and(|leak| leak.blocks > 0));
        let totals = Totals::of(self.sites.values());
        self.done.push(Check {
            mark: self.mark.take(),
            at_exit: self.has_exited,
            is_cut,
            is_summarised: false,
            totals,
        });
        (self.last_record, self.lists_changes) = (None, false);
    }

    /// The checks, and the leaks as of the last.
    pub(super) fn finish(mut self, is_complete: bool) -> (Vec<Check>, Vec<Finding>) {
        if !self.listed.is_empty() {
            self.close(!is_complete && self.last_record.is_none_or(|(number, total)| number < total));
        } else if is_complete && self.has_exited && !self.done.last().is_some_and(|check| check.at_exit) {
            // A check that finds nothing writes nothing.
            self.close(false);
        }
        let sites = mem::take(&mut self.sites);
        (self.done, sites.into_values().collect())
    }
}
