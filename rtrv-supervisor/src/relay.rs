//! The thread that takes violations from the alarm side. It signals the application itself, at the alarm
//! thread's priority, so that this works while the application spins on every CPU.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::JoinHandle;

use rtrv_runtime::{Duration, Violation, thread};

use crate::report::Outbox;
use crate::{Handle, Report, Signal, worker};

/// The violations that can wait for this thread.
pub(crate) const QUEUE_CAPACITY: usize = 4096;
/// How soon it notices that it should end.
const NAP: Duration = Duration::from_millis(50);

pub(crate) struct Relay {
    ending: Arc<AtomicBool>,
    thread: JoinHandle<()>,
}

impl Relay {
    pub fn start(handle: Handle, signal: Option<Signal>, outbox: Outbox) -> io::Result<Self> {
        let ending = Arc::new(AtomicBool::new(false));
        let is_ending = Arc::clone(&ending);
        let thread = worker::spawn("rtrv-relay", move || {
            let runtime = handle.runtime();
            // The alarm thread has just been granted the same.
            _ = runtime.priority().map(thread::set_priority);
            let pass = |violation: Violation<'static>| {
                signal.map(|signal| handle.signal(signal));
                _ = outbox.send(Report::Violation(violation));
            };
            while !is_ending.load(SeqCst) {
                runtime.wait_violation(NAP).map(pass);
            }
            // Bounded, since a process that the application left behind may keep the queue full.
            std::iter::from_fn(|| runtime.pop_violation()).take(QUEUE_CAPACITY).for_each(pass);
        })?;
        Ok(Self { ending, thread })
    }

    /// Asks it to pass on what is queued, and end.
    pub fn finish(&self) {
        self.ending.store(true, SeqCst);
    }

    pub fn is_finished(&self) -> bool {
        self.thread.is_finished()
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.finish();
    }
}
