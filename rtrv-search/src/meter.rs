//! What one algorithm has used of its budget, and why it stops.

use rtrv_compiler::system::Fault;

use crate::Limit;
use crate::pacer::Pace;
use crate::space::Move;

/// A growing list or table has up to twice the room that it needs, and its old room too while it grows.
pub(crate) const GROWTH: usize = 4;

/// Why an algorithm ends.
pub(crate) enum Halt {
    /// A path to the goal that a run in whole nanoseconds can take.
    Found(Vec<Move>),
    /// Every reachable zone has been seen, and none meets the goal.
    Exhausted {
        zones: u64,
    },
    /// Every reachable zone has been seen, but some path to the goal did not stand up to a replay.
    Doubtful,
    /// Nothing is left to try, though not everything has been seen.
    GaveUp,
    Spent(Limit),
    /// Another algorithm has decided first.
    Overtaken,
    Fault(Fault),
}

pub(crate) type Flow<T> = Result<T, Halt>;

impl Halt {
    pub(crate) fn is_decisive(&self) -> bool {
        matches!(self, Self::Found(_) | Self::Exhausted { .. } | Self::Doubtful | Self::Fault(_))
    }
}

impl From<Fault> for Halt {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

pub(crate) struct Meter<'a> {
    pub expansions: u64,
    pub max_expansions: Option<u64>,
    pub bytes: usize,
    max_bytes: usize,
    lane: Option<Pace<'a>>,
}

impl<'a> Meter<'a> {
    pub(crate) fn new(max_expansions: Option<u64>, max_bytes: usize, lane: Option<Pace<'a>>) -> Self {
        Self { expansions: 0, max_expansions, bytes: 0, max_bytes, lane }
    }

    /// Counts a state whose steps are listed, for the first time or again.
    pub(crate) fn expand(&mut self) -> Flow<()> {
        if self.max_expansions == Some(self.expansions) {
            return Err(Halt::Spent(Limit::States));
        }
        self.expansions += 1;
        self.work(1)
    }

    /// Counts operations on nodes, which keeps the algorithms of a portfolio in step.
    pub(crate) fn work(&mut self, operations: u64) -> Flow<()> {
        self.lane.as_mut().map_or(Ok(()), |lane| lane.advance(operations, self.expansions))
    }

    pub(crate) fn hold(&mut self, bytes: usize) -> Flow<()> {
        self.bytes = self.bytes.saturating_add(bytes);
        if self.bytes > self.max_bytes { Err(Halt::Spent(Limit::Memory)) } else { Ok(()) }
    }

    /// Leaves the race.
    pub(crate) fn finish(self, halt: &Halt) -> u64 {
        if let Some(lane) = self.lane.filter(|_| halt.is_decisive()) {
            lane.decide();
        }
        self.expansions
    }

    /// Runs `job`, and then releases what it held.
    pub(crate) fn briefly<T>(&mut self, job: impl FnOnce(&mut Self) -> T) -> T {
        let bytes = self.bytes;
        let result = job(self);
        self.bytes = bytes;
        result
    }
}
