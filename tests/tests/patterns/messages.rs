//! What each pattern says of a violation, and how it counts its triggers.

use rtrv_compiler::{Compiled, Compiler};
use rtrv_core::{Duration, Instant, Table, Type, Value};
use rtrv_trace::{Checker, Event, Finding, Options, Scenario, Simulation};

/// An instance; its events, each with a time in milliseconds and perhaps a value; and the first message.
#[rustfmt::skip]
const MESSAGES: &[(&str, &str, &str)] = &[
    ("heartbeat(a, 10ms)", "a 0, a 12", "`a` must come at least every 10ms; it came 2ms late"),
    ("watchdog(a, 50ms, 10ms)", "a 60", "`a` must come within 50ms of the start; it came 10ms late"),
    ("watchdog(a, 50ms, 10ms)", "a 40, a 53", "`a` must come at least every 10ms; it came 3ms late"),
    ("periodic(a, 10ms, 1ms)", "a 0, a 13", "`a` must come every 10ms, give or take 1ms; it came 2ms late"),
    ("periodic(a, 10ms, 1ms)", "a 0, a 6", "`a` must come every 10ms, give or take 1ms; it came 3ms early"),
    ("periodic_fraction(a, 100ms, 3, 1ms)", "a 0, a 40", "`a` must come 3 times in every 100ms, evenly, give or take 1ms; it came 5.666667ms late"),
    ("periodic_any_phase(a, 10ms, 1ms)", "a 0, a 15", "`a` must come every 10ms, give or take 1ms; it came 3ms late"),
    ("gap_between(a, 5ms, 10ms)", "a 0, a 3", "`a` must come 5ms to 10ms after the last one; it came 2ms early"),
    ("gap_between(a, 5ms, 10ms)", "a 0, a 11", "`a` must come 5ms to 10ms after the last one; it came 1ms late"),
    ("two_stage_timeout(a, 5ms, 10ms)", "a 0, a 14", "`a` must come at least every 10ms; it came 4ms late"),
    ("mean_rate(a, 2, 5ms, 10ms)", "a 0, a 1, a 2", "`a` comes too often: its last 2 gaps must average at least 5ms"),
    ("mean_rate(a, 2, 5ms, 10ms)", "a 0, a 20, a 40", "`a` comes too seldom: its last 2 gaps must average at most 10ms"),
    ("mean_jitter(a, 2, 10ms, 1ms)", "a 0, a 5, a 20", "the last 2 gaps of `a` must be within 1ms of 10ms on average"),
    ("max_age(s, stamp, 5ms)", "s 9 1", "`stamp` must be at most 5ms old at each `s`"),
    ("counts_up(n, seq, 16)", "n 0 1, n 1 3", "`seq` must go up by one at each `n`, modulo 16"),
    ("stays_within(v, level, 0.0, 3.0, 10ms)", "v 0 4", "`level` must be back between 0.0 and 3.0 within 10ms"),
    ("max_slope(v, level, 2.0, 1s)", "v 0 0, v 10 5", "`level` may change by at most 2.0 in 1s"),
    ("min_gap(a, 10ms)", "a 0, a 7", "`a` must come at least 10ms after the last one; it came 3ms early"),
    ("responds_within(a, b, 10ms)", "a 0, b 15", "`b` must follow `a` within 10ms; it came 5ms late"),
    ("responds_within(a, b, 10ms)", "a 0, a 15", "`b` must follow `a` within 10ms"),
    ("responds_within(a, b | c, 10ms)", "a 0, c 15", "`b` or `c` must follow `a` within 10ms; `c` came 5ms late"),
    ("budget(a, b, 2ms, 10ms)", "a 0, b 11", "`b` must follow `a` within 10ms; it came 1ms late"),
    ("budget(a, b, 2ms, 10ms)", "a 0, b 1", "`b` must come at least 2ms after `a`; it came 1ms early"),
    ("budget(a, b, 2ms, 10ms)", "b 0", "`b` came without `a` before it"),
    ("budget(a, b, 2ms, 10ms)", "a 0, a 1", "`a` came again before `b`"),
    ("quiet_after(a, b, 10ms)", "a 0, b 4", "`b` must not come within 10ms after `a`; it came 6ms early"),
    ("sequence(a, b, c, 10ms)", "a 0, b 4, c 12", "`a`, `b` and `c` must all come within 10ms; `c` came 2ms late"),
    ("sequence(a, b, c, 10ms)", "b 0", "`a` must come before `b` and `c`"),
    ("sequence(a, b, c, 10ms)", "a 0, c 1", "`b` must come next after `a`"),
    ("sequence(a, b, c, 10ms)", "a 0, b 1, a 2", "`c` must come next after `b`"),
    ("rate_limit(a, 2, 10ms)", "a 0, a 1, a 2", "`a` may come once every 10ms, in bursts of up to 2; it came 8ms early"),
    ("count_per_window(a, 1, 2, 10ms)", "a 0, a 1, a 2", "`a` must come 1 to 2 times in each 10ms; it came 8ms early"),
    ("count_per_window(a, 1, 2, 10ms)", "a 12", "`a` must come 1 to 2 times in each 10ms; it came 2.000001ms late"),
    ("m_of_k(a, b, 2ms, 2, 3)", "a 0, a 10, b 13", "`b` must follow `a` within 2ms at least 2 times in any 3; it came 1ms late"),
    ("m_of_k(a, b, 2ms, 19, 20)", "a 0, a 10", "`b` must follow `a` within 2ms at least 19 times in any 20"),
    ("misses_in_a_row(a, b, 2ms, 1)", "a 0, a 10, b 15", "`b` must follow `a` within 2ms, with at most 1 missed in a row; it came 3ms late"),
    ("misses_in_a_row(a, b, 2ms, 1)", "a 0, a 1", "`a` came again before `b`"),
    ("debounce(a, b, 5ms)", "a 0, b 2", "`b` must wait until `a` has been quiet for 5ms; it came 3ms early"),
    ("debounce(a, b, 5ms)", "b 2", "`b` came without a new `a` before it"),
    ("periodic(a, 10ms, 1ms) || responds_within(a, b, 3ms)", "a 0, b 5", "`b` must follow `a` within 3ms; it came 2ms late"),
    ("heartbeat(a, 10ms) while level > 1.0", "v 0 2, a 1, a 15", "`a` must come at least every 10ms; it came 4ms late"),
];

