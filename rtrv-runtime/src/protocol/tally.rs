//! Each monitor's counts and slack histogram, in words that any thread may read.
//!
//! Every word has one writer, so counting takes no locked instruction. Only the least slack may also be cleared.

use rtrv_core::internal::Measure;

use crate::os::Words;
use crate::sync::{AtomicU64, Relaxed};

/// The first bucket holds slack up to 2^10 ns, about a microsecond. Each next bound is twice the last.
pub(crate) const FIRST_BUCKET_BITS: u32 = 10;
/// The last has no bound, and begins after about a minute.
pub(crate) const BUCKETS: usize = 28;

/// One word of a monitor's tally.
#[derive(Clone, Copy)]
pub(crate) enum Count {
    Accepted,
    Skipped,
    /// Events whose stamps could not count.
    Stale,
    /// Warnings that the owner found, and that the alarm side claimed.
    Warnings,
    ClaimedWarnings,
    /// Violations that the owner found.
    Found,
    /// Misses that the alarm side claimed. Only that side writes it.
    Claimed,
    /// Inverted, so that zeroed memory has none.
    LeastSlack,
    TotalSlack,
    Triggered,
    /// Deadlines that run, as of the owner's last steps.
    Open,
    /// Those of `Claimed` that the owner's steps have caught up with.
    Settled,
    /// Inverted too.
    LeastEarlySlack,
    Histogram,
}

const WORDS: usize = Count::Histogram as usize + BUCKETS;

#[derive(Clone)]
pub(crate) struct Tally(Words);

#[inline(always)]
fn change(words: &[AtomicU64], index: usize, change: impl FnOnce(u64) -> u64) {
    if let Some(word) = words.get(index) {
        word.store(change(word.load(Relaxed)), Relaxed);
    }
}

impl Tally {
    pub(crate) fn words(monitors: usize) -> usize {
        monitors * WORDS
    }

    pub(crate) fn new(words: Words) -> Self {
        Self(words)
    }

    #[inline(always)]
    fn of(&self, monitor: usize) -> &[AtomicU64] {
        self.0.get(monitor * WORDS..).and_then(|rest| rest.get(..WORDS)).unwrap_or_default()
    }

    #[inline(always)]
    pub(crate) fn count(&self, monitor: usize, count: Count) {
        change(self.of(monitor), count as usize, |count| count.wrapping_add(1));
    }

    /// Counts an accepted event, and its slack if it has any.
    #[inline(always)]
    pub(crate) fn accept(&self, monitor: usize, slack: Option<u64>) {
        let Some(words) = self.0.as_chunks::<WORDS>().0.get(monitor) else { return };
        change(words, Count::Accepted as usize, |count| count.wrapping_add(1));
        let Some(slack) = slack else { return };
        let bucket = (u64::BITS - (slack.saturating_sub(1) >> FIRST_BUCKET_BITS).leading_zeros()) as usize;
        change(words, Count::Histogram as usize + bucket.min(BUCKETS - 1), |count| count.wrapping_add(1));
        change(words, Count::TotalSlack as usize, |total| total.wrapping_add(slack));
        // Storing the old value again could undo `take_least_slack`.
        if let Some(least) = words.get(Count::LeastSlack as usize)
            && least.load(Relaxed) < !slack
        {
            least.store(!slack, Relaxed);
        }
    }

    /// Adds what a step has tested, and the change in the deadlines that run.
    #[inline(always)]
    pub(crate) fn test(&self, monitor: usize, measure: &Measure, opened: i64) {
        let words = self.of(monitor);
        change(words, Count::Triggered as usize, |count| count.wrapping_add(measure.triggers.into()));
        change(words, Count::Open as usize, |count| count.wrapping_add_signed(opened));
        change(words, Count::LeastEarlySlack as usize, |least| least.max(!measure.early));
    }

    pub(crate) fn open(&self, monitor: usize) -> u64 {
        let missed = self.get(monitor, Count::Claimed).saturating_sub(self.get(monitor, Count::Settled));
        self.get(monitor, Count::Open).saturating_sub(missed)
    }

    /// The least slack since this was last called.
    pub(crate) fn take_least_slack(&self, monitor: usize) -> Option<u64> {
        let word = self.of(monitor).get(Count::LeastSlack as usize)?.swap(0, Relaxed);
        (word != 0).then_some(!word)
    }

    pub(crate) fn get(&self, monitor: usize, count: Count) -> u64 {
        self.of(monitor).get(count as usize).map_or(0, |word| word.load(Relaxed))
    }

    pub(crate) fn violations(&self, monitor: usize) -> u64 {
        self.get(monitor, Count::Found).wrapping_add(self.get(monitor, Count::Claimed))
    }

    pub(crate) fn histogram(&self, monitor: usize) -> [u64; BUCKETS] {
        let word = |bucket: usize| self.of(monitor).get(Count::Histogram as usize + bucket);
        std::array::from_fn(|bucket| word(bucket).map_or(0, |word| word.load(Relaxed)))
    }
}
