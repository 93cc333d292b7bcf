//! Violations and warnings as plain structs. Filling one in formats nothing: text is made on request.

use std::ffi::{c_char, c_int};
use std::mem::MaybeUninit;

use rtrv_runtime as rust;

use crate::boundary::{RTRV_NO_TIME, Text, duration_ns, instant_ns, print_to, required};
use crate::status::Status::{self, RTRV_ERROR_NOT_A_REPORT, RTRV_NONE};
use crate::status::{Result, guard, guard_number};
use crate::value::Value;

/// How a contract was broken.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Silence led to a point from which the contract cannot be met.
    Deadline = 0,
    /// An event was not allowed, or led to such a point.
    Event = 1,
    /// A keyed monitor had no room for one more key, or a formula for one more open window.
    Capacity = 2,
    /// A value was outside its range or a NaN, made a `require` false, or led to an overflow or a division by zero.
    Value = 3,
}

/// A line of a spec.
#[repr(C)]
pub struct SpecLine {
    /// The file's name, without its folder.
    pub file: Text,
    pub text: Text,
    /// From 1.
    pub number: u32,
}

/// A stretch of time in which an event is accepted.
#[repr(C)]
#[derive(Debug, PartialEq, Eq)]
pub struct Window {
    /// The first instant.
    pub from_ns: i64,
    /// The first instant after it, or RTRV_NO_TIME if it has no end.
    pub until_ns: i64,
}

/// The first instant at which a monitor's contract could no longer be met. It may be copied.
#[repr(C)]
pub struct Violation {
    /// The event's time, or the deadline itself, however late that was noticed.
    pub time_ns: i64,
    /// For a deadline: how long after it the alarm or the late event came. Otherwise RTRV_NO_TIME.
    pub late_ns: i64,
    /// The instance's key, if `has_key`.
    pub key: u64,
    pub has_key: bool,
    pub kind: Kind,
    /// The monitor's position in its spec.
    pub monitor_index: usize,
    pub monitor: Text,
    /// The event at fault; empty for a deadline that the alarm found.
    pub event: Text,
    /// Empty for RTRV_KIND_CAPACITY.
    pub state: Text,
    /// Such as "missed = 2".
    pub variables: Text,
    pub line: SpecLine,
    /// The library's own.
    pub internal: [MaybeUninit<u64>; 80],
}

/// An edge with `warn` was taken. It may be copied.
#[repr(C)]
pub struct Warning {
    pub time_ns: i64,
    /// The instance's key, if `has_key`.
    pub key: u64,
    pub has_key: bool,
    /// The monitor's position in its spec.
    pub monitor_index: usize,
    pub monitor: Text,
    /// The words after `warn`.
    pub text: Text,
    pub line: SpecLine,
    /// The library's own.
    pub internal: [MaybeUninit<u64>; 32],
}

/// Tells a report from a struct that was never filled in.
const SEAL: u64 = u64::from_le_bytes(*b"rtrv-rep");

/// Stores the runtime's own report after the seal. The spare words let that grow.
fn seal<T: Copy, const WORDS: usize>(report: T) -> [MaybeUninit<u64>; WORDS] {
    const { assert!(size_of::<T>() <= (WORDS - 1) * size_of::<u64>()) };
    let mut words = [MaybeUninit::new(SEAL); WORDS];
    // SAFETY: it fits, as asserted above.
    unsafe { words.as_mut_ptr().add(1).cast::<T>().write_unaligned(report) };
    words
}

/// If the words have the seal, they must come from `seal::<T>`, and their table must be alive.
unsafe fn unseal<T: Copy>(words: &[MaybeUninit<u64>]) -> Result<T> {
    // SAFETY: the caller's contract. The first word holds no padding.
    unsafe {
        match words {
            [seal, report @ ..] if seal.assume_init() == SEAL => {
                Ok(report.as_ptr().cast::<T>().read_unaligned())
            }
            _ => Err(RTRV_ERROR_NOT_A_REPORT),
        }
    }
}

unsafe fn original(violation: Option<&Violation>) -> Result<rust::Violation<'static>> {
    // SAFETY: the header forbids changing the field, and says how long the table lives.
    unsafe { unseal(&required(violation)?.internal) }
}

impl From<rust::SpecLine<'_>> for SpecLine {
    fn from(line: rust::SpecLine<'_>) -> Self {
        Self { file: line.file.into(), text: line.text.into(), number: line.number }
    }
}

impl From<rust::Window> for Window {
    fn from(window: rust::Window) -> Self {
        Self { from_ns: instant_ns(window.from), until_ns: window.until.map_or(RTRV_NO_TIME, instant_ns) }
    }
}

