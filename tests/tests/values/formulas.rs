//! Seeded random formulas against their definition, with windows of a few nanoseconds so that every end is met.

use fastrand::Rng;
use rtrv_compiler::Compiler;
use rtrv_runtime::{Options, Spec, Value};

use crate::App;

const EVENTS: [&str; 3] = ["p", "q", "set"];
/// No bounded formula here looks further ahead.
const HORIZON: u64 = 30;

/// A time, an event's position, and the value that `set` gives.
type Row = (u64, usize, bool);
type Window = (u64, Option<u64>);

#[derive(Clone)]
enum Formula {
    True,
    Start,
    Event(usize),
    Flag,
    Not(Box<Formula>),
    And(Box<[Formula; 2]>),
    Since(Window, Box<[Formula; 2]>),
    Until(Window, Box<[Formula; 2]>),
    Previous(usize, Box<Formula>),
    Next(usize, Box<Formula>),
}
use Formula::*;

fn not(formula: Formula) -> Formula {
    Not(Box::new(formula))
}

fn window(rng: &mut Rng, may_wait: bool) -> (Window, String) {
    let from = if may_wait && rng.bool() { rng.u64(1..4) } else { 0 };
    let until = (rng.u8(..6) > 0).then(|| from + rng.u64(..5));
    let left = if from > 0 && rng.bool() { format!("({}ns", from - 1) } else { format!("[{from}ns") };
    let right = until.map_or("..)".to_owned(), |until| {
        if rng.bool() { format!("{}ns)", until + 1) } else { format!("{until}ns]") }
    });
    ((from, until), format!("{left}, {right}"))
}

fn past(rng: &mut Rng, depth: u8) -> (Formula, String) {
    let (event, choice) = (rng.usize(..2), rng.u8(..if depth == 0 { 5 } else { 13 }));
    match choice {
        0 | 1 => return (Event(event), EVENTS[event].to_owned()),
        2 | 3 => return (Flag, "flag".to_owned()),
        4 => {
            return if rng.bool() { (not(Flag), "!flag".to_owned()) } else { (Start, "at_start".to_owned()) };
        }
        _ => {}
    }
    let ((left, a), (right, b), (ends, w)) = (past(rng, depth - 1), past(rng, depth - 1), window(rng, true));
    match choice {
        5 => (not(left), format!("!{a}")),
        6 => (And(Box::new([left, right])), format!("({a} && {b})")),
        7 => (not(And(Box::new([not(left), not(right)]))), format!("({a} || {b})")),
        8 | 9 => (Since(ends, Box::new([left, right])), format!("({a} since{w} {b})")),
        10 => (Since(ends, Box::new([True, right])), format!("(once{w} {b})")),
        11 => (not(Since(ends, Box::new([True, not(right)]))), format!("(historically{w} {b})")),
        _ => (Previous(event, Box::new(left)), format!("prev({}, {a})", EVENTS[event])),
    }
}

/// `is_at_event` says whether its trigger is an event.
fn future(rng: &mut Rng, depth: u8, is_at_event: bool) -> (Formula, String) {
    let (event, inner) = (rng.usize(..2), rng.u8(..3));
    let ((left, a), (right, b), (ends, w)) = (past(rng, inner), past(rng, 1), window(rng, is_at_event));
    match rng.u8(..if depth == 0 { 3 } else { 8 }) {
        0 => (left, a),
        1 => (Until(ends, Box::new([True, left])), format!("(eventually{w} {a})")),
        2 => (Until(ends, Box::new([right, left])), format!("({b} until{w} {a})")),
        3 => {
            let ((body, f), (ends, w)) = (future(rng, depth - 1, false), window(rng, true));
            (not(Until(ends, Box::new([True, not(body)]))), format!("(always{w} {f})"))
        }
        4 => {
            let (body, f) = future(rng, depth - 1, true);
            (Next(event, Box::new(body)), format!("next({}, {f})", EVENTS[event]))
        }
        5 => {
            let (body, f) = future(rng, depth - 1, is_at_event);
            (not(And(Box::new([left, not(body)]))), format!("({a} -> {f})"))
        }
        _ => {
            let (body, f) = future(rng, depth - 1, true);
            (not(And(Box::new([Event(event), not(body)]))), format!("({} -> {f})", EVENTS[event]))
        }
    }
}

/// A time, an event or the start, and the flag.
type Position = (u64, Option<usize>, bool);
const START: usize = usize::MAX;
const NO: u8 = 0;
/// It depends on what comes after the prefix.
const MAYBE: u8 = 1;
const YES: u8 = 2;

fn positions(rows: &[Row], end: u64) -> Vec<Position> {
    let (mut run, mut flag) = (vec![(0, Some(START), false)], false);
    for now in 0..=end {
        run.push((now, None, flag));
        for &(_, event, value) in rows.iter().filter(|row| row.0 == now) {
            flag = if event == 2 { value } else { flag };
            run.extend([(now, Some(event), flag), (now, None, flag)]);
        }
    }
    run
}

