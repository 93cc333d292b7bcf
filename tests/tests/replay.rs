//! Live monitors against the replay of their recordings, and against the offline checker.

use std::sync::Barrier;

use rtrv_compiler::Compiler;
use rtrv_core::internal::record::VERSION;
use rtrv_runtime::{
    Acceptance, Arming, Duration, Instant, Kind, Options, Outcome, Recovery, Runtime, Shared, Spec, Violation,
};
use rtrv_tests::generate::{self, Features};
use rtrv_tests::reference::Reference;
use rtrv_trace::{Checker, Event, Finding, Replay};

type Gist = (Instant, usize, Option<u64>, Kind, String, Vec<Duration>);

fn gists<'t>(violations: impl Iterator<Item = Violation<'t>>) -> Vec<Gist> {
    let gist = |own: Violation<'_>| {
        let clocks = own.clocks().map(|(_, value)| value).collect();
        (own.time(), own.monitor_index(), own.key(), own.kind(), own.state().to_owned(), clocks)
    };
    let mut gists: Vec<_> = violations.map(gist).collect();
    gists.sort();
    gists
}

fn found(findings: &[Finding<'_>]) -> Vec<Gist> {
    gists(findings.iter().filter_map(|finding| match finding {
        Finding::Violation { violation, .. } => Some(*violation),
        Finding::Warning { .. } => None,
    }))
}

fn queued(runtime: &Runtime) -> Vec<Gist> {
    assert_eq!(runtime.dropped_violations(), 0);
    gists(std::iter::from_fn(|| runtime.pop_violation()))
}

fn compile(text: &str) -> Spec {
    Spec::from_bytes(Compiler::new().compile_str("test.rtrv", text).unwrap().bytes()).unwrap()
}

/// An event's time, name and key.
type Row = (u64, String, Option<u64>);

/// Random specs that compile, each with several of its traces end to end.
fn cases(features: Features) -> impl Iterator<Item = (u64, Spec, Vec<Row>)> {
    (0..120).filter_map(move |seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let spec = generate::spec(&mut rng, features);
        let reference = Reference::new(&spec).ok()?;
        let (mut events, mut offset) = (Vec::new(), 0);
        for trace in (0..25).map(|_| generate::trace(&mut rng, &reference)) {
            events.extend(
                trace.events.into_iter().map(|event| (offset + event.time_ns, event.name, event.key)),
            );
            offset = events.last().map_or(0, |event| event.0).max(offset + trace.until_ns);
        }
        Some((seed, compile(&spec.to_string()), events))
    })
}

#[test]
fn restarting_live_offline_and_guidance_agree() {
    let mut total = 0;
    for (seed, spec, events) in cases(Features::Full).chain(cases(Features::Keyed)) {
        let (runtime, clock) = Runtime::builder().queue_capacity(4096).build_manual().unwrap();
        let mut monitor =
            runtime.monitor_with(&spec, Options::default().recovery(Recovery::Restart)).unwrap();
        let mut options = rtrv_trace::Options::default();
        (options.start, options.recovery) = (Some(Instant::ZERO), Recovery::Restart);
        let (mut checker, mut offline) = (Checker::new(spec.table().unwrap(), options).unwrap(), Vec::new());
        monitor.start();
        for (time, name, key) in &events {
            clock.advance_to(Instant::from_nanos(*time));
            offline.extend(checker.event(Event::new(clock.now(), name, *key)).unwrap());
            let event = spec.event(name).unwrap();
            let is_pristine = monitor.observer().margins().all(|margins| margins.violations == 0);
            let (advice, outcome) =
                (monitor.acceptance(event, *key), monitor.event_at(event, *key, clock.now()));
            let advised = match advice {
                Acceptance::Now(_) => Outcome::Accepted,
                Acceptance::Unwatched => Outcome::Ignored,
                _ => Outcome::Violation,
            };
            assert!(!is_pristine || outcome == advised, "seed {seed}: {advice:?}, then {outcome:?}");
        }
        clock.advance(Duration::ZERO);
        offline.extend(checker.finish().findings);
        let live = queued(&runtime);
        assert_eq!(live, found(&offline), "seed {seed}");
        total += live.len();
    }
    assert!(total > 2000, "{total}");
}

#[test]
fn a_recording_replays_to_the_live_violations_whether_or_not_it_has_wrapped() {
    let (mut wrapped, mut total) = (0, 0);
    for (seed, spec, events) in cases(Features::Full).chain(cases(Features::Keyed)) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let recovery = [Recovery::Restart, Recovery::Latch][rng.usize(..2)];
        let (runtime, clock) = Runtime::builder().queue_capacity(4096).build_manual().unwrap();
        let options = Options::default().recovery(recovery).record([1, 5000][rng.usize(..2)]);
        let mut monitor = runtime.monitor_with(&spec, options).unwrap();
        monitor.start();
        let mut live = Vec::new();
        for (time, name, key) in &events {
            match rng.bool() {
                true => clock.advance_to(Instant::from_nanos(*time)),
                false => clock.advance_without_alarms(Instant::from_nanos(*time).since(clock.now())),
            }
            match rng.u8(..60) {
                0 => monitor.pause(),
                1..10 => monitor.resume(),
                10..13 => monitor.reset(),
                13 => monitor.release(key.unwrap_or(0)),
                14..18 => {
                    let bytes = monitor.observer().recording().unwrap();
                    let replay = Replay::new(spec.table().unwrap(), &bytes).unwrap();
                    live.extend(queued(&runtime));
                    live.sort();
                    let covered: Vec<_> = live
                        .iter()
                        .filter(|own| !replay.wrapped || own.0 >= replay.span.0)
                        .cloned()
                        .collect();
                    assert_eq!(found(&replay.findings), covered, "seed {seed}");
                    (wrapped, total) =
                        (wrapped + usize::from(replay.wrapped) * covered.len(), total + covered.len());
                }
                _ => {}
            }
            monitor.event_at(spec.event(name).unwrap(), *key, clock.now());
        }
    }
    assert!(wrapped > 500 && total > 2 * wrapped, "{wrapped} of {total}");
}

