//! Keeps threads in step by the work that they have done, so that the winner does not depend on their timing.
//!
//! Each lane's work is cut into laps. The lane that decides in the earliest lap wins, and of several the first.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::Limit;
use crate::meter::{Flow, Halt};

/// The laps that a lane may be ahead of the slowest.
const LEAD: u64 = 1;
const FINISHED: u64 = u64::MAX;

#[derive(Clone, Copy, Default)]
struct Position {
    lap: u64,
    expansions: u64,
}

pub(crate) struct Pacer {
    positions: Mutex<Vec<Position>>,
    /// Wakes the lanes that are ahead.
    moved: Condvar,
    /// Wakes the caller of [`wait`](Self::wait).
    finished: Condvar,
    lanes: u64,
    /// The best rank at which a lane has decided.
    decided: AtomicU64,
    is_late: AtomicBool,
}

/// One thread's place in the race. Dropping it, even in a panic, lets the others go on.
pub(crate) struct Pace<'a> {
    pacer: &'a Pacer,
    index: usize,
    lap: u64,
    lap_length: u64,
    done: u64,
    expansions: u64,
}

impl Pacer {
    pub(crate) fn new(lanes: usize) -> Self {
        Self {
            positions: Mutex::new(vec![Position::default(); lanes]),
            moved: Condvar::new(),
            finished: Condvar::new(),
            lanes: lanes as u64,
            decided: AtomicU64::new(u64::MAX),
            is_late: AtomicBool::new(false),
        }
    }

    pub(crate) fn lane(&self, index: usize, lap_length: u64) -> Pace<'_> {
        Pace { pacer: self, index, lap: 0, lap_length, done: 0, expansions: 0 }
    }

    fn positions(&self) -> MutexGuard<'_, Vec<Position>> {
        self.positions.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The expansions so far, or none if every lane finishes within `patience`.
    pub(crate) fn wait(&self, patience: Duration) -> Option<u64> {
        let is_running = |all: &mut Vec<Position>| all.iter().any(|position| position.lap != FINISHED);
        let waited = self.finished.wait_timeout_while(self.positions(), patience, is_running);
        let (mut positions, _) = waited.unwrap_or_else(PoisonError::into_inner);
        is_running(&mut positions).then(|| positions.iter().map(|position| position.expansions).sum())
    }

    /// Stops the lanes, except those that could still beat a decision: they are less than two laps from it.
    pub(crate) fn call_time(&self) {
        self.is_late.store(true, Relaxed);
    }

    pub(crate) fn winner(&self) -> Option<usize> {
        let rank = self.decided.load(Relaxed);
        (rank != u64::MAX).then(|| (rank % self.lanes) as usize)
    }
}

impl Pace<'_> {
    fn rank(&self) -> u64 {
        self.lap * self.pacer.lanes + self.index as u64
    }

    pub(crate) fn advance(&mut self, work: u64, expansions: u64) -> Flow<()> {
        (self.done, self.expansions) = (self.done + work, expansions);
        if self.done >= self.lap_length {
            (self.lap, self.done) = (self.lap + 1, 0);
            let is_ahead =
                |all: &mut Vec<Position>| all.iter().any(|other| other.lap.saturating_add(LEAD) < self.lap);
            drop(self.pacer.moved.wait_while(self.publish(self.lap), is_ahead));
        }
        match self.pacer.decided.load(Relaxed) {
            u64::MAX if self.pacer.is_late.load(Relaxed) => Err(Halt::Spent(Limit::Time)),
            decided if decided < self.rank() => Err(Halt::Overtaken),
            _ => Ok(()),
        }
    }

    fn publish(&self, lap: u64) -> MutexGuard<'_, Vec<Position>> {
        let mut positions = self.pacer.positions();
        let slowest = |all: &[Position]| all.iter().map(|position| position.lap).min();
        let before = slowest(&positions);
        positions[self.index] = Position { lap, expansions: self.expansions };
        if slowest(&positions) != before {
            self.pacer.moved.notify_all();
        }
        positions
    }

    pub(crate) fn decide(&self) {
        self.pacer.decided.fetch_min(self.rank(), Relaxed);
    }
}

impl Drop for Pace<'_> {
    fn drop(&mut self) {
        drop(self.publish(FINISHED));
        self.pacer.finished.notify_all();
    }
}
