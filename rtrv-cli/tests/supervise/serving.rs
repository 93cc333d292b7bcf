//! `rtrv serve`, with producers in this process.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use nix::sys::signal::Signal::{SIGCONT, SIGKILL, SIGSTOP};
use rtrv_runtime::{Delivery, Duration, Producer, Value};
use serde_json::json;

use crate::rig::{Rig, assert_fields, compile};

pub(crate) const SPEC: &str = "use std; event begin, end, sample(speed: float); const LIMIT = 1h;
    monitor Job[8] = budget(begin, end, 0, LIMIT);
    monitor Speed = always sample -> speed < 2.0;";

#[test]
fn reports_name_the_producers_and_set_off_the_reaction_of_their_monitor() {
    let rig = Rig::serving(
        SPEC,
        &[
            "--set",
            "LIMIT=30ms",
            "--run",
            "Job=sh",
            "--run-arg=-c",
            "--run-arg",
            "echo $RTRV_PRODUCER >> ran",
        ],
    );
    // Fewer events, in another order, are the same events.
    let (first, second) =
        (compile("event begin; monitor M { initial state S { on begin; } }"), compile(SPEC));
    let mut camera = Producer::connect_as(&rig.name(), "camera", &first).unwrap();
    let mut motor = Producer::connect_as(&rig.name(), "motor", &second).unwrap();
    assert!(camera.is_watched() && motor.is_watched());
    let sample = second.event("sample").unwrap();
    assert_eq!(motor.event_with(sample, None, None, [Value::Int(3)]), Delivery::Mistyped);
    assert_eq!(motor.event_with(sample, None, None, [Value::Float(3.0)]), Delivery::Sent);
    let before = camera.now().as_nanos();
    camera.event_keyed(first.event("begin").unwrap(), 5);
    let after = camera.now().as_nanos();
    drop(camera);

    let found = rig.await_log("kind", 2);
    let pid = std::process::id();
    assert_fields(
        &found[0],
        json!({"values": {"speed": 3.0}, "producer": "motor", "pid": pid, "role": "sent"}),
    );
    assert_fields(&found[1], json!({"kind": "deadline", "key": 5, "producer": "camera"}));
    assert!((before..=after).contains(&(found[1]["time_ns"].as_u64().unwrap() - 30_000_001)));
    assert_fields(&rig.await_log("change", 3)[2], json!({"producer": "camera", "change": "left"}));
    assert_eq!(rig.stop(), 1);
    assert_eq!(rig.lines("ran"), ["camera"]);
    rig.until(|| (!motor.is_watched()).then_some(()));
    assert_eq!(motor.event(second.event("end").unwrap()), Delivery::Unwatched);
}

#[test]
fn a_producer_outlives_its_server_and_the_next_one_joins_in_mid_round() {
    let (rig, spec) = (Rig::serving(SPEC, &[]), compile(SPEC));
    let [begin, end] = ["begin", "end"].map(|name| spec.event(name).unwrap());
    rig.refuses("serve spec.rtrv --name it", "the name `it` is taken");
    rig.signal(SIGKILL);
    let (folder, name) = (Arc::clone(&rig.folder), rig.name());
    rig.until(|| UnixStream::connect(rig.path("rtrv/it.sock")).err());
    rig.refuses("ctl it status", "no server or supervisor called `it`");
    drop(rig);

    let mut producer = Producer::connect(&name, &spec).unwrap();
    assert_eq!((producer.is_watched(), producer.refusal()), (false, None));
    assert_eq!(producer.event_keyed(begin, 1), Delivery::Unwatched);
    let rig = Rig::serving_in(folder, &[]);
    rig.until(|| producer.is_watched().then_some(()));
    [(end, 1), (begin, 2), (end, 2)]
        .into_iter()
        .for_each(|(event, key)| _ = producer.event_keyed(event, key));
    assert_eq!(rig.stop(), 0);
    let verdicts = rig.log("verdict");
    assert_fields(&verdicts[0], json!({"monitor": "Job", "verdict": "ok", "events": 2, "skipped": 1}));
    assert_fields(&verdicts[1], json!({"monitor": "Speed", "verdict": "unchecked"}));
    assert!(!rig.path("rtrv/it.sock").exists());
}

