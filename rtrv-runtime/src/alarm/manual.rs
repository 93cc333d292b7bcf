//! Made-up time, for tests and simulation.

use std::fmt;
use std::sync::Arc;

use rtrv_core::{Duration, Instant};

use super::alarm_loop::CALLS_IN_A_ROW;
use super::state::{Clock, RuntimeState};
use crate::os;
use crate::sync::Release;

/// The clock of a runtime from [`Builder::build_manual`](crate::Builder::build_manual).
#[derive(Clone)]
pub struct ManualClock {
    state: Arc<RuntimeState>,
}

impl RuntimeState {
    pub(crate) fn sleep_until(self: &Arc<Self>, instant: Instant) {
        match self.clock {
            Clock::Real(_) => os::sleep_until(instant),
            Clock::Manual(_) => ManualClock::new(Arc::clone(self)).advance_to(instant),
        }
    }
}

impl ManualClock {
    pub(crate) fn new(state: Arc<RuntimeState>) -> Self {
        Self { state }
    }

    /// The time.
    pub fn now(&self) -> Instant {
        self.state.now()
    }

    /// Lets `span` pass, as [`advance_to`](Self::advance_to) does.
    pub fn advance(&self, span: impl Into<Duration>) {
        self.advance_to(self.now() + span.into());
    }

    /// Lets time pass up to and including `instant`; it never goes back.
    ///
    /// The alarm scan runs on the caller's thread at each deadline on the way, so the misses are in the
    /// queue, in order, when this returns. A handler runs here too, with the clock at the deadline.
    pub fn advance_to(&self, instant: Instant) {
        loop {
            let next = self.settle();
            self.set(Instant::from_nanos(next).min(instant));
            if next > instant.as_nanos() {
                return;
            }
        }
    }

    /// Lets `span` pass without a scan, as if the alarm thread were held up.
    pub fn advance_without_alarms(&self, span: impl Into<Duration>) {
        self.set(self.now() + span.into());
    }

    /// Scans, runs the handler, and returns when to scan again.
    fn settle(&self) -> u64 {
        let mut next = self.state.scan();
        // Enough for a full queue, and an end for a handler that causes a violation with each call.
        let (cells, spares) = self.state.violations.capacity();
        for _ in 0..cells + spares.max(CALLS_IN_A_ROW) {
            if !self.state.handle_one() {
                break;
            }
            next = self.state.scan();
        }
        next
    }

    fn set(&self, instant: Instant) {
        if let Clock::Manual(nanos) = &self.state.clock {
            // TIME, release: pairs with `RuntimeState::now`.
            nanos.fetch_max(instant.as_nanos(), Release);
        }
    }
}

impl fmt::Debug for ManualClock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ManualClock({})", self.now())
    }
}
