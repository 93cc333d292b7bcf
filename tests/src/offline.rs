//! Runs the real checker, and gives its answer in the form that the reference does.

use rtrv_core::{Instant, Table, Verdict};
use rtrv_trace::{Checker, Finding, Item, Options, ReadOptions};

use crate::trace::{End, Kind, Outcome, Trace, Violation, Warning};

/// Checks the CSV form of `trace` against a table with one monitor. Panics if findings come out of order.
pub fn check(table: Table<'_>, trace: &Trace) -> Outcome {
    let mut options = Options::default();
    (options.start, options.until) = (Some(Instant::ZERO), Some(Instant::from_nanos(trace.until_ns)));
    let csv = trace.csv();
    let (mut reader, mut checker) = (
        rtrv_trace::Trace::new(csv.as_bytes(), &ReadOptions::default()).unwrap(),
        Checker::new(table, options).unwrap(),
    );
    let mut findings = Vec::new();
    while let Some(Item::Event(event)) = reader.next_item().unwrap() {
        findings.extend(checker.event(event).unwrap());
    }
    let summary = checker.finish();
    let end = match summary.verdicts[..] {
        [(_, Verdict::Ok)] => Some(End::Ok),
        [(_, Verdict::Pending)] => Some(End::Pending),
        [_] => None,
        _ => panic!("expected one monitor"),
    };
    let mut outcome = Outcome { end, ..Outcome::default() };
    let times: Vec<_> =
        findings.iter().chain(&summary.findings).map(|found| add(&mut outcome, found)).collect();
    assert!(times.is_sorted(), "findings are out of order: {times:?}");
    outcome.violations.sort();
    outcome.warnings.sort();
    outcome
}

/// Returns the finding's time.
fn add(outcome: &mut Outcome, finding: &Finding<'_>) -> u64 {
    match finding {
        Finding::Violation { violation, index, .. } => {
            let kind = match violation.kind() {
                rtrv_core::Kind::Deadline => Kind::Deadline,
                rtrv_core::Kind::Event => Kind::Event,
                rtrv_core::Kind::Capacity => Kind::Capacity,
                other => panic!("unknown kind {other}"),
            };
            let (time_ns, index) = (violation.time().as_nanos(), index.map(|index| index as usize));
            outcome.violations.push(Violation { time_ns, kind, index, key: violation.key() });
            time_ns
        }
        Finding::Warning { warning, .. } => {
            let time_ns = warning.time().as_nanos();
            outcome.warnings.push(Warning { time_ns, key: warning.key(), text: warning.text().to_owned() });
            time_ns
        }
    }
}
