use std::path::Path;

use rtrv_core::Duration;
use rtrv_endurance::soak::Plan;
use rtrv_endurance::soak::loads::Builtin;
use rtrv_endurance::soak::plan::Work;
use rtrv_endurance::soak::timetable::How;

const SAMPLE: &str = include_str!("samples/v1.toml");

fn parse(text: &str) -> Result<Plan, String> {
    Plan::parse(Path::new("plan.toml"), text, None).map_err(|error| error.to_string())
}

#[test]
fn version_1_is_read_and_keeps_its_fingerprint() {
    let plan = parse(SAMPLE).unwrap();
    let minutes = |span: Duration| span.as_nanos() / 60_000_000_000;
    let slots = plan.timetable.slots.iter();
    assert_eq!(
        slots
            .map(|own| (own.load, own.group, minutes(own.delay), minutes(own.timeout), own.how))
            .collect::<Vec<_>>(),
        [
            (0, None, 0, 0, How::Pass),
            (1, Some(1), 30, 90, How::Pass),
            (1, Some(0), 300, 120, How::Pass),
            (2, None, 0, 0, How::Pass),
            (3, None, 0, 0, How::Pass),
            (4, None, 0, 15, How::Fail),
            (4, None, 180, 15, How::Kill),
        ]
    );
    assert_eq!([plan.timetable.cycle, plan.heartbeat, plan.goal.unwrap()].map(minutes), [360, 1, 48 * 60]);
    assert!(matches!(plan.loads[2].work, Work::Builtin(Builtin::Memory { most_bytes: Some(0x6000_0000) })));
    // Logs of different releases are compared by it.
    assert_eq!(plan.fingerprint(), "c1874c51e8042d1c");
}

#[test]
fn the_fingerprint_follows_the_loads_and_nothing_else() {
    let with = |old, new| {
        assert!(SAMPLE.contains(old));
        parse(&SAMPLE.replace(old, new)).unwrap().fingerprint() == parse(SAMPLE).unwrap().fingerprint()
    };
    assert!(
        with("./robot", "./robot-2")
            && with("48h", "1h")
            && with("\n", "\r\n\r\n")
            && with("\"25%\"", "0.25")
    );
    assert!(!with("25%", "50%") && !with("percent = 50", "percent = 51") && !with("share = 3", "share = 2"));
}

#[test]
fn faults_have_a_line_and_a_cause() {
    for (old, new, line, cause) in [
        ("version = 1", "version = 2\nnew = 1", 1, "has version 2"),
        ("\"24h\"", "1440", 2, "needs one of the units"),
        ("\"24h\"", "\"20ms\"", 2, "the scaled cycle is 5ms"),
        ("\"25%\"", "-1", 3, "a scale is a number above zero"),
        ("\"1min\"", "0", 4, "the heartbeat is 0ns"),
        ("goal", "gaol", 5, "unknown field `gaol`"),
        ("stress_factor = 2", "stress_factor = 11", 7, "from 1 to 10"),
        ("{ name = \"Stress\" }", "{ name = \"System\" }", 10, "`System` is taken"),
        ("[\"make\"]", "\"make all\"", 14, "a command is a list"),
        ("[\"make\"]", "[]", 14, "a command is a list"),
        ("verify = [\"make\"]", "period = \"1s\"", 14, "only `builtin = \"loop\"`"),
        ("ARM", "\"A=B\"", 12, "`env`"),
        ("name = \"users\"", "name = \"app\"", 20, "`app` is taken"),
        ("name = \"disk\"", "name = \"cpu\"", 41, "`cpu` is taken"),
        ("name = \"disk\"", "name = \"\"", 41, "1 to 64"),
        ("percent = 50", "percent = 0", 30, "from 1 to 100"),
        ("percent = 50", "size = \"1MiB\"", 30, "`size` is only for"),
        ("group = \"Stress\"", "group = \"Strain\"", 31, "no [[group]] has the name `Strain`"),
        ("\"20h\"", "\"24h\"", 32, "not within the cycle"),
        ("\"8h\"", "\"25h\"", 32, "longer than the cycle"),
        ("\"1.5GiB\"", "\"1GB\"", 37, "KiB, MiB"),
        ("delay = 0", "delay = \"1h\"", 38, "has no delay"),
        ("[{ delay = 0, timeout = 0 }]", "[]", 34, "leaves out `slots`"),
        ("builtin = \"disk\"", "builtin = \"dsik\"", 42, "unknown variant `dsik`"),
        ("builtin = \"disk\"", "", 40, "just one of"),
        ("{ timeout = \"1h\" }", "{}", 49, "needs a slot with a timeout"),
    ] {
        let error = parse(&SAMPLE.replacen(old, new, 1)).unwrap_err();
        assert!(error.starts_with(&format!("plan.toml:{line}: ")) && error.contains(cause), "{new}: {error}");
    }
    assert!(parse("").unwrap_err().contains("needs an [app]"));
    assert!(parse(include_str!("samples/v1.jsonl")).unwrap_err().contains("--judge"));
    let crowd = SAMPLE.replace("{ delay = 0, timeout = 0 }", &"{},".repeat(257));
    assert!(parse(&crowd).unwrap_err().contains("at most 256 slots"));
}
