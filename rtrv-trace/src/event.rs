//! What a trace holds.

use rtrv_core::{Instant, Value};

/// One event of a trace.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Event<'a> {
    /// When it happened.
    pub time: Instant,
    /// Its name, which the spec need not declare.
    pub name: &'a str,
    /// The instance that it is for. Without a key it goes to all.
    pub key: Option<u64>,
    /// One for each of its fields.
    pub values: &'a [Value],
}

impl Eq for Event<'_> {}

impl<'a> Event<'a> {
    /// An event called `name` at `time`.
    pub fn new(time: Instant, name: &'a str, key: Option<u64>) -> Self {
        Self { time, name, key, values: &[] }
    }

    /// The same with a value for each of its fields.
    #[must_use]
    pub fn with_values(self, values: &'a [Value]) -> Self {
        Self { values, ..self }
    }
}

/// What a reader finds in a trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item<'a> {
    /// An event.
    Event(Event<'a>),
    /// The tracer says that it lost events here, and perhaps how many.
    Lost(Option<u64>),
}
