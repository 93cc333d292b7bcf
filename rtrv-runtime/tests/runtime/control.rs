//! Start, pause, reset, restart, supplied stamps and guidance, under the manual clock.

use rtrv_runtime::{Acceptance, Duration, Instant, Kind, Options, Outcome, Recovery, Runtime, Verdict};

use crate::common::{compile, drain, events, job, manual, ms};

const DOG: &str = "use std; event kick; monitor Dog = watchdog(kick, 1ms, 1ms);";

fn at(millis: u64) -> Instant {
    Instant::ZERO + ms(millis)
}

#[test]
fn set_up_before_the_start_and_stragglers_in_a_pause_raise_nothing() {
    let spec =
        compile("use std; event kick; monitor Dog = watchdog(kick, 1ms, 1ms) || min_gap(kick, 500us);");
    let [kick] = events(&spec, ["kick"]);
    let (runtime, clock) = Runtime::builder().build_manual().unwrap();
    let mut monitor = runtime.monitor(&spec).unwrap();
    clock.advance(ms(2000));
    assert_eq!(monitor.event(kick), Outcome::Ignored);
    monitor.start();
    assert_eq!(monitor.event(kick), Outcome::Accepted);
    clock.advance(Duration::from_micros(300));
    monitor.pause();
    assert_eq!((monitor.event(kick), monitor.time_left(None)), (Outcome::Ignored, None));
    clock.advance(ms(1000));
    monitor.pause();
    monitor.resume();
    assert_eq!((drain(&runtime), monitor.time_left(None)), (vec![], Some(Duration::from_nanos(700_001))));
    clock.advance(ms(5));
    assert_eq!(runtime.pop_violation().unwrap().time().as_nanos(), 3_001_000_001);
}

#[test]
fn a_pause_freezes_every_key_and_hides_no_miss() {
    let spec = job("[4]", "10ms");
    let [open] = events(&spec, ["open"]);
    let (runtime, clock, mut monitor) = manual(&spec, Options::default());
    for key in [1, 2] {
        monitor.event_keyed(open, key);
        clock.advance_without_alarms(ms(6));
    }
    monitor.pause();
    assert_eq!(
        (drain(&runtime), monitor.event_keyed(open, 3)),
        (vec![(Kind::Deadline, 10)], Outcome::Ignored)
    );
    clock.advance(ms(100));
    monitor.resume();
    clock.advance(ms(100));
    assert_eq!(drain(&runtime), [(Kind::Deadline, 116)]);
}

#[test]
fn reset_clears_a_latch_and_keeps_the_phase() {
    let (runtime, clock, mut monitor) = manual(&compile(DOG), Options::default());
    clock.advance(ms(5));
    assert_eq!(monitor.verdict(), Verdict::Violated);
    monitor.reset();
    assert_eq!(monitor.verdict(), Verdict::Ok);
    clock.advance(ms(5));
    monitor.pause();
    monitor.reset();
    clock.advance(ms(5));
    monitor.resume();
    clock.advance(ms(5));
    monitor.stop();
    monitor.reset();
    clock.advance(ms(5));
    assert_eq!(drain(&runtime), [1, 6, 16].map(|time| (Kind::Deadline, time)));
}

#[test]
fn a_restart_resynchronises_quietly_and_counts() {
    let spec = compile("use std; event a, b, c; monitor M = sequence(a, b, c, 10ms);");
    let [a, b, c] = events(&spec, ["a", "b", "c"]);
    let (runtime, clock, mut monitor) = manual(&spec, Options::default().recovery(Recovery::Restart));
    use Outcome::{Accepted, Skipped, Violation};
    assert_eq!(
        [a, c, b, c, a, b, a, b, c].map(|event| monitor.event(event)),
        [Accepted, Violation, Skipped, Skipped, Accepted, Accepted, Violation, Accepted, Accepted]
    );
    monitor.event(a);
    clock.advance(ms(1000));
    assert_eq!([b, c, a].map(|event| monitor.event(event)), [Violation, Skipped, Accepted]);
    assert_eq!(drain(&runtime), [(Kind::Event, 0), (Kind::Event, 0), (Kind::Deadline, 10)]);
    let margins = monitor.observer().margins().next().unwrap();
    assert_eq!((margins.violations, margins.skipped), (3, 3));
}

#[test]
fn a_stamp_counts_at_its_own_time_within_the_grace() {
    let spec = job("", "10ms");
    let [open, close] = events(&spec, ["open", "close"]);
    let (runtime, clock, mut monitor) = manual(&spec, Options::default().grace(ms(5)));
    clock.advance_to(at(3));
    assert_eq!(monitor.event_at(open, None, at(1)), Outcome::Accepted);
    clock.advance_to(at(15));
    assert_eq!(monitor.verdict(), Verdict::Pending);
    assert_eq!(monitor.event_at(close, None, at(10)), Outcome::Accepted);
    assert_eq!(monitor.event_at(open, None, at(14)), Outcome::Accepted);
    clock.advance_to(at(29) - Duration::from_nanos(1));
    assert_eq!(drain(&runtime), []);
    clock.advance_to(at(29));
    assert_eq!(drain(&runtime), [(Kind::Deadline, 24)]);
    assert_eq!((monitor.event_at(close, None, at(20)), drain(&runtime)), (Outcome::Violation, vec![]));
}

