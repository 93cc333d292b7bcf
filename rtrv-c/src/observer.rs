//! Margins, OpenMetrics text and the flight recorder.

use std::ffi::{c_char, c_int};

use rtrv_runtime::{self as rust, Observer};

use crate::boundary::{Text, array, destroy, duration_ns, fill, path, print_to, required};
use crate::spec::Tables;
use crate::status::Status::{self, RTRV_NONE};
use crate::status::{Result, guard, guard_number};

/// The length of rtrv_margins.slack_histogram.
pub const RTRV_SLACK_BUCKETS: usize = 28;

/// A view of a monitor for any thread. Using it never holds the monitor up, and it may outlive the monitor.
#[derive(Clone)]
pub struct ObserverHandle {
    pub(crate) observer: Observer,
    pub(crate) _tables: Tables,
}

/// One monitor's counts since it was made. Accepted events and slack need rtrv_monitor_options.margins.
#[repr(C)]
pub struct Margins {
    /// The name of the spec's file.
    pub spec: Text,
    pub monitor: Text,
    pub accepted: u64,
    /// Events skipped after a restart.
    pub skipped: u64,
    /// Queued or dropped.
    pub violations: u64,
    /// Queued or dropped.
    pub warnings: u64,
    /// The least that an event could have come later, or RTRV_NO_TIME.
    pub least_slack_ns: i64,
    /// It wraps.
    pub total_slack_ns: u64,
    /// Bucket i counts the events not in an earlier one with a slack up to 1024 << i ns; the last, all others.
    pub slack_histogram: [u64; RTRV_SLACK_BUCKETS],
    /// Events whose stamps came too late, or from the future, and so did not count.
    pub stale: u64,
    /// How often the contract was put to the test. It needs rtrv_monitor_options.margins, as the next two do.
    pub triggered: u64,
    /// The deadlines that are running now.
    pub open: u64,
    /// The least time by which an event has cleared a lower bound, or RTRV_NO_TIME.
    pub least_early_slack_ns: i64,
}

impl From<rust::Margins<'static>> for Margins {
    fn from(margins: rust::Margins<'static>) -> Self {
        let mut counts = margins.slack_histogram().map(|(_, count)| count);
        Self {
            spec: margins.spec.into(),
            monitor: margins.monitor.into(),
            accepted: margins.accepted,
            skipped: margins.skipped,
            stale: margins.stale,
            triggered: margins.triggered,
            open: margins.open,
            least_early_slack_ns: duration_ns(margins.least_early_slack),
            violations: margins.violations,
            warnings: margins.warnings,
            least_slack_ns: duration_ns(margins.least_slack),
            total_slack_ns: margins.total_slack.as_nanos(),
            slack_histogram: std::array::from_fn(|_| counts.next().unwrap_or(0)),
        }
    }
}

/// Frees an observer.
#[unsafe(no_mangle)]
pub extern "C" fn rtrv_observer_destroy(observer: Option<Box<ObserverHandle>>) {
    destroy(observer);
}

/// Gives the margins of one of the spec's monitors, from index 0; RTRV_NONE after the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_observer_margins_sized(
    observer: Option<&ObserverHandle>,
    index: usize,
    margins: *mut Margins,
    size: usize,
) -> Status {
    let read = || required(observer)?.observer.margins().nth(index).map(Margins::from).ok_or(RTRV_NONE);
    // SAFETY: the caller's contract.
    guard(|| unsafe { fill(margins, size, read) })
}

/// Writes the OpenMetrics text for `count` observers, as rtrv_violation_format writes. It allocates.
/// The text can grow between two calls, so repeat until it fits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_open_metrics(
    observers: *const *mut ObserverHandle,
    count: usize,
    buffer: *mut c_char,
    size: usize,
) -> c_int {
    guard_number(|| {
        // SAFETY: the caller's contract.
        let handles = unsafe { array(observers, count)?.iter().map(|handle| required(handle.as_ref())) };
        let handles = handles.collect::<Result<Vec<_>>>()?;
        let text = rust::Margins::open_metrics(handles.iter().flat_map(|handle| handle.observer.margins()));
        // SAFETY: the caller's contract.
        unsafe { print_to(buffer, size, text) }
    })
}

/// Saves the flight recorder for `rtrv check`. The file is replaced by rename.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_observer_save_recording(
    observer: Option<&ObserverHandle>,
    file: *const c_char,
) -> Status {
    // SAFETY: the caller's contract.
    guard(|| Ok(required(observer)?.observer.save_recording(unsafe { path(file) }?)?))
}

/// Returns the error of the last save after a violation, if one has failed since this was last called.
#[unsafe(no_mangle)]
pub extern "C" fn rtrv_observer_take_save_error(observer: Option<&ObserverHandle>) -> Status {
    guard(|| required(observer)?.observer.take_save_error().map_or(Ok(()), |error| Err(error.into())))
}
