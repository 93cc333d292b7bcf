//! What the supervisor does about violations: commands, signals, recordings and metrics.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;

use nix::sys::signal::{Signal::SIGSTOP, kill};

use crate::rig::{PATIENCE, Rig, essence};

fn shell(script: &str) -> [&str; 6] {
    ["--run", "sh", "--run-arg", "-c", "--run-arg", script]
}

#[test]
fn a_command_gets_its_arguments_as_they_are_and_the_facts_in_its_environment() {
    let script = r#"echo "$0|$RTRV_MONITOR|$RTRV_KIND|$RTRV_KEY|${RTRV_EVENT-none}|$RTRV_TIME_NS|$RTRV_APP_PID" >> ran; exit 4"#;
    let flags = [&shell(script)[..], &["--run-arg", "a; $(b) *"]].concat();
    let mut rig = Rig::with(&flags, |command| _ = command.env("RTRV_EVENT", "stale"));
    rig.ask("event beat 5");
    let time = rig.await_log("verdict", 1)[0]["time_ns"].clone();
    assert_eq!(rig.finish(), 1);
    assert_eq!(rig.lines("ran"), [format!("a; $(b) *|Node|deadline|5|none|{time}|{}", rig.app())]);
    assert!(rig.has_note("`sh` exited with status 4"));
}

#[test]
fn commands_that_hang_are_bounded_and_hold_no_report_up() {
    let mut rig = Rig::new(&shell("echo $RTRV_KEY >> ran; exec sleep 1000"));
    for batch in 0..10 {
        rig.ask(&format!("offend {} {}", batch * 30, batch * 30 + 30));
        assert_eq!(rig.await_log("verdict", batch * 30 + 30).len(), batch * 30 + 30);
    }
    rig.until(|| (rig.has_note("runs skipped") && rig.lines("ran").len() >= 4).then_some(()));
    rig.tell("exit 0");
    rig.await_log("status", 1);
    rig.signal(nix::sys::signal::SIGTERM);
    assert_eq!(rig.status(), 1);
    assert!(rig.has_note("unfinished runs"));
    assert_eq!(rig.lines("ran").len(), 4);
}

#[test]
fn a_signal_reaches_even_a_stopped_app() {
    let mut rig = Rig::new(&["--signal", "kill", "--linger", "2h"]);
    rig.ask("event arm");
    let app = rig.app();
    rig.tell("event tick");
    rig.until(|| (rig.lines("answers").len() == 2 || !rig.log("verdict").is_empty()).then_some(()));
    _ = kill(app, SIGSTOP);
    assert_eq!(rig.status(), 128 + 9);
    assert_eq!(rig.log("verdict").len(), 1);
}

#[test]
fn recordings_are_saved_after_the_first_violation_and_at_the_end() {
    let mut rig = Rig::new(&["--record", "run.rtr"]);
    rig.ask("offend 0 1");
    rig.until(|| rig.path("run.rtr").exists().then_some(()));
    for order in ["offend 1 2", "renew", "offend 2 3"] {
        rig.ask(order);
    }
    assert_eq!(rig.finish(), 1);
    let live = rig.log("verdict");
    assert_eq!(live.len(), 3);
    for (name, expected) in
        [("run-first.rtr", &live[..1]), ("run.rtr", &live[..2]), ("run-2.rtr", &live[2..])]
    {
        assert_eq!(essence(&rig.replay(name)), essence(expected), "{name}");
    }
}

#[test]
fn metrics_are_written_while_the_app_is_stopped_and_at_the_end() {
    let mut rig = Rig::new(&["--metrics-file", "metrics"]);
    let has = |rig: &Rig, line: &str| rig.lines("metrics").iter().any(|found| found == line);
    let missed = r#"rtrv_violations_total{supervisor="metrics",spec="spec.rtrv",monitor="Alive"} 1"#;
    rig.ask("event tick");
    kill(rig.app(), SIGSTOP).unwrap();
    rig.until(|| has(&rig, missed).then_some(()));
    assert!(has(&rig, r#"rtrv_app_up{supervisor="metrics"} 1"#));
    assert!(has(&rig, r#"rtrv_latched{supervisor="metrics",spec="spec.rtrv",monitor="Patient"} 0"#));
    rig.until(|| {
        has(&rig, r#"rtrv_latched{supervisor="metrics",spec="spec.rtrv",monitor="Alive"} 1"#).then_some(())
    });
    kill(rig.app(), nix::sys::signal::SIGCONT).unwrap();
    rig.ask("violations 1");
    rig.ask("event arm");
    assert_eq!(rig.finish(), 1);
    let armed = r#"rtrv_events_total{supervisor="metrics",spec="spec.rtrv",monitor="Patient"} 1"#;
    let (down, made) =
        (r#"rtrv_app_up{supervisor="metrics"} 0"#, r#"rtrv_attached_monitors_total{supervisor="metrics"} 1"#);
    for line in [missed, armed, down, made, "# TYPE rtrv_events_total counter"] {
        assert!(has(&rig, line), "no {line} in {}", fs::read_to_string(rig.path("metrics")).unwrap());
    }
}

#[test]
fn metrics_are_served_on_loopback_despite_slow_clients() {
    let mut rig = Rig::new(&["--metrics-listen", "0"]);
    let address = rig.await_log("metrics", 1)[0]["metrics"].as_str().unwrap().to_owned();
    assert!(address.starts_with("127.0.0.1:"));
    let send = |request: &str| {
        let mut stream = TcpStream::connect(&address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        _ = stream.write_all(request.as_bytes());
        stream
    };
    let fetch = |request: &str| {
        let mut answer = String::new();
        _ = send(request).read_to_string(&mut answer);
        answer
    };
    rig.ask("offend 0 2");
    rig.await_log("verdict", 2);
    let _slow: Vec<_> = (0..40).map(|_| send("GET /met")).collect();
    let answer = fetch("GET /metrics HTTP/1.1\r\nHost: test\r\n\r\n");
    let (head, body) = answer.split_once("\r\n\r\n").unwrap();
    assert!(head.starts_with("HTTP/1.1 200") && head.contains(&format!("Content-Length: {}\r", body.len())));
    assert!(body.contains("rtrv_violations_total{spec=\"spec.rtrv\",monitor=\"Picky\"} 2\n"), "{body}");
    assert!(body.ends_with("# EOF\n"));
    assert!(fetch("HEAD / HTTP/1.1\r\n\r\n").ends_with("\r\n\r\n"));
    assert!(fetch("GET /other HTTP/1.1\r\n\r\n").starts_with("HTTP/1.1 404"));
    assert!(fetch("PUT /metrics HTTP/1.1\r\n\r\n").starts_with("HTTP/1.1 405"));
    assert_eq!(fetch(&format!("GET /{} HTTP/1.1\r\n\r\n", "a".repeat(10_000))), "");
    assert_eq!(rig.finish(), 1);
}
