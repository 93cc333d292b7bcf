//! `rtrv aging`, on tables, soak logs and processes.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Folder, assert_fields};

/// Forty rows a minute apart.
fn table(header: &str, cells: impl Fn(u32) -> String) -> String {
    (0..40).fold(format!("{header}\n"), |text, minute| text + &format!("{minute},{}\n", cells(minute)))
}

fn with(table: impl AsRef<[u8]>) -> Folder {
    Folder::new().with("s.csv", table)
}

#[track_caller]
fn assert_near(found: &Value, expected: f64) {
    assert!((found.as_f64().unwrap() - expected).abs() <= 1e-9 * expected.abs(), "{found} is not {expected}");
}

#[test]
fn each_column_gets_a_verdict_a_slope_and_a_forecast() {
    let header = "time_min,pid,state,slack_us,rss_kb,queue,rtt_ms";
    let folder = with(table(header, |t| format!("7,ok,{},{},3,{}", 1000 - 10 * t, 5000 + 512 * t, 4 + t)));
    let answer = folder.run("aging s.csv --json --free 101MiB --floor 1MiB --limit rtt_ms=64");
    let [slack, memory, queue, response] = &answer.exits(1).notes(&["`pid`, `state`"]).json()[..] else {
        panic!()
    };
    assert_fields(slack, json!({"series": "slack_us", "trend": true, "aging": true, "samples": 40}));
    assert_near(&slack["slope_per_s"], -10.0 / 60.0);
    assert_near(&slack["forecast"]["time_ns"], 100.0 * 60e9);
    assert_near(&memory["exhaustion"]["time_ns"], (39.0 + 200.0) * 60e9);
    assert_fields(queue, json!({"trend": false, "verdict": "constant", "slope_per_s": 0.0}));
    assert_near(&response["forecast"]["time_ns"], 60.0 * 60e9);
    let text = folder.run("aging s.csv --column Slack(us)").exits(1).stdout;
    assert!(text.contains("first deadline miss at 100 min") && text.ends_with("Aging: slack_us\n"), "{text}");
}

#[test]
fn a_start_up_is_cut_unless_it_is_to_be_kept() {
    let folder = with(table("time_min,rss_kb", |t| (1000 * t.min(15)).to_string()));
    let cut = folder.run("aging s.csv --json").exits(0).json();
    assert_fields(&cut[0], json!({"trend": false, "transient_ns": 900_000_000_000u64}));
    let kept = folder.run("aging s.csv --json --keep-transient").json();
    assert!(kept[0]["transient_ns"].is_null() && kept[0]["slope_per_s"].as_f64() > Some(0.0));
    let early = folder.run("aging s.csv --json --from 2min --until 11min").exits(1).json();
    assert_eq!(early[0]["samples"], 10);
}

#[test]
fn a_table_may_be_written_in_many_ways() {
    let rows = |row: &dyn Fn(u32) -> String| (1..=8).map(row).collect::<String>();
    let german =
        format!("Date;2024-03-01\r\n\r\nTime (s);Wert\r\n{}", rows(&|t| format!("{t};{t}.000,5\r\n")));
    let utf16: Vec<_> = format!("\u{feff}{german}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (text, flags, slope) in [
        (utf16, "", 1000.0),
        (format!("# t,v\n{}", rows(&|t| format!("{t},{t}.250\n"))).into(), "--time-unit ms", 1000.0),
        (format!("time,v\ns,kB\n0,0.0\n{}", rows(&|t| format!("{t},\"{t},000\"\n"))).into(), "", 1000.0),
        (format!("v\ttime\n{}", rows(&|t| format!("−{t} kB\t2024-03-01T10:00:0{t}Z\n"))).into(), "", -1.0),
        (
            format!("uptime_s,v\n{}", rows(&|t| format!("{},{t}e2\n", 9 - t))).into(),
            "--time-column uptime_s",
            -100.0,
        ),
    ] {
        assert_near(&with(text).run(&format!("aging s.csv --json {flags}")).json()[0]["slope_per_s"], slope);
    }
}

