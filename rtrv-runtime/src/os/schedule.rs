//! The calling thread's priority, CPUs and signal mask.

use std::sync::OnceLock;

use nix::errno::Errno;
use nix::libc;
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::sys::resource::{Resource, getrlimit};
use nix::sys::signal::{SigSet, SigmaskHow};
use nix::unistd::Pid;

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

pub(crate) fn set_cpus(cpus: &[usize]) -> nix::Result<()> {
    let mut set = CpuSet::new();
    cpus.iter().try_for_each(|&cpu| set.set(cpu))?;
    sched_setaffinity(THIS_THREAD, &set)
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

/// Sheds the real-time policy and the pinning that this thread may have inherited.
pub(crate) fn become_ordinary() {
    // SAFETY: the thread is our own, and the parameters outlive the call. Lowering a priority needs no right.
    unsafe { libc::pthread_setschedparam(libc::pthread_self(), libc::SCHED_OTHER, &parameters(0)) };
    _ = set_cpus(&launch_cpus());
}

pub(crate) fn set_priority(priority: u8) -> Result<(), Error> {
    Error::check("a SCHED_FIFO priority", priority.into(), 1, 99)?;
    // SAFETY: the thread is our own, and the parameters outlive the call.
    match unsafe {
        libc::pthread_setschedparam(libc::pthread_self(), libc::SCHED_FIFO, &parameters(priority))
    } {
        0 => Ok(()),
        libc::EPERM => Err(Error::PriorityDenied(priority)),
        other => Err(Error::system("set SCHED_FIFO")(Errno::from_raw(other))),
    }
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

/// Runs `action` with every signal blocked. A thread that it spawns is born that way.
pub(crate) fn without_signals<R>(action: impl FnOnce() -> R) -> Result<R, Error> {
    let before =
        SigSet::all().thread_swap_mask(SigmaskHow::SIG_SETMASK).map_err(Error::system("block signals"))?;
    let result = action();
    // This fails only for a mask that is invalid, and the kernel gave us this one.
    _ = before.thread_set_mask();
    Ok(result)
}
