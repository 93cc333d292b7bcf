//! How much `rtrv check` says that each verdict was tested, and of what.

use serde_json::{Value, json};

use crate::support::{Folder, assert_fields};

const SPEC: &str = "use std;
const LIMIT = 20ms;
const GAP = LIMIT / 4;
event estop, brake, horn;
/// The brake follows an emergency stop.
/// @req SAFE-1, SAFE-2
monitor Stop = responds_within(estop, brake, LIMIT);
/// @req SAFE-2
monitor Horn = min_gap(horn, GAP);
";

fn folder() -> Folder {
    Folder::new().with("spec.rtrv", SPEC)
}

/// The rows of a trace, from events such as `0 estop`, in milliseconds.
fn trace(events: &str) -> String {
    format!("time_ms,event\n{}\n", events.replace(", ", "\n").replace(' ', ","))
}

fn text(folder: &Folder, name: &str) -> String {
    String::from_utf8(folder.read(name)).unwrap()
}

#[test]
fn a_contract_that_was_never_triggered_is_no_bare_ok_and_no_pass() {
    let folder = folder().with("t.csv", trace("0 brake, 50 brake"));
    let printed = folder.run("check spec.rtrv t.csv --junit out.xml").exits(0).stdout;
    assert_eq!(
        printed,
        "Stop: ok, but it was never triggered\nHorn: ok, but it saw no event\n\
         requirement SAFE-1: never triggered (Stop)\nrequirement SAFE-2: never triggered (Stop, Horn)\n"
    );
    assert!(text(&folder, "out.xml").contains(r#"failures="0" errors="0" skipped="2""#));
    assert!(text(&folder, "out.xml").contains(r#"<skipped message="it was never triggered"/>"#));
    let lines = folder
        .run("check spec.rtrv t.csv --json --require-triggered --junit out.xml")
        .exits(1)
        .notes(&["`Stop`"])
        .json();
    assert_fields(&lines[0], json!({"verdict": "ok", "triggered": 0, "open": 0, "worst_slack_ns": null}));
    assert!(text(&folder, "out.xml").contains(r#"failures="2" errors="0" skipped="0""#));
}

#[test]
fn triggers_open_deadlines_and_both_kinds_of_slack_are_counted() {
    let folder = folder()
        .with("t.csv", trace("0 estop, 5 brake, 6 horn, 13 horn, 20 estop, 38 brake, 40 horn, 50 estop"));
    let lines = folder.run("check spec.rtrv t.csv --json --require-triggered").exits(0).json();
    assert_fields(
        &lines[0],
        json!({"triggered": 3, "open": 1, "worst_slack_ns": 2_000_000, "slack_p50_ns": 15_000_000, "early_slack_ns": null}),
    );
    assert_fields(
        &lines[1],
        json!({"triggered": 3, "open": 0, "worst_slack_ns": 2_000_000, "early_slack_ns": 2_000_000}),
    );
    let printed = folder.run("check spec.rtrv t.csv").stdout;
    assert!(
        printed.starts_with(
            "Stop: ok, but 1 deadline is still open\n  triggered 3 times; worst slack 2ms\nHorn: ok\n"
        ),
        "{printed}"
    );
    folder.write("t.csv", trace("0 estop"));
    assert!(folder.run("check spec.rtrv t.csv").stdout.contains("SAFE-1: inconclusive"));
}

#[test]
fn a_prohibition_is_in_force_from_the_start_and_a_mode_that_is_off_is_not() {
    let spec = "use std; event a, b, boom, mode(on: bool);
        monitor Never = always !boom;
        monitor Armed = responds_within(a, b, 1s) while on;
        monitor Held = always historically[0, 2ms] on -> eventually[0, 1s] b;";
    let folder = Folder::new().with("spec.rtrv", spec);
    let triggers = |rows: &str| {
        folder.write("t.csv", format!("time_ms,event,on\n{rows}"));
        Value::from_iter(
            folder
                .run("check spec.rtrv t.csv --json")
                .exits(0)
                .json()
                .iter()
                .map(|line| line["triggered"].clone()),
        )
    };
    assert_eq!(triggers("0,a,\n1,b,\n"), json!([1, 0, 0]));
    assert_eq!(triggers("0,a,\n1,mode,true\n2,a,\n9,a,\n"), json!([1, 2, 1]));
}

#[test]
fn several_traces_are_judged_one_by_one_and_covered_together() {
    let folder =
        folder().with("a.csv", trace("0 estop, 5 brake")).with("b.csv", trace("0 horn, 1 estop, 19 brake"));
    let lines =
        folder.run("check spec.rtrv a.csv b.csv --json --require-triggered --junit out.xml").exits(0).json();
    assert_fields(&lines[1], json!({"monitor": "Horn", "trace": "a.csv", "triggered": 0}));
    assert_fields(
        &lines[4],
        json!({"monitor": "Stop", "verdict": "coverage", "states": {"reached": 2, "of": 2}, "edges": {"reached": 2, "of": 4}}),
    );
    assert_fields(&lines[5], json!({"monitor": "Horn", "bounds": {"reached": 0, "of": 1}}));
    assert!(
        text(&folder, "out.xml")
            .contains(r#"<testsuites name="rtrv" tests="4" failures="0" errors="0" skipped="1">"#)
    );
    let printed = folder.run("check spec.rtrv a.csv b.csv --monitor Stop").exits(0).stdout;
    let expected = "over 2 traces:
Stop: met; 2 triggers in 2 of 2 traces; worst slack 2ms
  reached 2 of 2 states, 2 of 4 edges, 1 of 1 bound
  spec.rtrv:7 | monitor Stop = responds_within(estop, brake, LIMIT);
           4  state Idle
           2  edge  Idle: on estop -> Waiting reset x
       never  edge  Idle: on brake
           2  state Waiting
           2  bound Waiting: x <= 20ms, worst slack 2ms
       never  edge  Waiting: on estop
           2  edge  Waiting: on brake -> Idle
requirement SAFE-1: met (Stop)
requirement SAFE-2: unchecked (Stop, Horn)
";
    assert!(printed.ends_with(expected) && !printed.contains("Horn: "), "{printed}");
    folder.write("c.csv", trace("0 estop, 30 brake"));
    folder.run("check spec.rtrv a.csv c.csv b.csv").exits(1);
    folder.run("check spec.rtrv a.csv c.csv --monitor Horn").exits(2).notes(&["nothing was checked"]);
    folder.run("check spec.rtrv a.csv --monitor Stp").refuses(&["no monitor `Stp`", "`Stop`"]);
    folder.run("check spec.rtrv a.csv b.csv --perfetto p.json").refuses(&["one trace"]);
    folder.run("compile spec.rtrv -o s.rtt").exits(0);
    folder.run("check s.rtt a.csv --coverage").refuses(&["needs the spec"]);
}

#[test]
fn every_report_says_what_it_was_made_from_and_marks_an_override() {
    let folder = folder().with("t.csv", "time_ms,event\n0,estop\n30,brake\n");
    let flags = "--set LIMIT=2500ms --report p.html --perfetto p.json --junit j.xml --summary s.json";
    let printed = folder.run(&format!("check spec.rtrv t.csv {flags}")).exits(0).stdout;
    assert!(printed.ends_with("constant: LIMIT = 2.5s (overridden; the spec says 20ms)\n"), "{printed}");
    let sum = |name| {
        let output = std::process::Command::new("sha256sum").arg(folder.path(name)).output().unwrap();
        String::from_utf8(output.stdout).unwrap()[..64].to_owned()
    };
    for name in ["p.html", "p.json", "j.xml", "s.json"] {
        for fact in [
            &sum("spec.rtrv"),
            &sum("t.csv"),
            env!("CARGO_PKG_VERSION"),
            "2.5s",
            "20ms",
            "625ms",
            "overridden",
            "SAFE-1",
        ] {
            assert!(text(&folder, name).contains(fact), "{name} lacks {fact}");
        }
    }
    let mut piped = folder.command("check spec.rtrv - --summary s.json");
    piped.stdin(std::fs::File::open(folder.path("t.csv")).unwrap()).output().unwrap();
    let summary: Value = serde_json::from_slice(&folder.read("s.json")).unwrap();
    assert_eq!(summary["runs"][0]["trace"]["sha256"], sum("t.csv"));
    assert_fields(
        &summary["runs"][0]["verdicts"][0],
        json!({"verdict": "violated", "triggered": 1, "worst_slack_ns": -10_000_000}),
    );
    assert_eq!(
        summary["requirements"][0],
        json!({"id": "SAFE-1", "result": "violated", "monitors": ["Stop"]})
    );

    folder.run("compile spec.rtrv --set LIMIT=40ms -o s.rtt").exits(0);
    assert_fields(
        &folder.run("check s.rtt t.csv --json").json()[0],
        json!({"overrides": {"LIMIT": "40ms"}, "requirements": ["SAFE-1", "SAFE-2"]}),
    );
    let info = folder.run("info s.rtt --json").exits(0).json().remove(0);
    assert_eq!(
        info["constants"],
        json!([{"name": "LIMIT", "value": "40ms", "overridden": true, "written": "20ms"}, {"name": "GAP", "value": "10ms", "overridden": false}])
    );
    assert_fields(
        &info["monitors"][0],
        json!({"description": "The brake follows an emergency stop.", "requirements": ["SAFE-1", "SAFE-2"]}),
    );
}

#[test]
fn a_comment_belongs_to_the_monitor_that_it_stands_before() {
    let spec = "use std; event a; /// @req NO-1\n/// @req NO-2\n// monitor Old = min_gap(a, 1s);\n\
        /// Fast, @req: A-1, A-2, which matter.\r\n//// @req NO-3\n/*\n/// @req NO-4\n*/\n/// @req B. @req A-1\nmonitor M = min_gap(a, 2s);
        monitor N = min_gap(a, 3s);";
    let info = Folder::new().with("spec.rtrv", spec).run("info spec.rtrv --json").exits(0).json().remove(0);
    assert_fields(
        &info["monitors"][0],
        json!({"requirements": ["A-1", "A-2", "B"], "description": "Fast, which matter."}),
    );
    assert_fields(&info["monitors"][1], json!({"requirements": null, "description": null}));
}

#[test]
fn a_recording_is_judged_by_another_bound_on_request_and_exported() {
    let folder = Folder::new();
    let live = folder.run("demo --json --record run.rtr").exits(0).json();
    let times = |lines: &[Value]| {
        Value::from_iter(
            lines.iter().filter(|line| line["verdict"] == "violation").map(|line| line["time_ns"].clone()),
        )
    };
    let replayed = folder.run("check spec.rtrv run.rtr --json").exits(1).json();
    assert_eq!(
        times(&folder.run("check spec.rtrv run.rtr --json --what-if").exits(1).json()),
        times(&replayed)
    );
    for lines in [&live, &replayed] {
        let violation = lines.iter().find(|line| line["verdict"] == "violation").unwrap();
        assert!(violation["wall_time"].as_str().unwrap().starts_with("20"), "{violation}");
    }
    folder.run("check spec.rtrv run.rtr --set LIMIT=1h").refuses(&["another spec", "--what-if"]);
    folder.write("loose.rtrv", "use std; event request, accept, other; monitor M = responds_within(request, accept, 1h); monitor N = min_gap(other, 1s);");
    folder.run("check loose.rtrv run.rtr --what-if").refuses(&["`N` needs the event `other`"]);
    let lines = folder
        .run("check loose.rtrv run.rtr --what-if --monitor M --json")
        .exits(0)
        .notes(&["what if", "LIMIT = 20ms"])
        .json();
    let csv = folder.run("export run.rtr").exits(0).notes(&["--until"]).stdout;
    assert!(csv.starts_with("time_ns,event\n"), "{csv}");
    assert_eq!(lines[0]["triggered"], csv.matches(",request").count());
    folder.run("export run.rtr -o run.rtr").refuses(&["overwrite"]);
    folder.run("export spec.rtrv").refuses(&["not an rtrv recording"]);
}

#[test]
fn simulate_plants_a_fault_in_each_monitor_in_turn() {
    let spec = "use std; event a, b, c, d;
        monitor Fast = periodic(a, 1ms, 100us); monitor Slow = heartbeat(b, 1s); monitor Rare = quiet_after(c, d, 5ms);";
    let folder = Folder::new().with("spec.rtrv", spec);
    for (flags, name) in [
        ("--seed 0", "Fast"),
        ("--seed 1", "Slow"),
        ("--seed 2", "Rare"),
        ("--seed 3", "Fast"),
        ("--monitor Rare", "Rare"),
    ] {
        folder
            .run(&format!("simulate spec.rtrv --mode fault {flags} -o t.csv"))
            .exits(0)
            .notes(&[&format!("planted: {name}:")]);
        let lines = folder.run("check spec.rtrv t.csv --json").exits(1).json();
        assert!(
            lines.iter().any(|line| line["verdict"] == "violation" && line["monitor"] == name),
            "{lines:?}"
        );
    }
}
