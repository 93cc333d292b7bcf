//! The alarm side: what drives the deadline scanners, and where their reports go.

mod alarm_loop;
mod descriptor;
mod handler;
mod manual;
mod queue;
mod spin;
mod state;
mod thread;

pub use descriptor::Descriptor;
#[cfg(all(test, loom))]
pub(crate) use handler::Handler;
pub use manual::ManualClock;
#[cfg(all(test, loom))]
pub(crate) use queue::Queue;
pub(crate) use state::{Clock, Ledger, Reports, RuntimeState};
pub(crate) use thread::{AlarmThread, Placement};
