//! Events, control and guidance.

use std::cell::UnsafeCell;
use std::ffi::c_int;

use rtrv_runtime::{self as rust, Monitor, Shared};

use crate::boundary::{RTRV_NO_TIME, create, destroy, duration_ns, instant, read_options, required};
use crate::observer::ObserverHandle;
use crate::options::MonitorOptions;
use crate::report::Window;
use crate::runtime::RuntimeHandle;
use crate::spec::{Event, SpecHandle};
use crate::status::Status::{self, RTRV_NONE};
use crate::status::{guard, guard_number};
use crate::value::Value;

/// All monitors of one spec. One thread at a time may use it, unless it was made `shared`.
pub struct MonitorHandle {
    access: Access,
    event_count: u32,
    /// Last, because it keeps the table alive.
    observer: ObserverHandle,
}

#[repr(u8)]
#[allow(clippy::large_enum_variant, reason = "a box would cost each event a load")]
enum Access {
    Owned(UnsafeCell<Monitor<Event>>),
    Shared(Shared<Event>),
}

/// What became of an event. With several monitors it is the worst that applies to any.
#[repr(C)]
pub enum Outcome {
    /// No monitor took it: none sees it, or those that do are stopped, paused or latched.
    Ignored = 0,
    Accepted = 1,
    /// It did not fit a monitor that is finding its place after a restart.
    Skipped = 2,
    /// It was a violation, or came after a missed deadline.
    Violation = 3,
    /// It came too late to count: its instance has already stepped past its stamp.
    Stale = 4,
    /// Its stamp is ahead of the clock, so it was not counted.
    Future = 5,
    /// It will be judged when its grace period ends, since an earlier event may still be on its way.
    Held = 6,
    /// Its values are missing, or do not have the types of its fields, so it was not counted.
    Mistyped = 7,
}

/// Where the monitors stand: the worst that applies to any. Only OK and PENDING are a pass.
#[repr(C)]
pub enum Verdict {
    /// The run may end here.
    Ok = 0,
    /// Nothing is wrong yet, but it is in no final state.
    Pending = 1,
    /// It has had a violation and has not been reset, or it is waiting to restart.
    Violated = 2,
    /// Nothing is wrong with what was judged, but some events could not be.
    Incomplete = 3,
    /// Nothing was judged: it was never started, or it has keys and no event had one.
    Unwatched = 4,
}

/// Whether an event would be accepted.
#[repr(C)]
pub enum Acceptance {
    /// Now, and throughout the window.
    Now = 0,
    /// Not now, but in the window.
    Later = 1,
    /// Not before a deadline passes, or another event changes things.
    Never = 2,
    /// No monitor would judge it.
    Unwatched = 3,
}

#[inline(always)]
fn outcome(outcome: rust::Outcome) -> c_int {
    (match outcome {
        rust::Outcome::Accepted => Outcome::Accepted,
        rust::Outcome::Skipped => Outcome::Skipped,
        rust::Outcome::Violation => Outcome::Violation,
        rust::Outcome::Stale => Outcome::Stale,
        rust::Outcome::Future => Outcome::Future,
        rust::Outcome::Held => Outcome::Held,
        rust::Outcome::Mistyped => Outcome::Mistyped,
        _ => Outcome::Ignored,
    }) as c_int
}

/// Calls a method that `Monitor` and `Shared` both have, on a handle from C. `[event]` is checked first.
macro_rules! call {
    ($monitor:ident.$method:ident($([$event:ident])? $(,)? $($argument:ident),*)) => {
        // SAFETY: the caller's contract.
        required(unsafe { $monitor.as_ref() }).and_then(|handle| {
            $(let $event = Event::checked($event, handle.event_count)?;)?
            Ok(match &handle.access {
                // SAFETY: the header allows one thread at a time, and no method calls back into C.
                Access::Owned(monitor) => unsafe { &mut *monitor.get() }.$method($($event,)? $($argument),*),
                Access::Shared(shared) => apart(move || shared.$method($($event,)? $($argument),*)),
            })
        })
    };
}

/// Keeps the lock and its copy of the step out of an owner's path.
#[inline(never)]
fn apart<T>(action: impl FnOnce() -> T) -> T {
    action()
}

/// Makes a monitor that is not yet started, and allocates all that it will need. Null options are the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_monitor_create_sized(
    runtime: Option<&RuntimeHandle>,
    spec: Option<&SpecHandle>,
    options: *const MonitorOptions,
    size: usize,
    monitor: Option<&mut *mut MonitorHandle>,
) -> Status {
    create(monitor, || {
        let (RuntimeHandle { runtime, tables, .. }, spec) = required(runtime.zip(spec))?;
        // SAFETY: the caller's contract, and the struct holds only integers and raw pointers.
        let options = unsafe { read_options(options, size) }?;
        // SAFETY: the caller's contract.
        let monitor = runtime.monitor_with(&spec.spec(), unsafe { options.options() }?)?;
        let observer = ObserverHandle { observer: monitor.observer(), _tables: tables.clone() };
        let access = match options.shared {
            0 => Access::Owned(UnsafeCell::new(monitor)),
            _ => Access::Shared(Shared::new(monitor)?),
        };
        tables.keep(spec);
        Ok(MonitorHandle { access, event_count: spec.event_count(), observer })
    })
}

/// Stops the monitor, which reports a miss that is due, and frees it. Its reports stay in the queues.
#[unsafe(no_mangle)]
pub extern "C" fn rtrv_monitor_destroy(monitor: Option<Box<MonitorHandle>>) {
    destroy(monitor);
}

