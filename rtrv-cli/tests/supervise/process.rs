//! Exit statuses, signals, bad options and the watchdog.

use std::fs::File;
use std::io::Write;
use std::os::unix::net::UnixDatagram;
use std::process::{Command, Output};
use std::time::Duration;
use std::{fs, iter, thread};

use nix::pty::openpty;
use nix::sys::signal::Signal::{SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGSTOP, SIGTERM, SIGUSR1, SIGUSR2};
use nix::sys::signal::{SigHandler, Signal, kill, signal};
use tempfile::TempDir;

use crate::rig::{PATIENCE, RTRV, Rig};

/// Appends the name of each signal that it gets to `got`.
const TRAPPER: &str = r#"for name in HUP INT QUIT USR1 USR2; do trap "echo $name >> got" $name; done
    echo ready >> got; n=0; while [ $((n += 1)) -lt 3000 ]; do sleep 0.02; done"#;

fn supervise(folder: &TempDir, arguments: &[&str]) -> Output {
    Command::new(RTRV).arg("supervise").args(arguments).current_dir(folder).output().unwrap()
}

#[test]
fn exit_statuses_are_those_of_a_shell() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("data"), "").unwrap();
    let cases: [(&[&str], i32, &str); 6] = [
        (&["echo", "--json"], 2, "--json\n"),
        (&["sh", "-c", "exit 42"], 42, "exited with status 42"),
        (&["sh", "-c", "kill -KILL $$"], 137, "was killed by SIGKILL"),
        (&["sh", "-c", "kill -40 $$"], 168, "was killed by signal 40"),
        (&["./data"], 126, ""),
        (&["./missing"], 127, ""),
    ];
    for (command, status, words) in cases {
        let output = supervise(&folder, &[&["--"], command].concat());
        let (stdout, stderr) =
            (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        assert_eq!(output.status.code(), Some(status), "{output:?}");
        assert!(if status == 2 { stdout == words } else { stdout.contains(words) }, "{output:?}");
        assert!(stderr.contains(if words.is_empty() { "cannot run" } else { "no monitor ever attached" }));
    }
}

#[test]
fn bad_options_are_refused_before_the_app_starts() {
    let folder = TempDir::new().unwrap();
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let cases: [(&[&str], &str); 11] = [
        (&["--log", "no/log"], "no/log"),
        (&["--record", "no/run.rtr"], "no/run.rtr"),
        (&["--record", "."], "not a regular file"),
        (&["--metrics-file", "no/metrics"], "no/metrics"),
        (&["--log", "same", "--record", "./same"], "a file of their own"),
        (&["--metrics-listen", &port], "cannot listen"),
        (&["--metrics-listen", "70000"], "expected a port"),
        (&["--run", "echo hello"], "no executable file"),
        (&["--signal", "NOPE"], "expected a signal"),
        (&["--linger", "5"], "--linger"),
        (&["--cpu", "1000"], "CPU"),
    ];
    for (flags, words) in cases {
        let output = supervise(&folder, &[flags, &["--", "touch", "ran"]].concat());
        assert_eq!(output.status.code(), Some(2), "{output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(words), "{output:?}");
        assert!(!folder.path().join("ran").exists());
    }
}

#[test]
fn a_log_is_appended_to_and_its_failure_ends_nothing() {
    let folder = TempDir::new().unwrap();
    for _ in 0..2 {
        assert_eq!(supervise(&folder, &["--log", "log", "--", "false"]).stdout, b"");
    }
    let log = fs::read_to_string(folder.path().join("log")).unwrap();
    assert_eq!(log.matches("exited with status 1").count(), 2, "{log}");
    let output = supervise(&folder, &["--log", "/dev/full", "--", "sh", "-c", "exit 5"]);
    assert_eq!(output.status.code(), Some(5));
    assert_eq!(String::from_utf8_lossy(&output.stderr).matches("/dev/full").count(), 1, "{output:?}");
}

/// Whoever runs the tests may have had signals ignored.
fn with_default_signals(command: &mut Command) {
    dispose(command, &[SIGHUP, SIGINT, SIGQUIT], SigHandler::SigDfl);
}

pub(crate) fn ignoring_sigxfsz(command: &mut Command) {
    dispose(command, &[Signal::SIGXFSZ], SigHandler::SigIgn);
}

fn dispose(command: &mut Command, names: &'static [Signal], action: SigHandler) {
    let reset = move || {
        names.iter().try_for_each(|&name| {
            // SAFETY: neither action runs code of ours.
            #[allow(unsafe_code)]
            unsafe { signal(name, action) }.map(drop).map_err(Into::into)
        })
    };
    // SAFETY: `signal` may be called between fork and exec.
    #[allow(unsafe_code)]
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, reset)
    };
}

