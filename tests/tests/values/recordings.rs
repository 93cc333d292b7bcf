//! Values through the flight recorder, through a grace period, and in stored files.

use fastrand::Rng;
use rtrv_runtime::{Duration, Instant, Options, Recovery, Spec, Table, Value, Violation};
use rtrv_tests::forge::{exercise, reseal};
use rtrv_trace::{Finding, Replay};

use crate::{App, MS, millis};

const SPEC: &str = include_str!("../../samples/values.rtrv");
/// The first format that has values. They are never written again.
const TABLE: &[u8] = include_bytes!("../../samples/values.v2.rtt");
const RECORDING: &[u8] = include_bytes!("../../samples/values.v2.rtr");

type Row = (u64, &'static str, Option<u64>, Vec<Value>);

fn spec() -> Spec {
    Spec::from_bytes(rtrv_compiler::Compiler::new().compile_str("values.rtrv", SPEC).unwrap().bytes())
        .unwrap()
}

fn rows(seed: u64, count: u64) -> Vec<Row> {
    let mut rng = Rng::with_seed(seed);
    let row = |index: u64| {
        let (name, values) = match rng.u8(..10) {
            0 => ("configure", vec![millis(rng.i64(2..=10))]),
            1 => ("mode", vec![Value::Bool(rng.bool())]),
            2..5 => ("beat", vec![]),
            _ => (
                "sample",
                vec![
                    Value::Float(f64::from(rng.u8(..100)) / 10.0),
                    if rng.bool() { Value::Unchanged } else { Value::Int(rng.i64(..20).rem_euclid(20)) },
                ],
            ),
        };
        (MS + index * MS + rng.u64(..MS), name, (rng.u8(..8) > 0).then(|| rng.u64(..3)), values)
    };
    (0..count).map(row).collect()
}

/// With their values. When a miss was noticed is left out.
fn gists<'t>(violations: impl IntoIterator<Item = Violation<'t>>, from: Instant) -> Vec<String> {
    let gist = |own: Violation<'_>| {
        format!(
            "{} {} {:?} {} {:?}",
            own.time(),
            own.monitor(),
            own.key(),
            own.kind(),
            own.values().collect::<Vec<_>>()
        )
    };
    let mut gists: Vec<_> = violations.into_iter().filter(|own| own.time() >= from).map(gist).collect();
    gists.sort();
    gists
}

/// A run with a pause and a reset, its reports and its recording.
fn record(spec: Spec, seed: u64, records: usize) -> (Vec<Violation<'static>>, Vec<u8>) {
    let mut app = App::with(spec, Options::default().recovery(Recovery::Restart).record(records));
    for (index, (time, name, key, values)) in rows(seed, 1500).into_iter().enumerate() {
        match index % 200 {
            5 => app.monitor.start(),
            50 => app.monitor.pause(),
            60 => app.monitor.resume(),
            _ => {}
        }
        app.send(time, name, key, &values);
    }
    (app.reports(2000 * MS), app.monitor.observer().recording().unwrap())
}

fn assert_replays(table: Table<'_>, bytes: &[u8], live: &[Violation<'static>]) -> bool {
    let replay = Replay::new(table, bytes).unwrap();
    let found = replay.findings.iter().filter_map(|own| {
        if let Finding::Violation { violation, .. } = own { Some(*violation) } else { None }
    });
    let expected = gists(live.iter().copied(), replay.span.0);
    assert_eq!(gists(found, replay.span.0), expected);
    assert!(expected.len() > 10);
    replay.wrapped
}

#[test]
fn a_recording_replays_values_exactly_also_when_it_has_wrapped() {
    let spec = spec();
    for seed in 0..20 {
        let (live, bytes) = record(spec, seed, if seed % 2 == 0 { 1 } else { 50_000 });
        assert_eq!(assert_replays(spec.table().unwrap(), &bytes, &live), seed % 2 == 0);
    }
}

#[test]
fn stored_files_give_the_same_violations() {
    let (live, _) = record(spec(), 0, 1);
    let stored = Spec::from_static(TABLE).unwrap();
    assert_eq!(gists(record(stored, 0, 1).0, Instant::ZERO), gists(live.iter().copied(), Instant::ZERO));
    assert_replays(spec().table().unwrap(), RECORDING, &live);
}

