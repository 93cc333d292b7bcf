//! The clocks of a run, and the CPUs that its programs start on.

use std::io;

use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::time::ClockId;
use nix::unistd::Pid;
use rtrv_core::{Duration, Instant};

const THIS_THREAD: Pid = Pid::from_raw(0);

fn clock(id: ClockId) -> Duration {
    id.now().map_or(Duration::ZERO, |time| std::time::Duration::from(time).into())
}

/// On the clock that dates violations.
pub(super) fn now() -> Instant {
    Instant::ZERO + clock(ClockId::CLOCK_MONOTONIC)
}

pub(super) fn wall_clock() -> Duration {
    clock(ClockId::CLOCK_REALTIME)
}

pub(super) fn uptime() -> Duration {
    clock(ClockId::CLOCK_BOOTTIME)
}

/// A process that `start` makes inherits these CPUs, from its first instruction.
pub(super) fn on_cpus<T>(cpus: Option<&[usize]>, start: impl FnOnce() -> T) -> io::Result<T> {
    let Some(cpus) = cpus else { return Ok(start()) };
    let (before, mut set) = (sched_getaffinity(THIS_THREAD)?, CpuSet::new());
    cpus.iter().try_for_each(|&cpu| set.set(cpu))?;
    sched_setaffinity(THIS_THREAD, &set)?;
    let started = start();
    // It fails only if all those CPUs have gone offline, and what was started must not be lost.
    _ = sched_setaffinity(THIS_THREAD, &before);
    Ok(started)
}
