//! Where monitors and producers stand, as JSON lines and as a table.

use std::collections::BTreeMap;

use rtrv_core::{Duration, Verdict};
use rtrv_runtime::internal::Standing;
use rtrv_supervisor::{Handle, Member};
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct MonitorLine {
    pub monitor: String,
    pub verdict: String,
    state: String,
    /// For a monitor with keys: how many are in each state.
    #[serde(skip_serializing_if = "Option::is_none")]
    keys: Option<BTreeMap<String, u64>>,
    latched: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    time_left_ns: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_event: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_event_ns: Option<u64>,
    events: u64,
    pub triggered: u64,
    pub open: u64,
    pub violations: u64,
    warnings: u64,
    skipped: u64,
    stale: u64,
    /// Those that all producers have lost, if this monitor may have missed any.
    #[serde(skip_serializing_if = "Option::is_none")]
    lost_events: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    least_slack_ns: Option<u64>,
    constants: BTreeMap<String, String>,
    /// The constants whose values are not the spec's own.
    overridden: Vec<String>,
    spec: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pid: Option<u32>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct ProducerLine {
    producer: String,
    pid: u32,
    connected: bool,
    events: u64,
    lost_events: u64,
}

impl MonitorLine {
    pub(crate) fn all(handle: &Handle) -> Vec<Self> {
        let standings = handle.standings(true);
        // This brings the count of lost events up to date.
        handle.producers();
        standings.into_iter().map(|(pid, standing)| Self::of(standing, pid, handle.lost_events())).collect()
    }

    fn of(standing: Standing, pid: Option<u32>, lost: u64) -> Self {
        let Standing { table, spec, margins, verdict, is_latched, states, time_left, last_event, .. } =
            standing;
        let commonest =
            states.iter().max_by_key(|&(_, count)| count).map_or("none", |(name, _)| name).to_owned();
        Self {
            monitor: table.name().to_owned(),
            verdict: match verdict {
                Verdict::Ok => "ok",
                Verdict::Pending => "pending",
                Verdict::Violated => "violated",
                Verdict::Incomplete => "incomplete",
                _ => "unchecked",
            }
            .to_owned(),
            state: commonest,
            keys: table.capacity().map(|_| states),
            latched: is_latched,
            time_left_ns: time_left.map(Duration::as_nanos),
            last_event: last_event.map(|(name, _)| name.to_owned()),
            last_event_ns: last_event.map(|(_, time)| time.as_nanos()),
            events: margins.accepted,
            triggered: margins.triggered,
            open: margins.open,
            violations: margins.violations,
            warnings: margins.warnings,
            skipped: margins.skipped,
            stale: margins.stale,
            lost_events: Some(lost).filter(|&lost| lost > 0 && verdict > Verdict::Pending),
            least_slack_ns: margins.least_slack.map(Duration::as_nanos),
            constants: spec.constants().map(|it| (it.name.to_owned(), it.value.to_owned())).collect(),
            overridden: spec
                .constants()
                .filter(|it| it.written.is_some())
                .map(|it| it.name.to_owned())
                .collect(),
            spec: margins.spec.to_owned(),
            pid,
        }
    }

    fn cells(&self, now_ns: u64) -> Vec<String> {
        let time = |nanos: Option<u64>| nanos.map_or("-".to_owned(), rounded);
        let counted = |keys: &BTreeMap<String, u64>| {
            keys.iter().map(|(state, count)| format!("{count} in {state}")).collect::<Vec<_>>().join("; ")
        };
        let state = self.keys.as_ref().filter(|keys| !keys.is_empty()).map_or(self.state.clone(), counted);
        let last = self.last_event.as_ref().zip(self.last_event_ns);
        vec![
            self.pid.map_or(self.monitor.clone(), |pid| format!("{} ({pid})", self.monitor)),
            if self.latched { "violated, latched".to_owned() } else { self.verdict.clone() },
            state,
            time(self.time_left_ns),
            last.map_or("-".to_owned(), |(name, time)| {
                format!("{name}, {} ago", rounded(now_ns.saturating_sub(time)))
            }),
            self.events.to_string(),
            self.triggered.to_string(),
            self.violations.to_string(),
            time(self.least_slack_ns),
        ]
    }
}

impl ProducerLine {
    pub(super) fn of(Member { producer, account, is_connected }: &Member) -> Self {
        let (pid, events, lost_events) = (producer.pid, account.events, account.lost);
        Self { producer: producer.name.to_string(), pid, connected: *is_connected, events, lost_events }
    }
}

/// Cut to three digits.
fn rounded(nanos: u64) -> String {
    let unit = 10u64.pow(nanos.checked_ilog10().unwrap_or(0).saturating_sub(2));
    Duration::from_nanos(nanos / unit * unit).to_string()
}

pub(super) fn monitor_table(monitors: &[MonitorLine], now_ns: u64) -> Vec<String> {
    let head = [
        "MONITOR",
        "VERDICT",
        "STATE",
        "TIME LEFT",
        "LAST EVENT",
        "EVENTS",
        "TRIGGERED",
        "VIOLATIONS",
        "LEAST SLACK",
    ];
    let mut lines = aligned(&head, monitors.iter().map(|monitor| monitor.cells(now_ns)));
    for monitor in monitors.iter().filter(|monitor| !monitor.constants.is_empty()) {
        let constant = |(name, value): (&String, &String)| {
            format!(
                "{name} = {value}{}",
                if monitor.overridden.contains(name) { " (overridden)" } else { "" }
            )
        };
        let line = format!(
            "{}: {}",
            monitor.spec,
            monitor.constants.iter().map(constant).collect::<Vec<_>>().join(", ")
        );
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    lines
}

pub(super) fn producer_table(producers: &[ProducerLine]) -> Vec<String> {
    let cells = |it: &ProducerLine| {
        let state = if it.connected { "connected" } else { "gone" };
        vec![
            it.producer.clone(),
            it.pid.to_string(),
            state.to_owned(),
            it.events.to_string(),
            it.lost_events.to_string(),
        ]
    };
    aligned(&["PRODUCER", "PROCESS", "STATE", "EVENTS", "LOST"], producers.iter().map(cells))
}

fn aligned(head: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Vec<String> {
    let rows: Vec<Vec<String>> =
        [head.iter().map(|&name| name.to_owned()).collect()].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..head.len()).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells: Vec<_> = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}")).collect();
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}
