//! The runtime's state: what its monitors, its alarm side and its readers have in common.

use std::collections::{BTreeMap, LinkedList};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use rtrv_core::internal::off_the_fast_path;
use rtrv_core::{Duration, Instant, Violation, Warning};

use super::handler::Handler;
use super::queue::{Queue, Reserve};
use crate::Error;
use crate::os::{self, Origin, Signal, Waiter};
use crate::protocol::{Plan, Region, Reporter, Scanner, Status};
use crate::sync::{Acquire, AtomicBool, AtomicU64, Lock, Relaxed, SeqCst, fence};

/// What tells the time.
pub(crate) enum Clock {
    /// CLOCK_MONOTONIC, and the alarm side asleep in this.
    Real(Waiter),
    /// This many nanoseconds, and whoever advances them.
    Manual(AtomicU64),
}

/// A violation, with the ticket of the monitors that it came from.
type Ticketed = (Violation<'static>, u64);

/// What a supervisor has found out for itself about one spec's monitors.
pub(crate) struct Ledger {
    pub is_damaged: AtomicBool,
    /// For each monitor. An application that is stopped or dead counts no misses.
    pub violations: Box<[AtomicU64]>,
}

/// Where the reports of one spec's monitors go.
#[derive(Clone)]
pub(crate) struct Reports {
    pub state: Arc<RuntimeState>,
    /// It names those monitors in their runtime.
    pub ticket: u64,
    reserve: Arc<Reserve<Ticketed>>,
    ledger: Option<Arc<Ledger>>,
}

/// Judges the held events whose grace period has ended by an instant.
type Flush = Box<dyn Fn(Instant) + Send>;

/// More work for each round of the alarm side. It returns when it must be called again.
pub(crate) type Task = Arc<dyn Fn(&RuntimeState) -> u64 + Send + Sync>;

struct Watched {
    scanner: Scanner,
    reports: Reports,
    flush: Option<Flush>,
}

type Regions = BTreeMap<u64, (Region, Option<Arc<Ledger>>)>;

pub(crate) struct RuntimeState {
    pub clock: Clock,
    pub origin: Origin,
    pub poll_period: Option<Duration>,
    pub handler: Handler,
    pub violations: Queue<Ticketed>,
    pub warnings: Queue<Warning<'static>>,
    /// Notified for each report queued; when polling, at the next poll.
    pub news: Signal,
    news_held_back: AtomicBool,
    /// Whether the alarm side wants a kick for a report. Only it writes this.
    listening: AtomicBool,
    /// Linked, so that nothing is allocated or freed while the alarm thread may be waiting for the lock.
    watched: Lock<LinkedList<Watched>>,
    /// The same monitors, for threads that must not hold the alarm thread up.
    regions: Mutex<Regions>,
    pub task: OnceLock<Task>,
    next_ticket: AtomicU64,
    reports: AtomicU64,
}

impl Reports {
    pub(crate) fn new(
        state: &Arc<RuntimeState>,
        region: &Region,
        ledger: Option<Arc<Ledger>>,
    ) -> Result<Self, Error> {
        let ticket = state.next_ticket.fetch_add(1, Relaxed);
        let tables: Vec<_> = region.programs().iter().map(|program| program.table).collect();
        let unpack = move |words: &mut dyn Iterator<Item = u64>| {
            Some((Violation::unpack(*tables.get(words.next()? as usize)?, words)?, ticket))
        };
        let reserve =
            state.violations.reserve(region.sources(), 1 + region.widest_violation(), Box::new(unpack))?;
        Ok(Self { state: Arc::clone(state), ticket, reserve, ledger })
    }

    /// Has `scanner` run until [`unwatch`](Self::unwatch). `flush` goes before it when an event is held.
    pub(crate) fn watch(&self, scanner: Scanner, flush: Option<Flush>) {
        self.state.regions().insert(self.ticket, (scanner.region.clone(), self.ledger.clone()));
        let mut node = LinkedList::from([Watched { scanner, reports: self.clone(), flush }]);
        self.state.watched.with(|watched| watched.append(&mut node));
    }

    /// Waits for a scan in progress, and gives the scanner back.
    pub(crate) fn unwatch(&self) -> Option<Scanner> {
        let mut node = self.state.watched.try_with(|watched| {
            let position = watched.iter().position(|other| other.reports.ticket == self.ticket)?;
            let mut node = watched.split_off(position);
            watched.append(&mut node.split_off(1));
            Some(node)
        })??;
        // In a forked child, a thread that is not there may hold this lock.
        if !self.state.origin.is_inherited() {
            self.state.regions().remove(&self.ticket);
        }
        node.pop_front().map(|watched| watched.scanner)
    }
}

impl Reporter for Reports {
    fn violation(&self, source: usize, violation: Violation<'static>) {
        let (state, monitor) = (&*self.state, violation.monitor_index());
        state.reports.fetch_add(1, Relaxed);
        self.ledger
            .as_ref()
            .and_then(|ledger| ledger.violations.get(monitor))
            .map(|count| count.fetch_add(1, Relaxed));
        let packed = [monitor as u64].into_iter().chain(violation.pack());
        if state.violations.push_from(&self.reserve, source, (violation, self.ticket), packed) {
            state.announce(true);
        }
    }

    fn warning(&self, warning: Warning<'static>) {
        if self.state.warnings.push(warning) {
            // A handler takes no warnings, so then nobody would be there to read it.
            self.state.announce(!self.state.handler.is_set());
        }
    }
}

impl RuntimeState {
    pub(crate) fn new(
        clock: Clock,
        poll_period: Option<Duration>,
        queue_capacity: usize,
    ) -> Result<Self, Error> {
        Error::check("the queue capacity", queue_capacity, 1, 1 << 20)?;
        Ok(Self {
            clock,
            origin: Origin::here(),
            poll_period,
            handler: Handler::new()?,
            reports: AtomicU64::new(0),
            violations: Queue::new(queue_capacity as u32)?,
            warnings: Queue::new(queue_capacity as u32)?,
            news: Signal::default(),
            news_held_back: AtomicBool::new(false),
            listening: AtomicBool::new(false),
            watched: Lock::new(LinkedList::new())?,
            regions: Mutex::default(),
            task: OnceLock::new(),
            next_ticket: AtomicU64::new(0),
        })
    }

    #[inline(always)]
    pub(crate) fn now(&self) -> Instant {
        match &self.clock {
            Clock::Real(_) => os::now(),
            Clock::Manual(nanos) => {
                off_the_fast_path();
                // TIME, acquire: pairs with `ManualClock::set`.
                Instant::from_nanos(nanos.load(Acquire))
            }
        }
    }

    pub(crate) fn waiter(&self) -> Option<&Waiter> {
        match &self.clock {
            Clock::Real(waiter) => Some(waiter),
            Clock::Manual(_) => None,
        }
    }

    /// Wakes the alarm side, or cuts its next wait short.
    pub(crate) fn kick(&self) {
        self.waiter().map(Waiter::kick);
    }

    /// Tells the readers of a report, and perhaps the alarm side if that is listening.
    fn announce(&self, to_listener: bool) {
        if self.poll_period.is_some() {
            return self.news_held_back.store(true, SeqCst);
        }
        self.news.notify();
        // LISTEN: pairs with `listen`. Either we see the listener, or it sees the report.
        fence(SeqCst);
        if to_listener && self.listening.load(Relaxed) {
            self.kick();
        }
    }

    /// How many violations there have been, queued or dropped.
    pub(crate) fn reports(&self) -> u64 {
        self.reports.load(Relaxed)
    }

    fn regions(&self) -> MutexGuard<'_, Regions> {
        self.regions.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether some monitor is started, and every contract holds. It visits every key.
    pub(crate) fn is_healthy(&self) -> bool {
        let all: Vec<_> = self.regions().values().cloned().collect();
        let holds = |(region, ledger): &(Region, Option<Arc<Ledger>>)| {
            !ledger.as_ref().is_some_and(|ledger| ledger.is_damaged.load(Relaxed))
                && region.holds(self.now().as_nanos())
        };
        all.iter().any(|(region, _)| region.status() != Status::Stopped) && all.iter().all(holds)
    }

    /// Asks for a kick at the next report. Returns false, and does not ask, if a violation is queued already.
    pub(super) fn listen(&self) -> bool {
        self.listening.store(true, Relaxed);
        // LISTEN.
        fence(SeqCst);
        let is_quiet = self.violations.is_empty();
        self.listening.store(is_quiet, Relaxed);
        is_quiet
    }

    pub(super) fn stop_listening(&self) {
        self.listening.store(false, Relaxed);
    }

    /// Wakes the readers on behalf of events, which must not enter the kernel when polling.
    pub(super) fn pass_on_news(&self) {
        if self.news_held_back.swap(false, SeqCst) {
            self.news.notify();
        }
    }

    /// Gives the oldest violation to the handler. Returns whether there were both.
    pub(super) fn handle_one(&self) -> bool {
        self.handler.call(|| self.violations.pop().map(|(violation, _)| violation))
    }

    /// The oldest violation, unless it is a handler's to take.
    pub(crate) fn pop_unhandled(&self) -> Option<Violation<'static>> {
        if self.handler.is_set() { None } else { self.violations.pop().map(|(violation, _)| violation) }
    }

    /// Makes every report that is due, from any thread. Returns when the next may be.
    pub(crate) fn scan(&self) -> u64 {
        self.visit(|scanner, now, reports| scanner.scan(now, reports)).wake_at
    }

    /// A round of the alarm side, which will be back by `latest`. See [`Scanner::round`].
    pub(super) fn round(&self, latest: u64) -> Plan {
        let plan = self.visit(|scanner, now, reports| scanner.round(now, latest, reports));
        let latest = self.task.get().map_or(latest, |task| task(self).min(latest));
        Plan { wake_at: plan.wake_at.min(latest), ..plan }
    }

    fn visit(&self, scan: impl Fn(&mut Scanner, Instant, &Reports) -> Plan) -> Plan {
        let mut plan = Plan::IDLE;
        self.watched.try_with(|watched| {
            let now = self.now();
            for Watched { scanner, reports, flush } in watched {
                if let Some(flush) = flush.as_ref().filter(|_| scanner.region.held_until() <= now.as_nanos())
                {
                    flush(now);
                }
                plan = plan.min(scan(scanner, now, reports));
            }
        });
        plan
    }

    /// Waits for a scan in progress, so that what it has claimed is in the queue.
    pub(crate) fn finish_scan(&self) {
        self.watched.try_with(|_| ());
    }
}
