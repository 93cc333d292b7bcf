//! Random events, keys, stamps, pauses, resets, execs, stops and kills, behind a stdout that nobody reads.
//!
//! `RTRV_STRESS_SECONDS=600` makes a longer run of it.

use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use nix::sys::signal::Signal::{SIGCONT, SIGKILL, SIGSTOP};
use nix::sys::signal::kill;
use nix::unistd::Pid;
use rtrv_compiler::Compiler;
use rtrv_runtime::{Monitor, Options, Recovery, Runtime, Spec};
use serde_json::Value;

use crate::rig::{PATIENCE, RTRV};

const SPEC: &str = "use std; event open, close, beat;
    monitor Job[6] = budget(open, close, 0, 1500us);
    monitor Alive = heartbeat(beat, 700us);
    monitor Answer = responds_within(open, beat, 500us);";
const SEED: &str = "RTRV_TEST_SEED";
const IMAGES: &str = "RTRV_TEST_IMAGES";
const GRACE: Duration = Duration::from_millis(1);
const STEPS: usize = 1500;

fn line(time: u64, monitor: &str, key: Option<u64>, kind: &str) -> String {
    format!("{time:020} {monitor} {key:?} {kind}")
}

/// Appends its violations to `found`, each time followed by an instant before which it has them all.
#[test]
#[ignore = "the application that the stress test supervises"]
fn app() {
    let number = |name| env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let Some((seed, images)) = number(SEED).zip(number(IMAGES)) else { return };
    let (mut rng, spec) = (fastrand::Rng::with_seed(seed * 100 + images), Spec::load("spec.rtt").unwrap());
    let runtime = Runtime::builder().allow_degraded(true).queue_capacity(1 << 14).build().unwrap();
    let options = Options::default().recovery(Recovery::Restart);
    let mut monitors =
        [options.clone(), options.grace(GRACE)].map(|options| runtime.monitor_with(&spec, options).unwrap());
    let mut found = fs::File::options().append(true).create(true).open("found").unwrap();
    let mut note = |monitors: &mut [Monitor; 2]| {
        let whole = runtime.now() - rtrv_runtime::Duration::from(GRACE);
        // A recording waits for the alarm thread to finish what it has claimed.
        monitors.iter_mut().for_each(|monitor| _ = monitor.verdict());
        monitors[0].observer().recording();
        let violations = std::iter::from_fn(|| runtime.pop_violation());
        let lines = violations.map(|found| {
            line(found.time().as_nanos(), found.monitor(), found.key(), found.kind().name()) + "\n"
        });
        found
            .write_all(format!("{}{:020}\n", lines.collect::<String>(), whole.as_nanos()).as_bytes())
            .unwrap();
    };
    fs::write("pid", std::process::id().to_string()).unwrap();
    monitors.iter_mut().for_each(Monitor::start);
    let events = ["open", "close", "beat"].map(|name| spec.event(name).unwrap());
    for step in 1..=STEPS {
        let (monitor, event, key) = (&mut monitors[rng.usize(..2)], events[rng.usize(..3)], rng.u64(..8));
        match rng.u8(..100) {
            0 => monitor.pause(),
            1..12 => monitor.resume(),
            12 => monitor.reset(),
            13 => monitor.release(key),
            14..50 => {
                let stamp = runtime.now() - rtrv_runtime::Duration::from_micros(rng.u64(..1200));
                monitor.event_at(event, Some(key), stamp);
            }
            _ => _ = monitor.event_keyed(event, key),
        }
        thread::sleep(Duration::from_micros(rng.u64(..3) * rng.u64(..40)));
        if step % 250 == 0 {
            note(&mut monitors);
        }
    }
    monitors.iter_mut().for_each(Monitor::pause);
    thread::sleep(2 * GRACE);
    note(&mut monitors);
    if images > 1 {
        let mut next = Command::new(env::current_exe().unwrap());
        panic!("{}", next.args(env::args().skip(1)).env(IMAGES, (images - 1).to_string()).exec());
    }
    fs::write("done", "").unwrap();
}

fn violations(json: &str) -> Vec<String> {
    let values = json
        .lines()
        .filter(|line| line.starts_with('{'))
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let text = |value: &Value, field: &str| value[field].as_str().unwrap().to_owned();
    let violations = values.filter(|value| value["verdict"] == "violation");
    violations
        .map(|value| {
            line(
                value["time_ns"].as_u64().unwrap(),
                &text(&value, "monitor"),
                value["key"].as_u64(),
                &text(&value, "kind"),
            )
        })
        .collect()
}

