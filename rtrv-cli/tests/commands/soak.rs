//! `rtrv soak`.

use std::process::{Child, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rtrv_endurance::soak::log::{Cause, Heartbeat, Log};
use serde_json::{Value, json};

use crate::support::{Folder, assert_fields};

const PATIENCE: Duration = Duration::from_secs(60);
const HOUR: u64 = 3_600_000_000_000;
/// No machine is slow enough to miss this limit. The goal ends a run whose test has died.
const HEALTHY: &str = "heartbeat = '100ms'\ngoal = '3min'\napp = { builtin = 'loop', limit = '1h' }\n";

/// A run in the background.
struct Soak {
    child: Child,
    folder: Folder,
}

impl Soak {
    fn start(loads: &str) -> Self {
        let folder = Folder::new().with("plan.toml", format!("{HEALTHY}{loads}"));
        let mut command = folder.command("soak plan.toml --json --log log");
        command.stderr(Stdio::null());
        Self { child: command.env_remove("stress_factor").stdout(Stdio::piped()).spawn().unwrap(), folder }
    }

    fn log(&self) -> Log {
        Log::open(&self.folder.path("log")).unwrap_or_default()
    }

    fn await_beat(&self, is_wanted: impl Fn(&Heartbeat) -> bool) -> Heartbeat {
        eventually(|| self.log().heartbeats().find(|beat| is_wanted(beat)).cloned())
    }

    /// The exit status and the result.
    fn end(&mut self, with: Signal) -> (Option<i32>, Value) {
        signal(self.child.id(), with);
        let result = serde_json::from_reader(self.child.stdout.take().unwrap()).unwrap_or_default();
        (self.child.wait().unwrap().code(), result)
    }
}

impl Drop for Soak {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[track_caller]
fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "it never happened");
        thread::sleep(Duration::from_millis(20));
    }
}

fn signal(pid: u32, signal: Signal) {
    kill(Pid::from_raw(pid.cast_signed()), signal).unwrap();
}

fn any_is_alive(beat: &Heartbeat) -> bool {
    let is_alive =
        |pid| fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "));
    beat.processes.iter().any(|process| is_alive(process.pid))
}

#[test]
fn the_built_in_loads_work_and_ctrl_c_leaves_nothing() {
    let mut soak = Soak::start(
        "load = [
            { name = 'users', builtin = 'users' },
            { name = 'cpu', builtin = 'cpu', threads = 1, percent = 10 },
            { name = 'memory', builtin = 'memory', size = '48MiB' },
            { name = 'disk', builtin = 'disk', size = '100KiB' },
        ]",
    );
    let users = 4 * thread::available_parallelism().unwrap().get() as u32;
    let beat = soak.await_beat(|beat| {
        let is_grown =
            beat.processes.iter().any(|own| own.owner == "memory" && own.resident_bytes >= 48 << 20);
        is_grown
            && (users * 3 / 4..=users).contains(&beat.users)
            && beat.monitors.iter().any(|own| own.events > 0)
    });
    assert_eq!((beat.processes.len(), beat.loads.len()), (5, 4));
    let judged = soak.folder.run("soak --json --judge log").exits(0).json();
    assert_fields(&judged[0], json!({"running": true, "censored": true}));

    let (status, result) = soak.end(Signal::SIGINT);
    assert_fields(&result, json!({"passed": false, "violations": 0, "load_failures": 0}));
    assert_eq!((status, soak.log().end().unwrap().cause), (Some(1), Cause::Stopped));
    assert!(!any_is_alive(&beat));
    assert_eq!(
        fs::read_dir(soak.folder.path("")).unwrap().count(),
        4,
        "a spec, the plan, the log, the output"
    );
}

#[test]
fn daemons_are_traced_and_do_not_escape() {
    let script = "(setsid sleep 600 &); (setsid env -i sleep 600 &); exec sleep 600";
    let mut soak = Soak::start(&format!("load = [{{ name = 'forks', command = ['sh', '-c', '{script}'] }}]"));
    let beat = soak.await_beat(|beat| beat.processes.iter().filter(|own| own.name == "sleep").count() == 3);
    assert!(beat.processes.iter().filter(|own| own.owner == "forks").count() >= 2);
    soak.end(Signal::SIGTERM);
    assert!(!any_is_alive(&beat));
}

