//! The log of a soak run: JSON Lines, a [`Header`] and then [`Record`]s in the order in which they were known.
//!
//! Every `time` counts from the start of the run, on CLOCK_MONOTONIC.

pub(super) mod nanos;
mod read;
mod records;
mod write;

pub use read::{Log, ReadError, is_being_written, is_soak_log};
pub use records::{Cause, End, Header, Heartbeat, LoadEnd, Monitor, Process, Record, Violation};
pub use write::Writer;

/// The format that this release writes. Fields and kinds of record may be added without changing it.
pub const VERSION: u32 = 1;

/// The [`Process::owner`] of the application under test and its descendants. No load has this name.
pub const APP: &str = "app";

/// Begins a note that says that violations may be missing.
pub const FAULT: &str = "fault: ";
/// Ends the note of a run in which no monitor was started.
pub const UNCHECKED: &str = "no contract was checked";
