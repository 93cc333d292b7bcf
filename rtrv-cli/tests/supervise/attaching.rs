//! Programs that exec, spawn, close their descriptors or make monitors without end, and output that is stuck.

use std::io::Read;
use std::process::{Command, Stdio};
use std::{env, fs};

use nix::sys::signal::Signal::{SIGCONT, SIGKILL, SIGSTOP, SIGTERM};
use nix::sys::signal::kill;
use nix::unistd::Pid;
use serde_json::Value;

use crate::rig::{RTRV, Rig, essence};

/// The test application, started by a shell script in which it is `"$@"`.
fn launched(flags: &[&str], script: &str) -> Rig {
    let program = env::current_exe().unwrap();
    let app = ["bash", "-c", script, "-", program.to_str().unwrap(), "--exact", "app::serve", "--ignored"];
    Rig::around(flags, &app, |_| ())
}

fn pid_of(rig: &mut Rig) -> Pid {
    Pid::from_raw(rig.ask("pid").parse().unwrap())
}

#[test]
fn a_process_behind_a_launcher_that_closes_descriptors_is_watched_and_signalled() {
    let script =
        r#"for fd in $(seq 3 30); do eval "exec $fd>&-"; done; "$@" <&0 & wait; echo alive > launcher"#;
    let mut rig = launched(&["--signal", "TERM"], script);
    let pid = pid_of(&mut rig);
    rig.ask("event arm");
    rig.tell("event tick");
    assert_eq!(rig.status(), 1);
    assert_eq!((rig.log("verdict").len(), rig.lines("launcher")), (1, vec!["alive".to_owned()]));
    assert!(rig.log("app").iter().any(|line| line["pid"] == pid.as_raw() && line["app"] != "started"));
}

#[test]
fn the_death_of_a_process_that_outlives_the_first_is_a_violation() {
    let mut rig = launched(&[], r#""$@" <&0 & until [ -s answers ]; do sleep 0.01; done"#);
    let pid = pid_of(&mut rig);
    rig.await_log("status", 1);
    rig.ask("event arm");
    kill(pid, SIGKILL).unwrap();
    assert_eq!(rig.status(), 1);
    assert_eq!(rig.log("verdict")[0]["monitor"], "Patient");
}

#[test]
fn an_exec_retires_the_old_monitors_and_the_new_image_attaches() {
    let mut rig = Rig::new(&[]);
    rig.ask("event arm");
    rig.ask("exec");
    assert_eq!(rig.ask("supervision"), "Attached");
    rig.ask("event tick");
    kill(rig.app(), SIGKILL).unwrap();
    assert_eq!(rig.status(), 128 + 9);
    assert_eq!(rig.log("verdict").iter().map(|line| &line["monitor"]).collect::<Vec<_>>(), ["Alive"]);
}

#[test]
fn a_deadline_that_passes_after_an_exec_is_no_miss_for_a_supervisor_that_was_stopped() {
    let mut rig = Rig::new(&[]);
    assert_eq!(rig.ask("supervision"), "Attached");
    rig.ask("offend 0 1");
    rig.await_log("verdict", 1);
    rig.signal(SIGSTOP);
    let ticked: u64 = rig.ask("tick-and-exec").parse().unwrap();
    let is_in_time = rig.ask("now").parse::<u64>().unwrap() < ticked + crate::app::ALIVE_NANOS;
    std::thread::sleep(std::time::Duration::from_nanos(2 * crate::app::ALIVE_NANOS));
    rig.signal(SIGCONT);
    assert_eq!(rig.finish(), 1);
    let has_miss = rig.log("verdict").iter().any(|line| line["monitor"] == "Alive");
    assert!(!(is_in_time && has_miss), "{:?}", rig.lines("log"));
}

#[test]
fn a_frozen_app_is_continued_to_take_its_signal() {
    let mut rig = Rig::new(&["--signal", "TERM"]);
    rig.tell("freeze");
    assert_eq!(rig.status(), 128 + 15);
}

fn resident_kib(pid: Pid) -> u64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:")?.trim().strip_suffix(" kB")?.parse().ok())
        .unwrap()
}

/// `RTRV_MONITORS=1000000` makes a longer run of it.
#[test]
fn room_is_reused_in_flat_memory_also_while_the_supervisor_is_stopped() {
    let count = env::var("RTRV_MONITORS").map_or(2000, |count| count.parse().unwrap());
    let mut rig = Rig::new(&["--region-mib", "32"]);
    rig.ask("churn 1000");
    let before = [rig.pid(), rig.app()].map(resident_kib);
    (0..count / 1000).for_each(|_| _ = rig.ask("churn 1000"));
    rig.signal(SIGSTOP);
    rig.ask("churn 300");
    rig.ask("offend 0 1");
    rig.signal(SIGCONT);
    rig.await_log("verdict", 1);
    let after = [rig.pid(), rig.app()].map(resident_kib);
    println!("resident KiB of the supervisor and the app: {before:?}, then {after:?}");
    assert!(
        before.into_iter().zip(after).all(|(before, after)| after < before + 40_000),
        "{before:?} {after:?}"
    );
    assert_eq!((rig.finish(), rig.log("fault")), (1, vec![]));
}

