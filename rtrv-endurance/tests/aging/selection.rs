//! The fast statistics against their definitions over all pairs.

use fastrand::Rng;
use rtrv_endurance::aging::stats::{Line, MannKendall, Point, Sen};

use crate::support::{assert_near, gaussian, points};

/// Shapes that trouble a search among slopes: ties, near ties, and values of very different sizes.
fn awkward(shape: u64, random: &mut Rng) -> Vec<Point> {
    let (count, mut t) = (random.usize(2..400), 0.0);
    let point = |index: usize| {
        t += if shape.is_multiple_of(2) { 0.1 } else { f64::from(random.u8(..3)) };
        let y = match shape / 2 {
            0 => gaussian(random),
            1 => 0.3 * t,
            2 => f64::from(random.u8(..2)),
            3 => (index / 40) as f64 * 4096.0,
            4 => 1e15 + (t / 3.0).floor(),
            5 if random.u8(..10) == 0 => 9.9e37,
            5 => 1e-9 * (t + gaussian(random)),
            6 => -t * t,
            _ => [0.0, -0.0][index % 2],
        };
        Point { t, y }
    };
    (0..count).map(point).collect()
}

#[test]
fn selection_agrees_with_sorting_every_pair() {
    for seed in 0..160 {
        let points = awkward(seed % 16, &mut Rng::with_seed(seed));
        let pairs = points.iter().enumerate().flat_map(|(i, a)| points[i + 1..].iter().map(move |b| (a, b)));
        let mut slopes: Vec<_> =
            pairs.filter(|(a, b)| a.t < b.t).map(|(a, b)| (b.y - a.y) / (b.t - a.t)).collect();
        slopes.sort_by(f64::total_cmp);
        let (test, count) = (MannKendall::test(&points), slopes.len());
        let sum: i64 = slopes.iter().map(|&slope| i64::from(slope > 0.0) - i64::from(slope < 0.0)).sum();
        assert_eq!((test.s, test.pairs), (sum, count as u64), "seed {seed}");
        let Some(sen) = Sen::fit(&points, test.variance) else {
            assert_eq!(count, 0);
            continue;
        };
        let reach = 1.959_963_984_540_054 * test.variance.sqrt();
        let position = |offset: f64| ((count as f64 + offset) / 2.0).round_ties_even() as usize;
        for (found, expected) in [
            (sen.line.slope, slopes[(count - 1) / 2].midpoint(slopes[count / 2])),
            (sen.low, slopes[position(-reach).saturating_sub(1)]),
            (sen.high, slopes[position(reach).min(count - 1)]),
        ] {
            assert_near(found, expected, 1e-13 * expected.abs());
        }
    }
}

#[test]
fn more_pairs_than_memory_could_hold_are_counted_exactly() {
    let count = 100_000;
    let parabola = points((0..count).map(|t| f64::from(t).powi(2)));
    // The slope from i to j is i + j, and those sums lie evenly about count - 1.
    assert_eq!(Line::fit(&parabola).unwrap().slope, f64::from(count - 1));
    assert_eq!(MannKendall::test(&parabola).s, 4_999_950_000);
}

#[test]
fn four_samples_never_pass_and_one_time_has_no_slope() {
    assert!(!MannKendall::test(&points([1.0, 2.0, 3.0, 4.0])).is_significant());
    assert_eq!(Line::fit(&[Point { t: 1.0, y: 1.0 }, Point { t: 1.0, y: 2.0 }]), None);
    assert_eq!(Line::fit(&[]), None);
}

#[test]
fn repeated_times_take_their_tie_term_from_the_variance() {
    let points: Vec<_> =
        [0, 0, 0, 1, 2, 3].into_iter().zip(0..).map(|(t, y)| Point { t: t.into(), y: y.into() }).collect();
    assert_eq!(MannKendall::test(&points).variance, f64::from(6 * 5 * 17 - 3 * 2 * 11) / 18.0);
}
