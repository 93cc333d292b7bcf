//! What the compiler says of bad specs with values, and what a violation says.

use rtrv_compiler::Compiler;
use rtrv_runtime::Value;

use crate::{App, MS, compile, millis};

#[test]
fn bad_input_is_refused_with_its_cause_and_its_place() {
    let deep = format!("monitor M = always {}p;", "once ".repeat(5000));
    let cases = [
        ("monitor M = heartbeat(p, n * 1ms);", "range"),
        ("monitor M = always p -> eventually[0, n * 1ms] q;", "range"),
        ("monitor M = always p -> eventually q || always q;", "future"),
        ("monitor M = always p -> !(p until q);", "future"),
        ("monitor M = always once eventually q;", "future"),
        ("monitor M = always p -> eventually[0, 1s] next(q, p);", "future"),
        ("monitor M = always p -> eventually[1ms, 2ms] q;", "`holds`"),
        ("monitor M = always p -> once[100ms, 101ms] q;", "`holds`"),
        ("monitor M = always x > 0 -> eventually[1ms, 2ms] q holds 2;", "trigger"),
        ("monitor M = always p -> eventually[1ms, 2ms] q holds 99;", "limit of 30 clocks"),
        ("monitor M = always p -> once(2ms, 2ms] q;", "empty"),
        ("monitor M = always p -> sum(p, 2_000_000, n) > 0;", "limits of 1 to 1048576"),
        ("monitor M[1000] = always p -> sum(p, 1_000_000, n) > 0;", "samples"),
        ("monitor M = always p -> x < 1ms;", "a float and a duration"),
        ("monitor M = always p -> age(x) < 1ms;", "expected an instant"),
        ("monitor M = always p -> prev(n + 1) < 1;", "takes a field"),
        ("monitor M = always p -> e.m < 1;", "unknown field `e.m`"),
        ("monitor M = always p -> (once q) == true;", "found a formula"),
        ("event f(n: float); monitor M = always p;", "two types"),
        ("event f(k: 1..=3 = 4); monitor M = always p;", "out of range"),
        ("const C = n; monitor M = always p;", "known when compiling"),
        ("const n = 1; monitor M = always p;", "duplicate name `n`"),
        ("monitor M = rate_limit(p, n, 1ms);", "known when compiling"),
        ("monitor M { initial state S { on e when x > 1; on e when x >= 2.0 fail \"no\"; } }", "overlap"),
        (
            "monitor M { clock c; var k: int = 0; initial state S { on p; at c == 1s when k < 99 reset c set k = k + 1; } }",
            "needs a range",
        ),
        (&deep, "levels of nesting"),
    ];
    for (text, words) in cases {
        let errors = Compiler::new()
            .compile_str("s.rtrv", &format!("use std; event p, q, e(n: int, x: float);\n{text}"))
            .unwrap_err()
            .to_string();
        assert!(errors.contains(words) && errors.contains("s.rtrv:"), "{text}\n{errors}");
    }
}

#[test]
fn a_name_that_a_spec_declares_wins() {
    compile(
        "event once, until, holds; const int = 3; automaton always(event e) { var float: int..=4 = 3; initial state S { on e; } } monitor M = always(once);",
    );
    let mut app =
        App::started("event once, since, at_start; monitor M = always at_start -> once since since;");
    app.send(1, "at_start", None, &[]);
    assert_eq!(app.found(2), [("event", 1, None)]);
}

#[test]
fn operators_bind_as_the_language_says() {
    let table = |formula: &str| {
        let spec = compile(&format!("event p, q, e(x: float); monitor M = always {formula};"));
        spec.table().unwrap()
    };
    for (bare, grouped) in [
        ("p -> q -> !once[0, 1s] x > 1 && q || e", "p -> (q -> (((!(once[0, 1s] (x > 1))) && q) || e))"),
        ("e -> once p since[0, 1s] q && x < 2", "e -> (((once p) since[0, 1s] q) && (x < 2))"),
        ("(!e) || prev(p, x > 1)", "(!e || prev(p, x > 1))"),
    ] {
        assert!(table(bare).steps_like(table(grouped)), "{bare}");
    }
}

#[test]
fn a_formula_that_fails_at_the_start_gets_a_warning_and_a_setting_gives_a_first_value() {
    let warnings =
        |compiler: Compiler, text: &str| compiler.compile_str("s", text).unwrap().warnings().to_string();
    assert!(warnings(Compiler::new(), "event p; monitor M = always once[0, 1s] p;").contains("`eventually`"));
    let text = "event e(x: float); monitor M = always x > 1;";
    assert!(warnings(Compiler::new(), text).contains("fails at the start"));
    assert_eq!(warnings(Compiler::new().set("x", 2), text), "");
}

#[test]
fn a_violation_shows_the_values_and_the_part_that_failed() {
    let said = |text: &str, values: &[Value]| {
        let mut app =
            App::started(&format!("event e(x: float, n: 0..=9, limit: 1ms..=9ms), f; monitor M {text}"));
        app.send(MS, "e", None, values);
        app.reports(100 * MS)[0].explanation().to_string().replace("; the alarm came 0ns after", "")
    };
    let values = [Value::Float(3.5), Value::Int(2), millis(4)];
    let cases = [
        ("= always e -> n < 5 && x <= 3;", "at `e`, `x <= 3` does not hold; with n = 2, x = 3.5"),
        (
            "= always !historically[0, 2ms) x > 3;",
            "`historically[0, 2ms) x > 3` holds, which it must not; with x = 3.5",
        ),
        (
            "= always e -> eventually[0, limit] f;",
            "the time for `eventually[0, limit] f` has run out; with limit = 4ms",
        ),
        (
            "= always e -> 1 / (n - 2) > 0;",
            "`1 / (n - 2) > 0` overflows, divides by zero or gives a NaN; with n = 2",
        ),
        ("{ initial state S { on e when n > 2; } }", "`e` needs n > 2; with n = 2"),
        (
            "= budget(e, f, 0, limit);",
            "`Busy` needs x <= limit, but x = 4.000001ms; expected `f` when x <= 4ms; with limit = 4ms",
        ),
    ];
    for (text, expected) in cases {
        assert_eq!(said(text, &values), expected);
    }
    assert_eq!(
        said("= always n < 5;", &[Value::Float(0.0), Value::Int(12), millis(4)]),
        "`n` cannot be 12: its range is 0..=9; with n = 0"
    );
}
