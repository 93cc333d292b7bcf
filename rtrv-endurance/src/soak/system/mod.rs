//! What Linux says of the machine and its processes.

mod memory;
pub(crate) mod processes;

use std::path::Path;
use std::{fs, io};

use nix::libc::{AT_CLKTCK, AT_PAGESZ, c_ulong};
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::time::ClockId;
use nix::unistd::Pid;
use rtrv_core::{Duration, Instant};

pub use memory::Memory;

const THIS_THREAD: Pid = Pid::from_raw(0);

/// Empty if the file cannot be read, as when its process has gone.
pub(crate) fn text_of(path: impl AsRef<Path>) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

/// The first word after `label`, on the line that begins with that word.
pub(super) fn word_after<'t>(text: &'t str, label: &str) -> Option<&'t str> {
    text.lines()
        .map(str::split_whitespace)
        .find_map(|mut words| (words.next()? == label).then(|| words.next())?)
}

fn number_after(text: &str, label: &str) -> Option<u64> {
    word_after(text, label)?.parse().ok()
}

/// From a line such as `VmRSS: 12 kB`.
pub(crate) fn bytes_after(text: &str, label: &str) -> Option<u64> {
    number_after(text, label)?.checked_mul(1024)
}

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

fn auxiliary(key: c_ulong) -> Option<u64> {
    let bytes = fs::read("/proc/self/auxv").ok()?;
    let words: Vec<_> = bytes.as_chunks().0.iter().copied().map(usize::from_ne_bytes).collect();
    words.as_chunks().0.iter().find(|&&[own, _]| own == key as usize).map(|&[_, value]| value as u64)
}

pub(super) fn page_bytes() -> u64 {
    auxiliary(AT_PAGESZ).unwrap_or(4096)
}

/// The unit of the CPU times in /proc.
pub(super) fn ticks_per_second() -> u64 {
    auxiliary(AT_CLKTCK).unwrap_or(100)
}

pub(super) fn load_average() -> Option<f64> {
    text_of("/proc/loadavg").split(' ').next()?.parse().ok()
}

pub(super) fn kernel() -> String {
    text_of("/proc/sys/kernel/osrelease").trim().to_owned()
}

pub(super) fn hardware(cpus: usize) -> String {
    let info = text_of("/proc/cpuinfo");
    let field =
        |name| info.lines().filter_map(|line| line.split_once(':')).find(|(key, _)| key.trim() == name);
    let model = ["model name", "Model", "Hardware", "cpu"].into_iter().find_map(field);
    let gib = bytes_after(&text_of("/proc/meminfo"), "MemTotal:").unwrap_or(0).div_ceil(1 << 30);
    format!("{}, {cpus} CPUs, {gib} GiB", model.map_or(std::env::consts::ARCH, |(_, model)| model.trim()))
}

/// The CPUs that this thread may use.
pub fn allowed_cpus() -> io::Result<Vec<usize>> {
    let set = sched_getaffinity(THIS_THREAD)?;
    Ok((0..CpuSet::count()).filter(|&cpu| set.is_set(cpu) == Ok(true)).collect())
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
