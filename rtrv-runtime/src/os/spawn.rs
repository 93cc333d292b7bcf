//! Starting the runtime's threads.

use std::ffi::{c_int, c_void};
use std::thread::{Builder, JoinHandle};

use nix::libc;

use super::Mask;
use super::schedule::{is_deadline_scheduled, resets_on_fork};
use crate::Error;

/// What a thread's work may use. Small, so that it counts for little against a limit on locked memory.
const STACK: usize = 256 * 1024;
/// For the C library's record of the thread, and the frames above a handler.
const STACK_RESERVE: usize = 32 * 1024;

/// Starts a thread that takes no signals but those that it raises itself.
pub(crate) fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>, Error> {
    // glibc takes the thread-local variables out of the stack.
    let builder = Builder::new().name(name.into()).stack_size(STACK + STACK_RESERVE + thread_local_bytes());
    Mask::ALL.during(|| builder.spawn(work)).map_err(|cause| {
        match is_deadline_scheduled() && !resets_on_fork() {
            true => Error::Settings(
                "a SCHED_DEADLINE thread cannot start another without SCHED_FLAG_RESET_ON_FORK: use \
             `thread::set_deadline` or `chrt --reset-on-fork`, or set the policy after the runtime and its \
             monitors are made",
            ),
            false => Error::System("start a thread", cause),
        }
    })
}

/// The size of the thread-local variables of the program and its libraries.
fn thread_local_bytes() -> usize {
    unsafe extern "C" fn add(object: *mut libc::dl_phdr_info, _: usize, sum: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid object with that many headers, and `sum` is the variable below.
        unsafe {
            let headers = (0..(*object).dlpi_phnum).map(|index| *(*object).dlpi_phdr.add(index.into()));
            for header in headers.filter(|header| header.p_type == libc::PT_TLS) {
                *sum.cast::<usize>() += (header.p_memsz + header.p_align) as usize;
            }
        }
        0
    }
    let mut sum = 0;
    // SAFETY: the callback uses the pointer only during this call.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut sum).cast()) };
    sum
}