#[test]
fn what_cannot_be_read_is_refused_with_its_line() {
    for (text, words) in [
        ("", ["s.csv:1", "empty"]),
        ("1,2\n3,4\n", ["s.csv:1", "expected a header"]),
        ("time,v\n0,1\n1,2\n", ["s.csv:3", "no unit"]),
        ("time_s,v\n0,1\n1,2\n2,oops\n", ["s.csv:4", "`oops` is not a number"]),
        ("time_s,v\n0,1\n1,2\n0,3\n", ["s.csv:4", "out of order"]),
        ("time_s,v\n0,900 us\n1,1 kB\n", ["s.csv:3", "another unit"]),
        ("time_s,v\n0,\"1,234\"\n", ["s.csv:2", "thousands separator"]),
        ("time_s,v\n0,1e999\n", ["s.csv:2", "limit"]),
        ("time_s,event\n0,open\n", ["s.csv:1", "no column"]),
        ("{\"rtrv_soak_log\":2}\n", ["s.csv", "version 2"]),
    ] {
        with(text).run("aging s.csv").refuses(&words);
    }
    let folder = with(table("time_s,v", |t| t.to_string()));
    folder.run("aging s.csv --column w").refuses(&["`w`", "time_s, v"]);
    folder.run("aging s.csv --limit w=1").refuses(&["`w`", "`v`"]);
    folder.run("aging s.csv --free 1GiB").refuses(&["rss_kb"]);
    folder.run("aging s.csv --report s.csv").refuses(&["would overwrite"]);
}

#[test]
fn too_little_to_go_on_is_named_and_is_never_a_trend() {
    with("time_s,v\n0,1\n1,2\n2,3\n3,4\n").run("aging s.csv").refuses(&["too few samples (4)", "at least 5"]);
    with("time_s,v\n").run("aging s.csv").refuses(&["too few samples (0)"]);
    with(format!("time_s,v\n{}", "1,2\n".repeat(9))).run("aging s.csv").refuses(&["1 at different times"]);
    with(table("time_s,v", |_| "NaN".into()))
        .run("aging s.csv")
        .refuses(&["40, the first being `NaN` on line 2"]);

    let holed = with(table("time_s,v", |t| if (10..20).contains(&t) { "nan".into() } else { t.to_string() }));
    let answer = holed.run("aging s.csv --json").notes(&["skipped: 10", "line 12", "11.0 s from 9.00 s"]);
    assert_fields(&answer.json()[0], json!({"samples": 30, "slope_per_s": 1.0}));

    let restart = (0..40).map(|t| format!("{},{}\n", t + 1000 * (t / 20), t % 3 + 50 * (t / 20)));
    let restart = with(format!("time_s,v\n{}", restart.collect::<String>()));
    restart.run("aging s.csv --keep-transient").refuses(&["across a long gap"]);

    let constant = with(table("time_s,v", |_| "4096".into())).run("aging s.csv").exits(0).stdout;
    assert_eq!(constant, "v: no trend: constant at 4096\nHealthy: no aging in 39.0 s\n");
}

const MISS: &str =
    r#"{"record":"violation","time_ns":59000000000,"monitor":"Loop","kind":"deadline","message":""}"#;

/// A minute of heartbeats, in each of which so much slack is lost and so much memory.
fn soak_log(slack_ns: u64, bytes: u64) -> String {
    let header = json!({
        "rtrv_soak_log": 1, "plan": "p", "fingerprint": "0", "started_unix_ns": 0, "uptime_ns": 0, "hardware": "",
        "kernel": "", "cycle_ns": 1, "heartbeat_ns": 1_000_000_000, "stress_factor": 1, "seed": 1,
    });
    let process = |owner, pid, bytes| json!({"owner": owner, "pid": pid, "name": "p", "resident_bytes": bytes, "swap_bytes": bytes});
    let beat = |t: u64| {
        json!({
            "record": "heartbeat", "time_ns": t * 1_000_000_000, "users": 0, "loads": [],
            "available_bytes": (300 << 20) - 2 * t * bytes, "free_swap_bytes": 100 << 20,
            "processes": [process("app", 1, t * bytes), process("burst", 2 + t / 20, (t % 20) << 20)],
            "monitors": [{"monitor": "Loop", "events": 9, "violations": 0, "least_slack_ns": 1_000_000 - t * slack_ns}],
        })
    };
    [header].into_iter().chain((1..=60).map(beat)).map(|line| format!("{line}\n")).collect()
}

