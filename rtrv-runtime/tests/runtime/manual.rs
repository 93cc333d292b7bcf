//! Exact verdicts, under the manual clock.

use std::collections::BTreeMap;

use rtrv_runtime::{
    Duration, Instant, Kind, ManualClock, Monitor, Options, Outcome, Recovery, Runtime, Spec, Verdict,
};

use crate::common::{compile, drain, events, job, manual, ms};

fn started(spec: &Spec, recovery: Recovery) -> (Runtime, ManualClock, Monitor) {
    manual(spec, Options::default().recovery(recovery))
}

#[test]
fn silence_is_reported_at_the_deadline_and_not_before() {
    let spec = job("", "10ms");
    let [open, close] = events(&spec, ["open", "close"]);
    let (runtime, clock, mut monitor) = started(&spec, Recovery::Latch);
    assert_eq!(monitor.event(open), Outcome::Accepted);
    clock.advance(Duration::from_nanos(9_999_999));
    assert_eq!((drain(&runtime), monitor.verdict()), (vec![], Verdict::Pending));
    clock.advance(Duration::from_nanos(1));
    let miss = runtime.pop_violation().unwrap();
    assert_eq!(
        (miss.monitor(), miss.kind(), miss.state(), miss.event()),
        ("Job", Kind::Deadline, "Busy", None)
    );
    assert_eq!((miss.time(), miss.clocks().collect()), (clock.now(), vec![("x", ms(10))]));
    assert_eq!(monitor.event(close), Outcome::Violation);
    assert_eq!(monitor.event(open), Outcome::Ignored);
    clock.advance_to(Instant::MAX);
    assert_eq!((drain(&runtime), monitor.verdict()), (vec![], Verdict::Violated));
}

#[test]
fn a_late_event_reports_the_miss_once_before_any_alarm() {
    for keys in ["", "[4]"] {
        let spec = job(keys, "10ms");
        let [open, close] = events(&spec, ["open", "close"]);
        let (runtime, clock, mut monitor) = started(&spec, Recovery::Latch);
        monitor.event_keyed(open, 5);
        clock.advance_without_alarms(ms(13));
        assert_eq!(monitor.event_keyed(close, 5), Outcome::Violation);
        let miss = runtime.pop_violation().unwrap();
        assert_eq!((miss.kind(), miss.time()), (Kind::Deadline, Instant::ZERO + ms(10)));
        assert_eq!((miss.event(), miss.late()), (Some("close"), Some(ms(3))));
        clock.advance(ms(1000));
        assert_eq!(drain(&runtime), []);
    }
}

#[test]
fn nothing_counts_before_start_or_after_stop() {
    let spec = compile("use std; event kick; monitor M = watchdog(kick, 1ms, 1ms);");
    let [kick] = events(&spec, ["kick"]);
    let (runtime, clock) = Runtime::builder().build_manual().unwrap();
    let mut monitor = runtime.monitor(&spec).unwrap();
    for _ in 0..2 {
        assert_eq!(monitor.event(kick), Outcome::Ignored);
        clock.advance(ms(2000));
        monitor.start();
        assert_eq!(monitor.event(kick), Outcome::Accepted);
        monitor.stop();
    }
    assert_eq!(drain(&runtime), []);
}

#[test]
fn ending_a_run_keeps_a_miss_that_is_due() {
    let endings: [fn(Monitor); 3] = [drop, |mut monitor| monitor.stop(), |mut monitor| monitor.start()];
    for (keys, end) in ["", "[4]"].into_iter().flat_map(|keys| endings.map(|end| (keys, end))) {
        let spec = job(keys, "10ms");
        let (runtime, clock, mut monitor) = started(&spec, Recovery::Latch);
        monitor.event_keyed(spec.event("open").unwrap(), 1);
        clock.advance_without_alarms(ms(10));
        end(monitor);
        clock.advance(ms(100));
        assert_eq!(drain(&runtime), [(Kind::Deadline, 10)]);
    }
}

#[test]
fn a_bad_event_after_a_claimed_miss_is_reported_too() {
    let spec = compile("use std; event a, b; monitor M = budget(a, b, 0, 5ms); monitor N = min_gap(a, 1s);");
    let [a] = events(&spec, ["a"]);
    let (runtime, clock, mut monitor) = started(&spec, Recovery::Restart);
    monitor.event(a);
    clock.advance(ms(20));
    assert_eq!(monitor.event(a), Outcome::Violation);
    clock.advance(ms(20));
    assert_eq!(drain(&runtime), [(Kind::Deadline, 5), (Kind::Event, 20), (Kind::Deadline, 25)]);
}

