//! How much a run has tested a monitor, and how close it came.

use rtrv_core::MonitorTable;
use rtrv_core::internal::format::counting;
use rtrv_core::internal::{Measure, NEVER};
use serde::Serialize;

use super::slack::{Distribution, Slacks};

/// One monitor's counts in one run. Slack is in nanoseconds, and negative for a miss.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Evidence {
    /// How often the contract was put to the test. A table from an older release cannot tell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub triggered: Option<u64>,
    /// The deadlines that were still running at the end.
    pub open: u64,
    /// The least time by which an event met a bound, upper or lower.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worst_slack_ns: Option<i64>,
    /// The slack that half of the events with a bound had at least.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slack_p50_ns: Option<i64>,
    /// The same for 90% of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slack_p90_ns: Option<i64>,
    /// The same for 99%.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slack_p99_ns: Option<i64>,
    /// The least time by which an accepted event cleared a lower bound.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub early_slack_ns: Option<u64>,
    /// Whether any of its instances had an event.
    #[serde(skip)]
    pub saw_event: bool,
    /// Its violations.
    #[serde(skip)]
    pub violations: u64,
    #[serde(skip)]
    pub(crate) slack: Distribution,
}

impl Evidence {
    /// Whether the run says nothing about the contract.
    pub fn is_vacuous(&self) -> bool {
        self.violations == 0 && self.triggered.map_or(!self.saw_event, |count| count == 0)
    }
}

/// Gathers one monitor's evidence.
#[derive(Clone)]
pub(crate) struct Meter {
    pub triggers: u64,
    least_early: u64,
    pub saw_event: bool,
    pub slacks: Slacks,
    pub violations: u64,
}

impl Meter {
    pub(crate) fn new() -> Self {
        Self { triggers: 0, least_early: NEVER, saw_event: false, slacks: Slacks::default(), violations: 0 }
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, measure: &Measure) {
        self.triggers += u64::from(measure.triggers);
        self.least_early = self.least_early.min(measure.early);
        if let Ok(slack) = i64::try_from(measure.early.min(measure.late)) {
            self.slacks.add(slack);
        }
    }

    pub(crate) fn finish(&self, monitor: MonitorTable<'_>, open: usize) -> Evidence {
        let slack = self.slacks.finish();
        Evidence {
            // A violation has tested the contract, even if no trigger came before it.
            triggered: (monitor.counting() != counting::NONE).then_some(self.triggers.max(self.violations)),
            open: open as u64,
            worst_slack_ns: slack.met_by(1000),
            slack_p50_ns: slack.met_by(500),
            slack_p90_ns: slack.met_by(900),
            slack_p99_ns: slack.met_by(990),
            early_slack_ns: Some(self.least_early).filter(|&least| least != NEVER),
            saw_event: self.saw_event,
            violations: self.violations,
            slack,
        }
    }
}