#[test]
fn a_soak_log_forecasts_the_first_miss_and_the_end_of_memory() {
    let folder = Folder::new().with("run", format!("{}{MISS}\n{{\"rec", soak_log(10_000, 1 << 20)));
    let answer = folder.run("aging run --json --until 30s").exits(1).notes(&["unfinished last line"]);
    let [slack, memory] = &answer.json()[..] else { panic!("{answer:?}") };
    assert_fields(slack, json!({"series": "Loop slack", "samples": 30, "first_miss_ns": 59_000_000_000u64}));
    assert_near(&slack["forecast"]["time_ns"], 100e9);
    assert_near(&memory["slope_per_s"], f64::from(2 << 20));
    assert_near(&memory["exhaustion"]["time_ns"], 200e9);
}

#[test]
fn a_drift_too_small_to_matter_is_healthy() {
    let folder = Folder::new().with("run", soak_log(100, 256));
    let text = folder.run("aging run").exits(0).stdout;
    assert_eq!(text.matches("no trend that matters").count(), 2, "{text}");
    assert!(
        text.ends_with("Free memory: never runs out at these trends\nHealthy: no aging in 59.0 s\n"),
        "{text}"
    );
    folder.run("aging run --least-slope 0").exits(1);
    folder.write("run", soak_log(100, 256) + MISS);
    assert!(folder.run("aging run").exits(0).stdout.ends_with("No aging found: but Loop slack ran out\n"));
}

#[test]
fn the_report_plots_the_forecast_and_keeps_names_as_text() {
    let name = "slack <script>'&";
    let folder = with(table(&format!("time_s,{name},flat"), |t| format!("{},0", 100 - t)));
    folder.run("aging s.csv --report page.html").exits(1);
    let page = String::from_utf8(folder.read("page.html")).unwrap();
    let document = roxmltree::Document::parse(page.strip_prefix("<!DOCTYPE html>").unwrap()).unwrap();
    let count = |class| document.descendants().filter(|node| node.attribute("class") == Some(class)).count();
    assert_eq!(["samples", "fit", "guess", "range"].map(count), [3, 2, 1, 1]);
    for text in [&format!("Aging: {name}"), "forecast 100 s"] {
        assert!(document.descendants().any(|node| node.text() == Some(text)), "{text}");
    }
    assert!(!page.contains("<script") && !page.contains("NaN"));
}

#[test]
fn a_process_is_watched_until_it_ends() {
    let mut sleeper = Command::new("sleep").arg("1").spawn().unwrap();
    let answer = Folder::new().run(&format!("aging --pid {} --every 10ms --json", sleeper.id()));
    sleeper.wait().unwrap();
    // On a starved machine it may be gone before the first sample.
    if !answer.stderr.contains("has exited") {
        let lines = answer.notes(&["the process ended within"]).json();
        assert_fields(
            &lines[0],
            json!({"series": format!("sleep[{}] memory", sleeper.id()), "unit": "bytes"}),
        );
    }
}

#[test]
fn a_process_must_be_there_and_be_watched_long_enough() {
    let folder = Folder::new();
    folder.run("aging --pid 4294967295").refuses(&["no such process"]);
    folder.run(&format!("aging --pid {} --for 3s --every 1s", std::process::id())).refuses(&["from 5"]);
}

#[test]
fn a_slope_has_its_unit_and_no_figure_is_vacuous() {
    let rows: String =
        (0..8).map(|hour| format!("{hour},{},{}\n", 1000 + hour * hour * 50, 10 + hour)).collect();
    let folder = Folder::new().with("s.csv", format!("time_h,rss_kb,cpu_pct\n{rows}"));
    let printed = folder.run("aging s.csv --keep-transient").exits(1).stdout;
    for words in [
        "rss_kb: rises by 350 KiB/h",
        "no shorter run gives the slope within 1%",
        "cpu_pct: rises by 1.00 %/h",
    ] {
        assert!(printed.contains(words), "{printed}");
    }
    folder.run("aging s.csv --free 1GiB --floor 2GiB").refuses(&["--floor is not below --free"]);
}
