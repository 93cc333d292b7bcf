//! Reads recorded traces and checks them against a table, in memory that does not grow with the trace.
//!
//! A [`Trace`] yields [`Event`]s. A [`Checker`] takes them from any source and runs the
//! same step as a live monitor.

mod check;
mod event;
mod excerpt;
mod finding;
mod read;
#[doc(hidden)]
pub mod report;
mod simulate;

pub use check::checker::{CheckError, Checker, Options, Summary};
#[doc(hidden)]
pub use check::feed::{Fed, Feed, FeedError};
#[doc(hidden)]
pub use check::following::News;
pub use check::names::nearest_event;
pub use check::recorded::Recorded;
pub use check::reorder::{Held, Reorder};
pub use check::replay::{Replay, ReplayError};
pub use check::skipped::Skipped;
pub use event::{Event, Item};
pub use finding::Finding;
pub use read::bag::Definitions;
pub use read::can::dbc::Dbc;
pub use read::can::signal::{Message, Signal};
pub use read::error::{MAX_LINE_BYTES, ReadError};
#[doc(hidden)]
pub use read::follow::{Followed, Watch};
pub use read::format::Format;
pub use read::mapping::Mapping;
pub use read::notation::Notation;
pub use read::options::ReadOptions;
#[doc(hidden)]
pub use read::recent::Recent;
#[doc(hidden)]
pub use read::tables::series;
pub use read::text::decompressed;
pub use read::trace::Trace;
pub use read::values::{Detail, Discovered, Schema};
pub use report::Evidence;
#[doc(hidden)]
pub use simulate::generator::Generator;
pub use simulate::{Scenario, Simulation};
