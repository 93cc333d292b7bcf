//! The parts of a run that `rtrv` plays itself, each in a process of its own: the built-in loads and the reaper.
//!
//! The loads use only files without a name, so they leave nothing behind however they end.

mod cpu;
mod disk;
mod memory;
mod reaper;
mod users;

use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rtrv_core::Duration;
use serde::{Deserialize, Serialize};

use super::log::nanos;
use super::scaling::StressFactor;

/// What the kernel, and so the log, calls the process of a built-in load.
pub(crate) const PROCESS_NAME: &std::ffi::CStr = c"rtrv-load";

/// A load that needs nothing installed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Builtin {
    /// Keeps CPUs busy.
    Cpu {
        /// One for each CPU, unless this is given.
        threads: Option<u32>,
        /// The part of its time that each one works.
        percent: u32,
    },
    /// Takes a share of the free memory, and keeps writing and checking it.
    Memory {
        /// It takes no more than this.
        most_bytes: Option<u64>,
    },
    /// Writes, syncs and checks a file, over and over.
    Disk {
        /// The file's size.
        bytes: u64,
    },
    /// Simulated users.
    Users {
        /// What they choose from. Without any, they edit and sort files.
        commands: Vec<Vec<String>>,
        /// Where every third user works.
        remote: Option<PathBuf>,
        /// One more than this ends the load.
        max_errors: u32,
    },
}

impl Builtin {
    /// Whether it could work in `directory`.
    pub(super) fn verify(&self, directory: &Path) -> io::Result<()> {
        match self {
            Self::Cpu { .. } => Ok(()),
            Self::Memory { .. } => memory::verify(),
            Self::Disk { bytes } => disk::verify(directory, *bytes),
            Self::Users { remote, .. } => users::verify(directory, remote.as_deref()),
        }
    }
}

/// The argument of `rtrv soak --part`, which only the same executable ever writes.
#[derive(Serialize, Deserialize)]
pub(super) enum Part {
    Load(Builtin, StressFactor, u64),
    Reaper(#[serde(with = "nanos")] Duration),
}

impl Part {
    pub(super) fn command(&self) -> io::Result<Command> {
        let mut command = own_command();
        command.arg("--part").arg(serde_json::to_string(self)?);
        Ok(command)
    }
}

/// `rtrv soak`, by a name that outlasts an upgrade in the middle of a run.
pub(super) fn own_command() -> Command {
    let mut command = Command::new("/proc/self/exe");
    command.arg0("rtrv").arg("soak");
    command
}

/// Plays the part that `argument` names. A load returns only with an error.
pub fn play(argument: &str) -> io::Result<()> {
    let name = nix::sys::prctl::set_name;
    match serde_json::from_str(argument)? {
        Part::Reaper(grace) => name(c"rtrv-reaper").map(|()| reaper::run(grace)).map_err(Into::into),
        Part::Load(load, factor, seed) => {
            name(PROCESS_NAME)?;
            match load {
                Builtin::Cpu { threads, percent } => {
                    cpu::run(threads.map_or_else(cpus, |n| n as usize), percent)
                }
                Builtin::Memory { most_bytes } => memory::run(factor, most_bytes),
                Builtin::Disk { bytes } => disk::run(bytes),
                Builtin::Users { commands, remote, max_errors } => {
                    users::run(factor.user_walk(cpus(), seed), seed, commands, remote, max_errors)
                }
            }
        }
    }
}

/// Within the affinity mask and the cgroup's quota.
fn cpus() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// A file without a name.
fn scratch_in(directory: &Path) -> io::Result<std::fs::File> {
    tempfile::tempfile_in(directory).map_err(|cause| {
        io::Error::other(format!("cannot write in {}: {}", directory.display(), cause.kind()))
    })
}
