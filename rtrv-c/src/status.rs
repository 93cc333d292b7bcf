//! Error codes and their messages, and the guard that keeps panics in.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rtrv_runtime::Error;

use crate::boundary::print;

/// What a call returns. Errors are negative, and rtrv_error_message explains them.
///
/// cbindgen:rename-all=None
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(non_camel_case_types)]
pub enum Status {
    /// Done.
    RTRV_OK = 0,
    /// No error, but there was nothing to give: an empty queue, no deadline, the end of a list.
    RTRV_NONE = 1,
    /// A handle or a required pointer is null.
    RTRV_ERROR_NULL = -1,
    /// The spec has no event with this number.
    RTRV_ERROR_UNKNOWN_EVENT = -2,
    /// A time or a duration is negative.
    RTRV_ERROR_NEGATIVE_TIME = -3,
    /// The runtime has another driver than the call needs.
    RTRV_ERROR_DRIVER = -4,
    /// Another call is servicing the descriptor.
    RTRV_ERROR_BUSY = -5,
    /// The struct was not filled in by this library.
    RTRV_ERROR_NOT_A_REPORT = -6,
    /// A bug in rtrv was contained. Destroy the handle.
    RTRV_ERROR_INTERNAL = -7,
    /// The spec has no event with this name.
    RTRV_ERROR_UNKNOWN_NAME = -8,
    /// A value is outside its range or its enum, or settings contradict each other.
    RTRV_ERROR_INVALID = -9,
    /// The bytes are not a usable table.
    RTRV_ERROR_TABLE = -10,
    /// A file could not be read or written.
    RTRV_ERROR_FILE = -11,
    /// The process lacks the privilege for a priority or for locking memory.
    RTRV_ERROR_DENIED = -12,
    /// The thread may not run on that CPU.
    RTRV_ERROR_CPU = -13,
    /// The runtime was made before a fork, and this is the child.
    RTRV_ERROR_INHERITED = -14,
    /// The system refused an operation.
    RTRV_ERROR_SYSTEM = -15,
}

use Status::*;

/// `RTRV_NONE` travels as an `Err` too, so that `?` can return it.
pub(crate) type Result<T = ()> = std::result::Result<T, Status>;

const MESSAGES: [(Status, &CStr); 17] = [
    (RTRV_OK, c"no error"),
    (RTRV_NONE, c"there is nothing to give"),
    (RTRV_ERROR_NULL, c"a handle or a required pointer is null"),
    (RTRV_ERROR_UNKNOWN_EVENT, c"the spec has no event with this number"),
    (RTRV_ERROR_NEGATIVE_TIME, c"a time or a duration is negative"),
    (RTRV_ERROR_DRIVER, c"this call needs a runtime with another driver: see rtrv_runtime_options.driver"),
    (RTRV_ERROR_BUSY, c"another call is servicing the descriptor"),
    (RTRV_ERROR_NOT_A_REPORT, c"the struct holds no report from this library"),
    (RTRV_ERROR_INTERNAL, c"a bug in rtrv was contained: destroy the handle"),
    (RTRV_ERROR_UNKNOWN_NAME, c"the spec has no event with this name"),
    (RTRV_ERROR_INVALID, c"a value is invalid, or settings contradict each other"),
    (RTRV_ERROR_TABLE, c"the bytes are not a usable table"),
    (RTRV_ERROR_FILE, c"a file could not be read or written"),
    (RTRV_ERROR_DENIED, c"the process lacks a privilege"),
    (RTRV_ERROR_CPU, c"the CPU is not available"),
    (RTRV_ERROR_INHERITED, c"this runtime belongs to the parent process"),
    (RTRV_ERROR_SYSTEM, c"the system refused an operation"),
];

/// The runtime's remedies name Rust items.
const C_NAMES: [(&str, &str); 6] = [
    ("`thread::set_deadline`", "rtrv_thread_set_deadline"),
    ("`allow_degraded(true)`", "`allow_degraded`"),
    ("`Alarm::Timerfd`", "RTRV_ALARM_TIMERFD"),
    ("`Arming::Lazy`", "RTRV_ARMING_LAZY"),
    ("`build`", "RTRV_DRIVER_THREAD"),
    ("`Options::record`", "rtrv_monitor_options.record"),
];

const DETAIL_BYTES: usize = 1024;

thread_local! {
    /// The event path never touches this: in a library from `dlopen`, the first use allocates.
    static DETAIL: (Cell<Status>, Cell<[u8; DETAIL_BYTES]>) =
        const { (Cell::new(RTRV_OK), Cell::new([0; DETAIL_BYTES])) };
}

impl Status {
    /// Keeps `detail` as this thread's message for the code.
    pub(crate) fn because(self, detail: impl Display) -> Self {
        let mut bytes = [0; DETAIL_BYTES];
        print(&mut bytes, detail);
        DETAIL.with(|(status, text)| (status.set(self), text.set(bytes)));
        self
    }
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Table(_) => RTRV_ERROR_TABLE,
            Error::File(..) => RTRV_ERROR_FILE,
            Error::PriorityDenied(_) | Error::DeadlineDenied | Error::MemoryLockDenied => RTRV_ERROR_DENIED,
            Error::CpuUnavailable(_) => RTRV_ERROR_CPU,
            Error::OutOfRange { .. } | Error::Settings(_) => RTRV_ERROR_INVALID,
            Error::Inherited => RTRV_ERROR_INHERITED,
            _ => RTRV_ERROR_SYSTEM,
        };
        status.because(C_NAMES.iter().fold(error.to_string(), |text, (rust, c)| text.replace(rust, c)))
    }
}

#[inline(always)]
fn contain<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or(Err(RTRV_ERROR_INTERNAL))
}

/// Runs the body of a call that returns a status.
#[inline(always)]
pub(crate) fn guard(body: impl FnOnce() -> Result) -> Status {
    contain(body).err().unwrap_or(RTRV_OK)
}

/// Runs the body of a call that returns a number or an error.
#[inline(always)]
pub(crate) fn guard_number(body: impl FnOnce() -> Result<c_int>) -> c_int {
    contain(body).unwrap_or_else(|status| status as c_int)
}

/// The message for a status; never null. Call it on the thread that got the status. For the errors of setting
/// up it has the details and the remedy, and lasts until that thread's next such error.
#[unsafe(no_mangle)]
pub extern "C" fn rtrv_error_message(status: c_int) -> *const c_char {
    let general = MESSAGES.iter().find(|&&(known, _)| known as c_int == status);
    let general = general.map_or(c"this is no status of rtrv", |&(_, text)| text).as_ptr();
    if status >= RTRV_ERROR_INTERNAL as c_int {
        return general;
    }
    DETAIL.with(|(last, text)| if last.get() as c_int == status { text.as_ptr().cast() } else { general })
}

/// The library's release, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn rtrv_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
