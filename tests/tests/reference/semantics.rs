//! Model-labelled verdicts for what the conformance cases leave out: warnings, keys and the order of refusals.

use rtrv_tests::reference::{Reference, Refusal};
use rtrv_tests::trace::{End, Event, Kind, Outcome, Trace};

use crate::parse::parse;

fn run(text: &str, events: &[(u64, &str, u64)], until_ns: u64) -> Outcome {
    let events = events.iter().map(|&(time_ns, name, key)| Event {
        time_ns,
        name: name.into(),
        key: Some(key),
        cells: vec![],
    });
    Reference::new(&parse(text)).expect("it compiles").run(&Trace { events: events.collect(), until_ns })
}

fn violations(outcome: &Outcome) -> Vec<(u64, Kind, Option<u64>)> {
    outcome.violations.iter().map(|found| (found.time_ns, found.kind, found.key)).collect()
}

fn refusal(body: &str) -> Option<Refusal> {
    Reference::new(&parse(&format!("event a; monitor M {{ clock x, y; {body} }}"))).err()
}

#[test]
fn an_inclusive_timeout_warns_only_while_it_leads_to_a_live_configuration() {
    let text = r#"event ask, answer; monitor M { clock x; var missed: 0..=2 = 0;
        initial state Idle { on ask when x >= 1ns -> Waiting reset x; }
        state Waiting { on answer -> Idle;
            at x > 2ns when missed == 0 -> Idle set missed = 1 warn "first";
            at x > 2ns when missed == 1 -> Stuck warn "second"; }
        state Stuck invariant x < 9ns { } }"#;
    assert_eq!(
        run(text, &[(1, "ask", 0), (3, "answer", 0)], 99),
        Outcome { end: Some(End::Ok), ..Outcome::default() }
    );
    let outcome = run(text, &[(1, "ask", 0), (5, "ask", 0)], 99);
    let warnings: Vec<_> =
        outcome.warnings.iter().map(|found| (found.time_ns, found.text.as_str())).collect();
    assert_eq!(warnings, [(4, "first")]);
    assert_eq!(violations(&outcome), [(8, Kind::Deadline, None)]);
}

#[test]
fn a_new_key_evicts_the_oldest_violation_and_never_a_running_instance() {
    let text = "event open, bad; monitor M[2] { initial state New { on open -> Open; on bad fail \"no\"; } state Open { } }";
    let events = [
        (1, "bad", 9),
        (2, "bad", 5),
        (3, "open", 1),
        (4, "bad", 5),
        (5, "open", 9),
        (6, "open", 5),
        (7, "open", 5),
    ];
    let expected = [
        (1, Kind::Event, Some(9)),
        (2, Kind::Event, Some(5)),
        (6, Kind::Capacity, Some(5)),
        (7, Kind::Capacity, Some(5)),
    ];
    assert_eq!(violations(&run(text, &events, 9)), expected);
}

#[test]
fn an_instance_back_at_its_start_is_released_unless_a_clock_is_still_read() {
    let text = "event open, close; monitor M[1] { clock x;
        initial final state Idle { on open -> Open reset x; } state Open invariant x < 5ns { on close -> Idle; } }";
    let events = [(0, "open", 1), (1, "close", 1), (2, "open", 2)];
    assert_eq!(run(text, &events, 3).end, Some(End::Pending));
    assert_eq!(violations(&run(&text.replace(" reset x", ""), &events, 3)), [(2, Kind::Capacity, Some(2))]);
}

#[test]
fn an_overlap_needs_both_guards_and_the_invariant_but_no_timed_path() {
    let edges = "{ on a when x - y > 2ns reset x; on a when x > 1ns reset y; }";
    assert_eq!(refusal(&format!("initial final state S {edges}")), Some(Refusal::Overlap));
    assert_eq!(refusal(&format!("initial final state S invariant x <= 2ns {edges}")), None);
    let behind = |guard| {
        refusal(&format!(
            "var n: 0..=1 = 0; initial final state S {{ on a when {guard} -> T; }} state T {edges}"
        ))
    };
    assert_eq!(behind("x < 1ns && x > 1ns"), Some(Refusal::Overlap));
    assert_eq!(behind("x < 1ns && n == 1"), None);
}

#[test]
fn refusals_come_in_order() {
    let body = |edges| format!("initial state S {{ at x == 1ns reset x; {edges} }} final state T {{ }}");
    assert_eq!(refusal(&body("on a; on a reset y;")), Some(Refusal::Overlap));
    assert_eq!(refusal(&body("on a;")), Some(Refusal::Timeouts));
}
