//! The conformance cases, with and without the lock, whether alarms come on time or never.

use std::ffi::CString;

use rtrv_tests::conformance::{Run, SUITES, load};
use rtrv_tests::trace::{self, End};

use super::*;
use crate::driver::*;
use crate::report::Kind;

fn pass_time(runtime: &RuntimeHandle, until: u64, alarms: bool) {
    let (mut now, until) = (0, i64::try_from(until).unwrap());
    assert_eq!(rtrv_runtime_now(Some(runtime), Some(&mut now)), RTRV_OK);
    let status = match alarms {
        true => unsafe { rtrv_runtime_advance_to(runtime, until) },
        false => unsafe { rtrv_runtime_advance_without_alarms(runtime, until - now) },
    };
    assert_eq!(status, RTRV_OK);
}

fn findings(runtime: &RuntimeHandle, index: Option<usize>) -> impl Iterator<Item = trace::Violation> + use<> {
    violations(runtime).into_iter().map(move |found| {
        let (kind, index) = match found.kind {
            Kind::Deadline => (trace::Kind::Deadline, None),
            Kind::Event => (trace::Kind::Event, index),
            Kind::Capacity => (trace::Kind::Capacity, index),
            Kind::Value => (trace::Kind::Value, index),
        };
        trace::Violation {
            time_ns: found.time_ns as u64,
            kind,
            index,
            key: found.has_key.then_some(found.key),
        }
    })
}

fn outcome(spec: &SpecHandle, Run { trace, .. }: &Run, shared: bool, alarms: bool) -> trace::Outcome {
    let runtime = manual_runtime();
    let options = MonitorOptions { shared: shared.into(), ..Default::default() };
    let monitor = &mut *monitor_with(&runtime, spec, options).unwrap();
    let mut violations = Vec::new();
    assert_eq!(unsafe { rtrv_monitor_start(monitor) }, RTRV_OK);
    for (index, event) in trace.events.iter().take_while(|event| event.time_ns <= trace.until_ns).enumerate()
    {
        pass_time(&runtime, event.time_ns, alarms);
        let number = unsafe { rtrv_spec_event(Some(spec), CString::new(&*event.name).unwrap().as_ptr()) };
        let values: Vec<_> =
            event.values(spec.spec().table().unwrap()).into_iter().map(crate::value::Value::from).collect();
        let result = match event.key {
            key if !values.is_empty() => unsafe {
                rtrv_monitor_event_with(monitor, number, key.as_ref(), None, values.as_ptr(), values.len())
            },
            Some(key) => unsafe { rtrv_monitor_event_keyed(monitor, number, key) },
            None => unsafe { rtrv_monitor_event(monitor, number) },
        };
        assert_eq!(result < 0, number < 0);
        violations.extend(findings(&runtime, Some(index)));
    }
    pass_time(&runtime, trace.until_ns, alarms);
    violations.extend(findings(&runtime, None));
    let (on_time, verdict) = (violations.len(), unsafe { rtrv_monitor_verdict(monitor) });
    violations.extend(findings(&runtime, None));
    assert!(!alarms || violations.len() == on_time, "no alarm for {violations:?}");
    let ends = [(Verdict::Ok as c_int, End::Ok), (Verdict::Pending as c_int, End::Pending)];
    let end = ends.into_iter().find(|&(number, _)| number == verdict).map(|(_, end)| end);
    trace::Outcome { violations, warnings: Vec::new(), end, full_at_ns: None }
}

#[test]
fn every_case_gives_its_verdict() {
    let mut runs = 0;
    for case in SUITES.into_iter().flat_map(load).filter(|case| case.refused.is_none()) {
        let spec = spec(&case.spec);
        for run in &case.runs {
            for (shared, alarms) in [(false, false), (false, true), (true, false), (true, true)] {
                let found = outcome(&spec, run, shared, alarms);
                assert!(run.matches(&found), "{}: expected {:?}, found {found:?}", case.name, run.expect);
            }
            runs += 1;
        }
    }
    assert!(runs > 0);
    println!("{runs} runs");
}
