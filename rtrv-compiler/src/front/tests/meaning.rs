//! What valid specs lower to.

use super::{accepted, refused, run, with_edges};
use crate::model::expr::{Expr, ExprKind};
use crate::model::{Condition, Edge, Remark, Spec, Trigger};

fn show_expr(expr: &Expr) -> String {
    match &expr.kind {
        ExprKind::Constant(value) => value.to_string(),
        ExprKind::Variable(index) => format!("v{index}"),
        ExprKind::Unary(op, operand) => format!("{op:?}({})", show_expr(operand)),
        ExprKind::Binary(op, left, right) => format!("{op:?}({}, {})", show_expr(left), show_expr(right)),
        other => format!("{other:?}"),
    }
}

fn show(condition: &Condition) -> String {
    let list = |operands: &[Condition]| operands.iter().map(show).collect::<Vec<_>>().join(", ");
    match condition {
        Condition::Data(expr) => show_expr(expr),
        Condition::Clock { clock, minus, comparison, bound, .. } => {
            let minus = minus.map(|minus| format!(" - c{minus}")).unwrap_or_default();
            format!("c{clock}{minus} {} {}", comparison.symbol(), show_expr(bound))
        }
        Condition::Not(inner) => format!("not({})", show(inner)),
        Condition::All(operands) => format!("all({})", list(operands)),
        Condition::Any(operands) => format!("any({})", list(operands)),
    }
}

pub(super) fn first_edge(spec: &Spec) -> &Edge {
    &spec.monitors[0].processes[0].states[0].edges[0]
}

pub(super) fn first_guard(spec: &Spec) -> String {
    show(first_edge(spec).guard.as_ref().unwrap())
}

fn guard(text: &str) -> String {
    first_guard(&accepted(&with_edges(&format!("on a when {text};"))))
}

#[test]
fn constants_fold_as_in_rust() {
    for truth in [
        "1 + 2 * 3 == 7 && 10 - 3 - 2 == 5 && 100 / 10 / 5 == 2 && 1 << 2 + 1 == 8",
        "1 | 2 & 0 == 1 && 6 & 3 << 1 == 6 && !0 == -1 && - -1 == 1 && (true || false && false)",
        "-7 / 2 == -3 && -7 % 2 == -1 && -7ns / 2 == -4ns && 7ms / 2ms == 3 && 7ms % 2ms == 1ms",
        "0xff == 255 && 0b1_01 == 5 && 0o17 == 15 && 1_000 == 1000 && count_ones(0xf0,) == 4",
        "1.5ms + 1_000us - 500µs == 2 ms && 5\u{a0}μs == 5000ns && 1h == 60 min && 1ms << 1 == 4ms >> 1",
        "2 * 1s == 1s * 2 && 0 - 1s < 0 && min(0, 1s) == 0s && max(1, 2) == 2 && 0 * 1s == 0s",
        "(1 < 2) == true && !(true & false) && (true | false)",
        "true || 1 / 0 == 1",
        "!(false && 1 << 64 == 0)",
    ] {
        assert_eq!(guard(truth), "1", "{truth}");
        assert_eq!(guard(&format!("!({truth})")), "0", "{truth}");
    }
}

#[test]
fn guards_keep_their_shape() {
    for (text, lowered) in [
        ("5ns < x", "c0 > 5"),
        ("0 >= (y - x)", "c1 - c0 <= 0"),
        ("x - x < 1ns", "1"),
        ("x != 2ns * n", "c0 != Multiply(2, v0)"),
        ("x < 9ns / n", "c0 < DivideDown(9, v0)"),
        ("x < 1ns && (y < 2ns && true) || !(x > 3ns)", "any(all(c0 < 1, c1 < 2), not(c0 > 3))"),
        ("x < 1ns && (y < 2ns && x > 0)", "all(c0 < 1, c1 < 2, c0 > 0)"),
        ("x < 1ns && (n < 1 || n > 2)", "all(c0 < 1, Or(Compare(Less)(v0, 1), Compare(Greater)(v0, 2)))"),
    ] {
        assert_eq!(guard(text), lowered, "{text}");
    }
}

