//! Carries a plan out.

mod app;
mod family;
mod heartbeat;
mod launch;
mod logger;
mod session;
mod slot;
mod system;
mod verify;

use std::ffi::OsString;
use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rtrv_core::Duration;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use self::launch::Launcher;
use self::session::Session;
use super::log::{Log, Record};
use super::{Error, Plan};

/// How often the harness looks at its children and its timetable.
const TICK: Duration = Duration::from_millis(10);

/// What one run adds to its plan.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Where the log goes. No file may be there yet.
    pub log: PathBuf,
    /// How long the run lasts, in place of the plan's goal.
    pub duration: Option<Duration>,
    /// Added to the environment of the application, the loads and their verify steps, over the plan's.
    pub env: Vec<(OsString, OsString)>,
    /// The user's name for the build under test.
    pub build: Option<String>,
    /// The run ends once this is set: see [`stop_on_signals`].
    pub stop: Arc<AtomicBool>,
    /// Set this in the `rtrv` command, and nowhere else. The built-in loads and application need it, since they
    /// are this executable run again. The run then also takes every new child of this process for its own, so
    /// that daemons do not escape, and starts a reaper that ends the run's processes if this one is killed.
    pub is_rtrv: bool,
}

/// What a run tells its caller.
#[derive(Clone, Copy, Debug)]
pub enum News<'n> {
    /// The verify step of this load, or of the application, begins.
    Verifying(&'n str),
    /// This has just been logged, be it a heartbeat, a violation or anything else.
    Record(&'n Record),
    /// Once a second.
    Progress(&'n Progress),
}

/// Where a run stands.
#[derive(Clone, Debug)]
pub struct Progress {
    /// From its start.
    pub time: Duration,
    /// The loads that are running.
    pub loads: Vec<String>,
    /// The violations so far.
    pub violations: u64,
}

type Listener<'l> = &'l mut dyn FnMut(News<'_>) -> ControlFlow<()>;

/// Verifies the plan, runs it, ends every process, and returns the log. `Break` from `listener` stops the run.
/// While `listener` works, the timetable waits.
pub fn run(
    plan: &Plan,
    options: &Options,
    mut listener: impl FnMut(News<'_>) -> ControlFlow<()>,
) -> Result<Log, Error> {
    let in_log = |cause| Error::File(options.log.clone(), cause);
    if options.log.symlink_metadata().is_ok() {
        return Err(in_log(io::Error::other("a file is already there, and a soak log replaces nothing")));
    }
    let launcher = Launcher::new(plan, options)?;
    let mut family = family::Family::new(options.is_rtrv, plan.grace)?;
    verify::all(&launcher, &mut family, &mut listener)?;
    Session::start(&launcher, family, &mut listener)?.finish()?;
    Log::open(&options.log).map_err(|cause| in_log(io::Error::other(cause)))
}

/// The file beside a log that takes what the application and the loads print.
pub fn output_path(log: &Path) -> PathBuf {
    let mut path = log.as_os_str().to_owned();
    path.push(".out");
    path.into()
}

/// A flag for [`Options::stop`] that SIGINT, SIGTERM, SIGQUIT and, except under `nohup`, SIGHUP set from now on.
pub fn stop_on_signals() -> io::Result<Arc<AtomicBool>> {
    let hang_up = (!rtrv_host::processes::ignores(SIGHUP)).then_some(SIGHUP);
    let stop = Arc::default();
    for signal in [SIGINT, SIGTERM, SIGQUIT].into_iter().chain(hang_up) {
        signal_hook::flag::register(signal, Arc::clone(&stop))?;
    }
    // If it were ignored by inheritance, the children's statuses would be lost.
    signal_hook::flag::register(SIGCHLD, Arc::default())?;
    Ok(stop)
}

fn between(earlier: Duration, later: Duration) -> Duration {
    Duration::from_nanos(later.as_nanos().saturating_sub(earlier.as_nanos()))
}

fn after(time: Duration, span: Duration) -> Duration {
    Duration::from_nanos(time.as_nanos().saturating_add(span.as_nanos()))
}

/// The first multiple of `period` after `time`.
fn next_multiple(period: Duration, time: Duration) -> Duration {
    Duration::from_nanos((time.as_nanos() / period.as_nanos() + 1).saturating_mul(period.as_nanos()))
}
