//! One loop that times every monitor.

use std::hint::black_box;
use std::time::Instant;

use crate::job::{good_trace, Monitor};

/// The events in a turn.
pub const BATCH: usize = 2048;
pub const ROUNDS: usize = 501;

/// Runs the next batch of a trace, and returns the nanoseconds for an event.
pub type Turn = Box<dyn FnMut() -> f64>;

/// Nanoseconds for an event, over all rounds.
#[derive(Clone, Copy)]
pub struct Cost {
    pub best: f64,
    pub median: f64,
}

pub fn turn<M: Monitor + 'static>(longest_gap: u64) -> Turn {
    let (mut monitor, mut trace) = (M::new(), good_trace(longest_gap));
    Box::new(move || {
        let inputs: Vec<_> = trace.by_ref().take(BATCH).map(|event| monitor.input(event)).collect();
        let start = Instant::now();
        for &input in black_box(&inputs) {
            // As in an application, the monitor's state is in memory between events.
            assert!(!black_box(&mut monitor).event(input), "{} raised a false alarm", M::NAME);
        }
        start.elapsed().as_nanos() as f64 / BATCH as f64
    })
}

/// Takes the turns in rotation, so that all meet the same machine.
pub fn interleave(mut turns: Vec<Turn>) -> Vec<Cost> {
    let mut samples = vec![Vec::with_capacity(ROUNDS); turns.len()];
    for _ in 0..ROUNDS {
        for (turn, samples) in turns.iter_mut().zip(&mut samples) {
            // Refilling the caches and predictors after the others would weigh most on the shortest turn.
            turn();
            samples.push(turn());
        }
    }
    samples.iter_mut().for_each(|samples| samples.sort_by(f64::total_cmp));
    samples.iter().map(|sorted| Cost { best: sorted[0], median: sorted[ROUNDS / 2] }).collect()
}
