//! When a line reaches a limit.

use rtrv_core::Instant;

use super::recording::duration;
use super::stats::{Line, Point, Sen};

/// When a trend reaches a limit if it goes on. A time that is missing is never, or beyond 292 years.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Forecast {
    /// The value at which something fails.
    pub limit: f64,
    /// The fitted line.
    pub line: Line,
    /// The steepest line of the interval, moved towards the limit as far as any sample strays that way.
    pub worst: Line,
    /// The gentlest line of the interval.
    pub best: Line,
    /// When the fitted line reaches the limit.
    pub time: Option<Instant>,
    /// When the worst line does.
    pub earliest: Option<Instant>,
    /// When the best line does.
    pub latest: Option<Instant>,
}

impl Forecast {
    /// Extends a line, whose slope is not 0, beyond the samples.
    pub fn new(sen: &Sen, points: &[Point], limit: f64) -> Self {
        let (line, towards) = (sen.line, sen.line.slope.signum());
        let (steep, gentle) = if towards > 0.0 { (sen.high, sen.low) } else { (sen.low, sen.high) };
        // The first failure comes with a bad sample, not an average one.
        let stray = line.residuals(points).map(|residual| residual * towards).fold(0.0, f64::max);
        let worst =
            Line { slope: steep, through: Point { y: line.through.y + stray * towards, ..line.through } };
        let best = Line { slope: gentle, ..line };
        let reached = |line: Line| {
            let time = Instant::ZERO + duration(line.through.t + (limit - line.through.y) / line.slope);
            (line.slope * towards > 0.0 && time < Instant::MAX).then_some(time)
        };
        let time = reached(line);
        // What has not failed by the last sample did not fail before it.
        let is_short = |point: &&Point| (limit - point.y) * towards > 0.0;
        let survived =
            Instant::ZERO + duration(points.iter().take_while(is_short).last().map_or(0.0, |last| last.t));
        let earliest = reached(worst).map(|early| early.max(survived).min(time.unwrap_or(Instant::MAX)));
        let latest = reached(best).zip(time).map(|(late, time)| late.max(time));
        Self { limit, line, worst, best, time, earliest, latest }
    }
}
