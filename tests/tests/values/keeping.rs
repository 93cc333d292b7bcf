//! Where values are kept, and what start, pause, keys and modes do to them.

use rtrv_runtime::{Acceptance, Duration, Options, Outcome, Recovery, Value, Verdict};

use crate::{App, MS, compile, millis};

const NODES: &str =
    "event configure(timeout: 1ms..=9ms = 5ms), beat; monitor M[2] = heartbeat(beat, timeout);";

#[test]
fn a_program_configures_its_bounds_and_then_starts_and_a_reset_keeps_them() {
    let spec =
        compile("event configure(timeout: 1ms..=9ms), kick; monitor M = watchdog(kick, timeout, timeout);");
    let mut app = App::with(spec, Options::default());
    assert_eq!(app.send(0, "configure", None, &[millis(3)]), Outcome::Ignored);
    app.monitor.start();
    assert_eq!(app.found(10 * MS), [("deadline", 3 * MS + 1, None)]);
    app.send(10 * MS, "configure", None, &[millis(7)]);
    app.monitor.reset();
    app.monitor.pause();
    app.send(20 * MS, "configure", None, &[millis(2)]);
    app.monitor.resume();
    assert_eq!(app.send(27 * MS, "kick", None, &[]), Outcome::Accepted);
    assert_eq!(app.found(40 * MS), [("deadline", 29 * MS + 1, None)]);
}

#[test]
fn a_key_keeps_its_own_values_from_before_the_start_until_it_is_released() {
    let mut app = App::with(compile(NODES), Options::default());
    app.send(0, "configure", None, &[millis(4)]);
    app.send(0, "configure", Some(1), &[millis(2)]);
    for round in [0, 20 * MS] {
        app.monitor.start();
        [1, 2].into_iter().for_each(|key| _ = app.send(round, "beat", Some(key), &[]));
        assert_eq!(
            app.found(round + 20 * MS),
            [("deadline", round + 2 * MS + 1, Some(1)), ("deadline", round + 4 * MS + 1, Some(2))]
        );
    }
    app.monitor.release(1);
    app.send(40 * MS, "beat", Some(1), &[]);
    assert_eq!(app.found(60 * MS), [("deadline", 44 * MS + 1, Some(1))]);
}

#[test]
fn an_event_without_a_key_sets_every_instance_and_is_checked_when_there_is_none() {
    let mut app = App::started(NODES);
    assert_eq!(app.send(0, "configure", None, &[millis(10)]), Outcome::Violation);
    app.send(0, "configure", Some(1), &[millis(2)]);
    app.send(0, "configure", None, &[millis(8)]);
    app.send(0, "beat", Some(1), &[]);
    assert_eq!(app.found(20 * MS), [("value", 0, None), ("deadline", 8 * MS + 1, Some(1))]);
}

#[test]
fn a_key_is_released_at_home_if_its_values_are_set_before_they_are_read() {
    let mut app =
        App::started("event begin(frames: 1..=9), end; monitor M[1] = budget(begin, end, 0, frames * 1ms);");
    for key in 0..9 {
        app.send(key * MS, "begin", Some(key), &[Value::Int(1)]);
        assert_eq!(app.send((key + 1) * MS, "end", Some(key), &[]), Outcome::Accepted);
    }
    let mut app = App::started("event e(n: int); monitor M[1] = always e -> n >= prev(n);");
    app.send(0, "e", Some(1), &[Value::Int(5)]);
    app.send(1, "e", Some(2), &[Value::Int(5)]);
    app.send(2, "e", Some(1), &[Value::Int(4)]);
    assert_eq!(app.found(3), [("capacity", 1, Some(2)), ("event", 2, Some(1))]);
}

#[test]
fn values_that_are_missing_or_of_another_type_are_not_taken_for_a_pass() {
    for values in [&[][..], &[Value::Float(1.0)], &[millis(1), millis(1)]] {
        let mut app = App::started(NODES);
        assert_eq!(app.send(0, "configure", Some(1), values), Outcome::Mistyped);
        assert_eq!(app.monitor.verdict(), Verdict::Incomplete);
    }
}

#[test]
fn a_timeout_with_a_run_time_bound_raises_its_alarm_in_silence() {
    let mut app =
        App::started("event set(period: 2ms..=9ms), tick; monitor M = periodic(tick, period, 100us);");
    app.send(0, "set", None, &[millis(3)]);
    [1, 4, 7]
        .into_iter()
        .for_each(|time| assert_eq!(app.send(time * MS, "tick", None, &[]), Outcome::Accepted));
    assert_eq!(app.found(10 * MS + 100_000), []);
    assert_eq!(app.found(10 * MS + 100_001), [("deadline", 10 * MS + 100_001, None)]);
}

#[test]
fn a_requirement_that_the_values_make_false_is_a_violation_at_the_event_or_the_start() {
    let text = "event set(most: 0..=9ms = 5ms), a, b; monitor M = budget(a, b, 2ms, most);";
    let mut app = App::started(text);
    app.send(7, "set", None, &[millis(1)]);
    app.clock.advance(Duration::from_nanos(2));
    app.monitor.start();
    assert_eq!(app.found(20), [("value", 7, None), ("value", 9, None)]);
}

