//! Who watches the process from outside: `rtrv supervise`, and systemd's watchdog.

use std::ffi::c_int;

use rtrv_runtime::{self as rust, Watchdog};

use crate::boundary::{create, destroy, duration_ns, required};
use crate::runtime::RuntimeHandle;
use crate::spec::Tables;
use crate::status::Status::{self, RTRV_NONE};
use crate::status::{guard, guard_number};

/// Whether `rtrv supervise` watches this process.
#[repr(C)]
pub enum Supervision {
    /// It was not started under a supervisor.
    None = 0,
    Attached = 1,
    /// Its supervisor has died, or cannot be reached. Its own alarms go on.
    Lost = 2,
}

/// Feeds systemd's watchdog until it is destroyed.
pub struct WatchdogHandle {
    watchdog: Watchdog,
    _tables: Tables,
}

/// Returns an rtrv_supervision or an error. Under a supervisor it makes a system call.
#[unsafe(no_mangle)]
pub extern "C" fn rtrv_runtime_supervision(runtime: Option<&RuntimeHandle>) -> c_int {
    guard_number(|| {
        Ok(match required(runtime)?.runtime.supervision() {
            rust::Supervision::None => Supervision::None,
            rust::Supervision::Attached => Supervision::Attached,
            _ => Supervision::Lost,
        } as c_int)
    })
}

/// Feeds systemd's watchdog from an ordinary thread, but only while every contract holds.
/// It gives null and returns RTRV_NONE unless NOTIFY_SOCKET and WATCHDOG_USEC ask this process for that.
#[unsafe(no_mangle)]
pub extern "C" fn rtrv_runtime_feed_watchdog(
    runtime: Option<&RuntimeHandle>,
    watchdog: Option<&mut *mut WatchdogHandle>,
) -> Status {
    create(watchdog, || {
        let RuntimeHandle { runtime, tables, .. } = required(runtime)?;
        Ok(WatchdogHandle { watchdog: runtime.feed_watchdog()?.ok_or(RTRV_NONE)?, _tables: tables.clone() })
    })
}

/// Gives how long systemd waits for a feeding.
#[unsafe(no_mangle)]
pub extern "C" fn rtrv_watchdog_period(
    watchdog: Option<&WatchdogHandle>,
    period_ns: Option<&mut i64>,
) -> Status {
    guard(|| {
        *required(period_ns)? = duration_ns(Some(required(watchdog)?.watchdog.period()));
        Ok(())
    })
}

/// Stops the feeding.
#[unsafe(no_mangle)]
pub extern "C" fn rtrv_watchdog_destroy(watchdog: Option<Box<WatchdogHandle>>) {
    destroy(watchdog);
}