/// One for each released format, made by the run in `sample`. They are never written again.
const SAMPLES: [&[u8]; VERSION as usize] = [
    include_bytes!("../samples/every-op.v1.rtr"),
    include_bytes!("../samples/every-op.v2.rtr"),
    include_bytes!("../samples/every-op.v3.rtr"),
];

fn sample(spec: &Spec) -> (Vec<u8>, Vec<Gist>) {
    let (runtime, clock) = Runtime::builder().build_manual().unwrap();
    let mut monitor =
        runtime.monitor_with(spec, Options::default().recovery(Recovery::Restart).record(1)).unwrap();
    monitor.start();
    for round in 0..100 {
        clock.advance(Duration::from_micros(1500));
        let name = ["open", "open", "work", "tick", "close", "open", "beat"][round as usize % 7];
        monitor.event_keyed(spec.event(name).unwrap(), round % 6);
        if round == 90 {
            monitor.pause();
            clock.advance(Duration::from_millis(7));
            monitor.resume();
        }
    }
    clock.advance(Duration::from_secs(1));
    (monitor.observer().recording().unwrap(), queued(&runtime))
}

#[test]
fn every_format_version_replays_and_a_cut_file_gives_its_whole_records() {
    let spec = compile(include_str!("../samples/every-op.rtrv"));
    let (table, (fresh, live)) = (spec.table().unwrap(), sample(&spec));
    for bytes in SAMPLES.into_iter().chain([&fresh[..]]) {
        let whole = Replay::new(table, bytes).unwrap();
        let expected: Vec<_> = live.iter().filter(|own| own.0 >= whole.span.0).cloned().collect();
        assert!(whole.wrapped && whole.cut.is_none() && expected.len() > 5);
        assert_eq!(found(&whole.findings), expected);
        let mut readable = 0;
        for length in (4..bytes.len()).step_by(5) {
            match Replay::new(table, &bytes[..length]) {
                Ok(part) => {
                    assert!(
                        part.cut.is_some() && found(&part.findings).iter().all(|own| expected.contains(own))
                    );
                    readable += 1;
                }
                Err(error) => assert!(readable == 0 && error.to_string().contains("cut short"), "{error}"),
            }
        }
        assert!(readable > 100);
        for at in (0..bytes.len()).step_by(7) {
            let mut altered = bytes.to_vec();
            altered[at] ^= 0x10;
            assert!(Replay::new(table, &altered).is_err(), "byte {at}");
        }
    }
}

/// Threads share a monitor and aim each beat at its deadline, so that events and alarms race.
/// `RTRV_STRESS_EVENTS=1000000` makes the full run of it.
#[test]
fn under_stress_live_verdicts_equal_the_replays() {
    const THREADS: u64 = 3;
    let events = std::env::var("RTRV_STRESS_EVENTS").map_or(15_000, |count| count.parse::<u64>().unwrap());
    let spec = compile(
        "use std; event beat; monitor Any = heartbeat(beat, 45us); monitor Each[4] = heartbeat(beat, 90us);",
    );
    let beat = spec.event("beat").unwrap();
    for arming in [Arming::Lazy, Arming::Eager] {
        let runtime =
            Runtime::builder().allow_degraded(true).arming(arming).queue_capacity(1 << 16).build().unwrap();
        let options = Options::default().recovery(Recovery::Restart).record(3 * events as usize);
        let monitor = Shared::new(runtime.monitor_with(&spec, options).unwrap()).unwrap();
        let (mut live, ready) = (Vec::new(), Barrier::new(THREADS as usize));
        monitor.start();
        std::thread::scope(|scope| {
            let work = |key| {
                let mut rng = fastrand::Rng::with_seed(key);
                ready.wait();
                for _ in 0..events.div_ceil(THREADS) {
                    // A sleep overshoots by about the timer slack, which scatters the beats around the deadline.
                    let left = monitor.time_left(Some(key)).map_or(0, Duration::as_nanos);
                    std::thread::sleep(std::time::Duration::from_nanos(
                        left.saturating_sub(rng.u64(..70_000)),
                    ));
                    monitor.event_keyed(beat, key);
                }
            };
            let threads: Vec<_> = (0..THREADS).map(|key| scope.spawn(move || work(key))).collect();
            while !threads.iter().all(|thread| thread.is_finished()) {
                std::thread::sleep(std::time::Duration::from_millis(5));
                live.extend(std::iter::from_fn(|| runtime.pop_violation()));
            }
        });
        monitor.stop();
        live.extend(std::iter::from_fn(|| runtime.pop_violation()));
        let bytes = monitor.observer().recording().unwrap();
        let replay = Replay::new(spec.table().unwrap(), &bytes).unwrap();
        let by_alarm = live.iter().filter(|own| own.event().is_none()).count();
        eprintln!(
            "{arming}: {} events, {} misses, {by_alarm} of them found by the alarm",
            replay.events,
            live.len()
        );
        assert!(
            !replay.wrapped
                && replay.events >= events
                && !live.is_empty()
                && runtime.dropped_violations() == 0
        );
        assert!(gists(live.into_iter()) == found(&replay.findings), "{arming}");
    }
}
