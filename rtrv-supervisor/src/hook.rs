//! Runs a program for each violation, a few at a time.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};
use std::{env, io};

use nix::libc::{S_IXGRP, S_IXOTH, S_IXUSR};
use nix::unistd::Pid;
use rtrv_runtime::Violation;

use crate::app::Ending;
use crate::error::Error;
use crate::worker;

/// The most runs at a time. A monitor's first violation has a limit of its own, so that no storm holds it up.
const MAX_RUNNING: usize = 4;
const MAX_RUNNING_WITH_FIRSTS: usize = 64;
/// The most runs that wait, beside those for first violations.
const MAX_WAITING: usize = 256;
/// How often skipped runs are told.
const LOOK: Duration = Duration::from_millis(100);
/// What would let another process speak to systemd's watchdog.
pub(crate) const WATCHDOG_VARIABLES: [&str; 2] = ["WATCHDOG_USEC", "WATCHDOG_PID"];

#[derive(Clone)]
pub(crate) struct Hook {
    messages: Sender<Message>,
    unfinished: Arc<AtomicUsize>,
}

/// A program and its arguments.
pub(crate) type Program = Arc<(OsString, Vec<OsString>)>;
/// Takes what the user should know.
pub(crate) type Notify = Arc<dyn Fn(String) + Send + Sync>;

/// One run that is owed.
pub(crate) struct Cause {
    pub program: Program,
    pub violation: Violation<'static>,
    /// The process that the violation belongs to, and its name as a producer.
    pub pid: Option<Pid>,
    pub producer: Option<Arc<str>>,
}

enum Message {
    Offer { cause: Box<Cause>, is_first: bool },
    Finished,
    Abandon,
}

struct Job {
    notify: Notify,
    hook: Hook,
}

impl Hook {
    /// A mistyped name should fail now, and not after the violation.
    pub(crate) fn check(program: &OsStr) -> Result<(), Error> {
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

    pub(crate) fn start(notify: Notify) -> io::Result<Self> {
        let (messages, received) = mpsc::channel();
        let hook = Self { messages, unfinished: Arc::default() };
        let job = Arc::new(Job { notify, hook: hook.clone() });
        worker::spawn("rtrv-runs", move || job.schedule(&received)).map(|_| hook)
    }

    /// It never waits.
    pub(crate) fn offer(&self, cause: Cause, is_first: bool) {
        self.unfinished.fetch_add(1, SeqCst);
        _ = self.messages.send(Message::Offer { cause: Box::new(cause), is_first });
    }

    pub(crate) fn unfinished(&self) -> usize {
        self.unfinished.load(SeqCst)
    }

    /// Gives up the runs that have not begun. Those that have are left to finish.
    pub(crate) fn abandon(&self) {
        _ = self.messages.send(Message::Abandon);
    }
}

impl Job {
    fn schedule(self: Arc<Self>, messages: &Receiver<Message>) {
        let (mut firsts, mut others) = (VecDeque::new(), VecDeque::new());
        let (mut running, mut skipped, mut next_look) = (0, 0, Instant::now());
        loop {
            match if skipped == 0 { messages.recv().ok() } else { messages.recv_timeout(LOOK).ok() } {
                Some(Message::Offer { cause, is_first: true }) => firsts.push_back(cause),
                Some(Message::Offer { cause, .. }) if others.len() < MAX_WAITING => others.push_back(cause),
                Some(Message::Offer { .. }) => skipped += 1,
                Some(Message::Finished) => running -= 1,
                Some(Message::Abandon) => return,
                None => {}
            }
            if skipped > 0 && Instant::now() >= next_look {
                self.notice(format!("the command on violations cannot keep up; runs skipped: {skipped}"));
                self.hook.unfinished.fetch_sub(std::mem::take(&mut skipped), SeqCst);
                next_look = Instant::now() + LOOK;
            }
            for (waiting, limit) in [(&mut firsts, MAX_RUNNING_WITH_FIRSTS), (&mut others, MAX_RUNNING)] {
                while let Some(cause) = (running < limit).then(|| waiting.pop_front()).flatten() {
                    running += 1;
                    let (job, program) = (Arc::clone(&self), Arc::clone(&cause.program));
                    let run = move || job.finish(&cause.program, cause.command().status());
                    _ = worker::spawn("rtrv-run", run).map_err(|refusal| self.finish(&program, Err(refusal)));
                }
            }
        }
    }

    fn finish(&self, program: &Program, status: io::Result<ExitStatus>) {
        let failure = match status {
            Ok(status) => (!status.success()).then(|| Ending::of(status).to_string()),
            Err(cause) => Some(format!("could not be run: {cause}")),
        };
        failure.inspect(|failure| self.notice(format!("`{}` {failure}", program.0.display())));
        self.hook.unfinished.fetch_sub(1, SeqCst);
        _ = self.hook.messages.send(Message::Finished);
    }

    fn notice(&self, text: String) {
        (self.notify)(text);
    }
}

impl Cause {
    fn command(&self) -> Command {
        let mut command = Command::new(&self.program.0);
        // Standard output is for the application and the reports.
        command.args(&self.program.1).stdin(Stdio::null()).stdout(io::stderr());
        for name in WATCHDOG_VARIABLES {
            command.env_remove(name);
        }
        for (name, value) in facts(self) {
            match value {
                Some(value) => command.env(name, value.replace('\0', "")),
                None => command.env_remove(name),
            };
        }
        command
    }
}

fn facts(Cause { violation, pid, producer, .. }: &Cause) -> [(&'static str, Option<String>); 12] {
    [
        ("RTRV_APP_PID", pid.map(|pid| pid.to_string())),
        ("RTRV_PRODUCER", producer.as_deref().map(str::to_owned)),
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
