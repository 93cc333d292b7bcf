//! `rtrv check` with `--report`, `--perfetto` and `--junit`.

use std::fmt::Write;
use std::fs::{self, File};

use serde_json::{Value, json};

use crate::support::{Folder, MANAGER, assert_fields};

const ALL: &str = "--report page.html --perfetto trace.json --junit junit.xml";
const FRAMES: &str = include_str!("../../../specs/frames.rtrv");

fn text(folder: &Folder, name: &str) -> String {
    String::from_utf8(folder.read(name)).unwrap()
}

fn page_data(folder: &Folder) -> Value {
    let page = text(folder, "page.html");
    let (_, rest) = page.split_once(r#"id="data">"#).unwrap();
    serde_json::from_str(rest.split_once('<').unwrap().0).unwrap()
}

/// Some fields of each item of a list.
fn columns<'v>(items: impl IntoIterator<Item = &'v Value>, names: &[&str]) -> Value {
    items.into_iter().map(|item| Value::from_iter(names.iter().map(|&name| item[name].clone()))).collect()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn trace_events(folder: &Folder, category: &str) -> Vec<Value> {
    let trace: Value = serde_json::from_slice(&folder.read("trace.json")).unwrap();
    list(&trace["traceEvents"]).iter().filter(|event| event["cat"] == category).cloned().collect()
}

#[test]
fn the_page_has_each_stay_with_its_windows_deadline_and_slack() {
    let folder = Folder::new();
    folder.check("0,request,\n12000000,accept,\n18000000,used,\n", ALL).exits(0);
    let data = page_data(&folder);
    assert_eq!(
        columns(&list(&data["steps"])[2..4], &["state", "from", "time", "deadline", "slack"]),
        json!([
            ["Pending", "0", "12000000", "20000000", "2999999"],
            ["Granted", "12000000", "18000000", "20000000", "999999"]
        ])
    );
    assert_eq!(data["steps"][3]["windows"], json!([[3, "17000001", "20000000"]]));
    assert_eq!(data["monitors"][0]["verdict"], "ok");
    let filled: Vec<_> = list(&data["monitors"][0]["slack"]).iter().filter(|bar| bar[2] != 0).collect();
    assert_eq!(json!(filled), json!([["900000", "1000000", 1], ["2900000", "3000000", 1]]));
}

#[test]
fn timeouts_and_a_missed_deadline_are_dated_when_they_fell() {
    let spec = "event go; monitor M { clock x; initial state A { at x == 1ms -> B; on go; }
                state B invariant x < 3ms { on go -> A reset x; } }";
    let folder = Folder::new().with("spec.rtrv", spec);
    folder.check("0,go,\n9000000,go,\n", ALL).exits(1);
    assert_eq!(
        columns(&list(&page_data(&folder)["steps"])[2..5], &["state", "time", "cause"]),
        json!([
            ["A", "1000000", "timeout"],
            ["B", "3000000", "deadline"],
            ["(violated)", "9000000", "violation"]
        ])
    );
}

#[test]
fn perfetto_has_a_track_for_each_key_and_exact_times() {
    let folder = Folder::new().with("spec.rtrv", FRAMES);
    let start = (1u64 << 60) + 1;
    let rows = format!("{start},capture,1\n{},capture,{}\n{},plan,1\n", start + 1, u64::MAX, start + 2_003);
    folder.check(&rows, ALL).exits(1);
    let (states, violations) = (trace_events(&folder, "state"), trace_events(&folder, "violation"));
    assert_fields(&states[0], json!({"name": "Captured", "ts": 0.0, "dur": 2.003}));
    assert_fields(&violations[0], json!({"ts": 2.003, "tid": states[0]["tid"]}));
    assert_eq!(violations[0]["args"]["time_ns"], (start + 2_003).to_string());
    assert_ne!(states.last().unwrap()["tid"], states[0]["tid"]);
    assert!(text(&folder, "trace.json").contains(&format!("\"key {}\"", u64::MAX)));
}

