//! What a supervisor has to tell, and the queue that holds it while the caller is busy.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender};

use nix::unistd::Pid;
use rtrv_runtime::internal::Role;
use rtrv_runtime::{Instant, Violation, Warning};

use crate::app::Ending;

/// So many reports can wait. Beyond that only a monitor's first violation, and the application's end, find room.
const CAPACITY: usize = 1 << 17;

/// What a supervisor has to tell.
#[derive(Debug)]
#[non_exhaustive]
pub enum Report {
    /// A contract was broken.
    Violation(Violation<'static>),
    /// In a server: a contract was broken, and this producer had this part in it.
    ViolationOf(Violation<'static>, Producer, Role),
    /// In a server: a `warn` edge was taken.
    Warning(Warning<'static>),
    /// A producer has come or gone, which was noticed at this instant.
    Producer(Producer, Passage, Instant),
    /// The process with this ID asked for a control operation at this instant. It was carried out, or else why not.
    Control(String, u32, Instant, Result<(), String>),
    /// The process that was started has ended, which was noticed at this instant.
    Ended(Ending, Instant),
    /// Another process that had attached, with this process ID, has ended.
    ProcessEnded(u32, Ending, Instant),
    /// Something is no longer watched, or was lost: violations may go unreported.
    Fault(String),
    /// A reaction or a file has failed, or there is something else that the user should know.
    Notice(String),
}

/// A process that sends events to a server.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Producer {
    /// What it calls itself.
    pub name: Arc<str>,
    /// Its process ID, or zero if the server cannot see that.
    pub pid: u32,
}

impl Producer {
    pub(crate) fn process(&self) -> Option<Pid> {
        (self.pid != 0).then(|| Pid::from_raw(self.pid.cast_signed()))
    }
}

impl fmt::Display for Producer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "producer `{}` (process {})", self.name, self.pid)
    }
}

/// How a producer has come or gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Passage {
    /// Its events count from now on.
    Connected,
    /// It has dropped its handle, or called `exit`.
    Left,
    /// It has gone without either.
    Died(Ending),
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
    pub counts: Arc<Counts>,
}

pub(crate) struct Inbox(Receiver<Option<Report>>, Arc<Counts>);

pub(crate) fn channel() -> (Outbox, Inbox) {
    let ((sender, receiver), counts) = (mpsc::channel(), Arc::default());
    (Outbox { sender, counts: Arc::clone(&counts) }, Inbox(receiver, counts))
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
        self.counts
            .violations
            .fetch_add(matches!(report, Report::Violation(_) | Report::ViolationOf(..)).into(), Relaxed);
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
