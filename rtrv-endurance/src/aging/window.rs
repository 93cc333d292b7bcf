//! Which part of a run counts: where the start-up transient ends, where aging sets in, and how soon the run could have.

use serde::{Deserialize, Serialize};

use super::stats::{Line, MannKendall, Point, median, thinned};
use super::trend::LEAST_SAMPLES;

/// Each search fits a line for every sample, so a longer series is first thinned to this many medians.
const SEARCHED: usize = 400;
/// A start-up lies this many times further from the later line than the later samples do.
const CONTRAST: f64 = 6.0;
/// After an onset, the last samples lie this many times further from the earlier line than the earlier ones do.
const ONSET_CONTRAST: f64 = 5.0;
/// Fewer later samples say too little of their noise.
const LEAST_LATER: usize = 10;

/// How the end of the start-up transient is found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Transient {
    /// [`two_lines`], if what comes before the split stands out from the noise after it.
    #[default]
    TwoLines,
    /// [`algorithm_1`].
    Paper,
    /// Nothing is cut.
    Keep,
}

impl Transient {
    /// The first sample that counts.
    pub fn end(self, points: &[Point]) -> usize {
        let few = thinned(points, SEARCHED);
        let split = match self {
            Self::TwoLines => two_lines(&few).filter(|&split| stands_out(&few, split)),
            Self::Paper => algorithm_1(&few, few.len()),
            Self::Keep => None,
        };
        split.map_or(0, |split| points.partition_point(|point| point.t < few[split].t))
    }
}

/// Sen's slope, if the uncorrected test finds a trend.
pub fn significant_slope(points: &[Point]) -> Option<f64> {
    MannKendall::test(points).is_significant().then(|| Line::fit(points))?.map(|line| line.slope)
}

/// The earliest of the candidates with the least cost.
fn cheapest(costs: impl Iterator<Item = (usize, f64)>) -> Option<usize> {
    costs.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(split, _)| split)
}

/// The paper's Algorithm 1: the split below `limit` with a trend on each side, whose slopes differ most.
pub fn algorithm_1(points: &[Point], limit: usize) -> Option<usize> {
    let score =
        |split| Some((significant_slope(&points[..=split])? - significant_slope(&points[split..])?).abs());
    cheapest((0..limit).filter_map(|split| Some((split, -score(split).filter(|&score| score > 0.0)?))))
}

/// Sen's line, moved so that its median residual is zero.
fn balanced_line(points: &[Point]) -> Option<Line> {
    let mut line = Line::fit(points)?;
    line.through.y += median(line.residuals(points));
    Some(line)
}

fn distance(line: &Line, points: &[Point]) -> f64 {
    line.residuals(points).map(f64::abs).sum()
}

/// The split in the first half that leaves the least total absolute residual about two Sen lines.
pub fn two_lines(points: &[Point]) -> Option<usize> {
    best_split(points, 1..points.len().div_ceil(2))
}

fn best_split(points: &[Point], splits: std::ops::Range<usize>) -> Option<usize> {
    let misfit = |part: &[Point]| Some(distance(&balanced_line(part)?, part));
    let cost = |split| Some((split, misfit(&points[..=split])? + misfit(&points[split..])?));
    cheapest(splits.filter_map(cost))
}

/// The sample from which on the series leaves the line of its earlier samples, if it stands out from their noise.
pub fn onset(points: &[Point]) -> Option<usize> {
    let few = thinned(points, SEARCHED);
    let last_split = few.len().checked_sub(LEAST_SAMPLES).filter(|&last| last > LEAST_LATER)?;
    let leaves_line = |before: &[Point], after: &[Point]| {
        balanced_line(before).is_some_and(|line| {
            let rounding = 1e-12 * after.iter().map(|point| point.y.abs()).fold(0.0, f64::max);
            median(line.residuals(after)).abs()
                > ONSET_CONTRAST * distance(&line, before) / before.len() as f64 + rounding
        })
    };
    // The search is costly, and most series end where they were heading.
    let (before, end) = (&few[..LEAST_LATER.max(few.len() / 3)], &few[last_split..]);
    let split = leaves_line(before, end).then(|| best_split(&few, LEAST_LATER..last_split + 1))??;
    leaves_line(&few[..split], end).then(|| points.partition_point(|point| point.t < few[split].t))
}

/// Two lines always fit better than one, and cutting noise where it suits would invent trends.
fn stands_out(points: &[Point], split: usize) -> bool {
    let (before, after) = points.split_at(split);
    balanced_line(after).filter(|_| after.len() >= LEAST_LATER).is_some_and(|line| {
        let rounding = 1e-12 * after.iter().map(|point| point.y.abs()).fold(0.0, f64::max);
        let mean_distance = |part: &[Point]| distance(&line, part) / part.len() as f64;
        mean_distance(before) > CONTRAST * mean_distance(after) + rounding
    })
}

/// The paper's Algorithm 2, without its errata: the earliest end from which on every end gives a significant
/// slope within `tolerance` of the whole's. There is none if the whole has no significant trend.
pub fn algorithm_2(points: &[Point], tolerance: f64) -> Option<usize> {
    let reference = significant_slope(points)?;
    let is_close = |slope: f64| (slope - reference).abs() <= tolerance * reference.abs();
    (0..points.len()).rev().take_while(|&end| significant_slope(&points[..=end]).is_some_and(is_close)).last()
}

/// The last sample of the shortest sufficient run, for a series of any length.
pub fn sufficient_end(points: &[Point], tolerance: f64) -> Option<usize> {
    let few = thinned(points, SEARCHED);
    algorithm_2(&few, tolerance).map(|end| (end + 1) * points.len() / few.len() - 1)
}
