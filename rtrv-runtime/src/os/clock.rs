//! The monotonic clock.

use std::mem::MaybeUninit;

use nix::libc;
use nix::sys::time::TimeSpec;
use rtrv_core::Instant;

const SECOND: u64 = 1_000_000_000;

/// Reads CLOCK_MONOTONIC, which takes no system call on a usual clock source.
#[inline(always)]
pub(crate) fn now() -> Instant {
    let mut time = MaybeUninit::<libc::timespec>::zeroed();
    // SAFETY: the pointer is valid for a write, and a timespec is valid whether written or still zero.
    let time = unsafe {
        libc::clock_gettime(libc::CLOCK_MONOTONIC, time.as_mut_ptr());
        time.assume_init()
    };
    // Cut to 272 years, the sum is known to be a valid instant and needs no check.
    let seconds = time.tv_sec as u64 % (1 << 33);
    Instant::from_nanos(seconds * SECOND + u64::from(time.tv_nsec as u32))
}

/// Cut at 68 years, which a 32-bit `time_t` can hold.
pub(super) fn timespec(nanos: u64) -> TimeSpec {
    TimeSpec::from_duration(std::time::Duration::from_nanos(nanos.min(i32::MAX as u64 * SECOND)))
}

/// A signal does not end it.
pub(crate) fn sleep_until(instant: Instant) {
    use nix::time::{ClockId, ClockNanosleepFlags as Flags, clock_nanosleep};
    let time = timespec(instant.as_nanos());
    while clock_nanosleep(ClockId::CLOCK_MONOTONIC, Flags::TIMER_ABSTIME, &time)
        == Err(nix::errno::Errno::EINTR)
    {}
}
