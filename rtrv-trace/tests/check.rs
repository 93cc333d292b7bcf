//! The checker's own duties: the span of a run, the order of findings, and which event gets the blame.

use rtrv_compiler::Compiler;
use rtrv_core::{Instant, Recovery};
use rtrv_trace::{CheckError, Checker, Event, Finding, Options, Skipped};

const TWO_BEATS: &str = "event a, b;
    monitor Slow { clock x; initial state S invariant x < 30ns { on a reset x; } }
    monitor Fast { clock x; initial state S invariant x < 10ns { on b reset x; } }";

const KEYED: &str = "event open, close;
    monitor M[2] { clock age;
        initial final state New { on open -> Open reset age; }
        state Open invariant age < 10ns { on close -> New; } }";

type Row<'a> = (u64, &'a str, Option<u64>);

fn span(start: Option<u64>, until: Option<u64>) -> Options {
    let mut options = Options::default();
    (options.start, options.until) = (start.map(Instant::from_nanos), until.map(Instant::from_nanos));
    options
}

fn describe(finding: Finding<'_>) -> String {
    let part =
        |label: &str, value: Option<u64>| value.map(|value| format!(" {label}{value}")).unwrap_or_default();
    match finding {
        Finding::Violation { violation: found, index, .. } => {
            let late = part("late ", found.late().map(|late| late.as_nanos()));
            let (key, index) = (part("key ", found.key()), part("#", index));
            format!("{} {} {}{key}{index}{late}", found.monitor(), found.kind(), found.time())
        }
        Finding::Warning { warning, index, .. } => {
            format!("{} {}{}", warning.text(), warning.time(), part("#", index))
        }
    }
}

/// The findings, and then each monitor's verdict.
fn run(spec: &str, options: Options, rows: &[Row<'_>]) -> (String, Skipped) {
    let compiled = Compiler::new().compile_str("spec.rtrv", spec).unwrap();
    let (mut checker, mut lines) = (Checker::new(compiled.table(), options).unwrap(), Vec::new());
    for &(time, name, key) in rows {
        lines.extend(checker.event(Event::new(Instant::from_nanos(time), name, key)).unwrap().map(describe));
    }
    let summary = checker.finish();
    lines.extend(summary.findings.into_iter().map(describe));
    lines.extend(summary.verdicts.iter().map(|(_, verdict)| format!("{verdict:?}")));
    (lines.join(", "), summary.skipped)
}

#[test]
fn findings_come_by_time_and_a_late_event_reveals_its_own_miss() {
    let (found, _) = run(TWO_BEATS, span(Some(0), None), &[(45, "a", None)]);
    assert_eq!(found, "Fast deadline 10ns, Slow deadline 30ns late 15, Violated, Violated");
    let (found, _) = run(TWO_BEATS, span(Some(0), Some(99)), &[]);
    assert_eq!(found, "Fast deadline 10ns, Slow deadline 30ns, Violated, Violated");
}

#[test]
fn a_run_spans_the_first_and_last_timestamps_even_of_undeclared_events() {
    let (found, skipped) = run(TWO_BEATS, span(None, None), &[(100, "noise", None), (110, "noise", None)]);
    assert_eq!(found, "Fast deadline 110ns, Ok, Violated");
    assert_eq!((skipped.undeclared, skipped.undeclared_names), (2, vec![("noise".to_owned(), 2)]));
    assert_eq!(run(TWO_BEATS, span(None, None), &[(100, "a", None), (109, "a", None)]).0, "Ok, Ok");
}

#[test]
fn events_outside_the_span_are_counted_and_play_no_part() {
    let rows = [(4, "close", Some(1)), (5, "open", Some(2)), (8, "open", Some(2)), (9, "close", Some(3))];
    let (found, skipped) = run(KEYED, span(Some(5), Some(8)), &rows);
    assert_eq!(found, "M event 8ns key 2 #2, Violated");
    assert_eq!((skipped.before_start, skipped.after_until), (1, 1));
    assert_eq!(run(TWO_BEATS, span(Some(0), Some(9)), &[(50, "b", None)]).0, "Ok, Ok");
    assert_eq!(
        run(TWO_BEATS, span(Some(0), Some(10)), &[(50, "b", None)]).0,
        "Fast deadline 10ns, Ok, Violated"
    );
}

#[test]
fn a_run_without_a_start_or_an_end_is_one_instant() {
    for options in [span(None, None), span(Some(70), None), span(None, Some(70))] {
        assert_eq!(run(TWO_BEATS, options, &[]).0, "Ok, Ok");
    }
}

#[test]
fn keys_miss_in_order_and_the_monitor_stays_violated_once_they_have_gone() {
    let opened = [(0, "open", Some(7)), (1, "open", Some(8))];
    assert_eq!(run(KEYED, span(None, None), &opened).0, "Pending");
    let rest = [(2, "open", Some(9)), (20, "close", Some(8)), (21, "open", Some(1)), (21, "open", Some(2))];
    let (found, _) = run(KEYED, span(None, None), &[&opened[..], &rest].concat());
    assert_eq!(
        found,
        "M capacity 2ns key 9 #2, M deadline 10ns key 7, M deadline 11ns key 8 late 9, Violated"
    );
}

#[test]
fn only_the_warnings_of_an_event_have_its_index() {
    let spec = r#"event a; monitor M { clock x;
        initial state S { on a reset x; at x == 5ns -> T warn "slow"; }
        state T { on a -> S reset x warn "back"; } }"#;
    let (found, _) = run(spec, span(Some(0), Some(10)), &[(5, "a", None)]);
    assert_eq!(found, "slow 5ns, back 5ns #0, slow 10ns, Ok");
}

#[test]
fn a_restarted_monitor_reports_again() {
    let rows = [(12, "b", None), (15, "b", None), (27, "b", None)];
    let mut options = span(Some(0), None);
    assert_eq!(run(TWO_BEATS, options, &rows).0, "Fast deadline 10ns late 2, Ok, Violated");
    options.recovery = Recovery::Restart;
    let expected = "Fast deadline 10ns late 2, Fast deadline 25ns late 2, Ok, Violated";
    assert_eq!(run(TWO_BEATS, options, &rows).0, expected);
}

#[test]
fn disorder_is_refused_even_outside_the_span() {
    let compiled = Compiler::new().compile_str("spec.rtrv", TWO_BEATS).unwrap();
    assert!(matches!(Checker::new(compiled.table(), span(Some(2), Some(1))), Err(CheckError::Span { .. })));
    let mut checker = Checker::new(compiled.table(), span(Some(0), Some(5))).unwrap();
    let mut feed =
        |time| checker.event(Event::new(Instant::from_nanos(time), "a", None)).map(Iterator::count);
    assert_eq!(feed(9), Ok(0));
    assert!(matches!(feed(3), Err(CheckError::Backwards { .. })));
}
