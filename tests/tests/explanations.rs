//! What violations and diagnostics say.

use rtrv_compiler::Compiler;
use rtrv_core::Instant;
use rtrv_trace::{Checker, Event, Finding, Options};

const MANAGER: &str = include_str!("../../specs/resource-manager.rtrv");

/// The explanation and the line number of the first violation. Times are in microseconds.
fn explain(spec: &str, events: &[(u64, &str)]) -> (String, u32) {
    let compiled = Compiler::new().compile_str("spec.rtrv", spec).unwrap();
    let mut options = Options::default();
    (options.start, options.until) = (Some(Instant::ZERO), Some(Instant::MAX));
    let mut checker = Checker::new(compiled.table(), options).unwrap();
    let mut findings = Vec::new();
    for &(time, name) in events {
        findings.extend(checker.event(Event::new(Instant::from_nanos(time * 1000), name, None)).unwrap());
    }
    findings.extend(checker.finish().findings);
    let [Finding::Violation { violation, .. }] = findings[..] else { panic!("{findings:?}") };
    (violation.explanation().to_string(), violation.line().number)
}

#[track_caller]
fn says(spec: &str, events: &[(u64, &str)], text: &str, line: u32) {
    assert_eq!(explain(spec, events), (text.to_owned(), line));
}

#[test]
fn look_ahead_names_the_constraints_that_clash() {
    let text = "`used` needs y > 5ms and x < 20ms; after `accept` at x = 16ms it cannot happen; \
        expected `accept` when x < 15ms; `accept` came 1.000001ms too late";
    says(MANAGER, &[(0, "request"), (16_000, "accept")], text, 17);
    let spec =
        "use std; event a, b;\nmonitor M = count_per_window(a, 4, 6, 100ms)\n|| budget(a, b, 2ms, 10ms);";
    let (text, line) = explain(spec, &[]);
    assert!(
        text.starts_with("`b` needs budget.x >= 2ms (3 times over), and ") && text.contains("x < 100ms"),
        "{text}"
    );
    assert_eq!(line, 3);
}

#[test]
fn an_event_outside_its_window_says_by_how_much() {
    let text = "`used` needs y > 5ms and x < 20ms, but x = 17ms, y = 5ms; \
        expected `used` when y > 5ms and x < 20ms; `used` came 1ns too early";
    says(MANAGER, &[(0, "request"), (12_000, "accept"), (17_000, "used")], text, 17);
    says(MANAGER, &[(0, "used")], "`used` is not allowed in `Idle`; expected `request`", 9);
}

#[test]
fn a_deadline_says_what_was_expected() {
    let spec = "use std; event beat;\nmonitor M = heartbeat(beat, 250ms);";
    let text = "`Supervised` needs x <= 250ms, but x = 250.000001ms; expected `beat` when x <= 250ms";
    says(spec, &[(0, "beat")], text, 2);
    says(spec, &[(0, "beat"), (253_000, "beat")], &format!("{text}; `beat` came 3ms too late"), 2);
}

#[test]
fn windows_reach_across_timeouts() {
    let (text, _) = explain("use std; event e; monitor M = periodic(e, 1ms, 50us);", &[(0, "e"), (900, "e")]);
    assert!(text.ends_with("when grid >= 950us and grid <= 1.05ms; `e` came 50us too early"), "{text}");
    let (text, _) =
        explain("use std; event e; monitor M = rate_limit(e, 1, 10ms);", &[(0, "e"), (4000, "e")]);
    assert!(text.ends_with("expected `e` when x >= 10ms; `e` came 6ms too early"), "{text}");
}

#[test]
fn edges_that_cannot_be_taken_say_why() {
    let spec = "event a, b, c; monitor M { clock x; var n: 0..=1 = 0;\ninitial state S {\non a set n = n + 1;\n\
        on b fail \"no b\";\non c -> T; }\nstate T invariant x <= 1ms { on a -> S; } }";
    assert!(explain(spec, &[(0, "a"), (0, "a")]).0.starts_with("`a` would make n = 2, outside 0..=1;"));
    assert!(matches!(explain(spec, &[(0, "b")]), (text, 4) if text.starts_with("no b;")));
    assert!(
        explain(spec, &[(2000, "c")]).0.starts_with("`c` at x = 2ms would enter `T`, which needs x <= 1ms;")
    );
}

/// The first line of each diagnostic for a monitor with this body, and the events that it names.
fn messages(events: &str, body: &str) -> Vec<String> {
    let spec = format!("event {events}; monitor M {{ clock x, y; {body} }}");
    let diagnostics = Compiler::new()
        .compile_str("spec.rtrv", &spec)
        .map_or_else(|errors| errors, |c| c.warnings().clone());
    assert!(diagnostics.iter().all(|summary| summary.line == Some(1)));
    diagnostics.iter().map(|summary| summary.message.to_owned()).collect()
}

