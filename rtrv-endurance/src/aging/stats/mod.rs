//! Rank statistics of a series, in O(n log n) time and linear memory.

mod autocorrelation;
mod friedman;
mod inversions;
mod kendall;
mod ranks;
mod sen;
mod slopes;

pub use autocorrelation::{hamed_rao_factors, lag_one, lag_one_factor};
pub use friedman::Friedman;
pub use kendall::MannKendall;
pub use ranks::median;
pub use sen::{Line, Sen};

/// The 97.5th percentile of the standard normal distribution.
const Z_95: f64 = 1.959_963_984_540_054;

/// A finite sample. Every function here takes samples in order of time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    /// Its time, in the unit that slopes are to have.
    pub t: f64,
    /// Its value.
    pub y: f64,
}

/// The point of median time and median value.
pub fn centre(points: &[Point]) -> Point {
    Point { t: median(points.iter().map(|point| point.t)), y: median(points.iter().map(|point| point.y)) }
}

/// The centres of `count` stretches with about as many samples each, or the samples if they are fewer.
pub fn thinned(points: &[Point], count: usize) -> Vec<Point> {
    let count = count.min(points.len());
    let start = |stretch: usize| stretch * points.len() / count;
    (0..count).map(|stretch| centre(&points[start(stretch)..start(stretch + 1)])).collect()
}
