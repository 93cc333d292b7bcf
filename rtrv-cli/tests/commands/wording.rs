//! What `rtrv check` says of a violation: in plain words, with its lateness, and in the trace's terms.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::json;

use crate::support::{Folder, assert_fields};

fn with(monitors: &str) -> Folder {
    Folder::new().with("spec.rtrv", format!("use std; event sense, actuate, tick;\n{monitors}"))
}

#[test]
fn lateness_survives_other_monitors_keys_and_events() {
    let folder = with(
        "/// Fresh data. @req R-7\nmonitor Fresh = budget(sense, actuate, 0, 800us);\nmonitor T = periodic(tick, 1ms, 50us);",
    );
    let printed = folder.check("0,sense,\n850000,tick,\n990000,actuate,\n", "").exits(1).stdout;
    let expected = "\
Fresh: deadline violation at 800.001us: `actuate` must follow `sense` within 800us; it came 190us late (spec.rtrv:3) [R-7]
     3 | monitor Fresh = budget(sense, actuate, 0, 800us);
  Fresh data.
  from trace.csv:4
Fresh: violated
  triggered once; worst slack -190us
";
    assert!(printed.starts_with(expected), "{printed}");

    for definition in
        ["[4] = responds_within(sense, actuate, 100ns)", "[4] = always sense -> eventually[0, 100ns] actuate"]
    {
        let folder = with(&format!("monitor M{definition};"));
        let rows = "0,sense,1\n110,sense,2\n120,sense,1\n130,actuate,2\n140,actuate,1\n";
        for flags in ["", "--restart", "--report page.html"] {
            let lines = folder.check(rows, &format!("--json {flags}")).exits(1).json();
            assert_fields(
                &lines[0],
                json!({"key": 1, "time_ns": 101, "event": "actuate", "missed_by_ns": 40, "late_ns": 39, "trace_line": 6}),
            );
        }
    }
}

#[test]
fn an_event_that_would_not_help_is_no_remedy_and_is_not_called_late() {
    let folder = with("monitor M = responds_within(sense, actuate, 100ns);");
    let line = folder.check("0,sense,\n110,sense,\n", "--json --until 500ns").exits(1).json().remove(0);
    assert_fields(
        &line,
        json!({"awaited": ["actuate"], "missed_by_ns": null, "waited_ns": 400, "triggered": 1}),
    );
    assert_eq!(
        line["explanation"],
        "`Waiting` needs x <= 100ns, but x = 101ns; expected `actuate` when x <= 100ns"
    );
    assert_eq!(line["expected"].as_array().unwrap().len(), 2);
}

#[test]
fn findings_stay_in_order_while_one_waits_and_a_bad_line_loses_none() {
    let folder = with("monitor A = responds_within(sense, actuate, 100ns); monitor B = min_gap(tick, 50ns);");
    let rows = "0,sense,\n200,tick,\n210,tick,\n";
    for (last, status) in [("300,actuate,\n", 1), ("broken\n", 2)] {
        let lines = folder.check(&format!("{rows}{last}"), "--json").exits(status).json();
        assert_eq!([&lines[0]["time_ns"], &lines[1]["time_ns"]], [101, 210]);
    }
}

#[test]
fn a_miss_in_a_pipe_is_printed_though_its_event_never_comes() {
    let folder = with("monitor A = responds_within(sense, actuate, 100ns);");
    let mut child =
        folder.command("check spec.rtrv -").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.as_ref().unwrap().write_all(b"time_ns,event\n0,sense\n200,tick\n").unwrap();
    let mut line = String::new();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
    assert!(line.starts_with("A: deadline violation at 101ns"), "{line}");
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

#[test]
fn keys_and_times_are_shown_as_the_trace_writes_them() {
    let line = |time, event| {
        format!("[{time}] (+0.0) bot ros2:{event}: {{ cpu_id = 0 }}, {{ callback = 0x55FBF3541190 }}\n")
    };
    let folder = with("monitor Cb[4] = budget(sense, actuate, 0, 10ms);")
        .with("m.map", "on begin -> sense key callback\non end -> actuate key callback\n")
        .with("t.txt", line("10:00:00.000000000", "begin") + &line("10:00:05.000000000", "end"));
    let headline = "Cb[0x55FBF3541190]: deadline violation at 10:00:00.010000001: ";
    assert!(
        folder.run("check spec.rtrv t.txt --map m.map --junit j.xml").exits(1).stdout.starts_with(headline)
    );
    assert!(String::from_utf8(folder.read("j.xml")).unwrap().contains(headline));
    assert_fields(
        &folder.run("check spec.rtrv t.txt --map m.map --json").json()[0],
        json!({"key": 0x55FB_F354_1190_u64, "key_text": "0x55FBF3541190", "time_ns": 36_000_010_000_001_u64, "time_text": "10:00:00.010000001"}),
    );
}

#[test]
fn an_automaton_of_ones_own_can_be_worded() {
    let automaton = |text| {
        format!(
            "automaton once_only(event e, int n) {{ says \"{text}\";
        initial state A {{ on e -> B; }} state B {{ }} }} monitor M = once_only(tick, 3);"
        )
    };
    let printed =
        with(&automaton("{e} came twice, of {n} {")).check("0,tick,\n1,tick,\n", "").exits(1).stdout;
    assert!(
        printed.starts_with("M: event violation at 1ns: `tick` came twice, of 3 { (spec.rtrv:3)"),
        "{printed}"
    );
    with(&automaton("{m}")).check("", "").refuses(&["unknown name `m`"]);
}
