//! Why supervision could not begin.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::{fmt, io};

/// Why supervision could not begin. The application is not running.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The application's program could not be started.
    Spawn(OsString, io::Error),
    /// The program to run on a violation is no executable file.
    Hook(OsString),
    /// A file cannot be written.
    File(PathBuf, io::Error),
    /// The metrics cannot be served at this address.
    Listen(SocketAddr, io::Error),
    /// The shared region is larger than a file may be, by RLIMIT_FSIZE.
    FileSizeLimit {
        /// That limit, in bytes.
        limit: u64,
        /// The region's size.
        region_bytes: u64,
    },
    /// Another server or supervisor has this name, in this folder.
    Taken(String, PathBuf),
    /// There is no group of this name.
    Group(String),
    /// The alarm side or the watchdog could not be set up.
    Runtime(rtrv_runtime::Error),
    /// The system refused a thread, a pipe or a signal handler.
    System(io::Error),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Spawn(program, cause) => write!(f, "cannot run `{}`: {cause}", program.display()),
            Self::Hook(program) => write!(
                f,
                "`{}` is no executable file; name the program alone, and give its arguments apart",
                program.display()
            ),
            Self::File(path, cause) => write!(f, "{}: {cause}", path.display()),
            Self::Listen(address, cause) => write!(f, "cannot listen on {address}: {cause}"),
            Self::FileSizeLimit { limit, region_bytes } => write!(
                f,
                "the shared region of {} MiB passes the file size limit (RLIMIT_FSIZE, `ulimit -f`) of {} KiB",
                region_bytes >> 20,
                limit >> 10
            ),
            Self::Taken(name, folder) => {
                write!(
                    f,
                    "the name `{name}` is taken: another rtrv is running under it in {}",
                    folder.display()
                )
            }
            Self::Group(name) => write!(f, "there is no group `{name}`"),
            Self::Runtime(cause) => cause.fmt(f),
            Self::System(cause) => write!(f, "cannot set the supervisor up: {cause}"),
        }
    }
}

impl std::error::Error for Error {}

impl From<rtrv_runtime::Error> for Error {
    fn from(cause: rtrv_runtime::Error) -> Self {
        Self::Runtime(cause)
    }
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        Self::System(cause)
    }
}
