//! `rtrv ctl`.

use std::fs;
use std::sync::Arc;

use rtrv_runtime::Producer;
use serde_json::json;

use crate::rig::{Rig, assert_fields, compile};
use crate::serving::SPEC;

#[test]
fn status_follows_emitted_events_and_a_reset_of_one_monitor() {
    let rig = Rig::serving(SPEC, &["--metrics-file", "metrics"]);
    assert_fields(
        &rig.ctl("status")[0],
        json!({"monitor": "Job", "verdict": "unchecked", "time_left_ns": null}),
    );
    for event in ["begin --key 1", "end --key 1", "begin --key 2", "sample speed=2.5"] {
        rig.ctl(&format!("emit {event}"));
    }
    let [job, speed] = &rig.ctl("status")[..] else { panic!() };
    assert_fields(
        job,
        json!({"verdict": "ok", "state": "Busy", "events": 3, "triggered": 2, "open": 1, "last_event": "begin", "latched": false}),
    );
    for time in ["time_left_ns", "least_slack_ns"] {
        assert!((3_000_000_000_000..=3_600_000_000_001).contains(&job[time].as_u64().unwrap()), "{job}");
    }
    assert_fields(speed, json!({"verdict": "violated", "violations": 1, "latched": true}));
    let latched = r#"rtrv_latched{supervisor="it",spec="spec.rtrv",monitor="Speed"} 1"#.to_owned();
    rig.until(|| rig.lines("metrics").contains(&latched).then_some(()));

    rig.ctl("save now.rtr");
    let (status, replayed, _) = rig.rtrv("check spec.rtrv now.rtr --json");
    assert_eq!((status, &replayed[0]["time_ns"]), (1, &rig.await_log("kind", 1)[0]["time_ns"]));
    rig.ctl("reset Speed");
    rig.ctl("emit sample speed=1");
    let [job, speed] = &rig.ctl("status")[..] else { panic!() };
    assert_fields(job, json!({"state": "Busy"}));
    assert_fields(speed, json!({"verdict": "ok", "latched": false, "violations": 1}));

    rig.refuses("ctl it emit halt", "no event `halt`");
    rig.refuses("ctl it emit sample speed=fast", "`speed` is of type float");
    rig.refuses("ctl it emit sample pace=1", "no field `pace`");
    rig.refuses("ctl it reset Nobody", "no monitor `Nobody`");
    assert_eq!(rig.stop(), 1);
    let logged = rig.log("control");
    assert_eq!(
        (logged.len(), &logged[5]["control"], logged[7].get("error").is_some()),
        (11, &json!("reset Speed"), true)
    );
}

#[test]
fn a_reload_takes_effect_unless_the_spec_is_bad_or_would_refuse_a_producer() {
    let (rig, spec) = (Rig::serving(SPEC, &["--set", "LIMIT=2h", "--record", "run.rtr"]), compile(SPEC));
    let mut producer = Producer::connect_as(&rig.name(), "camera", &spec).unwrap();
    producer.event_keyed(spec.event("begin").unwrap(), 1);
    rig.refuses("ctl it reload --set LIMT=1ms", "LIMT");
    for (text, words) in [
        ("monitor {", "spec.rtrv:1"),
        ("event begin; monitor M { initial state S { on begin; } }", "`camera`"),
    ] {
        fs::write(rig.path("spec.rtrv"), text.to_owned() + " const LIMIT = 1s;").unwrap();
        rig.refuses("ctl it reload", words);
        rig.refuses("ctl it reload", "the old spec stays");
    }
    assert_fields(&rig.ctl("status")[0], json!({"state": "Busy", "last_event": "begin"}));

    fs::write(rig.path("spec.rtrv"), SPEC.replace("event begin,", "event extra, begin,")).unwrap();
    rig.ctl("reload --set LIMIT=5ms");
    assert_fields(&rig.ctl("status")[0], json!({"constants": {"LIMIT": "5ms"}, "overridden": ["LIMIT"]}));
    producer.event_keyed(spec.event("end").unwrap(), 1);
    producer.event_keyed(spec.event("begin").unwrap(), 2);
    assert_fields(&rig.await_log("kind", 1)[0], json!({"kind": "deadline", "key": 2, "producer": "camera"}));
    assert_eq!((rig.stop(), rig.log("kind").len()), (1, 1));
    assert_eq!(rig.rtrv("check spec.rtrv run.rtr --set LIMIT=5ms").0, 2, "it is the first spec's");
    assert_eq!(rig.rtrv("check spec.rtrv run-2.rtr --set LIMIT=5ms").0, 1);
}

