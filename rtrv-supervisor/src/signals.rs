//! Passes the supervisor's signals on to the application.

use std::{fs, io};

use nix::libc::{SI_KERNEL, siginfo_t};
use nix::sys::signal::Signal::{self as Raw, *};
use nix::unistd::{getpid, getsid};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use crate::worker::Worker;
use crate::{Handle, Signal};

/// These also end the wait for a dead application's deadlines. SIGABRT is what systemd's watchdog sends.
const ENDING: [Raw; 5] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGABRT];
const OTHERS: [Raw; 5] = [SIGUSR1, SIGUSR2, SIGALRM, SIGCONT, SIGWINCH];

/// Signals that are caught, and wait until there is an application to pass them to.
pub(crate) struct Caught(SignalsInfo<WithRawSiginfo>);

impl Caught {
    /// What is ignored, as under `nohup`, stays so: the application inherits that only without a handler here.
    /// But an ignored SIGCHLD would lose its exit status.
    pub fn new() -> io::Result<Self> {
        let ignored = ignored_signals().unwrap_or(0);
        let is_ignored = |signal: Raw| ignored >> (signal as i32 - 1) & 1 == 1;
        let wanted = ENDING.into_iter().chain(OTHERS).filter(|&signal| !is_ignored(signal));
        SignalsInfo::new(wanted.chain([SIGCHLD]).map(|signal| signal as i32)).map(Self)
    }

    pub fn forward(mut self, handle: Handle) -> io::Result<Worker> {
        let closer = self.0.handle();
        let work = move || self.0.forever().for_each(|info| forward(&info, &handle));
        Worker::spawn("rtrv-signals", work, move || closer.close())
    }
}

fn ignored_signals() -> Option<u128> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    u128::from_str_radix(status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?.trim(), 16).ok()
}

fn forward(info: &siginfo_t, handle: &Handle) {
    let Some(signal) = Raw::try_from(info.si_signo).ok().filter(|&signal| signal != SIGCHLD) else { return };
    let app = &handle.0.app;
    if !app.is_alive() && ENDING.contains(&signal) {
        handle.stop_waiting();
    } else if went_to_the_group(signal, info) && app.is_in_our_group() {
        app.expect(Signal(signal));
    } else {
        app.signal(Signal(signal));
    }
}

/// A terminal signals its whole foreground group, but tells only the session's leader of a hang-up.
fn went_to_the_group(signal: Raw, info: &siginfo_t) -> bool {
    info.si_code == SI_KERNEL
        && match signal {
            SIGINT | SIGQUIT | SIGWINCH => true,
            SIGHUP | SIGCONT => getsid(None) != Ok(getpid()),
            _ => false,
        }
}