#[test]
fn no_forged_table_makes_a_step_misbehave() {
    let mut rng = Rng::with_seed(1);
    let opened = (0..20_000).filter(|_| {
        let mut bytes = TABLE.to_vec();
        (0..rng.u8(1..4))
            .for_each(|_| bytes[rng.usize(20..TABLE.len())] = [0, 1, 255, rng.u8(..)][rng.usize(..4)]);
        reseal(&mut bytes);
        Table::from_bytes(&bytes).map(|table| exercise(table, rng.u64(..))).is_ok()
    });
    assert!(opened.count() > 1000);
}

#[test]
fn stamps_that_come_out_of_order_give_the_violations_of_their_order() {
    let spec = spec();
    for seed in 0..40 {
        let (mut rng, rows, options) =
            (Rng::with_seed(seed), rows(seed, 300), Options::default().recovery(Recovery::Restart));
        let mut apps = [options.clone(), options.grace(Duration::from_millis(5))]
            .map(|options| App::with(spec, options));
        apps.iter_mut().for_each(|app| app.monitor.start());
        let [ordered, delayed] = &mut apps;
        rows.iter().for_each(|(time, name, key, values)| _ = ordered.send(*time, name, *key, values));
        let mut late: Vec<_> = rows.iter().map(|row| (row.0 + rng.u64(..4 * MS), row)).collect();
        late.sort_by_key(|&(arrival, _)| arrival);
        for (arrival, (time, name, key, values)) in late {
            delayed.clock.advance_to(Instant::from_nanos(arrival));
            delayed.monitor.event_with(
                spec.event(name).unwrap(),
                *key,
                Some(Instant::from_nanos(*time)),
                values.iter().copied(),
            );
        }
        let [expected, found] = apps.map(|mut app| gists(app.reports(400 * MS), Instant::ZERO));
        assert_eq!(found, expected, "seed {seed}");
    }
}

#[test]
fn a_recording_judged_anew_by_its_own_spec_gives_the_live_violations() {
    let (spec, mut total) = (spec(), 0);
    let table = spec.table().unwrap();
    for seed in 0..4 {
        let (live, bytes) = record(spec, seed, 1 << 17);
        let recorded = rtrv_trace::Recorded::new(&bytes).unwrap();
        assert!(
            recorded.is_partial == [false; 2]
                && table.monitors().all(|own| recorded.lacks(table, own).is_none())
        );
        let mut options = rtrv_trace::Options::default();
        (options.start, options.until, options.recovery) =
            (recorded.start, Some(recorded.until), recorded.recovery);
        let mut checker = rtrv_trace::Checker::new(table, options).unwrap();
        let mut findings = recorded.check(table, &mut checker).unwrap();
        findings.extend(checker.finish().findings);
        let violations = findings.into_iter().filter_map(|finding| match finding {
            Finding::Violation { violation, .. } => Some(violation),
            Finding::Warning { .. } => None,
        });
        total += live.len();
        assert_eq!(gists(violations, Instant::ZERO), gists(live, Instant::ZERO), "seed {seed}");
    }
    assert!(total > 100, "{total}");
}

#[test]
fn a_key_that_gave_up_its_place_is_still_judged_by_another_spec() {
    let compile = |monitor| {
        let text = format!("use std; event a; monitor {monitor};");
        Spec::from_bytes(rtrv_compiler::Compiler::new().compile_str("s.rtrv", &text).unwrap().bytes())
            .unwrap()
    };
    let mut app = App::with(compile("M[1] = min_gap(a, 1ms)"), Options::default().record(1000));
    app.monitor.start();
    for (time, key) in [(MS, 1), (3 * MS, 2), (5 * MS, 1)] {
        app.send(time, "a", Some(key), &[]);
    }
    let bytes = app.monitor.observer().recording().unwrap();
    let table = compile("M[2] = min_gap(a, 9ms)").table().unwrap();
    let mut checker = rtrv_trace::Checker::new(table, rtrv_trace::Options::default()).unwrap();
    let findings = rtrv_trace::Recorded::new(&bytes).unwrap().check(table, &mut checker).unwrap();
    assert!(
        matches!(&findings[..], [Finding::Violation { violation, .. }] if violation.key() == Some(1)),
        "{findings:?}"
    );
}
