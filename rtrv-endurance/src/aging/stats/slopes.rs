//! Selects among the slopes of all pairs of samples without storing them.
//!
//! Sorting the samples by `y - s * t` inverts just the pairs whose slope is below `s`. So the pairs between
//! two slopes are the inversions between two orders, which a merge sort can count, sample or list. A sample
//! of them suggests a narrower bracket, and a few rounds leave few enough to list.

use super::ranks::{by_time_and_value, order, pairs, sortable};
use super::{Point, inversions};

/// A bracket is listed once it has at most this many pairs for each one drawn from it.
const LISTED_PER_DRAWN: u64 = 8;
const LEAST_DRAWN: usize = 512;

/// A slope, with the order that it gives the samples and the number of pairs below it.
struct Cut {
    slope: f64,
    order: Vec<u32>,
    below: u64,
}

pub(super) struct Slopes {
    points: Vec<Point>,
    /// The pairs of different times.
    pub count: u64,
}

/// More than the rounding error of a pair's slope.
fn blur(slope: f64) -> f64 {
    4.0 * f64::EPSILON * slope.abs() + 1e-280
}

/// The rounded sum and its error.
fn exact_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}

/// `y - slope * t` to twice the usual precision. With less, close slopes would be counted on the wrong side.
fn height(point: &Point, slope: f64) -> (i64, i64) {
    let product = slope * point.t;
    let (high, low) = exact_sum(point.y, -product);
    let (high, low) = exact_sum(high, low - slope.mul_add(point.t, -product));
    (sortable(high), sortable(low))
}

impl Slopes {
    pub(super) fn new(points: &[Point]) -> Self {
        let simultaneous: u64 = points.chunk_by(|a, b| a.t == b.t).map(|same| pairs(same.len())).sum();
        Self { points: by_time_and_value(points), count: pairs(points.len()) - simultaneous }
    }

    /// The slopes at these positions of the sorted list. Each position is below `count`.
    pub(super) fn at<const N: usize>(&self, positions: [u64; N]) -> [f64; N] {
        let mut wanted = positions.to_vec();
        wanted.sort_unstable();
        wanted.dedup();
        let low = Cut { slope: f64::NEG_INFINITY, order: (0..self.points.len() as u32).collect(), below: 0 };
        let reversed = order(self.points.iter().map(|point| sortable(-point.t)));
        let high = Cut { slope: f64::INFINITY, order: reversed, below: self.count };
        let mut found = Vec::new();
        self.select((&low, &high), &wanted, false, &mut found);
        positions.map(|position| found[wanted.partition_point(|&other| other < position)])
    }

    fn cut(&self, slope: f64) -> Cut {
        let order = order(self.points.iter().map(|point| height(point, slope)));
        Cut { slope, below: inversions::count(order.clone()), order }
    }

    /// Appends the slopes at `wanted`, which all lie in the bracket.
    fn select(&self, (low, high): (&Cut, &Cut), wanted: &[u64], is_stalled: bool, found: &mut Vec<f64>) {
        let (count, drawn) = (high.below - low.below, self.points.len().max(LEAST_DRAWN) as u64);
        let stride = if count <= LISTED_PER_DRAWN * drawn { 1 } else { count / drawn };
        let mut slopes = self.draw(low, high, stride);
        let last = slopes.len() - 1;
        let mut nth = |index: usize| *slopes.select_nth_unstable_by(index.min(last), f64::total_cmp).1;
        let places = wanted.iter().map(|position| ((position - low.below) / stride) as usize);
        // Many equal slopes at each end of a window keep it from narrowing. Cutting out one of them ends that.
        let reach = if is_stalled { 0 } else { (1.25 * (drawn as f64).sqrt()) as usize };
        let mut edges = Vec::new();
        for place in places.clone().filter(|_| stride > 1) {
            let (from, to) = (nth(place.saturating_sub(reach)), nth(place + reach));
            let (from, to) = (from - blur(from), to + blur(to));
            if edges.pop_if(|end| *end >= from).is_none() {
                edges.push(from);
            }
            edges.push(to);
        }
        edges.retain(|&edge| low.slope < edge && edge < high.slope);
        let is_settled = high.slope - low.slope < 4.0 * blur(low.slope) || is_stalled && edges.is_empty();
        if stride == 1 || is_settled {
            return found.extend(places.map(nth));
        }
        drop(slopes);
        let cuts: Vec<_> = edges.into_iter().map(|edge| self.cut(edge)).collect();
        let (mut from, mut rest) = (low, wanted);
        for to in cuts.iter().chain([high]) {
            let (inside, beyond) = rest.split_at(rest.partition_point(|&position| position < to.below));
            if !inside.is_empty() {
                self.select((from, to), inside, to.below - from.below > count / 2, found);
            }
            (from, rest) = (to, beyond);
        }
    }

    /// The slope of one random pair in every `stride` of those between two cuts.
    fn draw(&self, low: &Cut, high: &Cut, stride: u64) -> Vec<f64> {
        let mut places = vec![0; self.points.len()];
        high.order.iter().zip(0..).for_each(|(&index, place)| places[index as usize] = place);
        let points: Vec<_> = high.order.iter().map(|&index| self.points[index as usize]).collect();
        // The seed changes only how long the search takes.
        let mut random = fastrand::Rng::with_seed(high.below);
        let mut slopes = Vec::with_capacity(((high.below - low.below) / stride) as usize + 1);
        let (mut passed, mut next) = (0, random.u64(..stride));
        inversions::each(low.order.iter().map(|&index| places[index as usize]).collect(), |one, others| {
            while next < passed + others.len() as u64 {
                let (a, b) = (points[one as usize], points[others[(next - passed) as usize] as usize]);
                slopes.push((a.y - b.y) / (a.t - b.t) + 0.0);
                next = slopes.len() as u64 * stride + if stride > 1 { random.u64(..stride) } else { 0 };
            }
            passed += others.len() as u64;
        });
        slopes
    }
}
