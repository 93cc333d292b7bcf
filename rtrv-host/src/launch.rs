//! Starts a program as it would have started in this process's place. See systemd.exec(5) and sd_listen_fds(3).
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{CString, OsStr};
use std::io::{self, Write};
use std::mem::zeroed;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;
use std::{env, iter, ptr};

use nix::libc;

/// What a child would not inherit from this process as it is by then.
struct AtLaunch {
    /// Bit n is set if signal n was ignored. Rust changes SIGPIPE, and an exec resets a signal with a handler.
    ignored: u32,
    /// SCHED_FLAG_RESET_ON_FORK keeps it from a child, and SCHED_DEADLINE allows none without that flag.
    scheduling: libc::sched_attr,
}

static AT_LAUNCH: OnceLock<AtLaunch> = OnceLock::new();

#[used]
// SAFETY: the section holds pointers to C functions, and this one needs nothing that `main` sets up.
#[unsafe(link_section = ".init_array")]
static NOTE_LAUNCH: extern "C" fn() = {
    extern "C" fn note() {
        // SAFETY: both structs hold only integers, and each call writes no more than its struct.
        AT_LAUNCH.get_or_init(|| unsafe {
            let (mut action, mut scheduling): (libc::sigaction, libc::sched_attr) = (zeroed(), zeroed());
            libc::syscall(libc::SYS_sched_getattr, 0, &raw mut scheduling, size_of_val(&scheduling), 0);
            let is_ignored = |&signal: &i32| {
                libc::sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
            };
            AtLaunch { ignored: (1..32).filter(is_ignored).map(|signal| 1 << signal).sum(), scheduling }
        });
    }
    note
};

fn schedule(attributes: &libc::sched_attr) -> bool {
    // SAFETY: the attributes outlive the call, and state their own size.
    unsafe { libc::syscall(libc::SYS_sched_setattr, 0, ptr::from_ref(attributes), 0) == 0 }
}

/// Gives up a SCHED_DEADLINE reservation that this process was started with, which is meant for the program. Call it
/// on the main thread, before any other is started.
pub fn leave_reservation() {
    let scheduling = AT_LAUNCH.get().map(|launch| launch.scheduling);
    if let Some(own) = scheduling.filter(|own| own.sched_policy == libc::SCHED_DEADLINE as u32) {
        let sched_flags = own.sched_flags & libc::SCHED_FLAG_RESET_ON_FORK as u64;
        schedule(&libc::sched_attr { sched_policy: libc::SCHED_OTHER as u32, sched_flags, ..own });
    }
}

/// Has `command` start with the ignored signals, the scheduling and the sockets that this process was given. Its
/// arguments and environment must be final.
pub fn hand_over(command: &mut Command) -> io::Result<()> {
    let Some(AtLaunch { ignored, scheduling }) = AT_LAUNCH.get() else { return Ok(()) };
    let is_inherited = scheduling.sched_flags & libc::SCHED_FLAG_RESET_ON_FORK as u64 == 0
        && scheduling.sched_policy != libc::SCHED_DEADLINE as u32;
    let is_activated = env::var("LISTEN_PID").is_ok_and(|pid| pid.parse() == Ok(std::process::id()));
    let mut activation = is_activated.then(|| Activation::of(command)).transpose()?;
    let restore = move || {
        // SAFETY: no handler is installed.
        (1..32).filter(|signal| ignored >> signal & 1 == 1).for_each(|signal| unsafe {
            libc::signal(signal, libc::SIG_IGN);
        });
        if !is_inherited && !schedule(scheduling) {
            let note =
                b"rtrv: the program may not have the scheduling policy that rtrv was started with: grant \
                         CAP_SYS_NICE or RLIMIT_RTPRIO, or leave out reset-on-fork\n";
            // SAFETY: the text outlives the call.
            unsafe { libc::write(libc::STDERR_FILENO, note.as_ptr().cast(), note.len()) };
        }
        activation.as_mut().map_or(Ok(()), |activation| Err(activation.execute()))
    };
    // SAFETY: it makes only system calls, takes no lock and does not allocate.
    unsafe { command.pre_exec(restore) };
    Ok(())
}

/// A command whose LISTEN_PID must be its own process ID. `Command` fixes the environment before that is known.
struct Activation {
    arguments: Vec<CString>,
    variables: Vec<CString>,
    /// Room for the addresses of both, of LISTEN_PID, and two nulls.
    addresses: Vec<usize>,
}

impl Activation {
    fn of(command: &Command) -> io::Result<Self> {
        let own: Vec<_> = env::vars_os().collect();
        let mut all: BTreeMap<_, _> = own.iter().map(|(name, value)| (&**name, Some(&**value))).collect();
        all.extend(command.get_envs());
        // The second names this process in another way, and is checked only if it is set.
        all.extend(["LISTEN_PID", "LISTEN_PIDFDID"].map(|name| (OsStr::new(name), None)));
        let variables =
            all.into_iter().filter_map(|(name, value)| Some([name, value?].join(OsStr::new("="))));
        let variables = variables.map(|text| CString::new(text.as_bytes())).collect::<Result<Vec<_>, _>>()?;
        let arguments = iter::once(command.get_program()).chain(command.get_args());
        let arguments = arguments.map(|text| CString::new(text.as_bytes())).collect::<Result<Vec<_>, _>>()?;
        Ok(Self {
            addresses: Vec::with_capacity(arguments.len() + variables.len() + 3),
            arguments,
            variables,
        })
    }

    /// Returns only if it fails.
    fn execute(&mut self) -> io::Error {
        let mut listen_pid = [0; 32];
        _ = write!(&mut listen_pid[..], "LISTEN_PID={}", std::process::id());
        let address = |text: &CString| text.as_ptr().expose_provenance();
        self.addresses.extend(self.arguments.iter().map(address).chain([0]));
        self.addresses
            .extend(self.variables.iter().map(address).chain([listen_pid.as_ptr().expose_provenance(), 0]));
        let (arguments, variables) = self.addresses.split_at(self.arguments.len() + 1);
        // SAFETY: both lists end in a null, and point to strings that end in a zero and outlive the call.
        unsafe {
            libc::execvpe(self.arguments[0].as_ptr(), arguments.as_ptr().cast(), variables.as_ptr().cast())
        };
        io::Error::last_os_error()
    }
}
