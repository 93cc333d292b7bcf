//! Reads recorded traces and checks them against a table, in memory that does not grow with the trace.
//!
//! A [`Trace`] yields [`Event`]s. A [`Checker`] takes them from any source and runs the
//! same step as a live monitor.

mod check;
mod error;
mod finding;
mod foreign;
mod format;
mod generate;
mod joining;
mod lines;
mod names;
mod recognise;
mod reorder;
mod replay;
#[doc(hidden)]
pub mod report;
mod shortcuts;
mod simulate;
mod skipped;
mod tables;
mod text;
mod times;
mod trace;

pub use check::{CheckError, Checker, Options, Summary};
pub use error::ReadError;
pub use finding::Finding;
pub use foreign::Mapping;
pub use format::Format;
#[doc(hidden)]
pub use generate::Generator;
pub use lines::MAX_LINE_BYTES;
pub use names::nearest_event;
pub use reorder::{Held, Reorder};
pub use replay::{Replay, ReplayError};
pub use simulate::{Scenario, Simulation};
pub use skipped::Skipped;
#[doc(hidden)]
pub use tables::series;
pub use text::decompressed;
pub use trace::{ReadOptions, Trace};

use rtrv_core::Instant;

/// One event of a trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event<'a> {
    /// When it happened.
    pub time: Instant,
    /// Its name, which the spec need not declare.
    pub name: &'a str,
    /// The instance that it is for. Without a key it goes to all.
    pub key: Option<u64>,
}

impl<'a> Event<'a> {
    /// An event called `name` at `time`.
    pub fn new(time: Instant, name: &'a str, key: Option<u64>) -> Self {
        Self { time, name, key }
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
