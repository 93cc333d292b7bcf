//! Runs a program for each violation, a few at a time.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex};
use std::{env, io};

use nix::libc::{S_IXGRP, S_IXOTH, S_IXUSR};
use rtrv_runtime::Violation;

use crate::report::Outbox;
use crate::{Ending, Error, Report, worker};

const MAX_RUNNING: usize = 4;
const MAX_WAITING: usize = 256;
/// What would let another process speak to systemd's watchdog.
pub(crate) const WATCHDOG_VARIABLES: [&str; 2] = ["WATCHDOG_USEC", "WATCHDOG_PID"];

/// Dropping it abandons the runs that have not begun. Those that have are left to finish.
pub(crate) struct Hook {
    queue: SyncSender<Violation<'static>>,
    job: Arc<Job>,
}

struct Job {
    program: OsString,
    arguments: Vec<OsString>,
    app_pid: u32,
    unfinished: AtomicUsize,
    abandoned: AtomicBool,
}

impl Hook {
    /// A mistyped name should fail now, and not after the violation.
    pub fn check(program: &OsStr) -> Result<(), Error> {
        let is_executable = |path: &Path| {
            let runs = |mode| mode & (S_IXUSR | S_IXGRP | S_IXOTH) != 0;
            path.metadata().is_ok_and(|found| found.is_file() && runs(found.permissions().mode()))
        };
        let found = if program.as_encoded_bytes().contains(&b'/') {
            is_executable(program.as_ref())
        } else {
            let folders = env::var_os("PATH").unwrap_or_else(|| "/bin:/usr/bin".into());
            env::split_paths(&folders).any(|folder| is_executable(&folder.join(program)))
        };
        found.then_some(()).ok_or_else(|| Error::Hook(program.to_owned()))
    }

    pub fn start(
        program: OsString,
        arguments: Vec<OsString>,
        app_pid: u32,
        outbox: &Outbox,
    ) -> io::Result<Self> {
        let (queue, waiting) = mpsc::sync_channel(MAX_WAITING);
        let waiting = Arc::new(Mutex::new(waiting));
        let job =
            Arc::new(Job { program, arguments, app_pid, unfinished: 0.into(), abandoned: false.into() });
        for _ in 0..MAX_RUNNING {
            let (job, waiting, outbox) = (Arc::clone(&job), Arc::clone(&waiting), outbox.clone());
            worker::spawn("rtrv-run", move || job.serve(&waiting, &outbox))?;
        }
        Ok(Self { queue, job })
    }

    /// Whether there was room for it. It never waits.
    pub fn offer(&self, violation: Violation<'static>) -> bool {
        self.job.unfinished.fetch_add(1, SeqCst);
        self.queue.try_send(violation).inspect_err(|_| _ = self.job.unfinished.fetch_sub(1, SeqCst)).is_ok()
    }

    pub fn unfinished(&self) -> usize {
        self.job.unfinished.load(SeqCst)
    }
}

impl Drop for Hook {
    fn drop(&mut self) {
        self.job.abandoned.store(true, SeqCst);
    }
}

impl Job {
    fn serve(&self, waiting: &Mutex<Receiver<Violation<'static>>>, outbox: &Outbox) {
        let next = || waiting.lock().ok()?.recv().ok().filter(|_| !self.abandoned.load(SeqCst));
        while let Some(violation) = next() {
            let failure = match self.command(&violation).status() {
                Ok(status) => (!status.success()).then(|| Ending::of(status).to_string()),
                Err(cause) => Some(format!("could not be run: {cause}")),
            };
            if let Some(failure) = failure {
                _ = outbox.send(Report::Notice(format!("`{}` {failure}", self.program.display())));
            }
            self.unfinished.fetch_sub(1, SeqCst);
        }
    }

    fn command(&self, violation: &Violation<'_>) -> Command {
        let mut command = Command::new(&self.program);
        // Standard output is for the application and the reports.
        command.args(&self.arguments).stdin(Stdio::null()).stdout(io::stderr());
        for name in WATCHDOG_VARIABLES {
            command.env_remove(name);
        }
        for (name, value) in facts(violation, self.app_pid) {
            match value {
                Some(value) => command.env(name, value.replace('\0', "")),
                None => command.env_remove(name),
            };
        }
        command
    }
}

fn facts(violation: &Violation<'_>, app_pid: u32) -> [(&'static str, Option<String>); 11] {
    [
        ("RTRV_APP_PID", Some(app_pid.to_string())),
        ("RTRV_MONITOR", Some(violation.monitor().to_owned())),
        ("RTRV_KIND", Some(violation.kind().name().to_owned())),
        ("RTRV_TIME_NS", Some(violation.time().as_nanos().to_string())),
        ("RTRV_STATE", Some(violation.state().to_owned())),
        ("RTRV_EVENT", violation.event().map(str::to_owned)),
        ("RTRV_KEY", violation.key().map(|key| key.to_string())),
        ("RTRV_LATE_NS", violation.late().map(|late| late.as_nanos().to_string())),
        ("RTRV_FILE", Some(violation.line().file.to_owned())),
        ("RTRV_LINE", Some(violation.line().number.to_string())),
        ("RTRV_MESSAGE", Some(violation.to_string())),
    ]
}