#[test]
fn signals_are_forwarded() {
    let rig = Rig::around(&[], &["sh", "-c", TRAPPER], with_default_signals);
    for (count, signal) in (1..).zip([SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGTERM]) {
        rig.until(|| (rig.lines("got").len() >= count).then_some(()));
        rig.signal(signal);
    }
    assert_eq!(rig.status(), 128 + 15);
    assert_eq!(rig.lines("got"), ["ready", "HUP", "INT", "QUIT", "USR1", "USR2"]);
}

#[test]
fn ignored_signals_stay_ignored() {
    let script = r#"trap '' HUP; exec "$0" supervise -- sh -c 'kill -HUP $$; exit 7'"#;
    assert_eq!(Command::new("sh").args(["-c", script, RTRV]).output().unwrap().status.code(), Some(7));
}

#[test]
fn an_interrupt_from_the_terminal_comes_once() {
    // The supervisor under test leads a session on this terminal. It is held until the app has had the
    // terminal's own signal, so that a second could not merge with it.
    let terminal = openpty(None, None).unwrap();
    let leader = ["setsid", "--ctty", RTRV, "supervise", "--", "sh", "-c", TRAPPER];
    let rig = Rig::around(&[], &leader, |command| with_default_signals(command.stdin(terminal.slave)));
    let await_signals = |count| rig.until(|| (rig.lines("got").len() >= count).then_some(()));
    await_signals(1);
    kill(rig.app(), SIGSTOP).unwrap();
    let mut keyboard = File::from(terminal.master);
    keyboard.write_all(b"\x03").unwrap();
    await_signals(2);
    kill(rig.app(), nix::sys::signal::SIGCONT).unwrap();
    kill(rig.app(), SIGUSR1).unwrap();
    await_signals(3);
    kill(rig.app(), SIGTERM).unwrap();
    assert_eq!(rig.status(), 128 + 15);
    assert_eq!(rig.lines("got"), ["ready", "INT", "USR1"]);
}

fn watched() -> (Rig, UnixDatagram, TempDir) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("notify");
    let socket = UnixDatagram::bind(&path).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let mut rig = Rig::with(&["--linger", "2h"], |command| {
        command.env("NOTIFY_SOCKET", &path).env("WATCHDOG_USEC", "40000").env_remove("WATCHDOG_PID");
    });
    assert_eq!(rig.ask("variable WATCHDOG_USEC"), "unset");
    assert_eq!(rig.ask("variable NOTIFY_SOCKET"), path.to_str().unwrap());
    rig.ask("event arm");
    for _ in 0..15 {
        let mut message = [0; 64];
        let length = socket.recv(&mut message).unwrap();
        assert_eq!(message[..length].trim_ascii(), b"WATCHDOG=1");
    }
    (rig, socket, folder)
}

/// One message may have been on its way.
fn assert_starved(socket: &UnixDatagram) {
    socket.set_nonblocking(true).unwrap();
    let drain = || iter::from_fn(|| socket.recv(&mut [0; 64]).ok()).count();
    drain();
    thread::sleep(Duration::from_millis(200));
    assert!(drain() <= 1);
}

#[test]
fn the_watchdog_is_fed_until_a_contract_is_broken() {
    let (mut rig, socket, _folder) = watched();
    rig.ask("event tick");
    kill(rig.app(), SIGSTOP).unwrap();
    rig.await_log("verdict", 1);
    assert_starved(&socket);
}

#[test]
fn the_watchdog_is_not_fed_for_a_dead_app() {
    let (rig, socket, _folder) = watched();
    kill(rig.app(), SIGKILL).unwrap();
    rig.await_log("signal", 1);
    assert_starved(&socket);
}

#[test]
fn the_watchdog_is_not_fed_while_nothing_is_monitored() {
    let folder = TempDir::new().unwrap();
    let socket = UnixDatagram::bind(folder.path().join("notify")).unwrap();
    let rig = Rig::around(&[], &["sleep", "0.2"], |command| {
        command
            .env("NOTIFY_SOCKET", folder.path().join("notify"))
            .env("WATCHDOG_USEC", "8000")
            .env_remove("WATCHDOG_PID");
    });
    assert_eq!(rig.status(), 2);
    socket.set_nonblocking(true).unwrap();
    assert!(socket.recv(&mut [0; 64]).is_err());
}
