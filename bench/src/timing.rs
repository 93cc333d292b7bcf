//! Times whole batches, so that a clock read is a negligible part of each figure.

use std::time::{Duration, Instant};

/// The events in a batch.
pub const BATCH: usize = 1024;

/// Something to time.
pub trait Subject {
    /// Handles a batch of events.
    fn batch(&mut self);

    /// The events in its batch.
    fn events(&self) -> usize {
        BATCH
    }

    /// Gets ready for a turn of up to nine batches. It is not timed.
    fn prepare(&mut self) {}

    /// How many events it has not accepted so far. They took another path, so their turn does not count.
    fn refused(&self) -> u64 {
        0
    }
}

/// One event at a time, for measurements that need each event's own figure.
pub(crate) trait Path: Send {
    /// Begins afresh.
    fn start(&mut self) {}
    /// Fetches the workload's event at `index`, so that the cache miss is not charged to the path.
    fn choose(&mut self, _index: usize) {}
    /// Handles the chosen event, and returns whether that was accepted.
    fn event(&mut self) -> bool;
}

/// The nanoseconds for an event in one short turn, unless an event was refused.
pub(crate) fn turn(subject: &mut dyn Subject) -> Option<f64> {
    const LONG_ENOUGH: Duration = Duration::from_micros(200);
    subject.prepare();
    let (refused, events) = (subject.refused(), subject.events());
    let mut time = |batches: usize| {
        let start = Instant::now();
        (0..batches).for_each(|_| subject.batch());
        (start.elapsed(), batches)
    };
    // A short first batch only warms the caches.
    let first = time(1);
    let (elapsed, batches) = if first.0 >= LONG_ENOUGH { first } else { time(8) };
    (subject.refused() == refused).then(|| elapsed.as_nanos() as f64 / (batches * events) as f64)
}

/// The nanoseconds that each subject takes for an event: the best of `rounds` short turns each, taken in
/// rotation so that all meet the same machine.
pub fn interleave<const N: usize>(mut subjects: [&mut dyn Subject; N], rounds: usize) -> [f64; N] {
    let mut best = [f64::NAN; N];
    for _ in 0..rounds {
        for (subject, best) in subjects.iter_mut().zip(&mut best) {
            *best = turn(*subject).map_or(*best, |time| time.min(*best));
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Refusing(u64, u64);

    impl Subject for Refusing {
        fn batch(&mut self) {
            self.0 += self.1;
        }

        fn refused(&self) -> u64 {
            self.0
        }
    }

    #[test]
    fn a_turn_with_a_refused_event_gives_no_figure() {
        let [refusing, accepting] = interleave([&mut Refusing(0, 1), &mut Refusing(5, 0)], 2);
        assert!(refusing.is_nan() && accepting.is_finite());
    }
}
