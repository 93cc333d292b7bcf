//! Sen's slope: the median of the slopes of all pairs of samples.

use super::slopes::Slopes;
use super::{Point, Z_95, centre};

/// A straight line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Line {
    /// The rise in one unit of time.
    pub slope: f64,
    /// A point on it.
    pub through: Point,
}

impl Line {
    /// Sen's line, through the median time and value, if the samples have two different times.
    pub fn fit(points: &[Point]) -> Option<Self> {
        let slopes = Slopes::new(points);
        let [lower, upper] = slopes.at([slopes.count.checked_sub(1)? / 2, slopes.count / 2]);
        Some(Self { slope: lower.midpoint(upper), through: centre(points) })
    }

    /// Its value at `t`.
    pub fn at(&self, t: f64) -> f64 {
        self.through.y + self.slope * (t - self.through.t)
    }

    /// How far each sample lies above it.
    pub fn residuals(&self, points: &[Point]) -> impl Iterator<Item = f64> {
        points.iter().map(|point| point.y - self.at(point.t))
    }
}

/// Sen's line, with the 95% interval of its slope.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sen {
    /// The line.
    pub line: Line,
    /// The least slope of the interval.
    pub low: f64,
    /// Its greatest.
    pub high: f64,
}

impl Sen {
    /// `variance` is that of the Mann-Kendall sum. The samples need two different times.
    pub fn fit(points: &[Point], variance: f64) -> Option<Self> {
        let slopes = Slopes::new(points);
        let (count, last) = (slopes.count, slopes.count.checked_sub(1)?);
        let position =
            |sign: f64| ((count as f64 + sign * Z_95 * variance.sqrt()) / 2.0).round_ties_even() as u64;
        let [low, lower, upper, high] =
            slopes.at([position(-1.0).saturating_sub(1), last / 2, count / 2, position(1.0).min(last)]);
        Some(Self { line: Line { slope: lower.midpoint(upper), through: centre(points) }, low, high })
    }
}