#[test]
fn kill_9_keeps_the_log_and_the_reaper_ends_the_rest() {
    let mut soak = Soak::start("load = [{ name = 'idle', command = ['sleep', '600'] }]");
    let beat = soak.await_beat(|beat| beat.processes.len() == 2);
    let before = soak.log().records;
    soak.end(Signal::SIGKILL);
    assert!(soak.log().records.starts_with(&before));
    eventually(|| (!any_is_alive(&beat)).then_some(()));
    let run = &soak.folder.run("soak --json --judge log").exits(0).json()[0];
    assert_eq!(run["failure"]["kind"], "cut_off");
    assert_eq!(run["failure"]["time_ns"], soak.log().heartbeats().last().unwrap().time.as_nanos());
}

#[test]
fn the_least_slack_is_each_intervals_own() {
    let soak = Soak::start("");
    let slack = |beat: &Heartbeat| Some(beat.monitors.first()?.least_slack?.as_nanos());
    let app = soak.await_beat(|beat| slack(beat).is_some()).processes[0].pid;
    signal(app, Signal::SIGSTOP);
    let since = soak.log().heartbeats().last().unwrap().time;
    let frozen =
        soak.await_beat(|beat| beat.time > since && beat.monitors[0].events == 0 && slack(beat).is_none());
    thread::sleep(Duration::from_millis(300));
    signal(app, Signal::SIGCONT);
    let is_low = |slack| slack <= HOUR - 300_000_000;
    let low = soak.await_beat(|beat| beat.time > frozen.time && slack(beat).is_some_and(is_low));
    soak.await_beat(|beat| beat.time > low.time && slack(beat).is_some_and(|slack| !is_low(slack)));
}

#[test]
fn the_goal_passes_and_a_log_is_never_replaced() {
    let folder = Folder::new().with("plan.toml", HEALTHY);
    for log in ["plan-1.jsonl", "plan-2.jsonl"] {
        let stdout = folder.run("soak plan.toml --goal 200ms").exits(0).stdout;
        assert!(stdout.starts_with("pass: ") && stdout.contains(log), "{stdout}");
    }
    folder.run("soak plan.toml --log spec.rtrv").refuses(&["spec.rtrv", "already there"]);
    folder.run("soak plan.toml --log absent/log").refuses(&["absent/log"]);
    folder.run("soak plan.toml --log new/").refuses(&["new/: is a directory"]);
}

#[test]
fn the_first_violation_ends_continuous_operation() {
    let plan =
        "goal = '1min'\nstop_at_violation = true\napp = { builtin = 'loop', period = '1h', limit = '10ms' }";
    let folder = Folder::new().with("plan.toml", plan);
    let result =
        &folder.run("soak plan.toml --json --log log").exits(1).notes(&["violation: Loop"]).json()[0];
    let log = Log::open(&folder.path("log")).unwrap();
    let (first, end) = (log.first_violation("Loop").unwrap(), log.end().unwrap());
    assert!(first.kind == "deadline" && first.time <= end.time && end.cause == Cause::Violation);
    assert_fields(
        result,
        json!({"continuous_ns": first.time.as_nanos(), "violations": 1, "censored": false}),
    );
}

#[test]
fn users_give_up_after_too_many_errors() {
    let soak =
        Soak::start("load = [{ name = 'users', builtin = 'users', commands = [['false']], max_errors = 2 }]");
    let has = |name, words| {
        String::from_utf8_lossy(&fs::read(soak.folder.path(name)).unwrap_or_default()).contains(words)
    };
    eventually(|| (has("log", "exited with status 2") && has("log.out", "over the 2 allowed")).then_some(()));
}

#[test]
fn the_command_line_overrides_the_plan() {
    let folder = Folder::new().with("plan.toml", format!("cycle = '1h'\nstress_factor = 2\n{HEALTHY}"));
    let dry = |flags: &str, variable| {
        let mut command = folder.command(&format!("soak plan.toml --dry-run --json {flags}"));
        serde_json::from_slice(&command.env("stress_factor", variable).output().unwrap().stdout)
            .unwrap_or_default()
    };
    assert_fields(&dry("", ""), json!({"stress_factor": 2, "cycle_ns": HOUR}));
    assert_fields(&dry("--scale 25%", "3"), json!({"stress_factor": 3, "cycle_ns": HOUR / 4}));
    assert_fields(&dry("--stress-factor 4 --goal 1h", "3"), json!({"stress_factor": 4, "goal_ns": HOUR}));
    assert_eq!(dry("", "eleven"), Value::Null);
    assert!(
        folder.run("soak plan.toml -- true").exits(1).stdout.contains("the application exited with status 0")
    );
}