#[test]
fn specs_share_a_runtime_and_leave_it_one_by_one() {
    let (runtime, clock) = Runtime::builder().build_manual().unwrap();
    let mut monitors = Vec::from(["30ms", "20ms", "10ms"].map(|limit| {
        let spec = job("", limit);
        let mut monitor = runtime.monitor(&spec).unwrap();
        monitor.start();
        monitor.event(spec.event("open").unwrap());
        monitor
    }));
    monitors.remove(1);
    clock.advance(ms(120_000));
    assert_eq!(drain(&runtime), [(Kind::Deadline, 10), (Kind::Deadline, 30)]);
}

#[test]
fn a_full_queue_keeps_the_first_and_counts_the_rest() {
    let spec =
        compile(r#"event odd, bad; monitor M { initial state S { on odd warn "odd"; on bad fail "no"; } }"#);
    let [odd, bad] = events(&spec, ["odd", "bad"]);
    let (runtime, clock) = Runtime::builder().queue_capacity(2).build_manual().unwrap();
    let mut monitor = runtime.monitor(&spec).unwrap();
    for round in 0..3 {
        for _ in 0..100 {
            monitor.start();
            assert_eq!([odd, odd, bad].map(|event| monitor.event(event)).last(), Some(&Outcome::Violation));
            clock.advance(ms(1));
        }
        assert_eq!(drain(&runtime), [(Kind::Event, round * 100), (Kind::Event, round * 100 + 1)]);
    }
    assert_eq!((runtime.dropped_violations(), runtime.dropped_warnings()), (3 * 98, 598));
    assert_eq!(runtime.pop_warning().unwrap().text(), "odd");
}

#[test]
fn a_timeout_before_a_miss_warns_once() {
    let spec = compile(
        r#"event done; monitor M { clock x;
            initial state Early { at x == 5ms -> Late warn "slow"; on done -> Done; }
            state Late invariant x < 10ms { on done -> Done; }
            final state Done {} }"#,
    );
    let (runtime, clock, mut monitor) = started(&spec, Recovery::Latch);
    clock.advance(ms(20));
    assert_eq!(runtime.pop_violation().unwrap().state(), "Late");
    monitor.stop();
    let warnings: Vec<_> =
        std::iter::from_fn(|| runtime.pop_warning()).map(|warning| warning.time()).collect();
    assert_eq!((warnings, drain(&runtime)), (vec![Instant::ZERO + ms(5)], vec![]));
}

#[test]
fn one_key_too_many_is_a_violation_until_one_is_released() {
    let spec = job("[2]", "10ms");
    let [open] = events(&spec, ["open"]);
    let (runtime, _, mut monitor) = started(&spec, Recovery::Latch);
    assert_eq!([1, 2, 3].map(|key| monitor.event_keyed(open, key)).last(), Some(&Outcome::Violation));
    assert_eq!(drain(&runtime), [(Kind::Capacity, 0)]);
    monitor.release(1);
    assert_eq!(monitor.event_keyed(open, 3), Outcome::Accepted);
}

/// More keys than one word of the summary bitmap covers, against a plain map of deadlines.
#[test]
fn every_key_gets_its_alarm_on_time() {
    let spec = job("[6000]", "10ms");
    let [open, close, beat] = events(&spec, ["open", "close", "beat"]);
    let (runtime, clock, mut monitor) = started(&spec, Recovery::Latch);
    let (mut random, mut deadlines, mut misses) = (fastrand::Rng::with_seed(1), BTreeMap::new(), 0);
    for key in (0..6000).chain((0..60_000).map(|_| fastrand::Rng::u64(&mut random, ..6000))) {
        let event = match deadlines.remove(&key) {
            None => open,
            Some(deadline) if Instant::as_nanos(deadline).is_multiple_of(3) => close,
            Some(_) => beat,
        };
        assert_eq!(monitor.event_keyed(event, key), Outcome::Accepted);
        deadlines.extend((event != close).then(|| (key, clock.now() + ms(10))));
        clock.advance(Duration::from_nanos(key % 1000));
        while let Some(miss) = runtime.pop_violation() {
            let key = miss.key().unwrap();
            assert_eq!((Some(miss.time()), miss.late()), (deadlines.remove(&key), Some(Duration::ZERO)));
            monitor.release(key);
            misses += 1;
        }
    }
    assert!(misses > 100 && deadlines.values().all(|&deadline| deadline > clock.now()), "{misses}");
}
