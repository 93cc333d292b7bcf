//! What each goal means, on models small enough to follow by eye.

use rtrv_search::{Error, Goal, Search, Verdict};

use crate::{load, reach, trail, verdict};

const MS: u64 = 1_000_000;

/// When a monitor with this body meets the goal at the end of its trail. None if it provably never does.
#[track_caller]
fn end(goal: Goal, body: &str) -> Option<u64> {
    let system = load("m.rtrv", &format!("event a, b; monitor M {{ clock x, y; {body} }}"));
    match verdict(&system, Search::new(goal)) {
        Verdict::Found(trail) => Some(trail.end.as_nanos()),
        Verdict::NoneExists { in_whole_nanoseconds: false, .. } => None,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_deadlock_is_where_no_step_is_possible_now_or_later() {
    let deadlock = |body| end(Goal::Deadlock, body);
    assert_eq!(deadlock("initial state S { on a when x >= 5ms reset x; }"), None);
    assert_eq!(deadlock("initial state S { on a when x < 5ms reset x; }"), Some(5 * MS));
    assert_eq!(deadlock("initial state S invariant x <= 5ms { on a when x <= 5ms reset x; }"), None);
    assert_eq!(deadlock("initial state S invariant x <= 4ms { on a when x >= 5ms; }"), Some(0));
    assert_eq!(
        deadlock("initial state S { on a -> T; } state T invariant x <= 2ms { on b -> S reset x; }"),
        Some(2 * MS + 1)
    );
    assert_eq!(
        deadlock("var n: 0..=2 = 0; initial state S { on a when x >= 1ms reset x set n = n + 1; }"),
        Some(2 * MS)
    );
    assert_eq!(deadlock("initial state S { on a fail \"never\"; }"), Some(0));
}

#[test]
fn final_states_are_no_deadlock() {
    assert_eq!(end(Goal::Deadlock, "initial state S { on a -> T; } state T {}"), Some(0));
    assert_eq!(end(Goal::Deadlock, "initial state S { on a -> T; } final state T {}"), None);
}

#[test]
fn a_timelock_is_where_time_stops_even_if_steps_go_on() {
    let timelock = |body| end(Goal::Timelock, body);
    assert_eq!(timelock("initial state S {}"), None);
    assert_eq!(timelock("initial state S invariant x <= 3ms {}"), Some(3 * MS));
    assert_eq!(timelock("initial state S invariant x < 3ms { on a; }"), Some(3 * MS - 1));
    // A cycle that could take no time is harmless while there is a way out.
    assert_eq!(timelock("initial state S invariant x <= 3ms { on a; on b reset x; }"), None);
    assert_eq!(timelock("initial state S invariant x <= 0ms { on a reset x; }"), Some(0));
}

#[test]
fn timeouts_go_first_and_a_state_left_at_once_is_not_reached() {
    let body =
        "initial state S { on a when x >= 3ms -> Late; on b when x >= 2ms -> Brief; at x == 3ms -> Out; }
        state Brief { at x == 1ms -> After; } state Late {} state Out {} state After {}";
    let ends = ["Late", "Out", "Brief", "After"].map(|name| end(reach(&[name]), body));
    assert_eq!(ends, [None, Some(3 * MS), None, Some(2 * MS)]);
}

#[test]
fn an_early_step_waits_for_what_a_later_one_needs() {
    let spec = "event a, b; monitor M { clock x, y;
        initial state S { on a -> T reset y; } state T { on b when x > 9ms && y <= 2ms -> U; } state U {} }";
    let trail = trail(&load("m.rtrv", spec), Search::new(reach(&["U"])));
    let steps: Vec<_> =
        trail.steps.iter().map(|step| (step.time.as_nanos(), step.event.as_deref())).collect();
    assert_eq!(steps, [(7 * MS + 1, Some("a")), (9 * MS + 1, Some("b"))]);
}

#[test]
fn a_goal_between_nanoseconds_has_no_trail_and_the_verdict_says_so() {
    let spec =
        "event a; monitor M { clock x; initial state S { on a when x > 1ns && x < 2ns -> T; } state T {} }";
    let found = verdict(&load("m.rtrv", spec), Search::new(reach(&["T"])));
    assert_eq!(found, Verdict::NoneExists { zones: 1, in_whole_nanoseconds: true });
}

#[test]
fn a_path_that_extrapolation_makes_up_is_not_reported() {
    // The two differences are equal, but once `a` and `b` are above their constants the zone forgets that.
    let spec = "event e; monitor M { clock a, b, c, d, t;
        initial state S invariant t <= 3ms { on e -> T reset b, t; }
        state T { on e when t == 3ms -> U reset t; }
        state U { on e when a == 9ms -> V reset c; }
        state V { on e when b == 9ms -> W reset d, t; }
        state W { on e when t == 9ms -> X; }
        state X { on e when a - b > 2ms && c - d < 1ms -> Y; }
        state Y {} }";
    let found = verdict(&load("m.rtrv", spec), Search::new(reach(&["Y"])));
    assert!(matches!(found, Verdict::NoneExists { in_whole_nanoseconds: true, .. }), "{found:?}");
}

#[test]
fn a_trail_beyond_the_range_of_clocks_is_an_error() {
    let run = |rounds: u32| {
        let spec = format!(
            "event a; monitor M {{ clock x, y; var n: 0..={rounds} = 0;
            initial state S {{ on a when x >= 24_000h && y > 0 reset x set n = n + 1; }} }}"
        );
        Search::new(Goal::Deadlock).run(&load("m.rtrv", &spec), |_| {})
    };
    assert!(matches!(run(13).unwrap().verdict, Verdict::Found(trail) if trail.steps.len() == 13));
    for rounds in [14, 500] {
        assert!(matches!(run(rounds), Err(Error::TooLong)));
    }
}

#[test]
fn a_fault_counts_only_where_the_clocks_allow_its_step() {
    let run = |guard: &str| {
        let spec = format!(
            "event a, b; monitor M {{ clock x; var n: 0..=1 = 0;
            initial state S invariant x <= 1ms {{ on a when {guard} set n = 1 / n; on b reset x; }} }}"
        );
        Search::new(Goal::Deadlock).run(&load("m.rtrv", &spec), |_| {})
    };
    assert!(matches!(run("x > 1ms").unwrap().verdict, Verdict::NoneExists { .. }));
    let Err(Error::Fault(fault)) = run("x >= 1ms") else { panic!("no fault") };
    assert_eq!(
        fault.iter().map(|fault| (fault.message, fault.line)).collect::<Vec<_>>(),
        [("division by zero", Some(2))]
    );
}
