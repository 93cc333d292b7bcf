//! The patterns that use values, each against a plain statement of what it means.

use fastrand::Rng;
use rtrv_runtime::{Instant, Outcome, Value};

use crate::{App, MS};

/// The position of the first event that is refused, of `e` at these times with these values.
fn first_refused(text: &str, rows: impl IntoIterator<Item = (u64, Vec<Value>)>) -> Option<usize> {
    let mut app = App::started(text);
    rows.into_iter().position(|(time, values)| app.send(time, "e", None, &values) != Outcome::Accepted)
}

fn first_late(pattern: &str, times: &[u64]) -> Option<usize> {
    first_refused(&format!("event e; monitor M = {pattern};"), times.iter().map(|&time| (time, vec![])))
}

/// Holds a pattern against `breaks`, which says whether the last of some times does, on jittered grids.
fn agrees(pattern: &str, grid: impl Fn(u64) -> u64, jitter: u64, breaks: impl Fn(&[i64]) -> bool) {
    let mut refused = 0;
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let most = rng.u64(..=jitter);
        let times: Vec<_> = (0..40).map(|index| grid(index) + rng.u64(..=most)).collect();
        let signed: Vec<_> = times.iter().map(|&time| time as i64).collect();
        let expected = (0..times.len()).find(|&last| breaks(&signed[..=last]));
        assert_eq!(first_late(pattern, &times), expected, "{pattern}: {times:?}");
        refused += usize::from(expected.is_some());
    }
    assert!((20..130).contains(&refused), "{pattern}: {refused}");
}

fn grid(index: u64) -> u64 {
    100 * index
}

fn gaps(times: &[i64]) -> impl DoubleEndedIterator<Item = i64> {
    times.windows(2).map(|pair| pair[1] - pair[0])
}

#[test]
fn periodic_any_phase() {
    agrees("periodic_any_phase(e, 100ns, 5ns)", grid, 18, |times| {
        let offsets = || times.iter().zip(0..).map(|(time, index)| time - 100 * index);
        offsets().max().unwrap() - offsets().min().unwrap() > 10
    });
    assert_eq!(
        first_late("periodic_any_phase(e, 1ms, 50us)", &[40_000, 1_000_000, 1_980_000, 3_000_000]),
        None
    );
}

#[test]
fn periodic_fraction() {
    agrees(
        "periodic_fraction(e, 1000ns, 7, 5ns)",
        |index| 1000 * index / 7,
        11,
        |times| (times[times.len() - 1] - times[0] - 1000 * (times.len() as i64 - 1) / 7).abs() > 5,
    );
    let times: Vec<_> = (0..310_000).map(|index| index * 4_000_000 / 3).collect();
    assert_eq!(first_late("periodic_fraction(e, 1s * 64, 48_000, 1ns)", &times), None);
}

#[test]
fn gap_between() {
    agrees("gap_between(e, 95ns, 106ns)", grid, 12, |times| {
        gaps(times).any(|gap| !(95..=106).contains(&gap))
    });
}

#[test]
fn mean_rate() {
    agrees("mean_rate(e, 4, 98ns, 101ns)", grid, 16, |times| {
        times.len() > 4 && !(98..=101).contains(&(gaps(times).rev().take(4).sum::<i64>() / 4))
    });
}

#[test]
fn mean_jitter() {
    agrees("mean_jitter(e, 4, 100ns, 4ns)", grid, 14, |times| {
        times.len() > 4 && gaps(times).rev().take(4).map(|gap| (gap - 100).abs()).sum::<i64>() / 4 > 4
    });
}

#[test]
fn max_age() {
    let stamps = [(5 * MS, 0), (9 * MS, 10 * MS), (20 * MS, 15 * MS - 1)]
        .map(|(time, sent)| (time, vec![Instant::from_nanos(sent).into()]));
    assert_eq!(first_refused("event e(sent: instant); monitor M = max_age(e, sent, 5ms);", stamps), Some(2));
}

#[test]
fn counts_up() {
    let numbers = [14, 15, 0, 1, 3].map(|number| (0, vec![Value::Int(number)]));
    assert_eq!(first_refused("event e(seq: int); monitor M = counts_up(e, seq, 16);", numbers), Some(4));
}

fn floats() -> [(u64, Vec<Value>); 5] {
    [(0, 9.0), (1, 11.0), (3, 14.0), (5, 9.0), (6, 11.5)].map(|(time, x)| (time * MS, vec![Value::Float(x)]))
}

#[test]
fn max_slope() {
    assert_eq!(first_refused("event e(x: float); monitor M = max_slope(e, x, 2500, 1s);", floats()), None);
    assert_eq!(first_refused("event e(x: float); monitor M = max_slope(e, x, 2499, 1s);", floats()), Some(3));
}

#[test]
fn stays_within() {
    let mut app = App::started("event e(x: float); monitor M = stays_within(e, x, 0, 10, 4ms);");
    floats().iter().for_each(|(time, values)| _ = app.send(*time, "e", None, values));
    assert_eq!(app.found(20 * MS), [("deadline", 10 * MS + 1, None)]);
}

#[test]
fn two_stage_timeout() {
    let mut app = App::started("event e; monitor M = two_stage_timeout(e, 2ms, 5ms);");
    [0, 4 * MS].into_iter().for_each(|time| _ = app.send(time, "e", None, &[]));
    assert_eq!(app.found(20 * MS), [("deadline", 9 * MS + 1, None)]);
    let warnings =
        std::iter::from_fn(|| app.monitor.runtime().pop_warning()).map(|own| own.time().as_nanos());
    assert_eq!(warnings.collect::<Vec<_>>(), [2 * MS + 1, 6 * MS + 1]);
}

#[test]
fn a_long_history_of_misses_has_a_small_table_and_the_same_meaning() {
    for (m, k) in [(10, 20), (26, 30), (50, 62), (9, 11)] {
        let text = format!("event go, done; monitor M = m_of_k(go, done, 5ns, {m}, {k});");
        for seed in 0..30 {
            let (mut rng, mut app, mut misses) = (Rng::with_seed(seed), App::started(&text), Vec::new());
            assert!(app.spec.table().unwrap().as_bytes().len() < 8000);
            let expected = (0..5000).find_map(|job| {
                let is_missed = rng.usize(..k) < k - m;
                app.send(10 * job, "go", None, &[]);
                app.send(10 * job + 5 + u64::from(is_missed), "done", None, &[]);
                misses.push(is_missed);
                (misses.iter().rev().take(k).filter(|&&missed| missed).count() > k - m).then_some((
                    "deadline",
                    10 * job + 6,
                    None,
                ))
            });
            assert_eq!(app.found(1 << 20), [expected.unwrap()]);
        }
    }
}

#[test]
fn a_product_foresees_the_miss_that_a_long_history_has_no_room_for() {
    let spec = |m, k| {
        format!(
            "event go, done, stop; monitor M = m_of_k(go, done, 5ms, {m}, {k}) || quiet_after(stop, done, 1s);"
        )
    };
    for k in [10, 11, 62] {
        let mut app = App::started(&spec(k - 1, k));
        for (time, name) in [(0, "go"), (10, "go"), (11, "done"), (20, "go"), (21, "stop")] {
            app.send(time * MS, name, None, &[]);
        }
        assert_eq!(app.found(50 * MS), [("event", 21 * MS, None)], "{k}");
    }
    // Too many histories for states.
    assert!(App::started(&spec(31, 62)).spec.table().unwrap().as_bytes().len() < 20_000);
}
