//! The output of real tools. A test skips if its tool cannot run, unless RTRV_REQUIRE_TRACERS names it.

use std::hint::black_box;
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use rtrv_trace::Format;
use tempfile::TempDir;

use crate::{assert_refused, read};

/// What the tool printed, on stdout and then stderr.
fn run(command: &mut Command, folder: &Path) -> Result<String, String> {
    let output = command.current_dir(folder).env("TZ", "UTC").output().map_err(|error| error.to_string())?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() { Ok(text) } else { Err(text) }
}

fn print(line: &str, folder: &Path) -> Result<String, String> {
    let mut words = line.split_whitespace();
    run(Command::new(words.next().unwrap()).args(words), folder)
}

fn skip(tool: &str, cause: &str) {
    let required = env::var("RTRV_REQUIRE_TRACERS").unwrap_or_default();
    assert!(!required.split_whitespace().any(|name| name == tool), "{tool} cannot run: {cause}");
    // The harness would hide `eprintln!` in a test that passes.
    let notice = format!("skipped, as {tool} cannot run here: {}\n", cause.lines().next().unwrap_or(""));
    io::stderr().write_all(notice.as_bytes()).unwrap();
}

#[test]
#[ignore = "the process that perf records"]
fn workload() {
    let work = || {
        for _ in 0..10 {
            let start = Instant::now();
            while black_box(start.elapsed()) < Duration::from_millis(3) {}
            thread::sleep(Duration::from_millis(5));
        }
    };
    thread::Builder::new().name("rt-a b-1 [2]".into()).spawn(work).unwrap().join().unwrap();
}

/// Records only a process of this test's own.
fn record(tool: &str, flags: &str) -> Option<TempDir> {
    let (folder, mut perf) = (TempDir::new().unwrap(), Command::new("perf"));
    perf.args(["record", "--no-buildid", "--no-buildid-cache", "--no-bpf-event", "-o", "perf.data"]);
    perf.args(flags.split(' ')).arg("--").arg(env::current_exe().unwrap()).args([
        "--ignored",
        "--exact",
        "real::workload",
    ]);
    run(&mut perf, folder.path()).map_err(|cause| skip(tool, &cause)).ok().map(|_| folder)
}

#[test]
fn perf_samples_have_the_times_and_threads_that_perf_lists() {
    let Some(folder) = record("perf", "-e cpu-clock:u -c 500000 -g") else { return };
    let script = |flags: &str| print(&format!("perf script -i perf.data {flags}"), folder.path()).unwrap();
    let expected = |flags| -> Vec<_> {
        let item = |line: &str| {
            let (thread, time) = line.trim().split_once(' ')?;
            let (seconds, fraction) = time.trim().strip_suffix(':')?.split_once('.')?;
            Some(format!("{seconds}{fraction:0<9} sample {thread}"))
        };
        script(&format!("-F tid,time {flags}")).lines().filter_map(item).collect()
    };
    for (precision, flags) in [
        ("", ""),
        ("--ns", "-G --header --show-lost-events --show-task-events"),
        ("--ns", "-F comm,pid,tid,time,event"),
    ] {
        let text = script(&format!("{precision} {flags}"));
        let found = read(&text, "on cpu-clock -> sample key common_pid").is(Format::Perf).read_every_line();
        assert_eq!(found.items, expected(precision));
        assert!(!read(&text, "on * when common_comm == 'rt-a b-1 [2]' -> own").items.is_empty());
    }
}

#[test]
fn the_wake_up_mapping_reads_real_scheduler_events() {
    let Some(folder) = record("perf-sched", "-e sched:sched_switch") else { return };
    let text = print("perf script -i perf.data --ns", folder.path()).unwrap();
    let mapping = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/traces/wakeup/wakeup.map");
    let found = read(&text, &fs::read_to_string(mapping).unwrap()).is(Format::Perf).read_every_line();
    let sleeps = found.items.iter().filter(|item| item.contains(" sleep ")).count();
    let switches = text.lines().filter(|line| line.trim_start().starts_with("rt-a b-1 [2] "));
    let runnable = |line: &str| line.contains("R ==>") || line.contains("R+ ==>");
    assert!(sleeps > 0 && sleeps == switches.filter(|line| !runnable(line)).count(), "{sleeps} in\n{text}");
}

const METADATA: &str = r#"/* CTF 1.8 */
typealias integer { size = 8; align = 8; signed = true; } := i8;
typealias integer { size = 32; align = 8; signed = false; } := u32;
typealias integer { size = 64; align = 8; signed = false; } := u64;
trace { major = 1; minor = 8; byte_order = le; };
env { hostname = "box"; procname = "my app"; vpid = 4200; };
clock { name = mono; freq = 1000000000; offset_s = 1700006399; };
typealias integer { size = 64; align = 8; signed = false; map = clock.mono.value; } := stamp;
stream {
    packet.context := struct { stamp timestamp_begin; stamp timestamp_end; u64 packet_size; u64 content_size; u64 events_discarded; };
    event.header := struct { stamp timestamp; };
};
event {
    name = "app:tick";
    fields := struct { u32 pid; string note; i8 v[2]; enum : i8 { OFF, ON } state; };
};
"#;

/// A packet of a CTF stream, with one event of this process.
fn packet(time: u64, discarded: u64) -> Vec<u8> {
    let fields = [&std::process::id().to_le_bytes()[..], b"a\", b = }\0", &[1, 0xFE, 1]].concat();
    let bits = 8 * (48 + fields.len() as u64);
    [time, time, bits, bits, discarded, time].into_iter().flat_map(u64::to_le_bytes).chain(fields).collect()
}

#[test]
fn babeltrace_prints_a_trace_across_midnight_with_every_clock_option() {
    let folder = TempDir::new().unwrap();
    if let Err(cause) = print("babeltrace2 --version", folder.path()) {
        return skip("babeltrace2", &cause);
    }
    let times = [999_999_999, 1_000_000_001, 2_500_000_000];
    fs::write(folder.path().join("metadata"), METADATA).unwrap();
    let packets = [packet(times[0], 0), packet(times[1], 0), packet(times[2], 5)];
    fs::write(folder.path().join("stream"), packets.concat()).unwrap();
    let text = |flags: &str| print(&format!("babeltrace2 . {flags}"), folder.path()).unwrap();
    let mapping =
        r#"on app:tick when note == 'a", b = }' && v[1] == -2 && state.label == ON -> tick key pid"#;
    let (epoch, day) = (1_700_006_399_000_000_000, 86_399_000_000_000);
    for (flags, origin) in
        [("", day), ("--no-delta", day), ("--clock-seconds", epoch), ("--clock-date", epoch)]
    {
        let mut expected =
            times.map(|time| format!("{} tick {}", origin + time, std::process::id())).to_vec();
        expected.push("lost 5".into());
        assert_eq!(
            read(&text(flags), mapping).is(Format::Babeltrace).read_every_line().items,
            expected,
            "{flags}"
        );
    }
    assert_refused(&text("--clock-cycles"), mapping, 1, "cycles");
}
