//! Statistics of a stream of numbers, in bounded memory.

use rustc_hash::FxHashMap;

/// How many of the greatest and of the least samples are kept.
const EXTREMES: usize = 33;

/// A distribution. Its quantiles are samples within 1% of the true ones, and its ends are exact.
#[derive(Default)]
pub(crate) struct Spread {
    pub count: u64,
    sum: f64,
    /// By a float's sign, exponent and first seven bits: how many there were, and one of them.
    buckets: FxHashMap<u32, (u64, f64)>,
    pub upper: Tail,
    /// Of the negated samples.
    pub lower: Tail,
}

/// The greatest samples, in falling order.
#[derive(Default)]
pub(crate) struct Tail(Vec<f64>);

impl Spread {
    pub(crate) fn add(&mut self, sample: f64) {
        self.count += 1;
        self.sum += sample;
        self.buckets.entry((sample.to_bits() >> 45) as u32).or_insert((0, sample)).0 += 1;
        self.upper.add(sample);
        self.lower.add(-sample);
    }

    pub(crate) fn most(&self) -> f64 {
        self.upper.0.first().copied().unwrap_or(0.0)
    }

    pub(crate) fn least(&self) -> f64 {
        self.lower.0.first().map_or(0.0, |negated| -negated)
    }

    pub(crate) fn mean(&self) -> f64 {
        self.sum / self.count.max(1) as f64
    }

    pub(crate) fn quantile(&self, share: f64) -> f64 {
        let rank = (share * self.count as f64).ceil() as u64;
        if let Some(&exact) = self.upper.0.get((self.count - rank) as usize) {
            return exact;
        }
        let mut buckets: Vec<_> = self.buckets.values().collect();
        buckets.sort_by(|a, b| a.1.total_cmp(&b.1));
        let mut below = 0;
        let found = buckets.into_iter().find(|(count, _)| {
            below += count;
            below >= rank
        });
        found.map_or(0.0, |&(_, sample)| sample)
    }
}

impl Tail {
    fn add(&mut self, sample: f64) {
        if self.0.get(EXTREMES - 1).is_none_or(|&last| sample > last) {
            self.0.truncate(EXTREMES - 1);
            self.0.insert(self.0.partition_point(|&kept| kept >= sample), sample);
        }
    }

    /// The mean distance between the last few samples, which says how sharp an edge is.
    pub(crate) fn spacing(&self) -> f64 {
        self.0.get(8).map_or(f64::INFINITY, |ninth| (self.0[0] - ninth) / 8.0)
    }

    /// The distance over which `count` samples thin out by a factor of e. Neither a few outliers nor a second
    /// plateau count as a long tail, since it must show both below and above its middle.
    pub(crate) fn scale(&self, count: u64) -> f64 {
        let middle = (EXTREMES / 2).min(count as usize / 8);
        let (Some(first), Some(inner), Some(base)) =
            (self.0.first(), self.0.get(middle), self.0.get(2 * middle))
        else {
            return 0.0;
        };
        ((inner - base) / 2_f64.ln()).min(2.0 * (first - inner) / (middle as f64 + 2.0).ln())
    }
}

/// The least-squares line through pairs of numbers.
#[derive(Clone, Copy, Default)]
pub(crate) struct Line {
    pub count: f64,
    mean: (f64, f64),
    xx: f64,
    xy: f64,
    yy: f64,
}

impl Line {
    pub(crate) fn add(&mut self, x: f64, y: f64) {
        self.count += 1.0;
        let (dx, dy) = (x - self.mean.0, y - self.mean.1);
        self.mean = (self.mean.0 + dx / self.count, self.mean.1 + dy / self.count);
        self.xx += dx * (x - self.mean.0);
        self.xy += dx * (y - self.mean.1);
        self.yy += dy * (y - self.mean.1);
    }

    /// Its slope and the standard error of that, unless `x` never varied.
    pub(crate) fn slope(&self) -> Option<(f64, f64)> {
        let slope = self.xy / self.xx;
        let error = ((self.yy - slope * self.xy).max(0.0) / (self.count - 2.0) / self.xx).sqrt();
        (self.xx > 0.0 && self.count > 2.0).then_some((slope, error))
    }

    pub(crate) fn variance(&self) -> f64 {
        self.yy / self.count.max(1.0)
    }
}
