//! Applications that freeze, die, fork or run wild, and a supervisor that dies.

use std::time::Duration;
use std::{fs, thread};

use nix::sys::signal::Signal::{SIGCONT, SIGKILL, SIGSTOP, SIGTERM};
use nix::sys::signal::{Signal, kill};
use serde_json::{Value, json};

use crate::app::{ALIVE_NANOS, KEYS, NODE_NANOS};
use crate::rig::{Rig, essence, for_seeds};

const INSTANCES: usize = 1 + KEYS.len();

/// The application's own clock readings before and after each burst of events.
fn bursts(rig: &Rig) -> Vec<(u64, u64)> {
    let bytes = fs::read(rig.path("bursts")).unwrap_or_default();
    let times: Vec<_> = bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect();
    times.chunks(2).map(|pair| (pair[0], pair.get(1).copied().unwrap_or(u64::MAX))).collect()
}

fn interrupted(seed: u64, signal: Signal) -> Rig {
    let mut rig = Rig::new(&["--record", "run.rtr"]);
    rig.tell("work");
    let app = rig.app();
    rig.until(|| (bursts(&rig).len() > 1).then_some(()));
    thread::sleep(Duration::from_micros(fastrand::Rng::with_seed(seed).u64(..25_000)));
    kill(app, signal).unwrap();
    rig
}

/// Each instance misses once, one limit after its last event by the application's own clock readings.
fn check_misses(rig: &Rig) -> Vec<Value> {
    let (misses, bursts) = (rig.log("verdict"), bursts(rig));
    assert_eq!(misses.len(), INSTANCES, "{misses:#?}");
    let nodes = KEYS.map(|key| ("Node", json!(key), NODE_NANOS));
    for (monitor, key, limit) in nodes.into_iter().chain([("Alive", Value::Null, ALIVE_NANOS)]) {
        let miss = misses.iter().find(|miss| miss["monitor"] == monitor && miss["key"] == key).unwrap();
        assert_eq!((&miss["kind"], &miss["clocks"]), (&json!("deadline"), &json!({"x": limit})), "{miss}");
        let deadline = miss["time_ns"].as_u64().unwrap();
        let last = deadline - limit;
        assert!(bursts.iter().any(|&(from, to)| (from..=to).contains(&last)), "no event at {last}: {miss}");
        assert!(!bursts.iter().any(|&(from, to)| last < from && to < deadline), "a false alarm: {miss}");
    }
    assert_eq!(essence(&rig.replay("run.rtr")), essence(&misses));
    assert_eq!(rig.log("fault"), [] as [Value; 0]);
    misses
}

fn times(violations: &[Value]) -> String {
    let mut times: Vec<_> = violations.iter().map(|line| line["time_ns"].as_u64().unwrap()).collect();
    times.sort_unstable();
    format!("{times:?}")
}

#[test]
fn an_app_stopped_at_any_instant_has_each_miss_reported_once() {
    for_seeds(100, |seed| {
        let mut rig = interrupted(seed, SIGSTOP);
        rig.await_log("verdict", INSTANCES);
        rig.until(|| rig.path("run.rtr").exists().then_some(()));
        assert_eq!(rig.log("app").len(), 1, "a stopped app is not a dead one");
        kill(rig.app(), SIGCONT).unwrap();
        let own = rig.ask(&format!("violations {INSTANCES}"));
        assert_eq!(rig.finish(), 1);
        assert_eq!(times(&check_misses(&rig)), own);
    });
}

#[test]
fn an_app_killed_at_any_instant_has_each_miss_reported_once() {
    for_seeds(100, |seed| {
        let rig = interrupted(seed + 100, SIGKILL);
        assert_eq!(rig.status(), 128 + 9);
        assert_eq!(rig.log("signal")[0]["signal"], "SIGKILL");
        check_misses(&rig);
    });
}

#[test]
fn a_death_with_a_deadline_open_is_a_violation_at_once() {
    let mut rig = Rig::new(&["--record", "run.rtr", "--run", "touch", "--run-arg", "ran"]);
    rig.ask("event arm");
    rig.tell("exit 3");
    assert_eq!(rig.status(), 3);
    let misses = rig.log("verdict");
    assert!(
        misses.len() == 1 && misses[0]["monitor"] == "Patient" && rig.path("ran").exists(),
        "{misses:#?}"
    );
    assert_eq!(essence(&rig.replay("run.rtr")), essence(&misses));
}

