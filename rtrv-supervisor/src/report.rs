//! What a supervisor has to tell, and the queue that holds it while the caller is busy.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender};

use rtrv_runtime::{Instant, Violation};

use crate::app::Ending;

/// So many reports can wait. Beyond that only a monitor's first violation, and the application's end, find room.
const CAPACITY: usize = 1 << 17;

/// What a supervisor has to tell.
#[derive(Debug)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "most reports are violations")]
pub enum Report {
    /// A contract was broken.
    Violation(Violation<'static>),
    /// The process that was started has ended, which was noticed at this instant.
    Ended(Ending, Instant),
    /// Another process that had attached, with this process ID, has ended.
    ProcessEnded(u32, Ending, Instant),
    /// Something is no longer watched, or was lost: violations may go unreported.
    Fault(String),
    /// A reaction or a file has failed, or there is something else that the user should know.
    Notice(String),
}

#[derive(Default)]
pub(crate) struct Counts {
    pub violations: AtomicU64,
    pub faults: AtomicU64,
    /// Reports that found no room.
    pub lost: AtomicU64,
    waiting: AtomicUsize,
}

/// How the supervisor's threads reach the one that reports. Sending never waits.
#[derive(Clone)]
pub(crate) struct Outbox {
    /// `None` is the last message.
    sender: Sender<Option<Report>>,
    counts: Arc<Counts>,
}

pub(crate) struct Inbox(Receiver<Option<Report>>, Arc<Counts>);

pub(crate) fn channel(counts: &Arc<Counts>) -> (Outbox, Inbox) {
    let (sender, receiver) = mpsc::channel();
    (Outbox { sender, counts: Arc::clone(counts) }, Inbox(receiver, Arc::clone(counts)))
}

impl Outbox {
    pub(crate) fn send(&self, report: Report) {
        self.offer(report, self.counts.waiting.load(Relaxed) < CAPACITY);
    }

    /// For a report that must not be lost.
    pub(crate) fn force(&self, report: Report) {
        self.offer(report, true);
    }

    fn offer(&self, report: Report, has_room: bool) {
        self.counts.violations.fetch_add(matches!(report, Report::Violation(_)).into(), Relaxed);
        self.counts.faults.fetch_add(matches!(report, Report::Fault(_)).into(), Relaxed);
        self.counts.lost.fetch_add((!has_room).into(), Relaxed);
        if has_room {
            self.counts.waiting.fetch_add(1, Relaxed);
            _ = self.sender.send(Some(report));
        }
    }

    pub(crate) fn close(&self) {
        _ = self.sender.send(None);
    }
}

impl Iterator for Inbox {
    type Item = Report;

    fn next(&mut self) -> Option<Report> {
        self.0.recv().ok()?.inspect(|_| _ = self.1.waiting.fetch_sub(1, Relaxed))
    }
}