#[test]
fn a_guard_that_is_no_deadline_is_warned_of() {
    let blind = ["this guard is not a deadline: silence in `S` is never a violation"];
    assert_eq!(messages("a", "initial state S { on a when x <= 1ms reset x; }"), blind);
    assert_eq!(
        messages("a", "initial state S { on a when x <= 1ms reset x; on a when x > 1ms fail \"late\"; }"),
        [""; 0]
    );
    assert_eq!(
        messages("a, b", "initial state S { on a when x < 1ms -> T; on b -> T; } final state T { }"),
        blind
    );
    for sound in [
        "initial state S invariant x <= 1ms { on a when x <= 1ms reset x; }",
        "initial state S { on a when x <= 1ms reset x; on a when x > 1ms reset y; }",
        "initial state S { on a when x < 1ms -> T; } final state T { }",
    ] {
        assert_eq!(messages("a", sound), [""; 0], "{sound}");
    }
}

#[test]
fn an_instance_is_not_blamed_for_its_partners() {
    let spec = "event a, b, c;
        automaton own() { clock y; initial state S invariant y <= 10ms { on a reset y; on b when y < 1ms; on c; } }
        automaton partner() { clock x; initial state S invariant x <= 10ms { on a reset x; on c fail \"no\"; } }
        monitor M = partner() || own();";
    assert_eq!(Compiler::new().compile_str("spec.rtrv", spec).unwrap().warnings().to_string(), "");
}

#[test]
fn bounds_read_as_they_were_written() {
    let spec = |guard| {
        format!(
            "event a; monitor M {{ clock x; initial state S {{ on a when {guard} -> T; }} final state T {{ }} }}"
        )
    };
    let (text, _) = explain(&spec("x == 808us"), &[(0, "a")]);
    assert!(text.contains("expected `a` when x == 808us;"), "{text}");
    let (text, _) = explain(&spec("x < 1ms || x >= 2ms && x <= 2133333ns"), &[]);
    assert!(
        text.starts_with("`a` needs x <= 2.133333ms;") && text.ends_with("x >= 2ms and x <= 2.133333ms"),
        "{text}"
    );
}

#[test]
fn other_surprises_are_warned_of() {
    let trap = "initial final state S { on a -> T; } state T { on a; }";
    assert_eq!(messages("a", trap), ["this edge is always a violation"]);
    assert_eq!(
        messages("a", "initial state S { on a -> T; } state T { }"),
        ["state `T` has no edges, and is live for ever"]
    );
    assert_eq!(messages("a", "initial state S { on a; } state T { on a; }"), ["state `T` is unreachable"]);
    assert_eq!(messages("a, b", "initial state S { on a; }"), ["no monitor sees the event `b`"]);
    let denied = Compiler::new()
        .deny_warnings(true)
        .compile_str("s", "event a, b; monitor M { initial state S { on a; } }");
    assert!(denied.unwrap_err().iter().all(|summary| summary.is_error));
}

#[test]
fn refusals_show_their_evidence() {
    let refusal = |body: &str| {
        let spec = format!("event a;\nmonitor M {{ clock x, y; var n: 0..=2 = 0;\n{body} }}");
        Compiler::new().compile_str("spec.rtrv", &spec).unwrap_err().to_string()
    };
    for (body, words) in [
        (
            "initial state S { on a when x <= 2ms set n = 1; on a when x >= 2ms && n == 1 reset x; }",
            &["overlap", "x = 2ms", "n = 1"][..],
        ),
        (
            "initial state S { on a; at x == 1ms when n < 1 -> T; at y == 2ms -> T; } state T { on a; }",
            &["timeouts overlap", "n = 0"],
        ),
        (
            "initial state S invariant x <= 1ms { on a when x > 2ms -> T; } final state T { }",
            &["unsatisfiable", "`a` needs x > 2ms", "`S` needs x <= 1ms"],
        ),
        (
            "initial state S { on a; at x == 1ms -> T; } state T { at x == 2ms -> S reset x; }",
            &["timeouts for ever", "`S` -> `T` -> `S`"],
        ),
        ("initial state S { on a when x > 1ms / (1 - n) set n = 1; }", &["division by zero", "n = 1"]),
        ("initial state S invariant x < 24001h { on a reset x; }", &["limit", "1,000 days"]),
    ] {
        let message = refusal(body);
        assert!(
            words.iter().all(|word| message.contains(word)) && message.contains("spec.rtrv:"),
            "{message}"
        );
    }
}
