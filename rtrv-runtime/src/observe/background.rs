//! An ordinary thread for work that may allocate and block.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;

use rtrv_core::Duration;

use crate::Error;
use crate::os::{self, Origin, Signal};

/// Tells a background thread to finish.
#[derive(Default)]
pub(crate) struct Ending {
    is_due: AtomicBool,
    signal: Signal,
}

impl Ending {
    pub(crate) fn is_due(&self) -> bool {
        self.is_due.load(Ordering::Acquire)
    }

    /// Sleeps, and returns early and true if the end comes.
    pub(crate) fn comes_within(&self, span: Duration) -> bool {
        self.signal.wait(os::now() + span, || self.is_due().then_some(())).is_some()
    }
}

/// Ends its thread when dropped, and waits for it.
pub(crate) struct BackgroundThread {
    ending: Arc<Ending>,
    thread: Option<JoinHandle<()>>,
    origin: Origin,
}

impl BackgroundThread {
    /// The thread takes no signals, and neither the caller's real-time policy nor its pinning.
    pub(crate) fn spawn(name: &str, work: impl FnOnce(&Ending) + Send + 'static) -> Result<Self, Error> {
        let ending = Arc::new(Ending::default());
        let shared = Arc::clone(&ending);
        let run = move || {
            os::become_ordinary();
            work(&shared);
        };
        Ok(Self { ending, thread: Some(os::spawn(name, run)?), origin: Origin::here() })
    }

    /// Asks it to end, without waiting.
    pub(crate) fn end(&self) {
        self.ending.is_due.store(true, Ordering::Release);
        self.ending.signal.notify();
    }
}

impl Drop for BackgroundThread {
    fn drop(&mut self) {
        let thread = self.thread.take();
        // A forked child has no such thread.
        if self.origin.is_inherited() {
            return std::mem::forget(thread);
        }
        self.end();
        _ = thread.map(JoinHandle::join);
    }
}