#[test]
fn timeouts_may_read_and_count_run_time_variables() {
    let mut app = App::started(
        "event go, done, allow(most: int = 2); monitor M { clock x; var missed: int = 0;
            initial state Idle { on go -> Busy reset x; }
            state Busy { on done -> Idle; at x > 1ms -> Late set missed = missed + 1; }
            state Late { at x > 2ms when missed <= most -> Idle; at x > 2ms when missed > most fail \"too many\"; } }",
    );
    (0..2).for_each(|round| _ = app.send(10 * MS * round, "go", None, &[]));
    app.send(20 * MS, "allow", None, &[Value::Int(3)]);
    (2..4).for_each(|round| _ = app.send(10 * MS * round, "go", None, &[]));
    // What follows the first timeout depends on the value that it computes.
    assert_eq!(app.monitor.time_left(None), Some(Duration::from_nanos(MS + 1)));
    assert_eq!(app.found(50 * MS), [("deadline", 32 * MS + 1, None)]);
}

#[test]
fn a_variable_with_a_range_can_be_set_from_a_field() {
    let text = "event set(n: int), go; monitor M { var left: 0..=5 = 0; initial state S { on set set left = n; on go set left = left - 1; } }";
    let mut app = App::started(text);
    app.send(0, "set", None, &[Value::Int(3)]);
    (1..=4).for_each(|time| _ = app.send(time, "go", None, &[]));
    app.monitor.reset();
    app.send(5, "set", None, &[Value::Int(6)]);
    assert_eq!(app.found(9), [("event", 4, None), ("event", 5, None)]);
}

#[test]
fn a_mode_starts_its_instance_afresh_with_the_event_that_turns_it_on() {
    let mut app = App::started(
        "event e(on: bool), f; monitor M = mean_rate(e, 2, 0, 1ms) while on || min_gap(f, 1ms);",
    );
    for (time, on) in [(0, true), (5, false), (20, true), (21, true), (22, true), (24, true)] {
        app.send(time * MS, "e", None, &[Value::Bool(on)]);
    }
    assert_eq!(app.found(30 * MS), [("event", 24 * MS, None)]);
}

#[test]
fn a_pause_is_no_part_of_a_gap_or_of_a_run_time_deadline() {
    let mut app = App::started(
        "event e(limit: 1ms..=9ms), f; monitor M = always e -> gap(e) <= 2ms && eventually[0, limit] f;",
    );
    app.send(0, "e", None, &[millis(4)]);
    app.monitor.pause();
    app.clock.advance(Duration::from_millis(50));
    app.monitor.resume();
    assert_eq!(app.send(52 * MS, "e", None, &[millis(3)]), Outcome::Accepted);
    assert_eq!(app.found(60 * MS), [("deadline", 54 * MS + 1, None)]);
}

#[test]
fn a_sum_of_floats_is_exact_again_as_soon_as_an_outlier_has_left() {
    let mut app =
        App::started("event e(x: float), ask; monitor M = always ask -> abs(sum(e, 10, x) - 1.0) < 1e-12;");
    for time in 0..200_000 {
        app.send(time, "e", None, &[Value::Float(if time % 23 == 0 { 1e15 + time as f64 } else { 0.1 })]);
        if time % 23 >= 10 {
            assert_eq!(app.send(time, "ask", None, &[]), Outcome::Accepted, "{time}");
        }
    }
}

#[test]
fn arithmetic_is_a_fault_only_where_it_is_needed() {
    let mut app = App::started(
        "event e(n: int), f; monitor M = always (e && n != 0 -> 100 / n < 101) && (f -> 100 / n > 0);",
    );
    assert_eq!(app.send(1, "e", None, &[Value::Int(0)]), Outcome::Accepted);
    assert_eq!(app.monitor.acceptance(app.spec.event("f").unwrap(), None), Acceptance::Never);
    app.send(2, "f", None, &[]);
    assert_eq!(app.found(3), [("value", 2, None)]);
}

#[test]
fn a_restart_reports_a_lasting_breach_once_and_the_next_one_again() {
    let mut app = App::with(
        compile("event e(n: int); monitor M = always n < 3;"),
        Options::default().recovery(Recovery::Restart),
    );
    app.monitor.start();
    [5, 6, 1, 7].into_iter().zip(1..).for_each(|(n, time)| _ = app.send(time, "e", None, &[Value::Int(n)]));
    assert_eq!(app.found(9), [("event", 1, None), ("event", 4, None)]);
}

#[test]
fn one_open_trigger_too_many_is_a_violation_of_capacity() {
    let mut app = App::started("event p, q; monitor M = always p -> eventually[5ns, 9ns] q holds 2;");
    (1..=3).for_each(|time| _ = app.send(time, "p", None, &[]));
    assert_eq!(app.found(50), [("capacity", 3, None)]);
}
