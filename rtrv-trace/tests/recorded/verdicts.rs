//! The exact violations in `files/`.

use std::ops::ControlFlow;

use rtrv_compiler::Compiler;
use rtrv_core::Recovery;
use rtrv_trace::{Checker, Feed, Finding, Options, ReadOptions, Schema};

use crate::{mapped, open, sample, with_dbc};

const EPOCH: u64 = 1_700_000_000_000_000_000;

/// Each monitor's first violation for each key, as `MONITOR MICROSECONDS [KEY]`.
fn violations(spec: &str, name: &str, mut reading: ReadOptions) -> Vec<String> {
    let compiled = Compiler::new().compile_str("spec", &format!("use std; {spec}")).unwrap();
    reading.schema = Schema::of(compiled.table());
    let mut options = Options::default();
    options.recovery = Recovery::Latch;
    let (mut checker, mut found) = (Checker::new(compiled.table(), options).unwrap(), Vec::new());
    let report = |finding: &Finding<'_>, _, _| {
        let Finding::Violation { violation, .. } = finding else { panic!("{finding:?}") };
        let monitor = compiled.table().monitors().nth(violation.monitor_index()).unwrap().name();
        let time = violation.time().as_nanos() % EPOCH;
        found.push(format!("{monitor} {}", violation.key().unwrap_or(time)));
        ControlFlow::<()>::Continue(())
    };
    Feed::default().run(&mut open(&sample(name), &reading).unwrap(), &mut checker, report).unwrap();
    found
}

#[test]
fn a_bag_has_a_gap_an_old_scan_and_a_missing_one() {
    let spec = "event imu_accel(header_stamp: instant), scan(header_stamp: instant, seq: int);
        monitor Beat = heartbeat(imu_accel, 40ms);
        monitor Fresh = max_age(imu_accel, imu_accel.header_stamp, 2ms);
        monitor Age = max_age(scan, scan.header_stamp, 15ms);
        monitor Order = counts_up(scan, seq, 1 << 32);";
    for name in
        ["bag_mcap", "bag_db3", "bag_mcap/bag_mcap.mcap", "bag_db3/bag_db3.db3", "bag_db3/metadata.yaml"]
    {
        let found = violations(spec, name, ReadOptions::default());
        assert_eq!(found, ["Age 1080000000", "Beat 1222000001", "Order 2115000000"], "{name}");
    }
}

#[test]
fn a_vehicle_has_the_same_faults_in_every_log_and_without_its_dbc_file() {
    let spec = "event Wheel(Speed: float, Counter: int, Torque: float), Brake(Active: bool);
        monitor Beat = heartbeat(Wheel, 25ms);
        monitor Order = counts_up(Wheel, Counter, 16);
        monitor Brakes = always Speed > 120.0 -> eventually[0, 200ms] Active;
        monitor Pull = always Wheel -> Torque > -200.0;";
    let dbc = std::fs::read_to_string(sample("veh.dbc")).unwrap();
    let mapping = "on frame when id == 0x100 -> Wheel set Speed = bits(data, 0, 16) * 0.01, \
                   Counter = bits(data, 16, 4), Torque = bits(data, 31, 12, big, signed) * 0.5
                   on frame when id == 0x200 -> Brake set Active = data[0] & 1";
    for name in ["veh.asc", "veh.blf", "veh.log"] {
        for options in [with_dbc(ReadOptions::default(), &dbc), mapped(ReadOptions::default(), mapping)] {
            let found = violations(spec, name, options);
            // python-can's floats leave their rounding in a BLF file's nanoseconds.
            let slack = if name == "veh.blf" { 200 } else { 0 };
            let expected = [
                ("Beat", 1_015_000_001),
                ("Order", 1_040_000_000),
                ("Brakes", 2_200_000_001),
                ("Pull", 2_500_000_000),
            ];
            assert_eq!(found.len(), expected.len(), "{name}: {found:?}");
            for (found, (monitor, time)) in found.iter().zip(expected) {
                let own: u64 = found.strip_prefix(monitor).unwrap().trim().parse().unwrap();
                assert!(own.abs_diff(time) <= slack, "{name}: {found}");
            }
        }
    }
}

#[test]
fn three_frames_of_the_pipeline_are_late_or_lost() {
    let spec = "event capture, actuate; monitor Frame[16] = responds_within(capture, actuate, 50ms);";
    assert_eq!(
        violations(spec, "pipeline.csv", ReadOptions::default()),
        ["Frame 40", "Frame 41", "Frame 80"]
    );
}
