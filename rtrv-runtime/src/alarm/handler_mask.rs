//! The alarm thread's signal mask while it runs the handler.
//!
//! A program that the handler starts inherits that mask, and `posix_spawn` has no hook to clear it. So the thread
//! blocks only what the application does. Linux gives any other signal to the main thread first.

use rtrv_core::{Duration, Instant};

use crate::os::{self, Mask};

/// An application may block a signal at any time, to take it with `sigwait` or a signalfd.
const REFRESH: Duration = Duration::from_millis(100);

pub(super) struct HandlerMask {
    of_creator: Mask,
    of_main_thread: Mask,
    fresh_until: Instant,
}

impl HandlerMask {
    /// For a thread that the caller is about to start.
    pub(super) fn new() -> Self {
        let of_main_thread = Mask::of_main_thread().unwrap_or(Mask::ALL);
        Self { of_creator: Mask::of_this_thread(), of_main_thread, fresh_until: Instant::ZERO }
    }

    /// It reads a file in /proc, so it comes after the reports that are due.
    pub(super) fn refresh(&mut self) {
        let now = os::now();
        if now >= self.fresh_until {
            self.fresh_until = now + REFRESH;
            self.of_main_thread = Mask::of_main_thread().unwrap_or(self.of_main_thread);
        }
    }

    pub(super) fn during<R>(&self, action: impl FnOnce() -> R) -> R {
        self.of_creator.with(self.of_main_thread).with(Mask::pending()).during(action)
    }
}