impl From<rust::Violation<'static>> for Violation {
    fn from(violation: rust::Violation<'static>) -> Self {
        Self {
            time_ns: instant_ns(violation.time()),
            late_ns: duration_ns(violation.late()),
            key: violation.key().unwrap_or(0),
            has_key: violation.key().is_some(),
            kind: match violation.kind() {
                rust::Kind::Deadline => Kind::Deadline,
                rust::Kind::Capacity => Kind::Capacity,
                rust::Kind::Value => Kind::Value,
                _ => Kind::Event,
            },
            monitor_index: violation.monitor_index(),
            monitor: violation.monitor().into(),
            event: violation.event().unwrap_or("").into(),
            state: violation.state().into(),
            variables: violation.variables().into(),
            line: violation.line().into(),
            internal: seal(violation),
        }
    }
}

impl From<rust::Warning<'static>> for Warning {
    fn from(warning: rust::Warning<'static>) -> Self {
        Self {
            time_ns: instant_ns(warning.time()),
            key: warning.key().unwrap_or(0),
            has_key: warning.key().is_some(),
            monitor_index: warning.monitor_index(),
            monitor: warning.monitor().into(),
            text: warning.text().into(),
            line: warning.line().into(),
            internal: seal(warning),
        }
    }
}

/// Writes one line that names the monitor and the time, and explains. It does not allocate.
///
/// Like snprintf, it ends the text with a zero, cuts it to fit, and returns the whole length or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_violation_format(
    violation: Option<&Violation>,
    buffer: *mut c_char,
    size: usize,
) -> c_int {
    // SAFETY: the caller's contract.
    guard_number(|| unsafe { print_to(buffer, size, original(violation)?) })
}

/// Like rtrv_violation_format, with only the explanation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_violation_explain(
    violation: Option<&Violation>,
    buffer: *mut c_char,
    size: usize,
) -> c_int {
    // SAFETY: the caller's contract.
    guard_number(|| unsafe { print_to(buffer, size, original(violation)?.explanation()) })
}

/// Gives one clock's name and its value at the violation, from index 0; RTRV_NONE after the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_violation_clock(
    violation: Option<&Violation>,
    index: usize,
    name: Option<&mut Text>,
    value_ns: Option<&mut i64>,
) -> Status {
    guard(|| {
        let (name, value_ns) = required(name.zip(value_ns))?;
        // SAFETY: the caller's contract.
        let (clock, value) = unsafe { original(violation) }?.clocks().nth(index).ok_or(RTRV_NONE)?;
        (*name, *value_ns) = (clock.into(), duration_ns(Some(value)));
        Ok(())
    })
}

/// Gives the name and the value of one field, run-time variable or window at the violation, from index 0; RTRV_NONE
/// after the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_violation_value(
    violation: Option<&Violation>,
    index: usize,
    name: Option<&mut Text>,
    value: Option<&mut Value>,
) -> Status {
    guard(|| {
        let (name, value) = required(name.zip(value))?;
        // SAFETY: the caller's contract.
        let (own, found) = unsafe { original(violation) }?.values().nth(index).ok_or(RTRV_NONE)?;
        (*name, *value) = (own.into(), found.into());
        Ok(())
    })
}

/// Gives one event that would have been accepted, and when, from index 0; RTRV_NONE after the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_violation_expected(
    violation: Option<&Violation>,
    index: usize,
    event: Option<&mut Text>,
    window: Option<&mut Window>,
) -> Status {
    guard(|| {
        let (event, window) = required(event.zip(window))?;
        // SAFETY: the caller's contract.
        let (name, when) = unsafe { original(violation) }?.expected().nth(index).ok_or(RTRV_NONE)?;
        (*event, *window) = (name.into(), when.into());
        Ok(())
    })
}

/// Gives how far the event at fault was from its nearest window, or returns RTRV_NONE if that is not known.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_violation_missed_by(
    violation: Option<&Violation>,
    span_ns: Option<&mut i64>,
) -> Status {
    guard(|| {
        let span_ns = required(span_ns)?;
        // SAFETY: the caller's contract.
        *span_ns = duration_ns(Some(unsafe { original(violation) }?.missed_by().ok_or(RTRV_NONE)?));
        Ok(())
    })
}

/// Like rtrv_violation_format, for a warning.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_warning_format(
    warning: Option<&Warning>,
    buffer: *mut c_char,
    size: usize,
) -> c_int {
    // SAFETY: the caller's contract, as in `original`.
    guard_number(|| unsafe {
        print_to(buffer, size, unseal::<rust::Warning<'_>>(&required(warning)?.internal)?)
    })
}
