//! What `rtrv check` does about names, disorder, a run that is under way, and a file that grows.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::support::{Answer, Folder, assert_fields};

const SPEC: &str = "use std; event request, response; monitor M = budget(request, response, 0, 10ns);";

fn check(spec: &str, rows: &str, flags: &str) -> Answer {
    let folder = Folder::new().with("s.rtrv", spec).with("t.csv", format!("time_ns,event,key\n{rows}"));
    folder.run(format!("check s.rtrv t.csv {flags}").trim_end())
}

#[test]
fn a_name_in_another_case_counts_and_a_near_miss_gets_a_suggestion() {
    let answer = check(SPEC, "0,Request,\n5,respnse,\n20,noise,\n", "").exits(1);
    answer.notes(&[
        "took `Request` for `request` (1 event)",
        "`respnse` (1; did you mean `response`?), `noise` (1)",
    ]);
    check(SPEC, "0,request,\n1,RESPONSE,\n", "--strict").refuses(&[
        "t.csv:3",
        "`RESPONSE`",
        "did you mean `response`",
    ]);
    check(SPEC, "0,noise,\n", "--strict").refuses(&["t.csv:2", "`noise`"]);
    let twins = "event go, GO; monitor M { initial state S { on go, GO; } }";
    check(twins, "0,go,\n1,GO,\n2,Go,\n", "").refuses(&["t.csv:4", "only in case"]);
}

#[test]
fn a_verdict_without_events_says_so() {
    assert_fields(
        &check(SPEC, "0,noise,\n", "--json").exits(2).json()[0],
        json!({"verdict": "unchecked", "no_events": true}),
    );
    assert!(
        check(SPEC, "", "--start 0ns --until 1s").exits(0).stdout.contains("but no monitor saw any event")
    );
}

#[test]
fn small_disorder_is_mended_only_when_asked() {
    let rows = "7,response,\n3,request,\n9,request,\n9,response,\n30,request,\n50,response,\n";
    check(SPEC, "7,noise,\n3,request,\n", "").refuses(&["t.csv:3", "backwards", "--reorder 4ns"]);
    check(SPEC, "7,noise,\n3,request,\n", "--reorder 3ns").refuses(&["t.csv:3", "--reorder 4ns"]);
    let answer = check(SPEC, rows, "--reorder 4ns --json").exits(1).notes(&["put 1 event in order"]);
    assert_fields(&answer.json()[0], json!({"kind": "deadline", "time_ns": 41, "trace_line": 7}));
}

#[test]
fn a_run_and_each_key_can_wait_for_a_start_event() {
    let rows = "1,response,1\n2,request,2\n3,response,3\n4,response,2\n5,request,3\n16,response,3\n";
    let keyed = SPEC.replace("M =", "M[4] =");
    assert_eq!(check(&keyed, rows, "--json").exits(1).json().len(), 3);
    let answer = check(&keyed, rows, "--json --start-on request")
        .exits(1)
        .notes(&["skipped 2 events that came before a start"]);
    let [late] = &answer.json()[..] else { panic!("{answer:#?}") };
    assert_fields(late, json!({"kind": "deadline", "key": 3, "time_ns": 16}));

    let dog = "use std; event boot, kick; monitor M = watchdog(kick, 5ns, 5ns);";
    check(dog, "0,kick,\n100,boot,\n105,kick,\n", "--start-on boot").exits(0);
    check(dog, "0,kick,\n100,kick,\n", "--start-on boot --until 1s").exits(2).notes(&["no start event came"]);
    check(dog, "", "--start-on bot").refuses(&["--start-on", "did you mean `boot`"]);
}

#[test]
fn a_followed_file_is_judged_as_it_grows_and_a_signal_gives_the_verdicts() {
    let spec = format!("{SPEC} monitor Other = min_gap(request, 1ns);");
    let folder = Folder::new().with("s.rtrv", spec).with("t.csv", "time_ns,event\n0,request\n1");
    let mut child = folder
        .command("check s.rtrv t.csv --follow --grace 1000s --json")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    std::thread::sleep(std::time::Duration::from_millis(150));
    let mut file = std::fs::File::options().append(true).open(folder.path("t.csv")).unwrap();
    file.write_all(b"5,response\n16,unfinis").unwrap();
    assert_fields(
        &serde_json::from_str(&lines.next().unwrap()).unwrap(),
        json!({"time_ns": 11, "late_ns": 4}),
    );
    kill(Pid::from_raw(child.id() as i32), Signal::SIGINT).unwrap();
    assert_fields(
        &serde_json::from_str(&lines.next().unwrap()).unwrap(),
        json!({"monitor": "Other", "verdict": "ok"}),
    );
    assert_eq!(lines.next(), None);
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

#[test]
fn lost_events_show_in_the_verdict() {
    let line = |time, event| format!("  app-7 [000] d..2. 5.00000{time}: {event}: n=1\n");
    let trace = [
        line(1, "request"),
        "CPU:2 [LOST 310 EVENTS]\n".into(),
        line(1, "response"),
        "CPU:0 [LOST EVENTS]\n".into(),
    ];
    let folder = Folder::new().with("s.rtrv", SPEC).with("trace", trace.concat());
    let answer = folder.run("check s.rtrv trace --json").exits(0);
    assert_fields(&answer.json()[0], json!({"verdict": "ok", "gaps": 2, "lost_events": 310}));
    assert!(
        folder
            .run("check s.rtrv trace")
            .stdout
            .contains("ok, but the tracer lost at least 310 events in 2 places")
    );
}

#[test]
fn a_unit_is_asked_for_and_never_guessed() {
    let folder = Folder::new().with("s.rtrv", SPEC).with("t.csv", "time,event\n0,request\n2,response\n");
    folder.run("check s.rtrv t.csv").refuses(&["--time-unit"]);
    folder.run("check s.rtrv t.csv --time-unit 5ns").exits(0);
    folder.run("check s.rtrv t.csv --time-unit us").exits(1);
}
