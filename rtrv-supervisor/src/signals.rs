//! Passes the supervisor's signals on to the application.

use std::io;
use std::sync::atomic::Ordering::Relaxed;

use nix::libc::{SI_KERNEL, siginfo_t};
use nix::sys::signal::Signal::{self as Raw, *};
use nix::unistd::{getpid, getsid};
use rtrv_host::processes;
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use crate::app::{Signal, is_in_our_group};
use crate::handle::Handle;
use crate::worker::Worker;

/// These also end every wait. SIGABRT is what systemd's watchdog sends.
const ENDING: [Raw; 5] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGABRT];
const OTHERS: [Raw; 5] = [SIGUSR1, SIGUSR2, SIGALRM, SIGCONT, SIGWINCH];

/// Signals that are caught, and wait until there is an application to pass them to.
pub(crate) struct Caught(SignalsInfo<WithRawSiginfo>);

impl Caught {
    /// What is ignored, as under `nohup`, stays so: the application inherits that only without a handler here.
    /// But an ignored SIGCHLD would lose its exit status.
    pub(crate) fn new() -> io::Result<Self> {
        let wanted = ENDING.into_iter().chain(OTHERS).filter(|&signal| !processes::ignores(signal as i32));
        SignalsInfo::new(wanted.chain([SIGCHLD]).map(|signal| signal as i32)).map(Self)
    }

    pub(crate) fn forward(mut self, handle: Handle) -> io::Result<Worker> {
        let closer = self.0.handle();
        let work = move || self.0.forever().for_each(|info| forward(&info, &handle));
        Worker::spawn("rtrv-signals", work, move || closer.close())
    }
}

fn forward(info: &siginfo_t, handle: &Handle) {
    let Some(signal) = Raw::try_from(info.si_signo).ok().filter(|&signal| signal != SIGCHLD) else { return };
    let is_ending = ENDING.contains(&signal);
    let was_told = handle.0.is_told_to_end.fetch_or(is_ending, Relaxed);
    let Some(app) = handle.0.app.get() else {
        if is_ending {
            if was_told { handle.stop_waiting() } else { handle.stop() }
        }
        return;
    };
    if !app.is_alive() {
        handle.signal_attached(Signal(signal));
        if is_ending {
            handle.stop_waiting();
        }
    } else if went_to_the_group(signal, info) && is_in_our_group(app.pid) {
        app.expect(Signal(signal));
        handle.0.registry.with(|registry| registry.expect(signal, is_in_our_group));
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
