//! Concrete traces, and what checking one finds.

use rtrv_core::{Instant, Table, Type, Value};
use serde::{Deserialize, Serialize};

/// One row of a trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    /// When it happened.
    pub time_ns: u64,
    /// Its name, which the spec need not declare.
    pub name: String,
    /// The instance that it is for, or `None` for all.
    pub key: Option<u64>,
    /// The name and the text of each further column.
    pub cells: Vec<(String, String)>,
}

impl Event {
    /// Its value for each field of its event in `table`.
    pub fn values(&self, table: Table<'_>) -> Vec<Value> {
        let value = |field: rtrv_core::Field<'_>| {
            let text = self.cells.iter().find(|(name, _)| name == field.name).map_or("", |(_, text)| text);
            let nanos = || text.trim_end_matches("ns").parse::<i64>().unwrap();
            match field.of {
                _ if text.is_empty() => Value::Unchanged,
                Type::Bool => Value::Bool(text == "1" || text.eq_ignore_ascii_case("true")),
                Type::Float => Value::Float(text.parse().unwrap()),
                Type::Time => Value::Time(nanos()),
                Type::Instant => Value::Instant(Instant::from_nanos(nanos() as u64)),
                _ => Value::Int(nanos()),
            }
        };
        table.event(&self.name).into_iter().flat_map(|event| table.fields(event)).map(value).collect()
    }
}

/// A run that starts at 0 ns.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trace {
    /// The events, in order.
    pub events: Vec<Event>,
    /// The last instant that the run includes.
    pub until_ns: u64,
}

impl Trace {
    /// The events as `rtrv check` reads them, with a key column only if some event has a key.
    pub fn csv(&self) -> String {
        let keyed = self.events.iter().any(|event| event.key.is_some());
        let names: String = self
            .events
            .iter()
            .take(1)
            .flat_map(|event| &event.cells)
            .map(|(name, _)| format!(",{name}"))
            .collect();
        let header = format!("time_ns,event{}{names}\n", if keyed { ",key" } else { "" });
        let rows = self.events.iter().map(|Event { time_ns, name, key, cells }| {
            let key = if keyed { key.map_or(",".to_owned(), |key| format!(",{key}")) } else { String::new() };
            format!(
                "{time_ns},{name}{key}{}\n",
                cells.iter().map(|(_, text)| format!(",{text}")).collect::<String>()
            )
        });
        std::iter::once(header).chain(rows).collect()
    }
}

/// What led to a violation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Silence.
    Deadline,
    /// An event.
    Event,
    /// One key too many.
    Capacity,
    /// A value that cannot be taken or computed.
    Value,
}

/// A violation. The order is by time first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Violation {
    /// The first whole nanosecond that is not live.
    pub time_ns: u64,
    /// What led to it.
    pub kind: Kind,
    /// The event's place in the trace; a deadline has none.
    pub index: Option<usize>,
    /// The instance, in a keyed monitor.
    pub key: Option<u64>,
}

/// A `warn` edge that was taken. The order is by time first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Warning {
    /// When it was taken.
    pub time_ns: u64,
    /// The instance, in a keyed monitor.
    pub key: Option<u64>,
    /// The edge's text.
    pub text: String,
}

/// How a run without a violation ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// Nothing is owed.
    Ok,
    /// A final state has yet to be reached.
    Pending,
}

/// Every finding of one run. Both lists are sorted, since the language leaves open the order within an instant.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// At most one, unless the monitor is keyed.
    pub violations: Vec<Violation>,
    /// The warnings of edges that led to a live configuration.
    pub warnings: Vec<Warning>,
    /// `None` if there was a violation.
    pub end: Option<End>,
    /// When the reference first had no free place for a key. It does not know which instances are as good as fresh.
    pub full_at_ns: Option<u64>,
}
