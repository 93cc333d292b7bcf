//! `rtrv test`.

use std::fs;

use serde_json::json;

use crate::support::{Folder, assert_fields};

const SPEC: &str = "use std; const LIMIT = 20ms; event estop, brake, sample(speed: float, gear: 0..=5);
monitor Stop[2] = responds_within(estop, brake, LIMIT);
monitor Slow = always sample -> speed < 3.0;
";

fn with(tests: &str) -> Folder {
    Folder::new().with("spec.rtrv", format!("{SPEC}{tests}"))
}

#[test]
fn a_test_passes_only_if_all_that_it_expects_and_no_other_violation_happens() {
    for (lines, passes) in [
        ("at 0ms: estop[1]; at LIMIT: brake[1]; expect ok;", true),
        ("at 0ms: estop[1]; at LIMIT + 1ns: brake[1]; expect ok;", false),
        ("at 0ms: estop[1]; at 1ms: brake[2]; expect Stop: violation at LIMIT + 1ns;", true),
        ("at 0ms: estop[1]; until 1s; expect Stop: violation at LIMIT;", false),
        ("at 0ms: estop[1]; expect violation;", false),
        ("at 1ms: sample(speed = 3, gear = 2); expect Slow: violation; expect ok;", true),
        ("at 1ms: sample(speed = 3.5); expect Stop: ok;", false),
        ("at 1ms: sample(speed = 3.5); expect Stop: violation;", false),
        ("at 1ms: sample(speed = 2.5); expect warning;", false),
        ("at 0ms: estop; expect ok;", false),
    ] {
        let answer = with(&format!("test \"t\" {{ {lines} }}")).run("test spec.rtrv --json");
        assert_eq!(answer.status, Some((!passes).into()), "{lines}: {answer:#?}");
        assert_fields(&answer.json()[0], json!({"test": "t", "line": 4, "passed": passes}));
    }
    let folder = with("test \"late\" { at 0ms: estop[1]; at 25ms: brake[1]; expect ok; }");
    let printed = folder.run("test spec.rtrv").exits(1).stdout;
    assert!(
        printed
            .starts_with("FAILED: late (spec.rtrv:4)\n  expected no violation for `Stop`\n  found Stop[1]: "),
        "{printed}"
    );
    assert!(
        folder
            .run("test spec.rtrv --set LIMIT=25ms")
            .exits(0)
            .stdout
            .ends_with("1 test: 1 passed, 0 failed\n")
    );
}

#[test]
fn a_test_that_cannot_run_is_refused_and_a_build_ignores_it() {
    let plain = with("");
    plain.run("test spec.rtrv").refuses(&["nothing was tested"]);
    plain.run("compile spec.rtrv -o s.rtt").exits(0);
    for (lines, cause) in [
        ("at 0ms: estp; expect ok;", "did you mean `estop`"),
        ("at 2ms: estop; at 1ms: brake; expect ok;", "time goes backwards"),
        ("at 5: estop; expect ok;", "unit"),
        ("at 0ms: estop;", "expects nothing"),
        ("expect Stp: ok;", "unknown monitor `Stp`"),
        ("at 0ms: sample(sped = 1.0); expect ok;", "no field `sped`"),
    ] {
        let folder = with(&format!("test \"t\" {{ {lines} }}"));
        folder.run("test spec.rtrv").refuses(&[cause, "spec.rtrv:4"]);
        folder.run("compile spec.rtrv -o s.rtt").exits(0);
        assert!(folder.read("s.rtt") == plain.read("s.rtt"));
    }
    with("test \"t\" { 0ms estop; }").run("test spec.rtrv").refuses(&["at 5ms: request;"]);
    with("test \"t\" { expect good; }").run("test spec.rtrv").refuses(&["expect ok;"]);
}

#[test]
fn every_example_spec_has_tests_that_pass() {
    let specs = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../specs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    for spec in specs.filter(|path| path.is_file() && !path.ends_with("std.rtrv")) {
        let output = Folder::new().command("test").arg(&spec).output().unwrap();
        assert!(output.status.success(), "{spec:?}: {output:?}");
    }
}
