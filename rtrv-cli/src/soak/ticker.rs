//! The built-in application: a monitored loop that only wakes up, so its slack shows what the loads do to the machine.

use std::convert::Infallible;
use std::time::Instant;

use rtrv_compiler::Compiler;
use rtrv_runtime::{Duration, Options, Recovery, Runtime, Spec, thread};

use crate::console;
use crate::failure::{Failure, Result};

const PRIORITY: u8 = 80;

pub(super) fn run(period: Duration, limit: Duration) -> Result<Infallible> {
    _ = nix::sys::prctl::set_name(c"rtrv-loop");
    let text = format!("use std; event tick; monitor Loop = heartbeat(tick, {limit});");
    let compiled = Compiler::new().compile_str("loop.rtrv", &text).map_err(Failure::Spec)?;
    let spec = Spec::from_bytes(compiled.bytes()).map_err(Failure::new)?;
    let tick = spec.event("tick").ok_or_else(|| Failure::new("the loop's contract has no tick"))?;
    let runtime = Runtime::builder().allow_degraded(true).build().map_err(Failure::new)?;
    let options = Options::default().recovery(Recovery::Restart);
    let mut monitor = runtime.monitor_with(&spec, options).map_err(Failure::new)?;
    if let Err(cause) = thread::set_priority(PRIORITY) {
        console::note(format_args!("the loop runs at ordinary priority: {cause}"));
    }
    monitor.start();
    let mut next = Instant::now();
    loop {
        monitor.event(tick);
        next = Instant::now().max(next + period.into());
        std::thread::sleep(next.saturating_duration_since(Instant::now()));
    }
}