/// Its value at each position of a prefix.
fn values(formula: &Formula, run: &[Position]) -> Vec<u8> {
    let each = |value: &dyn Fn(usize) -> u8| (0..run.len()).map(value).collect();
    let truth = |holds: bool| if holds { YES } else { NO };
    match formula {
        True => each(&|_| YES),
        Start => each(&|at| truth(run[at].1 == Some(START))),
        Event(event) => each(&|at| truth(run[at].1 == Some(*event))),
        Flag => each(&|at| truth(run[at].2)),
        Not(operand) => values(operand, run).into_iter().map(|value| YES - value).collect(),
        And(both) => {
            values(&both[0], run).into_iter().zip(values(&both[1], run)).map(|(a, b)| a.min(b)).collect()
        }
        Previous(event, operand) | Next(event, operand) => {
            let (inner, is_it) = (values(operand, run), |other: &usize| run[*other].1 == Some(*event));
            match formula {
                Previous(..) => each(&|at| (0..at).rfind(is_it).map_or(NO, |other| inner[other])),
                _ => each(&|at| (at + 1..run.len()).find(is_it).map_or(MAYBE, |other| inner[other])),
            }
        }
        Since((from, until), both) | Until((from, until), both) => {
            let ([hold, goal], is_past) =
                (both.each_ref().map(|own| values(own, run)), matches!(formula, Since(..)));
            each(&|at| {
                let (mut best, mut held) = (NO, YES);
                for step in 0..if is_past { at + 1 } else { run.len() - at } {
                    let other = if is_past { at - step } else { at + step };
                    let distance = run[other].0.abs_diff(run[at].0);
                    if until.is_some_and(|until| distance > until) {
                        return best;
                    }
                    best = if distance >= *from { best.max(held.min(goal[other])) } else { best };
                    held = held.min(hold[other]);
                }
                if is_past { best } else { best.max(held.min(MAYBE)) }
            })
        }
    }
}

/// The time of the shortest prefix that refutes `always formula`.
fn refuted(formula: &Formula, rows: &[Row], end: u64) -> Option<u64> {
    let run = positions(rows, end);
    let lasts: Vec<_> = (0..run.len()).collect();
    run.get(lasts.partition_point(|&last| !values(formula, &run[..=last]).contains(&NO)))
        .map(|position| position.0)
}

fn rows(rng: &mut Rng, mut time: u64) -> Vec<Row> {
    let row = |_| {
        time += [0, 1, 1, 2, 3, 6][rng.usize(..6)];
        (time, rng.usize(..3), rng.bool())
    };
    (0..8).map(row).collect()
}

/// `RTRV_FORMULAS=20000` makes a longer run of it.
#[test]
fn the_monitor_is_never_late_and_is_early_only_when_no_way_on_helps() {
    let count = std::env::var("RTRV_FORMULAS").map_or(600, |count| count.parse().unwrap());
    let (mut exact, mut clean, mut refused) = (0, 0, 0);
    for seed in 0..count {
        let rng = &mut Rng::with_seed(seed);
        let (formula, text) = future(rng, 3, false);
        let text = format!("event p, q, set(flag: bool); monitor M = always {text} holds 3;");
        let compiled =
            match Compiler::new().limit(rtrv_compiler::Limit::Work, 100_000_000).compile_str("s", &text) {
                Ok(compiled) => compiled,
                Err(errors) => {
                    assert!(errors.to_string().contains("limit"), "{text}\n{errors}");
                    refused += 1;
                    continue;
                }
            };
        let spec = Spec::from_bytes(compiled.bytes()).unwrap();
        for _ in 0..12 {
            let (trace, mut app) = (rows(rng, 0), App::with(spec, Options::default()));
            let end = trace[7].0 + rng.u64(..8);
            app.monitor.start();
            let (mut found, mut sent) = (Vec::new(), 0);
            for &(time, event, flag) in &trace {
                found = app.found(time);
                if found.is_empty() {
                    app.send(time, EVENTS[event], None, &[Value::Bool(flag)][..usize::from(event == 2)]);
                    (found, sent) = (app.found(time), sent + 1);
                }
                if !found.is_empty() {
                    break;
                }
            }
            let (found, expected) =
                (found.into_iter().chain(app.found(end)).next(), refuted(&formula, &trace, end));
            let context = format!(
                "seed {seed}: {text}\n{trace:?} until {end}: found {found:?}, refuted at {expected:?}"
            );
            let Some((kind, time, _)) = found else {
                assert_eq!(expected, None, "{context}");
                clean += 1;
                continue;
            };
            assert!(expected.is_none_or(|expected| time <= expected), "{context}");
            exact += usize::from(expected == Some(time));
            for attempt in (0..8).filter(|_| expected != Some(time) && kind != "capacity") {
                let other = [&trace[..sent], &rows(rng, time)[..attempt]].concat();
                let last = other.last().map_or(0, |row| row.0).max(time) + HORIZON;
                assert!(refuted(&formula, &other, last).is_some(), "{context}, but not {other:?}");
            }
        }
    }
    println!("{exact} exact violations, {clean} clean runs, {refused} formulas over a limit");
    assert!(exact > 1000 && clean > 1000 && refused * 20 < count);
}
