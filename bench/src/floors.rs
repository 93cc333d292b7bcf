//! The least that a monitor could cost.

use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering};

use rtrv_runtime::SpecEvent;

use crate::os;
use crate::timing::{BATCH, Path, Subject};
use crate::workload::Workload;

/// The step floor: an untimed automaton, with one dependent load for each of the workload's events.
pub struct Dfa {
    /// Each entry is the start of the next state's row.
    rows: Vec<u32>,
    events: Vec<u16>,
    row: u32,
}

impl Dfa {
    /// A random automaton that is small enough for the first-level cache.
    pub fn new(workload: &Workload) -> Self {
        const STATES: u32 = 8;
        let events: Vec<_> = workload.trace.iter().map(|(event, _)| event.number()).collect();
        let columns = events.iter().max().map_or(1, |&last| u32::from(last) + 1);
        let mut random = fastrand::Rng::with_seed(1);
        Self { rows: (0..STATES * columns).map(|_| random.u32(..STATES) * columns).collect(), events, row: 0 }
    }
}

impl Subject for Dfa {
    fn batch(&mut self) {
        let step = |row: u32, &event: &u16| self.rows[row as usize + usize::from(event)];
        self.row = black_box(self.events.iter().fold(self.row, step));
    }
}

/// The live floor: `clock_gettime` and one compare-and-swap that publishes its result.
#[derive(Default)]
pub struct ClockAndSwap(AtomicU64);

impl Subject for ClockAndSwap {
    fn batch(&mut self) {
        let word = black_box(&self.0);
        let mut last = word.load(Ordering::Relaxed);
        for _ in 0..BATCH {
            let now = os::now();
            assert!(word.compare_exchange(last, now, Ordering::AcqRel, Ordering::Acquire).is_ok());
            last = now;
        }
    }
}

impl Path for ClockAndSwap {
    #[inline(always)]
    fn event(&mut self) -> bool {
        let word = black_box(&self.0);
        let last = word.load(Ordering::Relaxed);
        word.compare_exchange(last, os::now(), Ordering::AcqRel, Ordering::Acquire).is_ok()
    }
}

/// `clock_gettime` alone.
pub(crate) struct ClockRead;

impl Subject for ClockRead {
    fn batch(&mut self) {
        (0..BATCH).for_each(|_| _ = black_box(os::now()));
    }
}

/// Does nothing, so that timing it gives the cost of the timing.
pub(crate) struct Nothing;

impl Path for Nothing {
    fn event(&mut self) -> bool {
        true
    }
}
