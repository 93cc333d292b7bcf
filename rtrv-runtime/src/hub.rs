//! What a runtime's monitors, its alarm side and its readers have in common.

use std::collections::LinkedList;

use rtrv_core::engine::{NEVER, off_the_fast_path};
use rtrv_core::{Instant, Violation, Warning};

use crate::Error;
use crate::os::{self, Signal, Waiter};
use crate::protocol::{Bell, Watch};
use crate::queue::Queue;
use crate::sync::{Acquire, AtomicU64, Lock, Relaxed};

/// What tells the time and runs the scans.
pub(crate) enum Driver {
    /// CLOCK_MONOTONIC, and the alarm thread asleep in this.
    Thread(Waiter),
    /// This many nanoseconds, and whoever advances them.
    Manual(AtomicU64),
}

pub(crate) struct Hub {
    pub driver: Driver,
    pub bell: Bell,
    pub violations: Queue<Violation<'static>>,
    pub warnings: Queue<Warning<'static>>,
    /// Notified for each violation queued.
    pub news: Signal,
    /// Linked, so that nothing is allocated or freed while the alarm thread may be waiting for the lock.
    watches: Lock<LinkedList<(u64, Watch)>>,
    next_ticket: AtomicU64,
}

impl Hub {
    pub fn new(driver: Driver, queue_capacity: usize) -> Result<Self, Error> {
        Error::check("the queue capacity", queue_capacity, 1, 1 << 20)?;
        Ok(Self {
            driver,
            bell: Bell::new(),
            violations: Queue::new(queue_capacity as u32)?,
            warnings: Queue::new(queue_capacity as u32)?,
            news: Signal::default(),
            watches: Lock::new(LinkedList::new())?,
            next_ticket: AtomicU64::new(0),
        })
    }

    #[inline(always)]
    pub fn now(&self) -> Instant {
        match &self.driver {
            Driver::Thread(_) => os::now(),
            Driver::Manual(nanos) => {
                off_the_fast_path();
                // TIME, acquire: pairs with `ManualClock::set`.
                Instant::from_nanos(nanos.load(Acquire))
            }
        }
    }

    pub fn waiter(&self) -> Option<&Waiter> {
        match &self.driver {
            Driver::Thread(waiter) => Some(waiter),
            Driver::Manual(_) => None,
        }
    }

    pub fn report(&self, build: impl FnOnce() -> Violation<'static>) {
        if self.violations.push(build) {
            self.news.notify();
        }
    }

    /// Reports every miss that is due, and returns when to scan again.
    pub fn scan(&self) -> u64 {
        self.watches.with(|watches| {
            let (now, mut report) = (self.now(), |miss| self.report(|| miss));
            watches.iter_mut().map(|(_, watch)| watch.scan(now, &mut report)).min().unwrap_or(NEVER)
        })
    }

    /// Waits for a scan in progress, so that what it has claimed is in the queue.
    pub fn finish_scan(&self) {
        self.watches.with(|_| ());
    }

    /// Has `watch` scanned until the ticket returned is given to [`remove`](Self::remove).
    pub fn add(&self, watch: Watch) -> u64 {
        let ticket = self.next_ticket.fetch_add(1, Relaxed);
        let mut node = LinkedList::from([(ticket, watch)]);
        self.watches.with(|watches| watches.append(&mut node));
        ticket
    }

    pub fn remove(&self, ticket: u64) {
        let node = self.watches.with(|watches| {
            let position = watches.iter().position(|&(other, _)| other == ticket)?;
            let mut node = watches.split_off(position);
            watches.append(&mut node.split_off(1));
            Some(node)
        });
        drop(node);
    }
}
