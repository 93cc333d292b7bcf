//! Why a run cannot begin or go on.

use std::io;
use std::path::PathBuf;

/// Why a run cannot begin or go on. Nothing is left running.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A line of a plan is wrong.
    #[error("{}:{}: {}", .0.display(), .1, .2)]
    Plan(PathBuf, usize, String),
    /// A file cannot be read or written.
    #[error("{}: {}", .0.display(), .1)]
    File(PathBuf, io::Error),
    /// The plan cannot be carried out here.
    #[error("{0}")]
    Refused(String),
    /// The application could not be started under supervision.
    #[error(transparent)]
    Supervisor(#[from] rtrv_supervisor::Error),
    /// The system refused a thread, a process or a signal handler.
    #[error("cannot set the run up: {0}")]
    System(#[from] io::Error),
}
