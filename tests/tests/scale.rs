//! Specs that would explode in a region graph, a product or a plain fixpoint.
//!
//! Time is never asserted. The work limit counts steps, and stands in for it.

use rtrv_compiler::{Compiler, Limit};
use rtrv_core::{Statistics, Table};
use rtrv_tests::subjects::check;
use rtrv_tests::trace::{Event, Trace};

const MS: u64 = 1_000_000;
/// A twentieth of the default, which is several seconds.
const QUICK: u64 = 100;

fn compile(spec: &str) -> Vec<u8> {
    Compiler::new().limit(Limit::Work, QUICK).compile_str("scale.rtrv", spec).unwrap().into_bytes()
}

fn statistics(spec: &str) -> Statistics {
    Table::from_bytes(&compile(spec)).unwrap().monitors().next().unwrap().statistics()
}

/// Checks the size, and that it stays the same when every constant is a thousand times as long.
fn stays_within(bytes: usize, spec: &str) {
    let found = statistics(&spec.replace('~', "1us"));
    assert!(found.table_bytes <= bytes, "{found:?}");
    assert_eq!(statistics(&spec.replace('~', "1ms")), found);
}

/// When the first violation is, in a run that goes on for a day.
fn violation(spec: &str, events: &[(u64, &str)]) -> Option<u64> {
    let events = events.iter().map(|&(time_ns, name)| Event {
        time_ns,
        name: name.to_owned(),
        key: None,
        cells: vec![],
    });
    let trace = Trace { events: events.collect(), until_ns: 86_400_000 * MS };
    let outcome = check(Table::from_bytes(&compile(&spec.replace('~', "1us"))).unwrap(), &trace);
    outcome.violations.first().map(|violation| violation.time_ns)
}

fn refusal(spec: &str) -> String {
    Compiler::new().limit(Limit::Work, QUICK).compile_str("scale.rtrv", spec).unwrap_err().to_string()
}

fn rates(count: u64, automaton: &str, more: &str) -> String {
    let events: Vec<_> = (0..count).map(|n| format!("e{n}")).collect();
    let instances: Vec<_> = (0..count).map(|n| format!("rate(e{n}, ~ * {})", 1000 + 997 * n * n)).collect();
    format!(
        "event {}{more}; automaton rate(event tick, time period) {{ clock x; {automaton} }} monitor M = {};",
        events.join(", "),
        instances.join(" || ")
    )
}

const BEAT: &str = "state Running invariant x <= period * 2 { on tick when x >= period reset x; }";

#[test]
fn independent_rates_do_not_multiply() {
    for initial in ["initial", "initial final"] {
        let spec = rates(16, &format!("{initial} {BEAT}"), "");
        stays_within(2048, &spec);
        assert_eq!(violation(&spec, &[(MS, "e0"), (2 * MS, "e0"), (2 * MS, "e1")]), Some(4 * MS + 1));
    }
    stays_within(
        2048,
        &rates(16, &format!("initial state Idle {{ on tick -> Running reset x; }} {BEAT}"), ""),
    );
}

#[test]
fn rates_that_share_an_event_stay_small() {
    let synced = BEAT.replace("reset x;", "reset x; on sync reset x;");
    stays_within(2048, &rates(16, &format!("initial {synced}"), ", sync"));
    let logged = BEAT.replace("reset x;", "reset x; on log;");
    stays_within(2048, &rates(16, &format!("initial {logged}"), ", log"));
}

fn wait(finality: &str, cap: &str, tick: &str, done: &str) -> String {
    format!(
        "const HOUR = ~ * 3_600_000_000; event start, tick, done;
        monitor M {{ clock gap, total;
            initial {finality} state Idle {{ on start -> Busy reset gap, total; }}
            state Busy invariant gap <= ~ * 1100 {cap} {{ on tick {tick} reset gap; on done {done} -> Idle; }} }}"
    )
}

#[test]
fn long_waits_are_not_walked_tick_by_tick() {
    for finality in ["final", ""] {
        for cap in ["&& total <= 2 * HOUR", ""] {
            for tick in ["when gap >= ~ * 900", ""] {
                for done in [
                    "",
                    "when total >= HOUR",
                    "when total <= HOUR",
                    "when total >= HOUR && total <= HOUR * 3 / 2",
                ] {
                    stays_within(2048, &wait(finality, cap, tick, done));
                }
            }
        }
    }
}

#[test]
fn a_long_wait_may_stand_beside_several_rates() {
    let beat =
        format!("initial {} final state Off {{ }}", BEAT.replace("reset x;", "reset x; on stop -> Off;"));
    let wait = "automaton wait() { clock t; initial state A { on stop when t >= ~ * 3_600_000_000 -> B; } final state B { } }";
    stays_within(2048, &format!("{wait} {}", rates(4, &beat, ", stop").replace("M =", "M = wait() ||")));
}

