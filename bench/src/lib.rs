//! Measures what rtrv costs, beside the floors of the same machine.
//!
//! A [`Workload`] is a spec with valid events. A [`Subject`] runs them in batches: through rtrv, or through
//! the least that any monitor would have to do.

pub mod doctor;
mod floors;
mod subjects;
mod workload;

use std::time::Instant;

pub use floors::{ClockAndSwap, Dfa};
pub use subjects::{Keyed, Live, Locked, Step};
pub use workload::Workload;

/// The events in a batch.
pub const BATCH: usize = 1024;

/// Something to time.
pub trait Subject {
    /// Handles [`BATCH`] events. Panics if one is not accepted, since that would time another path.
    fn batch(&mut self);
}

/// The nanoseconds that each subject takes for an event: the best of `rounds` short turns each, taken in
/// rotation so that all meet the same machine.
pub fn interleave<const N: usize>(mut subjects: [&mut dyn Subject; N], rounds: usize) -> [f64; N] {
    const BATCHES: usize = 8;
    let mut best = [f64::INFINITY; N];
    for _ in 0..rounds {
        for (subject, best) in subjects.iter_mut().zip(&mut best) {
            let start = Instant::now();
            (0..BATCHES).for_each(|_| subject.batch());
            *best = best.min(start.elapsed().as_nanos() as f64 / (BATCHES * BATCH) as f64);
        }
    }
    best
}
