//! `rtrv check`: its lines, notices and refusals.

use serde_json::json;

use crate::support::{Folder, assert_fields};

#[test]
fn a_clean_run_prints_only_its_verdict() {
    let folder = Folder::new();
    let answer = folder.check("0,request\n1000,reject\n", "--json").exits(0);
    assert_eq!(answer.json().len(), 1);
    assert_fields(
        &answer.json()[0],
        json!({"monitor": "ResourceManager", "verdict": "ok", "triggered": 1, "open": 0}),
    );
    assert_eq!(answer.stderr, "");
    assert!(folder.check("0,request\n", "").exits(0).stdout.starts_with("ResourceManager: pending"));
}

#[test]
fn an_event_violation_carries_its_context() {
    let answer = Folder::new().check("0,request\n5,noise\n\n16000000,accept\n", "--json").exits(1);
    let [line] = &answer.json()[..] else { panic!("{answer:?}") };
    let fields = json!({
        "verdict": "violation", "kind": "event", "time_ns": 16_000_000, "index": 2, "trace_line": 5,
        "key": null, "state": "Pending", "event": "accept", "late_ns": null, "missed_by_ns": 1_000_001,
        "file": "spec.rtrv",
        "expected": [
            {"event": "accept", "from_ns": 0, "until_ns": 15_000_000},
            {"event": "reject", "from_ns": 0, "until_ns": 20_000_000},
        ],
    });
    assert_fields(line, fields);
    assert_eq!(line["clocks"]["x"], 16_000_000);
    answer.notes(&["skipped 1 event that the spec does not declare: `noise` (1)"]);
}

#[test]
fn a_deadline_has_no_index_and_says_how_late_its_event_came() {
    let folder = Folder::new();
    let rows = "0,request\n12000000,accept\n23000000,used\n";
    let late = json!({"kind": "deadline", "time_ns": 20_000_000, "index": null, "event": "used", "late_ns": 3_000_000});
    assert_fields(&folder.check(rows, "--json").exits(1).json()[0], late);
    let silent = folder.check(rows, "--json --until 20ms").exits(1).notes(&["1 event after --until"]);
    assert_fields(&silent.json()[0], json!({"time_ns": 20_000_000, "event": null, "late_ns": null}));
    folder.check(rows, "--until 19999999ns").exits(0);
    folder.check(rows, "--start 1ns").exits(1).notes(&["1 event before --start"]);
}

#[test]
fn the_text_form_shows_the_spec_line_and_the_clocks() {
    let answer = Folder::new().check("0,request\n1000000,accept\n2000000,used\n", "").exits(1);
    let lines: Vec<_> = answer.stdout.lines().collect();
    assert!(lines[0].starts_with("ResourceManager: event violation at 2ms in Granted: "), "{answer:?}");
    let details = [
        "    17 | on used when x < LIMIT && y > 5ms -> Idle;",
        "  with x = 2ms, y = 1ms",
        "  from trace.csv:4",
        "ResourceManager: violated",
        "  triggered once; worst slack -4.000001ms",
    ];
    assert_eq!(lines[1..], details);
}

#[test]
fn warnings_keys_and_variables_are_reported_ahead_of_the_verdicts() {
    let spec = r#"event tick;
        monitor Quiet { initial state S { on tick; } }
        monitor Twice[4] { var n: 0..=1 = 0; initial state S { on tick set n = n + 1 warn "once"; } }"#;
    let lines = Folder::new().with("spec.rtrv", spec).check("1,tick,9\n2,tick,9\n", "--json").exits(1).json();
    assert_eq!(lines.len(), 3);
    assert_fields(
        &lines[0],
        json!({"verdict": "warning", "time_ns": 1, "index": 0, "key": 9, "text": "once", "line": 3}),
    );
    assert_fields(&lines[1], json!({"monitor": "Twice", "index": 1, "key": 9, "variables": {"n": 1}}));
    assert_fields(&lines[2], json!({"monitor": "Quiet", "verdict": "ok", "triggered": 0}));
}

#[test]
fn a_trace_that_shows_nothing_is_flagged() {
    let folder = Folder::new();
    folder.check("", "").exits(2).notes(&["the trace has no events"]);
    let strangers: String = (0..25).map(|number| format!("0,stranger{number}\n")).collect();
    folder.check(&strangers, "").exits(2).notes(&["25 events", "others (5)", "no monitor saw any event"]);
}

#[test]
fn bad_traces_name_file_line_and_cause() {
    let folder = Folder::new().with("seconds.csv", "seconds\n");
    folder
        .check("5,request\n4,reject\n", "")
        .refuses(&["trace.csv:3: time goes backwards, from 5 ns to 4 ns"]);
    folder.check("soon,request\n", "").refuses(&["trace.csv:2: ", "`soon`"]);
    folder.check("0,request,7.5\n", "").refuses(&["trace.csv:2: ", "key `7.5`"]);
    folder.check(&"0".repeat(100_000), "").refuses(&["trace.csv:2: ", "limit of 65536 bytes"]);
    folder.run("check spec.rtrv seconds.csv").refuses(&["seconds.csv:1: ", "header"]);
    folder.run("check spec.rtrv -").refuses(&["<stdin>:1: ", "empty"]);
    folder.run("check spec.rtrv absent.csv").refuses(&["absent.csv: "]);
    folder.check("", "--start 2ms --until 1ms").refuses(&["--until is before --start"]);
    folder.check("", "--until 50").refuses(&["--until", "unit"]);
}

#[test]
fn a_trace_cannot_steer_the_terminal() {
    let folder = Folder::new();
    for rows in ["0,\"a\x1b[2J\u{9b}\u{202e}\rb\"\n", "\"a\x1b[2J\u{9b}\u{202e}\rb\",request\n"] {
        folder.check(rows, "").notes(&[r"a\u{1b}[2J\u{9b}\u{202e}\nb"]);
    }
}

#[test]
fn running_out_of_memory_is_a_refusal_that_names_the_limit() {
    let monitors: String =
        (0..20).map(|n| format!("monitor M{n}[1000000] = responds_within(a, b, 1ms);")).collect();
    let folder = Folder::new()
        .with("spec.rtrv", format!("use std; event a, b; {monitors}"))
        .with("t.csv", "time_ms,event,key\n0,a,1\n");
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", "ulimit -v 1048576; exec \"$0\" check spec.rtrv t.csv", env!("CARGO_BIN_EXE_rtrv")]);
    let output = shell.current_dir(folder.path(".")).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(2) && message.contains("limit of 1073741824 bytes"), "{output:?}");
}
