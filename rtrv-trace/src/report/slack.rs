//! The distribution of a monitor's slack, in bounded memory.
//!
//! Slack against a loose bound is large and varies little. So buckets grow with the distance from a typical value,
//! and not with the slack itself.

/// So many samples are kept as they are. Percentiles of a run with fewer are exact.
const EXACT: usize = 4096;
/// Each doubling of the distance is split into 2^this buckets.
const SPLIT_BITS: u32 = 6;

/// Nanoseconds by which events have met their bounds. A miss is negative.
#[derive(Clone, Debug)]
pub(crate) struct Slacks {
    /// All samples, until there are too many.
    exact: Vec<i64>,
    /// The median of those.
    pivot: i64,
    /// From then on, counts by the distance from the pivot: in turn above it, and below it.
    buckets: Vec<u64>,
    /// The least that is no miss, and the worst miss.
    least_met: u64,
    worst_miss: i64,
    misses: u64,
}

impl Default for Slacks {
    fn default() -> Self {
        Self {
            exact: Vec::new(),
            pivot: 0,
            buckets: Vec::new(),
            least_met: u64::MAX,
            worst_miss: 0,
            misses: 0,
        }
    }
}

#[inline(always)]
fn bucket(distance: u64) -> usize {
    let shift = (distance | 1 << SPLIT_BITS).ilog2() - SPLIT_BITS;
    ((shift << SPLIT_BITS) + (distance >> shift) as u32) as usize
}

fn least_in(bucket: usize) -> i128 {
    let shift = (bucket >> SPLIT_BITS).saturating_sub(1);
    ((bucket - (shift << SPLIT_BITS)) as i128) << shift
}

impl Slacks {
    /// `slack` is not negative.
    #[inline(always)]
    pub(crate) fn add(&mut self, slack: i64) {
        self.least_met = self.least_met.min(slack as u64);
        self.count(slack);
    }

    pub(crate) fn add_miss(&mut self, nanos: u64) {
        let slack = -i64::try_from(nanos.max(1)).unwrap_or(i64::MAX);
        (self.worst_miss, self.misses) = (self.worst_miss.min(slack), self.misses + 1);
        self.count(slack);
    }

    #[inline(always)]
    fn count(&mut self, slack: i64) {
        let index = 2 * bucket(slack.abs_diff(self.pivot)) + usize::from(slack < self.pivot);
        match self.buckets.get_mut(index) {
            Some(count) => *count += 1,
            None => self.make_room(slack, index),
        }
    }

    #[cold]
    fn make_room(&mut self, slack: i64, index: usize) {
        if !self.buckets.is_empty() {
            self.buckets.resize(index, 0);
            self.buckets.push(1);
        } else if self.exact.len() < EXACT {
            self.exact.push(slack);
        } else {
            (self.pivot, self.buckets) = (*self.exact.select_nth_unstable(EXACT / 2).1, vec![0]);
            std::mem::take(&mut self.exact).into_iter().chain([slack]).for_each(|slack| self.count(slack));
        }
    }

    pub(crate) fn finish(&self) -> Distribution {
        let (pivot, least_met) = (i128::from(self.pivot), self.least_met.try_into().unwrap_or(i64::MAX));
        let least = if self.misses > 0 { self.worst_miss } else { least_met };
        // A bucket stands for its least value, so that no figure flatters the run.
        let buckets = self.buckets.iter().enumerate().map(|(index, &count)| {
            let slack = match index % 2 {
                0 => pivot + least_in(index / 2),
                _ => pivot - least_in(index / 2 + 1) + 1,
            };
            (slack.clamp(least.into(), i64::MAX.into()) as i64, count)
        });
        let mut all: Vec<_> = buckets.filter(|&(_, count)| count > 0).collect();
        all.sort_unstable();
        // A bucket may hold both misses and events that were just in time.
        let mut misses = self.misses;
        let mut split = Vec::new();
        for (slack, count) in all {
            let missed = count.min(misses);
            misses -= missed;
            split.extend([(slack.min(-1), missed), (slack.max(least_met), count - missed)]);
        }
        split.extend(self.exact.iter().map(|&slack| (slack, 1)));
        split.retain(|&(_, count)| count > 0);
        split.sort_unstable();
        Distribution(split)
    }
}

