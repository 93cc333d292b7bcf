//! Checks a trace while it is written, and judges its silence by the host's clock.
//!
//! The trace's present is taken to be its last timestamp, plus the time since that line was read. So the two clocks
//! need not agree, and may drift. What silence leads to is only foreseen, on copies, since delayed lines may come.

use std::io::BufRead;
use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::Instant as HostInstant;

use rtrv_core::{Duration, Instant};
use rustc_hash::FxHashMap;

use super::feed::Feeder;
use crate::{Checker, Fed, Feed, FeedError, Finding, Item, ReadError, Trace, Watch};

/// How often the silence is judged.
const LOOK: Duration = Duration::from_millis(10);
/// Once a pipe has closed no line is on its way, and this share of the grace is left for its writer's exit.
const CLOSING: u64 = 5;

/// What a followed trace leads to.
#[derive(Clone, Copy, Debug)]
pub enum News<'f, 't> {
    /// The trace shows this, at the line if there is one.
    Found(&'f Finding<'t>, Option<u64>),
    /// Silence has led to this, unless lines are still on their way.
    Foreseen(&'f Finding<'t>),
    /// What was foreseen has happened.
    Confirmed(&'f Finding<'t>),
    /// What was foreseen has not.
    Withdrawn(&'f Finding<'t>),
}

/// A finding's monitor, key and time, and its text if it is a warning.
type Identity<'t> = (usize, Option<u64>, Instant, Option<&'t str>);

/// `None` for what an event has caused.
fn identity<'t>(finding: &Finding<'t>) -> Option<Identity<'t>> {
    match finding {
        Finding::Violation { violation: it, index: None, .. } => {
            Some((it.monitor_index(), it.key(), it.time(), None))
        }
        Finding::Warning { warning: it, index: None } => {
            Some((it.monitor_index(), it.key(), it.time(), Some(it.text())))
        }
        _ => None,
    }
}

/// Tells each finding once.
struct Teller<'t, R> {
    report: R,
    foreseen: FxHashMap<Identity<'t>, Finding<'t>>,
}

impl<'t, T, R: FnMut(News<'_, 't>, Fed) -> ControlFlow<T>> Teller<'t, R> {
    fn found(&mut self, finding: &Finding<'t>, line: Option<u64>, fed: Fed) -> ControlFlow<T> {
        let is_known = identity(finding).and_then(|identity| self.foreseen.remove(&identity)).is_some();
        (self.report)(if is_known { News::Confirmed(finding) } else { News::Found(finding, line) }, fed)
    }

