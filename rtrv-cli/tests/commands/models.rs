use serde_json::json;

use crate::support::{Folder, assert_fields};

fn folder() -> Folder {
    Folder::new()
        .with("lift.xml", include_str!("../../../examples/models/lift.xml").replace('\n', "\r\n"))
        .with("irq.dot", include_str!("../../../examples/models/irq.dot"))
        .with("handshake.txt", include_str!("../../../examples/models/handshake.tck"))
}

#[test]
fn info_lists_events_and_what_is_unbound_without_compiling() {
    let folder = folder();
    let irq = &folder.run("info irq.dot --json").exits(0).json()[0];
    assert_fields(
        irq,
        json!({ "format": "kernel-rv", "events": ["irq_entry", "thread_in", "thread_out", "thread_exit"] }),
    );
    assert_fields(&irq["unbound"][0], json!({ "option": "--set", "name": "limit_jiffies", "line": 8 }));
    assert_eq!(irq["unbound"].as_array().unwrap().len(), 1, "`preempt_off` is a field");
    let lift = &folder.run("info lift.xml --set N=40 --max-states 1 --json").exits(0).json()[0];
    assert_eq!(lift["events"].as_array().unwrap().len(), 160);
    assert_fields(&lift["unbound"][0], json!({ "option": "--time-unit" }));
}

#[test]
fn the_models_unit_is_the_traces_unless_that_has_its_own() {
    let folder = folder();
    let cases = [("time", "25", ""), ("time_us", "25000", ""), ("time", "25000", "--trace-unit us")];
    for (header, time, flags) in cases {
        folder.write("trace.csv", format!("{header},event\n0,send\n{time},ack\n"));
        let answer =
            folder.run(&format!("check handshake.txt trace.csv --time-unit 2ms --json {flags}")).exits(1);
        assert_fields(
            &answer.json()[0],
            json!({ "monitor": "handshake", "kind": "deadline", "time_ns": 20_000_001 }),
        );
    }
    folder.write("trace.csv", "time,event\n0,send\n10,ack\n");
    folder.run("check handshake.txt trace.csv --time-unit 2ms").exits(0);
    folder.run("check handshake.txt trace.csv").refuses(&["handshake.txt:15", "--time-unit"]);
}

#[test]
fn a_kernel_model_runs_once_for_each_key() {
    let folder = folder().with(
        "trace.csv",
        "time_ms,event,key\n0,thread_out,7\n1,irq_entry,7\n2,irq_entry,9\n3,thread_in,7\n20,thread_out,7\n",
    );
    let flags = "--set limit_jiffies=2 --set HZ=250 --set preempt_off=0 --keys 4 --start-on irq_entry --json";
    let answer = folder.run(&format!("check irq.dot trace.csv {flags}")).exits(1);
    assert_eq!(answer.json().len(), 1);
    assert_fields(&answer.json()[0], json!({ "kind": "deadline", "key": 9, "time_ns": 10_000_000 }));
}

#[test]
fn a_model_compiles_to_a_table_and_to_code_that_says_how() {
    let folder = folder().with("trace.csv", "time_ms,event\n0,call[1]\n1,call[1]\n");
    folder.run("compile lift.xml --time-unit ms --process Robot1 -o lift.rtt").exits(0);
    folder.run("check lift.rtt trace.csv").exits(1);
    folder.run("check lift.rtt trace.csv --process Lift").refuses(&["--process needs the model"]);
    folder.run("compile spec.rtrv --final Idle").refuses(&["`--final` is for an imported model"]);
    folder.run("compile lift.xml --time-unit ms --process Robot1 --emit c -o lift.h").exits(0);
    let header = String::from_utf8(folder.read("lift.h")).unwrap();
    assert!(
        header.contains("--time-unit 1ms --process Robot1") && header.contains("BOARDING_TO_RIDING"),
        "{header}"
    );
}

#[test]
fn a_network_is_drawn_as_it_is_written() {
    let folder = folder();
    let picture = folder.run("graph lift.xml --time-unit 1ms").exits(0).stdout;
    for text in ["Robot1", "call[1]!", "x >= 10ms", "length > 0", "advance()"] {
        assert!(picture.replace("&gt;", ">").contains(text), "{text} in {picture}");
    }
    assert!(
        folder
            .run("graph handshake.txt --time-unit 1ms --view abstraction")
            .exits(0)
            .stdout
            .contains("tries = 3")
    );
}

#[test]
fn a_kernel_model_can_start_at_an_event_without_taking_it() {
    let dot = r#"digraph state_automaton { "__init_on" -> "on"; "on" -> "off" [label="disable"];
        "off" -> "off" [label="wake"]; "off" -> "on" [label="enable"]; }"#;
    let check = |rows: &str, flags: &str| {
        let folder = Folder::new().with("m.dot", dot).with("t.csv", format!("time_us,event\n{rows}"));
        folder.run(&format!("check m.dot t.csv {flags}"))
    };
    let rows = "1,wake\n2,enable\n3,disable\n4,wake\n5,enable\n";
    check(rows, "").exits(1);
    assert!(check(rows, "--start-after enable").exits(0).stdout.contains("ok"));
    assert!(check(&format!("{rows}6,wake\n"), "--start-after enable").exits(1).stdout.contains("6us"));
    assert!(check(rows, "--start-on enable").exits(0).stdout.contains("ok"));
    check("1,wake\n2,disable\n3,wake\n4,enable\n5,wake\n", "--start-on enable,disable").exits(1);
    check("1,wake\n2,disable\n3,wake\n4,enable\n", "--start-on enable,disable").exits(0);
    assert!(check("1,wake\n", "--start-after enable").stdout.contains("pending"));
    check(rows, "--start-after enabled").refuses(&["unknown event", "`enable`"]);
}
