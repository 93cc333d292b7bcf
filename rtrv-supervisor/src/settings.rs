//! What a supervisor is asked to do.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use rtrv_runtime::{Builder, Duration, Recovery, Runtime};

use crate::app::Signal;

/// Replaces a file's contents.
pub type Save = fn(&Path, &[u8]) -> io::Result<()>;

/// What one monitor's violations set off. Where it has nothing, [`Settings::run`] and [`Settings::signal`] hold.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Reaction {
    /// A program and its arguments.
    pub run: Option<(OsString, Vec<OsString>)>,
    /// A signal.
    pub signal: Option<Signal>,
}

/// What a supervisor is asked to do. By default it only reports.
#[non_exhaustive]
pub struct Settings {
    /// Sets the alarm thread up. The supervisor chooses the queue's capacity.
    pub alarms: Builder,
    /// A program and its arguments, to run for each violation.
    pub run: Option<(OsString, Vec<OsString>)>,
    /// Sent for each violation, to the process whose monitor had it.
    pub signal: Option<Signal>,
    /// By the name of their monitor.
    pub reactions: BTreeMap<String, Reaction>,
    /// Where the flight recorders are saved.
    pub record: Option<PathBuf>,
    /// The least that each flight recorder keeps, if they are saved.
    pub records: usize,
    /// The size of each process's shared region, which takes memory only where it is used.
    pub region_bytes: u64,
    /// Has the application measure its margins, as serving or writing metrics does too.
    pub margins: bool,
    /// Where the metrics are written.
    pub metrics_file: Option<PathBuf>,
    /// How often they are written.
    pub metrics_period: Duration,
    /// Where the metrics are served.
    pub metrics_address: Option<SocketAddr>,
    /// The longest wait for other attached processes, once a signal that was passed on has ended the first.
    pub linger: Duration,
    /// Catches this process's signals, and passes them on. They stay caught afterwards.
    pub forward_signals: bool,
    /// Feeds systemd's watchdog in the application's place, if the environment asks for that.
    pub feed_watchdog: bool,
    /// The name under which it can be controlled, and producers find a server. With a slash, it states its folder.
    pub name: Option<String>,
    /// For a server: the group whose members may send events, beside this user.
    pub group: Option<String>,
    /// For a server: what a monitor does after a violation.
    pub recovery: Recovery,
    /// For a server: how long an event with a supplied stamp may take to be sent.
    pub grace: Duration,
    /// For a server: the longest time between two looks for events, while they come.
    pub poll: Duration,
    /// Writes recordings and metrics. The default replaces a file by rename.
    pub save: Save,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            alarms: Runtime::builder(),
            run: None,
            signal: None,
            reactions: BTreeMap::new(),
            record: None,
            records: 3 << 12,
            region_bytes: 256 << 20,
            margins: false,
            metrics_file: None,
            metrics_period: Duration::from_secs(1),
            metrics_address: None,
            linger: Duration::from_secs(10),
            forward_signals: false,
            feed_watchdog: false,
            name: None,
            group: None,
            recovery: Recovery::Latch,
            grace: Duration::ZERO,
            poll: Duration::from_millis(5),
            save: rtrv_host::save::save,
        }
    }
}
