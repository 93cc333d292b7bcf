//! Made-up time, for tests and simulation.

use std::fmt;
use std::sync::Arc;

use rtrv_core::{Duration, Instant};

use crate::hub::{Driver, Hub};
use crate::sync::Release;

/// The clock of a runtime from [`Builder::build_manual`](crate::Builder::build_manual).
#[derive(Clone)]
pub struct ManualClock {
    hub: Arc<Hub>,
}

impl ManualClock {
    pub(crate) fn new(hub: Arc<Hub>) -> Self {
        Self { hub }
    }

    /// The time.
    pub fn now(&self) -> Instant {
        self.hub.now()
    }

    /// Lets `span` pass, as [`advance_to`](Self::advance_to) does.
    pub fn advance(&self, span: impl Into<Duration>) {
        self.advance_to(self.now() + span.into());
    }

    /// Lets time pass up to and including `instant`; it never goes back.
    ///
    /// The alarm scan runs on the caller's thread at each deadline on the way, so the misses are in the
    /// queue, in order, when this returns.
    pub fn advance_to(&self, instant: Instant) {
        loop {
            let next = self.hub.scan();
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

    fn set(&self, instant: Instant) {
        if let Driver::Manual(nanos) = &self.hub.driver {
            // TIME, release: pairs with `Hub::now`.
            nanos.fetch_max(instant.as_nanos(), Release);
        }
    }
}

impl fmt::Debug for ManualClock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ManualClock({})", self.now())
    }
}
