//! One run's continuous hours of operation.

use std::collections::BTreeMap;

use rtrv_core::Duration;

use super::{Decline, Lifetime, decline};
use crate::soak::log::{Cause, FAULT, Header, LoadEnd, Log, Record, UNCHECKED};
use crate::soak::scaling::StressFactor;

/// An official run begins this soon after a reboot.
const FRESH_BOOT: Duration = Duration::from_secs(30 * 60);

/// What ended continuous operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    /// A contract was broken.
    Violation,
    /// The application exited or was killed.
    AppEnded,
    /// The log just stops, as when the machine crashes.
    CutOff,
    /// The run went on, but half dead.
    Decline,
}

/// The first thing that went wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// When it happened. A decline may have begun earlier.
    pub time: Duration,
    /// What it was.
    pub kind: FailureKind,
    /// The same in words.
    pub detail: String,
}

/// What one log shows.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// The run's circumstances.
    pub header: Header,
    /// The time to the failure or the decline before it, or else the whole run.
    pub continuous: Duration,
    /// The time to the end of the run, or else to the last heartbeat.
    pub length: Duration,
    /// Without one, the run is censored: it would have lasted longer.
    pub failure: Option<Failure>,
    /// A decline from which the run did not recover.
    pub decline: Option<Decline>,
    /// Whether the log is still being written.
    pub is_running: bool,
    /// All the violations.
    pub violations: u64,
    /// The least slack of any event.
    pub least_slack: Option<Duration>,
    /// The loads' failures, which do not end continuous operation.
    pub load_failures: Vec<LoadEnd>,
    /// Why the run shows less than it was to, and so cannot pass.
    pub doubts: Vec<String>,
}

impl Outcome {
    /// A log without an end is a crash, unless its run `is_running`.
    pub fn of(log: &Log, is_running: bool) -> Self {
        let is_running = is_running && log.end().is_none();
        let last_beat = log.heartbeats().map(|beat| beat.time).max().unwrap_or_default();
        let length = log.end().map_or(last_beat, |end| end.time);
        let decline = decline(log);
        let failure = first_failure(log, length, is_running).or_else(|| {
            // With nothing else wrong, a slump shorter than a cycle may yet have passed.
            let lasted = |decline: &Decline| length.as_nanos().saturating_sub(decline.onset.as_nanos());
            let Decline { onset, sign } =
                decline.filter(|decline| lasted(decline) >= log.header.cycle.as_nanos())?;
            Some(Failure { time: onset, kind: FailureKind::Decline, detail: sign.to_owned() })
        });
        let failed_at =
            |failure: &Failure| decline.map_or(failure.time, |decline| decline.onset.min(failure.time));
        let monitors = || log.heartbeats().flat_map(|beat| &beat.monitors);
        let counted = monitors().map(|monitor| monitor.violations).fold(0, u64::saturating_add);
        let load_failures = log.records.iter().filter_map(|record| match record {
            Record::LoadEnded(end) if !end.passed => Some(end.clone()),
            _ => None,
        });
        Self {
            header: log.header.clone(),
            continuous: failure.as_ref().map_or(length, failed_at),
            length,
            failure,
            decline,
            is_running,
            violations: counted.max(log.violations().count() as u64),
            least_slack: monitors().filter_map(|monitor| monitor.least_slack).min(),
            load_failures: load_failures.collect(),
            doubts: doubts(log),
        }
    }

    /// What it adds to the statistics. Time without a failure counts only where there is no doubt.
    pub fn lifetime(&self) -> Lifetime {
        let counts = self.doubts.is_empty() || self.failure.is_some();
        Lifetime {
            time: if counts { self.continuous } else { Duration::ZERO },
            failed: self.failure.is_some(),
        }
    }

    /// Whether it checked what it was to, had no failure, and lasted as long as it was to.
    pub fn passed(&self) -> bool {
        self.doubts.is_empty()
            && self.failure.is_none()
            && self.header.goal.is_none_or(|goal| self.continuous >= goal)
    }

    /// Why it is no official run, if it is none.
    pub fn irregularities(&self) -> Vec<&'static str> {
        let rules = [
            (self.header.stress_factor == StressFactor::OFFICIAL.get(), "its stress factor is not 1"),
            (self.header.uptime <= FRESH_BOOT, "it began over 30min after a reboot"),
        ];
        rules.into_iter().filter(|(holds, _)| !holds).map(|(_, words)| words).collect()
    }
}

fn doubts(log: &Log) -> Vec<String> {
    let monitors = || log.heartbeats().flat_map(|beat| &beat.monitors);
    let is_idle = monitors().next().is_some()
        && monitors().all(|monitor| monitor.events == 0 && monitor.violations == 0);
    let mut doubts = Vec::from_iter(is_idle.then(|| format!("no monitor took an event, so {UNCHECKED}")));
    let mut loads = BTreeMap::new();
    for record in &log.records {
        match record {
            Record::LoadEnded(end) => *loads.entry(&end.load).or_insert(false) |= end.passed,
            Record::Note { text, .. } if text.ends_with(UNCHECKED) => doubts.push(text.clone()),
            Record::Note { text, .. } => doubts.extend(text.strip_prefix(FAULT).map(str::to_owned)),
            _ => {}
        }
    }
    let failing = loads.into_iter().filter(|&(_, has_passed)| !has_passed);
    doubts.extend(failing.map(|(load, _)| format!("the load `{load}` always failed")));
    doubts
}

fn first_failure(log: &Log, length: Duration, is_running: bool) -> Option<Failure> {
    let failure = |time, kind, detail: &str| Failure { time, kind, detail: detail.to_owned() };
    let violation = log.violations().min_by_key(|violation| violation.time);
    let violation = violation.map(|first| failure(first.time, FailureKind::Violation, &first.message));
    match log.end() {
        Some(end) if end.cause == Cause::AppEnded => {
            let ended = || failure(end.time, FailureKind::AppEnded, &end.detail);
            Some(violation.filter(|first| first.time <= end.time).unwrap_or_else(ended))
        }
        None if !is_running => violation.or_else(|| {
            Some(failure(length, FailureKind::CutOff, "the log stops here: the machine or the harness died"))
        }),
        _ => violation,
    }
}
