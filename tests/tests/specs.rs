//! The specs in `specs/`: their traces, the contracts that they restate, and their figures in the docs.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use rtrv_compiler::{Compiled, Compiler};
use rtrv_tests::conformance::load;
use rtrv_tests::subjects::check;
use rtrv_tests::trace::{End, Event, Kind, Outcome, Trace, Violation};

const US: u64 = 1_000;
const MS: u64 = 1_000_000;

const fn deadline(time_ns: u64) -> Violation {
    Violation { time_ns, kind: Kind::Deadline, index: None, key: None }
}

const fn event(time_ns: u64, index: usize) -> Violation {
    Violation { time_ns, kind: Kind::Event, index: Some(index), key: None }
}

/// Each spec, with the one violation in its failing trace.
const SPECS: [(&str, Violation); 14] = [
    ("audio", deadline(2_666_667 + 2_133_334)),
    ("audio-bus", deadline(888 * US + 888 * US * 105 / 100 + 1)),
    // Three more starts, 2 ms apart, no longer fit before 100 ms.
    ("autosar", deadline(96 * MS)),
    ("canopen", deadline(450 * MS + 1)),
    ("canopen-nodes", Violation { key: Some(2), ..deadline(260 * MS + 1) }),
    ("csma-cd-1", deadline((20 + 52) * US)),
    ("csma-cd-2", event(26 * US, 1)),
    ("csma-cd-3", deadline((10 + 26) * US)),
    ("drone", deadline(600 * MS + 1)),
    ("fischer", event(5 * MS, 3)),
    ("frames", Violation { key: Some(2), ..event(60 * MS, 3) }),
    ("goose", event(41 * MS, 3)),
    ("resource-manager", event(16 * MS, 1)),
    ("robot-loop", deadline(19 * MS + 800 * US + 1)),
];

fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(relative)
}

fn compile(name: &str) -> Compiled {
    let compiled = Compiler::new().deny_warnings(true).compile_file(path(&format!("specs/{name}.rtrv")));
    compiled.unwrap_or_else(|errors| panic!("{errors}"))
}

/// The run ends at the last event, as it does for `rtrv check` without `--until`.
fn trace(file: &str) -> Trace {
    let text = fs::read_to_string(path(&format!("specs/traces/{file}"))).unwrap();
    let event = |row: &str| {
        let cells: Vec<_> = row.split(',').collect();
        let key = cells.get(2).filter(|key| !key.is_empty()).map(|key| key.parse().unwrap());
        let names = text.lines().next().unwrap().split(',').map(str::to_owned);
        let values = names.zip(cells.iter().map(|&cell| cell.to_owned())).skip(3).collect();
        Event { time_ns: cells[0].parse().unwrap(), name: cells[1].to_owned(), key, cells: values }
    };
    let events: Vec<_> = text.lines().skip(1).map(event).collect();
    Trace { until_ns: events.last().unwrap().time_ns, events }
}

fn files(folder: &str) -> BTreeSet<String> {
    let entries = fs::read_dir(path(folder)).unwrap().map(Result::unwrap);
    let files = entries.filter(|entry| entry.path().is_file());
    files.map(|entry| entry.file_name().into_string().unwrap()).collect()
}

#[test]
fn every_spec_has_both_traces() {
    let names = SPECS.map(|(name, _)| name);
    let specs = names.iter().chain(&["std"]).map(|name| format!("{name}.rtrv"));
    assert_eq!(files("specs"), specs.collect());
    let traces = names.iter().flat_map(|name| [format!("{name}.pass.csv"), format!("{name}.fail.csv")]);
    assert_eq!(files("specs/traces"), traces.collect());
}

#[test]
fn traces_get_their_verdicts() {
    for (name, violation) in SPECS {
        let compiled = compile(name);
        let table = compiled.table();
        let outcome = |kind| {
            let trace = trace(&format!("{name}.{kind}.csv"));
            assert!(trace.events.iter().all(|event| table.event(&event.name).is_some()), "{name}.{kind}");
            check(table, &trace)
        };
        assert_eq!(outcome("pass"), Outcome { end: Some(End::Ok), ..Outcome::default() }, "{name}");
        assert_eq!(outcome("fail"), Outcome { violations: vec![violation], ..Outcome::default() }, "{name}");
    }
}

#[test]
fn contracts_keep_the_names_and_verdicts_of_their_conformance_cases() {
    let names = |compiled: &Compiled| {
        let table = compiled.table();
        let monitors = table.monitors().map(|monitor| monitor.name());
        monitors.chain(table.events()).map(str::to_owned).collect::<Vec<_>>()
    };
    for case in load("contracts") {
        let compiled = compile(&case.name);
        assert_eq!(names(&compiled), names(&Compiler::new().compile_str("case.rtrv", &case.spec).unwrap()));
        for run in &case.runs {
            let outcome = check(compiled.table(), &run.trace);
            assert!(run.expect.matches(&outcome), "{}: {run:?} gave {outcome:?}", case.name);
        }
    }
}

#[test]
fn documented_sizes_are_current() {
    let page = fs::read_to_string(path("docs/performance.md")).unwrap();
    let row = |(name, _): (&str, _)| {
        let sizes = compile(name).table().monitors().next().unwrap().statistics();
        let (clocks, nodes, br, tp_max, bytes) =
            (sizes.clocks, sizes.nodes, sizes.br, sizes.tp_max, sizes.table_bytes);
        format!("| `{name}` | {clocks} | {nodes} | {br} | {tp_max} | {bytes} |")
    };
    let missing: Vec<_> = SPECS.into_iter().map(row).filter(|row| !page.contains(row)).collect();
    assert!(missing.is_empty(), "docs/performance.md needs these rows:\n{}", missing.join("\n"));
}
