//! Control of one monitor, for a caller that sees only a part of a run.

/// The keys from `least` to `greatest`. A monitor without keys is in every range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KeyRange {
    /// The first.
    pub least: u64,
    /// The last. The range is empty if that is before the first.
    pub greatest: u64,
}

impl KeyRange {
    /// No key.
    pub const EMPTY: Self = Self { least: u64::MAX, greatest: 0 };
    /// Every key.
    pub const ALL: Self = Self { least: 0, greatest: u64::MAX };

    /// One key.
    #[inline(always)]
    pub fn of(key: u64) -> Self {
        Self { least: key, greatest: key }
    }

    /// The least range that holds both.
    #[inline(always)]
    pub fn join(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), greatest: self.greatest.max(other.greatest) }
    }

    /// Whether it holds `key`.
    #[inline(always)]
    pub fn contains(self, key: u64) -> bool {
        self.least <= key && key <= self.greatest
    }
}

/// What is done to one running monitor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// Begin afresh.
    Start,
    /// Events are being lost: end the instances of these keys, and judge none of them until [`Rejoin`](Self::Rejoin).
    Suspend(KeyRange),
    /// These keys, and those suspended, may be in the middle of a round: skip events that cannot begin one.
    Rejoin(KeyRange),
    /// Those rounds are over.
    Settle,
}