#[test]
fn junit_has_a_case_for_each_monitor_and_keeps_text_as_text() {
    let spec = "event a, b; monitor Good { initial state S { on a; } }
                monitor Bad { initial state S { on a; on b fail \"]]></failure>&\"; } }";
    let folder = Folder::new().with("spec.rtrv", spec).with("\u{1}<.csv", "time_ns,event\n0,a\n1,<x>\n2,b\n");
    folder.run(&format!("check spec.rtrv \u{1}<.csv {ALL}")).exits(1);
    let xml = text(&folder, "junit.xml");
    let document = roxmltree::Document::parse(&xml).unwrap();
    let all = |tag| document.descendants().filter(|node| node.has_tag_name(tag)).collect::<Vec<_>>();
    assert_eq!(all("testsuite")[0].attribute("name"), Some("spec.rtrv on \\u{1}<.csv"));
    assert_eq!((all("testcase").len(), all("failure").len()), (2, 1));
    assert_eq!(all("failure")[0].parent().unwrap().attribute("name"), Some("Bad"));
    assert!(all("failure")[0].attribute("message").unwrap().contains("]]></failure>&"));
    assert!(all("system-out")[0].text().unwrap().contains("`<x>`"));
}

#[test]
fn a_long_run_is_counted_whole_and_a_late_new_fault_keeps_its_context() {
    let folder = Folder::new().with("spec.rtrv", FRAMES);
    let mut rows = String::new();
    for key in 0..30_000u64 {
        let wrong = if key == 20_000 { "actuate" } else { "plan" };
        writeln!(rows, "{0},capture,{key}\n{0},{wrong},{key}", key * 1_000).unwrap();
    }
    let plain = folder.check(&rows, "--json").exits(1);
    assert_eq!(folder.check(&rows, &format!("--json {ALL}")).exits(1).stdout, plain.stdout);
    let data = page_data(&folder);
    assert_fields(&data["monitors"][0], json!({"events": 60_000, "violations": 30_000}));
    assert_eq!(columns(list(&data["groups"]), &["count"]), json!([[1], [29_999]]));
    let keys: Vec<u64> =
        list(&data["findings"]).iter().map(|own| own["key"].as_str().unwrap().parse().unwrap()).collect();
    assert!(keys.iter().copied().take(200).eq(0..200) && keys.contains(&20_000) && keys.len() < 500);
    assert!(keys.windows(2).all(|pair| pair[1] - pair[0] < 300), "every stretch of the run has one");
    assert!(list(&data["steps"]).iter().any(|step| step["key"] == "20000" && step["state"] == "Captured"));
    assert!(list(&data["steps"]).len() < 4_000);
    let trace: Value = serde_json::from_slice(&folder.read("trace.json")).unwrap();
    // The keys past 10,000 have three steps each: two events, and an end.
    assert_eq!(trace["otherData"]["left_out"], json!({"steps": 60_000, "violations": 0, "warnings": 0}));
    assert!(text(&folder, "junit.xml").contains("and 29980 more, of 30000 in all"));
}

#[test]
fn junit_alone_lists_the_same_failures_as_with_the_other_files() {
    let spec =
        "use std; event a, b; monitor Slow = budget(a, b, 0, 9ms); monitor Fast = budget(a, b, 0, 2ms);";
    let folder = Folder::new().with("spec.rtrv", spec);
    let cases = |options| {
        folder.check("5,a,\n20000000,b,\n", options).exits(1);
        text(&folder, "junit.xml").split_once("<testcase").unwrap().1.to_owned()
    };
    let alone = cases("--junit junit.xml");
    assert_eq!((alone.matches("<failure type=\"deadline\"").count(), &alone), (2, &cases(ALL)));
}

#[test]
fn a_recording_gives_the_same_files() {
    let folder = Folder::new();
    folder.run("demo --record run.rtr").exits(0);
    let printed = folder.run(&format!("check spec.rtrv run.rtr --json {ALL}")).exits(1).json();
    let times = Value::from_iter(printed.iter().map(|line| [line["time_ns"].to_string()]));
    let data = page_data(&folder);
    assert_eq!(columns(list(&data["findings"]), &["time"]), times);
    assert!(list(&data["steps"]).iter().any(|step| step["state"] == "Pending"));
    assert_eq!(trace_events(&folder, "violation").len(), printed.len());
    assert!(text(&folder, "junit.xml").contains("<failure"));
}

#[test]
fn a_path_that_would_lose_something_is_refused_before_the_trace_is_read() {
    let folder = Folder::new().with("old.html", "old").with("uses.rtrv", "use \"spec.rtrv\";");
    let rows = "0,used,\nbroken,used,\n";
    folder.check(rows, "--report spec.rtrv").refuses(&["--report would overwrite the spec"]);
    folder.check(rows, "--junit ./trace.csv").refuses(&["--junit would overwrite the trace"]);
    folder.run("check uses.rtrv trace.csv --junit spec.rtrv").refuses(&["overwrite the spec"]);
    folder.check(rows, "--perfetto missing/trace.json").refuses(&["missing/trace.json", "cannot write"]);
    folder.check(rows, "--report .").refuses(&["cannot write"]);
    folder.check(rows, "--report new/").refuses(&["cannot write"]);
    folder.check(rows, "--report same --junit ./same").refuses(&["name the same file"]);
    let mut piped = folder.command("check spec.rtrv - --report trace.csv");
    let answer = piped.stdin(File::open(folder.path("trace.csv")).unwrap()).output().unwrap();
    assert!(String::from_utf8_lossy(&answer.stderr).contains("overwrite the trace"));

    folder.check(rows, "--report old.html --perfetto new.json").exits(2);
    assert_eq!((text(&folder, "old.html"), text(&folder, "spec.rtrv")), ("old".into(), MANAGER.into()));
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 4);
}
