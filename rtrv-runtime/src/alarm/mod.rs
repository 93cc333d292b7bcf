//! The alarm side: what drives the deadline scanners, and where their reports go.

mod alarm_loop;
mod descriptor;
mod handler;
mod handler_mask;
mod manual;
mod placement;
mod queue;
mod spin;
mod state;
mod thread;
mod timer_thread;

pub use descriptor::Descriptor;
#[cfg(all(test, loom))]
pub(crate) use handler::Handler;
pub use manual::ManualClock;
pub(crate) use placement::Placement;
#[cfg(all(test, loom))]
pub(crate) use queue::Queue;
pub(crate) use state::{Clock, Ledger, Reports, RuntimeState};
pub(crate) use thread::AlarmThread;
pub(crate) use timer_thread::TimerThread;