/// Ascending slacks with their counts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Distribution(Vec<(i64, u64)>);

impl Distribution {
    pub(crate) fn count(&self) -> u64 {
        self.0.iter().map(|&(_, count)| count).sum()
    }

    /// The slack that so many thousandths of the samples had at least.
    pub(crate) fn met_by(&self, thousandths: u64) -> Option<i64> {
        let total = self.count();
        let mut worse = total - (total * thousandths).div_ceil(1000).max(1).min(total);
        let holds = |&&(_, count): &&(i64, u64)| worse.checked_sub(count).map(|rest| worse = rest).is_none();
        self.0.iter().find(holds).map(|&(slack, _)| slack)
    }

    /// About `bars` bars of one round width: each with its least slack, the next one's, and its count. The tails are
    /// bars of their own, and zero is always a boundary.
    pub(crate) fn histogram(&self, bars: i128) -> Vec<(i128, i128, u64)> {
        let (Some(low), Some(high)) = (self.met_by(995), self.met_by(5)) else { return Vec::new() };
        let wanted = (i128::from(high) - i128::from(low)) / bars + 1;
        let power = 10_i128.pow(wanted.ilog10());
        let width = [1, 2, 5]
            .map(|factor| factor * power)
            .into_iter()
            .find(|&width| width >= wanted)
            .unwrap_or(10 * power);
        let [first, last] = [low, high].map(|slack| i128::from(slack).div_euclid(width));
        let mut edges: Vec<_> = (first..=last + 1).map(|bar| bar * width).collect();
        let (least, end) = (i128::from(self.0[0].0), i128::from(self.0[self.0.len() - 1].0) + 1);
        let tails = [least, end].into_iter().chain((least < 0 && end > 0).then_some(0));
        edges.extend(tails.filter(|&edge| edge < first * width || edge > (last + 1) * width));
        edges.sort_unstable();
        let within = |from, until| {
            self.0.iter().filter(move |&&(slack, _)| (from..until).contains(&i128::from(slack)))
        };
        edges
            .windows(2)
            .map(|pair| (pair[0], pair[1], within(pair[0], pair[1]).map(|own| own.1).sum()))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_distance_lies_in_its_bucket() {
        let edges = (0..64).flat_map(|bits| [(1u64 << bits) - 1, 1 << bits, (1 << bits) + 1]);
        for distance in (0..300).chain(edges).chain([u64::MAX]) {
            let range = least_in(bucket(distance))..least_in(bucket(distance) + 1);
            assert!(range.contains(&distance.into()), "{distance} in {range:?}");
        }
    }

    #[test]
    fn percentiles_under_a_loose_bound_are_close_and_never_too_good() {
        let (mut slacks, mut random) = (Slacks::default(), fastrand::Rng::with_seed(3));
        let mut all: Vec<_> = (0..30_000).map(|_| 1_000_000_000 - random.i64(80_000..120_000)).collect();
        // A cold start must not set the scale.
        all[0] = 950_000_000;
        all.iter().for_each(|&slack| slacks.add(slack));
        all.sort_unstable();
        let found = slacks.finish();
        assert_eq!((found.count(), found.met_by(1000)), (30_000, Some(950_000_000)));
        for (thousandths, exact) in [(500, all[15_000]), (990, all[300])] {
            assert!((exact - 400..=exact).contains(&found.met_by(thousandths).unwrap()), "{thousandths}");
        }
        let bars = found.histogram(40);
        assert!(bars.len() > 15 && bars.iter().map(|bar| bar.2).sum::<u64>() == 30_000, "{bars:?}");
    }

    #[test]
    fn rounding_makes_no_miss_and_hides_none() {
        let mut slacks = Slacks::default();
        (0..20_000).for_each(|index| slacks.add(if index % 100 == 0 { 3 } else { 1_000_000_000 }));
        assert_eq!(slacks.finish().met_by(1000), Some(3));
        slacks.add_miss(2);
        (0..EXACT).for_each(|_| slacks.add(1_000_000_000));
        let found = slacks.finish();
        assert_eq!(found.0[..2], [(-2, 1), (3, 200)]);
    }
}
