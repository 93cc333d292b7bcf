//! Opt-in helpers for the application's own threads.

use std::ffi::c_int;

use rtrv_runtime::thread::{self, Locked};

use crate::boundary;
use crate::status::{Status, guard};

/// Runs the calling thread under SCHED_FIFO, at 1 to 99. Stay below the alarm thread's priority.
#[unsafe(no_mangle)]
pub extern "C" fn rtrv_thread_set_priority(priority: c_int) -> Status {
    guard(|| Ok(thread::set_priority(boundary::priority(priority)?)?))
}

/// Runs the calling thread under SCHED_DEADLINE, with `runtime_ns` of CPU time within `deadline_ns` of the start of
/// each period. It outranks the alarm thread, which therefore needs a second CPU. Call this before the thread
/// starts its monitors, and do not pin it.
#[unsafe(no_mangle)]
pub extern "C" fn rtrv_thread_set_deadline(runtime_ns: i64, deadline_ns: i64, period_ns: i64) -> Status {
    let [runtime, deadline, period] = [runtime_ns, deadline_ns, period_ns].map(boundary::duration);
    guard(|| Ok(thread::set_deadline(runtime?, deadline?, period?)?))
}

/// Confines the calling thread to one CPU, and checks that it took.
#[unsafe(no_mangle)]
pub extern "C" fn rtrv_thread_pin_to_cpu(cpu: c_int) -> Status {
    guard(|| Ok(thread::pin_to_cpu(boundary::cpu(cpu)?)?))
}

/// Writes to the next `bytes` of the calling thread's stack, so that using them takes no page fault.
#[unsafe(no_mangle)]
pub extern "C" fn rtrv_thread_touch_stack(bytes: usize) -> Status {
    guard(|| Ok(thread::touch_stack(bytes)?))
}

/// Keeps the process's memory from being paged out. Call it once everything is allocated.
/// `future` may be null. It tells whether later mappings are locked too, which needs an unlimited RLIMIT_MEMLOCK.
#[unsafe(no_mangle)]
pub extern "C" fn rtrv_thread_lock_memory(future: Option<&mut bool>) -> Status {
    guard(|| {
        let locked = thread::lock_memory()?;
        if let Some(future) = future {
            *future = locked == Locked::CurrentAndFuture;
        }
        Ok(())
    })
}
