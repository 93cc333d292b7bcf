//! The alarm side, driven by the application's own event loop.

use std::fmt;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::sync::Arc;

use rtrv_core::Violation;

use super::alarm_loop::AlarmLoop;
use super::state::RuntimeState;
use super::timer_thread::TimerThread;
use crate::os::Descriptors;

/// Stands in for the alarm thread of a runtime from
/// [`Builder::build_descriptor`](crate::Builder::build_descriptor).
///
/// Watch it for reading with epoll, `poll` or an async reactor, level- or edge-triggered, and call
/// [`service`](Self::service) when it is readable. Alarms are only as prompt as that loop.
pub struct Descriptor {
    alarm_loop: AlarmLoop,
    descriptors: Arc<Descriptors>,
    timer_thread: Option<TimerThread>,
}

impl Descriptor {
    pub(crate) fn new(
        state: Arc<RuntimeState>,
        descriptors: Arc<Descriptors>,
        timer_thread: Option<TimerThread>,
    ) -> Self {
        let mut descriptor = Self { alarm_loop: AlarmLoop::new(state, None), descriptors, timer_thread };
        // Until the first scan, no event would kick.
        descriptor.service();
        descriptor
    }

    /// Finds the misses that are due, and gives the violations to the handler. Without a handler it returns
    /// the oldest.
    ///
    /// One call for each wake-up is enough: if more is left, the descriptor is readable again, with a new edge.
    /// It may be called at any time. It never allocates or sleeps, and does nothing in a forked child.
    pub fn service(&mut self) -> Option<Violation<'static>> {
        if self.alarm_loop.state.origin.is_inherited() {
            return None;
        }
        self.descriptors.clear();
        let plan = self.alarm_loop.turn();
        match &self.timer_thread {
            Some(timer) => timer.set(plan.wake_at),
            // This fails only if the application has closed our descriptors.
            None => _ = self.descriptors.timer.set(plan.wake_at),
        }
        let state = &self.alarm_loop.state;
        let oldest = state.pop_unhandled();
        if !state.handler.is_set() && !state.listen() {
            self.descriptors.kick();
        }
        oldest
    }
}

impl AsFd for Descriptor {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.descriptors.as_fd()
    }
}

impl AsRawFd for Descriptor {
    fn as_raw_fd(&self) -> RawFd {
        self.as_fd().as_raw_fd()
    }
}

impl fmt::Debug for Descriptor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Descriptor({})", self.as_raw_fd())
    }
}
