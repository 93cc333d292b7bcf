//! One monitor's counts over the whole run: by slack, and by time.

const BINS: usize = 512;

#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    pub events: u64,
    pub violations: u64,
    pub warnings: u64,
}

impl Counts {
    pub(super) const EVENT: Self = Self { events: 1, violations: 0, warnings: 0 };
    pub(super) const VIOLATION: Self = Self { events: 0, violations: 1, warnings: 0 };
    pub(super) const WARNING: Self = Self { events: 0, violations: 0, warnings: 1 };

    fn plus(self, other: &Self) -> Self {
        Self {
            events: self.events + other.events,
            violations: self.violations + other.violations,
            warnings: self.warnings + other.warnings,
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

/// Each doubling of slack is split into 2^this buckets.
const SPLIT_BITS: u32 = 2;

#[derive(Default)]
pub(super) struct Tally {
    /// A bin is 2^this nanoseconds wide. It doubles whenever the run outgrows the bins.
    pub bin_bits: u32,
    pub bins: Vec<Counts>,
    pub closest: Option<Closest>,
    slack: Vec<u64>,
}

impl Tally {
    /// Adds `counts` at `offset` nanoseconds into the run.
    pub(super) fn count(&mut self, offset: u64, counts: Counts) {
        while offset >> self.bin_bits >= BINS as u64 {
            self.bins = self.bins.chunks(2).map(sum).collect();
            self.bin_bits += 1;
        }
        let bin = grown(&mut self.bins, (offset >> self.bin_bits) as usize);
        *bin = bin.plus(&counts);
    }

    pub(super) fn total(&self) -> Counts {
        sum(&self.bins)
    }

    /// Returns whether this is the least slack so far.
    pub(super) fn measure(&mut self, event: Closest) -> bool {
        *grown(&mut self.slack, bucket(event.slack)) += 1;
        let is_least = self.closest.is_none_or(|closest| event.slack < closest.slack);
        if is_least {
            self.closest = Some(event);
        }
        is_least
    }

    /// Each bucket from the first to the last in use: its least slack, the next one's, and its count.
    pub(super) fn histogram(&self) -> impl Iterator<Item = (u128, u128, u64)> {
        let used = self.slack.iter().enumerate().skip_while(|(_, count)| **count == 0);
        used.map(|(bucket, &count)| (least_in(bucket), least_in(bucket + 1), count))
    }
}

fn sum(bins: &[Counts]) -> Counts {
    bins.iter().fold(Counts::default(), Counts::plus)
}

/// The item at `index`, of a list that grows to have it.
fn grown<T: Default>(list: &mut Vec<T>, index: usize) -> &mut T {
    if list.len() <= index {
        list.resize_with(index + 1, T::default);
    }
    &mut list[index]
}

fn bucket(slack: u64) -> usize {
    let shift = (slack | 1).ilog2().saturating_sub(SPLIT_BITS);
    ((shift << SPLIT_BITS) + (slack >> shift) as u32) as usize
}

fn least_in(bucket: usize) -> u128 {
    let shift = (bucket >> SPLIT_BITS).saturating_sub(1);
    ((bucket - (shift << SPLIT_BITS)) as u128) << shift
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_slack_lies_in_its_bucket() {
        let edges = (0..64).flat_map(|bits| [(1u64 << bits) - 1, 1 << bits, (1 << bits) + 1]);
        for slack in (0..300).chain(edges).chain([u64::MAX]) {
            let range = least_in(bucket(slack))..least_in(bucket(slack) + 1);
            assert!(range.contains(&slack.into()), "{slack} in {range:?}");
        }
    }

    #[test]
    fn bins_widen_and_lose_nothing() {
        let mut tally = Tally::default();
        (0..5_000).for_each(|offset| tally.count(offset, Counts::EVENT));
        assert_eq!((tally.bin_bits, tally.bins[0].events, tally.total().events), (4, 16, 5_000));
    }
}
