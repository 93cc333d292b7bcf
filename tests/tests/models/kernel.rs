use rtrv_compiler::Compiler;

use crate::{Model, millis, refuses};

const IRQ: &str = include_str!("../../../examples/models/irq.dot");

fn graph(lines: &str) -> String {
    format!("digraph state_automaton {{\n\"__init_s\" -> \"s\";\n{lines}\n}}\n")
}

#[test]
fn a_bound_in_jiffies_takes_hertz_a_unit_or_a_duration() {
    let base = || Compiler::new().set("preempt_off", 0);
    let ways = [
        base().set("limit_jiffies", 2).set("HZ", 250),
        base().set("limit_jiffies", 2).set("HZ", 250).time_unit("1us"),
        base().set("limit_jiffies", 2).time_unit("4ms"),
        base().set("limit_jiffies()", "8ms"),
    ];
    for compiler in ways {
        Model::new(compiler, IRQ).judges(&[
            ("1 irq_entry 8 thread_in 50 thread_exit", "ok"),
            ("1 irq_entry 5 irq_entry 9 thread_in", "deadline 9"),
            ("0 thread_out", "event 0"),
        ]);
    }
    refuses(base(), IRQ, "`limit_jiffies` has no value", "clk <");
    refuses(base().set("limit_jiffies", 2), IRQ, "`HZ` has no value", "clk <");
}

#[test]
fn the_environment_is_given_and_and_binds_tighter_than_or() {
    let text = graph("s -> s [label = \"a;p == 1 || q == 1 && r != 0\"]");
    for (values, verdict) in [([1, 0, 0], "ok"), ([0, 1, 0], "event 0"), ([0, 1, 2], "ok")] {
        let compiler = ["p", "q", "r"]
            .into_iter()
            .zip(values)
            .fold(Compiler::new(), |own, (name, value)| own.set(name, value));
        Model::new(compiler, &text).judges(&[("0 a", verdict)]);
    }
}

#[test]
fn a_value_of_the_environment_that_is_not_given_is_a_field() {
    let text = graph("s -> s [label = \"a;irq_off == 1\"];\ns -> s [label = \"b\"]");
    let compiled = Compiler::new().compile_str("m.dot", &text).unwrap();
    let violations = |rows: [(&str, &str); 2]| {
        let event = |((name, value), time_ns): ((&str, &str), u64)| rtrv_tests::trace::Event {
            time_ns,
            name: name.to_owned(),
            key: None,
            cells: vec![("irq_off".to_owned(), value.to_owned())],
        };
        let trace =
            rtrv_tests::trace::Trace { events: rows.into_iter().zip(0..).map(event).collect(), until_ns: 5 };
        rtrv_tests::subjects::check(compiled.table(), &trace)
            .violations
            .iter()
            .map(|found| found.time_ns)
            .collect::<Vec<_>>()
    };
    assert_eq!(violations([("b", "1"), ("a", "")]), [0; 0]);
    assert_eq!(violations([("a", "1"), ("a", "0")]), [1]);
}

#[test]
fn a_clock_binds_nothing_until_its_first_reset() {
    let text =
        graph("s [label = \"s\\nclk < LIMIT_NS()\"]\ns -> s [label = \"a\\nb;reset(clk);clk >= 2ms\"]");
    let model = Model::new(millis().set("LIMIT_NS", 5_000_000), &text);
    model.judges(&[
        ("0 a 99", "ok"),
        ("0 b 2 b", "ok"),
        ("0 b 1 b", "event 1"),
        ("20 b 23 a 99", "deadline 25"),
    ]);
}

#[test]
fn marks_are_no_goal_unless_they_are_asked_for() {
    let compiler = || Compiler::new().set("preempt_off", 0).set("limit_jiffies", "1s");
    Model::new(compiler(), IRQ).judges(&[("0 irq_entry", "ok")]);
    Model::new(compiler().final_location("quiet"), IRQ).judges(&[("0 irq_entry", "pending")]);
}

#[test]
fn faults_have_their_line() {
    let cases = [
        ("s -> t [label = \"a\"];\ns -> s [label = \"a\"];", "overlap", "s -> s"),
        ("s -> t;", "no event", "s -> t"),
        ("s -> t [label = \"a;clk\"]", "expected a comparison", "clk"),
        ("s -> t [label = \"a;reset(x);reset(y)\"]", "one reset", "reset"),
        ("s [label = \"s\\nclk > 5ms\"]", "upper bound", "clk"),
        ("s [label = \"s\\nclk < 5ms\"]", "no edge resets `clk`", "clk"),
        ("s -> t [label = \"a]", "never ends", "s -> t"),
    ];
    for (lines, words, place) in cases {
        refuses(Compiler::new(), &graph(lines), words, place);
    }
    refuses(Compiler::new(), "digraph { a -> b }", "no initial state", "digraph");
}
