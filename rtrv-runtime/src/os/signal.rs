//! Waiting for reports, without a lock that a producer would have to take.

use rtrv_core::Instant;

use super::{futex, now};
use crate::sync::{FutexWord, SeqCst};

/// Tells waiting threads that something has changed.
///
/// NEWS: every access is sequentially consistent, so either `notify` sees the waiter or the kernel sees the
/// new count.
#[derive(Default)]
pub(crate) struct Signal {
    count: FutexWord,
    waiters: FutexWord,
}

impl Signal {
    /// It enters the kernel only if a thread is waiting.
    pub(crate) fn notify(&self) {
        self.count.fetch_add(1, SeqCst);
        if self.waiters.load(SeqCst) != 0 {
            futex::wake_all(&self.count);
        }
    }

    /// Tries `poll` now and after each notification, until it gives something or `until` has passed.
    pub(crate) fn wait<T>(&self, until: Instant, mut poll: impl FnMut() -> Option<T>) -> Option<T> {
        loop {
            let (seen, left) = (self.count.load(SeqCst), until.since(now()).as_nanos());
            let found = poll();
            if found.is_some() || left == 0 {
                return found;
            }
            self.waiters.fetch_add(1, SeqCst);
            futex::wait(&self.count, seen, until.as_nanos());
            self.waiters.fetch_sub(1, SeqCst);
        }
    }
}
