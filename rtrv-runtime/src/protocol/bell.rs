//! When the alarm side will next look, and whether an owner must wake it sooner.

use std::ops::Deref;
use std::sync::atomic::Ordering;

use crate::sync::{Acquire, AtomicU64, Relaxed, Release, SeqCst, fence};

/// The alarm side begins a scan at this instant at the latest.
const WAKE_AT: usize = 0;
/// Counts the times that it has taken its kicks.
const ROUND: usize = 1;

/// Every event reads a bell, so it shares its cache line with nothing.
#[repr(align(128))]
pub(crate) struct Inline([AtomicU64; 2]);

impl Deref for Inline {
    type Target = [AtomicU64];

    #[inline(always)]
    fn deref(&self) -> &[AtomicU64] {
        &self.0
    }
}

/// Only the alarm side writes it.
pub(crate) struct Bell<W = Inline>(W);

impl Bell {
    /// The bell of an alarm side that is about to scan.
    pub fn new() -> Self {
        Self(Inline([AtomicU64::new(0), AtomicU64::new(0)]))
    }
}

impl<W: Deref<Target = [AtomicU64]>> Bell<W> {
    /// The bell in two words that another process has too.
    pub fn at(words: W) -> Self {
        Self(words)
    }

    #[inline(always)]
    fn load(&self, index: usize, order: Ordering) -> u64 {
        self.0.get(index).map_or(0, |word| word.load(order))
    }

    fn store(&self, index: usize, value: u64, order: Ordering) {
        self.0.get(index).inspect(|word| word.store(value, order));
    }

    /// One round of the alarm side, which has just taken its kicks. Returns when it must wake.
    ///
    /// `scan` claims what is due and returns when it wants to run again.
    pub fn round(&self, mut scan: impl FnMut() -> u64) -> u64 {
        // ROUND, release: a kick sent by an owner who saw this round has not been taken yet.
        self.store(ROUND, self.load(ROUND, Relaxed).wrapping_add(1), Release);
        let planned = scan();
        self.store(WAKE_AT, planned, Relaxed);
        // WAKE: pairs with the fence after an owner's commit. Either that owner sees this round and its
        // `wake_at`, or the second scan sees the commit.
        fence(SeqCst);
        let wake_at = scan().min(planned);
        // Bringing it forward needs no further scan, and spares a kick.
        if wake_at < planned {
            self.store(WAKE_AT, wake_at, Relaxed);
        }
        wake_at
    }

    /// Whether the alarm side may sleep past `deadline`. Call it after the WAKE fence.
    #[inline(always)]
    pub fn is_late_for(&self, deadline: u64) -> bool {
        deadline < self.load(WAKE_AT, Relaxed)
    }

    /// Starts fetching its cache line. The optimiser keeps an atomic load.
    #[inline(always)]
    pub fn warm(&self) {
        if cfg!(not(loom)) {
            self.load(WAKE_AT, Acquire);
        }
    }

    /// The round in progress. One kick in a round is enough, since the next round scans everything.
    pub fn current_round(&self) -> u64 {
        // ROUND, acquire.
        self.load(ROUND, Acquire)
    }
}
