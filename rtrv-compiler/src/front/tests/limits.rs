//! Large and mangled input. Each test runs on a test thread's stack of 2 MiB.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::meaning::first_edge;
use super::{accepted, refused, run, with_edges};
use crate::front::limits::*;
use crate::model::Condition;

fn list(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

#[track_caller]
fn assert_limit(text: &str, limit: usize) {
    let messages = refused(text);
    assert!(messages.contains(&format!("limit of {limit} ")) && messages.len() < 20_000, "{messages}");
}

/// Checks that `spec(limit)` passes and that one more does not.
#[track_caller]
fn assert_boundary(limit: usize, spec: impl Fn(usize) -> String) {
    accepted(&spec(limit));
    assert_limit(&spec(limit + 1), limit);
}

fn update(value: &str) -> String {
    with_edges(&format!("on a set n = {value};"))
}

#[test]
fn depth_is_limited() {
    let nested = |open: &str, count| update(&format!("{}n{}", open.repeat(count), ")".repeat(count)));
    assert_boundary(MAX_NESTING, |count| nested("(", count));
    assert_boundary(MAX_NESTING, |count| nested("n | n + n * min(1, ", count));
    assert_boundary(MAX_EXPRESSION_DEPTH, |count| update(&format!("{}n", "-".repeat(count))));
    assert_boundary(MAX_EXPRESSION_DEPTH, |count| update(&format!("n{}", " + 1".repeat(count))));
    assert_limit(&nested("n || n && n < n | n & n << n + n * -min(1, ", MAX_NESTING), MAX_EXPRESSION_DEPTH);
    assert_limit(&nested("(", 100_000), MAX_NESTING);
    assert_limit(&"{".repeat(100_000), MAX_NESTING);
    assert_limit(&update(&format!("{}n", "!".repeat(100_000))), MAX_EXPRESSION_DEPTH);
    assert_limit(&update(&format!("n{}", "+1".repeat(100_000))), MAX_EXPRESSION_DEPTH);
    assert!(refused(&update(&"min((".repeat(MAX_NESTING / 2))).contains("expected an expression"));
}

#[test]
fn constants_are_limited_in_depth_and_defined_once() {
    assert_boundary(MAX_CONSTANT_DEPTH, |count| {
        let chain = list(count - 1, "\n", |at| format!("const C{at} = min(C{0}, C{0});", at + 1));
        format!("{chain} const C{} = 1; {}", count - 1, update("C0"))
    });
    let ring = list(20_000, "\n", |at| format!("const C{at} = C{} + C0;", (at + 1) % 20_000));
    assert!(refused(&ring).contains("cyclic"));
}

#[test]
fn counts_are_limited() {
    let names = |count, prefix: &str| list(count, ", ", |at| format!("{prefix}{at}"));
    assert_boundary(MAX_EVENTS, |count| {
        let union = list(count, " | ", |at| format!("e{at}"));
        format!("use std; event {}; monitor M = min_gap({union}, 1s);", names(count, "e"))
    });
    assert_boundary(MAX_CLOCKS, |count| {
        format!("monitor M {{ clock {}; initial state S {{ }} }}", names(count, "c"))
    });
    assert_boundary(MAX_MONITORS, |count| {
        list(count, "\n", |at| format!("monitor M{at} {{ initial state S {{ }} }}"))
    });
    assert_boundary(MAX_INSTANCES, |count| {
        format!(
            "automaton a() {{ initial state S {{ }} }} monitor M = {};",
            list(count, "||", |_| "a()".into())
        )
    });
    assert_boundary(MAX_WORD_BYTES, |count| format!("event {}; {}", "e".repeat(count), update("1")));
    assert_boundary(MAX_STRING_BYTES, |count| {
        with_edges(&format!("on a warn \"{}\";", "w".repeat(count - 2)))
    });
    let keyed = |capacity| format!("monitor M[{capacity}] {{ initial state S {{ }} }}");
    accepted(&keyed(MAX_CAPACITY));
    assert!(refused(&keyed(0)).contains("limit") && refused(&keyed(MAX_CAPACITY + 1)).contains("limit"));
}

#[test]
fn sizes_are_limited() {
    assert_limit(&" ".repeat(MAX_FILE_BYTES + 1), MAX_FILE_BYTES);
    assert_limit(&"a ".repeat(MAX_TOKENS + 1), MAX_TOKENS);
    let states = list(3_000, "\n", |at| format!("state S{at} {{ }}"));
    assert_limit(
        &format!("event a; monitor M {{ {} initial {states} }}", "on a;".repeat(3_000)),
        MAX_MODEL_SIZE,
    );
    let product = list(200, " || ", |_| "big()".into());
    let monitors = list(200, "\n", |at| format!("monitor M{at} = {product};"));
    assert_limit(&format!("automaton big() {{ initial {states} }} {monitors}"), MAX_MODEL_SIZE);
}

#[test]
fn used_files_are_limited() {
    let names: Vec<_> = (0..MAX_FILES).map(|at| at.to_string()).collect();
    let texts: Vec<_> = (1..=MAX_FILES).map(|next| format!("use \"{next}\";")).collect();
    let files: Vec<_> = names.iter().zip(&texts).map(|(name, text)| (name.as_str(), text.as_str())).collect();
    assert!(run("use \"0\";", &files, &[]).1.contains(&format!("limit of {MAX_FILES} files")));
    let blank = " ".repeat(MAX_FILE_BYTES);
    let messages = run(r#"use "a"; use "b";"#, &[("a", &blank), ("b", &blank)], &[]).1;
    assert!(messages.contains(&format!("limit of {MAX_TOTAL_BYTES} bytes")));
}

#[test]
fn errors_are_limited() {
    for statement in ["on c;", "on ;", "on a\n", "on a when x < 1m;"] {
        assert_limit(&with_edges(&statement.repeat(20_000)), MAX_DIAGNOSTICS);
    }
}

#[test]
fn long_chains_stay_flat() {
    let intervals = list(5_000, " || ", |at| format!("x >= {}us && x < {}us", 2 * at, 2 * at + 1));
    let spec = accepted(&with_edges(&format!("on a when {intervals};")));
    assert!(matches!(&first_edge(&spec).guard, Some(Condition::Any(operands)) if operands.len() == 5_000));
    let values = list(5_000, " || ", |at| format!("n == {}", 2 * at));
    let spec = accepted(&with_edges(&format!("on a when {values};")));
    let Some(Condition::Data(guard)) = &first_edge(&spec).guard else { panic!() };
    assert_eq!([9_997, 9_998].map(|value| guard.evaluate(&[value])), [Ok(0), Ok(1)]);
}

const WHOLE_LANGUAGE: &str = r#"use std ; const C = 1.5ms * ( 2 + 1 ) ; event a , b ;
    automaton t ( event e , time d , int k ) { require d > 0 && distinct ( e , b ) ; const H = d / k ;
    clock x , y ; var n : 0 ..= k = 0 ; on b -> F ;
    initial state S invariant x <= H && n < 3 { on e , b when ! ( x - y > 1ns ) || n == 1 -> S reset x
    set n = min ( n + 1 , k ) warn "µ" ; at x > d * n when true fail "f" ; } final state F { } }
    monitor M [ 4 ] = t ( a , C , 2 ) || m_of_k ( a | a , b , 0 , 1 , 2 ) ;"#;

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_mangled_spec_gets_a_model_or_a_message(
        edits in prop::collection::vec((any::<Index>(), select(replacements())), 1..4),
    ) {
        let mut words: Vec<_> = WHOLE_LANGUAGE.split(' ').filter(|word| !word.is_empty()).collect();
        for (place, word) in edits {
            *place.get_mut(&mut words) = word;
        }
        let (spec, messages) = run(&words.join(" "), &[], &[]);
        prop_assert!(spec.is_some() || messages.contains("--> spec.rtrv:"), "{messages}");
        for leak in ["kw_", "_paren", "_brace", "expected ,", "\u{1b}"] {
            prop_assert!(!messages.contains(leak), "{messages}");
        }
    }
}

fn replacements() -> Vec<&'static str> {
    accepted(WHOLE_LANGUAGE);
    let odd =
        ["\"", "/*", "//", "é", "\u{1b}", "\u{202e}", "\t", "\n", "9223372036854775807", "-1", "0x", "1."];
    WHOLE_LANGUAGE.split(' ').chain(odd).collect()
}
