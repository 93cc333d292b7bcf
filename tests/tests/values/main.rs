//! Fields, run-time variables and bounds, modes, windows and formulas.

mod formulas;
mod keeping;
mod messages;
mod patterns;
mod recordings;
mod traces;

use rtrv_compiler::Compiler;
use rtrv_runtime::{Instant, ManualClock, Monitor, Options, Outcome, Runtime, Spec, Value, Violation};

const MS: u64 = 1_000_000;

#[track_caller]
fn compile(text: &str) -> Spec {
    let compiled = Compiler::new().compile_str("s.rtrv", &format!("use std; {text}"));
    Spec::from_bytes(compiled.unwrap_or_else(|errors| panic!("{errors}")).bytes()).unwrap()
}

fn millis(count: i64) -> Value {
    Value::Time(count * MS as i64)
}

/// A live monitor on a manual clock.
struct App {
    spec: Spec,
    monitor: Monitor,
    clock: ManualClock,
}

impl App {
    fn with(spec: Spec, options: Options) -> Self {
        let (runtime, clock) = Runtime::builder().queue_capacity(1 << 14).build_manual().unwrap();
        Self { spec, monitor: runtime.monitor_with(&spec, options).unwrap(), clock }
    }

    #[track_caller]
    fn started(text: &str) -> Self {
        let mut app = Self::with(compile(text), Options::default());
        app.monitor.start();
        app
    }

    fn send(&mut self, time: u64, name: &str, key: Option<u64>, values: &[Value]) -> Outcome {
        self.clock.advance_to(Instant::from_nanos(time));
        rtrv_tests::subjects::send(&mut self.monitor, self.spec.event(name).unwrap(), key, values)
    }

    /// What the alarm side and the events have reported by `time`.
    fn reports(&mut self, time: u64) -> Vec<Violation<'static>> {
        self.clock.advance_to(Instant::from_nanos(time));
        std::iter::from_fn(|| self.monitor.runtime().pop_violation()).collect()
    }

    /// The kind, the time and the key of each.
    fn found(&mut self, time: u64) -> Vec<(&'static str, u64, Option<u64>)> {
        self.reports(time).iter().map(|own| (own.kind().name(), own.time().as_nanos(), own.key())).collect()
    }
}
