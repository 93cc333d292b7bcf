//! The course of one supervised run: watch, linger, and wind up.

use std::sync::atomic::Ordering::Relaxed;

use rtrv_runtime::{Duration, Instant, Kind, Violation};

use crate::files::{Recordings, recordings};
use crate::hook::Hook;
use crate::{Ending, Report, Supervisor};

/// How often faults are looked for, and losses summed up.
const LOOK: Duration = Duration::from_millis(100);
/// How often the end of a wait is looked for.
const GLANCE: Duration = Duration::from_millis(5);
/// How long the commands run on violations may hold the end up.
const HOOK_PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct Run<'s, R> {
    supervisor: &'s Supervisor,
    report: R,
    ended: Option<(Ending, Instant)>,
    /// Deadlines after this are not held against an application that is gone.
    cutoff: Instant,
    next_look: Instant,
    has_violations: bool,
    /// The dropped violations that have been told.
    dropped: u64,
    /// The runs of the hook that found no room, and have not been told.
    skipped: u64,
}

impl<'s, R: FnMut(Report)> Run<'s, R> {
    pub fn new(supervisor: &'s Supervisor, report: R) -> Self {
        Self {
            supervisor,
            report,
            ended: None,
            cutoff: Instant::MAX,
            next_look: Instant::ZERO,
            has_violations: false,
            dropped: 0,
            skipped: 0,
        }
    }

    pub fn until_the_end(mut self) -> Ending {
        let (ending, time) = loop {
            self.attend(LOOK);
            if let Some(ended) = self.ended {
                break ended;
            }
        };
        let shared = &self.supervisor.handle.0;
        if shared.app.ended_on_purpose(ending) {
            self.cutoff = time;
        } else {
            self.linger(time + self.supervisor.linger);
        }
        self.wind_up();
        ending
    }

    fn now(&self) -> Instant {
        self.supervisor.handle.runtime().now()
    }

    /// Waits while a deadline is to come by `limit`.
    fn linger(&mut self, limit: Instant) {
        let handle = &self.supervisor.handle;
        handle.0.post.settle();
        while let Some(deadline) = handle.0.post.next_deadline() {
            let now = self.now();
            if deadline > limit || now > limit + LOOK || handle.is_impatient() {
                let left = deadline.since(now);
                return self.notice(format!("not waiting for a deadline that is still {left} away"));
            }
            self.attend(deadline.since(now).clamp(GLANCE, LOOK));
        }
    }

    fn wind_up(&mut self) {
        let Supervisor { handle, relay, files, hook, records, .. } = self.supervisor;
        handle.0.post.settle();
        self.cutoff = self.cutoff.min(self.now());
        let recordings = if *records { recordings(handle, self.cutoff) } else { Recordings::new() };
        relay.finish();
        self.attend_until(|| relay.is_finished());
        self.look();
        if handle.observers().is_empty() {
            self.notice("no monitor ever attached, so nothing was checked".to_owned());
        }
        files.finish(recordings);
        self.attend_until(|| files.is_finished());

        let unfinished = || hook.as_ref().map_or(0, Hook::unfinished);
        let limit = self.now() + HOOK_PATIENCE;
        self.attend_until(|| unfinished() == 0 || handle.is_impatient() || handle.runtime().now() > limit);
        if let count @ 1.. = unfinished() {
            self.notice(format!("not waiting for the command on violations; unfinished runs: {count}"));
        }
    }

    /// Also takes the reports that were sent before `is_done` held.
    fn attend_until(&mut self, is_done: impl Fn() -> bool) {
        while !is_done() {
            self.attend(GLANCE);
        }
        self.supervisor.inbox.try_iter().for_each(|report| self.take(report));
    }

    /// Waits for one report.
    fn attend(&mut self, timeout: Duration) {
        if let Ok(report) = self.supervisor.inbox.recv_timeout(timeout.into()) {
            self.take(report);
        }
        if self.now() >= self.next_look {
            self.look();
        }
    }

    fn take(&mut self, report: Report) {
        match report {
            Report::Violation(violation) if self.is_too_late(&violation) => return,
            Report::Violation(violation) => self.react(violation),
            Report::Ended(ending, time) => self.ended = Some((ending, time)),
            Report::Fault(_) => _ = self.supervisor.handle.0.faults.fetch_add(1, Relaxed),
            Report::Notice(_) => {}
        }
        (self.report)(report);
    }

    fn is_too_late(&self, violation: &Violation<'_>) -> bool {
        violation.kind() == Kind::Deadline && violation.time() > self.cutoff
    }

    fn react(&mut self, violation: Violation<'static>) {
        if !std::mem::replace(&mut self.has_violations, true) {
            self.supervisor.files.on_first_violation();
        }
        self.skipped += u64::from(self.supervisor.hook.as_ref().is_some_and(|hook| !hook.offer(violation)));
    }

    fn look(&mut self) {
        let handle = &self.supervisor.handle;
        self.next_look = self.now() + LOOK;
        handle.0.post.take_faults().into_iter().for_each(|fault| self.take(Report::Fault(fault)));
        let dropped = handle.runtime().dropped_violations();
        if let count @ 1.. = dropped.saturating_sub(std::mem::replace(&mut self.dropped, dropped)) {
            self.take(Report::Fault(format!(
                "violations came faster than they could be reported; lost: {count}"
            )));
        }
        if let count @ 1.. = std::mem::take(&mut self.skipped) {
            self.notice(format!("the command on violations cannot keep up; runs skipped: {count}"));
        }
    }

    fn notice(&mut self, text: String) {
        self.take(Report::Notice(text));
    }
}
