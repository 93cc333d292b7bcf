//! Producer processes that are stopped, killed and restarted. What they sent is read from their rings afterwards,
//! and checked offline. `RTRV_STRESS_SECONDS` sets the length.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use nix::sys::signal::Signal::{self, SIGCONT, SIGSTOP};
use nix::sys::signal::kill;
use nix::unistd::Pid;
use rtrv_runtime::{Delivery, Producer, Spec};
use serde_json::json;

use crate::rig::{Rig, assert_fields, essence};

const ROLE: &str = "RTRV_TEST_PRODUCER";
const SPEC: &str = "use std; event ask, reply;
    monitor Job[256] = responds_within(ask, reply, 5ms);
    monitor Busy = heartbeat(ask, 2ms);";
const PRODUCERS: u64 = 8;
const KEYS: u64 = 32;
const PERIOD_NANOS: u64 = 100_000;
/// Fewer than a ring holds, so that it keeps them all. A producer is replaced before it has sent them.
const MOST_EVENTS: u64 = 30_000;
const LONGEST_LIFE: Duration = Duration::from_secs(2);

/// At 10 kHz it asks under its own keys, and replies under its neighbour's one period before their deadline.
#[test]
#[ignore = "the producer that the other tests start"]
fn produce() {
    let Ok(index) = env::var(ROLE).map(|text| text.parse::<u64>().unwrap()) else { return };
    let spec = Spec::load("spec.rtt").unwrap();
    let mut producer = Producer::connect_as("./rtrv/it", &format!("p{index}"), &spec).unwrap();
    let [ask, reply] = ["ask", "reply"].map(|name| spec.event(name).unwrap());
    while !producer.is_watched() {
        thread::sleep(Duration::from_millis(1));
    }
    eprintln!("connected");
    let first = producer.now().as_nanos() / PERIOD_NANOS;
    for tick in first..first + MOST_EVENTS {
        thread::sleep(Duration::from_nanos((tick * PERIOD_NANOS).saturating_sub(producer.now().as_nanos())));
        let (event, owner, asked) =
            if tick % 2 == 0 { (ask, index, tick) } else { (reply, index + 1, tick - 49) };
        assert_ne!(producer.event_keyed(event, owner % PRODUCERS * KEYS + asked / 2 % KEYS), Delivery::Lost);
    }
    thread::sleep(Duration::from_secs(600));
}

struct Process {
    child: Child,
    ring: File,
    born: Instant,
    /// Its place among all that have connected.
    number: u64,
}

impl Process {
    fn start(rig: &Rig, index: u64, number: u64) -> Self {
        let mut command = Command::new(env::current_exe().unwrap());
        command
            .args(["--exact", "merging::produce", "--ignored", "--nocapture"])
            .env(ROLE, index.to_string());
        let mut child =
            command.current_dir(rig.path("")).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        assert_eq!(
            BufReader::new(child.stderr.take().unwrap()).lines().next().unwrap().unwrap(),
            "connected"
        );
        let mut descriptors =
            fs::read_dir(format!("/proc/{}/fd", child.id())).unwrap().map(|entry| entry.unwrap().path());
        let ring = descriptors
            .find(|path| path.read_link().is_ok_and(|to| to.to_string_lossy().contains("memfd:rtrv")));
        Self {
            child,
            ring: File::options().read(true).write(true).open(ring.unwrap()).unwrap(),
            born: Instant::now(),
            number,
        }
    }

    fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.id().cast_signed()), signal).unwrap();
    }

    /// Kills it, and returns the stamp, its number, the event and the key of all that it has published.
    fn kill(&mut self) -> Vec<[u64; 4]> {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
        let mut bytes = Vec::new();
        self.ring.read_to_end(&mut bytes).unwrap();
        let words: Vec<_> = bytes.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word)).collect();
        let ring = &words[(1 + (words[0] as usize).div_ceil(8)).next_multiple_of(8)..];
        let slots = ring[24..].as_chunks().0.iter().take(ring[0] as u32 as usize);
        slots.map(|&[tag, stamp, key]| [stamp, self.number, tag & 0xffff, key]).collect()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn server(flags: &[&str]) -> Rig {
    let rig = Rig::serving(SPEC, flags);
    assert_eq!(rig.rtrv("compile spec.rtrv -o spec.rtt").0, 0);
    rig
}

