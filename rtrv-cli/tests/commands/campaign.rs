//! `rtrv campaign`, with live runs of the built-in loop.

use serde_json::json;

use crate::support::{Folder, assert_fields};

/// The verify step shows the levels that each run was given.
const PLAN: &str = r#"
heartbeat = "50ms"
grace = "2s"
app = { builtin = "loop", limit = "60s", verify = ["sh", "-c", 'echo "$RATE $MODE" >> given'] }
"#;
const CAMPAIGN: &str = r#"
plan = "plan.toml"
monitor = "Loop"
deadline = "60s"
longest_run = "2s"
check_every = "1s"
tolerated_rise = "1000000%"
reset = ["sh", "-c", "echo reset >> given"]
factor = [{ name = "RATE", levels = [1, 2.5] }, { name = "MODE", levels = ["calm", "$(wild)"] }]
"#;

fn given(folder: &Folder) -> Vec<String> {
    String::from_utf8(folder.read("given")).unwrap().lines().map(String::from).collect()
}

/// Keeps a log's header, and follows it with a response that grows twentyfold in each heartbeat.
fn aged(log: &[u8]) -> String {
    let header = String::from_utf8_lossy(log).lines().next().unwrap().to_owned();
    let beats = (1..=8u64).map(|beat| {
        let slack = 60_000_000_000 - 20u64.pow(beat as u32);
        let monitor = json!({"monitor": "Loop", "events": 1, "violations": 0, "mean_slack_ns": slack});
        json!({"record": "heartbeat", "time_ns": beat * 250_000_000, "users": 0, "loads": [], "processes": [], "monitors": [monitor]})
    });
    let end = json!({"record": "end", "time_ns": 2_000_000_000, "cause": "stopped", "detail": ""});
    beats.chain([end]).fold(header + "\n", |text, line| text + &format!("{line}\n"))
}

#[test]
fn a_campaign_goes_on_from_its_logs() {
    let folder = Folder::new().with("plan.toml", PLAN).with("c.toml", CAMPAIGN);
    let healthy = folder.run("campaign c.toml").exits(0).stdout;
    assert!(healthy.starts_with("RATE=2.5 MODE=$(wild) (harshest): no aging in"), "{healthy}");
    assert_eq!(folder.run("campaign c.toml").exits(0).stdout, healthy);
    assert_eq!(given(&folder), ["2.5 $(wild)"]);

    // As if both probes had found aging, and a kill had then cut a run short.
    let probe = aged(&folder.read("c-runs/run-2-2.jsonl"));
    let cut = &probe[..probe.len() - 200];
    for (name, log) in [("2-2", &*probe), ("1-1", &probe), ("1-2", cut)] {
        folder.write(&format!("c-runs/run-{name}.jsonl"), log);
    }
    let lines = folder.run("campaign c.toml --json").exits(1).json();
    let mut made = given(&folder).split_off(1);
    assert_eq!(made.remove(1), "reset");
    made.sort();
    assert_eq!(made, ["1 $(wild)", "2.5 calm"]);
    assert_eq!(folder.read("c-runs/run-1-2.unused-1.jsonl"), cut.as_bytes());
    assert_fields(
        &lines[4],
        json!({"kind": "effect", "indicator": "response time", "factor": "RATE", "blocks": 2}),
    );
    let gentlest = json!({"RATE": "1", "MODE": "calm"});
    assert_fields(
        lines.last().unwrap(),
        json!({"kind": "summary", "runs": 4, "gentlest": gentlest, "sized_ns": 2_000_000_000}),
    );

    for name in ["1-2", "2-1"] {
        std::fs::remove_file(folder.path(&format!("c-runs/run-{name}.jsonl"))).unwrap();
    }
    let unfinished =
        folder.run("campaign c.toml --one-run --json").exits(3).notes(&["give the same command"]);
    assert_eq!((unfinished.json().len(), given(&folder).len()), (3, 5));
}

#[test]
fn a_misspelt_monitor_ends_the_first_run_early() {
    let campaign = CAMPAIGN.replace("Loop", "Lop").replace("2s", "10min");
    let folder = Folder::new().with("plan.toml", PLAN).with("c.toml", campaign);
    folder.run("campaign c.toml").refuses(&["run-2-2.jsonl", "no monitor `Lop`"]);
}

#[test]
fn a_fault_in_the_files_runs_nothing() {
    let folder =
        Folder::new().with("c.toml", CAMPAIGN).with("bad.toml", CAMPAIGN.replace("deadline", "dedline"));
    folder.run("campaign c.toml").refuses(&["plan.toml"]);
    folder.run("campaign bad.toml").refuses(&["bad.toml:4", "dedline"]);
    assert!(!folder.path("c-runs").exists());
}
