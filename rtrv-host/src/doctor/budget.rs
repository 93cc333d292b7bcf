//! A share of CPU time, as the scheduler and control groups state it.

use std::path::Path;

use crate::files::{Known, Root};

/// The CPU time that may be used in each period, in microseconds.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    pub allowed: u64,
    pub period: u64,
}

impl Budget {
    /// From a pair of files. There is none if the first holds -1.
    pub(super) fn read(
        root: Root<'_>,
        allowed: impl AsRef<Path>,
        period: impl AsRef<Path>,
    ) -> Known<Option<Self>> {
        let Ok(allowed) = u64::try_from(root.number::<i64>(allowed)?) else { return Ok(None) };
        Ok(Some(Self { allowed, period: root.number(period)? }))
    }

    pub(super) fn is_partial(&self) -> bool {
        self.allowed < self.period
    }

    pub(super) fn millionths(&self) -> u128 {
        u128::from(self.allowed) * 1_000_000 / u128::from(self.period.max(1))
    }

    pub(super) fn describe(&self) -> String {
        format!("{} µs in every {} µs", self.allowed, self.period)
    }
}