fn replay(folder: &Path) -> Vec<String> {
    let names = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let check = |name: String| {
        let output = Command::new(RTRV)
            .args(["check", "--json", "spec.rtt", &name])
            .current_dir(folder)
            .output()
            .unwrap();
        assert!(!String::from_utf8_lossy(&output.stderr).contains("wrapped"));
        violations(str::from_utf8(&output.stdout).unwrap())
    };
    names.filter(|name| name.ends_with(".rtr") && !name.contains("first")).flat_map(check).collect()
}

/// Returns how many violations there were.
fn round(seed: u64, table: &[u8]) -> usize {
    let (mut rng, folder) = (fastrand::Rng::with_seed(seed), tempfile::tempdir().unwrap());
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap_or_default();
    fs::write(folder.path().join("spec.rtt"), table).unwrap();
    let mut command = Command::new(RTRV);
    command.args(["supervise", "--json", "--record", "run.rtr", "--record-size", "90000", "--"]);
    command
        .arg(env::current_exe().unwrap())
        .args(["--exact", "stress::app", "--ignored"])
        .current_dir(&folder);
    command.env(SEED, seed.to_string()).env(IMAGES, "3").stdout(Stdio::piped()).stderr(Stdio::null());
    let mut supervisor = command.spawn().unwrap();
    let (began, mut stops) = (Instant::now(), if seed % 2 == 1 { rng.usize(5..40) } else { usize::MAX });
    while !folder.path().join("done").exists() && stops > 0 {
        assert!(began.elapsed() < PATIENCE, "seed {seed}");
        thread::sleep(Duration::from_micros(rng.u64(..12_000)));
        let Ok(app) = read("pid").parse().map(Pid::from_raw) else { continue };
        let victim = if rng.u8(..4) == 0 { Pid::from_raw(supervisor.id().cast_signed()) } else { app };
        _ = kill(victim, SIGSTOP);
        thread::sleep(Duration::from_micros(rng.u64(..4000)));
        stops -= 1;
        (stops == 0).then(|| kill(app, SIGKILL));
        _ = kill(victim, SIGCONT);
    }
    let mut printed = String::new();
    supervisor.stdout.take().unwrap().read_to_string(&mut printed).unwrap();
    supervisor.wait().unwrap();

    let (mut supervised, mut replayed, found) = (violations(&printed), replay(folder.path()), read("found"));
    let (wholes, mut found): (Vec<_>, Vec<_>) =
        found.lines().map(str::to_owned).partition(|line| !line.contains(' '));
    [&mut supervised, &mut replayed, &mut found].into_iter().for_each(|lines| lines.sort());
    let only = |one: &[String], other: &[String]| -> Vec<String> {
        one.iter().filter(|line| other.binary_search(line).is_err()).cloned().collect()
    };
    let total = supervised.len();
    assert!(
        supervised == replayed,
        "seed {seed}: {:?}, and in replay {:?}",
        only(&supervised, &replayed),
        only(&replayed, &supervised)
    );
    // The application has not noted what it found just before it was killed.
    let whole = wholes.last().cloned().unwrap_or_default();
    [&mut supervised, &mut found]
        .into_iter()
        .for_each(|lines| lines.retain(|line| stops > 0 || *line < whole));
    assert!(
        supervised == found,
        "seed {seed}: {:?}, and in the app {:?}",
        only(&supervised, &found),
        only(&found, &supervised)
    );
    total
}

#[test]
fn the_app_the_supervisor_and_the_replay_have_the_same_violations() {
    let seconds = env::var("RTRV_STRESS_SECONDS").map_or(0, |seconds| seconds.parse().unwrap());
    let table = Compiler::new().compile_str("spec.rtrv", SPEC).unwrap().into_bytes();
    let began = Instant::now();
    let seeds = (0..).take_while(|&seed| seed < 4 || began.elapsed().as_secs() < seconds);
    let (rounds, total) =
        seeds.fold((0, 0), |(rounds, total), seed| (rounds + 1, total + round(seed, &table)));
    println!("{total} violations in {rounds} rounds");
    assert!(total > 500);
}
