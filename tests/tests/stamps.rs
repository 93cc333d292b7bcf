//! Stamps that are delivered in any order within the grace, against the same events in order.

use rtrv_compiler::Compiler;
use rtrv_runtime::{Duration, Instant, Options, Outcome, Recovery, Runtime, Spec, Violation};
use rtrv_tests::generate::{self, Features};
use rtrv_tests::reference::Reference;
use rtrv_trace::{Checker, Event, Finding, Replay};

fn gist(violation: &Violation<'_>) -> String {
    let clocks: Vec<_> = violation.clocks().collect();
    format!("{:?}", (violation.time(), violation.kind(), violation.key(), violation.state(), clocks))
}

fn gists(findings: &[Finding<'_>]) -> Vec<String> {
    let gist = |finding: &Finding<'_>| match finding {
        Finding::Violation { violation, .. } => gist(violation),
        Finding::Warning { warning, .. } => warning.to_string(),
    };
    sorted(findings.iter().map(gist))
}

fn sorted(gists: impl Iterator<Item = String>) -> Vec<String> {
    let mut gists: Vec<_> = gists.collect();
    gists.sort();
    gists
}

#[test]
fn any_order_of_delivery_gives_the_reports_of_the_ordered_trace_live_and_in_replay() {
    let seeds = std::env::var("RTRV_SEEDS").map_or(300, |count| count.parse().unwrap());
    let (mut reports, mut held) = (0, 0);
    for seed in 0..seeds {
        let mut rng = fastrand::Rng::with_seed(seed);
        let model = generate::spec(&mut rng, [Features::Full, Features::Keyed][seed as usize % 2]);
        let Ok(reference) = Reference::new(&model) else { continue };
        let spec =
            Spec::from_bytes(Compiler::new().compile_str("s", &model.to_string()).unwrap().bytes()).unwrap();
        for _ in 0..8 {
            let trace = generate::trace(&mut rng, &reference);
            let (grace, recovery) =
                (rng.u64(1..=trace.until_ns + 1), [Recovery::Latch, Recovery::Restart][rng.usize(..2)]);
            let events: Vec<_> =
                trace.events.iter().filter(|event| event.time_ns <= trace.until_ns).collect();

            let mut options = rtrv_trace::Options::default();
            (options.start, options.until, options.recovery) =
                (Some(Instant::ZERO), Some(Instant::from_nanos(trace.until_ns)), recovery);
            let (mut checker, mut offline) =
                (Checker::new(spec.table().unwrap(), options).unwrap(), Vec::new());
            for event in &events {
                offline.extend(
                    checker
                        .event(Event::new(Instant::from_nanos(event.time_ns), &event.name, event.key))
                        .unwrap(),
                );
            }
            offline.extend(checker.finish().findings);

            // Events with one stamp count as they are delivered, so they travel together.
            let mut deliveries: Vec<_> = events
                .chunk_by(|one, next| one.time_ns == next.time_ns)
                .map(|together| (together[0].time_ns + rng.u64(..grace), together))
                .collect();
            deliveries.sort_by_key(|&(time, _)| time);
            let (runtime, clock) = Runtime::builder().queue_capacity(4096).build_manual().unwrap();
            let options =
                Options::default().recovery(recovery).grace(Duration::from_nanos(grace)).record(20_000);
            let mut monitor = runtime.monitor_with(&spec, options).unwrap();
            monitor.start();
            for (time, together) in deliveries {
                clock.advance_to(Instant::from_nanos(time));
                for event in together {
                    let outcome = monitor.event_at(
                        spec.event(&event.name).unwrap(),
                        event.key,
                        Instant::from_nanos(event.time_ns),
                    );
                    assert_ne!(outcome, Outcome::Stale, "seed {seed}");
                    held += usize::from(outcome == Outcome::Held);
                }
            }
            clock.advance_to(Instant::from_nanos(trace.until_ns + grace));
            let violations = std::iter::from_fn(|| runtime.pop_violation()).map(|violation| gist(&violation));
            let live = sorted(
                violations
                    .chain(std::iter::from_fn(|| runtime.pop_warning()).map(|warning| warning.to_string())),
            );
            let context = || format!("seed {seed}, grace {grace}, {recovery:?}\n{model}{}", trace.csv());
            assert_eq!(live, gists(&offline), "{}", context());
            let recording = monitor.observer().recording().unwrap();
            assert_eq!(
                gists(&Replay::new(spec.table().unwrap(), &recording).unwrap().findings),
                live,
                "{}",
                context()
            );
            reports += live.len();
        }
    }
    assert!(reports > 1000 && held > 1000, "{reports} reports, {held} held");
}