#[test]
fn a_supervisor_with_a_name_shows_and_saves_its_programs_monitors() {
    let mut rig = Rig::new(&["--name", "it"]);
    rig.ask("event arm");
    rig.ask("event tick");
    rig.await_log("kind", 1);
    let [alive, _, patient, _] = &rig.ctl("status")[..] else { panic!() };
    assert_fields(alive, json!({"verdict": "violated", "latched": true, "pid": rig.app().as_raw()}));
    assert_fields(patient, json!({"verdict": "ok", "state": "Armed", "last_event": "arm", "events": 1}));
    rig.ctl("save now.rtr");
    assert_eq!(rig.replay("now.rtr").len(), 1);
    rig.refuses("ctl it reset", "only shows and saves");
    assert_eq!(rig.finish(), 1);
}

const SETTING: &str = "use std; event limit(most: int), level(x: int), begin, end;
    monitor Level = always level -> x <= most;
    monitor Job[4] = budget(begin, end, 0, 1h);";

#[test]
fn a_reload_keeps_values_and_excuses_open_rounds_and_has_checked_nothing_yet() {
    let rig = Rig::serving(SETTING, &["--grace", "50ms"]);
    for operation in ["emit limit most=10", "emit begin --key 1", "reload"] {
        rig.ctl(operation);
    }
    assert_fields(&rig.ctl("status")[1], json!({"verdict": "unchecked", "last_event": "begin"}));
    for operation in ["emit end --key 1", "emit level x=10", "emit level x=11"] {
        rig.ctl(operation);
    }
    assert_eq!(rig.stop(), 1);
    let [found] = &rig.log("kind")[..] else { panic!("{:?}", rig.lines("log")) };
    assert_fields(&found["values"], json!({"x": 11, "most": 10}));
    assert!(rig.has_note("given up, and raise no alarm: 1"));
}

#[test]
fn the_next_server_has_the_values_that_the_last_had_and_only_they_are_no_pass() {
    let (first, spec) = (Rig::serving(SETTING, &[]), compile(SETTING));
    let mut producer = Producer::connect(&first.name(), &spec).unwrap();
    producer.event_with(spec.event("limit").unwrap(), None, None, [10.into()]);
    first.stop();
    let mut status_after = |level: Option<i64>| {
        first.until(|| (!producer.is_watched()).then_some(()));
        let rig = Rig::serving_in(Arc::clone(&first.folder), &[]);
        rig.until(|| producer.is_watched().then_some(()));
        level.map(|x| producer.event_with(spec.event("level").unwrap(), None, None, [x.into()]));
        rig.stop()
    };
    assert_eq!(status_after(None), 2);
    // On a slow machine the producer may miss a server's first 150 ms.
    assert!((0..20).any(|_| status_after(Some(10)) == 0));
    assert_eq!(status_after(Some(11)), 1);
}

#[test]
fn once_all_producers_have_gone_the_end_needs_no_grace() {
    let rig = Rig::serving(SPEC, &["--grace", "1h", "--set", "LIMIT=1ns"]);
    rig.ctl("emit begin --key 1");
    assert_eq!((rig.stop(), rig.log("kind").len()), (1, 1));
}
