//! systemd's watchdog, against a socket of the test's own.

use std::os::unix::net::UnixDatagram;

use rtrv_runtime::{Options, Recovery, Supervision};

use crate::common::{PATIENCE, events, job, manual, ms};
use crate::probe::alone;

fn is_fed(socket: &UnixDatagram) -> bool {
    let mut message = [0; 64];
    socket.set_read_timeout(Some(PATIENCE.into())).unwrap();
    socket.recv(&mut message).is_ok_and(|length| &message[..length] == b"WATCHDOG=1")
}

/// What is queued is from before, and so may one more feeding be, whose look had begun.
fn is_starved(socket: &UnixDatagram) -> bool {
    socket.set_nonblocking(true).unwrap();
    while socket.recv(&mut [0; 64]).is_ok() {}
    std::thread::sleep(ms(100).into());
    let later = std::iter::from_fn(|| socket.recv(&mut [0; 64]).ok()).count();
    socket.set_nonblocking(false).unwrap();
    later <= 1
}

#[test]
#[allow(unsafe_code)]
fn it_is_fed_only_while_every_contract_holds() {
    alone(|| {
        let (folder, spec) = (tempfile::tempdir().unwrap(), job("[2]", "10ms"));
        let socket = UnixDatagram::bind(folder.path().join("notify")).unwrap();
        let [open] = events(&spec, ["open"]);
        // SAFETY: this process runs one test, and no other thread is reading the environment.
        let set = |name, value: &dyn AsRef<std::ffi::OsStr>| unsafe { std::env::set_var(name, value) };
        set("NOTIFY_SOCKET", &folder.path().join("notify"));
        set("WATCHDOG_USEC", &"8000");
        set("WATCHDOG_PID", &(std::process::id() + 1).to_string());
        assert!(manual(&spec, Options::default()).0.feed_watchdog().unwrap().is_none());
        set("WATCHDOG_PID", &std::process::id().to_string());

        for recovery in [Recovery::Latch, Recovery::Restart] {
            let (runtime, clock, mut monitor) = manual(&spec, Options::default().recovery(recovery));
            let watchdog = runtime.feed_watchdog().unwrap().unwrap();
            assert_eq!((watchdog.period(), runtime.supervision()), (ms(8), Supervision::None));
            monitor.event_keyed(open, 7);
            assert!(is_fed(&socket) && is_fed(&socket));
            clock.advance_without_alarms(ms(10));
            assert!(is_starved(&socket), "past a deadline");
            monitor.verdict();
            assert!(is_starved(&socket), "after the miss");
            match recovery {
                Recovery::Latch => monitor.reset(),
                _ => _ = monitor.event_keyed(open, 7),
            }
            assert!(is_fed(&socket));
            monitor.stop();
            assert!(is_starved(&socket), "while nothing is monitored");
            monitor.start();
            assert!(is_fed(&socket));
            drop(watchdog);
            assert!(is_starved(&socket), "once dropped");
        }
    });
}

#[test]
#[allow(unsafe_code)]
fn a_vsock_address_is_refused_by_name() {
    alone(|| {
        // SAFETY: this process runs one test, and no other thread is reading the environment.
        let set = |(name, value)| unsafe { std::env::set_var(name, value) };
        [("NOTIFY_SOCKET", "vsock:1:9"), ("WATCHDOG_USEC", "8000")].into_iter().for_each(set);
        let error = manual(&job("", "1s"), Options::default()).0.feed_watchdog().unwrap_err();
        assert!(error.to_string().contains("is a vsock address"), "{error}");
    });
}
