//! The five steps of Carrozza et al., "Memory Leak Analysis of Mission-Critical Middleware", through the soak harness.
//!
//! A [`Setup`] is step 1. [`study()`] takes the others, and asks for each run that it needs. A [`Folder`] answers from
//! the log that it has, or else by a soak run, so a campaign goes on where it stopped.

mod folder;
mod probe;
mod run;
mod setup;
mod study;

use std::io;
use std::path::PathBuf;

pub use folder::Folder;
pub use run::{Indicator, Request, Run, Step};
pub use setup::{Combination, Factor, Setup};
pub use study::{Effect, Study, study};

/// Why a campaign does not go on. Every finished run is kept.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A line of the campaign's file is wrong.
    #[error("{}:{}: {}", .0.display(), .1, .2)]
    Setup(PathBuf, usize, String),
    /// A file cannot be read or written.
    #[error("{}: {}", .0.display(), .1)]
    File(PathBuf, io::Error),
    /// What a file holds is of no use.
    #[error("{}: {}", .0.display(), .1)]
    Unusable(PathBuf, String),
    /// The plan cannot be read or run.
    #[error(transparent)]
    Soak(#[from] crate::soak::Error),
    /// The user has stopped it.
    #[error("the campaign is unfinished: give the same command to go on")]
    Stopped,
}