#[test]
fn a_strict_timeout_is_one_nanosecond_later() {
    for (test, nanos) in [("==", "5"), (">", "6")] {
        let spec = accepted(&with_edges(&format!(r#"at y {test} 5ns reset y, x, y fail "a \"b\" \\ \c";"#)));
        let edge = first_edge(&spec);
        assert!(matches!(&edge.trigger, Trigger::Timeout { clock: 1, bound } if show_expr(bound) == nanos));
        assert_eq!(edge.resets, [0, 1]);
        assert_eq!(edge.remark, Some(Remark::Fail(r#"a "b" \ \c"#.to_owned())));
    }
}

#[test]
fn an_event_may_bear_any_keyword() {
    let keywords = "use std const event automaton monitor time int require clock var initial final state \
                    invariant on at when reset set warn fail min max count_ones distinct true false ms s";
    for word in keywords.split_whitespace() {
        let spec = accepted(&format!(
            "use std; event {word}, other;
             automaton own(event {word}) {{ initial state S {{ on {word}; }} }}
             monitor M {{ clock {word}_x; on {word}; on other, {word} -> {word}_S;
                 initial state {word}_S {{ on {word} when {word}_x < 1ms && true reset {word}_x; }}
                 state T {{ on {word} reset {word}_x; on {word}, other, -> T; }} }}
             monitor N = heartbeat({word}, 1s) || own({word} | other) || own(other | {word},);"
        ));
        let alphabets: Vec<_> =
            spec.monitors[1].processes.iter().map(|process| &process.alphabet[..]).collect();
        assert_eq!(alphabets, [&[0][..], &[0, 1], &[0, 1]], "{word}");
    }
}

#[test]
fn names_resolve_in_any_order_and_by_position() {
    let spec = accepted(
        "monitor A = A(A, B); automaton A(event A, time A) { initial state A { on A when x < C -> A; }
             const C = A + D; clock x; const D = 1ns; }
         const B = D * 2; const D = 10ns; event A;",
    );
    assert_eq!(first_guard(&spec), "c0 < 21");
}

#[test]
fn outer_edges_go_to_states_without_their_own() {
    let spec = accepted(
        "event a, b, c; monitor M { on a, b; on c -> Done;
             initial state S { on a -> T; } state T { } final state F { on c; } final state Done { } }",
    );
    let edge = |edge: &Edge| format!("{:?} {}", edge.trigger, edge.target);
    let states = spec.monitors[0].processes[0].states.iter();
    let edges: Vec<_> =
        states.map(|state| state.edges.iter().map(edge).collect::<Vec<_>>().join("; ")).collect();
    let expected = [
        "Events([0]) 1; Events([1]) 0; Events([2]) 3",
        "Events([0, 1]) 1; Events([2]) 3",
        "Events([2]) 2; Events([0, 1]) 2",
        "",
    ];
    assert_eq!(edges, expected);
}

#[test]
fn instances_get_their_own_names() {
    let spec = accepted(
        "use std; event a, b; monitor One = min_gap(a, 0);
         monitor Many[2 * 4] = min_gap(a, 0) || rate_limit(b, 3, 1s) || min_gap(b, 1s);",
    );
    let [one, many] = &spec.monitors[..] else { panic!() };
    assert_eq!((one.clocks[0].name.as_str(), one.capacity, many.capacity), ("x", None, Some(8)));
    let clocks: Vec<_> = many.clocks.iter().map(|clock| clock.name.as_str()).collect();
    assert_eq!(clocks, ["min_gap#1.x", "rate_limit.x", "min_gap#2.x"]);
    assert_eq!((many.variables[0].name.as_str(), many.variables[0].max), ("rate_limit.spent", 3));
    assert_eq!(many.processes[2].states[0].edges[0].resets, [2]);
}

#[test]
fn own_names_shadow_the_library() {
    let spec = accepted(
        "use std; event a, b; const SIZE = 1s; const x = 2;
         automaton heartbeat() { initial state Mine { on a; } }
         monitor M = heartbeat() || m_of_k(a, b, SIZE, 1, x);",
    );
    let built_in: Vec<_> = spec.monitors[0].processes.iter().map(|process| process.built_in).collect();
    assert_eq!((built_in, spec.monitors[0].variables[0].max), (vec![false, true], 3));
}

#[test]
fn guarded_arithmetic_is_no_error() {
    let spec = "event a; monitor M = split(0);
        automaton split(int parts) { var n: 0..=9 = 0; initial state S { on a when parts > 0 set n = 9 / parts; } }";
    assert_eq!(first_guard(&accepted(spec)), "0");
    let messages = refused(&spec.replace("var n", "const SHARE = 1s / parts; require parts > 0; var n"));
    assert!(messages.contains("`parts > 0` is false") && !messages.contains("division"), "{messages}");
}

#[test]
fn patterns_take_their_extreme_arguments_and_no_more() {
    let patterns: [(&str, &str, &[&str]); 23] = [
        ("heartbeat", "a, 1ns", &["a, 0"]),
        ("watchdog", "a, 0, 1ns", &["a, -1ns, 1s", "a, 1s, 0"]),
        ("periodic", "a, 3ns, 1ns", &["a, 2ns, 1ns", "a, 1s, -1ns", "a, 0, 0"]),
        ("min_gap", "a, 0", &["a, -1ns"]),
        ("responds_within", "a, b, 0", &["a, b | a, 1s", "a, b, -1ns"]),
        ("budget", "a, a, 0, 0", &["a, b, 2ns, 1ns", "a, b, -1ns, 1s"]),
        ("quiet_after", "a, b, 0", &["a, a, 1s", "a, b, -1ns"]),
        ("sequence", "a, b, a, 0", &["a, b, a, -1ns"]),
        ("rate_limit", "a, 1, 1ns", &["a, 0, 1s", "a, 1, 0"]),
        ("count_per_window", "a, 1, 1, 1ns", &["a, 0, 1, 1s", "a, 3, 2, 1s", "a, -1, 2, 1s", "a, 1, 1, 0"]),
        (
            "m_of_k",
            "a, b, 0, 0, 62",
            &["a, b, 1s, 3, 2", "a, b, 1s, 1, 64", "a, b, 1s, 0, 0", "a, a, 1s, 1, 1"],
        ),
        ("misses_in_a_row", "a, b, 0, 0", &["a, b, 1s, -1", "a, b, -1ns, 1", "a, a, 1s, 1"]),
        ("debounce", "a, b, 0", &["a, a, 1s", "a, b, -1ns"]),
        ("periodic_fraction", "a, 3ns, 1, 1ns", &["a, 1s, 0, 0", "a, 1s, 3, -1ns", "a, 6ns, 3, 1ns"]),
        ("periodic_any_phase", "a, 3ns, 1ns", &["a, 1s, -1ns", "a, 100ns, 50ns"]),
        ("gap_between", "a, 1ns, 1ns", &["a, -1ns, 1s", "a, 6ns, 5ns"]),
        ("two_stage_timeout", "a, 0, 1ns", &["a, -1ns, 1s", "a, 5ns, 5ns"]),
        ("mean_rate", "a, 1, 0, 0", &["a, 2, 6ns, 5ns"]),
        ("mean_jitter", "a, 1, 0, 0", &[]),
        ("max_age", "a, sent, 0", &[]),
        ("counts_up", "a, n, 1", &["a, n, 0"]),
        ("stays_within", "a, x, 0, 0, 0", &["a, x, 1.6, 1.5, 1s", "a, x, 0, 1, -1ns"]),
        ("max_slope", "a, x, 0, 1ns", &["a, x, -0.1, 1s", "a, x, 1, 0"]),
    ];
    let library = include_str!("../std.rtrv");
    assert_eq!(library.matches("\nautomaton ").count(), patterns.len());
    for (name, right, wrong) in patterns {
        let monitor = |arguments| {
            format!("event a(x: float, n: int, sent: instant), b; monitor M = {name}({arguments});")
        };
        for prelude in ["use std;", library] {
            assert_eq!(run(&format!("{prelude} {}", monitor(right)), &[], &[]).1, "");
        }
        for arguments in wrong {
            assert!(
                refused(&format!("use std; {}", monitor(arguments))).starts_with("error: the requirement")
            );
        }
    }
}
