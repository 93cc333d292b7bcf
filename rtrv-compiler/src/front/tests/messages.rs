//! The wording of errors and warnings. Each snapshot holds the source beside its messages.

use insta::assert_snapshot;

use super::{run, with_edges};

fn shown(texts: &[&str]) -> String {
    let shown = texts.iter().map(|text| format!("{text}\n\n{}", run(text, &[], &[]).1));
    shown.collect::<Vec<_>>().join("\n========\n")
}

#[test]
fn syntax_of_edges() {
    assert_snapshot!(shown(&[&with_edges(
        "on a when n = 1;
on a -> S
on a reset x -> S;
on a wehn x < 1ms;
on a => S;
on a when x < 5 msec;
on a when x < 1ms and y < 1ms;
on a when 1ms < x < 2ms;
on a when (x < ;
on a set n += 1;
on a warn late;
on a | b;
at x >= 1ms;
clock z;
no a;
on a when x ≤ 1ms;
on größe;"
    )]));
}

#[test]
fn syntax_of_items() {
    assert_snapshot!(shown(&[
        "use patterns;
evnt a;
# a comment
const A == 1;
automaton t(limit) { }
automaton u { }
monitor M = t(a) && t(a);
monitor N {
    event b;
    var n = 0;
    var m: 0..3 = 0;
    intial state S { }
    final initial state T { }
    state U invarient x < 1ms { }
    state V;
}",
        "monitor M {\n    initial state S {\n        on a;\n    state T { }\n",
        "state S { }",
        "event a; /* never\nends",
        "use \"a;\nevent a;",
        "event",
        "// nothing\n",
        "",
    ]));
}

#[test]
fn literals_and_arithmetic() {
    assert_snapshot!(shown(&["const A = 5m;
const B = 1.5;
const C = 0.5ns;
const D = 9999999h;
const E = 9223372036854775808;
const F = 1h * 9999999;
const G = 1ms / (2 - 2);
const H = I + 1; const I = H;
const J = 50Hz;
const K = 1s / 3;
monitor M { initial state S { } }"]));
}

#[test]
fn names_and_types() {
    assert_snapshot!(shown(&[&with_edges(
        "on c;
on a -> s
on a when x < 5;
on a when x + 1ms < 2ms;
on a when x < y;
on a when n;
on a when b;
on a when x < 1ms + 2;
on a reset n;
on a set x = 0;
on a set n = 1ms;
on a set n = mni(n, 1);
on a set n = max(n);
at x == 1ms when y < 1ms;"
    )]));
}

#[test]
fn bodies() {
    assert_snapshot!(shown(&["event request, request;
monitor M {
    clock x, y, x;
    var n: 3..=1 = 2;
    var m: 0..=1 = 2;
    const C = m + 1;
    at x == 1ms;
    initial state S invariant x >= 1ms { on reqest; }
    initial state T invariant x < 1ms || y < 1ms { }
    state T invariant x - y < 1ms { }
}
automaton unused(time limit, int count) {
    clock x;
    state S invariant x < count && x < limt { }
}"]));
}

#[test]
fn instances() {
    assert_snapshot!(shown(&[
        "event a;\nmonitor M = heartbeat(a, 1s) || hartbeat(a, 1s);",
        "use std;
event a;
automaton share(time whole, int parts) {
    const SHARE = whole / parts;
    initial state S { }
}
monitor A = hartbeat(a, 1s);
monitor B = heartbeat(a);
monitor C = heartbeat(1s, 5);
monitor D = periodic(a, 1ms, 500us);
monitor E = share(1s, 0);",
    ]));
}

#[test]
fn long_lines_are_cut_and_control_characters_replaced() {
    let padding = "é".repeat(5_000);
    let text = format!(
        "monitor M {{ clock x; /* {padding} */ clock x; /* \u{1b}[2J\u{9b}\u{202e} {padding} */ initial state S {{ }} }}"
    );
    assert_snapshot!(run(&text, &[], &[]).1);
}