#[test]
fn live_violations_equal_those_of_the_merged_trace() {
    let seconds = env::var("RTRV_STRESS_SECONDS").map_or(1, |text| text.parse().unwrap());
    let (rig, mut random, mut sent) = (server(&["--restart"]), fastrand::Rng::with_seed(16), Vec::new());
    let mut processes: Vec<_> = (0..PRODUCERS).map(|index| Process::start(&rig, index, index)).collect();
    let (began, mut started) = (Instant::now(), PRODUCERS);
    while began.elapsed().as_secs() < seconds {
        thread::sleep(Duration::from_millis(random.u64(1..40)));
        let old = processes.iter().position(|process| process.born.elapsed() > LONGEST_LIFE);
        let index = old.unwrap_or_else(|| random.usize(..processes.len()));
        if old.is_some() || random.u8(..8) == 0 {
            sent.extend(processes[index].kill());
            (processes[index], started) = (Process::start(&rig, index as u64, started), started + 1);
        } else {
            processes[index].signal(SIGSTOP);
            thread::sleep(Duration::from_millis(random.u64(..10)));
            processes[index].signal(SIGCONT);
        }
    }
    sent.extend(processes.iter_mut().flat_map(Process::kill));
    thread::sleep(Duration::from_millis(10));
    let status = rig.ctl("status");
    assert_eq!(rig.stop(), 1);
    assert_eq!((rig.log("fault"), &status[0]["stale"], &status[1]["stale"]), (vec![], &json!(0), &json!(0)));
    assert_eq!(rig.log("change").iter().filter(|line| line["change"] == "died").count() as u64, started);

    sent.sort_by_key(|&[stamp, number, ..]| (stamp, number));
    let row =
        |&[stamp, _, event, key]: &[u64; 4]| format!("{stamp},{},{key}\n", ["ask", "reply"][event as usize]);
    fs::write(
        rig.path("trace.csv"),
        "time_ns,event,key\n".to_owned() + &sent.iter().map(row).collect::<String>(),
    )
    .unwrap();
    let until = sent.last().unwrap()[0] + 1_000_000_000;
    let (_, offline, _) =
        rig.rtrv(&format!("check spec.rtrv trace.csv --json --restart --start 0ns --until {until}ns"));
    let offline: Vec<_> = offline.into_iter().filter(|line| line["verdict"] == "violation").collect();
    let (live, offline) = (essence(&rig.log("kind")), essence(&offline));
    eprintln!("{} events of {started} processes, and {} violations", sent.len(), live.len());
    assert_eq!(live.iter().zip(&offline).find(|(live, offline)| live != offline), None);
    assert_eq!(live.len(), offline.len());
}

#[test]
fn a_frozen_producer_gets_the_signal_of_the_monitor_that_it_has_failed() {
    let rig = server(&["--signal", "Busy=TERM"]);
    let mut process = Process::start(&rig, 0, 0);
    rig.until(|| rig.ctl("status")[1].get("last_event").map(drop));
    _ = kill(Pid::from_raw(process.child.id().cast_signed()), SIGSTOP);
    assert_eq!(process.child.wait().unwrap().signal(), Some(Signal::SIGTERM as i32));
    assert_fields(
        &rig.await_log("change", 2)[1],
        json!({"producer": "p0", "change": "died", "pid": process.child.id()}),
    );
}

#[test]
fn a_producer_that_scribbles_on_its_ring_is_named_and_the_server_goes_on() {
    let rig = server(&[]);
    let (process, mut random) = (Process::start(&rig, 0, 0), fastrand::Rng::with_seed(1));
    process.signal(SIGSTOP);
    process.ring.write_all_at(&(0..100_000).map(|_| random.u8(..)).collect::<Vec<_>>(), 0).unwrap();
    let fault = rig.await_log("fault", 1)[0]["fault"].to_string();
    assert!(fault.contains("producer `p0`") && fault.contains("overwritten its ring"), "{fault}");
    rig.ctl("emit ask --key 1000");
    rig.until(|| rig.log("kind").into_iter().find(|line| line["key"] == 1000));
    assert_eq!(rig.stop(), 1);
}
