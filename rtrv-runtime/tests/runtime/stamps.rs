//! Supplied stamps that come out of order, or too late.

use rtrv_runtime::{Instant, Kind, Margins, Options, Outcome, Verdict};

use crate::common::{drain, events, job, manual, ms};

fn at(millis: u64) -> Instant {
    Instant::ZERO + ms(millis)
}

#[test]
fn a_late_key_does_not_make_another_stale() {
    let spec = job("[2]", "10ms");
    let [open, close] = events(&spec, ["open", "close"]);
    for grace in [0, 1] {
        let (runtime, clock, mut monitor) = manual(&spec, Options::default().grace(ms(grace)));
        monitor.event_at(open, Some(1), at(0));
        clock.advance_to(at(8));
        monitor.event_at(open, Some(2), at(8));
        clock.advance_to(at(12));
        assert_eq!(
            [1, 2].map(|key| monitor.event_at(close, Some(key), at(9))),
            [Outcome::Violation, Outcome::Accepted]
        );
        clock.advance_to(at(30));
        assert_eq!(drain(&runtime), [(Kind::Deadline, 10)]);
    }
}

#[test]
fn an_end_that_overtakes_its_beginning_is_no_violation() {
    let spec = job("", "10ms");
    let [open, close] = events(&spec, ["open", "close"]);
    let (runtime, clock, mut monitor) = manual(&spec, Options::default().grace(ms(5)).margins(true));
    clock.advance_to(at(4));
    assert_eq!((monitor.event_at(close, None, at(3)), monitor.verdict()), (Outcome::Held, Verdict::Pending));
    assert_eq!(monitor.event_at(open, None, at(1)), Outcome::Accepted);
    clock.advance_to(at(100));
    assert_eq!((drain(&runtime), monitor.verdict()), (vec![], Verdict::Ok));
    assert_eq!(monitor.observer().margins().next().unwrap().accepted, 2);
}

#[test]
fn a_held_event_is_judged_in_silence_when_its_grace_ends() {
    let spec = job("[2]", "10ms");
    let [open, close] = events(&spec, ["open", "close"]);
    let (runtime, clock, mut monitor) = manual(&spec, Options::default().grace(ms(5)));
    clock.advance_to(at(4));
    assert_eq!(monitor.event_at(close, Some(1), at(2)), Outcome::Held);
    assert_eq!(monitor.event_at(open, Some(2), at(3)), Outcome::Accepted);
    clock.advance_to(at(6));
    assert_eq!(drain(&runtime), []);
    clock.advance_to(at(7));
    assert_eq!(drain(&runtime), [(Kind::Event, 2)]);
    clock.advance_to(at(18));
    assert_eq!(drain(&runtime), [(Kind::Deadline, 13)]);
}

#[test]
fn messages_that_overlap_each_miss() {
    let spec = job("[2]", "10ms");
    let [open, close] = events(&spec, ["open", "close"]);
    let (runtime, clock, mut monitor) = manual(&spec, Options::default().grace(ms(1000)));
    clock.advance_to(at(60));
    for key in [1, 2] {
        monitor.event_at(open, Some(key), at(9 + key));
        monitor.event_keyed(close, key);
    }
    clock.advance(ms(5000));
    assert_eq!(drain(&runtime), [(Kind::Deadline, 20), (Kind::Deadline, 21)]);
}

#[test]
fn an_event_that_is_too_late_is_counted_and_qualifies_the_verdict() {
    let spec = job("", "1s");
    let [open, beat, close] = events(&spec, ["open", "beat", "close"]);
    let (runtime, clock, mut monitor) = manual(&spec, Options::default().grace(ms(5)));
    monitor.event(open);
    clock.advance_to(at(10));
    monitor.event(close);
    clock.advance_to(at(20));
    assert_eq!(monitor.verdict(), Verdict::Ok);
    assert_eq!(
        (monitor.event_at(beat, None, at(9)), monitor.verdict()),
        (Outcome::Stale, Verdict::Incomplete)
    );
    let metrics = Margins::open_metrics(monitor.observer().margins());
    assert!(metrics.contains("rtrv_stale_events_total{spec=\"test.rtrv\",monitor=\"Job\"} 1\n"), "{metrics}");
    monitor.reset();
    assert_eq!(monitor.event_at(open, None, at(19)), Outcome::Stale, "it is from before the run");
    assert_eq!((monitor.verdict(), drain(&runtime)), (Verdict::Ok, vec![]));
}

#[test]
fn more_events_than_the_window_holds_are_settled_in_order() {
    let spec = job("[4]", "1s");
    let [open, close] = events(&spec, ["open", "close"]);
    let (runtime, clock, mut monitor) = manual(&spec, Options::default().grace(ms(100_000)));
    for round in 0..5000 {
        clock.advance(ms(2));
        assert_eq!(monitor.event_at(close, Some(round), at(2 * round + 1)), Outcome::Held);
        assert_eq!(monitor.event_at(open, Some(round), at(2 * round)), Outcome::Accepted);
    }
    assert_eq!((monitor.verdict(), drain(&runtime)), (Verdict::Ok, vec![]));
}
