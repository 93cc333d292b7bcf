//! Getting reports: from the queues, or in a handler.

use std::ffi::c_void;

use crate::boundary::{duration, fill, required};
use crate::report::{Violation, Warning};
use crate::runtime::RuntimeHandle;
use crate::spec::Tables;
use crate::status::Status::{self, RTRV_NONE};
use crate::status::guard;

/// Takes a violation, which it may copy. It must return: no exception, longjmp or pthread_exit.
pub type Handler = Option<unsafe extern "C" fn(violation: *const Violation, context: *mut c_void)>;

/// Frees a handler's context.
pub type Release = Option<unsafe extern "C" fn(context: *mut c_void)>;

struct Context {
    pointer: *mut c_void,
    release: Release,
    /// The handler may destroy every handle and then read its violation.
    _tables: Option<Tables>,
}

// SAFETY: the header says on which threads the application's functions get the pointer.
unsafe impl Send for Context {}

impl Drop for Context {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: the application gave the two together, and the handler has had its last call.
            unsafe { release(self.pointer) };
        }
    }
}

/// Gives the oldest unread violation, or returns RTRV_NONE. It never allocates or waits for a monitor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_runtime_pop_violation_sized(
    runtime: Option<&RuntimeHandle>,
    violation: *mut Violation,
    size: usize,
) -> Status {
    let pop = || required(runtime)?.runtime.pop_violation().map(Violation::from).ok_or(RTRV_NONE);
    // SAFETY: the caller's contract.
    guard(|| unsafe { fill(violation, size, pop) })
}

/// Like rtrv_runtime_pop_violation, but waits for one. The timeout is real time, also under a manual clock.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_runtime_wait_violation_sized(
    runtime: Option<&RuntimeHandle>,
    timeout_ns: i64,
    violation: *mut Violation,
    size: usize,
) -> Status {
    let wait = || {
        let oldest = required(runtime)?.runtime.wait_violation(duration(timeout_ns)?);
        oldest.map(Violation::from).ok_or(RTRV_NONE)
    };
    // SAFETY: the caller's contract.
    guard(|| unsafe { fill(violation, size, wait) })
}

/// Gives the oldest unread warning, or returns RTRV_NONE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_runtime_pop_warning_sized(
    runtime: Option<&RuntimeHandle>,
    warning: *mut Warning,
    size: usize,
) -> Status {
    let pop = || required(runtime)?.runtime.pop_warning().map(Warning::from).ok_or(RTRV_NONE);
    // SAFETY: the caller's contract.
    guard(|| unsafe { fill(warning, size, pop) })
}

/// Like rtrv_runtime_pop_warning, but waits for one. A warning on a timeout comes at that instant, in silence too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_runtime_wait_warning_sized(
    runtime: Option<&RuntimeHandle>,
    timeout_ns: i64,
    warning: *mut Warning,
    size: usize,
) -> Status {
    let wait =
        || required(runtime)?.runtime.wait_warning(duration(timeout_ns)?).map(Warning::from).ok_or(RTRV_NONE);
    // SAFETY: the caller's contract.
    guard(|| unsafe { fill(warning, size, wait) })
}

/// Gives each violation to `handler` instead of the readers, beginning with those that are queued. It runs on
/// the alarm thread (with a 256 KiB stack), in rtrv_runtime_service or in rtrv_runtime_advance.
///
/// `release` may be null. Otherwise it gets `context` once, on any thread: after the handler's last call, or at
/// once if this fails. An earlier handler ends as in rtrv_runtime_clear_handler.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_runtime_set_handler(
    runtime: Option<&RuntimeHandle>,
    handler: Handler,
    context: *mut c_void,
    release: Release,
) -> Status {
    guard(|| {
        let context = Context { pointer: context, release, _tables: runtime.map(|own| own.tables.clone()) };
        let handler = required(handler)?;
        required(runtime)?.runtime.set_handler(move |violation| {
            // Naming all of it moves all of it into the closure.
            let context = &context;
            // SAFETY: the application gave the two together.
            unsafe { handler(&Violation::from(violation), context.pointer) };
        });
        Ok(())
    })
}

/// Ends the handler. It waits for a call in progress, so hold no lock that the handler takes. From inside the
/// handler it returns at once, and that call is the last.
#[unsafe(no_mangle)]
pub extern "C" fn rtrv_runtime_clear_handler(runtime: Option<&RuntimeHandle>) -> Status {
    guard(|| required(runtime).map(|own| own.runtime.clear_handler()))
}
