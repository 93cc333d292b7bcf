//! Runs the real checker or a live monitor, and gives its answer in the form that the reference does.

use rtrv_core::{Instant, Table, Verdict};
use rtrv_runtime::{Margins, Monitor, Runtime, Spec, SpecEvent, Value};
use rtrv_trace::{Checker, Evidence, Finding, Item, Options, ReadOptions, Summary};

use crate::trace::{End, Kind, Outcome, Trace, Violation, Warning};

/// Checks the CSV form of `trace` against a table with one monitor. Panics if findings come out of order.
pub fn check(table: Table<'_>, trace: &Trace) -> Outcome {
    let (findings, summary) = run(table, trace);
    let verdicts = || summary.verdicts.iter().map(|&(_, verdict)| verdict);
    let worst = verdicts().find(|&own| end(own).is_none()).or(verdicts().find(|&own| own != Verdict::Ok));
    let verdict = worst.or(verdicts().next()).unwrap();
    let mut outcome = Outcome { end: end(verdict), ..Outcome::default() };
    let times: Vec<_> =
        findings.iter().chain(&summary.findings).map(|found| add(&mut outcome, found)).collect();
    assert!(times.is_sorted(), "findings are out of order: {times:?}");
    outcome.violations.sort();
    outcome.warnings.sort();
    outcome
}

/// How much `trace` tests the first monitor of a table.
pub fn evidence(table: Table<'_>, trace: &Trace) -> Evidence {
    run(table, trace).1.evidence.remove(0)
}

fn run<'t>(table: Table<'t>, trace: &Trace) -> (Vec<Finding<'t>>, Summary<'t>) {
    let mut options = Options::default();
    (options.start, options.until) = (Some(Instant::ZERO), Some(Instant::from_nanos(trace.until_ns)));
    let (csv, mut reading) = (trace.csv(), ReadOptions::default());
    reading.schema = rtrv_trace::Schema::of(table);
    let (mut reader, mut checker) =
        (rtrv_trace::Trace::new(csv.as_bytes(), &reading).unwrap(), Checker::new(table, options).unwrap());
    let mut findings = Vec::new();
    while let Some(Item::Event(event)) = reader.next_item().unwrap() {
        findings.extend(checker.event(event).unwrap());
    }
    (findings, checker.finish())
}

/// Gives `trace` to a monitor with the default options, through plain events. `seed` decides when alarms are late.
pub fn live(spec: &Spec, trace: &Trace, seed: u64) -> Outcome {
    live_with(spec, trace, seed, rtrv_runtime::Options::default()).0
}

/// The same with margins, which it returns for the first monitor.
pub fn margins(spec: &Spec, trace: &Trace, seed: u64) -> Margins<'static> {
    live_with(spec, trace, seed, rtrv_runtime::Options::default().margins(true)).1
}

fn live_with(
    spec: &Spec,
    trace: &Trace,
    seed: u64,
    options: rtrv_runtime::Options,
) -> (Outcome, Margins<'static>) {
    let (runtime, clock) = Runtime::builder().build_manual().unwrap();
    let (mut monitor, mut rng) =
        (runtime.monitor_with(spec, options).unwrap(), fastrand::Rng::with_seed(seed));
    monitor.start();
    for event in trace.events.iter().take_while(|event| event.time_ns <= trace.until_ns) {
        match Instant::from_nanos(event.time_ns) {
            time if rng.bool() => clock.advance_to(time),
            time => clock.advance_without_alarms(time.since(clock.now())),
        }
        let id = spec.event(&event.name).unwrap();
        send(&mut monitor, id, event.key, &event.values(spec.table().unwrap()));
    }
    clock.advance_to(Instant::from_nanos(trace.until_ns));
    let mut outcome = Outcome { end: end(monitor.verdict()), ..Outcome::default() };
    while let Some(violation) = runtime.pop_violation() {
        add_violation(&mut outcome, &violation, None);
    }
    while let Some(warning) = runtime.pop_warning() {
        add_warning(&mut outcome, &warning);
    }
    outcome.violations.sort();
    outcome.warnings.sort();
    (outcome, monitor.observer().margins().next().unwrap())
}

/// Sends an event by the call that an application would use.
pub fn send<E: SpecEvent>(
    monitor: &mut Monitor<E>,
    event: E,
    key: Option<u64>,
    values: &[Value],
) -> rtrv_core::Outcome {
    match (key, values) {
        (Some(key), []) => monitor.event_keyed(event, key),
        (None, []) => monitor.event(event),
        _ => monitor.event_with(event, key, None, values.iter().copied()),
    }
}

/// The reference does not ask whether a keyed monitor ever had a key.
fn end(verdict: Verdict) -> Option<End> {
    match verdict {
        Verdict::Ok | Verdict::Unwatched => Some(End::Ok),
        Verdict::Pending => Some(End::Pending),
        _ => None,
    }
}

/// Returns the finding's time.
fn add(outcome: &mut Outcome, finding: &Finding<'_>) -> u64 {
    match finding {
        Finding::Violation { violation, index, .. } => add_violation(outcome, violation, *index),
        Finding::Warning { warning, .. } => add_warning(outcome, warning),
    }
    finding.time().as_nanos()
}

fn add_violation(outcome: &mut Outcome, violation: &rtrv_core::Violation<'_>, index: Option<u64>) {
    let kind = match violation.kind() {
        rtrv_core::Kind::Deadline => Kind::Deadline,
        rtrv_core::Kind::Event => Kind::Event,
        rtrv_core::Kind::Capacity => Kind::Capacity,
        rtrv_core::Kind::Value => Kind::Value,
        other => panic!("unknown kind {other}"),
    };
    let (time_ns, index) = (violation.time().as_nanos(), index.map(|index| index as usize));
    outcome.violations.push(Violation { time_ns, kind, index, key: violation.key() });
}

fn add_warning(outcome: &mut Outcome, warning: &rtrv_core::Warning<'_>) {
    let (time_ns, text) = (warning.time().as_nanos(), warning.text().to_owned());
    outcome.warnings.push(Warning { time_ns, key: warning.key(), text });
}
