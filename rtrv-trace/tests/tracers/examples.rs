//! The exact verdicts of examples/traces/.

use std::fs;
use std::path::Path;

use rtrv_compiler::Compiler;
use rtrv_core::Kind;
use rtrv_trace::{Checker, Finding, Item, Options, Trace};

/// Each violation's kind, time and key.
fn violations(name: &str, trace: &str) -> Vec<(Kind, u64, Option<u64>)> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/traces").join(name);
    let compiled = Compiler::new().deny_warnings(true).compile_file(path.with_extension("rtrv")).unwrap();
    let options = crate::options(&fs::read_to_string(path.with_extension("map")).unwrap());
    let text = fs::read(path.with_file_name(trace)).unwrap();
    let mut trace = Trace::new(&text[..], &options).unwrap();
    let (mut checker, mut findings) =
        (Checker::new(compiled.table(), Options::default()).unwrap(), Vec::new());
    while let Some(item) = trace.next_item().unwrap() {
        let Item::Event(event) = item else { panic!("{item:?}") };
        findings.extend(checker.event(event).unwrap());
    }
    assert!(!trace.notes().concat().contains("never matched"));
    findings.extend(checker.finish().findings);
    let summary = |finding| match finding {
        Finding::Violation { violation, .. } => {
            (violation.kind(), violation.time().as_nanos(), violation.key())
        }
        warning => panic!("{warning:?}"),
    };
    findings.into_iter().map(summary).collect()
}

#[test]
fn one_wake_up_is_late_in_every_tracers_spelling() {
    for trace in ["ftrace.txt", "trace-cmd.txt", "perf.txt", "lttng.txt"] {
        let found = violations("wakeup/wakeup", trace);
        assert_eq!(found, [(Kind::Deadline, 5_120_001_300_001, Some(4211))], "{trace}");
    }
}

#[test]
fn a_remote_or_extended_frame_is_no_heartbeat() {
    let found = violations("canopen/heartbeats", "candump.txt");
    assert_eq!(found, [(Kind::Deadline, 1_700_000_000_270_131_001, Some(10))]);
}

#[test]
fn a_job_overruns_past_midnight() {
    assert_eq!(violations("log/jobs", "jobs.txt"), [(Kind::Deadline, 1_709_337_600_900_000_001, Some(18))]);
}
