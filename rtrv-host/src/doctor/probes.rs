//! What files cannot tell, and has to be tried.

use std::hint::black_box;
use std::os::unix::process::parent_id;
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::time::TimeSpec;
use nix::time::{ClockId, ClockNanosleepFlags, clock_nanosleep};
use rtrv_runtime::Error;

use crate::files::{Known, Unknown};

/// The runtime's default for its alarm thread.
pub(super) const ALARM_PRIORITY: u8 = 90;
const SLEEP: Duration = Duration::from_millis(1);
const MEASURING_TIME: Duration = Duration::from_secs(1);

/// How late a thread woke from a timed sleep.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct WakeUp {
    /// The number of sleeps.
    pub samples: usize,
    /// The median delay.
    pub median: Duration,
    /// The 99th percentile.
    pub p99: Duration,
    /// The longest delay.
    pub max: Duration,
}

impl WakeUp {
    pub(super) fn of(mut delays: Vec<Duration>) -> Self {
        delays.sort_unstable();
        let percentile = |percent: usize| delays[(delays.len() * percent).div_ceil(100) - 1];
        Self { samples: delays.len(), median: percentile(50), p99: percentile(99), max: percentile(100) }
    }
}

pub(super) struct Probes {
    pub is_preempt_rt: bool,
    /// The highest SCHED_FIFO priority that was granted, up to the alarm thread's.
    pub priority: Known<Option<u8>>,
    pub wake_up: Known<WakeUp>,
    pub clock_read: Duration,
    /// The cost of a system call that does next to nothing.
    pub system_call: Duration,
}

impl Probes {
    pub(super) fn run() -> Self {
        let (mut clock_read, mut system_call) = (Duration::MAX, Duration::MAX);
        for _ in 0..50 {
            clock_read = clock_read.min(cost(Instant::now));
            system_call = system_call.min(cost(parent_id));
        }
        // The priority ends with this thread, which only sleeps.
        let probe = thread::Builder::new().spawn(|| (raise_priority(), measure_wake_up()));
        let (priority, wake_up) = match probe {
            Ok(probe) => probe.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(error) => {
                let reason = Unknown(format!("cannot start a thread: {error}"));
                (Err(reason.clone()), Err(reason))
            }
        };
        Self { is_preempt_rt: crate::machine::is_preempt_rt(), priority, wake_up, clock_read, system_call }
    }
}

fn cost<T>(action: impl Fn() -> T) -> Duration {
    const CALLS: u32 = 200;
    let start = Instant::now();
    (0..CALLS).for_each(|_| _ = black_box(action()));
    start.elapsed() / CALLS
}

fn raise_priority() -> Known<Option<u8>> {
    for priority in (1..=ALARM_PRIORITY).rev() {
        match rtrv_runtime::thread::set_priority(priority) {
            Ok(()) => return Ok(Some(priority)),
            Err(Error::PriorityDenied(_)) => {}
            Err(error) => return Err(Unknown(error.to_string())),
        }
    }
    Ok(None)
}

fn measure_wake_up() -> Known<WakeUp> {
    sleep_repeatedly().map(WakeUp::of).map_err(|error| Unknown(format!("cannot sleep: {error}")))
}

/// The delay of each sleep. There is at least one. On PREEMPT_RT a timerfd would be slower than the alarms are.
fn sleep_repeatedly() -> nix::Result<Vec<Duration>> {
    let now = || ClockId::CLOCK_MONOTONIC.now().map(Duration::from);
    nix::sys::prctl::set_timerslack(1)?;
    let (mut delays, end) = (Vec::new(), now()? + MEASURING_TIME);
    loop {
        let due = now()? + SLEEP;
        clock_nanosleep(
            ClockId::CLOCK_MONOTONIC,
            ClockNanosleepFlags::TIMER_ABSTIME,
            &TimeSpec::from_duration(due),
        )?;
        let woke = now()?;
        delays.push(woke.saturating_sub(due));
        if woke >= end {
            return Ok(delays);
        }
    }
}