#[test]
fn other_events_and_other_protocols_are_refused_by_name() {
    let rig = Rig::serving(SPEC, &[]);
    for (events, words) in
        [("begin, halt", "the event `halt`"), ("begin, sample(speed: int)", "`sample(speed: float)`")]
    {
        let spec = compile(&format!("event {events}; monitor M {{ initial state S {{ on begin; }} }}"));
        let error = Producer::connect_as(&rig.name(), "old", &spec).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    let _silent: Vec<_> = (0..300).map(|_| UnixStream::connect(rig.path("rtrv/it.sock")).unwrap()).collect();
    UnixStream::connect(rig.path("rtrv/it.sock")).unwrap().write_all(b"GET / HTTP/1.1").unwrap();
    let faults = rig.await_log("fault", 3);
    assert!(faults[0]["fault"].as_str().unwrap().contains("producer `old`"), "{faults:?}");
    let producer = Producer::connect(&rig.name(), &compile(SPEC)).unwrap();
    rig.until(|| producer.is_watched().then_some(()));
    assert_eq!(rig.stop(), 2);
}

#[test]
fn a_full_ring_is_counted_and_leaves_the_verdict_incomplete() {
    const ROUNDS: u64 = 20_001;
    let (rig, spec) = (Rig::serving(SPEC, &["--metrics-file", "metrics"]), compile(SPEC));
    let [begin, end] = ["begin", "end"].map(|name| spec.event(name).unwrap());
    let mut producer = Producer::connect(&rig.name(), &spec).unwrap();
    producer.event_keyed(begin, ROUNDS);
    rig.signal(SIGSTOP);
    rig.until(|| {
        fs::read_to_string(format!("/proc/{}/stat", rig.pid())).unwrap().contains(") T ").then_some(())
    });
    (0..ROUNDS)
        .flat_map(|key| [(begin, key), (end, key)])
        .for_each(|(event, key)| _ = producer.event_keyed(event, key));
    rig.signal(SIGCONT);
    rig.await_log("fault", 1);
    assert!(producer.lost() > 0);
    assert_eq!(rig.ctl("producers")[0]["events"], 2 * ROUNDS + 1 - producer.lost());
    assert_eq!(rig.stop(), 2);
    assert_fields(&rig.log("verdict")[0], json!({"verdict": "incomplete", "lost_events": producer.lost()}));
    assert!(
        rig.lines("metrics")
            .contains(&format!("rtrv_lost_events_total{{supervisor=\"it\"}} {}", producer.lost()))
    );
}

#[test]
fn supplied_stamps_from_three_producers_count_in_their_order() {
    let text =
        "use std; event capture, plan, actuate; monitor M[64] = sequence(capture, plan, actuate, 50us);";
    let (rig, spec) = (Rig::serving(text, &["--grace", "1000s"]), compile(text));
    let mut producers = [0; 3].map(|_| Producer::connect(&rig.name(), &spec).unwrap());
    let start = producers[0].now();
    std::thread::sleep(Duration::from_millis(3).into());
    for ((producer, name), delay) in producers.iter_mut().zip(["actuate", "plan", "capture"]).zip([50, 10, 0])
    {
        for key in (0..100).filter(|&key| name == "capture" || key != 80) {
            let time = 20 * key + delay + u64::from(name == "actuate" && key == 40);
            producer.event_at(spec.event(name).unwrap(), Some(key), start + Duration::from_micros(time));
        }
    }
    assert_eq!(rig.stop(), 1);
    assert_eq!(
        rig.log("kind").iter().map(|line| line["key"].as_u64().unwrap()).collect::<Vec<_>>(),
        [40, 80]
    );
}

#[test]
fn it_is_closed_to_other_users_and_a_group_may_only_send() {
    let mode = |rig: &Rig, name| fs::metadata(rig.path(name)).unwrap().mode() & 0o777;
    let modes = |rig: &Rig| ["rtrv", "rtrv/it.sock", "rtrv/it.ctl"].map(|name| mode(rig, name));
    let rig = Rig::serving(SPEC, &[]);
    assert_eq!(modes(&rig), [0o700, 0o600, 0o600]);
    let group = fs::metadata(rig.path("rtrv")).unwrap().gid().to_string();
    assert_eq!(modes(&Rig::serving(SPEC, &["--group", &group])), [0o750, 0o660, 0o600]);
    let (_, _, notes) = rig.rtrv(&format!("serve spec.rtrv --name other --group {group} -- true"));
    assert!(notes.contains("the group cannot enter"), "{notes}");
    rig.refuses("serve spec.rtrv --name other --group no-such-group", "no group `no-such-group`");
    rig.refuses("serve spec.rtrv --name a*b", "letters, digits");
    fs::set_permissions(rig.path("rtrv"), Permissions::from_mode(0o777)).unwrap();
    rig.refuses("serve spec.rtrv --name other", "another user can write");
}

#[test]
fn it_runs_as_long_as_its_command_and_passes_only_if_it_has_checked_something() {
    let emit = [crate::rig::RTRV, "ctl", "it", "emit", "sample", "speed=1"];
    for (command, status) in [(&emit[..], 0), (&["true"], 2), (&["sh", "-c", "exit 7"], 7)] {
        assert_eq!(Rig::serving(SPEC, &[&["--"], command].concat()).status(), status, "{command:?}");
    }
}
