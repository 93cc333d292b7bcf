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
        let (mut fed, mut reorder) = (Fed::default(), self.reorder.map(Reorder::new));
        let last = self.until.map(|until| until + self.reorder.unwrap_or_default());
        let mut check = |event: Event<'_>, line: u64, fed: Fed| {
            let mut found = checker.event(event).map_err(|error| FeedError::Check(line, error))?;
            let flow = found.try_for_each(|finding| report(&finding, line, fed));
            flow.break_value().map_or(Ok(()), |value| Err(FeedError::Stopped(value)))
        };
        while let Some((item, line)) = trace.next_with_line().map_err(FeedError::Read)? {
            match (item, &mut reorder) {
                (Item::Lost(count), _) => {
                    fed.gaps += 1;
                    fed.lost_events = fed.lost_events.saturating_add(count.unwrap_or(0));
                }
                (Item::Event(event), _) if last.is_some_and(|last| event.time > last) => break,
                (Item::Event(event), None) => check(event, line, fed)?,
                (Item::Event(event), Some(reorder)) => {
                    reorder.push(Held::new(event), line).map_err(|error| FeedError::Check(line, error))?;
                    std::iter::from_fn(|| reorder.pop(false))
                        .try_for_each(|held| check(held.event(), held.line, fed))?;
                }
            }
        }
        if let Some(mut reorder) = reorder {
            std::iter::from_fn(|| reorder.pop(true))
                .try_for_each(|held| check(held.event(), held.line, fed))?;
            fed.moved = reorder.moved();
        }
        Ok(fed)
    }
}
