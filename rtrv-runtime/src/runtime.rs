//! The handle through which monitors are made and reports are read.

use std::fmt;
use std::sync::Arc;

use rtrv_core::{Duration, Instant, Violation, Warning};

use crate::alarm::{AlarmThread, Placement};
use crate::hub::Hub;
use crate::{Arming, Builder, Error, Monitor, Options, Spec, SpecEvent, os};

/// An alarm thread for any number of monitors, and the queues of their reports.
///
/// Clones are handles to the same runtime, and each [`Monitor`] holds one. The thread ends with the last, so
/// no monitor is ever left unwatched.
#[derive(Clone)]
pub struct Runtime {
    pub(crate) hub: Arc<Hub>,
    setup: Arc<Setup>,
}

struct Setup {
    _thread: Option<AlarmThread>,
    placement: Placement,
    arming: Arming,
}

impl Runtime {
    /// A runtime with the defaults of [`Builder`]. It needs the right to use SCHED_FIFO.
    pub fn new() -> Result<Self, Error> {
        Self::builder().build()
    }

    /// Begins to set one up.
    pub fn builder() -> Builder {
        Builder::new()
    }

    pub(crate) fn assemble(
        hub: Arc<Hub>,
        thread: Option<AlarmThread>,
        placement: Placement,
        arming: Arming,
    ) -> Self {
        Self { hub, setup: Arc::new(Setup { _thread: thread, placement, arming }) }
    }

    /// A handle for all monitors of `spec`, not yet started. It allocates all that they will need.
    pub fn monitor<E: SpecEvent>(&self, spec: &Spec<E>) -> Result<Monitor<E>, Error> {
        self.monitor_with(spec, Options::default())
    }

    /// Like [`monitor`](Self::monitor), with other than the default options.
    pub fn monitor_with<E: SpecEvent>(&self, spec: &Spec<E>, options: Options) -> Result<Monitor<E>, Error> {
        Monitor::new(self.clone(), spec.table()?, options)
    }

    /// The oldest unread violation. It never allocates, and never waits for a monitor or the alarm thread;
    /// readers take turns under a priority-inheritance lock.
    pub fn pop_violation(&self) -> Option<Violation<'static>> {
        self.hub.violations.pop()
    }

    /// The oldest unread violation, waiting up to `timeout` for one. The timeout is in real, monotonic time,
    /// also under a manual clock.
    pub fn wait_violation(&self, timeout: impl Into<Duration>) -> Option<Violation<'static>> {
        self.hub.news.wait(os::now() + timeout.into(), || self.pop_violation())
    }

    /// The oldest unread warning. Warnings have a queue of their own.
    pub fn pop_warning(&self) -> Option<Warning<'static>> {
        self.hub.warnings.pop()
    }

    /// How many violations have found their queue full.
    pub fn dropped_violations(&self) -> u64 {
        self.hub.violations.dropped()
    }

    /// How many warnings have found their queue full.
    pub fn dropped_warnings(&self) -> u64 {
        self.hub.warnings.dropped()
    }

    /// The time on the clock that dates events and reports: CLOCK_MONOTONIC, or the manual clock.
    #[inline]
    pub fn now(&self) -> Instant {
        self.hub.now()
    }

    /// The arming in force.
    pub fn arming(&self) -> Arming {
        self.setup.arming
    }

    /// The real-time priority that the alarm thread got, if any.
    pub fn priority(&self) -> Option<u8> {
        self.setup.placement.priority
    }

    /// The CPUs that the alarm thread was given. There are none under a manual clock.
    pub fn cpus(&self) -> &[usize] {
        &self.setup.placement.cpus
    }

    /// Whether the alarm thread runs without the priority that was asked for.
    pub fn is_degraded(&self) -> bool {
        self.setup.placement.degraded
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runtime")
            .field("arming", &self.arming())
            .field("priority", &self.priority())
            .field("cpus", &self.cpus())
            .field("degraded", &self.is_degraded())
            .finish()
    }
}