/// Checks an event against every monitor that names it, and every key. Returns an rtrv_outcome or an error.
/// It never allocates or formats, and blocks only for a shared monitor's lock.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_monitor_event(monitor: *mut MonitorHandle, event: c_int) -> c_int {
    guard_number(|| call!(monitor.event([event])).map(outcome))
}

/// Like rtrv_monitor_event, for the instance of `key`. Monitors without keys see it too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_monitor_event_keyed(
    monitor: *mut MonitorHandle,
    event: c_int,
    key: u64,
) -> c_int {
    guard_number(|| call!(monitor.event_keyed([event], key)).map(outcome))
}

/// Like rtrv_monitor_event, for one that happened at `stamp_ns` on the runtime's clock. `key` may be null.
/// Within the grace period, events count in the order of their stamps.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_monitor_event_at(
    monitor: *mut MonitorHandle,
    event: c_int,
    key: Option<&u64>,
    stamp_ns: i64,
) -> c_int {
    guard_number(|| {
        let (key, stamp) = (key.copied(), instant(stamp_ns)?);
        call!(monitor.event_at([event], key, stamp)).map(outcome)
    })
}

/// Like rtrv_monitor_event, with one of `count` values for each field of the event, in their order. `key` and
/// `stamp_ns` may be null. A generated header has a typed function for each event with fields, which calls this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_monitor_event_with(
    monitor: *mut MonitorHandle,
    event: c_int,
    key: Option<&u64>,
    stamp_ns: Option<&i64>,
    values: *const Value,
    count: usize,
) -> c_int {
    guard_number(|| {
        let (key, stamp) = (key.copied(), stamp_ns.copied().map(instant).transpose()?);
        // SAFETY: the caller's contract.
        let values = unsafe { Value::list(values, count) }?;
        call!(monitor.event_with([event], key, stamp, values)).map(outcome)
    })
}

/// Begins monitoring now, in the initial state with every clock at zero. Until then events are ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_monitor_start(monitor: *mut MonitorHandle) -> Status {
    guard(|| call!(monitor.start()))
}

/// Freezes every clock, and ignores events. A deadline that has passed is still reported.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_monitor_pause(monitor: *mut MonitorHandle) -> Status {
    guard(|| call!(monitor.pause()))
}

/// Goes on after a pause, with the clocks where they were.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_monitor_resume(monitor: *mut MonitorHandle) -> Status {
    guard(|| call!(monitor.resume()))
}

/// Forgets any violation and every key, and begins afresh. If it was paused or stopped, it stays so.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_monitor_reset(monitor: *mut MonitorHandle) -> Status {
    guard(|| call!(monitor.reset()))
}

/// Ends monitoring. When it returns, every miss up to now has been queued, and none follows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_monitor_stop(monitor: *mut MonitorHandle) -> Status {
    guard(|| call!(monitor.stop()))
}

/// Sleeps until `instant_ns` on the runtime's clock, as a periodic loop does between its cycles. It first moves the
/// alarm past the next cycle, so a healthy loop never wakes the alarm thread. A signal does not end the sleep.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_monitor_sleep_until(monitor: *mut MonitorHandle, instant_ns: i64) -> Status {
    guard(|| {
        let until = instant(instant_ns)?;
        call!(monitor.sleep_until(until))
    })
}

/// Ends the instances of `key` and frees their places.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_monitor_release(monitor: *mut MonitorHandle, key: u64) -> Status {
    guard(|| call!(monitor.release(key)))
}

/// Returns an rtrv_verdict or an error. After a stop it is that of the run that ended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_monitor_verdict(monitor: *mut MonitorHandle) -> c_int {
    guard_number(|| {
        Ok(match call!(monitor.verdict())? {
            rust::Verdict::Ok => Verdict::Ok,
            rust::Verdict::Pending => Verdict::Pending,
            rust::Verdict::Incomplete => Verdict::Incomplete,
            rust::Verdict::Unwatched => Verdict::Unwatched,
            _ => Verdict::Violated,
        } as c_int)
    })
}

/// Gives how long silence may go on before it is a violation, or returns RTRV_NONE if there is no deadline.
/// With a null `key` it asks every instance.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_monitor_time_left(
    monitor: *mut MonitorHandle,
    key: Option<&u64>,
    left_ns: Option<&mut i64>,
) -> Status {
    guard(|| {
        let (key, left_ns) = (key.copied(), required(left_ns)?);
        *left_ns = duration_ns(Some(call!(monitor.time_left(key))?.ok_or(RTRV_NONE)?));
        Ok(())
    })
}

/// Returns an rtrv_acceptance or an error, and changes nothing. `key` and `window` may be null. Where there is
/// no window, both its ends are RTRV_NO_TIME.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_monitor_acceptance(
    monitor: *mut MonitorHandle,
    event: c_int,
    key: Option<&u64>,
    window: Option<&mut Window>,
) -> c_int {
    guard_number(|| {
        let (key, none) = (key.copied(), Window { from_ns: RTRV_NO_TIME, until_ns: RTRV_NO_TIME });
        let (answer, when) = match call!(monitor.acceptance([event], key))? {
            rust::Acceptance::Now(when) => (Acceptance::Now, when.into()),
            rust::Acceptance::Later(when) => (Acceptance::Later, when.into()),
            rust::Acceptance::Never => (Acceptance::Never, none),
            _ => (Acceptance::Unwatched, none),
        };
        if let Some(window) = window {
            *window = when;
        }
        Ok(answer as c_int)
    })
}

/// Makes a handle for the monitor's margins and flight recorder. Any thread may call this.
#[unsafe(no_mangle)]
pub extern "C" fn rtrv_observer_create(
    monitor: Option<&MonitorHandle>,
    observer: Option<&mut *mut ObserverHandle>,
) -> Status {
    create(observer, || Ok(required(monitor)?.observer.clone()))
}
