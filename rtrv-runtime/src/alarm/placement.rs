//! Where the alarm side's thread runs, and at what priority.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::settings::Settings;
use crate::{Error, os, thread};

pub(super) const DEFAULT_PRIORITY: u8 = 90;
const STACK_TOUCHED: usize = 32 * 1024;

/// How the thread is scheduled, as read back from the kernel.
#[derive(Default)]
pub(crate) struct Placement {
    pub priority: Option<u8>,
    pub(super) is_denied: bool,
    task: i32,
    cpus: Vec<usize>,
    /// Those and the process's others.
    wider_cpus: Vec<usize>,
    is_widened: AtomicBool,
    is_outranked: AtomicBool,
}

impl Placement {
    /// Gives the calling thread its CPUs and priority.
    pub(super) fn take(settings: &Settings) -> Result<Self, Error> {
        match settings.cpu {
            Some(cpu) => os::pin_to_cpu(cpu)?,
            None => leave_pinned_cpu()?,
        }
        os::shed_timer_slack();
        let priority = settings.priority.unwrap_or(DEFAULT_PRIORITY);
        let is_denied = match os::set_priority(priority) {
            Err(Error::PriorityDenied(_)) if settings.allow_degraded => {
                // A lower real-time priority is still better than none.
                _ = os::set_priority(os::priority_limit().min(priority).max(os::priority().unwrap_or(0)));
                true
            }
            other => other.map(|()| false)?,
        };
        os::keep_priority_from_children();
        // This only saves page faults at the first alarm.
        _ = thread::touch_stack(STACK_TOUCHED);
        let cpus = os::allowed_cpus()?;
        let mut wider_cpus = [os::launch_cpus(), cpus.clone()].concat();
        wider_cpus.sort_unstable();
        wider_cpus.dedup();
        Ok(Self {
            priority: os::priority(),
            is_denied,
            task: os::task_id(),
            cpus,
            wider_cpus,
            ..Self::default()
        })
    }

    pub(crate) fn cpus(&self) -> &[usize] {
        if self.is_widened.load(Relaxed) { &self.wider_cpus } else { &self.cpus }
    }

    pub(crate) fn is_degraded(&self) -> bool {
        self.is_denied || self.is_outranked.load(Relaxed)
    }

    /// A SCHED_DEADLINE thread outranks every priority, and cannot be pinned. If the caller is one and may take
    /// the thread's only CPU, the thread gets the process's others too. It does not allocate, and enters the kernel
    /// only while the thread has one CPU.
    pub(crate) fn avoid_deadline_caller(&self) {
        let [only] = *self.cpus() else { return };
        if os::is_deadline_scheduled() && os::may_run_on(only) {
            let has_moved = self.wider_cpus.len() > 1 && os::set_cpus_of(self.task, &self.wider_cpus).is_ok();
            if has_moved { &self.is_widened } else { &self.is_outranked }.store(true, Relaxed);
        }
    }
}

/// A pinned creator has passed its one CPU on to us. Moves to the process's others, if it has any.
fn leave_pinned_cpu() -> Result<(), Error> {
    if let [pinned] = *os::allowed_cpus()? {
        let others: Vec<_> = os::launch_cpus().into_iter().filter(|&cpu| cpu != pinned).collect();
        // Without a usable one we stay, and arming is then eager.
        _ = os::set_cpus(&others);
    }
    Ok(())
}
