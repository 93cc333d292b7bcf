//! The application's process.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};
use std::str::FromStr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use nix::errno::Errno;
use nix::sys::signal::{self, SigSet};
use nix::sys::wait::{Id, WaitPidFlag, waitid};
use nix::unistd::{Pid, getpgid, getpgrp};
use rtrv_host::processes::{self, Life};

/// A shell adds this to the number of the signal that ended a process.
const SIGNAL_BASE: i32 = 128;

/// A standard signal. It is parsed from `TERM`, `SIGTERM`, `term` or `15`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signal(pub(crate) signal::Signal);

impl Signal {
    /// A stopped process is continued, or it would never act on the signal. Returns whether it was there.
    pub(crate) fn send_to(self, pid: Pid) -> bool {
        use signal::Signal::*;
        let is_sent = signal::kill(pid, self.0).is_ok();
        let needs_to_run =
            !matches!(self.0, SIGKILL | SIGSTOP | SIGTSTP | SIGTTIN | SIGTTOU | SIGCONT | SIGWINCH);
        if is_sent && needs_to_run && matches!(processes::life(pid), Life::Stopped) {
            _ = signal::kill(pid, SIGCONT);
        }
        is_sent
    }
}

impl FromStr for Signal {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.to_ascii_uppercase();
        let signal = match text.parse::<i32>() {
            Ok(number) => number.try_into(),
            Err(_) => format!("SIG{}", name.strip_prefix("SIG").unwrap_or(&name)).parse(),
        };
        signal.map(Self).map_err(|_| "expected a signal such as TERM, KILL, ABRT or USR1".to_owned())
    }
}

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// It exited with this status.
    Exited(u8),
    /// The signal of this number killed it.
    Killed(i32),
    /// Something else took its status.
    Unknown,
}

impl Ending {
    /// The status that a shell would give.
    pub fn status(self) -> u8 {
        match self {
            Self::Exited(status) => status,
            Self::Killed(signal) => u8::try_from(SIGNAL_BASE + signal).unwrap_or(u8::MAX),
            Self::Unknown => u8::MAX,
        }
    }

    /// The name of the signal that killed it, as in `SIGKILL`.
    pub fn signal_name(self) -> Option<String> {
        let Self::Killed(number) = self else { return None };
        Some(signal::Signal::try_from(number).map_or(format!("signal {number}"), |name| name.to_string()))
    }

    pub(crate) fn of(status: ExitStatus) -> Self {
        let exited = status.code().and_then(|code| code.try_into().ok()).map(Self::Exited);
        exited.or(status.signal().map(Self::Killed)).unwrap_or(Self::Unknown)
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, self.signal_name()) {
            (_, Some(signal)) => write!(f, "was killed by {signal}"),
            (Self::Exited(status), _) => write!(f, "exited with status {status}"),
            _ => write!(f, "ended with an unknown status"),
        }
    }
}

pub(crate) fn is_in_our_group(pid: Pid) -> bool {
    getpgid(Some(pid)) == Ok(getpgrp())
}

/// It is signalled and reaped under one lock, so no signal can reach a later owner of its number.
pub(crate) struct App {
    pub pid: Pid,
    state: Mutex<State>,
}

struct State {
    child: Option<Child>,
    /// The signals that it was meant to get.
    sent: SigSet,
    ending: Ending,
}

impl App {
    pub(crate) fn new(child: Child) -> Self {
        let pid = Pid::from_raw(child.id().cast_signed());
        Self {
            pid,
            state: Mutex::new(State { child: Some(child), sent: SigSet::empty(), ending: Ending::Unknown }),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn is_alive(&self) -> bool {
        self.state().child.is_some()
    }

    /// Whether it was there to get the signal.
    pub(crate) fn signal(&self, signal: Signal) -> bool {
        let mut state = self.state();
        state.sent.add(signal.0);
        state.child.is_some() && signal.send_to(self.pid)
    }

    /// Notes a signal that has reached it by another way.
    pub(crate) fn expect(&self, signal: Signal) {
        self.state().sent.add(signal.0);
    }

    /// The signal of ours that a process ended by. A handler tells that by the status that a shell would give.
    fn obeyed(&self, ending: Ending, also_sent: SigSet) -> Option<Signal> {
        let signal = (i32::from(ending.status()) - SIGNAL_BASE).try_into().ok()?;
        (self.state().sent.contains(signal) || also_sent.contains(signal)).then_some(Signal(signal))
    }

    /// The signal of ours that it ended by.
    pub(crate) fn ended_by(&self) -> Option<Signal> {
        self.obeyed(self.wait(), SigSet::empty())
    }

    /// Whether a process of the application succeeded, or did as it or the application was told.
    pub(crate) fn ended_on_purpose(&self, ending: Ending, also_sent: SigSet) -> bool {
        ending.status() == 0 || self.obeyed(ending, also_sent).is_some()
    }

    /// Waits until it is dead, which a stopped process is not.
    pub(crate) fn wait(&self) -> Ending {
        let flags = WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT;
        while self.is_alive() && waitid(Id::Pid(self.pid), flags) == Err(Errno::EINTR) {}
        let mut state = self.state();
        if let Some(mut child) = state.child.take() {
            state.ending = child.wait().map_or(Ending::Unknown, Ending::of);
        }
        state.ending
    }
}

impl Drop for App {
    /// Supervision that fails to start leaves no process behind.
    fn drop(&mut self) {
        if let Some(mut child) = self.state().child.take() {
            _ = child.kill().and_then(|()| child.wait());
        }
    }
}
