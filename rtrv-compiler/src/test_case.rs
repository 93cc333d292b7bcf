//! A spec's `test` blocks, ready to be run.

use rtrv_core::{Instant, Value};

/// A run that starts at time zero, and what must come of it.
#[derive(Clone, Debug)]
pub struct TestCase {
    /// The text after `test`.
    pub name: String,
    /// The file and the line on which it begins.
    pub place: (String, usize),
    /// In order of time.
    pub events: Vec<TestEvent>,
    /// The last instant of the run.
    pub until: Instant,
    /// There is at least one.
    pub expectations: Vec<Expectation>,
}

/// An event of a test.
#[derive(Clone, Debug)]
pub struct TestEvent {
    /// When it happens.
    pub time: Instant,
    /// One that the spec declares.
    pub name: String,
    /// Without one it goes to every instance.
    pub key: Option<u64>,
    /// One for each of its fields.
    pub values: Vec<Value>,
}

/// An `expect` line.
#[derive(Clone, Copy, Debug)]
pub struct Expectation {
    /// The monitor's position. Without one, `ok` is about all the others, and the rest about any.
    pub monitor: Option<usize>,
    /// What must come of the run.
    pub outcome: Expected,
    /// The instant of the violation or the warning, if that matters.
    pub time: Option<Instant>,
}

/// What a test expects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expected {
    /// No violation, and nothing pending.
    Ok,
    /// No violation, but no final state.
    Pending,
    /// A violation.
    Violation,
    /// A warning.
    Warning,
}
