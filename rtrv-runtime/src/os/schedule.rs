//! The calling thread's policy, priority and CPUs.

use std::sync::OnceLock;

use nix::errno::Errno;
use nix::libc;
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::sys::resource::{Resource, getrlimit};
use nix::unistd::Pid;
use rtrv_core::Duration;

use crate::Error;

const THIS_THREAD: Pid = Pid::from_raw(0);

static LAUNCH_CPUS: OnceLock<CpuSet> = OnceLock::new();

/// Runs before `main`. Later, a thread that pinned itself cannot be told from a process confined by `taskset`.
#[used]
// SAFETY: the section holds pointers to C functions, and this one needs nothing that `main` sets up.
#[unsafe(link_section = ".init_array")]
static NOTE_LAUNCH_CPUS: extern "C" fn() = {
    extern "C" fn note() {
        _ = sched_getaffinity(THIS_THREAD).map(|cpus| LAUNCH_CPUS.get_or_init(|| cpus));
    }
    note
};

fn list(cpus: &CpuSet) -> Vec<usize> {
    (0..CpuSet::count()).filter(|&cpu| cpus.is_set(cpu) == Ok(true)).collect()
}

/// The CPUs that the process was given when it started.
pub(crate) fn launch_cpus() -> Vec<usize> {
    LAUNCH_CPUS.get().map(list).unwrap_or_default()
}

pub(crate) fn allowed_cpus() -> Result<Vec<usize>, Error> {
    sched_getaffinity(THIS_THREAD).map(|cpus| list(&cpus)).map_err(Error::system("read the CPU affinity"))
}

pub(crate) fn may_run_on(cpu: usize) -> bool {
    sched_getaffinity(THIS_THREAD).and_then(|cpus| cpus.is_set(cpu)) == Ok(true)
}

pub(crate) fn set_cpus(cpus: &[usize]) -> nix::Result<()> {
    set_cpus_of(THIS_THREAD.as_raw(), cpus)
}

pub(crate) fn set_cpus_of(task: i32, cpus: &[usize]) -> nix::Result<()> {
    let mut set = CpuSet::new();
    cpus.iter().try_for_each(|&cpu| set.set(cpu))?;
    sched_setaffinity(Pid::from_raw(task), &set)
}

pub(crate) fn pin_to_cpu(cpu: usize) -> Result<(), Error> {
    let pinned = set_cpus(&[cpu]).is_ok() && allowed_cpus()? == [cpu];
    pinned.then_some(()).ok_or(Error::CpuUnavailable(cpu))
}

fn parameters(priority: u8) -> libc::sched_param {
    // SAFETY: it holds only integers; some C libraries add fields to it.
    let mut parameters: libc::sched_param = unsafe { std::mem::zeroed() };
    parameters.sched_priority = priority.into();
    parameters
}

/// The policy in force, with its flag. The C library is passed by, since it may answer from a cache.
fn policy() -> libc::c_int {
    // SAFETY: it takes no pointer.
    unsafe { libc::syscall(libc::SYS_sched_getscheduler, 0) as libc::c_int }
}

/// It keeps SCHED_RESET_ON_FORK, which only a privileged thread may drop.
fn set_policy(new: libc::c_int, priority: u8) -> nix::Result<()> {
    let new = if resets_on_fork() { new | libc::SCHED_RESET_ON_FORK } else { new };
    // SAFETY: the thread is our own, and the parameters outlive the call.
    match unsafe { libc::pthread_setschedparam(libc::pthread_self(), new, &parameters(priority)) } {
        0 => Ok(()),
        refused => Err(Errno::from_raw(refused)),
    }
}

pub(super) fn resets_on_fork() -> bool {
    policy().max(0) & libc::SCHED_RESET_ON_FORK != 0
}

pub(crate) fn is_deadline_scheduled() -> bool {
    policy() & !libc::SCHED_RESET_ON_FORK == libc::SCHED_DEADLINE
}

/// Sheds the real-time policy and the pinning that this thread may have inherited.
pub(crate) fn become_ordinary() {
    // Lowering a priority needs no right.
    _ = set_policy(libc::SCHED_OTHER, 0);
    _ = set_cpus(&launch_cpus());
}

/// Has the threads and processes that this one starts begin at ordinary priority.
pub(crate) fn keep_priority_from_children() {
    _ = set_policy(policy() | libc::SCHED_RESET_ON_FORK, priority().unwrap_or(0));
}

pub(crate) fn set_priority(priority: u8) -> Result<(), Error> {
    Error::check("a SCHED_FIFO priority", priority.into(), 1, 99)?;
    set_policy(libc::SCHED_FIFO, priority).map_err(|cause| match cause {
        Errno::EPERM => Error::PriorityDenied(priority),
        other => Error::system("set SCHED_FIFO")(other),
    })
}

pub(crate) fn set_deadline(runtime: Duration, deadline: Duration, period: Duration) -> Result<(), Error> {
    let attributes = libc::sched_attr {
        size: size_of::<libc::sched_attr>() as u32,
        sched_policy: libc::SCHED_DEADLINE as u32,
        sched_flags: libc::SCHED_FLAG_RESET_ON_FORK as u64,
        sched_nice: 0,
        sched_priority: 0,
        sched_runtime: runtime.as_nanos(),
        sched_deadline: deadline.as_nanos(),
        sched_period: period.as_nanos(),
    };
    // SAFETY: the attributes outlive the call, and state their own size.
    let status = unsafe { libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0) };
    Errno::result(status).map(drop).map_err(|cause| match cause {
        Errno::EPERM => Error::DeadlineDenied,
        Errno::EINVAL => Error::Settings(
            "SCHED_DEADLINE needs 1024ns <= runtime <= deadline <= period, and a period from \
             kernel.sched_deadline_period_min_us to kernel.sched_deadline_period_max_us",
        ),
        Errno::EBUSY => Error::Settings(
            "the CPUs have too little time left for this SCHED_DEADLINE thread: ask for less runtime or a \
             longer period, or end another such thread",
        ),
        other => Error::system("set SCHED_DEADLINE")(other),
    })
}

/// Whether the process has the limit or the capability for a SCHED_FIFO priority. If that is denied all the same,
/// its control group has no real-time budget.
pub fn is_entitled_to(priority: u8) -> bool {
    const CAP_SYS_NICE: u64 = 1 << 23;
    let read = |path| std::fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let status = read("/proc/thread-self/status").unwrap_or_default();
    let capabilities =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("CapEff:\t")?, 16).ok());
    // In a user namespace, a capability gives no priority.
    let is_confined = read("/proc/self/uid_map").is_ok_and(|map| !map.contains("4294967295"));
    priority <= priority_limit() || (capabilities.unwrap_or(0) & CAP_SYS_NICE != 0 && !is_confined)
}

/// The real-time priority in force, if there is one.
pub(crate) fn priority() -> Option<u8> {
    let mut parameters = parameters(0);
    // SAFETY: the pointer is valid for a write. The C library is passed by, since it may answer from a cache.
    unsafe { libc::syscall(libc::SYS_sched_getparam, 0, &raw mut parameters) };
    u8::try_from(parameters.sched_priority).ok().filter(|&priority| priority > 0)
}

/// The highest priority that needs no capability.
pub(crate) fn priority_limit() -> u8 {
    getrlimit(Resource::RLIMIT_RTPRIO).map_or(0, |(soft, _)| soft.min(99) as u8)
}

/// Without a real-time priority, the kernel would otherwise let the thread's futex waits run 50 µs over.
pub(crate) fn shed_timer_slack() {
    _ = nix::sys::prctl::set_timerslack(1);
}
