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
//! [`Monitor::event`] nor the alarm thread allocates, formats or panics, and an event takes no lock
//! unless there is a grace period. [`Arming`] says when an event enters the kernel.
#![cfg_attr(
    not(test),
    deny(clippy::indexing_slicing, clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

#[cfg(not(target_os = "linux"))]
compile_error!("rtrv-runtime needs Linux");

mod alarm;
mod builder;
mod error;
mod monitor;
mod observe;
#[allow(unsafe_code)]
mod os;
mod protocol;
mod runtime;
mod serving;
mod settings;
mod spec;
mod supervision;
mod sync;
pub mod thread;

pub use alarm::{Descriptor, ManualClock};
pub use builder::Builder;
pub use error::Error;
pub use monitor::{Monitor, Options, Shared};
pub use observe::{Margins, Observer, Watchdog};
pub use rtrv_core::{
    Acceptance, Constant, Duration, Field, Instant, Kind, MonitorTable, Outcome, ParseDurationError,
    Recovery, SpecLine, Statistics, Table, TableError, Type, Value, Verdict, Violation, Warning, Window,
};
pub use runtime::Runtime;
pub use serving::{Delivery, Producer};
pub use settings::{Alarm, Arming, Driver};
pub use spec::{EventId, Spec, SpecEvent};
pub use supervision::Supervision;

/// What rtrv's own crates and generated code build on. It is no interface for applications.
#[doc(hidden)]
pub mod internal {
    pub use crate::observe::evidence::{EARLIER_RUNS, aged, rotate};
    pub use crate::observe::{Dialect, Metrics, Standing};
    pub use crate::os::{Lock, is_entitled_to, is_preempt_rt};
    pub use crate::protocol::Steps;
    pub use crate::serving::{Account, Address, Blame, Finding, Hello, Role, Server, ServerOptions};
    pub use crate::spec::native_step;
    pub use crate::supervision::{
        AttachedMonitor, AttachedProcess, Change, End, Invitation, Presence, Tables, kick, next_violation,
        peer_process, wake_readers,
    };
    pub use rtrv_core::internal::code::{compute, real};
    pub use rtrv_core::internal::layout::VERSION as STEP_LAYOUT;
    pub use rtrv_core::internal::{NativeStep, Payload, Ring, after};
}
