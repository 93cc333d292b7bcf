//! Specs and shorthands for the runtime's tests.
#![allow(dead_code, reason = "each test program uses some")]

pub(crate) mod rig;

use rtrv_runtime::{Arming, Duration, Kind, ManualClock, Monitor, Options, Runtime, Spec};

pub(crate) const ARMINGS: [Arming; 2] = [Arming::Lazy, Arming::Eager];
/// Far longer than any alarm takes on a loaded machine.
pub(crate) const PATIENCE: Duration = Duration::from_secs(20);

pub(crate) fn compile(text: &str) -> Spec {
    Spec::from_bytes(rtrv_compiler::Compiler::new().compile_str("test.rtrv", text).unwrap().bytes()).unwrap()
}

/// Each `open` needs a `close` before `limit`. `keys` is empty, or a capacity in brackets.
pub(crate) fn job(keys: &str, limit: &str) -> Spec {
    compile(&format!(
        "event open, close, beat;
         monitor Job{keys} {{
             clock x;
             initial final state Idle {{ on open -> Busy reset x; }}
             state Busy invariant x < {limit} {{ on close -> Idle; on beat reset x; }}
         }}"
    ))
}

pub(crate) fn events<const N: usize>(spec: &Spec, names: [&str; N]) -> [rtrv_runtime::EventId; N] {
    names.map(|name| spec.event(name).unwrap())
}

/// The value on the line of a file in /proc that begins with `name`.
pub(crate) fn field(path: impl AsRef<std::path::Path>, name: &str) -> Option<String> {
    std::fs::read_to_string(path)
        .ok()?
        .lines()
        .find_map(|line| Some(line.strip_prefix(name)?.trim().to_owned()))
}

pub(crate) fn live(arming: Arming) -> Runtime {
    Runtime::builder().allow_degraded(true).arming(arming).build().unwrap()
}

/// A monitor that was started at time zero of a manual clock.
pub(crate) fn manual(spec: &Spec, options: Options) -> (Runtime, ManualClock, Monitor) {
    let (runtime, clock) = Runtime::builder().build_manual().unwrap();
    let mut monitor = runtime.monitor_with(spec, options).unwrap();
    monitor.start();
    (runtime, clock, monitor)
}

/// The kind and millisecond of each unread violation.
pub(crate) fn drain(runtime: &Runtime) -> Vec<(Kind, u64)> {
    let violations = std::iter::from_fn(|| runtime.pop_violation());
    violations.map(|violation| (violation.kind(), violation.time().as_nanos() / 1_000_000)).collect()
}

pub(crate) fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// Whether `trial` succeeds ten more times than it fails, within 100 tries. A stall spoils one now and then,
/// and a lucky start saves one.
pub(crate) fn is_mostly(mut trial: impl FnMut() -> bool) -> bool {
    let mut lead = 0;
    (0..100).any(|_| {
        lead += if trial() { 1 } else { -1 };
        lead == 10
    })
}
