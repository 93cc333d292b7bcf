//! Mends small disorder in a trace, such as that of buffers from several CPUs.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use rtrv_core::{Duration, Instant, Value};

use crate::{CheckError, Event};

/// The most memory that waiting events may take.
const MAX_BYTES: usize = 256 << 20;

/// An event that has waited its turn. Equal times keep the order of the trace.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Held {
    time: Instant,
    arrival: u64,
    name: Box<str>,
    key: Option<u64>,
    values: Values,
    /// Its line in the trace.
    pub line: u64,
}

/// They play no part in the order, which the arrival has settled.
#[derive(Debug)]
struct Values(Box<[Value]>);

impl PartialEq for Values {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Values {}

impl PartialOrd for Values {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Values {
    fn cmp(&self, _: &Self) -> Ordering {
        Ordering::Equal
    }
}

impl Held {
    /// A copy of `event` that can wait.
    pub fn new(event: Event<'_>) -> Self {
        Self {
            time: event.time,
            arrival: 0,
            name: event.name.into(),
            key: event.key,
            values: Values(event.values.into()),
            line: 0,
        }
    }

    /// The event.
    pub fn event(&self) -> Event<'_> {
        Event::new(self.time, &self.name, self.key).with_values(&self.values.0)
    }

    fn bytes(&self) -> usize {
        size_of::<Self>() + self.name.len() + size_of_val(&*self.values.0)
    }
}

/// Holds each event back until the trace is a window's length past it.
#[derive(Debug)]
pub struct Reorder {
    window: Duration,
    waiting: BinaryHeap<Reverse<Held>>,
    latest: Instant,
    arrivals: u64,
    bytes: usize,
    moved: u64,
}

impl Reorder {
    /// For events that are up to `window` earlier than one before them.
    pub fn new(window: Duration) -> Self {
        Self { window, waiting: BinaryHeap::new(), latest: Instant::ZERO, arrivals: 0, bytes: 0, moved: 0 }
    }

    /// Takes the event on `line`. It fails if that is further out of order than the window.
    pub fn push(&mut self, event: Held, line: u64) -> Result<(), CheckError> {
        if self.latest.since(event.time) > self.window {
            return Err(CheckError::Backwards { previous: self.latest, time: event.time });
        }
        let held = Held { arrival: self.arrivals, line, ..event };
        if self.bytes + held.bytes() > MAX_BYTES {
            return Err(CheckError::Crowded { bytes: MAX_BYTES });
        }
        self.moved += u64::from(held.time < self.latest);
        (self.latest, self.arrivals, self.bytes) =
            (self.latest.max(held.time), self.arrivals + 1, self.bytes + held.bytes());
        self.waiting.push(Reverse(held));
        Ok(())
    }

    /// The earliest event, if none can come before it any more: after a window's length, or `at_end`.
    pub fn pop(&mut self, at_end: bool) -> Option<Held> {
        self.waiting.peek().filter(|first| at_end || self.latest.since(first.0.time) >= self.window)?;
        self.waiting.pop().map(|first| first.0).inspect(|held| self.bytes -= held.bytes())
    }

    /// How many events were out of order.
    pub fn moved(&self) -> u64 {
        self.moved
    }
}
