//! The handle through which monitors are made and reports are read.

use std::fmt;
use std::sync::Arc;

use rtrv_core::{Duration, Instant, Violation, Warning};

use crate::alarm::{AlarmThread, Placement};
use crate::hub::Hub;
use crate::supervisor::Outpost;
use crate::{
    Alarm, Arming, Builder, Driver, Error, Monitor, Options, Spec, SpecEvent, Supervision, Watchdog, os,
};

/// An alarm thread for any number of monitors, and the queues of their reports.
///
/// Clones are handles to the same runtime, and each [`Monitor`] holds one. The thread ends with the last, so
/// no monitor is ever left unwatched.
#[derive(Clone)]
pub struct Runtime {
    pub(crate) hub: Arc<Hub>,
    setup: Arc<Setup>,
}

/// Dropping it is the runtime's teardown.
struct Setup {
    hub: Arc<Hub>,
    _thread: Option<AlarmThread>,
    in_force: InForce,
}

impl Drop for Setup {
    fn drop(&mut self) {
        self.hub.handler.replace(None);
    }
}

/// What became of the builder's wishes.
pub(crate) struct InForce {
    pub driver: Driver,
    pub alarm: Option<Alarm>,
    pub arming: Arming,
    pub spin: Option<Duration>,
    pub placement: Placement,
}

impl InForce {
    pub fn new(driver: Driver, alarm: Option<Alarm>, arming: Arming) -> Self {
        Self { driver, alarm, arming, spin: None, placement: Placement::default() }
    }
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

    pub(crate) fn assemble(hub: Arc<Hub>, thread: Option<AlarmThread>, in_force: InForce) -> Self {
        Self { hub: Arc::clone(&hub), setup: Arc::new(Setup { hub, _thread: thread, in_force }) }
    }

    /// A handle for all monitors of `spec`, not yet started. It allocates all that they will need.
    pub fn monitor<E: SpecEvent>(&self, spec: &Spec<E>) -> Result<Monitor<E>, Error> {
        self.monitor_with(spec, Options::default())
    }

    /// Like [`monitor`](Self::monitor), with other than the default options.
    pub fn monitor_with<E: SpecEvent>(&self, spec: &Spec<E>, options: Options) -> Result<Monitor<E>, Error> {
        if self.is_inherited() {
            return Err(Error::Inherited);
        }
        Monitor::new(self.clone(), spec.table()?, options)
    }

    /// The oldest unread violation. It never allocates, and never waits for a monitor or the alarm thread;
    /// readers take turns under a priority-inheritance lock. While a handler is set, they get none.
    pub fn pop_violation(&self) -> Option<Violation<'static>> {
        self.hub.pop_unhandled()
    }

    /// The oldest unread violation, waiting up to `timeout` for one. The timeout is in real, monotonic time,
    /// also under a manual clock.
    pub fn wait_violation(&self, timeout: impl Into<Duration>) -> Option<Violation<'static>> {
        self.hub.news.wait(os::now() + timeout.into(), || self.pop_violation())
    }

    /// Gives each violation to `handler` instead of the readers, beginning with those that are queued.
    ///
    /// It runs on the alarm thread, in [`Descriptor::service`](crate::Descriptor::service) or in
    /// [`ManualClock::advance`](crate::ManualClock::advance), and holds up other alarms until it returns. It may
    /// use and drop monitors and the runtime. A panic in it is caught and counted.
    ///
    /// An earlier handler ends as in [`clear_handler`](Self::clear_handler). A handler that owns a monitor keeps
    /// the runtime alive until that is called.
    pub fn set_handler(&self, handler: impl FnMut(Violation<'static>) + Send + 'static) {
        self.hub.handler.replace(Some(Box::new(handler)));
        self.hub.waiter().map(os::Waiter::kick);
    }

    /// Ends the handler and drops it. Violations that it has not had stay in the queue.
    ///
    /// It waits for a call in progress, so hold no lock that the handler takes. From inside the handler it
    /// returns at once, and that call is the last. Dropping the runtime's last handle does the same.
    pub fn clear_handler(&self) {
        self.hub.handler.replace(None);
        self.hub.news.notify();
        self.hub.waiter().map(os::Waiter::kick);
    }

    /// How many times a handler has panicked.
    pub fn handler_panics(&self) -> u64 {
        self.hub.handler.panics()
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

    /// What runs the alarm side.
    pub fn driver(&self) -> Driver {
        self.setup.in_force.driver
    }

    /// The alarm in force. There is none under a manual clock.
    pub fn alarm(&self) -> Option<Alarm> {
        self.setup.in_force.alarm
    }

    /// How long before a deadline the alarm thread begins to spin, if it does.
    pub fn spin(&self) -> Option<Duration> {
        self.setup.in_force.spin
    }

    /// Whether the runtime was made before a fork and this is the child, where it raises no alarms.
    pub fn is_inherited(&self) -> bool {
        self.hub.origin.is_inherited()
    }

    /// Whether `rtrv supervise` watches this runtime's monitors too. It makes a system call if so.
    pub fn supervision(&self) -> Supervision {
        if self.driver() == Driver::Manual { Supervision::None } else { Outpost::supervision() }
    }

    /// Feeds systemd's watchdog from an ordinary thread, but only while every contract holds: no instance is
    /// latched, waiting to restart or past its deadline, and none has had a violation since the last look.
    ///
    /// It is `None` unless `NOTIFY_SOCKET` and `WATCHDOG_USEC` ask this process for that.
    pub fn feed_watchdog(&self) -> Result<Option<Watchdog>, Error> {
        Watchdog::from_environment(&self.hub)
    }

    /// The arming in force.
    pub fn arming(&self) -> Arming {
        self.setup.in_force.arming
    }

    /// The real-time priority that the alarm thread got, if any.
    pub fn priority(&self) -> Option<u8> {
        self.setup.in_force.placement.priority
    }

    /// The CPUs that the alarm thread was given. There are none with another driver.
    pub fn cpus(&self) -> &[usize] {
        &self.setup.in_force.placement.cpus
    }

    /// Whether the alarm thread runs without the priority that was asked for.
    pub fn is_degraded(&self) -> bool {
        self.setup.in_force.placement.degraded
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runtime")
            .field("driver", &self.driver())
            .field("alarm", &self.alarm())
            .field("spin", &self.spin())
            .field("arming", &self.arming())
            .field("priority", &self.priority())
            .field("cpus", &self.cpus())
            .field("degraded", &self.is_degraded())
            .finish()
    }
}
