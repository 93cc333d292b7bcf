//! A plan: the application, the loads and their timetable.

mod resolve;
mod syntax;
mod values;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rtrv_core::Duration;
use serde::Serialize;

pub use self::values::Scale;
pub(crate) use self::values::{CommandLine, Size, Time};
use super::Error;
use super::groups::Group;
use super::loads::Builtin;
use super::scaling::StressFactor;
use super::timetable::Timetable;

const LARGEST_FILE: u64 = 1 << 20;

/// A plan that has been read and checked.
#[derive(Clone, Debug)]
pub struct Plan {
    /// Its file, as it was given.
    pub path: PathBuf,
    /// That file's folder, absolute. The plan's paths begin there.
    pub folder: PathBuf,
    /// The application under test.
    pub app: Program,
    /// The application's CPU group.
    pub app_group: Option<usize>,
    /// The loads.
    pub loads: Vec<Program>,
    /// When they run.
    pub timetable: Timetable,
    /// The CPU groups.
    pub groups: Vec<Group>,
    /// The time between heartbeats.
    pub heartbeat: Duration,
    /// How long a run lasts. Without one, it lasts until it is stopped.
    pub goal: Option<Duration>,
    /// The time from SIGTERM to SIGKILL.
    pub grace: Duration,
    /// Sizes the memory load and the simulated users.
    pub stress_factor: StressFactor,
    /// Seeds the simulated users.
    pub seed: u64,
    /// Whether the first violation ends the run.
    pub stop_at_violation: bool,
}

/// The application or a load.
#[derive(Clone, Debug, Serialize)]
pub struct Program {
    /// Its name in the log.
    pub name: String,
    /// What is run.
    pub work: Work,
    /// A command that must succeed before the run begins.
    pub verify: Option<Vec<String>>,
    /// Where it runs, from the plan's folder.
    pub directory: Option<PathBuf>,
    /// Added to its environment.
    pub env: BTreeMap<String, String>,
    /// Where the plan defines it.
    #[serde(skip)]
    pub line: usize,
}

/// What a [`Program`] runs.
#[derive(Clone, Debug, Serialize)]
pub enum Work {
    /// A program and its arguments. The list is not empty.
    Command(Vec<OsString>),
    /// The `ExecTest` of its directory, which may also have a `Verify`.
    Test,
    /// A load that `rtrv` has in it.
    Builtin(Builtin),
    /// The application that `rtrv` has in it: a loop whose ticks must be at most `limit` apart.
    #[serde(skip)]
    Loop {
        /// The time from one tick to the next.
        period: Duration,
        /// The longest that is allowed.
        limit: Duration,
    },
}

impl Plan {
    /// Reads a plan. A `scale` replaces the plan's own.
    pub fn open(path: &Path, scale: Option<Scale>) -> Result<Self, Error> {
        let read = || {
            let mut bytes = Vec::new();
            if File::open(path)?.take(LARGEST_FILE + 1).read_to_end(&mut bytes)? as u64 > LARGEST_FILE {
                return Err(io::Error::other("a plan is at most 1 MiB"));
            }
            String::from_utf8(bytes).map_err(|_| io::Error::other("a plan is UTF-8 text, and this is not"))
        };
        Self::parse(path, &read().map_err(|cause| Error::File(path.to_owned(), cause))?, scale)
    }

    /// Reads the text of the plan at `path`.
    pub fn parse(path: &Path, text: &str, scale: Option<Scale>) -> Result<Self, Error> {
        resolve::plan(path, text, scale)
    }

    /// Equal for plans with the same loads, timetable and groups. The application is left out, since builds of it
    /// are what is compared.
    pub fn fingerprint(&self) -> String {
        let loads = serde_json::to_vec(&(&self.loads, &self.timetable, &self.groups, self.app_group));
        format!("{:016x}", crc::Crc::<u64>::new(&crc::CRC_64_XZ).checksum(&loads.unwrap_or_default()))
    }

    pub(super) fn fault(&self, program: &Program, cause: impl std::fmt::Display) -> Error {
        Error::Plan(self.path.clone(), program.line, format!("`{}`: {cause}", program.name))
    }
}
