//! What a runtime's monitors, its alarm side and its readers have in common.

use std::collections::LinkedList;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use rtrv_core::engine::{NEVER, off_the_fast_path};
use rtrv_core::{Duration, Instant, Violation, Warning};

use crate::handler::Handler;
use crate::observer::Observed;
use crate::os::{self, Origin, Signal, Waiter, Words};
use crate::protocol::{Bell, Watch};
use crate::queue::Queue;
use crate::sync::{Acquire, AtomicBool, AtomicU64, Lock, Relaxed, SeqCst, fence};
use crate::{Error, Observer};

/// What tells the time.
pub(crate) enum Clock {
    /// CLOCK_MONOTONIC, and the alarm side asleep in this.
    Real(Waiter),
    /// This many nanoseconds, and whoever advances them.
    Manual(AtomicU64),
}

/// When the alarm side has work next.
#[derive(Clone, Copy)]
pub(crate) struct Plan {
    pub wake_at: u64,
    /// The earliest deadline seen. It may wake sooner, for deadlines that do not exist yet.
    pub deadline: u64,
}

impl Plan {
    pub const IDLE: Self = Self { wake_at: NEVER, deadline: NEVER };
}

pub(crate) struct Hub {
    pub clock: Clock,
    pub origin: Origin,
    pub poll_period: Option<Duration>,
    pub handler: Handler,
    pub bell: Bell,
    /// In a supervisor, the bell that its application reads.
    pub shared_bell: Option<Bell<Words>>,
    pub violations: Queue<Violation<'static>>,
    pub warnings: Queue<Warning<'static>>,
    /// Notified for each violation queued; when polling, at the next poll.
    pub news: Signal,
    news_held_back: AtomicBool,
    /// Whether the alarm side wants a kick for a report. Only it writes this.
    listening: AtomicBool,
    /// Linked, so that nothing is allocated or freed while the alarm thread may be waiting for the lock.
    watches: Lock<LinkedList<(u64, Watch)>>,
    next_ticket: AtomicU64,
    reports: AtomicU64,
    observed: Mutex<Vec<Weak<Observed>>>,
}

impl Hub {
    pub fn new(clock: Clock, poll_period: Option<Duration>, queue_capacity: usize) -> Result<Self, Error> {
        Error::check("the queue capacity", queue_capacity, 1, 1 << 20)?;
        Ok(Self {
            clock,
            origin: Origin::here(),
            poll_period,
            handler: Handler::new()?,
            bell: Bell::new(),
            shared_bell: None,
            reports: AtomicU64::new(0),
            observed: Mutex::default(),
            violations: Queue::new(queue_capacity as u32)?,
            warnings: Queue::new(queue_capacity as u32)?,
            news: Signal::default(),
            news_held_back: AtomicBool::new(false),
            listening: AtomicBool::new(false),
            watches: Lock::new(LinkedList::new())?,
            next_ticket: AtomicU64::new(0),
        })
    }

    #[inline(always)]
    pub fn now(&self) -> Instant {
        match &self.clock {
            Clock::Real(_) => os::now(),
            Clock::Manual(nanos) => {
                off_the_fast_path();
                // TIME, acquire: pairs with `ManualClock::set`.
                Instant::from_nanos(nanos.load(Acquire))
            }
        }
    }

    pub fn waiter(&self) -> Option<&Waiter> {
        match &self.clock {
            Clock::Real(waiter) => Some(waiter),
            Clock::Manual(_) => None,
        }
    }

    pub fn report(&self, build: impl FnOnce() -> Violation<'static>) {
        self.reports.fetch_add(1, Relaxed);
        if !self.violations.push(build) {
            return;
        }
        if self.poll_period.is_some() {
            self.news_held_back.store(true, SeqCst);
        } else {
            self.news.notify();
            self.kick_listener();
        }
    }

    /// How many violations there have been, queued or dropped.
    pub fn reports(&self) -> u64 {
        self.reports.load(Relaxed)
    }

    pub fn register(&self, observed: &Arc<Observed>) {
        let mut all = self.observed.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(observed));
    }

    /// A view of every monitor that is still there.
    pub fn observers(&self) -> Vec<Observer> {
        let all = self.observed.lock().unwrap_or_else(PoisonError::into_inner);
        all.iter().filter_map(Weak::upgrade).map(Observer).collect()
    }

    pub fn warn(&self, warning: Warning<'static>) {
        // A handler takes no warnings, so then nobody would be there to read it.
        if self.warnings.push(|| warning) && self.poll_period.is_none() && !self.handler.is_set() {
            self.kick_listener();
        }
    }

    fn kick_listener(&self) {
        // LISTEN: pairs with `listen`. Either we see the listener, or it sees the report.
        fence(SeqCst);
        if self.listening.load(Relaxed) {
            self.waiter().map(Waiter::kick);
        }
    }

    /// Asks for a kick at the next report. Returns false, and does not ask, if a violation is queued already.
    pub fn listen(&self) -> bool {
        self.listening.store(true, Relaxed);
        // LISTEN.
        fence(SeqCst);
        let is_quiet = self.violations.is_empty();
        self.listening.store(is_quiet, Relaxed);
        is_quiet
    }

    pub fn stop_listening(&self) {
        self.listening.store(false, Relaxed);
    }

    /// Wakes the readers on behalf of events, which must not enter the kernel when polling.
    pub fn pass_on_news(&self) {
        if self.news_held_back.swap(false, SeqCst) {
            self.news.notify();
        }
    }

    /// Gives the oldest violation to the handler. Returns whether there were both.
    pub fn handle_one(&self) -> bool {
        self.handler.call(|| self.violations.pop())
    }

    /// The oldest violation, unless it is a handler's to take.
    pub fn pop_unhandled(&self) -> Option<Violation<'static>> {
        if self.handler.is_set() { None } else { self.violations.pop() }
    }

    /// Reports every miss that is due, and returns when to scan again.
    pub fn scan(&self) -> u64 {
        self.survey().wake_at
    }

    /// Like [`scan`](Self::scan), with the whole plan.
    pub fn survey(&self) -> Plan {
        let mut plan = Plan::IDLE;
        self.watches.try_with(|watches| {
            let (now, mut report) = (self.now(), |miss| self.report(|| miss));
            for (_, watch) in watches {
                plan.wake_at = plan.wake_at.min(watch.scan(now, &mut report));
                plan.deadline = plan.deadline.min(watch.deadline);
            }
        });
        plan
    }

    /// Waits for a scan in progress, so that what it has claimed is in the queue.
    pub fn finish_scan(&self) {
        self.watches.try_with(|_| ());
    }

    /// Has `watch` scanned until the ticket returned is given to [`remove`](Self::remove).
    pub fn add(&self, watch: Watch) -> u64 {
        let ticket = self.next_ticket.fetch_add(1, Relaxed);
        let mut node = LinkedList::from([(ticket, watch)]);
        self.watches.with(|watches| watches.append(&mut node));
        ticket
    }

    pub fn remove(&self, ticket: u64) {
        let node = self.watches.try_with(|watches| {
            let position = watches.iter().position(|&(other, _)| other == ticket)?;
            let mut node = watches.split_off(position);
            watches.append(&mut node.split_off(1));
            Some(node)
        });
        drop(node);
    }
}
