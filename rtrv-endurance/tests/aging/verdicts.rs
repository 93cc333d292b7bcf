//! Trends are found where they are, and nowhere else.

use rtrv_endurance::aging::stats::{Point, lag_one, lag_one_factor};
use rtrv_endurance::aging::window::Transient;
use rtrv_endurance::aging::{Analysis, Finding, Options, Recording, Role, Trend, Verdict};

use crate::reference::case;
use crate::support::{assert_near, noise, points, series};

fn verdict(points: &[Point]) -> Verdict {
    Finding::new(&series(Role::Other, points), &Options::default()).verdict
}

/// The shares of trendless series, in percent, in which each of some tests finds a trend.
fn false_alarms<const N: usize>(
    phi: f64,
    (length, runs): (usize, u64),
    tests: impl Fn(&[Point]) -> [bool; N],
) -> [f64; N] {
    let mut alarms = [0.0; N];
    for seed in 0..runs {
        let found = tests(&points(noise(seed, phi).take(length)));
        alarms.iter_mut().zip(found).for_each(|(count, found)| *count += f64::from(found));
    }
    let shares = alarms.map(|count| 100.0 * count / runs as f64);
    println!("phi {phi}, {runs} runs of {length}: {shares:?}");
    shares
}

#[test]
fn autocorrelated_noise_fools_the_published_tests_and_not_the_verdict() {
    // Simulations with scipy gave these for the plain test, Hamed-Rao, that up to lag 3, and (1 + r) / (1 - r).
    for (phi, simulated) in
        [(0.0, [5.0, 8.0, 5.0, 4.0]), (0.5, [24.0, 14.0, 7.0, 5.0]), (0.9, [63.0, 30.0, 29.0, 8.0])]
    {
        let [verdict, published @ ..] = false_alarms(phi, (300, 1000), |points| {
            let trend = Trend::test(points).unwrap();
            let factor = lag_one_factor(lag_one(points, trend.sen.line.slope).unwrap(), points.len());
            let tests = [trend.plain, trend.hamed_rao[0], trend.hamed_rao[1], trend.plain.corrected(factor)];
            let [a, b, c, d] = tests.map(|test| test.is_significant());
            [trend.verdict(points, 0.0) == Verdict::Trend, a, b, c, d]
        });
        assert!(verdict <= 10.0);
        for (found, expected) in published.into_iter().zip(simulated) {
            // Three standard errors of the difference of two simulations.
            assert_near(found, expected, 3.0 * f64::sqrt(2.0 * expected * (100.0 - expected) / 1000.0));
        }
    }
}

#[test]
fn cutting_a_transient_and_short_runs_keep_false_alarms_under_a_tenth() {
    for size in [(15, 1000), (30, 1000), (100, 300), (300, 100)] {
        assert!(false_alarms(0.9, size, |points| [verdict(points) == Verdict::Trend])[0] <= 10.0);
    }
}

#[test]
fn each_reference_series_gets_the_verdict_that_it_was_made_for() {
    let trends = "clean_trend falling_trend weak_trend ties outliers transient_then_trend ar1_with_trend \
        uneven_sampling shortest_significant";
    let others = [
        ("noise_only", Verdict::Noise),
        ("staircase", Verdict::Steps),
        ("transient_then_flat", Verdict::Noise),
        ("ar1_no_trend", Verdict::Wandering),
        ("constant", Verdict::Constant),
    ];
    for (name, expected) in trends.split_whitespace().map(|name| (name, Verdict::Trend)).chain(others) {
        assert_eq!(verdict(&case(name)), expected, "{name}");
    }
}

#[test]
fn a_smooth_curve_is_a_trend_though_its_residuals_are_all_alike() {
    let curves: [fn(f64) -> f64; 4] =
        [|t| 0.1 * t, |t| t * t, |t| -(t / 100.0).exp(), |t| (t / 130.0).floor()];
    for (curve, transient) in
        curves.into_iter().flat_map(|curve| [(curve, Transient::Keep), (curve, Transient::TwoLines)])
    {
        let series = series(Role::Other, &points((0..500).map(|t| curve(t.into()))));
        let sen = Finding::new(&series, &Options { transient, ..Options::default() }).real_trend().unwrap();
        assert!(
            sen.low <= sen.line.slope && sen.line.slope <= sen.high && sen.low * sen.high > 0.0,
            "{sen:?}"
        );
    }
}

#[test]
fn a_sawtooth_that_mostly_rises_is_no_trend() {
    assert_ne!(verdict(&points((0..500).map(|t| f64::from(t % 60)))), Verdict::Trend);
}

