//! The alarm side without a thread: the descriptor and the manual clock.

use std::ffi::c_int;

use rtrv_runtime::ManualClock;

use crate::boundary::{duration, fill, instant, required};
use crate::report::Violation;
use crate::runtime::{Drive, RuntimeHandle};
use crate::status::Status::{self, RTRV_ERROR_BUSY, RTRV_ERROR_DRIVER, RTRV_NONE};
use crate::status::{Result, guard, guard_number};

/// A clone, since the handler that it runs may destroy the handle.
unsafe fn drive(runtime: *const RuntimeHandle) -> Result<Drive> {
    // SAFETY: the caller's contract.
    Ok(required(unsafe { runtime.as_ref() })?.drive.clone())
}

unsafe fn clock(runtime: *const RuntimeHandle) -> Result<ManualClock> {
    // SAFETY: the caller's contract.
    if let Drive::Manual(clock) = unsafe { drive(runtime) }? { Ok(clock) } else { Err(RTRV_ERROR_DRIVER) }
}

/// Returns the descriptor of RTRV_DRIVER_DESCRIPTOR, or an error. Watch it for reading, level- or
/// edge-triggered, and call rtrv_runtime_service once for each wake-up. Do not read or close it.
#[unsafe(no_mangle)]
pub extern "C" fn rtrv_runtime_descriptor(runtime: Option<&RuntimeHandle>) -> c_int {
    guard_number(|| match required(runtime)?.drive {
        Drive::Descriptor(number, _) => Ok(number),
        _ => Err(RTRV_ERROR_DRIVER),
    })
}

/// Finds the misses that are due, and runs the handler. Without a handler it gives the oldest violation.
/// It returns RTRV_NONE if it gives none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_runtime_service_sized(
    runtime: *const RuntimeHandle,
    violation: *mut Violation,
    size: usize,
) -> Status {
    let service = || {
        // SAFETY: the caller's contract.
        let Drive::Descriptor(_, descriptor) = unsafe { drive(runtime) }? else {
            return Err(RTRV_ERROR_DRIVER);
        };
        let oldest = descriptor.try_lock().or(Err(RTRV_ERROR_BUSY))?.service();
        oldest.map(Violation::from).ok_or(RTRV_NONE)
    };
    // SAFETY: the caller's contract.
    guard(|| unsafe { fill(violation, size, service) })
}

/// Lets time pass on the clock of RTRV_DRIVER_MANUAL. The alarm scan, and the handler, run on the caller's
/// thread at each deadline on the way.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_runtime_advance(runtime: *const RuntimeHandle, span_ns: i64) -> Status {
    // SAFETY: the caller's contract.
    guard(|| unsafe { clock(runtime) }.and_then(|clock| duration(span_ns).map(|span| clock.advance(span))))
}

/// Like rtrv_runtime_advance, up to and including an instant. Time never goes back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_runtime_advance_to(runtime: *const RuntimeHandle, time_ns: i64) -> Status {
    // SAFETY: the caller's contract.
    guard(|| unsafe { clock(runtime) }.and_then(|clock| instant(time_ns).map(|time| clock.advance_to(time))))
}

/// Like rtrv_runtime_advance with no scan, as if the alarm thread were held up.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_runtime_advance_without_alarms(
    runtime: *const RuntimeHandle,
    span_ns: i64,
) -> Status {
    guard(|| {
        // SAFETY: the caller's contract.
        unsafe { clock(runtime) }?.advance_without_alarms(duration(span_ns)?);
        Ok(())
    })
}