fn compile(definition: &str) -> Compiled {
    let spec = format!(
        "use std; event a, b, c, s(stamp: instant), n(seq: int), v(level: float); monitor M = {definition};"
    );
    Compiler::new().compile_str("pattern.rtrv", &spec).unwrap()
}

fn checker(table: Table<'_>, until: Option<Instant>) -> Checker<'_> {
    let mut options = Options::default();
    (options.start, options.until) = (Some(Instant::ZERO), until);
    Checker::new(table, options).unwrap()
}

fn first_message(instance: &str, events: &str) -> String {
    let (compiled, at) = (compile(instance), |millis| Instant::ZERO + Duration::from_millis(millis));
    let table = compiled.table();
    let (mut checker, mut findings) = (checker(table, Some(at(1000))), Vec::new());
    for words in events.split(", ").map(|event| event.split(' ').collect::<Vec<_>>()) {
        let value = |field: rtrv_core::Field<'_>| match (field.of, words[2].parse::<u32>().unwrap()) {
            (Type::Instant, number) => Value::Instant(at(number.into())),
            (Type::Float, number) => Value::Float(number.into()),
            (_, number) => Value::Int(number.into()),
        };
        let values: Vec<_> = table.fields(table.event(words[0]).unwrap()).map(value).collect();
        findings.extend(
            checker
                .event(Event::new(at(words[1].parse().unwrap()), words[0], None).with_values(&values))
                .unwrap(),
        );
    }
    findings.extend(checker.finish().findings);
    let message = |finding: &Finding<'_>| match finding {
        Finding::Violation { violation, .. } => Some(violation.message().to_string()),
        Finding::Warning { .. } => None,
    };
    findings.iter().find_map(message).unwrap_or_default()
}

#[test]
fn every_pattern_speaks_in_its_users_words() {
    let wrong = MESSAGES
        .iter()
        .map(|&(instance, events, expected)| (instance, first_message(instance, events), expected));
    let wrong: Vec<_> = wrong.filter(|(_, found, expected)| found != expected).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
    for line in
        include_str!("../../../specs/std.rtrv").lines().filter_map(|line| line.strip_prefix("automaton "))
    {
        let name = line.split_inclusive('(').next().unwrap();
        assert!(MESSAGES.iter().any(|(instance, ..)| instance.starts_with(name)), "{name}");
    }
}

/// A pattern's trigger is its first argument, and a formula's is what comes before its arrow.
#[test]
fn random_traces_have_as_many_triggers_as_a_plain_count_finds() {
    type IsTrigger = fn(&Event<'_>) -> bool;
    let is_high = |event: &Event<'_>| matches!(event.values, [Value::Float(level)] if *level > 1.0);
    let formulas: [(&str, IsTrigger); 6] = [
        ("always a -> eventually[0, 10ms] b", |event| event.name == "a"),
        ("always a -> always[1ms, 5ms] !b", |event| event.name == "a"),
        ("always b -> once[0, 10ms] a", |event| event.name == "b"),
        ("always (a -> next(a | b, b)) && (c -> once a)", |event| event.name != "b"),
        ("always level < 3.0", |event| event.name == "v"),
        ("always v && level > 1.0 -> eventually[0, 10ms] b", is_high),
    ];
    let patterns =
        MESSAGES.iter().map(|&(instance, ..)| instance).filter(|instance| !instance.contains(" while "));
    let mut total = 0;
    for (definition, is_trigger) in
        patterns.map(|instance| (instance, None)).chain(formulas.map(|(own, rule)| (own, Some(rule))))
    {
        let (compiled, first) = (compile(definition), definition.split(['(', ',']).nth(1));
        for seed in 0..4 {
            let mut simulation = Simulation::new(compiled.table(), Scenario::Valid, seed, 40).unwrap();
            let (mut checker, mut count) = (checker(compiled.table(), None), 0);
            while let Some(event) = simulation.next() {
                let event = event.with_values(simulation.values());
                count += u64::from(is_trigger.map_or(Some(event.name) == first, |rule| rule(&event)));
                checker.event(event).unwrap().for_each(drop);
            }
            assert_eq!(checker.finish().evidence[0].triggered, Some(count), "{definition}, seed {seed}");
            total += count;
        }
    }
    assert!(total > 3000, "{total}");
}