#[test]
fn durations_may_add_up_to_decades() {
    let chain = "event a; monitor M { clock x; var n: 0..=20 = 0;
        initial state S { at x == 24000h reset x set n = n + 1; on a set n = 0; } }";
    let trace = Trace { events: vec![], until_ns: 1 << 62 };
    let outcome = check(Table::from_bytes(&compile(chain)).unwrap(), &trace);
    assert_eq!(outcome.violations[0].time_ns, 21 * 24_000 * 3_600_000 * MS);
    let path = "event a; monitor M { clock x, y; var n: 0..=200 = 0; final state F { }
        initial state S { on a when x >= 24000h && n < 200 reset x set n = n + 1; on a when n == 200 && y >= 1s -> F; } }";
    assert_eq!(violation(path, &[(MS, "a")]), Some(MS));
}

#[test]
fn a_long_wait_ends_where_its_last_chance_does() {
    for finality in ["final", ""] {
        let spec =
            wait(finality, "&& total <= 2 * HOUR", "when gap >= ~ * 900", "when total >= 1s && total < 2s");
        let ticks = (1..2500).map(|n| (n * MS, "tick"));
        assert_eq!(
            violation(&spec, &[(0, "start")].into_iter().chain(ticks).collect::<Vec<_>>()),
            Some(2000 * MS)
        );
    }
}

#[test]
fn a_pipeline_looks_ahead_through_its_stages() {
    let spec = "event a, b, c, d, e, f;
        automaton stage(event from, event to, time least, time most) { clock x;
            initial final state Idle { on from -> Busy reset x; }
            state Busy invariant x <= most { on to when x >= least -> Idle; } }
        monitor M = stage(a, b, ~ * 1000, ~ * 8000) || stage(b, c, ~ * 2000, ~ * 15000) || stage(c, d, ~ * 5000, ~ * 40000)
            || stage(d, e, ~ * 500, ~ * 3000) || stage(e, f, ~ * 100, ~ * 1000) || stage(a, f, 0, ~ * 50000);";
    stays_within(2048, spec);
    assert_eq!(violation(spec, &[(0, "a"), (8 * MS, "b"), (23 * MS, "c")]), Some(49_400_001));
}

#[test]
fn a_weakly_hard_window_looks_through_its_timeouts() {
    let spec = "event done; monitor M { clock x; var history: 0..=(1 << 20) - 1 = 0;
        initial state Working invariant count_ones(history) <= 3 {
            on done -> Waiting set history = (history << 1) % (1 << 20);
            at x == ~ * 1000 reset x set history = ((history << 1) | 1) % (1 << 20); }
        state Waiting { at x == ~ * 1000 -> Working reset x; } }";
    stays_within(96 << 10, spec);
    assert_eq!(violation(spec, &[(2 * MS, "done")]), Some(5 * MS));
}

#[test]
fn a_deadline_looks_through_a_long_cycle_of_timeouts() {
    let spec = "event a; monitor M { clock x, total;
        initial state S invariant total <= ~ * 5_000_000 { on a reset total; at x == ~ * 1000 reset x; } }";
    stays_within(2048, spec);
    assert_eq!(violation(spec, &[(3 * MS / 2, "a")]), Some(5_001_500_001));
}

#[test]
fn one_parts_deadline_bounds_anothers_timeouts() {
    let ticker =
        "event a, b; use std; automaton ticker() { clock x; initial state S { on a; at x == 1ms reset x; } }";
    assert_eq!(
        violation(&format!("{ticker} monitor M = ticker() || watchdog(b, 5ms, 5ms);"), &[]),
        Some(5 * MS + 1)
    );
    let others: String = (0..15).map(|n| format!(" || heartbeat(e{n}, 1s)")).collect();
    let declared: String = (0..15).map(|n| format!("event e{n}; ")).collect();
    stays_within(
        2048,
        &format!("{ticker} {declared} monitor M = ticker() || watchdog(b, 5ms, 5ms){others};"),
    );
    assert!(
        refusal(&format!("{ticker} monitor M = ticker() || heartbeat(b, 5ms);"))
            .contains("timeouts for ever")
    );
}

#[test]
fn what_does_explode_names_its_limit_and_what_grew() {
    let stop = BEAT
        .replace("reset x;", "reset x; on stop when x <= period / 20 -> Off;")
        .replace("* 2", "* 101 / 100");
    let counter = "event a; monitor M { var n: 0..=1 << 40 = 0; initial state S { on a set n = n + 1; } }";
    let chain = "event a; monitor M { clock x; var n: 0..=20_000 = 0; initial state S { on a set n = 0; at x == 1ms reset x set n = n + 1; } }";
    for (spec, words) in [
        (
            rates(6, &format!("initial {stop} final state Off {{ }}"), ", stop").replace('~', "1us"),
            ["Limit::Work", "clocks"],
        ),
        (counter.to_owned(), ["Compiler::limit", "variable `n`"]),
        (chain.to_owned(), ["Limit::Timeouts", "10000"]),
    ] {
        let message = refusal(&spec);
        assert!(message.contains("limit") && words.iter().all(|word| message.contains(word)), "{message}");
    }
}

