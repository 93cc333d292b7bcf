//! A monitor that several threads feed.

use std::fmt;
use std::sync::Arc;

use rtrv_core::{Acceptance, Duration, Instant, Outcome, Value, Verdict};

use super::handle::Monitor;
use crate::Error;
use crate::observe::Observer;
use crate::spec::{EventId, SpecEvent};
use crate::sync::Lock;

/// A [`Monitor`] under a priority-inheritance lock. Clones are handles to the same one.
///
/// The clock is read inside the lock, so events count in the order of their times. A thread that waits lends
/// its priority to the holder, and waits for one call at most for each thread ahead of it.
pub struct Shared<E = EventId>(Arc<Lock<Monitor<E>>>, Observer);

/// Gives [`Shared`] the methods of [`Monitor`], each with its answer for a forked child that finds the lock held.
macro_rules! locked {
    ($($name:ident($($argument:ident: $type:ty),*) $(-> $result:ty = $orphaned:expr)?;)*) => {$(
        #[doc = concat!("[`Monitor::", stringify!($name), "`], under the lock.")]
        #[inline]
        pub fn $name(&self, $($argument: $type),*) $(-> $result)? {
            self.0.try_with(|monitor| monitor.$name($($argument),*)).unwrap_or({ $($orphaned)? })
        }
    )*};
}

impl<E: SpecEvent> Shared<E> {
    /// Puts a monitor under a lock.
    pub fn new(monitor: Monitor<E>) -> Result<Self, Error> {
        let observer = monitor.observer();
        Ok(Self(Arc::new(Lock::new(monitor)?), observer))
    }

    /// [`Monitor::observer`]. It takes no lock.
    pub fn observer(&self) -> Observer {
        self.1.clone()
    }

    /// [`Monitor::sleep_until`]. It holds the lock only before the sleep.
    pub fn sleep_until(&self, instant: Instant) {
        self.0.try_with(|monitor| monitor.before_sleep(instant));
        self.1.0.state.sleep_until(instant);
    }

    locked! {
        event(event: E) -> Outcome = Outcome::Ignored;
        event_keyed(event: E, key: u64) -> Outcome = Outcome::Ignored;
        event_at(event: E, key: Option<u64>, stamp: Instant) -> Outcome = Outcome::Ignored;
        event_with(event: E, key: Option<u64>, stamp: Option<Instant>, values: impl IntoIterator<Item = Value, IntoIter: Clone>) -> Outcome = Outcome::Ignored;
        start();
        pause();
        resume();
        reset();
        stop();
        release(key: u64);
        verdict() -> Verdict = Verdict::Unwatched;
        time_left(key: Option<u64>) -> Option<Duration> = None;
        acceptance(event: E, key: Option<u64>) -> Acceptance = Acceptance::Unwatched;
    }
}

impl<E> Clone for Shared<E> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0), self.1.clone())
    }
}

impl<E> fmt::Debug for Shared<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Shared").finish_non_exhaustive()
    }
}
