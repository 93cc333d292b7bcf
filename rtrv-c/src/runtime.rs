//! Making a runtime, and asking what is in force.

use std::ffi::c_int;
use std::os::fd::AsRawFd;
use std::sync::{Arc, Mutex};

use rtrv_runtime::{self as rust, Descriptor, ManualClock, Runtime};

use crate::boundary::{create, destroy, duration_ns, fill, instant_ns, read_options, required};
use crate::options::{Alarm, Arming, Driver, RuntimeOptions};
use crate::spec::Tables;
use crate::status::Status::{self, RTRV_NONE};
use crate::status::guard;

/// The alarm side for any number of monitors, and the queues of their reports. Any thread may use it.
pub struct RuntimeHandle {
    pub(crate) runtime: Runtime,
    pub(crate) drive: Drive,
    pub(crate) tables: Tables,
}

/// What the application drives the alarm side with.
#[derive(Clone)]
pub(crate) enum Drive {
    Thread,
    Descriptor(c_int, Arc<Mutex<Descriptor>>),
    Manual(ManualClock),
}

impl Drop for RuntimeHandle {
    fn drop(&mut self) {
        // Monitors may keep the runtime going, and no handle would be left to end the handler with.
        self.runtime.clear_handler();
    }
}

/// What is in force, and the runtime's counters.
#[repr(C)]
pub struct RuntimeInfo {
    pub driver: Driver,
    pub alarm: Alarm,
    pub arming: Arming,
    /// The alarm thread's real-time priority, or 0.
    pub priority: c_int,
    /// RTRV_NO_TIME unless it polls.
    pub poll_period_ns: i64,
    /// RTRV_NO_TIME unless it spins.
    pub spin_ns: i64,
    /// How many violations have found their queue full.
    pub dropped_violations: u64,
    /// How many warnings have found their queue full.
    pub dropped_warnings: u64,
    /// Whether the alarm thread runs without the priority that was asked for.
    pub degraded: bool,
    /// Whether this is the child of a fork, where the runtime raises no alarms.
    pub inherited: bool,
}

impl RuntimeInfo {
    fn of(RuntimeHandle { runtime, drive, .. }: &RuntimeHandle) -> Self {
        let (arming, poll_period) = match runtime.arming() {
            rust::Arming::Eager => (Arming::Eager, None),
            rust::Arming::Poll(period) => (Arming::Poll, Some(period)),
            _ => (Arming::Lazy, None),
        };
        Self {
            driver: match drive {
                Drive::Thread => Driver::Thread,
                Drive::Descriptor(..) => Driver::Descriptor,
                Drive::Manual(_) => Driver::Manual,
            },
            alarm: match runtime.alarm() {
                Some(rust::Alarm::Timerfd) => Alarm::Timerfd,
                Some(rust::Alarm::Futex) => Alarm::Futex,
                _ => Alarm::Default,
            },
            arming,
            priority: runtime.priority().map_or(0, c_int::from),
            poll_period_ns: duration_ns(poll_period),
            spin_ns: duration_ns(runtime.spin()),
            dropped_violations: runtime.dropped_violations(),
            dropped_warnings: runtime.dropped_warnings(),
            degraded: runtime.is_degraded(),
            inherited: runtime.is_inherited(),
        }
    }
}

/// Makes a runtime. Null options are the defaults, which need the right to use SCHED_FIFO.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_runtime_create_sized(
    options: *const RuntimeOptions,
    size: usize,
    runtime: Option<&mut *mut RuntimeHandle>,
) -> Status {
    create(runtime, || {
        // SAFETY: the caller's contract, and the struct holds only integers.
        let options = unsafe { read_options(options, size) }?;
        let builder = options.builder()?;
        let (runtime, drive) = match options.driver()? {
            Driver::Thread => (builder.build()?, Drive::Thread),
            Driver::Descriptor => {
                let (runtime, descriptor) = builder.build_descriptor()?;
                (runtime, Drive::Descriptor(descriptor.as_raw_fd(), Arc::new(Mutex::new(descriptor))))
            }
            Driver::Manual => {
                builder.build_manual().map(|(runtime, clock)| (runtime, Drive::Manual(clock)))?
            }
        };
        Ok(RuntimeHandle { runtime, drive, tables: Tables::default() })
    })
}

/// Ends the handler and gives up the handle. The alarm thread ends with the last of the runtime's monitors.
#[unsafe(no_mangle)]
pub extern "C" fn rtrv_runtime_destroy(runtime: Option<Box<RuntimeHandle>>) {
    destroy(runtime);
}

/// Gives what is in force.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_runtime_get_info_sized(
    runtime: Option<&RuntimeHandle>,
    info: *mut RuntimeInfo,
    size: usize,
) -> Status {
    // SAFETY: the caller's contract.
    guard(|| unsafe { fill(info, size, || required(runtime).map(RuntimeInfo::of)) })
}

/// Gives one of the CPUs that the alarm thread may run on, from index 0; RTRV_NONE after the last.
#[unsafe(no_mangle)]
pub extern "C" fn rtrv_runtime_cpu(
    runtime: Option<&RuntimeHandle>,
    index: usize,
    cpu: Option<&mut c_int>,
) -> Status {
    guard(|| {
        let cpu = required(cpu)?;
        *cpu = *required(runtime)?.runtime.cpus().get(index).ok_or(RTRV_NONE)? as c_int;
        Ok(())
    })
}

/// Gives the time on the clock that dates events and reports: CLOCK_MONOTONIC, or the manual clock.
#[unsafe(no_mangle)]
pub extern "C" fn rtrv_runtime_now(runtime: Option<&RuntimeHandle>, now_ns: Option<&mut i64>) -> Status {
    guard(|| {
        *required(now_ns)? = instant_ns(required(runtime)?.runtime.now());
        Ok(())
    })
}

/// Gives the instant on the runtime's clock of a wall-clock stamp, in nanoseconds since 1970, for a field of type
/// `instant`.
#[unsafe(no_mangle)]
pub extern "C" fn rtrv_runtime_instant_of(
    runtime: Option<&RuntimeHandle>,
    wall_ns: i64,
    instant_out_ns: Option<&mut i64>,
) -> Status {
    guard(|| {
        let stamp = std::time::UNIX_EPOCH
            + std::time::Duration::from_nanos(crate::boundary::instant(wall_ns)?.as_nanos());
        *required(instant_out_ns)? = instant_ns(required(runtime)?.runtime.instant_of(stamp));
        Ok(())
    })
}