#[test]
fn a_count_beside_a_period_compiles_and_is_exact() {
    let spec = |least| {
        format!(
            "use std; event e; monitor M = count_per_window(e, {least}, 255, 1s) || periodic(e, 4ms, 100us);"
        )
    };
    let run = |spec: &str, ticks: u64| {
        let table = Compiler::new().limit(Limit::Work, 300).compile_str("scale.rtrv", spec).unwrap();
        let events = (0..ticks).map(|tick| Event {
            time_ns: 4 * MS * tick,
            name: "e".to_owned(),
            key: None,
            cells: vec![],
        });
        let outcome = check(table.table(), &Trace { events: events.collect(), until_ns: 10_000 * MS });
        outcome.violations.first().map(|violation| violation.time_ns)
    };
    assert_eq!(run(&spec(245), 600), Some(2400 * MS + 100_001));
    // Without a first tick, 245 still fit until 24.1 ms into the window.
    assert_eq!(run(&spec(245), 0), Some(24 * MS + 100_000));
}

#[test]
fn each_of_a_thousand_monitors_has_its_own_budget_and_the_table_is_always_the_same() {
    let monitor = |n| format!("monitor M{n} = periodic(a, {n}ms, 50us) || responds_within(a, b, 800us);\n");
    let spec = format!("use std; event a, b;\n{}", (1..=1000).map(monitor).collect::<String>());
    let compile = |spec: &str| Compiler::new().limit(Limit::Work, 5).compile_str("scale.rtrv", spec);
    let table = compile(&spec).unwrap();
    assert_eq!(table.table().monitors().len(), 1000);
    assert!(table.bytes() == compile(&spec).unwrap().bytes());
    let greedy = "monitor Greedy = m_of_k(a, b, 1ms, 5, 10) || m_of_k(a, b, 2ms, 4, 9);\n";
    let errors = compile(&spec.replace("monitor M7 ", &format!("{greedy}monitor M7 "))).unwrap_err();
    assert_eq!(Vec::from_iter(errors.iter().map(|error| error.line)), [Some(8)], "{errors}");
}

#[test]
fn states_that_the_clocks_rule_out_do_not_count() {
    let each = |text: &dyn Fn(u64) -> String| (1..=14).map(text).collect::<Vec<_>>();
    let lamp = |n| {
        format!(
            "event:on{n}\nclock:1:x{n}\nprocess:L{n}\nlocation:L{n}:off{{initial: : invariant: x{n} <= {n}}}\n\
             location:L{n}:on{{}}\nedge:L{n}:off:on:on{n}{{provided: x{n} >= {n}}}\n"
        )
    };
    let spec = format!(
        "event all, {}; automaton lamp(event e, time t) {{ clock x; initial state Off invariant x <= t {{ \
         on e when x >= t -> On; on all; }} state On {{ on all; }} }} monitor M = {};",
        each(&|n| format!("on{n}")).join(", "),
        each(&|n| format!("lamp(on{n}, {n}ms)")).join(" || ")
    );
    for text in [format!("system:lamps\n{}", each(&lamp).concat()), spec] {
        let table =
            Compiler::new().time_unit("1ms").limit(Limit::States, 100).compile_str("lamps", &text).unwrap();
        let first = |order: &[(u64, u64)]| {
            let events = order.iter().map(|&(time, n)| Event {
                time_ns: time * MS,
                name: format!("on{n}"),
                key: None,
                cells: vec![],
            });
            let outcome = check(table.table(), &Trace { events: events.collect(), until_ns: 100 * MS });
            outcome.violations.first().map(|violation| violation.time_ns)
        };
        assert_eq!(first(&Vec::from_iter((1..=14).zip(1..=14))), None);
        assert_eq!([first(&[(1, 1), (2, 3)]), first(&[(1, 1), (2, 2)])], [Some(2 * MS), Some(3 * MS + 1)]);
    }
}

#[test]
fn a_late_case_with_its_own_fail_edge_needs_no_warning() {
    let spec = |late| {
        format!(
            "event a, b; monitor M {{ clock x; initial state S {{ on a reset x; on b when x <= 3ms; {late} }} }}"
        )
    };
    let warnings =
        |late| Compiler::new().compile_str("m.rtrv", &spec(late)).unwrap().warnings().iter().count();
    assert_eq!(["", r#"on b when x > 3ms fail "stale";"#].map(warnings), [1, 0]);
}
