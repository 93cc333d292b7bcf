//! A verdict says where judging stopped or never began, and keys cost no false alarm.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rtrv_runtime::{Acceptance, Kind, Options, Outcome, Recovery, Runtime, Verdict};

use crate::common::{compile, drain, events, job, manual, ms};

fn restarting() -> Options {
    Options::default().recovery(Recovery::Restart)
}

#[test]
fn a_monitor_that_has_watched_nothing_does_not_pass() {
    let spec = job("[2]", "10ms");
    let [open, close] = events(&spec, ["open", "close"]);
    let mut monitor = Runtime::builder().build_manual().unwrap().0.monitor(&spec).unwrap();
    assert_eq!(monitor.verdict(), Verdict::Unwatched);
    monitor.start();
    assert_eq!((monitor.event(open), monitor.verdict()), (Outcome::Ignored, Verdict::Unwatched));
    monitor.event_keyed(open, 1);
    monitor.event_keyed(close, 1);
    assert_eq!(monitor.verdict(), Verdict::Ok);
}

#[test]
fn a_stopped_monitor_keeps_the_verdict_of_its_run() {
    for (keys, options) in [("", Options::default()), ("[2]", Options::default()), ("", restarting())] {
        for (silence, expected) in [(1, Verdict::Pending), (10, Verdict::Violated)] {
            let spec = job(keys, "10ms");
            let (_runtime, clock, mut monitor) = manual(&spec, options.clone());
            monitor.event_keyed(spec.event("open").unwrap(), 1);
            clock.advance_without_alarms(ms(silence));
            monitor.stop();
            assert_eq!(monitor.verdict(), expected);
            monitor.start();
            assert_eq!(monitor.verdict(), Verdict::Ok);
        }
    }
}

#[test]
fn a_latch_outlasts_its_instance() {
    let spec = job("[2]", "10ms");
    let [open, close] = events(&spec, ["open", "close"]);
    let (runtime, clock, mut monitor) = manual(&spec, Options::default());
    (0..3).for_each(|key| _ = monitor.event_keyed(open, key));
    (0..3).for_each(|key| _ = monitor.event_keyed(close, key));
    assert_eq!((monitor.verdict(), drain(&runtime)), (Verdict::Violated, vec![(Kind::Capacity, 0)]));

    monitor.reset();
    monitor.event_keyed(open, 0);
    clock.advance(ms(50));
    (1..3).for_each(|key| _ = monitor.event_keyed(open, key));
    (1..3).for_each(|key| _ = monitor.event_keyed(close, key));
    assert_eq!(monitor.event_keyed(close, 0), Outcome::Skipped, "the end of the round that was evicted");
    assert_eq!((monitor.verdict(), drain(&runtime)), (Verdict::Violated, vec![(Kind::Deadline, 10)]));

    monitor.reset();
    monitor.event_keyed(close, 0);
    monitor.release(0);
    assert_eq!((monitor.verdict(), drain(&runtime)), (Verdict::Violated, vec![(Kind::Event, 50)]));
}

#[test]
fn a_restarting_monitor_is_not_ok_while_a_key_that_missed_is_silent() {
    let spec = compile("use std; event beat; monitor Node[4] = heartbeat(beat, 10ms);");
    let [beat] = events(&spec, ["beat"]);
    let (_runtime, clock, mut monitor) = manual(&spec, restarting());
    (0..2).for_each(|key| _ = monitor.event_keyed(beat, key));
    clock.advance(ms(20));
    for (key, expected) in [(0, Verdict::Violated), (1, Verdict::Ok)] {
        monitor.event_keyed(beat, key);
        assert_eq!(monitor.verdict(), expected);
    }
}

#[test]
fn an_instance_that_is_as_good_as_fresh_gives_up_its_place() {
    for pattern in ["min_gap(a, 10ms)", "quiet_after(a, b, 10ms)"] {
        let spec = compile(&format!("use std; event a, b; monitor Gap[2] = {pattern};"));
        let [a] = events(&spec, ["a"]);
        let (runtime, clock, mut monitor) = manual(&spec, Options::default());
        for key in 0..100 {
            assert!(matches!(monitor.acceptance(a, Some(key)), Acceptance::Now(_)));
            assert_eq!(monitor.event_keyed(a, key), Outcome::Accepted);
            clock.advance(ms(5));
        }
        assert_eq!(monitor.verdict(), Verdict::Ok);
        assert_eq!(
            [100, 101].map(|key| monitor.event_keyed(a, key)),
            [Outcome::Accepted, Outcome::Violation]
        );
        assert_eq!(drain(&runtime), [(Kind::Capacity, 500)]);
    }
}

