//! Every `require` of the library, at the last value that it takes and the first that it refuses.

use rtrv_compiler::{Compiled, Compiler, Diagnostics};

const LIBRARY: &str = include_str!("../../../specs/std.rtrv");

/// The pattern, its condition, arguments that just meet it, and arguments that just fail it.
const CASES: &[[&str; 4]] = &[
    ["heartbeat", "timeout > 0", "a, 1ns", "a, 0"],
    ["watchdog", "startup >= 0", "a, 0, 1s", "a, -1ns, 1s"],
    ["watchdog", "timeout > 0", "a, 1s, 1ns", "a, 1s, 0"],
    ["periodic", "period > 0", "a, 1ns, 0", "a, 0, 0"],
    ["periodic", "jitter >= 0", "a, 1s, 0", "a, 1s, -1ns"],
    ["periodic", "2 * jitter < period", "a, 101ns, 50ns", "a, 100ns, 50ns"],
    ["min_gap", "gap >= 0", "a, 0", "a, -1ns"],
    ["responds_within", "distinct(trigger, response)", "a, b | c, 1s", "a, b | a, 1s"],
    ["responds_within", "limit >= 0", "a, b, 0", "a, b, -1ns"],
    ["budget", "least >= 0", "a, b, 0, 1s", "a, b, -1ns, 1s"],
    ["budget", "least <= most", "a, b, 5ns, 5ns", "a, b, 6ns, 5ns"],
    ["quiet_after", "distinct(trigger, banned)", "a, b, 1s", "a, a, 1s"],
    ["quiet_after", "hold >= 0", "a, b, 0", "a, b, -1ns"],
    ["sequence", "limit >= 0", "a, b, c, 0", "a, b, c, -1ns"],
    ["rate_limit", "burst >= 1", "a, 1, 1s", "a, 0, 1s"],
    ["rate_limit", "refill > 0", "a, 2, 1ns", "a, 2, 0"],
    ["count_per_window", "least >= 1", "a, 1, 2, 1s", "a, 0, 2, 1s"],
    ["count_per_window", "least <= most", "a, 2, 2, 1s", "a, 3, 2, 1s"],
    ["count_per_window", "window > 0", "a, 1, 2, 1ns", "a, 1, 2, 0"],
    ["m_of_k", "distinct(release, done)", "a, b, 1s, 1, 2", "a, a, 1s, 1, 2"],
    ["m_of_k", "limit >= 0", "a, b, 0, 1, 2", "a, b, -1ns, 1, 2"],
    ["m_of_k", "k >= 1 && k <= 62", "a, b, 1s, 0, 1", "a, b, 1s, 0, 0"],
    ["m_of_k", "k >= 1 && k <= 62", "a, b, 1s, 61, 62", "a, b, 1s, 62, 63"],
    ["m_of_k", "m >= 0 && m <= k", "a, b, 1s, 0, 2", "a, b, 1s, -1, 2"],
    ["m_of_k", "m >= 0 && m <= k", "a, b, 1s, 2, 2", "a, b, 1s, 3, 2"],
    ["misses_in_a_row", "distinct(release, done)", "a, b, 1s, 1", "a, a, 1s, 1"],
    ["misses_in_a_row", "limit >= 0", "a, b, 0, 1", "a, b, -1ns, 1"],
    ["misses_in_a_row", "tolerated >= 0", "a, b, 1s, 0", "a, b, 1s, -1"],
    ["debounce", "distinct(raw, accepted)", "a, b, 1s", "a, a, 1s"],
    ["debounce", "settle >= 0", "a, b, 0", "a, b, -1ns"],
    ["periodic_fraction", "count >= 1", "a, 1s, 1, 0", "a, 1s, 0, 0"],
    ["periodic_fraction", "jitter >= 0", "a, 1s, 3, 0", "a, 1s, 3, -1ns"],
    ["periodic_fraction", "2 * jitter * count < span", "a, 7ns, 3, 1ns", "a, 6ns, 3, 1ns"],
    ["periodic_any_phase", "jitter >= 0", "a, 1s, 0", "a, 1s, -1ns"],
    ["periodic_any_phase", "2 * jitter < period", "a, 101ns, 50ns", "a, 100ns, 50ns"],
    ["gap_between", "least >= 0", "a, 0, 1s", "a, -1ns, 1s"],
    ["gap_between", "least <= most", "a, 5ns, 5ns", "a, 6ns, 5ns"],
    ["two_stage_timeout", "warning >= 0", "a, 0, 1s", "a, -1ns, 1s"],
    ["two_stage_timeout", "warning < timeout", "a, 4ns, 5ns", "a, 5ns, 5ns"],
    ["mean_rate", "least <= most", "a, 2, 5ns, 5ns", "a, 2, 6ns, 5ns"],
    ["counts_up", "modulus >= 1", "a, n, 1", "a, n, 0"],
    ["stays_within", "least <= most", "a, x, 1.5, 1.5, 1s", "a, x, 1.6, 1.5, 1s"],
    ["stays_within", "patience >= 0", "a, x, 0, 1, 0", "a, x, 0, 1, -1ns"],
    ["max_slope", "most >= 0", "a, x, 0, 1s", "a, x, -0.1, 1s"],
    ["max_slope", "per > 0", "a, x, 1, 1ns", "a, x, 1, 0"],
];

fn compile(pattern: &str, arguments: &str) -> Result<Compiled, Diagnostics> {
    let text = format!(
        "use std; event a(x: float, n: int, sent: instant), b, c; monitor M = {pattern}({arguments});"
    );
    Compiler::new().compile_str("pattern.rtrv", &text)
}

#[test]
fn each_requirement_has_its_exact_boundary() {
    for [pattern, condition, right, wrong] in CASES {
        compile(pattern, right).unwrap();
        let errors = compile(pattern, wrong).expect_err(wrong).to_string();
        assert!(errors.contains(&format!("`{condition}` is false")), "{pattern}({wrong}): {errors}");
    }
}

#[test]
fn no_pattern_or_requirement_is_left_out() {
    let tests = concat!(include_str!("main.rs"), include_str!("../values/patterns.rs"));
    let page = include_str!("../../../docs/patterns.md");
    for definition in LIBRARY.split("\nautomaton ").skip(1) {
        let (name, rest) = definition.split_once('(').unwrap();
        let parameters = rest.split_once(')').unwrap().0.split(", ");
        let parameters: Vec<_> = parameters.map(|typed| typed.split_once(' ').unwrap().1).collect();
        assert!(
            page.contains(&format!("| `{name}({})` |", parameters.join(", "))),
            "{name} is not documented"
        );
        assert!(tests.contains(&format!("fn {name}()")), "{name} has no test");
        for statement in rest.lines().filter_map(|line| line.trim().strip_prefix("require ")) {
            let condition = statement.split_once(';').unwrap().0;
            assert!(CASES.iter().any(|case| case[..2] == [name, condition]), "{name}: {condition}");
        }
    }
}
