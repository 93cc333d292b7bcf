//! Real processes. Each run goes on until the test has seen what it waits for.

use std::fs;
use std::ops::ControlFlow;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rtrv_core::Duration;
use rtrv_endurance::soak::log::{Cause, LoadEnd, Log, Record};
use rtrv_endurance::soak::{self, Error, News, Options, Plan, groups};
use tempfile::TempDir;

const APP: &str = "heartbeat = '50ms'\napp = { command = ['sleep', '600'] }\n";

struct Rig(TempDir);

impl Rig {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap_or_default()
    }

    fn try_run(&self, plan: &str, mut is_done: impl FnMut(&[Record]) -> bool) -> Result<Log, Error> {
        let plan = Plan::parse(&self.0.path().join("plan.toml"), plan, None)?;
        let options = Options {
            log: self.0.path().join("log"),
            duration: Some(Duration::from_secs(60)),
            env: vec![("LEVEL".into(), "a b".into())],
            ..Options::default()
        };
        let mut records = Vec::new();
        soak::run(&plan, &options, |news| {
            let News::Record(record) = news else { return ControlFlow::Continue(()) };
            records.push(record.clone());
            if is_done(&records) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    }

    fn run(&self, plan: &str, is_done: impl FnMut(&[Record]) -> bool) -> Log {
        let log = self.try_run(&format!("{APP}{plan}"), is_done).unwrap();
        assert_eq!(log.end().unwrap().cause, Cause::Stopped, "{:#?}", ends(&log.records, ""));
        log
    }
}

fn ends<'r>(records: &'r [Record], name: &str) -> Vec<&'r LoadEnd> {
    let end = |record: &'r Record| if let Record::LoadEnded(end) = record { Some(end) } else { None };
    records.iter().filter_map(end).filter(|end| end.load.starts_with(name)).collect()
}