#[test]
fn one_tick_off_its_grid_is_one_violation() {
    let spec = compile("use std; event tick; monitor Grid = periodic(tick, 100ms, 5ms);");
    let cases: [(&[u64], &[u64]); 4] = [
        (&[0, 100, 220, 300, 400, 500], &[205]),
        (&[0, 100, 180, 300, 400, 500], &[180]),
        (&[0, 100, 220, 320, 420, 520], &[205]),
        (&[0, 100, 220, 500], &[205, 325]),
    ];
    for (ticks, expected) in cases {
        let (runtime, clock, mut monitor) = manual(&spec, restarting());
        for &tick in ticks {
            clock.advance_to(rtrv_runtime::Instant::ZERO + ms(tick));
            monitor.event(spec.event("tick").unwrap());
        }
        assert_eq!(
            drain(&runtime).into_iter().map(|(_, time)| time).collect::<Vec<_>>(),
            expected,
            "{ticks:?}"
        );
    }
}

#[test]
fn a_handler_gets_every_one_of_many_keys_that_miss_at_once() {
    const KEYS: usize = 100_000;
    let spec = job(&format!("[{KEYS}]"), "10ms");
    for finds_them_itself in [false, true] {
        let (runtime, clock, mut monitor) = manual(&spec, Options::default());
        let sum = Arc::new(AtomicUsize::new(0));
        let shared = Arc::clone(&sum);
        runtime.set_handler(move |miss| _ = shared.fetch_add(miss.key().unwrap() as usize, Relaxed));
        let [open] = events(&spec, ["open"]);
        (1..=KEYS as u64).for_each(|key| _ = monitor.event_keyed(open, key));
        if finds_them_itself {
            clock.advance_without_alarms(ms(10));
            drop(monitor);
        }
        clock.advance(ms(10));
        assert_eq!((sum.load(Relaxed), runtime.dropped_violations()), (KEYS * (KEYS + 1) / 2, 0));
    }
}

#[test]
fn a_storm_leaves_room_for_the_first_violation_of_every_other_monitor() {
    let spec = job("", "10ms");
    let [open, close] = events(&spec, ["open", "close"]);
    let (runtime, clock, mut storm) = manual(&spec, Options::default());
    for _ in 0..1000 {
        storm.start();
        storm.event(close);
    }
    for _ in 0..300 {
        let mut other = runtime.monitor(&spec).unwrap();
        other.start();
        other.event(open);
        clock.advance(ms(10));
    }
    let misses: Vec<_> = std::iter::from_fn(|| runtime.pop_violation()).skip(256).collect();
    assert_eq!((misses.len(), runtime.dropped_violations()), (300, 744));
    assert!(misses.is_sorted_by_key(|miss| miss.time()));
    assert_eq!(misses[299].clocks().collect::<Vec<_>>(), [("x", ms(10))]);
    assert_eq!((misses[299].state(), misses[299].kind()), ("Busy", Kind::Deadline));
}

#[test]
fn a_warning_on_a_timeout_comes_in_silence_and_once() {
    for keys in ["", "[2]"] {
        let spec = compile(&format!(
            r#"event beat; monitor M{keys} {{ clock x;
                initial state New {{ on beat -> Fresh reset x; }}
                state Fresh {{ on beat reset x; at x == 15ms -> Slow warn "slow"; }}
                state Slow {{ on beat -> Fresh reset x; at x == 30ms -> Slower warn "slower"; }}
                state Slower invariant x < 50ms {{ on beat -> Fresh reset x; }} }}"#
        ));
        let (runtime, clock, mut monitor) = manual(&spec, Options::default());
        let warnings =
            || std::iter::from_fn(|| runtime.pop_warning()).map(|warning| warning.text()).collect::<Vec<_>>();
        monitor.event_keyed(spec.event("beat").unwrap(), 1);
        for (silence, expected) in [(14, &[][..]), (1, &["slow"]), (5, &[])] {
            clock.advance(ms(silence));
            assert_eq!(warnings(), expected);
        }
        clock.advance_without_alarms(ms(10));
        monitor.event_keyed(spec.event("beat").unwrap(), 1);
        assert_eq!(warnings(), ["slower"]);
        clock.advance(ms(50));
        monitor.stop();
        assert_eq!((warnings(), drain(&runtime)), (vec!["slow", "slower"], vec![(Kind::Deadline, 80)]));
        assert_eq!(monitor.observer().margins().next().unwrap().warnings, 4);
    }
}
