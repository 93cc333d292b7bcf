//! `rtrv check` on flight recordings, and with `--restart`.

use serde_json::json;

use crate::support::{Folder, assert_fields};

const MANAGER: &str = include_str!("../../../specs/resource-manager.rtrv");

#[test]
fn the_demos_recording_replays_to_what_it_printed() {
    let folder = Folder::new();
    folder.write("manager.rtrv", format!("// A comment changes nothing.\n{MANAGER}"));
    let live = folder.run("demo --json --record run.rtr").exits(0).json();
    let replayed = folder.run("check manager.rtrv run.rtr --json").exits(1).json();
    for line in live.iter().filter(|line| line["verdict"] == "violation") {
        let same = replayed.iter().find(|other| other["time_ns"] == line["time_ns"]).unwrap();
        assert_fields(same, json!({"kind": line["kind"], "state": line["state"], "clocks": line["clocks"]}));
    }

    let bytes = std::fs::read(folder.path("run.rtr")).unwrap();
    folder.write("cut.rtr", &bytes[..bytes.len() - 30]);
    assert!(folder.run("check manager.rtrv cut.rtr").exits(1).stderr.contains("cut short"));
    assert!(
        folder.run("check manager.rtrv run.rtr --set LIMIT=21ms").exits(2).stderr.contains("another spec")
    );
    assert!(folder.run("check manager.rtrv run.rtr --until 1s").exits(2).stderr.contains("--until"));
}

#[test]
fn restart_reports_each_fault_and_counts_what_it_skips() {
    let folder = Folder::new();
    folder.write("manager.rtrv", MANAGER);
    folder.write("run.csv", "time_ns,event\n1,used\n2,accept\n3,request\n90000000,request\n90000001,used\n");
    assert_eq!(folder.run("check manager.rtrv run.csv --json").exits(1).json().len(), 1);
    let answer = folder.run("check manager.rtrv run.csv --json --restart").exits(1);
    assert_eq!(
        answer.json().iter().map(|line| line["time_ns"].as_u64().unwrap()).collect::<Vec<_>>(),
        [1, 20_000_003, 90_000_001]
    );
    assert!(answer.stderr.contains("skipped 1 event while resynchronising"), "{answer:#?}");
}
