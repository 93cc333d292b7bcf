//! Why there is no report.

/// Why a measurement could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The runtime refused a setting, such as a CPU.
    #[error(transparent)]
    Runtime(#[from] rtrv_runtime::Error),
    /// A system call failed.
    #[error("a system call failed: {0}")]
    System(#[from] nix::Error),
    /// The kernel does not list the allowed CPUs, or refuses one of them.
    #[error("cannot keep the measuring thread on one of the allowed CPUs")]
    NoCpu,
    /// There is nothing to time.
    #[error("the spec accepts no event from its start, so there is nothing to measure")]
    NoEvents,
    /// A trial waited for its violation in vain.
    #[error("a violation was not reported within 5 s")]
    NoAlarm,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;
