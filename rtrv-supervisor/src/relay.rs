//! The thread that takes violations from the alarm side, and sets every reaction off.
//!
//! It signals a process itself, at the alarm thread's priority, so that this works while the application spins on
//! every CPU. It waits for no printing, no file and no command.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed, Ordering::SeqCst};

use rtrv_runtime::internal::next_violation;
use rtrv_runtime::{Duration, Violation, thread};

use crate::files::Orders;
use crate::handle::Handle;
use crate::reactor::Reactor;
use crate::report::{Outbox, Report};

/// The violations that can wait for this thread, beside one for each instance.
pub(crate) const QUEUE_CAPACITY: usize = 4096;
/// How soon it notices that it should end.
const NAP: Duration = Duration::from_millis(20);

pub(crate) struct Relay {
    pub handle: Handle,
    pub reactor: Reactor,
    pub files: Orders,
    pub outbox: Outbox,
    pub is_ending: Arc<AtomicBool>,
}

impl Relay {
    /// Returns when it is ending and the queue is empty.
    pub(crate) fn serve(mut self) -> Reactor {
        let runtime = &self.handle.runtime().clone();
        // The alarm thread has just been granted the same.
        _ = runtime.priority().map(thread::set_priority);
        let (mut told, mut next_look) = (0, runtime.now());
        loop {
            let is_ending = self.is_ending.load(SeqCst);
            let next = next_violation(runtime, if is_ending { Duration::ZERO } else { NAP });
            if let Some((violation, ticket)) = next {
                self.react(violation, ticket);
            }
            if next.is_none() || runtime.now() > next_look {
                next_look = runtime.now() + Duration::from_secs(1);
                self.tell_losses(&mut told);
            }
            if is_ending && next.is_none() {
                return self.reactor;
            }
        }
    }

    fn react(&mut self, violation: Violation<'static>, ticket: u64) {
        let shared = &self.handle.0;
        let owner = shared.registry.with(|registry| registry.owner(ticket)).unwrap_or(shared.app.pid);
        let send = |signal| self.handle.signal_process(owner, signal);
        if self.reactor.react_for(violation, ticket, (Some(owner), None), send) {
            self.files.on_first_violation();
            self.outbox.force(Report::Violation(violation));
        } else {
            self.outbox.send(Report::Violation(violation));
        }
    }

    fn tell_losses(&self, told: &mut u64) {
        let lost = self.handle.runtime().dropped_violations() + self.handle.0.counts.lost.load(Relaxed);
        if let count @ 1.. = lost - std::mem::replace(told, lost) {
            self.outbox.force(Report::Fault(format!(
                "violations came faster than they could be reported; lost: {count}"
            )));
        }
    }
}
