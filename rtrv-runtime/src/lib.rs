//! Monitors the timing contracts of a live Linux application.
//!
//! A [`Runtime`] owns an alarm thread and the queues of reports. A [`Monitor`] checks the events of one
//! [`Spec`] on the caller's thread, and the alarm thread catches the deadlines that pass in silence.
//!
//! ```no_run
//! use rtrv_runtime::{Runtime, Spec};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! // With `rtrv_compiler::build` in build.rs, `include_spec!` gives a spec with typed events instead.
//! let spec = Spec::load("resource-manager.rtt")?;
//! let request = spec.event("request").ok_or("the spec has no such event")?;
//!
//! let runtime = Runtime::new()?;
//! let mut monitor = runtime.monitor(&spec)?;
//! monitor.start();
//! monitor.event(request);
//! if let Some(violation) = runtime.wait_violation(std::time::Duration::from_secs(1)) {
//!     eprintln!("{violation}");
//! }
//! # Ok(()) }
//! ```
//!
//! # The real-time contract
//!
//! Creating and dropping a runtime or a monitor allocates and may block. In between, neither
//! [`Monitor::event`] nor the alarm thread allocates, formats or panics, and an event takes no lock.
//! [`Arming`] says when an event enters the kernel. A full queue keeps its reports and counts those it drops.
#![cfg_attr(
    not(test),
    deny(clippy::indexing_slicing, clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

#[cfg(not(target_os = "linux"))]
compile_error!("rtrv-runtime needs Linux");

mod alarm;
mod builder;
mod chore;
mod descriptor;
mod error;
mod handler;
mod hub;
mod manual;
mod margins;
mod monitor;
mod observer;
mod options;
#[allow(unsafe_code)]
mod os;
mod protocol;
mod queue;
mod runtime;
mod saver;
mod sentry;
mod settings;
mod shared;
mod spec;
mod spin;
#[doc(hidden)]
pub mod supervisor;
mod sync;
pub mod thread;
mod watchdog;

pub use builder::Builder;
pub use descriptor::Descriptor;
pub use error::Error;
pub use manual::ManualClock;
pub use margins::Margins;
pub use monitor::Monitor;
pub use observer::Observer;
pub use options::Options;
pub use rtrv_core::{
    Acceptance, Duration, Instant, Kind, Outcome, Recovery, SpecLine, Table, TableError, Verdict, Violation,
    Warning, Window,
};
pub use runtime::Runtime;
pub use settings::{Alarm, Arming, Driver};
pub use shared::Shared;
pub use spec::{EventId, Spec, SpecEvent};
#[doc(inline)]
pub use supervisor::Supervision;
pub use watchdog::Watchdog;
