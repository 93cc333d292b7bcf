//! The application starts as it would have without a supervisor.

use std::process::Command;

use crate::rig::RTRV;

/// What `app` prints in a shell that `setup` leads to: alone, and under the supervisor. None if it is not permitted.
fn alone_and_supervised(setup: &str, app: &str) -> Option<[String; 2]> {
    let [alone, supervised] = ["", r#""$0" supervise --"#].map(|supervisor| {
        let script = format!(r#"{setup} {supervisor} sh -c "$1""#);
        let output = Command::new("sh").args(["-c", &script, RTRV, app]).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    });
    (!alone.is_empty()).then_some([alone, supervised])
}

#[test]
fn it_ignores_the_same_signals() {
    for setup in ["exec", "trap '' PIPE XFSZ; exec"] {
        // The C library keeps two signals above these for itself.
        let [alone, supervised] = alone_and_supervised(setup, "exec grep SigIgn /proc/self/status")
            .unwrap()
            .map(|line| u64::from_str_radix(line["SigIgn:".len()..].trim(), 16).unwrap() % (1 << 31));
        assert_eq!(alone, supervised, "{setup}");
    }
}

#[test]
fn it_has_the_same_policy_and_priority() {
    let deadline = "-d -T 20000000 -P 100000000 0";
    for policy in ["-R -b 0", "-R -f 5", "-r 5", deadline, &format!("-R {deadline}")] {
        match alone_and_supervised(&format!("exec chrt {policy}"), "exec cut -d ' ' -f 40,41 /proc/self/stat")
        {
            Some([alone, supervised]) => assert_eq!(alone, supervised, "{policy}"),
            None => eprintln!("skipped chrt {policy}: it is missing, or not permitted"),
        }
    }
}

#[test]
fn it_gets_the_sockets_that_systemd_passed() {
    let app = r#"echo $((LISTEN_PID == $$)) $LISTEN_FDS $(readlink /proc/self/fd/3)"#;
    for (pid, expected) in [("$$", "1 1 /dev/null\n"), ("1", "0 1 /dev/null\n")] {
        let setup = format!("export LISTEN_PID={pid} LISTEN_FDS=1; exec 3</dev/null");
        assert_eq!(alone_and_supervised(&setup, app).unwrap(), [expected; 2]);
    }
    let missing = r#"export LISTEN_PID=$$; exec "$0" supervise -- ./missing"#;
    assert_eq!(Command::new("sh").args(["-c", missing, RTRV]).output().unwrap().status.code(), Some(127));
}
