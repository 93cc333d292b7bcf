//! The time to the first miss, and to the end of memory.

use rtrv_endurance::aging::stats::Point;
use rtrv_endurance::aging::window::algorithm_2;
use rtrv_endurance::aging::{Analysis, Finding, Options, Recording, Role, Series};

use crate::support::{assert_near, at, noise, points, seconds, series};

#[test]
fn the_range_of_the_first_miss_holds_the_real_one() {
    let held = (0..100).filter(|&seed| {
        let slack = points(noise(seed, 0.5).zip(0..300).map(|(noise, t)| 100.0 - 0.5 * f64::from(t) + noise));
        let missed = slack.iter().find(|point| point.y < 0.0).unwrap().t;
        let series = series(Role::Slack, &slack[..100]);
        let forecast = Finding::new(&series, &Options::default()).forecast.unwrap();
        assert_near(seconds(forecast.time), missed, 0.15 * missed);
        (seconds(forecast.earliest)..=seconds(forecast.latest)).contains(&missed)
    });
    assert!(held.count() >= 90);
}

#[test]
fn only_a_trend_towards_the_limit_is_aging() {
    let rising = points((100..200).map(f64::from));
    for (role, limit, reached, is_aging) in [
        (Role::Slack, None, None, false),
        (Role::Response, None, None, true),
        (Role::Response, Some(600.0), Some(at(500.0)), true),
        (Role::Other, Some(150.0), Some(at(50.0)), true),
        (Role::Other, Some(50.0), None, false),
        (Role::Other, Some(1e30), None, true),
    ] {
        let series = Series { limit, ..series(role, &rising) };
        let finding = Finding::new(&series, &Options::default());
        let found = (finding.forecast.and_then(|forecast| forecast.time), finding.is_aging());
        assert_eq!(found, (reached, is_aging), "{role:?} {limit:?}");
    }
}

/// Processes that grow by so many KB a minute for 3 h, sampled every 5 minutes.
fn leaking(rates: &[f64], free_kb: f64) -> Recording {
    let line = |start: f64, rate: f64| -> Vec<_> {
        (0..36)
            .map(|index| f64::from(5 * index))
            .map(|t| Point { t: 60.0 * t, y: start + rate * t })
            .collect()
    };
    Recording {
        series: rates.iter().map(|&rate| series(Role::Memory(1024.0), &line(68_184.0, rate))).collect(),
        free: series(Role::Other, &line(1024.0 * free_kb, -1024.0 * rates.iter().sum::<f64>())).samples,
        notes: Vec::new(),
    }
}

/// The paper's inputs are unpublished, so these are made to give its result at its floor.
#[test]
fn exhaustion_adds_up_the_processes_and_stops_at_the_floor() {
    let recording = leaking(&[744.0, 256.0], 149_932.0 + 3_910_512.0);
    let options = Options { floor: 149_932.0 * 1024.0, ..Options::default() };
    let exhaustion = Analysis::new(&recording, &options, |_| ()).exhaustion.unwrap();
    let hours = seconds(exhaustion.forecast.unwrap().time) / 3600.0;
    assert_eq!(exhaustion.sources, [0, 1]);
    assert_near(hours, 65.1752, 1e-6);
    assert_near(100.0 * (hours - 64.5) / 64.5, 1.05, 0.005);
}

#[test]
fn memory_never_runs_out_if_the_slopes_add_up_to_nothing() {
    let recording = leaking(&[100.0, -101.0, 0.0], 1e6);
    let analysis = Analysis::new(&recording, &Options::default(), |_| ());
    assert_eq!(analysis.memory_outlook().unwrap(), ["never runs out at these trends"]);
}

#[test]
fn free_memory_is_taken_after_the_transient() {
    let used = points((0..100).map(|t| f64::from(1000 * t.min(10) + t)));
    let free: Vec<_> = used.iter().map(|point| (at(point.t), 11_000.0 - point.y)).collect();
    let recording = Recording { series: vec![series(Role::Memory(1.0), &used)], free, notes: Vec::new() };
    let forecast =
        Analysis::new(&recording, &Options::default(), |_| ()).exhaustion.unwrap().forecast.unwrap();
    assert_eq!(forecast.time, Some(at(1000.0)));
}

/// The paper prints 63.12 and 9.97 for the last two.
#[test]
fn the_papers_short_runs_are_off_by_the_recomputed_shares() {
    for (full, short, percent) in [
        (105.417, 109.70, 4.06),
        (105.417, 106.40, 0.93),
        (0.12918, 0.21074, 63.14),
        (0.12028, 0.13316, 10.71),
    ] {
        // Ten samples at the short run's slope, then enough at the full run's to make it the median.
        let run = points((0..60).map(|t| short * f64::from(t.min(9)) + full * f64::from((t - 9).max(0))));
        assert_eq!(algorithm_2(&run, (percent + 0.005) / 100.0), Some(4));
        assert!(algorithm_2(&run, (percent - 0.005) / 100.0).unwrap() > 9);
    }
}
