//! The handle through which monitors are made and reports are read.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use rtrv_core::{Duration, Instant, Violation, Warning};

use crate::alarm::{AlarmThread, Placement, RuntimeState};
use crate::observe::Watchdog;
use crate::settings::{Alarm, Arming, Driver};
use crate::{Error, os};

/// An alarm thread for any number of monitors, and the queues of their reports.
///
/// Clones are handles to the same runtime, and each [`Monitor`](crate::Monitor) holds one. The thread ends with the last, so
/// no monitor is ever left unwatched.
#[derive(Clone)]
pub struct Runtime {
    pub(crate) state: Arc<RuntimeState>,
    setup: Arc<Setup>,
}

/// Dropping it is the runtime's teardown.
struct Setup {
    state: Arc<RuntimeState>,
    _thread: Option<AlarmThread>,
    in_force: InForce,
}

impl Drop for Setup {
    fn drop(&mut self) {
        self.state.handler.replace(None);
    }
}

/// What became of the settings.
pub(crate) struct InForce {
    pub driver: Driver,
    pub alarm: Option<Alarm>,
    pub arming: Arming,
    pub spin: Option<Duration>,
    pub placement: Placement,
}

impl InForce {
    pub(crate) fn new(driver: Driver, alarm: Option<Alarm>, arming: Arming) -> Self {
        Self { driver, alarm, arming, spin: None, placement: Placement::default() }
    }
}

impl Runtime {
    pub(crate) fn assemble(state: Arc<RuntimeState>, thread: Option<AlarmThread>, in_force: InForce) -> Self {
        Self { state: Arc::clone(&state), setup: Arc::new(Setup { state, _thread: thread, in_force }) }
    }

    /// The oldest unread violation. It never allocates, and never waits for a monitor or the alarm thread;
    /// readers take turns under a priority-inheritance lock. While a handler is set, they get none.
    pub fn pop_violation(&self) -> Option<Violation<'static>> {
        self.state.pop_unhandled()
    }

    /// The oldest unread violation, waiting up to `timeout` for one. The timeout is in real, monotonic time,
    /// also under a manual clock.
    pub fn wait_violation(&self, timeout: impl Into<Duration>) -> Option<Violation<'static>> {
        self.state.news.wait(os::now() + timeout.into(), || self.pop_violation())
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
        self.state.handler.replace(Some(Box::new(handler)));
        self.state.kick();
    }

    /// Ends the handler and drops it. Violations that it has not had stay in the queue.
    ///
    /// It waits for a call in progress, so hold no lock that the handler takes. From inside the handler it
    /// returns at once, and that call is the last. Dropping the runtime's last handle does the same.
    pub fn clear_handler(&self) {
        self.state.handler.replace(None);
        self.state.news.notify();
        self.state.kick();
    }

    /// How many times a handler has panicked.
    pub fn handler_panics(&self) -> u64 {
        self.state.handler.panics()
    }

    /// The oldest unread warning. Warnings have a queue of their own.
    pub fn pop_warning(&self) -> Option<Warning<'static>> {
        self.state.warnings.pop()
    }

    /// The oldest unread warning, waiting up to `timeout` for one. One on a timeout comes at that instant, in
    /// silence too.
    pub fn wait_warning(&self, timeout: impl Into<Duration>) -> Option<Warning<'static>> {
        self.state.news.wait(os::now() + timeout.into(), || self.pop_warning())
    }

    /// How many violations have found their queue full. An instance that has none unread always has room.
    pub fn dropped_violations(&self) -> u64 {
        self.state.violations.dropped()
    }

    /// How many warnings have found their queue full.
    pub fn dropped_warnings(&self) -> u64 {
        self.state.warnings.dropped()
    }

    /// The time on the clock that dates events and reports: CLOCK_MONOTONIC, or the manual clock.
    #[inline]
    pub fn now(&self) -> Instant {
        self.state.now()
    }

    /// The instant on that clock of a wall-clock stamp, such as a message's, for a field of type `instant`.
    pub fn instant_of(&self, stamp: SystemTime) -> Instant {
        match (SystemTime::now().duration_since(stamp), self.now()) {
            (Ok(age), now) => now - Duration::from(age),
            (Err(ahead), now) => now + Duration::from(ahead.duration()),
        }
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
        self.state.origin.is_inherited()
    }

    /// Feeds systemd's watchdog from an ordinary thread, but only while a monitor is started and every contract
    /// holds: no instance is latched, waiting to restart or past its deadline, and none has had a violation since the last look.
    ///
    /// It is `None` unless `NOTIFY_SOCKET` and `WATCHDOG_USEC` ask this process for that.
    pub fn feed_watchdog(&self) -> Result<Option<Watchdog>, Error> {
        Watchdog::from_environment(&self.state)
    }

    /// Whether a timerfd that a loop's sleep sets would be as prompt as the alarm side's own wait.
    pub(crate) fn may_arm_in_sleep(&self) -> bool {
        static IS_PREEMPT_RT: OnceLock<bool> = OnceLock::new();
        let is_plain =
            self.alarm() == Some(Alarm::Timerfd) && self.state.poll_period.is_none() && self.spin().is_none();
        is_plain && !*IS_PREEMPT_RT.get_or_init(os::is_preempt_rt)
    }

    /// Keeps a caller under SCHED_DEADLINE from holding the alarm thread up.
    pub(crate) fn avoid_deadline_caller(&self) {
        if !self.is_inherited() {
            self.setup.in_force.placement.avoid_deadline_caller();
        }
    }

    /// The arming in force.
    pub fn arming(&self) -> Arming {
        self.setup.in_force.arming
    }

    /// The real-time priority that the alarm thread got, if any.
    pub fn priority(&self) -> Option<u8> {
        self.setup.in_force.placement.priority
    }

    /// The CPUs that the alarm thread was given. There are none without a thread.
    pub fn cpus(&self) -> &[usize] {
        self.setup.in_force.placement.cpus()
    }

    /// Whether the alarm thread runs without the priority that was asked for, or must share its only CPU with a
    /// SCHED_DEADLINE thread that has started a monitor.
    pub fn is_degraded(&self) -> bool {
        self.setup.in_force.placement.is_degraded()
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