#[test]
fn an_open_deadline_is_no_violation_after_success_or_a_forwarded_signal() {
    for status in [0, 128 + 15] {
        let mut rig = Rig::new(&["--linger", "2h"]);
        rig.ask("event arm");
        if status == 0 {
            rig.tell("exit 0")
        } else {
            rig.signal(SIGTERM)
        }
        assert_eq!(rig.status(), status);
        assert!(rig.log("note").is_empty() && rig.log("verdict").is_empty());
    }
}

/// The supervisor must come through with the application's status, whatever that is.
fn scribbled(order: &str, expects_fault: bool) {
    let flags =
        ["--region-mib", "2", "--record", "run.rtr", "--metrics-file", "metrics", "--linger", "100ms"];
    let mut rig = Rig::new(&flags);
    rig.ask("event arm");
    rig.ask("offend 0 1");
    rig.await_log("verdict", 1);
    rig.tell(order);
    rig.until(|| (rig.lines("answers").len() == 3 || !rig.log("status").is_empty()).then_some(()));
    if expects_fault {
        rig.await_log("fault", 1);
    }
    if rig.log("status").is_empty() {
        _ = kill(rig.app(), SIGKILL);
    }
    assert_eq!(rig.status(), rig.log("status")[0]["status"], "{order}");
    let stderr = rig.lines("stderr");
    assert!(!stderr.iter().any(|line| line.contains("panicked")), "{order}: {stderr:#?}");
    assert!(rig.lines("metrics").contains(&r#"rtrv_app_up{supervisor="metrics"} 0"#.to_owned()), "{order}");
}

#[test]
fn a_region_that_is_all_scribbled_over_is_a_fault() {
    for_seeds(5, |seed| scribbled(&format!("scribble {seed} 1 {}", u64::MAX), true));
}

#[test]
fn scribbling_over_parts_neither_crashes_nor_hangs_the_supervisor() {
    for_seeds(30, |seed| {
        scribbled(&format!("scribble {} 40 {}", seed / 3, [1, 8, 300][seed as usize % 3]), false)
    });
}

#[test]
fn an_app_outlives_its_supervisor_and_is_still_monitored() {
    let mut rig = Rig::new(&[]);
    assert_eq!(rig.ask("supervision"), "Attached");
    rig.signal(SIGKILL);
    let start = std::time::Instant::now();
    while rig.ask("supervision") != "Lost" {
        assert!(start.elapsed() < crate::rig::PATIENCE);
    }
    // The second round has a monitor that was made after the loss.
    for _ in 0..2 {
        rig.ask("event tick");
        assert_eq!(serde_json::from_str::<Vec<u64>>(&rig.ask("violations 1")).unwrap().len(), 1);
        rig.ask("renew");
    }
}

#[test]
fn a_forked_child_that_drops_the_monitor_leaves_it_watched() {
    let mut rig = Rig::new(&["--record", "run.rtr"]);
    rig.ask("event arm");
    rig.ask("fork");
    rig.ask("event tick");
    kill(rig.app(), SIGKILL).unwrap();
    assert_eq!(rig.status(), 128 + 9);
    let misses = rig.log("verdict");
    assert_eq!(misses.iter().map(|miss| &miss["monitor"]).collect::<Vec<_>>(), ["Alive", "Patient"]);
    assert_eq!(essence(&rig.replay("run.rtr")), essence(&misses));
}

#[test]
fn a_frozen_app_is_judged_by_its_values() {
    let text = "use std; event sample(speed: float), configure(timeout: 1ms..=1s), beat;
        monitor Slow = always speed < 3.0; monitor Node[2] = heartbeat(beat, timeout);";
    let mut rig = Rig::new(&[]);
    let table = rtrv_compiler::Compiler::new().compile_str("valued.rtrv", text).unwrap();
    fs::write(rig.path("valued.rtt"), table.bytes()).unwrap();
    rig.tell("values");
    let found = rig.await_log("verdict", 3);
    let of = |key: Value| found.iter().find(|line| line["key"] == key).unwrap();
    assert_eq!(of(Value::Null)["values"], json!({"speed": 4.5}));
    for key in [30, 50] {
        assert_eq!(of(json!(key))["clocks"], json!({"x": key * 1_000_000 + 1}));
    }
    kill(rig.app(), SIGKILL).unwrap();
    rig.finish();
    assert_eq!((rig.log("verdict").len(), rig.log("fault").len()), (3, 0));
}
