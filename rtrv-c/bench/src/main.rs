//! Times the same events from Rust and from `caller.c`, in alternate batches on one thread. `run` builds both.
#![allow(unsafe_code, reason = "it calls C")]

use std::error::Error;
use std::ffi::{CStr, CString, c_char, c_void};
use std::hint::black_box;
use std::process::ExitCode;
use std::time::Instant;

use nix::libc;
use rtrv_runtime::{Arming, EventId, Monitor, Outcome, Runtime, Spec, SpecEvent};

const BATCH: usize = 4096;
const ROUNDS: usize = 2001;
const TARGET: f64 = 1.15;

type Open = unsafe extern "C" fn(*const c_char) -> bool;
type Batch = unsafe extern "C" fn(*const u16, usize) -> usize;

fn symbol(library: &CStr, name: &CStr) -> Result<*mut c_void, String> {
    // SAFETY: both are strings, and `dlerror` has a message after a failure.
    unsafe {
        let handle = libc::dlopen(library.as_ptr(), libc::RTLD_NOW);
        let found = if handle.is_null() { handle } else { libc::dlsym(handle, name.as_ptr()) };
        if found.is_null() {
            Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into())
        } else {
            Ok(found)
        }
    }
}

fn open_caller(library: &str, table: &str) -> Result<Batch, Box<dyn Error>> {
    let (library, table) = (CString::new(library)?, CString::new(table)?);
    let (open, batch) = (symbol(&library, c"caller_open")?, symbol(&library, c"caller_batch")?);
    // SAFETY: these are the types in caller.c.
    unsafe {
        let opened = std::mem::transmute::<*mut c_void, Open>(open)(table.as_ptr());
        opened.then(|| std::mem::transmute::<*mut c_void, Batch>(batch)).ok_or("the C side failed".into())
    }
}

#[inline(never)]
fn rust_batch(monitor: &mut Monitor, events: &[EventId]) -> usize {
    monitor.start();
    events.iter().filter(|&&event| monitor.event(event) == Outcome::Accepted).count()
}

fn nanos_per_event(batch: impl FnOnce() -> usize) -> f64 {
    let began = Instant::now();
    let (accepted, took) = (batch(), began.elapsed());
    assert_eq!(accepted, BATCH, "events were refused");
    took.as_nanos() as f64 / BATCH as f64
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let [_, library, table] = &*std::env::args().collect::<Vec<_>>() else {
        return Err("start this through rtrv-c/bench/run".into());
    };
    let c_batch = open_caller(library, table)?;
    let spec = Spec::load(table)?;
    let runtime = Runtime::builder().allow_degraded(true).arming(Arming::Lazy).build()?;
    let mut monitor = runtime.monitor(&spec)?;
    let names = ["request", "response"].into_iter().cycle().take(BATCH);
    let events: Vec<_> = names.map(|name| spec.event(name)).collect::<Option<_>>().ok_or("the wrong spec")?;
    let numbers: Vec<_> = events.iter().map(|event| event.number()).collect();

    let round = |_| {
        let rust = nanos_per_event(|| rust_batch(&mut monitor, black_box(&events)));
        // SAFETY: the pointer and the length are one slice's.
        (rust, nanos_per_event(|| unsafe { c_batch(numbers.as_ptr(), numbers.len()) }))
    };
    let rounds: Vec<_> = (0..ROUNDS).map(round).collect();
    let ratio = median(rounds.iter().map(|(rust, c)| c / rust));
    println!("medians of {ROUNDS} alternating batches of {BATCH} events");
    println!("Rust           {:6.1} ns", median(rounds.iter().map(|round| round.0)));
    println!("C, librtrv.so  {:6.1} ns", median(rounds.iter().map(|round| round.1)));
    println!("C / Rust       {ratio:6.3}    (target: at most {TARGET})");
    Ok(if ratio <= TARGET { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
