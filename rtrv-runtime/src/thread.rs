//! Opt-in helpers that fit the calling thread for real-time work. The runtime never applies them to the
//! application's threads itself. They enter the kernel: call them at start-up.

use std::hint::black_box;

use rtrv_core::Duration;

use crate::{Error, os};

/// Runs the calling thread under SCHED_FIFO at `priority`, from 1 to 99. It keeps SCHED_RESET_ON_FORK.
///
/// Stay below [`Runtime::priority`](crate::Runtime::priority), or a busy loop can hold up its own alarm.
pub fn set_priority(priority: u8) -> Result<(), Error> {
    os::set_priority(priority)
}

/// Runs the calling thread under SCHED_DEADLINE: it gets `runtime` of CPU time within `deadline` of the start of
/// each `period`. The threads and processes that it starts are ordinary ones.
///
/// Such a thread outranks the alarm thread, which therefore needs a second CPU. Call this before the thread starts
/// its monitors, and do not pin it.
pub fn set_deadline(
    runtime: impl Into<Duration>,
    deadline: impl Into<Duration>,
    period: impl Into<Duration>,
) -> Result<(), Error> {
    os::set_deadline(runtime.into(), deadline.into(), period.into())
}

/// Confines the calling thread to the CPU that the kernel numbers `cpu`, and checks that it took.
pub fn pin_to_cpu(cpu: usize) -> Result<(), Error> {
    os::pin_to_cpu(cpu)
}

/// What [`lock_memory`] has locked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Locked {
    /// What is mapped now. Locking later mappings too would make allocation fail at RLIMIT_MEMLOCK.
    Current,
    /// What is mapped now, and whatever is mapped later.
    CurrentAndFuture,
}

/// Keeps the whole process's memory from being paged out. Call it once everything is allocated.
pub fn lock_memory() -> Result<Locked, Error> {
    let unlimited = os::may_lock_without_limit();
    os::lock_memory(unlimited)?;
    Ok(if unlimited { Locked::CurrentAndFuture } else { Locked::Current })
}

/// Writes to the next `bytes` of the calling thread's stack, so that using them takes no page fault.
///
/// Asking for more than the stack has left is an error, not an overflow.
pub fn touch_stack(bytes: usize) -> Result<(), Error> {
    const RESERVE: usize = 32 * 1024;
    Error::check("the bytes of stack to touch", bytes, 0, os::stack_left()?.saturating_sub(RESERVE))?;
    touch_down_to((&raw const bytes).addr().saturating_sub(bytes));
    Ok(())
}

#[inline(never)]
fn touch_down_to(lowest: usize) {
    let mut page = [0u8; 4096];
    if black_box(&mut page).as_ptr().addr() > lowest {
        touch_down_to(lowest);
    }
    // Keeps this frame alive across the call.
    black_box(&page);
}
