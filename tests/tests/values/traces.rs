//! Values in tables, JSON Lines and mappings.

use rtrv_runtime::{Instant, Value};
use rtrv_trace::{Checker, Item, Mapping, Options, ReadOptions, Scenario, Schema, Simulation, Trace};

use crate::{compile, millis};

const SPEC: &str = "event e(speed: float, kind: int, ok: bool, wait: time, stamp: instant, unread: int), f;
    monitor M = always e -> speed > -9 && kind > -9 && (ok || wait > -1s) && age(stamp) < 1s;";

/// The values of the first event, or the error with its line.
fn read(text: &str, mapping: Option<&str>) -> Result<Vec<Value>, String> {
    let mut options = ReadOptions::default();
    (options.schema, options.mapping) =
        (Schema::of(compile(SPEC).table().unwrap()), mapping.map(|text| Mapping::parse(text).unwrap()));
    let fault = |error: rtrv_trace::ReadError| format!("{}: {error}", error.line());
    let mut trace = Trace::new(text.as_bytes(), &options).map_err(fault)?;
    let Some(Item::Event(event)) = trace.next_item().map_err(fault)? else { panic!("no event") };
    let values = event.values.to_vec();
    trace.missing_field().map_or(Ok(values), Err)
}

#[test]
fn each_way_of_saving_gives_the_same_values() {
    let expected = [
        Value::Float(-1.5),
        Value::Int(16),
        Value::Bool(true),
        millis(-2),
        Instant::from_nanos(3_000_000).into(),
        Value::Unchanged,
    ];
    let cases = [
        ("time_ms,event,speed,kind,ok,wait,stamp\n5,e,-1.5,16,TRUE,-2,3\n", None),
        ("Time (s);Speed;Kind;OK;Wait (us);stamp_ms\r\n0,5;-1,5;16,0;1;-2000;3\r\n", None),
        ("time,event,e.speed,kind,ok,wait,stamp,unread\n5ms,E,-15e-1,0x10,true,-2ms,3000us,text\n", None),
        ("{\"time_ms\":5,\"speed\":-1.5,\"kind\":16,\"ok\":true,\"wait\":\"-2ms\",\"stamp\":3}\n", None),
        (
            "time_ms,event,v,raw,ok,wait,stamp\n5,odom,-1.5,0x1f0,1,-2,3\n",
            Some("on odom -> e set speed = v, kind = raw >> 4 & 0x10"),
        ),
        (
            "5 v=-1.5 16 1 -2ms 3ms\n",
            Some(
                "pattern '(?<time>.) v=(?<speed>\\S+) (?<kind>\\S+) (?<ok>.) (?<wait>\\S+) (?<stamp>\\S+)'\ntime time in ms\non * -> e",
            ),
        ),
    ];
    for (text, mapping) in cases {
        assert_eq!(read(text, mapping), Ok(expected.to_vec()), "{text}");
    }
    assert_eq!(
        read("time_ms,event,speed,kind,ok,wait,stamp\n5,e,,,,,\n", None),
        Ok(vec![Value::Unchanged; 6])
    );
    assert_eq!(read("time_ms,event,speed\n5,f,text\n", None), Ok(vec![]));
}

#[test]
fn a_cell_that_is_not_of_its_type_and_a_field_that_never_comes_are_refused() {
    let row = |cells: &str| {
        read(&format!("time_ms;event;speed;kind;ok;wait;stamp\n5;e;{cells}\n"), None).unwrap_err()
    };
    for (cells, words) in [
        ("fast;1;1;1;1", "2: in the field `speed`, `fast` is not a number"),
        ("1,234;1;1;1;1", "decimal mark or a thousands separator"),
        ("1;1.5;1;1;1", "`1.5` is not a whole number"),
        ("1;9223372036854775808;1;1;1", "not a whole number of 64 bits"),
        ("1;1;yes;1;1", "`yes` is not `true`"),
        ("1;1;1;1;-1", "negative"),
    ] {
        assert!(row(cells).contains(words), "{}", row(cells));
    }
    assert!(
        read("time_ms,event,sped\n5,e,1\n", None)
            .unwrap_err()
            .starts_with("2: the table has no column `speed`")
    );
    assert!(
        read("{\"time_ms\":5,\"event\":\"e\"}\n", None).unwrap_err().contains("no `e` has the field `speed`")
    );
    assert!(
        read("time_ms,event,v\n5,e,1\n", Some("on e -> e set sped = v"))
            .unwrap_err()
            .contains("`sped`, which is no field")
    );
}

#[test]
fn an_event_before_the_start_sets_its_fields() {
    let table = compile("event set(limit: 1ms..=9ms), kick; monitor M = watchdog(kick, limit, limit);")
        .table()
        .unwrap();
    let mut options = Options::default();
    (options.start, options.until) = (Some(Instant::from_nanos(10)), Some(Instant::MAX));
    let mut checker = Checker::new(table, options).unwrap();
    checker
        .event(rtrv_trace::Event::new(Instant::ZERO, "set", None).with_values(&[millis(3)]))
        .unwrap()
        .for_each(drop);
    assert_eq!(checker.finish().findings[0].time().as_nanos(), 3_000_011);
}

#[test]
fn simulated_values_meet_the_spec_and_a_planted_one_breaks_it() {
    let text = "event e(seq: int, x: float, sent: instant); monitor M = counts_up(e, seq, 1000) || max_age(e, sent, 5ms);
        monitor N = always e -> x < 3.0 && mean(e, 9, gap(e)) < 4ms;";
    let table = compile(text).table().unwrap();
    for (scenario, violations) in [(Scenario::Valid, 0), (Scenario::Fault, 1)] {
        let (mut simulation, mut checker) = (
            Simulation::new(table, scenario, 1, 100).unwrap(),
            Checker::new(table, Options::default()).unwrap(),
        );
        let mut found = 0;
        while let Some(event) = simulation.next() {
            found += checker.event(event.with_values(simulation.values())).unwrap().count();
        }
        assert_eq!(found, violations);
        assert!(checker.finish().events >= 49);
    }
}
