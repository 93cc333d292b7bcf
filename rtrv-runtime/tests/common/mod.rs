//! Specs and shorthands for the runtime's tests.
#![allow(dead_code, reason = "each test program uses some")]

pub mod rig;

use rtrv_runtime::{Arming, Duration, Runtime, Spec};

pub const ARMINGS: [Arming; 2] = [Arming::Lazy, Arming::Eager];
/// Far longer than any alarm takes on a loaded machine.
pub const PATIENCE: Duration = Duration::from_secs(20);

pub fn compile(text: &str) -> Spec {
    Spec::from_bytes(rtrv_compiler::Compiler::new().compile_str("test.rtrv", text).unwrap().bytes()).unwrap()
}

/// Each `open` needs a `close` before `limit`. `keys` is empty, or a capacity in brackets.
pub fn job(keys: &str, limit: &str) -> Spec {
    compile(&format!(
        "event open, close, beat;
         monitor Job{keys} {{
             clock x;
             initial final state Idle {{ on open -> Busy reset x; }}
             state Busy invariant x < {limit} {{ on close -> Idle; on beat reset x; }}
         }}"
    ))
}

pub fn events<const N: usize>(spec: &Spec, names: [&str; N]) -> [rtrv_runtime::EventId; N] {
    names.map(|name| spec.event(name).unwrap())
}

/// The value on the line of a file in /proc that begins with `name`.
pub fn field(path: impl AsRef<std::path::Path>, name: &str) -> Option<String> {
    std::fs::read_to_string(path)
        .ok()?
        .lines()
        .find_map(|line| Some(line.strip_prefix(name)?.trim().to_owned()))
}

pub fn live(arming: Arming) -> Runtime {
    Runtime::builder().allow_degraded(true).arming(arming).build().unwrap()
}

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}