fn is_alive(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{}/stat", pid.trim())).is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
fn a_load_must_catch_sigterm_and_nothing_outlives_the_run() {
    let rig = Rig::new();
    let plan = r#"grace = '2s'
        load = [
            { name = 'tidy', command = ['sh', '-c', 'trap "echo > tidied; exit" TERM; sleep 600 & echo $! > a; wait'] },
            { name = 'dies', command = ['sleep', '600'] },
            { name = 'may die', command = ['sleep', '600'], how = 'kill' },
            { name = 'deaf', command = ['sh', '-c', 'trap "" TERM; sleep 600 & echo $! > b; wait'] },
        ]"#;
    let log = rig.run(plan, |_| rig.read("a").ends_with('\n') && rig.read("b").ends_with('\n'));
    let passed = ["tidy", "dies", "may die", "deaf"].map(|name| ends(&log.records, name)[0].passed);
    assert_eq!((passed, &*rig.read("tidied")), ([true, false, true, false], "\n"));
    assert!(ends(&log.records, "dies")[0].detail.contains("died of SIGTERM"));
    assert!(ends(&log.records, "deaf")[0].detail.contains("was killed"));
    let seen = log.heartbeats().flat_map(|beat| &beat.processes).map(|process| process.pid.to_string());
    assert!(!seen.chain([rig.read("a"), rig.read("b")]).any(|pid| is_alive(&pid)));
    let first = &log.heartbeats().last().unwrap().processes[0];
    assert!(first.owner == "app" && first.name == "sleep" && first.resident_bytes > 0);
}

#[test]
fn short_programs_are_looped_and_a_failing_one_stops_nothing() {
    let rig = Rig::new();
    let plan = r#"stress_factor = 3
        load = [
            { name = 'short', command = ['sh', '-c', 'echo $stress_factor $LEVEL $OWN >> runs'], env = { OWN = 'c' } },
            { name = 'broken', command = ['sh', '-c', 'echo sorry; exit 3'] },
        ]"#;
    let log =
        rig.run(plan, |records| ends(records, "broken").len() >= 2 && rig.read("runs").lines().count() >= 3);
    assert!(
        rig.read("runs").starts_with(&"3 a b c\n".repeat(3)) && rig.read("log.out").starts_with("sorry\n")
    );
    let broken = ends(&log.records, "broken");
    assert_eq!((broken[0].passed, &*broken[0].detail), (false, "exited with status 3"));
    assert!(broken[1].time >= Duration::from_secs(1));
}

#[test]
fn a_timeout_can_be_a_failure_and_such_a_program_runs_once_a_turn() {
    let rig = Rig::new();
    let plan = "cycle = '1h'
        load = [
            { name = 'quick', command = ['sh', '-c', 'echo >> runs'], how = 'fail', slots = [{ timeout = '50min' }] },
            { name = 'slow', command = ['sleep', '600'], how = 'fail', slots = [{ timeout = '2s' }] },
            { name = 'cut', command = ['sleep', '600'], how = 'fail', slots = [{ delay = '59min', timeout = '62s' }] },
        ]";
    let log = rig.run(plan, |records| ends(records, "").len() == 3);
    let [quick, slow, cut] = ["quick", "slow", "cut"].map(|name| ends(&log.records, name)[0]);
    assert!(quick.passed && rig.read("runs") == "\n");
    assert!(!slow.passed && slow.detail.contains("timeout of 2s") && slow.time >= Duration::from_secs(2));
    assert!(cut.passed, "the shortened first turn was not the program's whole time");
}

#[test]
fn slots_take_turns_without_overlap_cycle_after_cycle() {
    let plan = "cycle = '600ms'
        load = [
            { name = 'early', command = ['sleep', '600'], how = 'kill', slots = [{ delay = '500ms', timeout = '300ms' }] },
            { name = 'late', command = ['sleep', '600'], how = 'kill', slots = [{ delay = '200ms', timeout = '300ms' }] },
        ]";
    let log =
        Rig::new().run(plan, |records| ends(records, "early").len() >= 2 && ends(records, "late").len() >= 2);
    let was_held_up =
        log.records.iter().any(|own| matches!(own, Record::Note { text, .. } if text.contains("held up")));
    let mut running = 0;
    for record in &log.records {
        match record {
            Record::LoadStarted { time, load } => {
                assert_eq!(
                    load == "late",
                    (200..500).contains(&(time.as_nanos() / 1_000_000 % 600)),
                    "{time}"
                );
                running += 1;
                assert!(running == 1 || was_held_up, "{time}");
            }
            Record::LoadEnded(_) => running -= 1,
            _ => {}
        }
    }
    assert_eq!(running, 0);
}

#[test]
fn each_group_has_its_own_cpus() {
    let (rig, cpus) = (Rig::new(), groups::allowed_cpus());
    let plan = "group = [{ name = 'most', share = 60000 }, { name = 'one' }]
        load = [{ name = 'mask', group = 'one', command = ['grep', 'Cpus_allowed_list', '/proc/self/status'] }]";
    match rig.try_run(&format!("{APP}{plan}"), |_| rig.read("log.out").contains('\n')) {
        Ok(_) => assert!(
            rig.read("log.out").starts_with(&format!("Cpus_allowed_list:\t{}\n", cpus[cpus.len() - 1]))
        ),
        Err(error) => assert!(cpus.len() == 1 && error.to_string().contains("2 CPU groups"), "{error}"),
    }
    assert_eq!(groups::allowed_cpus(), cpus);
}

#[test]
fn the_end_of_the_application_ends_the_run() {
    let log = Rig::new().try_run("app = { command = ['sh', '-c', 'kill -9 $$'] }", |_| false).unwrap();
    let end = log.end().unwrap();
    assert_eq!((end.cause, &*end.detail), (Cause::AppEnded, "the application was killed by SIGKILL"));
    assert!(
        log.records.iter().any(|own| matches!(own, Record::Note { text, .. } if text.contains("no monitor")))
    );
}

/// Links to a system program, since a script written by one thread may be busy while another forks.
fn link(folder: &Path, name: &str, program: &str) {
    let runs = |path: &std::path::PathBuf| path.metadata().is_ok_and(|own| own.permissions().mode() & 1 == 1);
    let found = ["/bin", "/usr/bin"].iter().map(|at| Path::new(at).join(program)).find(runs).unwrap();
    fs::create_dir_all(folder).unwrap();
    std::os::unix::fs::symlink(found, folder.join(name)).unwrap();
}

#[test]
fn a_test_is_a_directory() {
    let rig = Rig::new();
    link(&rig.0.path().join("good"), "ExecTest", "pwd");
    link(&rig.0.path().join("good"), "Verify", "true");
    rig.run("load = [{ name = 'good', test = 'good' }]", |_| rig.read("log.out").contains("/good\n"));
}

#[test]
fn any_failed_check_cancels_the_run_before_anything_starts() {
    let rig = Rig::new();
    link(&rig.0.path().join("bad"), "ExecTest", "true");
    link(&rig.0.path().join("bad"), "Verify", "false");
    for (load, cause) in [
        ("test = 'bad'", "Verify` exited with status 1"),
        ("test = 'absent'", "absent is no directory"),
        ("test = '.'", "ExecTest` does not exist"),
        ("command = ['true'], verify = ['sh', '-c', 'echo no tape >&2; exit 4']", "status 4: no tape"),
        ("command = ['true'], verify = ['./absent']", "cannot be run"),
        ("command = ['rtrv-absent']", "is not in PATH"),
        ("command = ['./bad']", "is no executable file"),
        ("builtin = 'cpu'", "only the rtrv command"),
    ] {
        let plan = format!("app = {{ command = ['touch', 'started'] }}\nload = [{{ name = 'x', {load} }}]");
        let error = rig.try_run(&plan, |_| true).unwrap_err().to_string();
        assert!(error.contains("plan.toml:2: `x`: ") && error.contains(cause), "{error}");
        assert_eq!(fs::read_dir(rig.0.path()).unwrap().count(), 1);
    }
}
