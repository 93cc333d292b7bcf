//! When the alarm side will next look, and whether an owner must wake it sooner.

use crate::sync::{Acquire, AtomicU64, Relaxed, Release, SeqCst, fence};

/// Only the alarm side writes it. Every event reads it, so it shares its cache line with nothing.
#[repr(align(128))]
pub(crate) struct Bell {
    /// The alarm side begins a scan at this instant at the latest.
    wake_at: AtomicU64,
    /// Counts the times that it has taken its kicks.
    round: AtomicU64,
}

impl Bell {
    /// The bell of an alarm side that is about to scan.
    pub fn new() -> Self {
        Self { wake_at: AtomicU64::new(0), round: AtomicU64::new(0) }
    }

    /// One round of the alarm side, which has just taken its kicks. Returns when it must wake.
    ///
    /// `scan` claims what is due and returns when it wants to run again.
    pub fn round(&self, mut scan: impl FnMut() -> u64) -> u64 {
        // ROUND, release: a kick sent by an owner who saw this round has not been taken yet.
        self.round.store(self.round.load(Relaxed) + 1, Release);
        let planned = scan();
        self.wake_at.store(planned, Relaxed);
        // WAKE: pairs with the fence after an owner's commit. Either that owner sees this round and its
        // `wake_at`, or the second scan sees the commit.
        fence(SeqCst);
        let wake_at = scan().min(planned);
        // Bringing it forward needs no further scan, and spares a kick.
        if wake_at < planned {
            self.wake_at.store(wake_at, Relaxed);
        }
        wake_at
    }

    /// Whether the alarm side may sleep past `deadline`. Call it after the WAKE fence.
    #[inline(always)]
    pub fn is_late_for(&self, deadline: u64) -> bool {
        deadline < self.wake_at.load(Relaxed)
    }

    /// The round in progress. One kick in a round is enough, since the next round scans everything.
    pub fn current_round(&self) -> u64 {
        // ROUND, acquire.
        self.round.load(Acquire)
    }
}
