//! How a live monitor reaches its clock, its runtime and its supervisor.

use rtrv_core::{Instant, Violation, Warning};

use crate::alarm::Reports;
use crate::os::{self, Timer, Waiter};
use crate::protocol::{Link, Reporter, Side};
use crate::supervision::Client;

#[repr(C)]
pub(super) struct LiveLink {
    /// Whether the clock is. The runtime's state knows too, but on a cache line that the alarm thread keeps taking.
    pub is_real: bool,
    /// Whether it may yet get a timer, for a loop's sleep.
    pub may_make_timer: bool,
    pub timer: Option<Timer>,
    pub reports: Reports,
    pub client: Option<&'static Client>,
}

impl Reporter for LiveLink {
    fn violation(&self, source: usize, violation: Violation<'static>) {
        self.reports.violation(source, violation);
    }

    fn warning(&self, warning: Warning<'static>) {
        self.reports.warning(warning);
    }
}

impl Link for LiveLink {
    #[inline(always)]
    fn now(&self) -> Instant {
        if self.is_real { os::now() } else { self.reports.state.now() }
    }

    fn wants_kicks(&self, side: Side) -> bool {
        self.is_real
            && self.reports.state.poll_period.is_none()
            && (side == Side::Runtime || self.client.is_some())
    }

    fn kick(&self, side: Side) {
        match side {
            _ if !self.wants_kicks(side) => {}
            Side::Runtime => self.reports.state.kick(),
            Side::Supervisor => _ = self.client.map(Client::kick),
        }
    }

    fn set_timer(&mut self, instant: u64) -> bool {
        if self.timer.is_none() && self.may_make_timer {
            self.timer = self.reports.state.waiter().and_then(Waiter::timer);
        }
        self.timer.as_ref().is_some_and(|timer| timer.set(instant).is_ok())
    }
}
