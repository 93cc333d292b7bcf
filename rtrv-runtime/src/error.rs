//! What can go wrong while setting up. Once a monitor exists, nothing returns an error.

use std::path::PathBuf;
use std::{fmt, io};

use rtrv_core::TableError;

/// Why a runtime, a monitor or a thread could not be set up. Its text names the remedy.
#[non_exhaustive]
pub enum Error {
    /// The bytes are not a usable table.
    Table(TableError),
    /// The file could not be read, or is not a usable table.
    File(PathBuf, io::Error),
    /// The process may not use SCHED_FIFO at this priority.
    PriorityDenied(u8),
    /// The thread may not use SCHED_DEADLINE.
    DeadlineDenied,
    /// The thread may not run on this CPU.
    CpuUnavailable(usize),
    /// The process may not lock as much memory as it has mapped.
    MemoryLockDenied,
    /// A setting is outside its range.
    #[non_exhaustive]
    OutOfRange {
        /// What was set.
        setting: &'static str,
        /// What it was set to.
        value: usize,
        /// The least that it may be.
        least: usize,
        /// The most that it may be.
        most: usize,
    },
    /// The settings contradict each other, or a time is outside its range.
    Settings(&'static str),
    /// The runtime was made before a fork, and this is the child.
    Inherited,
    /// The system refused the named operation.
    System(&'static str, io::Error),
}

impl Error {
    pub(crate) fn system<E: Into<io::Error>>(operation: &'static str) -> impl Fn(E) -> Self {
        move |cause| Self::System(operation, cause.into())
    }

    pub(crate) fn check(setting: &'static str, value: usize, least: usize, most: usize) -> Result<(), Self> {
        (least..=most).contains(&value).then_some(()).ok_or(Self::OutOfRange { setting, value, least, most })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Table(cause) => cause.fmt(f),
            Self::File(path, cause) => write!(f, "{}: {cause}", path.display()),
            Self::PriorityDenied(priority) if crate::os::is_entitled_to(*priority) => write!(
                f,
                "SCHED_FIFO priority {priority} is not permitted, though the process has the right: its control \
                 group has no real-time budget. Raise cpu.rt_runtime_us in the group and its ancestors \
                 (--cpu-rt-runtime for a container), or leave the group; a runtime built with \
                 `allow_degraded(true)` runs without it"
            ),
            Self::PriorityDenied(priority) => write!(
                f,
                "SCHED_FIFO priority {priority} is not permitted: grant CAP_SYS_NICE, or raise RLIMIT_RTPRIO \
                 to {priority} (`rtprio` in /etc/security/limits.conf, LimitRTPRIO= in a systemd unit, \
                 --ulimit rtprio={priority} for a container); a runtime built with `allow_degraded(true)` \
                 runs without it"
            ),
            Self::DeadlineDenied => f.write_str(
                "SCHED_DEADLINE is not permitted: grant CAP_SYS_NICE (AmbientCapabilities= in a systemd unit, \
                 --cap-add for a container), and leave the thread all the CPUs of its cpuset partition",
            ),
            Self::CpuUnavailable(cpu) => write!(
                f,
                "CPU {cpu} is not available: choose one that is online and in this process's cpuset \
                 (see `lscpu` and /sys/fs/cgroup/cpuset.cpus.effective)"
            ),
            Self::MemoryLockDenied => f.write_str(
                "locking memory is not permitted: grant CAP_IPC_LOCK, or raise RLIMIT_MEMLOCK (`memlock` in \
                 /etc/security/limits.conf, LimitMEMLOCK= in a systemd unit, --ulimit memlock=-1 for a \
                 container)",
            ),
            Self::OutOfRange { setting, value, least, most } => {
                write!(f, "{setting} must be from {least} to {most}, not {value}")
            }
            Self::Settings(text) => f.write_str(text),
            Self::Inherited => {
                f.write_str("this runtime belongs to the parent process: build a new one after the fork")
            }
            Self::System(operation, cause) => write!(f, "cannot {operation}: {cause}"),
        }
    }
}

/// The same as `Display`, so that `?` in `main` shows the remedy.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

impl From<TableError> for Error {
    fn from(cause: TableError) -> Self {
        Self::Table(cause)
    }
}
