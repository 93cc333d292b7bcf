//! Margins, their text, and saving the flight recorder.

use std::fs;

use rtrv_runtime::{Duration, Margins, Options, Recovery, Runtime};

use crate::common::{PATIENCE, compile, events, job, manual, ms};

#[test]
fn slack_is_how_much_later_an_event_could_have_come() {
    let spec = job("", "10ms");
    let [open, close] = events(&spec, ["open", "close"]);
    let (_runtime, clock, mut monitor) = manual(&spec, Options::default().margins(true));
    let observer = monitor.observer();
    assert_eq!(observer.margins().next().unwrap().least_slack, None);
    for slack in [7_000_000, 1024, 1025] {
        monitor.event(open);
        clock.advance(Duration::from_nanos(9_999_999 - slack));
        monitor.event(close);
    }
    monitor.event(open);
    clock.advance(ms(10));
    drop(monitor);

    let margins = std::thread::spawn(move || observer.margins().next().unwrap()).join().unwrap();
    assert_eq!(
        (margins.accepted, margins.violations, margins.least_slack),
        (7, 1, Some(Duration::from_nanos(1024)))
    );
    let filled = margins.slack_histogram().filter(|&(_, count)| count > 0);
    let filled: Vec<_> = filled.map(|(bound, count)| (bound.unwrap().as_nanos(), count)).collect();
    assert_eq!(filled, [(1024, 1), (2048, 1), (1 << 23, 1)]);

    let text = Margins::open_metrics([margins, margins]);
    for line in [
        "rtrv_events_total{L} 14",
        "rtrv_violations_total{L} 2",
        "rtrv_least_slack_seconds{L} 0.000001024",
        "rtrv_slack_seconds_bucket{L,le=\"0.000002048\"} 4",
        "rtrv_slack_seconds_bucket{L,le=\"+Inf\"} 6",
        "rtrv_slack_seconds_count{L} 6",
        "rtrv_slack_seconds_sum{L} 0.014004098",
    ] {
        let line = line.replace('L', "spec=\"test.rtrv\",monitor=\"Job\"");
        assert_eq!(text.lines().filter(|own| *own == line).count(), 1, "{line} in\n{text}");
    }
    assert!(text.ends_with("\n# EOF\n"));
}

#[test]
fn margins_count_triggers_open_deadlines_and_the_slack_of_lower_bounds() {
    let spec = compile("use std; event sense, actuate; monitor Loop[4] = budget(sense, actuate, 2ms, 10ms);");
    let [sense, actuate] = events(&spec, ["sense", "actuate"]);
    let (_runtime, clock, mut monitor) = manual(&spec, Options::default().margins(true));
    let observer = monitor.observer();
    let counts = || observer.margins().next().map(|own| (own.triggered, own.open, own.least_early_slack));
    assert_eq!(counts(), Some((0, 0, None)));
    (1..=3).for_each(|key| _ = monitor.event_keyed(sense, key));
    assert_eq!(counts(), Some((3, 3, None)));
    clock.advance(ms(5));
    monitor.event_keyed(actuate, 2);
    assert_eq!(counts(), Some((3, 2, Some(ms(3)))));
    let text = Margins::open_metrics(observer.margins());
    for (name, value) in [("triggers_total", 3), ("open_deadlines", 2)] {
        assert!(
            text.contains(&format!("rtrv_{name}{{spec=\"test.rtrv\",monitor=\"Loop\"}} {value}\n")),
            "{text}"
        );
    }
    clock.advance(ms(6));
    assert_eq!(counts(), Some((3, 0, Some(ms(3)))));
}

#[test]
fn taking_the_least_slack_begins_it_anew() {
    let spec = job("", "10ms");
    let [open, close] = events(&spec, ["open", "close"]);
    let (_runtime, clock, mut monitor) = manual(&spec, Options::default().margins(true));
    let observer = monitor.observer();
    for (slacks, least) in [(&[5, 0, 9][..], Some(0)), (&[], None), (&[8, 7], Some(7))] {
        for slack in slacks {
            monitor.event(open);
            clock.advance(Duration::from_nanos(9_999_999 - slack));
            monitor.event(close);
        }
        assert_eq!(observer.take_least_slacks().collect::<Vec<_>>(), [least.map(Duration::from_nanos)]);
    }
}

#[test]
fn the_first_violation_is_saved_and_later_ones_do_not_replace_it() {
    let (folder, spec) = (tempfile::tempdir().unwrap(), job("", "10ms"));
    let (first, [open]) = (folder.path().join("job.rtr"), events(&spec, ["open"]));
    let options = Options::default().recovery(Recovery::Restart).save_on_violation(&first);
    let (_runtime, clock, mut monitor) = manual(&spec, options);
    monitor.event(open);
    clock.advance(ms(10));
    let patience = std::time::Instant::now() + PATIENCE.into();
    while !first.exists() && std::time::Instant::now() < patience {
        std::thread::sleep(ms(2).into());
    }
    let saved = fs::read(&first).unwrap();
    (0..50).for_each(|_| _ = monitor.event(open));
    let observer = monitor.observer();
    drop(monitor);
    assert_eq!(fs::read(&first).unwrap(), saved);
    assert!(fs::read(folder.path().join("job-last.rtr")).unwrap().len() > saved.len());
    assert!(observer.take_save_error().is_none() && fs::read_dir(&folder).unwrap().count() == 2);
}

#[test]
fn what_cannot_be_saved_says_so() {
    let (folder, spec) = (tempfile::tempdir().unwrap(), job("", "10ms"));
    let (runtime, _clock) = Runtime::builder().build_manual().unwrap();
    let refusal = |options| runtime.monitor_with(&spec, options).unwrap_err().to_string();
    assert!(
        refusal(Options::default().save_on_violation(folder.path().join("no/such.rtr"))).contains("such.rtr")
    );
    assert!(refusal(Options::default().record(usize::MAX)).contains("number of records"));
    let off = runtime.monitor(&spec).unwrap().observer().save_recording(folder.path().join("off.rtr"));
    assert!(off.unwrap_err().to_string().contains("Options::record"));
}