    fn foresee(&mut self, findings: &[Finding<'t>], fed: Fed) -> ControlFlow<T> {
        for finding in findings {
            if identity(finding).is_some_and(|identity| self.foreseen.insert(identity, *finding).is_none()) {
                (self.report)(News::Foreseen(finding), fed)?;
            }
        }
        ControlFlow::Continue(())
    }

    /// Withdraws all that was foreseen and is not among `standing`.
    fn keep(&mut self, standing: &[Finding<'t>], fed: Fed) -> ControlFlow<T> {
        let mut others = std::mem::take(&mut self.foreseen);
        self.foreseen =
            standing.iter().filter_map(|finding| others.remove_entry(&identity(finding)?)).collect();
        let mut others: Vec<_> = others.into_values().collect();
        others.sort_by_key(Finding::order);
        others.iter().try_for_each(|finding| (self.report)(News::Withdrawn(finding), fed))
    }
}

struct Follower<'c, 't, R> {
    feed: Feed,
    feeder: Feeder<'c, 't>,
    teller: Teller<'t, R>,
    grace: Duration,
    /// The latest timestamp, and when its first line was read.
    anchor: Option<(Instant, HostInstant)>,
    /// Whether events have been taken since what was foreseen was last held against them.
    is_unsure: bool,
    /// Whether the run has reached its stated end.
    is_complete: bool,
}

fn proceed<T>(flow: ControlFlow<T>) -> Result<(), FeedError<T>> {
    flow.break_value().map_or(Ok(()), |value| Err(FeedError::Stopped(value)))
}

impl<'t, T, R: FnMut(News<'_, 't>, Fed) -> ControlFlow<T>> Follower<'_, 't, R> {
    /// Returns whether to read on.
    fn take(&mut self, item: Item<'_>, line: u64) -> Result<bool, FeedError<T>> {
        if let Item::Event(event) = &item {
            let later = self.anchor.filter(|&(time, _)| time >= event.time);
            (self.anchor, self.is_unsure) = (later.or_else(|| Some((event.time, HostInstant::now()))), true);
        }
        let report = &mut |finding: &_, line, fed| self.teller.found(finding, Some(line), fed);
        self.is_complete |= !self.feeder.take(item, line, report)?;
        Ok(!self.is_complete)
    }

    fn flush(&mut self) -> Result<(), FeedError<T>> {
        self.is_unsure |= self.feed.reorder.is_some();
        self.feeder.flush(&mut |finding, line, fed| self.teller.found(finding, Some(line), fed))
    }

    /// The instant up to which the trace counts as silent, if that is after its last timestamp.
    fn horizon(&self, watch: &Watch) -> Option<Instant> {
        let (time, read) = self.anchor?;
        let wait = std::time::Duration::from(self.grace) + self.feed.reorder.unwrap_or_default().into();
        let horizon =
            time + Duration::from(watch.caught_up()?.checked_duration_since(read)?.checked_sub(wait)?);
        Some(horizon.min(self.feed.until.unwrap_or(Instant::MAX)))
    }

    fn look(&mut self, watch: &Watch) -> Result<(), FeedError<T>> {
        let horizon = self.horizon(watch);
        horizon.map_or(Ok(()), |_| self.flush())?;
        self.withdraw()?;
        let Some(horizon) = horizon else { return Ok(()) };
        self.is_complete |= Some(horizon) == self.feed.until;
        proceed(self.teller.foresee(&self.feeder.checker.foresee(horizon), self.feeder.fed))
    }

    /// Withdraws what the events since the last look have ruled out.
    fn withdraw(&mut self) -> Result<(), FeedError<T>> {
        let last = self.teller.foreseen.values().map(Finding::time).max();
        let Some(last) = last.filter(|_| std::mem::take(&mut self.is_unsure)) else { return Ok(()) };
        proceed(self.teller.keep(&self.feeder.checker.foresee(last), self.feeder.fed))
    }

    fn finish(&mut self, watch: &Watch) -> Result<Fed, FeedError<T>> {
        let has_closed = !watch.ending.load(Relaxed);
        if has_closed {
            self.grace = Duration::from_nanos(self.grace.as_nanos() / CLOSING);
        }
        self.flush()?;
        self.withdraw()?;
        // A signal cuts a stated span short: its rest has not been seen.
        let stated = self.feed.until.filter(|_| self.is_complete || has_closed);
        let standing = self.teller.foreseen.values().map(Finding::time).max();
        let last = stated.or(self.horizon(watch).or(self.anchor.map(|(time, _)| time)).max(standing));
        let last = last.map(|last| last.min(self.feed.until.unwrap_or(Instant::MAX)));
        let fed = self.feeder.fed;
        for finding in last.map(|last| self.feeder.checker.end_at(last)).unwrap_or_default() {
            proceed(self.teller.found(&finding, None, fed))?;
        }
        proceed(self.teller.keep(&[], fed)).map(|()| fed)
    }
}

impl Feed {
    /// Like [`run`](Self::run), for a trace that `watch` belongs to. Silence is judged once it has lasted for `grace`.
    /// `open` may wait for the first lines.
    pub fn follow<'t, T: Send, I: BufRead>(
        self,
        open: impl FnOnce() -> Result<Trace<I>, ReadError>,
        checker: &mut Checker<'t>,
        (watch, grace): (&Watch, Duration),
        report: impl FnMut(News<'_, 't>, Fed) -> ControlFlow<T> + Send,
    ) -> Result<(Fed, Trace<I>), FeedError<T>> {
        let follower = Mutex::new(Follower {
            feed: self,
            anchor: checker.stated_start().map(|start| (start, HostInstant::now())),
            feeder: Feeder::new(self, checker),
            teller: Teller { report, foreseen: FxHashMap::default() },
            grace,
            is_unsure: false,
            is_complete: false,
        });
        let lock = || follower.lock().unwrap_or_else(PoisonError::into_inner);
        let read = || {
            let mut trace = open().map_err(FeedError::Read)?;
            while let Some((item, line)) = trace.next_with_line().map_err(FeedError::Read)? {
                if !lock().take(item, line)? {
                    break;
                }
            }
            Ok(trace)
        };
        let (reading, ended) = mpsc::channel::<()>();
        let judge = move || {
            while ended.recv_timeout(LOOK.into()) == Err(RecvTimeoutError::Timeout) {
                let mut follower = lock();
                let looked = follower.look(watch);
                if looked.is_err() || follower.is_complete {
                    watch.ending.store(true, Relaxed);
                    return looked;
                }
            }
            Ok(())
        };
        let trace = std::thread::scope(|scope| {
            let judge = scope.spawn(judge);
            let trace = read();
            drop(reading);
            judge.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(trace)
        })?;
        let fed = lock().finish(watch)?;
        Ok((fed, trace))
    }
}
