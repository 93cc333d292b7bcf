//! The choices that make a runtime.

use std::sync::Arc;

use rtrv_core::Duration;

use crate::Error;
use crate::alarm::{AlarmThread, Clock, Descriptor, ManualClock, RuntimeState, TimerThread};
use crate::os::{self, Descriptors, Waiter};
use crate::runtime::{InForce, Runtime};
use crate::settings::{Alarm, Arming, Driver, Settings};
use crate::sync::AtomicU64;

/// Sets up a [`Runtime`]. It comes from [`Runtime::builder`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    settings: Settings,
    queue_capacity: usize,
}

impl Runtime {
    /// A runtime with the defaults of [`Builder`]. It needs the right to use SCHED_FIFO.
    pub fn new() -> Result<Self, Error> {
        Self::builder().build()
    }

    /// Begins to set one up.
    pub fn builder() -> Builder {
        Builder { settings: Settings::default(), queue_capacity: 256 }
    }
}

impl Builder {
    /// The alarm thread's SCHED_FIFO priority, from 1 to 99; 90 by default. Keep it above the threads watched.
    pub fn priority(mut self, priority: u8) -> Self {
        self.settings.priority = Some(priority);
        self
    }

    /// Pins the alarm thread. By default it has the caller's CPUs; or, if the caller is pinned to one, the
    /// others that the process was started with.
    ///
    /// If a SCHED_DEADLINE thread that may take its only CPU starts a monitor, it gets those others too.
    pub fn cpu(mut self, cpu: usize) -> Self {
        self.settings.cpu = Some(cpu);
        self
    }

    /// By default arming is lazy, unless the alarm thread and the caller are confined to the same CPU.
    ///
    /// Where the alarm is a futex wait by default, eager falls back to lazy. [`Runtime::arming`] tells.
    pub fn arming(mut self, arming: Arming) -> Self {
        self.settings.arming = Some(arming);
        self
    }

    /// By default the alarm is a timerfd, but a futex wait on a PREEMPT_RT kernel.
    pub fn alarm(mut self, alarm: Alarm) -> Self {
        self.settings.alarm = Some(alarm);
        self
    }

    /// Wakes the alarm thread `lead` before each deadline, from 1 µs to 10 ms, and has it spin from there.
    ///
    /// It needs a [`cpu`](Self::cpu) that the threads watched stay off, and spins half the time at most.
    pub fn spin(mut self, lead: impl Into<Duration>) -> Self {
        self.settings.spin = Some(lead.into());
        self
    }

    /// How many unread violations are kept, and as many warnings: from 1 to 1,048,576, and 256 by default.
    /// Beyond that, each instance has room for one violation if it has no other unread.
    pub fn queue_capacity(self, queue_capacity: usize) -> Self {
        Self { queue_capacity, ..self }
    }

    /// Whether to run on if the priority is denied, which is otherwise an error. Verdicts stay exact, but
    /// alarms may come late under load. [`Runtime::is_degraded`] tells whether it came to that.
    pub fn allow_degraded(mut self, allow_degraded: bool) -> Self {
        self.settings.allow_degraded = allow_degraded;
        self
    }

    /// Starts the alarm thread, and returns once that is running as asked.
    pub fn build(self) -> Result<Runtime, Error> {
        let (settings, own_cpus) = (self.settings, os::allowed_cpus()?);
        settings.check(Driver::Thread, &own_cpus)?;
        let alarm = settings.alarm(os::is_preempt_rt());
        let state = self.live_state(match alarm {
            Alarm::Timerfd => Waiter::with_descriptors(Descriptors::new()?),
            Alarm::Futex => Waiter::with_futex(),
        })?;
        let (thread, placement) = AlarmThread::spawn(Arc::clone(&state), settings)?;
        let arming = settings.arming(alarm, own_cpus.len() == 1 && placement.cpus() == own_cpus);
        let in_force =
            InForce { placement, spin: settings.spin, ..InForce::new(Driver::Thread, Some(alarm), arming) };
        Ok(Runtime::assemble(state, Some(thread), in_force))
    }

    /// Makes a runtime whose alarms come through the application's own event loop.
    ///
    /// It needs no privileges. With a timerfd it has no thread, and arming is eager by default if the caller has
    /// only one CPU. With a futex wait, as on PREEMPT_RT, a thread at the highest priority that is permitted makes
    /// the descriptor readable.
    pub fn build_descriptor(self) -> Result<(Runtime, Descriptor), Error> {
        let own_cpus = os::allowed_cpus()?;
        self.settings.check(Driver::Descriptor, &own_cpus)?;
        let descriptors = Descriptors::new()?;
        let state = self.live_state(Waiter::with_descriptors(Arc::clone(&descriptors)))?;
        let alarm = self.settings.alarm(os::is_preempt_rt());
        let mut in_force =
            InForce::new(Driver::Descriptor, Some(alarm), self.settings.arming(alarm, own_cpus.len() == 1));
        let (mut timer, mut thread) = (None, None);
        if alarm == Alarm::Futex {
            let spawned = TimerThread::spawn(Arc::clone(&descriptors))?;
            (timer, thread, in_force.placement) = (Some(spawned.0), Some(spawned.1), spawned.2);
        }
        let runtime = Runtime::assemble(Arc::clone(&state), thread, in_force);
        Ok((runtime, Descriptor::new(state, descriptors, timer)))
    }

    /// Makes a runtime for tests, whose time starts at zero and moves only with the clock returned.
    ///
    /// It has no thread and needs no privileges. Of the settings, only the queue capacity applies.
    pub fn build_manual(self) -> Result<(Runtime, ManualClock), Error> {
        let state = Arc::new(RuntimeState::new(Clock::Manual(AtomicU64::new(0)), None, self.queue_capacity)?);
        let clock = ManualClock::new(Arc::clone(&state));
        Ok((Runtime::assemble(state, None, InForce::new(Driver::Manual, None, Arming::Lazy)), clock))
    }

    fn live_state(&self, waiter: Waiter) -> Result<Arc<RuntimeState>, Error> {
        RuntimeState::new(Clock::Real(waiter), self.settings.poll_period(), self.queue_capacity).map(Arc::new)
    }
}