#[test]
fn a_stopped_supervisor_hears_of_every_key_afterwards() {
    let mut rig = Rig::new(&[]);
    rig.ask("supervision");
    rig.signal(SIGSTOP);
    rig.ask("offend 0 1000");
    rig.signal(SIGCONT);
    assert_eq!((rig.finish(), rig.log("verdict").len()), (1, 1000));
}

#[test]
fn reactions_do_not_wait_for_a_full_pipe_and_a_signal_ends_the_wait_for_it() {
    let flags = ["--run", "touch", "--run-arg", "ran", "--signal", "WINCH", "--record", "run.rtr"];
    let mut rig = Rig::printing(&flags);
    rig.ask("offend 0 1000");
    rig.until(|| fs::remove_file(rig.path("ran")).ok());
    rig.ask("renew");
    rig.ask("event tick");
    rig.until(|| rig.path("run-2-first.rtr").exists().then_some(()));
    rig.signal(SIGTERM);
    assert_eq!(rig.status(), 128 + 15);
}

#[test]
fn the_storm_of_one_monitor_holds_up_no_command_for_another() {
    let script = "echo $RTRV_MONITOR >> ran; exec sleep 1000";
    let mut rig = Rig::new(&["--run", "sh", "--run-arg", "-c", "--run-arg", script]);
    rig.ask("offend 0 400");
    rig.ask("event tick");
    rig.until(|| rig.lines("ran").contains(&"Alive".to_owned()).then_some(()));
}

#[test]
fn json_lines_stay_whole_beside_half_lines() {
    let mut command = Command::new(RTRV);
    command.args(["supervise", "--json", "--", "sh", "-c", "printf half; sleep 0.05; printf ' a line'"]);
    let mut supervisor = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut text = String::new();
    supervisor.stdout.take().unwrap().read_to_string(&mut text).unwrap();
    assert_eq!(supervisor.wait().unwrap().code(), Some(2));
    let (json, other): (Vec<_>, Vec<_>) =
        text.lines().partition(|line| serde_json::from_str::<Value>(line).is_ok());
    assert_eq!((json.len(), other), (2, vec!["half a line"]));
}

#[test]
fn a_run_moves_the_recordings_of_the_one_before_aside() {
    let mut crashed = Rig::new(&["--record", "run.rtr"]);
    for order in ["offend 0 1", "renew", "offend 1 2"] {
        crashed.ask(order);
    }
    assert_eq!(crashed.finish(), 1);
    let mut clean = Rig::new(&["--record", crashed.path("run.rtr").to_str().unwrap()]);
    clean.ask("event arm");
    assert_eq!(clean.finish(), 0);
    let live = crashed.log("verdict");
    for (name, expected) in
        [("run.rtr", &live[..0]), ("run-first.1.rtr", &live[..1]), ("run-2-first.1.rtr", &live[1..])]
    {
        assert_eq!(essence(&crashed.replay(name)), essence(expected), "{name}");
    }
    assert!(!crashed.path("run-first.rtr").exists() && !crashed.path("run-2.rtr").exists());
}

#[test]
fn a_file_size_limit_is_named_or_costs_only_a_counted_part_of_the_log() {
    let limited = |blocks: &str| format!("ulimit -S -f {blocks}; trap '' XFSZ; exec \"$@\"");
    let output = Command::new("bash")
        .args(["-c", &limited("10240"), "-", RTRV, "supervise", "true"])
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(2) && stderr.contains("ulimit -f") && stderr.contains("--region-mib"),
        "{output:?}"
    );

    // The limit stands in for a disk that fills, and is lifted as that is freed.
    let mut rig = Rig::with(&[], crate::process::ignoring_sigxfsz);
    rig.ask("supervision");
    let pid = rig.pid().to_string();
    let limit = |bytes: &str| {
        Command::new("prlimit").args(["--pid", &pid, &format!("--fsize={bytes}:")]).status().unwrap()
    };
    assert!(limit("5000").success());
    rig.ask("offend 0 100");
    rig.until(|| rig.lines("stderr").iter().any(|line| line.contains("log")).then_some(()));
    assert!(limit("unlimited").success());
    assert_eq!(rig.finish(), 1);
    let count = |line: &Value| line["fault"].as_str()?.rsplit(' ').next()?.parse::<usize>().ok();
    let lost: usize = rig.log("fault").iter().filter_map(count).sum();
    assert_eq!(lost + rig.log("verdict").len(), 100);
}
