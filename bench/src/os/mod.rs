//! Linux. This is the only module with `unsafe`.

mod calls;

use std::time::Duration;

use nix::errno::Errno;
use nix::libc;
use nix::sys::resource::{Resource, getrlimit};
use nix::sys::time::TimeSpec;
use nix::sys::timerfd::{self, Expiration, TimerFd, TimerFlags, TimerSetTimeFlags};
use nix::time::{ClockId, ClockNanosleepFlags, clock_gettime, clock_nanosleep};

pub(crate) use calls::with_call_count;

#[inline(always)]
fn read(clock: ClockId) -> u64 {
    let time = clock_gettime(clock).expect("a clock that every Linux has");
    time.tv_sec() as u64 * 1_000_000_000 + time.tv_nsec() as u64
}

/// Nanoseconds on CLOCK_MONOTONIC.
#[inline(always)]
pub(crate) fn now() -> u64 {
    read(ClockId::CLOCK_MONOTONIC)
}

/// The processor's cycle counter. Unlike a clock read, it warms nothing that an event needs.
#[inline(always)]
pub(crate) fn ticks() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has these instructions, and they touch no memory.
    unsafe {
        std::arch::x86_64::_mm_lfence();
        let ticks = std::arch::x86_64::_rdtsc();
        std::arch::x86_64::_mm_lfence();
        ticks
    }
    #[cfg(not(target_arch = "x86_64"))]
    now()
}

pub(crate) fn ticks_per_ns() -> f64 {
    let before = (now(), ticks());
    std::thread::sleep(Duration::from_millis(10));
    (ticks() - before.1) as f64 / (now() - before.0) as f64
}

pub(crate) fn sleep_until(instant: u64) {
    let time = TimeSpec::from_duration(Duration::from_nanos(instant));
    _ = clock_nanosleep(ClockId::CLOCK_MONOTONIC, ClockNanosleepFlags::TIMER_ABSTIME, &time);
}

/// The nanoseconds of CPU time that the process has had.
pub(crate) fn cpu_time() -> u64 {
    read(ClockId::CLOCK_PROCESS_CPUTIME_ID)
}

/// The nanoseconds of CPU time that the process's other threads have had.
pub(crate) fn cpu_time_of_others() -> u64 {
    let this_thread = read(ClockId::CLOCK_THREAD_CPUTIME_ID);
    cpu_time().saturating_sub(this_thread)
}

/// Runs the calling thread under SCHED_FIFO, or under SCHED_OTHER for 0. Either takes one system call.
pub(crate) fn set_priority(priority: u8) -> nix::Result<()> {
    let policy = if priority == 0 { libc::SCHED_OTHER } else { libc::SCHED_FIFO };
    let parameters = libc::c_int::from(priority);
    // SAFETY: the kernel's `sched_param` is one int, which outlives the call.
    Errno::result(unsafe { libc::syscall(libc::SYS_sched_setscheduler, 0, policy, &raw const parameters) })
        .map(drop)
}

/// Arguments for [`set_priority`]: `low` for the application, and `high` for alarms and shielding.
#[derive(Clone, Copy)]
pub(crate) struct Priorities {
    pub low: u8,
    pub high: u8,
}

impl Priorities {
    /// Takes the calling thread to the lower of the best pair that it may have.
    pub(crate) fn claim() -> Self {
        let limit = getrlimit(Resource::RLIMIT_RTPRIO).map_or(0, |(soft, _)| soft.min(90) as u8);
        let pairs = [90, limit].into_iter().filter(|&high| high > 1).map(|high| Self { low: high - 1, high });
        let mut granted = pairs.filter(|pair| set_priority(pair.high).and(set_priority(pair.low)).is_ok());
        granted.next().unwrap_or(Self { low: 0, high: 0 })
    }

    pub(crate) fn are_real_time(self) -> bool {
        self.high > 0
    }
}

/// A timerfd with absolute times on CLOCK_MONOTONIC.
pub(crate) struct Timer(TimerFd);

impl Timer {
    pub(crate) fn new() -> nix::Result<Self> {
        TimerFd::new(timerfd::ClockId::CLOCK_MONOTONIC, TimerFlags::TFD_CLOEXEC).map(Self)
    }

    pub(crate) fn set(&self, at: u64) -> nix::Result<()> {
        let expiration = Expiration::OneShot(TimeSpec::from_duration(Duration::from_nanos(at)));
        self.0.set(expiration, TimerSetTimeFlags::TFD_TIMER_ABSTIME)
    }

    pub(crate) fn wait(&self) -> nix::Result<()> {
        self.0.wait()
    }
}
