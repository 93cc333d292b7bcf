//! Whether a series has a trend.

use super::stats::{MannKendall, Point, Sen, hamed_rao_factors, lag_one, lag_one_factor, median, thinned};

/// The fewest samples that can pass the test.
pub(crate) const LEAST_SAMPLES: usize = 5;
/// So many stretches in order are a trend, however smooth the curve that they lie on.
const STRETCHES: usize = 10;
/// Memory grows in steps, so stretches may be equal, if so many are not.
const LEAST_STEPS: usize = 3;
/// The correlation is taken this many standard errors above its estimate, which a short run leaves very uncertain.
const CAUTION: f64 = 1.5;
/// A gap is this many times the usual spacing.
const GAP: f64 = 5.0;

/// What the tests come to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Too few samples to tell.
    TooFew,
    /// The values move across a long gap, but not on either side of it, so a restart could explain them.
    Gap,
    /// Every value is the same.
    Constant,
    /// Not even the uncorrected test finds a trend.
    Noise,
    /// It does, but autocorrelation explains that.
    Wandering,
    /// Most pairs of samples are equal, so the slope is 0.
    Steps,
    /// The slope is real, and below the least that matters.
    Negligible,
    /// The slope is real, and matters.
    Trend,
}

impl Verdict {
    /// Whether the samples were enough to say yes or no.
    pub fn is_known(self) -> bool {
        !matches!(self, Self::TooFew | Self::Gap)
    }
}

/// The tests of one series, and its line.
#[derive(Clone, Debug)]
pub struct Trend {
    /// The paper's test, which takes samples as independent.
    pub plain: MannKendall,
    /// The paper's line and interval.
    pub plain_sen: Sen,
    /// With Hamed and Rao's correction, over all lags and up to lag 3.
    pub hamed_rao: [MannKendall; 2],
    /// The estimated correlation of each residual with the next.
    pub autocorrelation: f64,
    /// With the variance that this correlation implies. The verdict rests on it.
    pub corrected: MannKendall,
    /// The line, with an interval that allows for autocorrelation.
    pub sen: Sen,
    /// Whether the medians of the run's tenths move on, and never turn back.
    pub is_monotone: bool,
    /// How many tests share the 5% chance of a false alarm.
    pub among: usize,
}

/// The positions of the samples that follow a gap.
pub(super) fn gaps(points: &[Point]) -> impl Iterator<Item = usize> {
    let spacing = |index: usize| points[index].t - points[index - 1].t;
    let usual = median((1..points.len()).map(spacing).filter(|&spacing| spacing > 0.0));
    (1..points.len()).filter(move |&index| spacing(index) > GAP * usual)
}

/// The test within the stretches between those gaps that take a tenth of the run, if there are any.
fn between_long_gaps(points: &[Point]) -> Option<MannKendall> {
    let long = (points.last()?.t - points[0].t) / STRETCHES as f64;
    let is_long = |&index: &usize| points[index].t - points[index - 1].t >= long;
    let edges: Vec<_> = [0].into_iter().chain(gaps(points).filter(is_long)).chain([points.len()]).collect();
    let tests = edges.windows(2).map(|edge| MannKendall::test(&points[edge[0]..edge[1]]));
    (edges.len() > 2).then(|| tests.fold(MannKendall::default(), MannKendall::pooled))
}

/// The more series there are, the worse the worst estimate among them.
fn cautious_factor(correlation: f64, count: usize, among: usize) -> f64 {
    let error = ((1.0 - correlation * correlation).max(0.0) / count as f64).sqrt();
    lag_one_factor(correlation + (CAUTION + 0.2 * (among as f64).ln()) * error, count)
}

impl Trend {
    /// Tests the samples, unless they are at too few different times.
    pub fn test(points: &[Point]) -> Option<Self> {
        Self::test_among(points, 1)
    }

    /// Tests the samples in one of `among` tests.
    pub fn test_among(points: &[Point], among: usize) -> Option<Self> {
        points.chunk_by(|a, b| a.t == b.t).nth(LEAST_SAMPLES - 1)?;
        let (plain, count) = (MannKendall::test(points), points.len());
        let plain_sen = Sen::fit(points, plain.variance)?;
        // Residuals about a fitted line understate the correlation, by about this much.
        let unbiased = |r: f64| (r + (2.0 + 4.0 * r) / count as f64).min(1.0);
        let autocorrelation = lag_one(points, plain_sen.line.slope).map_or(0.0, unbiased);
        let corrected = plain.corrected(cautious_factor(autocorrelation, count, among));
        // Each further stretch about halves the chance that noise is in order.
        let stretches = thinned(points, STRETCHES + 2 * among.ilog2() as usize);
        let coarse = MannKendall::test(&stretches);
        let steps = || stretches.windows(2).map(|pair| (pair[1].y - pair[0].y) * plain.s as f64);
        let is_monotone = steps().all(|step| step >= 0.0)
            && steps().filter(|&step| step > 0.0).count() >= LEAST_STEPS
            && coarse.is_significant_among(among);
        let sen = if is_monotone && !corrected.is_significant_among(among) {
            // A smooth curve leaves residuals so alike that the corrected interval would hold every slope.
            let Sen { low, high, .. } = Sen::fit(&stretches, coarse.variance)?;
            Sen { low: low.min(plain_sen.low), high: high.max(plain_sen.high), ..plain_sen }
        } else if corrected == plain {
            plain_sen
        } else {
            Sen::fit(points, corrected.variance)?
        };
        let hamed_rao = hamed_rao_factors(points, [usize::MAX, 3]).map(|factor| plain.corrected(factor));
        Some(Self { plain, plain_sen, hamed_rao, autocorrelation, corrected, sen, is_monotone, among })
    }

    /// The verdict on the samples that were tested.
    pub fn verdict(&self, points: &[Point], least_slope: f64) -> Verdict {
        let slope = self.sen.line.slope;
        let agrees = |within: MannKendall| {
            let factor = if self.is_monotone {
                1.0
            } else {
                cautious_factor(self.autocorrelation, points.len(), self.among)
            };
            within.corrected(factor).is_significant() && within.s.signum() == self.plain.s.signum()
        };
        if points.iter().all(|point| point.y == points[0].y) {
            Verdict::Constant
        } else if !self.plain.is_significant_among(self.among) {
            // So few samples in perfect order are all that a trend could show.
            if self.plain.tau().abs() == 1.0 { Verdict::TooFew } else { Verdict::Noise }
        } else if slope == 0.0 {
            Verdict::Steps
        } else if !self.corrected.is_significant_among(self.among) && !self.is_monotone {
            Verdict::Wandering
        } else if slope.abs() < least_slope {
            Verdict::Negligible
        } else if between_long_gaps(points).is_none_or(agrees) {
            Verdict::Trend
        } else {
            Verdict::Gap
        }
    }
}