#[test]
fn an_alarm_that_overtakes_a_stamp_moves_it_for_no_other_monitor() {
    let spec = compile(
        "use std; event e; monitor A = watchdog(e, 8ms, 8ms);
         monitor B { clock x; initial state S { on e when x <= 5ms; } }",
    );
    let (runtime, clock, mut monitor) = manual(&spec, Options::default());
    clock.advance_to(at(9));
    monitor.event_at(spec.event("e").unwrap(), None, at(4));
    assert_eq!(drain(&runtime), [(Kind::Deadline, 8)]);
}

#[test]
fn pausing_under_a_grace_period_gains_no_time() {
    let (runtime, clock, mut monitor) =
        manual(&compile(&DOG.replace("1ms", "10ms")), Options::default().grace(ms(2)));
    for _ in 0..11 {
        clock.advance(ms(1));
        monitor.pause();
        clock.advance(ms(9));
        monitor.resume();
    }
    assert_eq!(drain(&runtime), [(Kind::Deadline, 100)]);
}

#[test]
fn stamps_from_the_past_or_the_future_get_their_own_results() {
    let spec = job("", "10ms");
    let [open, close] = events(&spec, ["open", "close"]);
    let (runtime, clock, mut monitor) = manual(&spec, Options::default());
    clock.advance_to(at(5));
    monitor.event(open);
    for (stamp, outcome) in
        [(Instant::ZERO, Outcome::Stale), (at(6), Outcome::Future), (Instant::MAX, Outcome::Future)]
    {
        assert_eq!(monitor.event_at(close, None, stamp), outcome);
    }
    assert_eq!((monitor.event_at(close, None, at(5)), drain(&runtime)), (Outcome::Accepted, vec![]));
}

#[test]
fn jumps_of_the_clock_and_powers_of_two_change_nothing() {
    let spec =
        compile("use std; event tick; monitor M = periodic(tick, 1ms, 50us) || rate_limit(tick, 3, 900us);");
    let [tick] = events(&spec, ["tick"]);
    for edge in [1 << 32, 1_000 << 32, 1_000_000 << 32, Instant::MAX.as_nanos() - 200_000_000_000] {
        let (runtime, clock, mut monitor) = manual(&spec, Options::default());
        clock.advance_to(Instant::from_nanos(edge - 2_500_000));
        for _ in 0..5 {
            assert_eq!(monitor.event(tick), Outcome::Accepted);
            clock.advance(ms(1));
        }
        clock.advance_without_alarms(Duration::from_secs(120));
        assert_eq!(monitor.event(tick), Outcome::Violation);
        assert_eq!(runtime.pop_violation().unwrap().time().as_nanos(), edge + 2_550_001);
        assert_eq!(drain(&runtime), []);
    }
}

/// Whether it is now, and the window in nanoseconds.
fn window(acceptance: Acceptance) -> (bool, u64, Option<u64>) {
    let (Acceptance::Now(window) | Acceptance::Later(window)) = acceptance else { panic!("{acceptance:?}") };
    (matches!(acceptance, Acceptance::Now(_)), window.from.as_nanos(), window.until.map(Instant::as_nanos))
}

#[test]
fn guidance_looks_through_timeouts_and_across_monitors() {
    let spec = compile(
        "use std; event tick, other; monitor Grid = periodic(tick, 1ms, 50us); monitor Gap = min_gap(tick, 970us);",
    );
    let [tick, other] = events(&spec, ["tick", "other"]);
    let (_runtime, clock, mut monitor) = manual(&spec, Options::default());
    assert_eq!((window(monitor.acceptance(tick, None)), monitor.time_left(None)), ((true, 0, None), None));
    assert_eq!(monitor.acceptance(other, None), Acceptance::Unwatched);
    monitor.event(tick);
    assert_eq!(window(monitor.acceptance(tick, None)), (false, 970_000, Some(1_050_001)));
    clock.advance(Duration::from_micros(1020));
    assert_eq!(window(monitor.acceptance(tick, None)), (true, 1_020_000, Some(1_050_001)));
    assert_eq!(monitor.time_left(None), Some(Duration::from_nanos(30_001)));
    monitor.pause();
    assert_eq!(monitor.acceptance(tick, None), Acceptance::Unwatched);
}

#[test]
fn guidance_knows_keys_and_capacity() {
    let spec = job("[1]", "10ms");
    let [open, close] = events(&spec, ["open", "close"]);
    let (_runtime, clock, mut monitor) = manual(&spec, Options::default());
    assert_eq!(monitor.acceptance(close, Some(1)), Acceptance::Never);
    monitor.event_keyed(open, 1);
    assert_eq!(window(monitor.acceptance(close, Some(1))), (true, 0, Some(10_000_000)));
    assert_eq!([1, 2].map(|key| monitor.acceptance(open, Some(key))), [Acceptance::Never; 2]);
    assert_eq!(
        [Some(1), Some(2), None].map(|key| monitor.time_left(key)),
        [Some(ms(10)), None, Some(ms(10))]
    );
    clock.advance(ms(10));
    assert_eq!(window(monitor.acceptance(open, Some(2))), (true, 10_000_000, None));
}
