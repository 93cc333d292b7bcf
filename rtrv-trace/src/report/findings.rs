//! The findings that are listed one by one, and counts of all by their kind.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Wording;
use super::step::Step;
use crate::Finding;

/// This many violations are listed from the start, and this many warnings.
const LISTED: usize = 200;
/// Past that, the first of each new group is listed, up to this many.
const LISTED_AT_MOST: usize = 400;
/// So are this many that missed by the most.
const WORST: usize = 50;
/// And so is the first in each of up to this many equal stretches of the run.
const STRETCHES: u64 = 256;

/// What findings have in common: the monitor, the kind, the state or the warning's text, and the event.
pub(super) type Likeness<'t> = (usize, &'static str, &'t str, Option<&'t str>);

#[derive(Clone)]
pub(super) struct Listed<'t> {
    pub finding: Finding<'t>,
    pub wording: Wording,
    /// In the trace: the line of its event, and that of its instance's last event before it.
    pub lines: [Option<u64>; 2],
    /// Its instance's last steps.
    pub trail: Vec<Arc<Step>>,
}

impl<'t> Listed<'t> {
    fn complete(&mut self, later: &Self) {
        if self.finding.is_awaiting(&later.finding) {
            self.finding.complete(&later.finding);
            self.lines[0] = later.lines[0].or(self.lines[0]);
        }
    }
}

pub(super) struct Group<'t> {
    pub first: Listed<'t>,
    pub last_time: u64,
    pub count: u64,
}

/// Either violations or warnings. The spec bounds the number of groups.
#[derive(Default)]
pub(super) struct Findings<'t> {
    first: Vec<Listed<'t>>,
    /// With how much they missed by, the worst first.
    worst: Vec<(u64, Listed<'t>)>,
    /// By their offset in the run, less its lowest `stretch_bits` bits.
    spread: BTreeMap<u64, Listed<'t>>,
    stretch_bits: u32,
    pub groups: BTreeMap<Likeness<'t>, Group<'t>>,
}

impl<'t> Findings<'t> {
    /// Takes a finding `offset` nanoseconds into the run. Returns whether it is among the first ones.
    pub(super) fn add(
        &mut self,
        finding: &Finding<'t>,
        offset: u64,
        listed: impl Fn() -> Listed<'t>,
    ) -> bool {
        if let Some(by) = finding.missed_by().map(|by| by.as_nanos()) {
            let place = self.worst.partition_point(|&(other, _)| other >= by);
            if place < WORST {
                self.worst.insert(place, (by, listed()));
                self.worst.truncate(WORST);
            }
        }
        if finding.is_repeated() {
            let first = self.first.iter_mut().chain(self.groups.values_mut().map(|group| &mut group.first));
            let all = first.chain(self.spread.get_mut(&(offset >> self.stretch_bits)));
            all.filter(|own| own.finding.is_awaiting(finding)).for_each(|own| own.complete(&listed()));
            return false;
        }
        while offset >> self.stretch_bits >= STRETCHES {
            self.stretch_bits += 1;
            // Of two neighbours the earlier is put in last, and stays.
            for (stretch, own) in std::mem::take(&mut self.spread).into_iter().rev() {
                self.spread.insert(stretch / 2, own);
            }
        }
        self.spread.entry(offset >> self.stretch_bits).or_insert_with(&listed);
        let new = || Group { first: listed(), last_time: 0, count: 0 };
        let group = self.groups.entry(finding.likeness()).or_insert_with(new);
        group.count += 1;
        group.last_time = group.last_time.max(finding.time().as_nanos());
        let is_first = self.first.len() < if group.count == 1 { LISTED_AT_MOST } else { LISTED };
        self.first.extend(is_first.then(listed));
        is_first
    }

    /// Each once, in order of time.
    pub(super) fn listed(&self) -> Vec<&Listed<'t>> {
        let identity = |own: &Listed<'t>| {
            (
                own.finding.order(),
                own.finding.instance().1,
                own.finding.likeness().1,
                own.finding.likeness().2,
            )
        };
        let first: std::collections::BTreeSet<_> = self.first.iter().map(identity).collect();
        let others = self.spread.values().chain(self.worst.iter().map(|(_, own)| own));
        let others: BTreeMap<_, _> =
            others.map(|own| (identity(own), own)).filter(|(own, _)| !first.contains(own)).collect();
        let mut all: Vec<_> = self.first.iter().chain(others.into_values()).collect();
        all.sort_by_key(|own| own.finding.time());
        all
    }

    /// The violation of a monitor that missed by the most, if it is listed.
    pub(super) fn worst_of(&self, monitor: usize) -> Option<&Listed<'t>> {
        self.worst.iter().map(|(_, own)| own).find(|own| own.finding.instance().0 == monitor)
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
}
