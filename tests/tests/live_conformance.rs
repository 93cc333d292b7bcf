//! The conformance cases through the runtime's protocol, whether alarms come on time or never.

use rtrv_runtime::{Instant, Runtime, Spec};
use rtrv_tests::conformance::{self, Run, Verdict};

fn check(name: &str, spec: &Spec, run: &Run, alarms: bool) {
    let (runtime, clock) = Runtime::builder().build_manual().unwrap();
    let mut monitor = runtime.monitor(spec).unwrap();
    let pass = |nanos| match Instant::from_nanos(nanos) {
        instant if alarms => clock.advance_to(instant),
        instant => clock.advance_without_alarms(instant.since(clock.now())),
    };
    monitor.start();
    for event in run.trace.events.iter().take_while(|event| event.time_ns <= run.trace.until_ns) {
        pass(event.time_ns);
        if let Some(id) = spec.event(&event.name) {
            rtrv_tests::subjects::send(&mut monitor, id, event.key, &event.values(spec.table().unwrap()));
        }
    }
    pass(run.trace.until_ns);
    let reports = || std::iter::from_fn(|| runtime.pop_violation()).collect::<Vec<_>>();
    let (on_time, verdict, at_the_end) = (reports(), monitor.verdict(), reports());
    assert!(!alarms || at_the_end.is_empty(), "{name}: no alarm for {at_the_end:?}");
    let all = [on_time, at_the_end].concat();
    let first = all
        .first()
        .map(|found| (found.time().as_nanos(), serde_json::from_value(found.kind().name().into()).unwrap()));
    match (run.expect_near(first), all.as_slice()) {
        (Verdict::Ok, []) => assert_eq!(verdict, rtrv_runtime::Verdict::Ok, "{name}"),
        (Verdict::Pending, []) => assert_eq!(verdict, rtrv_runtime::Verdict::Pending, "{name}"),
        (Verdict::Violation(expected), [found]) => assert_eq!(
            (found.kind().name(), found.time().as_nanos(), found.key()),
            (&*format!("{:?}", expected.kind).to_lowercase(), expected.time_ns, expected.key.or(found.key())),
            "{name}"
        ),
        (expected, found) => panic!("{name}: expected {expected:?}, found {found:?}"),
    }
}

#[test]
fn live_verdicts_conform() {
    let cases = conformance::SUITES.into_iter().flat_map(conformance::load);
    for case in cases.filter(|case| case.refused.is_none()) {
        let compiled = rtrv_compiler::Compiler::new().compile_str("case.rtrv", &case.spec).unwrap();
        let spec = Spec::from_bytes(compiled.bytes()).unwrap();
        for run in &case.runs {
            check(&case.name, &spec, run, true);
            check(&case.name, &spec, run, false);
        }
    }
}
