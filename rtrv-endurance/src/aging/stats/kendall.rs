//! The Mann-Kendall test, two-sided at 95%.

use statrs::function::erf::erfc;

use super::ranks::{by_time_and_value, order, pairs, sortable};
use super::{Point, Z_95, inversions};

/// Whether later samples tend to be greater, or less.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct MannKendall {
    /// The pairs that rise, less those that fall.
    pub s: i64,
    /// The variance of `s` where there is no trend.
    pub variance: f64,
    /// The pairs of different times.
    pub pairs: u64,
}

/// The pairs within some groups, and 18 times the variance that they would have had.
fn ties(groups: impl Iterator<Item = usize>) -> (u64, f64) {
    let term = |size: usize| (2 * u128::from(pairs(size)) * (2 * size as u128 + 5)) as f64;
    groups.fold((0, 0.0), |(count, sum), size| (count + pairs(size), sum + term(size)))
}

impl MannKendall {
    /// The test for independent samples. Pairs of one time are skipped.
    pub fn test(points: &[Point]) -> Self {
        let points = by_time_and_value(points);
        let order = order(points.iter().map(|point| sortable(point.y)));
        let all = ties([points.len()].into_iter());
        let of_time = ties(points.chunk_by(|a, b| a.t == b.t).map(<[_]>::len));
        let of_value =
            ties(order.chunk_by(|&a, &b| points[a as usize].y == points[b as usize].y).map(<[_]>::len));
        let of_both = ties(points.chunk_by(|a, b| a == b).map(<[_]>::len));
        let unequal = all.0 + of_both.0 - of_time.0 - of_value.0;
        Self {
            s: unequal as i64 - 2 * inversions::count(order) as i64,
            variance: ((all.1 - of_time.1 - of_value.1) / 18.0).max(0.0),
            pairs: all.0 - of_time.0,
        }
    }

    /// The test with its variance multiplied, to allow for autocorrelation.
    pub fn corrected(self, factor: f64) -> Self {
        Self { variance: self.variance * factor, ..self }
    }

    /// One test of two stretches, which leaves out the pairs between them.
    pub fn pooled(self, other: Self) -> Self {
        Self {
            s: self.s + other.s,
            variance: self.variance + other.variance,
            pairs: self.pairs + other.pairs,
        }
    }

    /// The normal score.
    pub fn z(&self) -> f64 {
        if self.variance > 0.0 { (self.s - self.s.signum()) as f64 / self.variance.sqrt() } else { 0.0 }
    }

    /// The chance of so large a score where there is no trend.
    pub fn p(&self) -> f64 {
        erfc(self.z().abs() / std::f64::consts::SQRT_2)
    }

    /// From -1 if every pair falls to 1 if every pair rises.
    pub fn tau(&self) -> f64 {
        self.s as f64 / self.pairs.max(1) as f64
    }

    /// Whether `p` is below 0.05.
    pub fn is_significant(&self) -> bool {
        self.z().abs() > Z_95
    }

    /// Whether it is significant as one of `tests` tests that together may err in 5% of cases, after Bonferroni.
    pub fn is_significant_among(&self, tests: usize) -> bool {
        self.is_significant() && (tests < 2 || self.p() * (tests as f64) < 0.05)
    }
}
