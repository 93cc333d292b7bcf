//! From a good recording to a spec and a verdict, as in the README.

use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::json;

use crate::support::{Folder, assert_fields};

fn examples() -> Folder {
    let folder = Folder::new();
    for name in ["robot", "vehicle"] {
        symlink(
            Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/traces").join(name),
            folder.path(name),
        )
        .unwrap();
    }
    folder
}

/// The monitors that `arguments` violate.
fn violated(folder: &Folder, arguments: &str) -> Vec<String> {
    let lines = folder.run(&format!("check learnt.rtrv {arguments} --json")).json();
    let violated = lines.iter().filter(|line| line["verdict"] == "violation");
    violated.map(|line| line["monitor"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_spec_from_the_good_example_finds_the_faults_of_the_bad_one() {
    let rules = "on frame when id == 0x100 -> wheel set count = bits(data, 16, 4)
        on frame when id == 0x200 -> brake set active = data[0]";
    let folder = examples().with("bits.map", rules);
    for (good, bad, expected) in [
        ("robot/good", "robot/bad", &["ImuAccelGap", "PressureHeaderStampAge"][..]),
        (
            "vehicle/good.blf --dbc vehicle/vehicle.dbc",
            "vehicle/bad.blf --dbc 1=vehicle/vehicle.dbc",
            &["WheelGap", "WheelCounterOrder"],
        ),
        (
            "vehicle/good.blf --map bits.map",
            "vehicle/bad.blf --map bits.map",
            &["WheelGap", "WheelCountOrder"],
        ),
        ("vehicle/good.blf", "vehicle/bad.blf", &["Frame100Gap"]),
    ] {
        folder.write("learnt.rtrv", folder.run(&format!("learn {good}")).exits(0).stdout);
        folder.run(&format!("check learnt.rtrv {good} --deny-warnings")).exits(0);
        assert_eq!(violated(&folder, bad), expected);
    }
    folder.write("learnt.rtrv", folder.run("learn --dbc vehicle/vehicle.dbc").exits(0).stdout);
    assert_eq!(violated(&folder, "vehicle/bad.blf --dbc vehicle/vehicle.dbc"), ["WheelGap"]);
}

#[test]
fn info_lists_a_traces_events_and_fields() {
    let folder = examples();
    let events = &folder.run("info robot/good --json").exits(0).json()[0]["events"];
    assert_fields(&events[0], json!({"name": "imu_accel", "count": 500}));
    assert_fields(&events[0]["fields"][0], json!({"name": "header_stamp", "type": "instant"}));
    assert!((events[0]["rate_hz"].as_f64().unwrap() - 50.0).abs() < 0.1);
    folder.write("trace", "a-1 [000] 1.000000: wake: pid=7\n");
    assert!(folder.run("info trace").exits(0).stdout.contains("ftrace: 1 event"));
    folder.write("run.rtr", include_bytes!("../../../tests/samples/every-op.v2.rtr"));
    let recording = &folder.run("info run.rtr --json").exits(0).json()[0];
    assert!(recording["format"] == "recording" && recording["events"][0]["count"].as_u64() > Some(0));
    folder.write("spec", folder.read("spec.rtrv"));
    assert!(folder.run("info spec").exits(0).stdout.contains("ResourceManager"));
}

#[test]
fn what_cannot_be_learnt_from_is_refused() {
    let folder =
        examples().with("thin.csv", "time_s,event\n1,a\n2,a\n").with("step.csv", "time_s,event\n9,a\n1,a\n");
    assert!(
        folder.run("learn thin.csv").exits(2).notes(&["too thin"]).stdout.contains("a: 2 events, too few")
    );
    folder.run("learn step.csv").refuses(&["step.csv:3", "clock was set back"]);
    folder.run("learn thin.csv --margin 0.5").refuses(&["percent sign"]);
    folder.run("learn vehicle/good.blf --dbc thin.csv").refuses(&["thin.csv:1", "DBC"]);
    folder
        .run("check spec.rtrv vehicle")
        .refuses(&["vehicle: this folder", "babeltrace2 --clock-seconds vehicle"]);
    folder.run("check spec.rtrv vehicle/good.blf --follow").refuses(&["only text can be followed"]);
}
