//! The loop that reads a trace, puts its events in order and checks them.

use std::io::BufRead;
use std::ops::ControlFlow;

use rtrv_core::{Duration, Instant};

use crate::{CheckError, Checker, Event, Finding, Held, Item, ReadError, Reorder, Trace};

/// How a trace is given to a checker.
#[derive(Clone, Copy, Debug, Default)]
pub struct Feed {
    /// Events that are up to this much out of order are put in order.
    pub reorder: Option<Duration>,
    /// Reading ends once no event up to this instant can come any more.
    pub until: Option<Instant>,
}

/// What a trace held beside its events.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fed {
    /// How often the tracer says that it lost events.
    pub gaps: u64,
    /// How many it counted in those gaps.
    pub lost_events: u64,
    /// The events that were put in order.
    pub moved: u64,
}

/// Why the loop ended early.
#[derive(Debug)]
pub enum FeedError<T> {
    /// A line cannot be read.
    Read(ReadError),
    /// The event on this line cannot be checked.
    Check(u64, CheckError),
    /// The caller has asked for that.
    Stopped(T),
}

impl Feed {
    /// Gives `report` each finding, with the line of the event that has just been taken and the counts so far.
    pub fn run<'t, T>(
        self,
        trace: &mut Trace<impl BufRead>,
        checker: &mut Checker<'t>,
        mut report: impl FnMut(&Finding<'t>, u64, Fed) -> ControlFlow<T>,
    ) -> Result<Fed, FeedError<T>> {
        let mut feeder = Feeder::new(self, checker);
        while let Some((item, line)) = trace.next_with_line().map_err(FeedError::Read)? {
            if !feeder.take(item, line, &mut report)? {
                break;
            }
        }
        feeder.flush(&mut report)?;
        Ok(feeder.fed)
    }
}

/// What lies between a trace's items and its checker.
pub(super) struct Feeder<'c, 't> {
    pub checker: &'c mut Checker<'t>,
    pub fed: Fed,
    reorder: Option<Reorder>,
    last: Option<Instant>,
}

impl<'c, 't> Feeder<'c, 't> {
    pub(super) fn new(feed: Feed, checker: &'c mut Checker<'t>) -> Self {
        let last = feed.until.map(|until| until + feed.reorder.unwrap_or_default());
        Self { checker, fed: Fed::default(), reorder: feed.reorder.map(Reorder::new), last }
    }

    /// Returns whether to read on.
    #[inline(always)]
    pub(super) fn take<T>(
        &mut self,
        item: Item<'_>,
        line: u64,
        report: &mut impl FnMut(&Finding<'t>, u64, Fed) -> ControlFlow<T>,
    ) -> Result<bool, FeedError<T>> {
        match (item, &mut self.reorder) {
            (Item::Lost(count), _) => {
                self.fed.gaps += 1;
                self.fed.lost_events = self.fed.lost_events.saturating_add(count.unwrap_or(0));
            }
            (Item::Event(event), _) if self.last.is_some_and(|last| event.time > last) => return Ok(false),
            (Item::Event(event), None) => self.check(event, line, report)?,
            (Item::Event(event), Some(reorder)) => {
                reorder.push(Held::new(event), line).map_err(|error| FeedError::Check(line, error))?;
                self.release(false, report)?;
            }
        }
        Ok(true)
    }

    /// Checks all events that wait to be put in order.
    pub(super) fn flush<T>(
        &mut self,
        report: &mut impl FnMut(&Finding<'t>, u64, Fed) -> ControlFlow<T>,
    ) -> Result<(), FeedError<T>> {
        self.release(true, report)?;
        self.fed.moved = self.reorder.as_ref().map_or(0, Reorder::moved);
        Ok(())
    }

    fn release<T>(
        &mut self,
        all: bool,
        report: &mut impl FnMut(&Finding<'t>, u64, Fed) -> ControlFlow<T>,
    ) -> Result<(), FeedError<T>> {
        while let Some(held) = self.reorder.as_mut().and_then(|reorder| reorder.pop(all)) {
            self.check(held.event(), held.line, report)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn check<T>(
        &mut self,
        event: Event<'_>,
        line: u64,
        report: &mut impl FnMut(&Finding<'t>, u64, Fed) -> ControlFlow<T>,
    ) -> Result<(), FeedError<T>> {
        self.checker.at_line(line);
        let has_findings = self.checker.take(event).map_err(|error| FeedError::Check(line, error))?;
        if has_findings { self.pass_on(line, report) } else { Ok(()) }
    }

    #[inline(never)]
    fn pass_on<T>(
        &mut self,
        line: u64,
        report: &mut impl FnMut(&Finding<'t>, u64, Fed) -> ControlFlow<T>,
    ) -> Result<(), FeedError<T>> {
        let fed = self.fed;
        let flow = self.checker.findings().try_for_each(|finding| report(&finding, line, fed));
        flow.break_value().map_or(Ok(()), |value| Err(FeedError::Stopped(value)))
    }
}
