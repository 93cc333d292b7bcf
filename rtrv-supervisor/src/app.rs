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

/// A shell adds this to the number of the signal that ended a process.
const SIGNAL_BASE: i32 = 128;

/// A standard signal. It is parsed from `TERM`, `SIGTERM`, `term` or `15`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signal(pub(crate) signal::Signal);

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

/// It is signalled and reaped under one lock, so no signal can reach a later owner of its number.
pub(crate) struct App {
    pub pid: Pid,
    state: Mutex<State>,
}

struct State {
    child: Option<Child>,
    /// The signals that it was meant to get.
    sent: SigSet,
}

impl App {
    pub fn new(child: Child) -> Self {
        let pid = Pid::from_raw(child.id().cast_signed());
        Self { pid, state: Mutex::new(State { child: Some(child), sent: SigSet::empty() }) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_alive(&self) -> bool {
        self.state().child.is_some()
    }

    pub fn is_in_our_group(&self) -> bool {
        getpgid(Some(self.pid)) == Ok(getpgrp())
    }

    /// Whether it was there to get the signal.
    pub fn signal(&self, signal: Signal) -> bool {
        let mut state = self.state();
        state.sent.add(signal.0);
        state.child.is_some() && signal::kill(self.pid, signal.0).is_ok()
    }

    /// Notes a signal that has reached it by another way.
    pub fn expect(&self, signal: Signal) {
        self.state().sent.add(signal.0);
    }

    /// Whether it succeeded or did as it was told. A handler tells that by the status that a shell would give.
    pub fn ended_on_purpose(&self, ending: Ending) -> bool {
        let status = i32::from(ending.status());
        status == 0
            || (status - SIGNAL_BASE).try_into().is_ok_and(|signal| self.state().sent.contains(signal))
    }

    /// Waits until it is dead, which a stopped process is not.
    pub fn wait(&self) -> Ending {
        while waitid(Id::Pid(self.pid), WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT) == Err(Errno::EINTR) {}
        let child = self.state().child.take();
        child.and_then(|mut child| child.wait().ok()).map_or(Ending::Unknown, Ending::of)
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