#[test]
fn the_example_plans_are_drawn_and_bad_ones_refused() {
    let folder = Folder::new()
        .with("quick.toml", include_str!("../../../examples/soak/quick.toml"))
        .with("aging.toml", include_str!("../../../examples/aging-app/soak.toml"))
        .with("huge.toml", format!("{HEALTHY}load = [{{ name = 'd', builtin = 'disk', size = '9999TiB' }}]"));
    assert!(folder.run("soak quick.toml --dry-run").exits(0).stdout.contains("first until 0:00:02"));
    assert!(folder.run("soak aging.toml --dry-run").exits(0).stdout.contains("| always"));
    folder.run("soak huge.toml").refuses(&["huge.toml:4: `d`", "over half"]);
    folder.run("soak absent.toml").refuses(&["absent.toml"]);
    folder.run("soak spec.rtrv").refuses(&["spec.rtrv:1"]);
    folder.run("soak --judge quick.toml").refuses(&["quick.toml", "not a log"]);
}

#[test]
fn several_runs_are_judged_against_a_goal() {
    let folder = Folder::new();
    for (name, hours, cause) in
        [(1, 14, "app_ended"), (2, 1, "app_ended"), (3, 43, "app_ended"), (4, 48, "goal")]
    {
        let header = json!({
            "rtrv_soak_log": 1, "plan": "p", "fingerprint": "f", "started_unix_ns": name, "uptime_ns": 0,
            "hardware": "h", "kernel": "k", "cycle_ns": HOUR, "heartbeat_ns": HOUR, "stress_factor": 1, "seed": 1,
        });
        let end = json!({"record": "end", "time_ns": hours * HOUR, "cause": cause, "detail": "it ended"});
        folder.write(&name.to_string(), format!("{header}\n{end}\n"));
    }
    let text = folder.run("soak --judge 1 2 3").exits(0).stdout;
    assert!(
        text.contains("MTTF 19.33h") && text.contains("8.03h to 93.75h") && text.contains("67% at 1h"),
        "{text}"
    );
    assert!(
        folder
            .run("soak --judge 1 2 3 4 --goal 14h")
            .exits(1)
            .stdout
            .contains("fail: the MTTF's lower bound, 13.67h")
    );
    let lines = folder.run("soak --judge 1 2 3 4 --goal 13h --json").exits(0).json();
    assert_fields(&lines[4], json!({"result": "build", "failures": 3, "mttf_ns": 106 * HOUR / 3}));
    assert_fields(
        &lines[5],
        json!({"passed": true, "release": false, "runs_at_goal": 3, "configurations": 1}),
    );
    folder.run("soak --judge 1 2 1").refuses(&["1 and 1 are the same run"]);
}

#[test]
fn a_run_passes_neither_without_a_contract_nor_with_a_load_that_always_fails() {
    let unwatched = "heartbeat = '100ms'\ngoal = '300ms'\napp = { command = ['sleep', '10'] }\n";
    let folder = Folder::new().with("plan.toml", unwatched);
    assert!(folder.run("soak plan.toml --log 1").exits(1).stdout.contains("no contract was checked"));

    let header = json!({
        "rtrv_soak_log": 1, "plan": "p", "fingerprint": "f", "started_unix_ns": 1, "uptime_ns": 0,
        "hardware": "h", "kernel": "k", "cycle_ns": HOUR, "heartbeat_ns": HOUR, "stress_factor": 1, "seed": 1,
    });
    let load = |passed| json!({"record": "load_ended", "time_ns": 1, "load": "disk", "passed": passed, "detail": ""});
    let end = json!({"record": "end", "time_ns": 99 * HOUR, "cause": "goal", "detail": ""});
    for (passes_once, status) in [(false, 1), (true, 0)] {
        folder.write("2", format!("{header}\n{}\n{}\n{end}\n", load(false), load(passes_once)));
        let lines = folder.run("soak --judge 2 --goal 1h --json").exits(status).json();
        assert_eq!(lines[0]["passed"], passes_once);
    }
}
