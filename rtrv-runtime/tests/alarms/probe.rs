//! Looking at threads and processes from outside.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock, mpsc};
use std::{env, fs};

use rtrv_runtime::{EventId, Recovery, Spec};

use crate::common::rig::Rig;
use crate::common::{PATIENCE, compile, field};

/// A spec, and an event that always violates it.
pub(crate) fn picky() -> (Spec, EventId) {
    let spec = compile(r#"event bad; monitor Picky { initial state S { on bad fail "bad"; } }"#);
    let bad = spec.event("bad").unwrap();
    (spec, bad)
}

/// What `action` gives when a handler runs it on the alarm thread.
pub(crate) fn in_handler<T: Send + 'static>(rig: &Rig, action: impl Fn() -> T + Send + 'static) -> T {
    let ((sender, result), (spec, bad)) = (mpsc::channel(), picky());
    rig.runtime.set_handler(move |_| sender.send(action()).unwrap());
    rig.started(&spec, Recovery::Latch).event(bad);
    result.recv_timeout(PATIENCE.into()).unwrap()
}

pub(crate) fn own_task() -> PathBuf {
    fs::canonicalize("/proc/thread-self").unwrap()
}

/// The folder in /proc of the thread that runs the handler.
pub(crate) fn alarm_task(rig: &mut Rig) -> PathBuf {
    let (task, (spec, bad)) = (Arc::new(OnceLock::new()), picky());
    let noted = Arc::clone(&task);
    rig.runtime.set_handler(move |_| _ = noted.set(own_task()));
    rig.started(&spec, Recovery::Latch).event(bad);
    rig.run_until(|| task.get().is_some());
    rig.runtime.clear_handler();
    task.get().unwrap().clone()
}

pub(crate) fn sleeps(task: &Path) -> u64 {
    field(task.join("status"), "voluntary_ctxt_switches:").unwrap().parse().unwrap()
}

/// The user and system time of a thread, in hundredths of a second.
pub(crate) fn cpu_ticks(task: &Path) -> u64 {
    let stat = fs::read_to_string(task.join("stat")).unwrap();
    let after_name = stat.rsplit_once(')').unwrap().1.split_whitespace();
    after_name.skip(11).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
}

/// One field of each of this process's descriptors that has it.
pub(crate) fn descriptor_fields(name: &str) -> Vec<String> {
    fs::read_dir("/proc/self/fdinfo").unwrap().filter_map(|entry| field(entry.ok()?.path(), name)).collect()
}

/// Runs the calling test again in a process of its own, and `body` only there.
pub(crate) fn alone(body: impl FnOnce()) {
    const MARK: &str = "RTRV_TEST_ALONE";
    if env::var_os(MARK).is_some() {
        return body();
    }
    let name = std::thread::current().name().unwrap().to_owned();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([&name, "--exact", "--nocapture"]).env(MARK, "1");
    let output = command.stderr(std::process::Stdio::inherit()).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && text.contains("1 passed"), "{}: {text}", output.status);
}

/// Says so past the test harness, which hides what a passing test prints.
pub(crate) fn skip(what: &str) {
    _ = std::io::Write::write_all(&mut std::io::stderr(), format!("skipped {what}\n").as_bytes());
}
