//! The choices that make a runtime.

use std::sync::Arc;

use rtrv_core::Duration;

use crate::alarm::AlarmThread;
use crate::hub::{Clock, Hub};
use crate::os::{self, Descriptors, Waiter, Words};
use crate::protocol::Bell;
use crate::runtime::InForce;
use crate::settings::Wishes;
use crate::supervisor::Outpost;
use crate::sync::AtomicU64;
use crate::{Alarm, Arming, Descriptor, Driver, Error, ManualClock, Runtime};

/// Sets up a [`Runtime`]. It comes from [`Runtime::builder`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    wishes: Wishes,
    queue_capacity: usize,
}

impl Builder {
    pub(crate) fn new() -> Self {
        Self { wishes: Wishes::default(), queue_capacity: 256 }
    }

    /// The alarm thread's SCHED_FIFO priority, from 1 to 99; 90 by default. Keep it above the threads watched.
    pub fn priority(mut self, priority: u8) -> Self {
        self.wishes.priority = Some(priority);
        self
    }

    /// Pins the alarm thread. By default it has the caller's CPUs; or, if the caller is pinned to one, the
    /// others that the process was started with.
    pub fn cpu(mut self, cpu: usize) -> Self {
        self.wishes.cpu = Some(cpu);
        self
    }

    /// By default arming is lazy, unless the alarm thread and the caller are confined to the same CPU.
    ///
    /// Where the alarm is a futex wait by default, eager falls back to lazy. [`Runtime::arming`] tells.
    pub fn arming(mut self, arming: Arming) -> Self {
        self.wishes.arming = Some(arming);
        self
    }

    /// By default the alarm is a timerfd, but the alarm thread of a PREEMPT_RT kernel waits on a futex.
    pub fn alarm(mut self, alarm: Alarm) -> Self {
        self.wishes.alarm = Some(alarm);
        self
    }

    /// Wakes the alarm thread `lead` before each deadline, from 1 µs to 10 ms, and has it spin from there.
    ///
    /// It needs a [`cpu`](Self::cpu) that the threads watched stay off, and spins half the time at most.
    pub fn spin(mut self, lead: impl Into<Duration>) -> Self {
        self.wishes.spin = Some(lead.into());
        self
    }

    /// How many unread violations are kept, and as many warnings: from 1 to 1,048,576, and 256 by default.
    pub fn queue_capacity(self, queue_capacity: usize) -> Self {
        Self { queue_capacity, ..self }
    }

    /// Whether to run on if the priority is denied, which is otherwise an error. Verdicts stay exact, but
    /// alarms may come late under load. [`Runtime::is_degraded`] tells whether it came to that.
    pub fn allow_degraded(mut self, allow_degraded: bool) -> Self {
        self.wishes.allow_degraded = allow_degraded;
        self
    }

    /// Starts the alarm thread, and returns once that is running as asked.
    pub fn build(self) -> Result<Runtime, Error> {
        self.build_supervising(None)
    }

    /// Like [`build`](Self::build), perhaps with the bell that another process reads.
    pub(crate) fn build_supervising(self, shared_bell: Option<Bell<Words>>) -> Result<Runtime, Error> {
        let (wishes, own_cpus) = (self.wishes, os::allowed_cpus()?);
        wishes.check(Driver::Thread, &own_cpus)?;
        let alarm = wishes.alarm(os::is_preempt_rt());
        let hub = self.live_hub(
            shared_bell,
            match alarm {
                Alarm::Timerfd => Waiter::with_descriptors(Descriptors::new()?),
                Alarm::Futex => Waiter::with_futex(),
            },
        )?;
        let (thread, placement) = AlarmThread::spawn(Arc::clone(&hub), wishes)?;
        let arming = wishes.arming(alarm, own_cpus.len() == 1 && placement.cpus == own_cpus);
        let in_force =
            InForce { placement, spin: wishes.spin, ..InForce::new(Driver::Thread, Some(alarm), arming) };
        Ok(Runtime::assemble(hub, Some(thread), in_force))
    }

    /// Makes a runtime whose alarms come through the application's own event loop.
    ///
    /// It has no thread and needs no privileges. Arming is eager by default if the caller has only one CPU.
    pub fn build_descriptor(self) -> Result<(Runtime, Descriptor), Error> {
        let own_cpus = os::allowed_cpus()?;
        self.wishes.check(Driver::Descriptor, &own_cpus)?;
        let descriptors = Descriptors::new()?;
        let hub = self.live_hub(None, Waiter::with_descriptors(Arc::clone(&descriptors)))?;
        let arming = self.wishes.arming(Alarm::Timerfd, own_cpus.len() == 1);
        let in_force = InForce::new(Driver::Descriptor, Some(Alarm::Timerfd), arming);
        Ok((Runtime::assemble(Arc::clone(&hub), None, in_force), Descriptor::new(hub, descriptors)))
    }

    /// Makes a runtime for tests, whose time starts at zero and moves only with the clock returned.
    ///
    /// It has no thread and needs no privileges. Of the settings, only the queue capacity applies.
    pub fn build_manual(self) -> Result<(Runtime, ManualClock), Error> {
        let hub = Arc::new(Hub::new(Clock::Manual(AtomicU64::new(0)), None, self.queue_capacity)?);
        let clock = ManualClock::new(Arc::clone(&hub));
        Ok((Runtime::assemble(hub, None, InForce::new(Driver::Manual, None, Arming::Lazy)), clock))
    }

    fn live_hub(&self, shared_bell: Option<Bell<Words>>, waiter: Waiter) -> Result<Arc<Hub>, Error> {
        // Taking up a supervisor's descriptors closes them on exec, so it is not left until the first monitor.
        Outpost::get();
        let mut hub = Hub::new(Clock::Real(waiter), self.wishes.poll_period(), self.queue_capacity)?;
        hub.shared_bell = shared_bell;
        Ok(Arc::new(hub))
    }
}
