//! How close each monitor has come to its deadlines, and that as text for Prometheus.

use std::fmt::{self, Display, Formatter};

use rtrv_core::{Duration, MonitorTable};

use crate::protocol::{BUCKETS, Count, FIRST_BUCKET_BITS, Tally};

/// One monitor's counts since it was made, over all its keys and restarts.
///
/// An event's slack is how much later it could have come. It has one if it puts off or ends the deadline.
/// Accepted events and slack are measured only with [`Options::margins`](crate::Options::margins).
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
    /// The least slack.
    pub least_slack: Option<Duration>,
    /// The sum of all slack. It wraps after 584 years' worth.
    pub total_slack: Duration,
    histogram: [u64; BUCKETS],
}

impl<'t> Margins<'t> {
    pub(crate) fn read(tally: &Tally, table: MonitorTable<'t>) -> Self {
        let get = |count| tally.get(table.index(), count);
        Self {
            spec: table.line().file,
            monitor: table.name(),
            accepted: get(Count::Accepted),
            skipped: get(Count::Skipped),
            stale: get(Count::Stale),
            violations: tally.violations(table.index()),
            warnings: get(Count::Warnings).wrapping_add(get(Count::ClaimedWarnings)),
            least_slack: Some(get(Count::LeastSlack))
                .filter(|&word| word != 0)
                .map(|word| Duration::from_nanos(!word)),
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

    /// The OpenMetrics text for `all`. Monitors of one name from specs of one name are added together.
    pub fn open_metrics(all: impl IntoIterator<Item = Self>) -> String {
        Exposition(&Self::merged(all)).to_string()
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
        ];
        let others = [other.accepted, other.skipped, other.stale, other.violations, other.warnings];
        let pairs =
            counts.into_iter().chain(&mut self.histogram).zip(others.into_iter().chain(other.histogram));
        pairs.for_each(|(count, other)| *count = count.wrapping_add(other));
        self.least_slack = self.least_slack.into_iter().chain(other.least_slack).min();
        self.total_slack =
            Duration::from_nanos(self.total_slack.as_nanos().wrapping_add(other.total_slack.as_nanos()));
    }

    fn labels(&self) -> String {
        let escape = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        format!("spec=\"{}\",monitor=\"{}\"", escape(self.spec), escape(self.monitor))
    }
}

/// Exact, without a float.
fn seconds(span: Duration) -> String {
    let span = std::time::Duration::from(span);
    let fraction = format!("{:09}", span.subsec_nanos());
    format!("{}.{:0<1}", span.as_secs(), fraction.trim_end_matches('0'))
}

struct Exposition<'m, 't>(&'m [Margins<'t>]);

impl Exposition<'_, '_> {
    fn counter(
        &self,
        f: &mut Formatter<'_>,
        name: &str,
        help: &str,
        value: fn(&Margins<'_>) -> u64,
    ) -> fmt::Result {
        writeln!(f, "# TYPE rtrv_{name} counter\n# HELP rtrv_{name} {help}")?;
        self.0.iter().try_for_each(|margins| {
            writeln!(f, "rtrv_{name}_total{{{}}} {}", margins.labels(), value(margins))
        })
    }
}

impl Display for Exposition<'_, '_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.counter(f, "events", "Events accepted.", |margins| margins.accepted)?;
        self.counter(f, "skipped_events", "Events skipped after a restart.", |margins| margins.skipped)?;
        self.counter(f, "stale_events", "Events whose stamps could not count.", |margins| margins.stale)?;
        self.counter(f, "violations", "Violations of the contract.", |margins| margins.violations)?;
        self.counter(f, "warnings", "Edges with a warning taken.", |margins| margins.warnings)?;

        let name = "rtrv_least_slack_seconds";
        writeln!(f, "# TYPE {name} gauge\n# UNIT {name} seconds\n# HELP {name} The least slack so far.")?;
        for (margins, least) in self.0.iter().filter_map(|margins| Some((margins, margins.least_slack?))) {
            writeln!(f, "{name}{{{}}} {}", margins.labels(), seconds(least))?;
        }

        let name = "rtrv_slack_seconds";
        writeln!(
            f,
            "# TYPE {name} histogram\n# UNIT {name} seconds\n# HELP {name} How much later an event could have come."
        )?;
        for margins in self.0 {
            let (labels, mut total) = (margins.labels(), 0u64);
            for (bound, count) in margins.slack_histogram() {
                total = total.wrapping_add(count);
                writeln!(
                    f,
                    "{name}_bucket{{{labels},le=\"{}\"}} {total}",
                    bound.map_or("+Inf".to_owned(), seconds)
                )?;
            }
            writeln!(
                f,
                "{name}_count{{{labels}}} {total}\n{name}_sum{{{labels}}} {}",
                seconds(margins.total_slack)
            )?;
        }
        writeln!(f, "# EOF")
    }
}
