//! The options structs. They have no hidden padding, so a field added later was zero in every older caller.
//!
//! Enums and flags come in as `int`, since C can pass any value.

use std::ffi::{c_char, c_int};

use rtrv_runtime::{self as rust, Builder, Duration, Options, Runtime};

use crate::boundary::{cpu, duration, path, priority};
use crate::status::Result;
use crate::status::Status::RTRV_ERROR_INVALID;

/// What runs the alarm side.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Driver {
    /// The runtime's own SCHED_FIFO thread.
    Thread = 0,
    /// The application's event loop: see rtrv_runtime_descriptor.
    Descriptor = 1,
    /// Made-up time, for tests: see rtrv_runtime_advance. Of the other options only the queue capacity applies.
    Manual = 2,
}

/// What the alarm side sleeps on.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alarm {
    /// A timerfd, but a futex for the alarm thread on PREEMPT_RT. A manual clock has this in force.
    Default = 0,
    Timerfd = 1,
    Futex = 2,
}

/// How the alarm side learns of a new deadline. Verdicts are the same in every case.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arming {
    /// Poll if a period is given. Otherwise lazy, unless the alarm and the caller are confined to one CPU.
    Default = 0,
    /// An event enters the kernel only if the alarm side would sleep through its deadline.
    Lazy = 1,
    /// An event that changes its deadline sets a timerfd.
    Eager = 2,
    /// An event never enters the kernel, and a report can be up to one period late.
    Poll = 3,
}

/// What a monitor does after a violation.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum Recovery {
    /// Stay silent until it is reset.
    Latch = 0,
    /// Start again: at once after a bad event, and at its next event after a missed deadline.
    Restart = 1,
}

/// Zero it, then set what you need.
#[repr(C)]
#[derive(Default)]
pub struct RuntimeOptions {
    /// An rtrv_driver.
    pub driver: c_int,
    /// The alarm thread's SCHED_FIFO priority, from 1 to 99. Zero means 90.
    pub priority: c_int,
    /// Whether to run on if the priority is denied, which is otherwise an error.
    pub allow_degraded: c_int,
    /// Whether to pin the alarm thread to `cpu`. A `cpu` other than 0 implies it.
    pub pin: c_int,
    pub cpu: c_int,
    /// An rtrv_alarm.
    pub alarm: c_int,
    /// An rtrv_arming.
    pub arming: c_int,
    /// How many unread violations are kept, and as many warnings: up to 1,048,576. Zero means 256.
    pub queue_capacity: u32,
    /// For RTRV_ARMING_POLL: from 50 us to 10 s.
    pub poll_period_ns: i64,
    /// How long before a deadline the alarm thread wakes and spins: from 1 us to 10 ms. It needs a `cpu`.
    pub spin_ns: i64,
}

/// Zero it, then set what you need.
#[repr(C)]
#[derive(Default)]
pub struct MonitorOptions {
    /// An rtrv_recovery.
    pub recovery: c_int,
    /// Whether several threads may use the monitor at once, under a priority-inheritance lock.
    pub shared: c_int,
    /// Whether to count accepted events and measure their slack.
    pub margins: c_int,
    /// How many records the flight recorder keeps at least: up to 12,582,912.
    pub record: u32,
    /// How long an event may take from its stamp to rtrv_monitor_event_at. Alarms wait that long.
    pub grace_ns: i64,
    /// Where an ordinary thread saves the flight recorder after a violation. It turns the recorder on.
    pub save_on_violation: *const c_char,
    /// Leave it null.
    pub reserved: *const c_char,
}

const _: () = assert!(size_of::<RuntimeOptions>() == 48);
const _: () = assert!(size_of::<MonitorOptions>() == 24 + 2 * size_of::<usize>());

/// The variant that has the number `value`, among all of an enum's in order.
fn choose<T: Copy>(name: &str, value: c_int, variants: &[T]) -> Result<T> {
    let found = usize::try_from(value).ok().and_then(|index| variants.get(index).copied());
    found.ok_or_else(|| {
        RTRV_ERROR_INVALID.because(format_args!("`{name}` is {value}, which is no rtrv_{name}"))
    })
}

impl RuntimeOptions {
    pub(crate) fn driver(&self) -> Result<Driver> {
        choose("driver", self.driver, &[Driver::Thread, Driver::Descriptor, Driver::Manual])
    }

    pub(crate) fn builder(&self) -> Result<Builder> {
        let mut builder = Runtime::builder().allow_degraded(self.allow_degraded != 0);
        if self.priority != 0 {
            builder = builder.priority(priority(self.priority)?);
        }
        if self.pin != 0 || self.cpu != 0 {
            builder = builder.cpu(cpu(self.cpu)?);
        }
        if self.queue_capacity != 0 {
            builder = builder.queue_capacity(self.queue_capacity as usize);
        }
        if self.spin_ns != 0 {
            builder = builder.spin(duration(self.spin_ns)?);
        }
        if let Some(arming) = self.arming()? {
            builder = builder.arming(arming);
        }
        Ok(match choose("alarm", self.alarm, &[Alarm::Default, Alarm::Timerfd, Alarm::Futex])? {
            Alarm::Default => builder,
            Alarm::Timerfd => builder.alarm(rust::Alarm::Timerfd),
            Alarm::Futex => builder.alarm(rust::Alarm::Futex),
        })
    }

    fn arming(&self) -> Result<Option<rust::Arming>> {
        let arming =
            choose("arming", self.arming, &[Arming::Default, Arming::Lazy, Arming::Eager, Arming::Poll])?;
        match (arming, duration(self.poll_period_ns)?) {
            (Arming::Default, Duration::ZERO) => Ok(None),
            (Arming::Lazy, Duration::ZERO) => Ok(Some(rust::Arming::Lazy)),
            (Arming::Eager, Duration::ZERO) => Ok(Some(rust::Arming::Eager)),
            (Arming::Default | Arming::Poll, period) => Ok(Some(rust::Arming::Poll(period))),
            _ => Err(RTRV_ERROR_INVALID.because("`poll_period_ns` goes only with RTRV_ARMING_POLL")),
        }
    }
}

impl MonitorOptions {
    /// `save_on_violation` must be null or a string.
    pub(crate) unsafe fn options(&self) -> Result<Options> {
        if !self.reserved.is_null() {
            return Err(RTRV_ERROR_INVALID.because("`reserved` is set: zero the options first"));
        }
        let recovery = match choose("recovery", self.recovery, &[Recovery::Latch, Recovery::Restart])? {
            Recovery::Latch => rust::Recovery::Latch,
            Recovery::Restart => rust::Recovery::Restart,
        };
        let options = Options::default()
            .recovery(recovery)
            .grace(duration(self.grace_ns)?)
            .margins(self.margins != 0)
            .record(self.record as usize);
        // SAFETY: the caller's contract.
        Ok(match unsafe { path(self.save_on_violation) } {
            Ok(path) => options.save_on_violation(path),
            Err(_) => options,
        })
    }
}
