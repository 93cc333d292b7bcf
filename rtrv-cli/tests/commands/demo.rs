//! `rtrv demo`. It retries what a slow machine spoils, so these hold on any machine that runs it at all.

use serde_json::json;

use crate::support::{Folder, assert_fields};

#[test]
fn it_catches_each_planted_fault_exactly_once() {
    let mut lines = Folder::new().run("demo --json").exits(0).json();
    lines.retain(|line| *line != json!({"monitor": "ResourceManager", "verdict": "ok"}));
    let [doomed, silent] = &lines[..] else { panic!("{lines:?}") };

    assert_fields(
        doomed,
        json!({"verdict": "violation", "kind": "event", "event": "accept", "state": "Pending"}),
    );
    assert!((16_000_000..20_000_000).contains(&doomed["clocks"]["x"].as_u64().unwrap()), "{doomed}");
    assert!(doomed["index"].is_u64(), "{doomed}");

    assert_fields(silent, json!({"kind": "deadline", "state": "Granted", "event": null, "index": null}));
    assert_eq!(silent["clocks"]["x"], 20_000_000);
    assert!(silent["late_ns"].is_u64(), "{silent}");
}

#[test]
fn it_tells_its_story_and_admits_to_running_degraded() {
    let answer = Folder::new().run("demo").exits(0);
    for words in ["before any timeout", "the alarm came", "Both planted faults were caught"] {
        assert!(answer.stdout.contains(words), "{answer:#?}");
    }
    assert_ne!(answer.stdout.contains("alarm thread at SCHED_FIFO"), answer.stderr.contains("degraded"));
}
