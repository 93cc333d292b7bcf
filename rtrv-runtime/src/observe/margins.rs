//! How close each monitor has come to its deadlines.

use rtrv_core::{Duration, MonitorTable};

use crate::protocol::{BUCKETS, Count, FIRST_BUCKET_BITS, Tally};

/// One monitor's counts since it was made, over all its keys and restarts.
///
/// An event's slack is how much later it could have come. It has one if it puts off or ends the deadline.
/// Accepted events, triggers, open deadlines and slack are measured only with [`Options::margins`](crate::Options::margins).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Margins<'t> {
    /// The name of the spec's file.
    pub spec: &'t str,
    /// The monitor's name.
    pub monitor: &'t str,
    /// Events accepted.
    pub accepted: u64,
    /// Events skipped while it was finding its place after a restart.
    pub skipped: u64,
    /// Events whose stamps came too late, or from the future, and so did not count.
    pub stale: u64,
    /// Violations, queued or dropped.
    pub violations: u64,
    /// Warnings, queued or dropped.
    pub warnings: u64,
    /// How often the contract was put to the test. It is at least the number of violations.
    pub triggered: u64,
    /// The deadlines that are running now.
    pub open: u64,
    /// The least time by which an event has cleared a lower bound.
    pub least_early_slack: Option<Duration>,
    /// The least slack.
    pub least_slack: Option<Duration>,
    /// The sum of all slack. It wraps after 584 years' worth.
    pub total_slack: Duration,
    histogram: [u64; BUCKETS],
}

impl<'t> Margins<'t> {
    pub(crate) fn read(tally: &Tally, table: MonitorTable<'t>) -> Self {
        let get = |count| tally.get(table.index(), count);
        let least =
            |count| Some(get(count)).filter(|&word| word != 0).map(|word: u64| Duration::from_nanos(!word));
        let violations = tally.violations(table.index());
        Self {
            spec: table.line().file,
            monitor: table.name(),
            accepted: get(Count::Accepted),
            skipped: get(Count::Skipped),
            stale: get(Count::Stale),
            violations,
            warnings: get(Count::Warnings).wrapping_add(get(Count::ClaimedWarnings)),
            triggered: get(Count::Triggered).max(violations),
            open: tally.open(table.index()),
            least_early_slack: least(Count::LeastEarlySlack),
            least_slack: least(Count::LeastSlack),
            total_slack: Duration::from_nanos(get(Count::TotalSlack)),
            histogram: tally.histogram(table.index()),
        }
    }

    /// Each bucket's largest slack, and how many events it has. The bounds double from 1,024 ns to about a
    /// minute, and the last bucket has none.
    pub fn slack_histogram(&self) -> impl Iterator<Item = (Option<Duration>, u64)> + use<> {
        let bound = |bucket: usize| Duration::from_nanos(1 << (FIRST_BUCKET_BITS as usize + bucket));
        self.histogram
            .into_iter()
            .enumerate()
            .map(move |(bucket, count)| ((bucket + 1 < BUCKETS).then(|| bound(bucket)), count))
    }

    /// One for each name of a monitor and its spec, in the order in which they first come.
    #[doc(hidden)]
    pub fn merged(all: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut merged: Vec<Self> = Vec::new();
        for next in all {
            match merged
                .iter_mut()
                .find(|margins| (margins.spec, margins.monitor) == (next.spec, next.monitor))
            {
                Some(margins) => margins.absorb(&next),
                None => merged.push(next),
            }
        }
        merged
    }

    fn absorb(&mut self, other: &Self) {
        let counts = [
            &mut self.accepted,
            &mut self.skipped,
            &mut self.stale,
            &mut self.violations,
            &mut self.warnings,
            &mut self.triggered,
            &mut self.open,
        ];
        let others = [
            other.accepted,
            other.skipped,
            other.stale,
            other.violations,
            other.warnings,
            other.triggered,
            other.open,
        ];
        let pairs =
            counts.into_iter().chain(&mut self.histogram).zip(others.into_iter().chain(other.histogram));
        pairs.for_each(|(count, other)| *count = count.wrapping_add(other));
        self.least_slack = self.least_slack.into_iter().chain(other.least_slack).min();
        self.least_early_slack = self.least_early_slack.into_iter().chain(other.least_early_slack).min();
        self.total_slack =
            Duration::from_nanos(self.total_slack.as_nanos().wrapping_add(other.total_slack.as_nanos()));
    }
}