#[test]
fn a_jump_across_a_gap_is_not_a_trend() {
    let mut points = points(noise(1, 0.0).take(100));
    points[50..].iter_mut().for_each(|point| *point = Point { t: point.t + 4799.0, y: point.y + 100.0 });
    let series = series(Role::Other, &points);
    let finding = Finding::new(&series, &Options { transient: Transient::Keep, ..Options::default() });
    assert_eq!(finding.verdict, Verdict::Gap);
    assert_eq!(finding.notes, ["gaps in the samples: 1, the longest being 80.0 min from 49.0 s"]);
}

#[test]
fn a_slope_below_the_least_that_matters_is_no_trend() {
    // It rises by 2 a second about a median of 1,000.
    let series = series(Role::Other, &points((450..=550).map(|t| f64::from(2 * t))));
    for (least, expected) in [
        ("119/min", Verdict::Trend),
        ("121/min", Verdict::Negligible),
        ("1.9%/10s", Verdict::Trend),
        ("2.1%/10s", Verdict::Negligible),
    ] {
        let options = Options { least_slope: least.parse().ok(), ..Options::default() };
        assert_eq!(Finding::new(&series, &options).verdict, expected, "{least}");
    }
}

#[test]
fn a_long_series_is_thinned_and_keeps_its_knee() {
    let values =
        noise(2, 0.0).zip(0..20_000).map(|(noise, t)| noise + f64::from(t.min(3000)) + 0.001 * f64::from(t));
    let series = series(Role::Other, &points(values));
    let finding = Finding::new(&series, &Options::default());
    assert_near(finding.start as f64, 3000.0, 50.0);
    assert_near(finding.real_trend().unwrap().line.slope, 0.001, 1e-5);
    assert!((3000..10_000).contains(&(finding.sufficient.unwrap().as_nanos() / 1_000_000_000)));
}

#[test]
fn aging_that_begins_late_is_aging_with_its_own_slope() {
    for (onset, earlier) in [(120, 0.0), (170, 0.0), (185, 0.0), (150, 0.2)] {
        let value = |(noise, t): (f64, i32)| {
            noise + earlier * f64::from(t) + (3.0 - earlier) * f64::from((t - onset).max(0))
        };
        let series = series(Role::Memory(1.0), &points(noise(3, 0.0).zip(0..200).map(value)));
        let finding = Finding::new(&series, &Options::default());
        assert!(finding.is_aging() && finding.onset().is_some(), "{onset}");
        assert_near(finding.start as f64, onset.into(), 3.0);
        assert_near(finding.real_trend().unwrap().line.slope, 3.0, 0.2);
    }
    let step = series(Role::Memory(1.0), &points((0..200).map(|t| f64::from(t.clamp(170, 178)))));
    assert!(!Finding::new(&step, &Options::default()).is_aging());
}

/// In how many of 100 runs any of `count` series is aging, and in how many the first is. It rises by `leak` in all.
fn runs_with_aging(count: u64, phi: f64, leak: f64) -> (usize, usize) {
    let run = |run: u64| {
        let one = |index: u64| {
            let slope = if index == 0 { leak / 60.0 } else { 0.0 };
            // Beside a leak the others only have to count, so they can be short.
            let length = if index > 0 && leak > 0.0 {
                4
            } else if count > 50 && leak == 0.0 {
                30
            } else {
                60
            };
            series(
                Role::Other,
                &points(noise(1000 * run + index, phi).zip(0..length).map(|(y, t)| y + slope * f64::from(t))),
            )
        };
        let recording = Recording { series: (0..count).map(one).collect(), ..Recording::default() };
        let analysis = Analysis::new(&recording, &Options::default(), |_| ());
        (usize::from(analysis.is_aging()), usize::from(analysis.findings[0].is_aging()))
    };
    let found = (0..100).map(run).fold((0, 0), |sum, one| (sum.0 + one.0, sum.1 + one.1));
    println!("{count} series, phi {phi}, leak {leak}: {found:?}");
    found
}

#[test]
fn false_alarms_stay_rare_however_many_series_there_are() {
    for (count, phi) in [(1, 0.0), (1, 0.9), (10, 0.0), (10, 0.9), (20, 0.5), (200, 0.0)] {
        assert!(runs_with_aging(count, phi, 0.0).0 <= 10);
    }
}

#[test]
fn many_series_of_wandering_noise_are_not_aging() {
    assert!(runs_with_aging(200, 0.9, 0.0).0 <= 10);
}

#[test]
fn one_leak_among_200_series_is_found() {
    assert!(runs_with_aging(200, 0.0, 6.0).1 >= 95);
}

#[test]
fn where_algorithm_1_finds_no_split_there_is_no_transient_and_there_may_be_aging() {
    let series = series(Role::Memory(1.0), &points((0..50).map(f64::from)));
    let finding = Finding::new(&series, &Options { transient: Transient::Paper, ..Options::default() });
    assert_eq!((finding.transient(), finding.is_aging()), (None, true));
}
