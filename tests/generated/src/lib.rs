//! Generated code, compiled for real. Clippy reads it here as it would in an application.
//!
//! An event that the spec has compiles, and a misspelt one does not:
//!
//! ```
//! let _ = rtrv_generated_tests::names::Event::TxOk;
//! ```
//! ```compile_fail
//! let _ = rtrv_generated_tests::names::Event::TxOkay;
//! ```
//!
//! Nor does a value of the wrong type:
//!
//! ```
//! let _ = rtrv_generated_tests::drone::Event::Estimate { speed: 1.0, seq: 1 };
//! ```
//! ```compile_fail
//! let _ = rtrv_generated_tests::drone::Event::Estimate { speed: 1.0, seq: 1.0 };
//! ```
//!
//! Nor does a table in a format that the runtime does not know:
//!
//! ```
//! static SPEC: rtrv_runtime::Spec = rtrv_runtime::Spec::generated(b"\x89RTT\x01\0\0\0");
//! ```
//! ```compile_fail
//! static SPEC: rtrv_runtime::Spec = rtrv_runtime::Spec::generated(b"\x89RTT\xff\0\0\0");
//! ```

/// An UPPAAL model.
pub mod lift {
    rtrv_runtime::include_spec!("lift");
}

/// Events with fields.
pub mod drone {
    rtrv_runtime::include_spec!("drone");
}

/// Names that need care.
pub mod names {
    rtrv_runtime::include_spec!("awkward-names");
}

/// An empty enum, unused outside tests.
mod no_events {
    rtrv_runtime::include_spec!("no-events");
}

/// The same with a constant set by the build script.
mod patient {
    rtrv_runtime::include_spec!("patient");
}

#[cfg(test)]
mod tests {
    use rtrv_runtime::{Duration, Instant, Runtime, Spec, SpecEvent, Table};

    use super::*;

    #[test]
    fn each_variant_is_its_event() {
        use names::Event::*;
        let (runtime, _) = Runtime::builder().build_manual().unwrap();
        let mut monitor = runtime.monitor(&names::SPEC).unwrap();
        let reported = [Type, Self_, r#match, Match, a_b, aB, Event1st, TxOk].map(|event| {
            monitor.start();
            monitor.event(event);
            runtime.pop_violation().unwrap().event().unwrap()
        });
        assert_eq!(reported, ["type", "self", "match", "Match", "a_b", "aB", "_1st", "TX_OK"]);
    }

    fn first_miss(spec: &Spec<impl SpecEvent>) -> Instant {
        let (runtime, clock) = Runtime::builder().build_manual().unwrap();
        let mut monitor = runtime.monitor(spec).unwrap();
        monitor.start();
        clock.advance(Duration::from_secs(1));
        runtime.pop_violation().unwrap().time()
    }

    #[test]
    fn a_spec_needs_no_events_and_takes_its_constants_from_the_build() {
        assert_eq!(first_miss(&no_events::SPEC).as_nanos(), 1_000_000);
        assert_eq!(first_miss(&patient::SPEC).as_nanos(), 7_000_000);
    }

    #[test]
    fn a_model_from_another_tool_is_monitored_live() {
        let (runtime, clock) = Runtime::builder().build_manual().unwrap();
        let mut monitor = runtime.monitor(&lift::SPEC).unwrap();
        monitor.start();
        [lift::Event::Call1, lift::Event::Open1].into_iter().for_each(|event| _ = monitor.event(event));
        clock.advance(Duration::from_secs(1));
        assert_eq!(runtime.pop_violation().unwrap().time().as_nanos(), 50_001);
    }

    #[test]
    fn a_newer_format_is_refused_with_both_versions() {
        let refusal = std::panic::catch_unwind(|| Spec::<names::Event>::generated(b"\x89RTT\x02\x01\0\0"));
        let message = refusal.unwrap_err().downcast::<String>().unwrap();
        let expected = format!("format version 258, and this runtime reads up to version {}", Table::VERSION);
        assert!(message.ends_with(&expected), "{message}");
    }
}
