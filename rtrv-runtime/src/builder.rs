//! The choices that make a runtime.

use std::fmt;
use std::sync::Arc;

use crate::alarm::{AlarmThread, Placement};
use crate::hub::{Driver, Hub};
use crate::sync::AtomicU64;
use crate::{Error, ManualClock, Runtime, os};

/// How the alarm thread learns of a new deadline. Verdicts are the same either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Arming {
    /// An event publishes its deadline in memory, and enters the kernel only if the alarm thread would sleep
    /// through it. That thread wakes about once for each deadline's length.
    Lazy,
    /// An event that changes its deadline sets a timerfd, and the alarm thread sleeps until there is a miss.
    /// Monitors with keys are armed lazily all the same.
    Eager,
}

impl fmt::Display for Arming {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Lazy => "lazy",
            Self::Eager => "eager",
        })
    }
}

/// Sets up a [`Runtime`]. It comes from [`Runtime::builder`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    pub(crate) priority: u8,
    pub(crate) cpu: Option<usize>,
    pub(crate) allow_degraded: bool,
    arming: Option<Arming>,
    queue_capacity: usize,
}

impl Builder {
    pub(crate) fn new() -> Self {
        Self { priority: 90, cpu: None, allow_degraded: false, arming: None, queue_capacity: 256 }
    }

    /// The alarm thread's SCHED_FIFO priority, from 1 to 99; 90 by default. Keep it above the threads watched.
    pub fn priority(self, priority: u8) -> Self {
        Self { priority, ..self }
    }

    /// Pins the alarm thread. By default it has the caller's CPUs; or, if the caller is pinned to one, the
    /// others that the process was started with.
    pub fn cpu(self, cpu: usize) -> Self {
        Self { cpu: Some(cpu), ..self }
    }

    /// By default arming is lazy, unless the alarm thread and the caller are confined to the same CPU.
    pub fn arming(self, arming: Arming) -> Self {
        Self { arming: Some(arming), ..self }
    }

    /// How many unread violations are kept, and as many warnings: from 1 to 1,048,576, and 256 by default.
    pub fn queue_capacity(self, queue_capacity: usize) -> Self {
        Self { queue_capacity, ..self }
    }

    /// Whether to run on if the priority is denied, which is otherwise an error. Verdicts stay exact, but
    /// alarms may come late under load. [`Runtime::is_degraded`] tells whether it came to that.
    pub fn allow_degraded(self, allow_degraded: bool) -> Self {
        Self { allow_degraded, ..self }
    }

    /// Starts the alarm thread, and returns once that is running as asked.
    pub fn build(self) -> Result<Runtime, Error> {
        let hub = Arc::new(Hub::new(Driver::Thread(os::Waiter::new()?), self.queue_capacity)?);
        let (thread, placement) = AlarmThread::spawn(Arc::clone(&hub), self.clone())?;
        let shares_cpu = placement.cpus.len() == 1 && placement.cpus == os::allowed_cpus()?;
        let arming = self.arming.unwrap_or(if shares_cpu { Arming::Eager } else { Arming::Lazy });
        Ok(Runtime::assemble(hub, Some(thread), placement, arming))
    }

    /// Makes a runtime for tests, whose time starts at zero and moves only with the clock returned.
    ///
    /// It has no thread and needs no privileges. Of the settings, only the queue capacity applies.
    pub fn build_manual(self) -> Result<(Runtime, ManualClock), Error> {
        let hub = Arc::new(Hub::new(Driver::Manual(AtomicU64::new(0)), self.queue_capacity)?);
        let clock = ManualClock::new(Arc::clone(&hub));
        Ok((Runtime::assemble(hub, None, Placement::default(), Arming::Lazy), clock))
    }
}
