//! One monitor's counts over the whole run, by time.

const BINS: usize = 512;

#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    pub events: u64,
    pub violations: u64,
    pub warnings: u64,
    /// Those of the events that came to an instance which was latched.
    pub unjudged: u64,
}

impl Counts {
    pub(super) const EVENT: Self = Self { events: 1, violations: 0, warnings: 0, unjudged: 0 };
    pub(super) const VIOLATION: Self = Self { events: 0, violations: 1, warnings: 0, unjudged: 0 };
    pub(super) const WARNING: Self = Self { events: 0, violations: 0, warnings: 1, unjudged: 0 };

    fn plus(self, other: &Self) -> Self {
        Self {
            events: self.events + other.events,
            violations: self.violations + other.violations,
            warnings: self.warnings + other.warnings,
            unjudged: self.unjudged + other.unjudged,
        }
    }
}

/// The event that had the least slack.
#[derive(Clone, Copy)]
pub(super) struct Closest {
    pub slack: u64,
    pub time: u64,
    pub key: Option<u64>,
}

#[derive(Default)]
pub(super) struct Tally {
    /// A bin is 2^this nanoseconds wide. It doubles whenever the run outgrows the bins.
    pub bin_bits: u32,
    pub bins: Vec<Counts>,
    pub closest: Option<Closest>,
    /// When the first instance that has stayed latched had its violation.
    pub latched_at: Option<u64>,
}

impl Tally {
    /// Adds `counts` at `offset` nanoseconds into the run.
    pub(super) fn count(&mut self, offset: u64, counts: Counts) {
        while offset >> self.bin_bits >= BINS as u64 {
            self.bins = self.bins.chunks(2).map(sum).collect();
            self.bin_bits += 1;
        }
        let bin = (offset >> self.bin_bits) as usize;
        self.bins.resize(self.bins.len().max(bin + 1), Counts::default());
        self.bins[bin] = self.bins[bin].plus(&counts);
    }

    pub(super) fn total(&self) -> Counts {
        sum(&self.bins)
    }

    /// Returns whether this is the least slack so far.
    pub(super) fn measure(&mut self, event: Closest) -> bool {
        let is_least = self.closest.is_none_or(|closest| event.slack < closest.slack);
        if is_least {
            self.closest = Some(event);
        }
        is_least
    }
}

fn sum(bins: &[Counts]) -> Counts {
    bins.iter().fold(Counts::default(), Counts::plus)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bins_widen_and_lose_nothing() {
        let mut tally = Tally::default();
        (0..5_000).for_each(|offset| tally.count(offset, Counts::EVENT));
        assert_eq!((tally.bin_bits, tally.bins[0].events, tally.total().events), (4, 16, 5_000));
    }
}
