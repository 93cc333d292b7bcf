//! `rtrv check --follow` and silence. Each test waits for a line of output, so a slow machine only takes longer.

use std::io::{BufRead, BufReader, Lines, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStdout, Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::support::{Folder, assert_fields};

const SPEC: &str = "use std; event ask, reply; monitor M[4] = responds_within(ask, reply, 100ms);";

struct Follower {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Follower {
    fn new(folder: &Folder, arguments: &str) -> Self {
        let mut command = folder.command(&format!("check s.rtrv {arguments} --follow --json --grace 20ms"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    fn write(&mut self, text: &str) {
        self.child.stdin.as_ref().unwrap().write_all(text.as_bytes()).unwrap();
    }

    #[track_caller]
    fn says(&mut self, fields: Value) {
        assert_fields(&serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap(), fields);
    }

    fn interrupt(&self) {
        kill(Pid::from_raw(self.child.id() as i32), Signal::SIGINT).unwrap();
    }

    #[track_caller]
    fn exits(mut self, status: i32) {
        assert_eq!(self.lines.next().map(Result::unwrap), None);
        assert_eq!(self.child.wait().unwrap().code(), Some(status));
    }
}

#[test]
fn a_silent_file_has_its_miss_once_and_it_stands_at_the_end() {
    for flags in ["", "--reorder 30ms"] {
        let folder = Folder::new().with("s.rtrv", SPEC).with("t.csv", "time_ms,event,key\n5000,ask,7\n");
        let mut follower = Follower::new(&folder, &format!("t.csv {flags}"));
        follower.says(json!({"kind": "deadline", "key": 7, "time_ns": 5_100_000_001u64}));
        follower.interrupt();
        follower.exits(1);
    }
}

#[test]
fn delayed_lines_withdraw_one_miss_and_confirm_another() {
    let folder = Folder::new().with("s.rtrv", SPEC);
    let mut follower = Follower::new(&folder, "-");
    follower.write("time_ms,event,key\n0,ask,1\n1,ask,2\n");
    follower.says(json!({"verdict": "violation", "key": 1}));
    follower.says(json!({"verdict": "violation", "key": 2}));
    follower.write("99,reply,1\n150,reply,2\n");
    follower.says(json!({"verdict": "withdrawn", "key": 1, "time_ns": 100_000_001}));
    drop(follower.child.stdin.take());
    follower.exits(1);
}

#[test]
fn a_delayed_line_that_does_not_meet_the_deadline_withdraws_nothing() {
    let folder = Folder::new().with("s.rtrv", SPEC);
    let mut follower = Follower::new(&folder, "-");
    follower.write("time_ms,event,key\n0,ask,1\n");
    follower.says(json!({"verdict": "violation"}));
    follower.write("1,reply,2\n");
    drop(follower.child.stdin.take());
    follower.exits(1);
}

#[test]
fn lines_whose_time_stands_still_do_not_put_a_miss_off() {
    let folder = Folder::new().with("s.rtrv", SPEC);
    let mut follower = Follower::new(&folder, "-");
    follower.write("time_ms,event,key\n0,ask,1\n");
    let mut input = follower.child.stdin.take().unwrap();
    std::thread::spawn(move || {
        while input.write_all(b"0,reply,2\n").is_ok() {
            std::thread::sleep(std::time::Duration::from_millis(30));
        }
    });
    follower.says(json!({"verdict": "violation", "key": 1}));
    follower.interrupt();
    follower.exits(1);
}

#[test]
fn a_rotated_file_is_read_until_its_writer_goes_over_and_old_lines_set_nothing_off() {
    let spec = "event a, b; monitor M { initial state S { on a warn \"seen\"; } } monitor N { initial state S { on b fail \"no\"; } }";
    let folder = Folder::new().with("s.rtrv", spec).with("t.csv", "time_ms,event\n0,b\n");
    let mut follower = Follower::new(&folder, "t.csv --run touch --run-arg ran");
    follower.says(json!({"verdict": "violation"}));
    let mut old = std::fs::File::options().append(true).open(folder.path("t.csv")).unwrap();
    std::fs::rename(folder.path("t.csv"), folder.path("t.csv.1")).unwrap();
    folder.write("t.csv", "");
    std::thread::sleep(std::time::Duration::from_millis(100));
    old.write_all(b"1,a\n").unwrap();
    folder.write("t.csv", "2,a\n");
    follower.says(json!({"time_ns": 1_000_000}));
    follower.says(json!({"time_ns": 2_000_000}));
    follower.interrupt();
    follower.says(json!({"monitor": "M", "verdict": "ok"}));
    follower.exits(1);
    assert!(!folder.path("ran").exists());
}

#[test]
fn a_run_whose_only_miss_is_withdrawn_passes() {
    let folder = Folder::new().with("s.rtrv", SPEC);
    let mut follower = Follower::new(&folder, "-");
    follower.write("time_ms,event,key\n0,ask,1\n");
    follower.says(json!({"verdict": "violation"}));
    follower.write("100,reply,1\n");
    drop(follower.child.stdin.take());
    follower.says(json!({"verdict": "withdrawn"}));
    follower.says(json!({"verdict": "ok"}));
    follower.exits(0);
}

#[test]
fn silence_ends_a_stated_span_and_a_signal_does_not_judge_the_rest_of_one() {
    let spec = "use std; event kick; monitor M = watchdog(kick, 1000s, 1000s); monitor W { initial state S { on kick warn \"seen\"; } }";
    let folder = Folder::new().with("s.rtrv", spec).with("t.csv", "time_ms,event\n0,kick\n");
    for (until, is_interrupted) in [("50ms", false), ("2000s", true)] {
        let mut follower = Follower::new(&folder, &format!("t.csv --until {until}"));
        follower.says(json!({"verdict": "warning"}));
        is_interrupted.then(|| follower.interrupt());
        follower.says(json!({"monitor": "M", "verdict": "ok"}));
        follower.says(json!({"monitor": "W", "verdict": "ok"}));
        follower.exits(0);
    }
}

#[test]
fn a_source_that_never_speaks_misses_a_bound_from_the_stated_start() {
    let folder = Folder::new().with("s.rtrv", "use std; event kick; monitor M = watchdog(kick, 50ms, 50ms);");
    let mut follower = Follower::new(&folder, "- --start 0ns");
    follower.says(json!({"kind": "deadline", "time_ns": 50_000_001}));
    follower.write("time_ms,event\n60,kick\n");
    drop(follower.child.stdin.take());
    follower.exits(1);
}

#[test]
fn a_miss_sets_off_the_reactions_of_its_monitor() {
    let folder = Folder::new().with("s.rtrv", SPEC).with("t.csv", "time_ms,event,key\n0,ask,3\n");
    folder.write("note", "#!/bin/sh\necho \"$1 $RTRV_MONITOR $RTRV_KEY $RTRV_APP_PID\" > noted\n");
    std::fs::set_permissions(folder.path("note"), PermissionsExt::from_mode(0o755)).unwrap();
    let mut victim = Command::new("sleep").arg("600").spawn().unwrap();
    let flags =
        format!("--run false --run M=./note --run-arg x --signal KILL --signal M=TERM --pid {}", victim.id());
    let mut follower = Follower::new(&folder, &format!("t.csv {flags}"));
    follower.says(json!({"kind": "deadline"}));
    assert_eq!(victim.wait().unwrap().signal(), Some(Signal::SIGTERM as i32));
    follower.interrupt();
    follower.exits(1);
    assert_eq!(folder.read("noted"), format!("x M 3 {}\n", victim.id()).as_bytes());

    folder.run("check s.rtrv t.csv --follow --run N=true").refuses(&["`N`", "has M"]);
    folder.run("check s.rtrv t.csv --follow --signal TERM").refuses(&["--pid"]);
    folder.run("check s.rtrv t.csv --run true").refuses(&["--follow"]);
}
