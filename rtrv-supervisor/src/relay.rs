//! The thread that takes violations from the alarm side, and sets every reaction off.
//!
//! It signals a process itself, at the alarm thread's priority, so that this works while the application spins on
//! every CPU. It waits for no printing, no file and no command.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed, Ordering::SeqCst};

use rtrv_runtime::internal::{Blame, Finding, next_violation};
use rtrv_runtime::{Duration, Violation, thread};

use crate::handle::Handle;
use crate::reactor::Reactor;
use crate::report::Report;

/// The violations that can wait for this thread, beside one for each instance.
pub(crate) const QUEUE_CAPACITY: usize = 4096;
/// How often it tells of reports that were lost.
const LOOK: Duration = Duration::from_secs(1);

pub(crate) struct Relay {
    pub handle: Handle,
    pub reactor: Reactor,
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
            let (was_ending, has_found) = (self.is_ending.load(SeqCst), self.pass_on_next().is_some());
            if !has_found || runtime.now() > next_look {
                next_look = runtime.now() + LOOK;
                self.tell_losses(&mut told);
            }
            if was_ending && !has_found {
                return self.reactor;
            }
        }
    }

    fn pass_on_next(&mut self) -> Option<()> {
        let is_ending = || self.is_ending.load(SeqCst);
        let Some(server) = &self.handle.0.server else {
            let (violation, ticket) = next_violation(self.handle.runtime(), LOOK, is_ending)?;
            self.react_in_app(violation, ticket);
            return Some(());
        };
        match server.next_finding(LOOK, is_ending)? {
            Finding::Violation(violation, blame) => self.react_in_server(violation, blame),
            Finding::Warning(warning) => self.handle.0.outbox.send(Report::Warning(warning)),
        }
        Some(())
    }

    fn react_in_app(&mut self, violation: Violation<'static>, ticket: u64) {
        let shared = &self.handle.0;
        let owner =
            shared.registry.with(|registry| registry.owner(ticket)).or(shared.app.get().map(|app| app.pid));
        let send = |signal| owner.into_iter().for_each(|owner| self.handle.signal_process(owner, signal));
        let is_first = self.reactor.react_for(violation, ticket, (owner, None), send);
        self.report(Report::Violation(violation), is_first);
    }

    /// A violation that belongs to no producer is the command's.
    fn react_in_server(&mut self, violation: Violation<'static>, blame: Option<Blame>) {
        let shared = &self.handle.0;
        let (member, generation) = shared.registry.with(|registry| {
            (blame.and_then(|blame| registry.roster.get(blame.producer).cloned()), registry.generation())
        });
        let app = shared.app.get();
        let pid = member.as_ref().map_or(app.map(|app| app.pid), |member| member.producer.process());
        let send = |signal| match (pid, &member) {
            (Some(pid), _) if app.is_some_and(|app| app.pid == pid) => _ = self.handle.signal(signal),
            (Some(pid), Some(member)) if member.is_connected => _ = signal.send_to(pid),
            _ => {}
        };
        let ticket = generation << 32 | blame.map_or(0, |blame| blame.producer.into());
        let name = member.as_ref().map(|member| Arc::clone(&member.producer.name));
        let is_first = self.reactor.react_for(violation, ticket, (pid, name), send);
        let report = match member.zip(blame) {
            Some((member, blame)) => Report::ViolationOf(violation, member.producer, blame.role),
            None => Report::Violation(violation),
        };
        self.report(report, is_first);
    }

    fn report(&self, report: Report, is_first: bool) {
        if is_first {
            self.handle.0.files.on_first_violation();
            self.handle.0.outbox.force(report);
        } else {
            self.handle.0.outbox.send(report);
        }
    }

    fn tell_losses(&self, told: &mut u64) {
        let (runtime, outbox) = (self.handle.runtime(), &self.handle.0.outbox);
        let lost =
            runtime.dropped_violations() + runtime.dropped_warnings() + outbox.counts.lost.load(Relaxed);
        if let count @ 1.. = lost - std::mem::replace(told, lost) {
            outbox.force(Report::Fault(format!(
                "violations came faster than they could be reported; lost: {count}"
            )));
        }
    }
}
