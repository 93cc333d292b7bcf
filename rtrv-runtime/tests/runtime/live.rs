//! The real alarm thread. A slow machine can make these tests take longer, but not fail.

use std::thread::sleep;

use rtrv_runtime::{Arming, Duration, Kind, Outcome};

use crate::common::{ARMINGS, PATIENCE, compile, events, job, live, ms};

#[test]
fn silence_raises_one_alarm_and_never_early() {
    for (arming, keys) in ARMINGS.into_iter().flat_map(|arming| [(arming, ""), (arming, "[8]")]) {
        let (runtime, spec) = (live(arming), job(keys, "5ms"));
        let mut monitor = runtime.monitor(&spec).unwrap();
        monitor.start();
        let before = runtime.now();
        monitor.event_keyed(spec.event("open").unwrap(), 3);
        let after = runtime.now();
        let miss = runtime.wait_violation(PATIENCE).unwrap();
        assert_eq!((miss.kind(), miss.event()), (Kind::Deadline, None));
        assert!((before + ms(5)..=after + ms(5)).contains(&miss.time()));
        assert!(miss.time() + miss.late().unwrap() <= runtime.now());
        drop(monitor);
        assert!(runtime.wait_violation(ms(10)).is_none());
    }
}

/// Without a kick or a timer, the alarm would come at the end of the thread's longest wait of 100 ms, which
/// began just before. One prompt alarm in many tries shows that it was woken.
#[test]
fn a_sleeping_alarm_thread_wakes_for_an_earlier_deadline() {
    for (arming, keys) in [(Arming::Lazy, ""), (Arming::Eager, ""), (Arming::Lazy, "[8]")] {
        let spec = compile(&format!(
            "event open, hurry, close; monitor M{keys} {{ clock x;
                initial final state Idle {{ on open -> Slow reset x; }}
                state Slow invariant x < 1h {{ on hurry -> Fast reset x; }}
                state Fast invariant x < 1ms {{ on close -> Idle; }} }}"
        ));
        let [open, hurry] = events(&spec, ["open", "hurry"]);
        let is_prompt = || {
            let born = std::time::Instant::now();
            let runtime = live(arming);
            let mut monitor = runtime.monitor(&spec).unwrap();
            monitor.start();
            monitor.event_keyed(open, 1);
            sleep(ms(5).into());
            monitor.event_keyed(hurry, 1);
            assert_eq!(runtime.wait_violation(PATIENCE).unwrap().state(), "Fast");
            born.elapsed() < ms(90).into()
        };
        assert!(crate::common::is_mostly(is_prompt), "{arming} {keys}");
    }
}

#[test]
fn events_aimed_at_their_deadlines_get_one_verdict_each() {
    let spec = job("", "100us");
    let [open, close] = events(&spec, ["open", "close"]);
    for runtime in ARMINGS.map(live) {
        let (mut monitor, mut random) = (runtime.monitor(&spec).unwrap(), fastrand::Rng::with_seed(2));
        for _ in 0..1000 {
            monitor.start();
            let before = runtime.now();
            monitor.event(open);
            let aim = runtime.now() + Duration::from_nanos(random.u64(90_000..130_000));
            while runtime.now() < aim {}
            let late = monitor.event(close) == Outcome::Violation;
            let took = runtime.now().since(before);
            monitor.stop();
            assert_eq!(std::iter::from_fn(|| runtime.pop_violation()).count(), usize::from(late));
            assert!(!late || took >= Duration::from_micros(100), "a false alarm");
        }
    }
}

#[test]
fn a_monitor_is_watched_after_its_runtime_is_dropped() {
    let spec = job("", "5ms");
    let mut monitor = live(Arming::Lazy).monitor(&spec).unwrap();
    let elsewhere = std::thread::spawn(move || {
        monitor.start();
        monitor.event(spec.event("open").unwrap());
        monitor.runtime().wait_violation(PATIENCE)
    });
    assert_eq!(elsewhere.join().unwrap().unwrap().kind(), Kind::Deadline);
}

#[test]
fn an_empty_wait_lasts_its_timeout() {
    let runtime = live(Arming::Lazy);
    let before = runtime.now();
    assert!(runtime.wait_violation(std::time::Duration::from_millis(20)).is_none());
    assert!(runtime.now().since(before) >= ms(20));
}
