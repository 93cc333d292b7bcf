//! A thread that stands in for a descriptor's timerfd.
//!
//! On PREEMPT_RT a timerfd expires in a kernel thread at SCHED_FIFO 1, which the application can hold up. The timed
//! sleep of a real-time thread expires in the interrupt itself.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use rtrv_core::internal::NEVER;

use super::placement::{DEFAULT_PRIORITY, Placement};
use super::thread::AlarmThread;
use crate::Error;
use crate::os::{self, Descriptors, Waiter};
use crate::settings::Settings;

/// It only passes a wake-up on, so it may be above every loop that could be waiting for one.
const PRIORITY: u8 = 99;

/// Tells the thread when to make the descriptor readable.
pub(crate) struct TimerThread {
    waiter: Arc<Waiter>,
    due: Arc<AtomicU64>,
}

impl TimerThread {
    /// The thread takes the highest priority that it may, since a descriptor needs no privileges.
    pub(crate) fn spawn(descriptors: Arc<Descriptors>) -> Result<(Self, AlarmThread, Placement), Error> {
        let (waiter, due) = (Arc::new(Waiter::with_futex()), Arc::new(AtomicU64::new(NEVER)));
        let timer = Self { waiter: Arc::clone(&waiter), due: Arc::clone(&due) };
        let settings = Settings { priority: Some(PRIORITY), allow_degraded: true, ..Settings::default() };
        let to_kick = Arc::clone(&waiter);
        let turn = move || match due.load(SeqCst) {
            instant if instant > os::now().as_nanos() => waiter.wait(instant),
            instant => _ = due.compare_exchange(instant, NEVER, SeqCst, SeqCst).map(|_| descriptors.kick()),
        };
        let (thread, mut placement) =
            AlarmThread::start("rtrv-timer", settings, turn, move || to_kick.kick())?;
        placement.is_denied = placement.priority < Some(DEFAULT_PRIORITY);
        Ok((timer, thread, placement))
    }

    /// A thread that wakes early finds a later instant by itself.
    pub(super) fn set(&self, instant: u64) {
        if instant < self.due.swap(instant, SeqCst) {
            self.waiter.kick();
        }
    }
}
