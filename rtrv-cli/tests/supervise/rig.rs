//! A supervisor in a scratch folder, and the means to wait for what it does.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use rtrv_compiler::Compiler;
use serde_json::Value;
use tempfile::TempDir;

use crate::app;

pub(crate) const RTRV: &str = env!("CARGO_BIN_EXE_rtrv");
/// Only a failing test waits this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

static TABLE: LazyLock<Vec<u8>> =
    LazyLock::new(|| Compiler::new().compile_str("spec.rtrv", app::SPEC).unwrap().into_bytes());

pub(crate) struct Rig {
    pub supervisor: Child,
    pub folder: Arc<TempDir>,
    answered: usize,
}

impl Rig {
    /// Supervises the test application.
    pub(crate) fn new(flags: &[&str]) -> Self {
        Self::with(flags, |_| ())
    }

    pub(crate) fn with(flags: &[&str], prepare: impl FnOnce(&mut Command)) -> Self {
        let own = env::current_exe().unwrap();
        let app = [own.to_str().unwrap(), "--exact", "app::serve", "--ignored", "--nocapture"];
        Self::around(flags, &app, prepare)
    }

    /// Its reports go to a pipe that nobody reads.
    pub(crate) fn printing(flags: &[&str]) -> Self {
        let program = env::current_exe().unwrap();
        let app = [program.to_str().unwrap(), "--exact", "app::serve", "--ignored"];
        Self::start(flags, &app, |command| _ = command.stdout(Stdio::piped()))
    }

    pub(crate) fn around(flags: &[&str], app: &[&str], prepare: impl FnOnce(&mut Command)) -> Self {
        Self::start(&[&["--json", "--log", "log"], flags].concat(), app, prepare)
    }

    fn start(flags: &[&str], app: &[&str], prepare: impl FnOnce(&mut Command)) -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("spec.rtt"), &*TABLE).unwrap();
        Self::launch(folder, &[&["supervise"], flags, &["--"], app].concat(), prepare)
    }

    /// A server called `it`, once it is listening.
    pub(crate) fn serving(spec: &str, flags: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("spec.rtrv"), spec).unwrap();
        Self::serving_in(folder, flags)
    }

    pub(crate) fn serving_in(folder: impl Into<Arc<TempDir>>, flags: &[&str]) -> Self {
        let folder = folder.into();
        _ = fs::remove_file(folder.path().join("log"));
        let arguments = [&["serve", "spec.rtrv", "--name", "it", "--json", "--log", "log"], flags].concat();
        let rig = Self::launch(folder, &arguments, |_| ());
        rig.await_log("server", 1);
        rig
    }

    /// The name of that, with its folder.
    pub(crate) fn name(&self) -> String {
        self.path("rtrv/it").to_str().unwrap().to_owned()
    }

    /// Another `rtrv` in its folder. Returns the exit status, the JSON lines and stderr.
    pub(crate) fn rtrv(&self, arguments: &str) -> (i32, Vec<Value>, String) {
        let output = command_in(self.folder.path()).args(arguments.split_whitespace()).output().unwrap();
        let lines = serde_json::Deserializer::from_slice(&output.stdout).into_iter().map_while(Result::ok);
        (output.status.code().unwrap(), lines.collect(), String::from_utf8(output.stderr).unwrap())
    }

    #[track_caller]
    pub(crate) fn ctl(&self, arguments: &str) -> Vec<Value> {
        let (status, lines, stderr) = self.rtrv(&format!("ctl it {arguments} --json"));
        assert_eq!(status, 0, "{arguments}: {stderr}");
        lines
    }

    #[track_caller]
    pub(crate) fn refuses(&self, arguments: &str, words: &str) {
        let (status, _, stderr) = self.rtrv(arguments);
        assert!(status == 2 && stderr.contains(words), "{arguments}: {status}, {stderr}");
    }

    /// Ends a server, and returns its exit status.
    #[track_caller]
    pub(crate) fn stop(&self) -> i32 {
        self.signal(Signal::SIGTERM);
        self.status()
    }

    fn launch(
        folder: impl Into<Arc<TempDir>>,
        arguments: &[&str],
        prepare: impl FnOnce(&mut Command),
    ) -> Self {
        let folder = folder.into();
        let mut command = command_in(folder.path());
        command.args(arguments).env(app::ROLE, "1").process_group(0);
        let stderr = fs::File::create(folder.path().join("stderr")).unwrap();
        prepare(command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(stderr));
        Self { supervisor: command.spawn().unwrap(), folder, answered: 0 }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The whole lines of a file, which need not exist yet.
    pub(crate) fn lines(&self, name: &str) -> Vec<String> {
        let text = fs::read_to_string(self.path(name)).unwrap_or_default();
        text.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')).map(str::to_owned).collect()
    }

    /// The lines of the log that have this field.
    pub(crate) fn log(&self, field: &str) -> Vec<Value> {
        let lines = self.lines("log").into_iter().map(|line| serde_json::from_str::<Value>(&line).unwrap());
        lines.filter(|line| line.get(field).is_some()).collect()
    }

    pub(crate) fn has_note(&self, words: &str) -> bool {
        self.log("note").iter().any(|line| line["note"].as_str().unwrap().contains(words))
    }

    #[track_caller]
    pub(crate) fn until<T>(&self, mut found: impl FnMut() -> Option<T>) -> T {
        let start = Instant::now();
        loop {
            if let Some(found) = found() {
                return found;
            }
            assert!(start.elapsed() < PATIENCE, "{:#?}\n{:#?}", self.lines("log"), self.lines("stderr"));
            thread::sleep(Duration::from_millis(3));
        }
    }

    #[track_caller]
    pub(crate) fn await_log(&self, field: &str, count: usize) -> Vec<Value> {
        self.until(|| Some(self.log(field)).filter(|lines| lines.len() >= count))
    }

    pub(crate) fn app(&self) -> Pid {
        Pid::from_raw(self.await_log("app", 1)[0]["pid"].as_i64().unwrap() as i32)
    }

    pub(crate) fn pid(&self) -> Pid {
        Pid::from_raw(self.supervisor.id().cast_signed())
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill(self.pid(), signal).unwrap();
    }

    pub(crate) fn tell(&mut self, order: &str) {
        self.answered += 1;
        self.supervisor.stdin.as_mut().unwrap().write_all(format!("{order}\n").as_bytes()).unwrap();
    }

    #[track_caller]
    pub(crate) fn ask(&mut self, order: &str) -> String {
        self.tell(order);
        self.until(|| self.lines("answers").into_iter().nth(self.answered - 1))
    }

    /// The supervisor's exit status, once it has ended of itself.
    #[track_caller]
    pub(crate) fn status(&self) -> i32 {
        use nix::sys::wait::{Id, WaitPidFlag as Flag, WaitStatus, waitid};
        // It is left unreaped, so that its group's number is still ours when the rig is dropped.
        self.until(|| {
            match waitid(Id::Pid(self.pid()), Flag::WEXITED | Flag::WNOHANG | Flag::WNOWAIT).unwrap() {
                WaitStatus::StillAlive => None,
                WaitStatus::Exited(_, status) => Some(status),
                other => panic!("{other:?}: {:#?}", self.lines("stderr")),
            }
        })
    }

    /// Lets the application end, by closing its input.
    #[track_caller]
    pub(crate) fn finish(&mut self) -> i32 {
        self.supervisor.stdin = None;
        self.status()
    }

    /// The violations that `rtrv check` finds in a recording.
    #[track_caller]
    pub(crate) fn replay(&self, name: &str) -> Vec<Value> {
        let mut check = Command::new(RTRV);
        let output = check
            .args(["check", "--json", "spec.rtt", name])
            .current_dir(self.folder.path())
            .output()
            .unwrap();
        assert!(matches!(output.status.code(), Some(0 | 1)), "{output:?}");
        let lines = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
        lines.map(Result::unwrap).filter(|line| line["verdict"] == "violation").collect()
    }
}

