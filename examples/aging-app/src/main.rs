//! A server that ages: it never frees a request, and answers more slowly the more of them it holds.
//!
//!     aging-app [RATE]
//!
//! RATE is the argument, or else `AGING_RATE`, or else 1. At rate 1 it leaks 1 MiB a second and first misses its
//! deadline after 50 s. Rate 2 ages twice as fast, and rate 0 is healthy. It runs until it is killed.

use std::error::Error;
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{env, thread};

use rtrv_runtime::{Options, Recovery, Runtime};

mod contract {
    rtrv_runtime::include_spec!("aging");
}
use contract::Event;

const PERIOD: Duration = Duration::from_millis(100);
const MIB: usize = 1 << 20;
/// A reply takes 10 ms, and 1.6 ms more for each MiB held. So 50 MiB reach the contract's 90 ms.
const FRESH_REPLY: Duration = Duration::from_millis(10);
const DELAY_PER_MIB: Duration = Duration::from_micros(1600);
/// An example must not exhaust the machine.
const MOST_BYTES: usize = 256 * MIB;

fn main() -> ExitCode {
    let Err(error) = rate().and_then(serve);
    eprintln!("aging-app: {error}");
    ExitCode::from(2)
}

fn rate() -> Result<f64, Box<dyn Error>> {
    let text = env::args_os().nth(1).or_else(|| env::var_os("AGING_RATE")).unwrap_or_else(|| "1".into());
    let rate = text.to_str().and_then(|text| text.parse().ok()).filter(|rate| (0.0..=1000.0).contains(rate));
    Ok(rate.ok_or_else(|| format!("the rate is a number from 0 to 1000, not `{}`", text.display()))?)
}

fn serve(rate: f64) -> Result<std::convert::Infallible, Box<dyn Error>> {
    let runtime = Runtime::builder().allow_degraded(true).build()?;
    let mut monitor =
        runtime.monitor_with(&contract::SPEC, Options::default().recovery(Recovery::Restart))?;
    if let Err(error) = rtrv_runtime::thread::set_priority(80) {
        eprintln!("aging-app: running without real-time priority: {error}");
    }

    let (mut requests, mut held_bytes) = (Vec::new(), 0);
    let start = Instant::now();
    let mut next = start;
    monitor.start();
    loop {
        let due_bytes = ((start.elapsed().as_secs_f64() * rate * MIB as f64) as usize).min(MOST_BYTES);
        if due_bytes > held_bytes {
            requests.push(std::hint::black_box(vec![1u8; due_bytes - held_bytes]));
            held_bytes = due_bytes;
        }

        monitor.event(Event::Request);
        // A sleep stands for searching the requests, so that the figures hold on any CPU.
        thread::sleep(FRESH_REPLY + DELAY_PER_MIB.mul_f64(held_bytes as f64 / MIB as f64));
        monitor.event(Event::Reply);

        while let Some(violation) = runtime.pop_violation() {
            eprintln!("{violation}");
        }
        next = Instant::now().max(next + PERIOD);
        thread::sleep(next.saturating_duration_since(Instant::now()));
    }
}
