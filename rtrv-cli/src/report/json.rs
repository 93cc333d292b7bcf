//! The JSON lines of `rtrv check`. A field that does not apply is left out.

use rtrv_core::{Duration, Instant, Violation, Warning};
use rtrv_trace::report::{Evidence, Sequel};
use serde::Serialize;
use serde_json::{Map, Value};

use super::{Doubts, Origin};

#[derive(Serialize)]
pub(super) struct VerdictLine<'a> {
    pub monitor: &'a str,
    pub verdict: &'static str,
    #[serde(flatten)]
    pub evidence: Option<&'a Evidence>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub requirements: Vec<&'a str>,
    #[serde(flatten)]
    pub doubts: Doubts,
    #[serde(flatten)]
    pub provenance: &'a Map<String, Value>,
}

/// A line with what is true of all lines about its trace.
#[derive(Serialize)]
pub(super) struct Line<'a, T> {
    #[serde(flatten)]
    pub own: T,
    #[serde(flatten)]
    pub shared: &'a Map<String, Value>,
}

/// When a finding happened, and to which event and instance it belongs.
#[derive(Serialize)]
struct Place {
    time_ns: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    index: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace_line: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    time_text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    key_text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    wall_time: Option<String>,
}

impl Place {
    fn new(time: Instant, key: Option<u64>, origin: &Origin<'_>) -> Self {
        Self {
            time_ns: time.as_nanos(),
            index: origin.index,
            key,
            trace_line: origin.row.map(|(_, line)| line),
            time_text: origin.wording.time.clone(),
            key_text: origin.wording.key.clone(),
            wall_time: origin.wall_time.clone(),
        }
    }
}

#[derive(Serialize)]
pub(super) struct WithdrawalLine<'t> {
    monitor: &'t str,
    verdict: &'static str,
    #[serde(flatten)]
    place: Place,
}

impl<'t> WithdrawalLine<'t> {
    pub(super) fn new(monitor: &'t str, time: Instant, key: Option<u64>) -> Self {
        Self { monitor, verdict: "withdrawn", place: Place::new(time, key, &Origin::default()) }
    }
}

#[derive(Serialize)]
pub(super) struct WarningLine<'t> {
    monitor: &'t str,
    verdict: &'static str,
    #[serde(flatten)]
    place: Place,
    text: &'t str,
    file: &'t str,
    line: u32,
}

impl<'t> WarningLine<'t> {
    pub(super) fn new(warning: &Warning<'t>, origin: &Origin<'_>) -> Self {
        Self {
            monitor: warning.monitor(),
            verdict: "warning",
            place: Place::new(warning.time(), warning.key(), origin),
            text: warning.text(),
            file: warning.line().file,
            line: warning.line().number,
        }
    }
}

#[derive(Serialize)]
pub(super) struct ViolationLine<'t> {
    monitor: &'t str,
    verdict: &'static str,
    kind: &'static str,
    #[serde(flatten)]
    place: Place,
    #[serde(skip_serializing_if = "str::is_empty")]
    state: &'t str,
    #[serde(skip_serializing_if = "Map::is_empty")]
    variables: Map<String, Value>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    values: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    event: Option<&'t str>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    clocks: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    late_ns: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    missed_by_ns: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    expected: Vec<Expected<'t>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    awaited: Vec<&'t str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    waited_ns: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    triggered: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    requirements: Vec<&'t str>,
    #[serde(skip_serializing_if = "str::is_empty")]
    description: &'t str,
    message: String,
    explanation: String,
    file: &'t str,
    line: u32,
    #[serde(flatten)]
    pub doubts: Doubts,
}

/// An event that would have been accepted from one instant up to, but not at, another.
#[derive(Serialize)]
struct Expected<'t> {
    event: &'t str,
    from_ns: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    until_ns: Option<u64>,
}

impl<'t> ViolationLine<'t> {
    pub(super) fn new(violation: &Violation<'t>, origin: &Origin<'_>) -> Self {
        let expected = violation.expected().map(|(event, window)| Expected {
            event,
            from_ns: window.from.as_nanos(),
            until_ns: window.until.map(Instant::as_nanos),
        });
        Self {
            monitor: violation.monitor(),
            verdict: "violation",
            kind: violation.kind().name(),
            place: Place::new(violation.time(), violation.key(), origin),
            state: violation.state(),
            variables: variables(violation.variables()),
            values: violation.values().map(|(name, own)| (name.into(), value(own))).collect(),
            event: violation.event(),
            clocks: violation.clocks().map(|(name, value)| (name.into(), value.as_nanos().into())).collect(),
            late_ns: violation.late().map(Duration::as_nanos),
            missed_by_ns: violation.missed_by().map(Duration::as_nanos),
            expected: expected.collect(),
            awaited: violation.awaited().collect(),
            waited_ns: if let Some(Sequel::Unanswered(span)) = origin.sequel {
                Some(span.as_nanos())
            } else {
                None
            },
            triggered: origin.triggered,
            requirements: violation.monitor_table().requirements().collect(),
            description: violation.monitor_table().description(),
            message: violation.message().to_string(),
            explanation: violation.explanation().to_string(),
            file: violation.line().file,
            line: violation.line().number,
            doubts: Doubts::default(),
        }
    }
}

/// Times are in nanoseconds. A float that JSON has no number for is a text.
pub(crate) fn value(value: rtrv_core::Value) -> Value {
    match value {
        rtrv_core::Value::Bool(value) => value.into(),
        rtrv_core::Value::Int(value) | rtrv_core::Value::Time(value) => value.into(),
        rtrv_core::Value::Float(value) if value.is_finite() => value.into(),
        rtrv_core::Value::Instant(instant) => instant.as_nanos().into(),
        other => other.to_string().into(),
    }
}

/// A table holds a state's variables as text: `missed = 2, late = 0`.
fn variables(text: &str) -> Map<String, Value> {
    let value = |text: &str| text.parse::<i64>().map_or_else(|_| text.into(), Value::from);
    let pairs = text.split(", ").filter_map(|pair| pair.split_once(" = "));
    pairs.map(|(name, text)| (name.into(), value(text))).collect()
}
