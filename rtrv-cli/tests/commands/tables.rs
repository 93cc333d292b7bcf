//! A compiled table in the place of a spec, whole or damaged.

use rtrv_core::Table;
use serde_json::json;

use crate::support::{Folder, assert_fields};

fn compiled() -> Folder {
    let folder = Folder::new().with("trace.csv", "time_ns,event\n0,request\n16000000,accept\n");
    folder.run("compile spec.rtrv -o table").exits(0);
    folder
}

#[test]
fn a_table_gives_the_answers_of_its_spec() {
    let folder = compiled();
    for (command, status) in [("check {} trace.csv", 1), ("check {} trace.csv --json", 1), ("info {}", 0)] {
        let answer = |spec| folder.run(&command.replace("{}", spec)).exits(status).stdout;
        assert_eq!(answer("table"), answer("spec.rtrv"));
    }
    folder.run("check table trace.csv --set LIMIT=1s").refuses(&["table: ", "--set"]);
}

#[test]
fn info_lists_what_the_table_holds() {
    let folder = compiled();
    let (info, events) =
        (&folder.run("info table --json").exits(0).json()[0], ["request", "accept", "reject", "used"]);
    assert_fields(info, json!({"events": events, "file_bytes": folder.read("table").len()}));
    let fields = json!({"events": events, "clock_names": ["x", "y"], "states": ["Idle", "Pending", "Granted"], "line": 6});
    assert_fields(&info["monitors"][0], fields);
    assert!(folder.run("info table").stdout.contains("Idle, Pending, Granted"));
}

#[test]
fn every_truncation_and_every_changed_byte_is_refused() {
    let mut bytes = compiled().read("table");
    for position in 0..bytes.len() {
        assert!(Table::from_bytes(&bytes[..position]).is_err(), "cut at {position}");
        for change in 1..=u8::MAX {
            bytes[position] ^= change;
            assert!(Table::from_bytes(&bytes).is_err(), "byte {position} changed by {change}");
            bytes[position] ^= change;
        }
    }
    assert!(Table::from_bytes(&bytes).is_ok());
}

#[test]
fn the_command_names_a_damaged_table() {
    let folder = compiled();
    let bytes = folder.read("table");
    let refused = |contents: &[u8], cause| {
        folder.write("broken.rtt", contents);
        folder.run("check broken.rtt trace.csv").refuses(&["broken.rtt", cause]);
    };
    refused(&[], "monitor");
    refused(&[&bytes[..], b"\n"].concat(), "too long");
    for position in (0..24).chain([bytes.len() / 2, bytes.len() - 1]) {
        refused(&bytes[..position.max(1)], "truncated");
        let mut altered = bytes.clone();
        altered[position] ^= 0x10;
        refused(&altered, "table");
    }
}
