//! The findings that are listed one by one, and counts of all by their kind.

use std::collections::BTreeMap;

use rtrv_core::SpecLine;

use crate::Finding;

/// This many violations are listed, and this many warnings.
const LISTED: usize = 200;
/// Past that, the first of each new group is listed, up to this many.
const LISTED_AT_MOST: usize = 400;

/// What findings have in common: the monitor, the kind, the state or the warning's text, and the event.
pub(super) type Likeness<'t> = (usize, &'static str, &'t str, Option<&'t str>);

pub(super) struct Group<'t> {
    pub first: Finding<'t>,
    pub last_time: u64,
    pub count: u64,
}

/// Either violations or warnings. The spec bounds the number of groups.
#[derive(Default)]
pub(super) struct Findings<'t> {
    pub listed: Vec<Finding<'t>>,
    pub groups: BTreeMap<Likeness<'t>, Group<'t>>,
}

impl<'t> Findings<'t> {
    /// Returns whether it is listed.
    pub(super) fn add(&mut self, finding: &Finding<'t>) -> bool {
        let new = || Group { first: *finding, last_time: 0, count: 0 };
        let group = self.groups.entry(finding.likeness()).or_insert_with(new);
        group.count += 1;
        group.last_time = group.last_time.max(finding.time().as_nanos());
        let is_listed = self.listed.len() < if group.count == 1 { LISTED_AT_MOST } else { LISTED };
        if is_listed {
            self.listed.push(*finding);
        }
        is_listed
    }
}

impl<'t> Finding<'t> {
    pub(super) fn likeness(&self) -> Likeness<'t> {
        match self {
            Self::Violation { violation: own, .. } => {
                (own.monitor_index(), own.kind().name(), own.state(), own.event())
            }
            Self::Warning { warning, .. } => (warning.monitor_index(), "warning", warning.text(), None),
        }
    }

    /// The monitor's position, and the instance's key.
    pub(super) fn instance(&self) -> (usize, Option<u64>) {
        match self {
            Self::Violation { violation, .. } => (violation.monitor_index(), violation.key()),
            Self::Warning { warning, .. } => (warning.monitor_index(), warning.key()),
        }
    }

    pub(super) fn explanation(&self) -> (String, SpecLine<'t>) {
        match self {
            Self::Violation { violation, .. } => (violation.explanation().to_string(), violation.line()),
            Self::Warning { warning, .. } => (warning.text().to_owned(), warning.line()),
        }
    }

    /// All of it in one line.
    pub(super) fn headline(&self) -> String {
        match self {
            Self::Violation { violation, .. } => violation.to_string(),
            Self::Warning { warning, .. } => warning.to_string(),
        }
    }
}