fn command_in(folder: &Path) -> Command {
    let mut command = Command::new(RTRV);
    command.current_dir(folder).env("XDG_RUNTIME_DIR", folder);
    command.env_remove("RTRV_SOCKET_DIR").env_remove("NOTIFY_SOCKET");
    command
}

pub(crate) fn compile(text: &str) -> rtrv_runtime::Spec {
    rtrv_runtime::Spec::from_bytes(&Compiler::new().compile_str("own.rtrv", text).unwrap().into_bytes())
        .unwrap()
}

/// Asserts that `line` has each of `fields`, where null means that it is absent.
#[track_caller]
pub(crate) fn assert_fields(line: &Value, fields: Value) {
    fields
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(name, value)| assert_eq!(&line[name], value, "{name} in {line}"));
}

impl Drop for Rig {
    fn drop(&mut self) {
        _ = killpg(self.pid(), Signal::SIGKILL);
        _ = self.supervisor.wait();
    }
}

/// What live reports and a replay must agree on, in a fixed order.
pub(crate) fn essence(violations: &[Value]) -> Vec<String> {
    let facts = |line: &Value| {
        ["time_ns", "monitor", "key", "kind", "state", "clocks"].map(|name| line[name].to_string())
    };
    let mut all: Vec<_> = violations.iter().map(|line| facts(line).join(" ")).collect();
    all.sort();
    all
}

/// Runs `trial` for each seed below `count`, several at a time, since they mostly sleep.
pub(crate) fn for_seeds(count: u64, trial: impl Fn(u64) + Sync) {
    const AT_ONCE: u64 = 5;
    thread::scope(|scope| {
        for first in 0..AT_ONCE {
            let trial = &trial;
            scope.spawn(move || (first..count).step_by(AT_ONCE as usize).for_each(trial));
        }
    });
}
