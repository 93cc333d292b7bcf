//! Seeded series.

use fastrand::Rng;
use rtrv_core::{Duration, Instant};
use rtrv_endurance::aging::stats::Point;
use rtrv_endurance::aging::{Role, Series};

pub(crate) fn gaussian(random: &mut Rng) -> f64 {
    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos()
}

/// One value a unit of time, from 0.
pub(crate) fn points(values: impl IntoIterator<Item = f64>) -> Vec<Point> {
    values.into_iter().zip(0..).map(|(y, t)| Point { t: t.into(), y }).collect()
}

/// Stationary AR(1) noise without end.
pub(crate) fn noise(seed: u64, phi: f64) -> impl Iterator<Item = f64> {
    let mut random = Rng::with_seed(seed);
    let first = gaussian(&mut random) / (1.0 - phi * phi).sqrt();
    std::iter::successors(Some(first), move |last| Some(phi * last + gaussian(&mut random)))
}

#[track_caller]
pub(crate) fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not within {tolerance} of {expected}");
}

pub(crate) fn at(seconds: f64) -> Instant {
    Instant::ZERO + Duration::from_nanos((seconds * 1e9).round() as u64)
}

pub(crate) fn seconds(time: Option<Instant>) -> f64 {
    time.unwrap().as_nanos() as f64 / 1e9
}

/// The times of `points` are in seconds.
pub(crate) fn series(role: Role, points: &[Point]) -> Series {
    Series { role, samples: points.iter().map(|point| (at(point.t), point.y)).collect(), ..Series::default() }
}
