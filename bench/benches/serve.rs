//! What a producer and a server cost, each beside its floor. The server is `rtrv serve`'s, in this process.

use std::error::Error;
use std::sync::mpsc::{self, Receiver};
use std::time::Instant;
use std::{fs, thread};

use nix::sys::time::TimeSpec;
use nix::sys::timerfd::{ClockId, Expiration, TimerFd, TimerFlags, TimerSetTimeFlags};
use rtrv_bench::{BATCH, ClockAndSwap, Subject, interleave};
use rtrv_runtime::internal::Server;
use rtrv_runtime::{Duration, EventId, Producer, Recovery, Spec};
use rtrv_supervisor::{Handle, Report, Settings, Supervisor};
use tempfile::TempDir;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ROUNDS: usize = 1000;
const PRODUCERS: u64 = 8;
const KEYS: u64 = 64;
/// From a trial's start to its deadline.
const LIMIT: Duration = Duration::from_micros(2000);

struct Served {
    handle: Handle,
    spec: Spec,
    events: [EventId; 2],
    name: String,
    /// How long after its deadline each miss was found, and had reached the thread that prints.
    delays: Receiver<[Duration; 2]>,
    _folder: TempDir,
}

impl Served {
    fn new(limit: Duration) -> Result<Self> {
        let text =
            format!("use std; event ask, reply; monitor M[{KEYS}] = responds_within(ask, reply, {limit});");
        let spec =
            Spec::from_bytes(&rtrv_compiler::Compiler::new().compile_str("bench.rtrv", &text)?.into_bytes())?;
        let (folder, mut settings) = (TempDir::new()?, Settings::default());
        let name = folder.path().join("bench").display().to_string();
        settings.alarms = settings.alarms.allow_degraded(true);
        (settings.name, settings.recovery) = (Some(name.clone()), Recovery::Restart);
        let (supervisor, (sender, delays)) = (Supervisor::serve(&spec, None, settings)?, mpsc::channel());
        let (handle, clock) = (supervisor.handle().clone(), supervisor.handle().runtime().clone());
        thread::spawn(move || {
            supervisor.run(|report| {
                if let Report::ViolationOf(miss, ..) = report {
                    _ = sender.send([miss.late().unwrap_or_default(), clock.now().since(miss.time())]);
                }
            })
        });
        let events = [spec.event("ask").ok_or("no event")?, spec.event("reply").ok_or("no event")?];
        Ok(Self { handle, spec, events, name, delays, _folder: folder })
    }

    fn producer(&self) -> Result<Producer> {
        Ok(Producer::connect(&self.name, &self.spec)?)
    }

    fn server(&self) -> &Server {
        self.handle.server().expect("it was started as one")
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.handle.stop();
        self.delays.iter().for_each(drop);
    }
}

struct Sending<'s>(&'s Served, Producer);

impl Subject for Sending<'_> {
    fn batch(&mut self) {
        for key in 0..BATCH as u64 / 2 {
            self.0.events.iter().for_each(|&event| _ = self.1.event_keyed(event, key % KEYS));
        }
    }

    fn prepare(&mut self) {
        self.0.server().catch_up();
    }

    fn refused(&self) -> u64 {
        self.1.lost()
    }
}

fn median(mut all: Vec<f64>) -> f64 {
    all.sort_by(f64::total_cmp);
    all[all.len() / 2]
}

/// The nanoseconds that merging and judging take for an event, where the producers take turns with each.
fn merging(served: &Served) -> Result<f64> {
    const EVENTS: u64 = 8192;
    let mut producers = (0..PRODUCERS).map(|_| served.producer()).collect::<Result<Vec<_>>>()?;
    let merged = || served.server().accounts(false).iter().map(|(_, account)| account.events).sum::<u64>();
    let mut times = Vec::new();
    while times.len() < ROUNDS / 4 {
        let before = merged();
        for step in 0..EVENTS {
            producers[(step % PRODUCERS) as usize]
                .event_keyed(served.events[(step / KEYS % 2) as usize], step % KEYS);
        }
        // A turn does not count if the alarm thread has done any of the work.
        let (began, is_untouched) = (Instant::now(), merged() == before);
        served.server().catch_up();
        times.extend(is_untouched.then(|| began.elapsed().as_nanos() as f64 / EVENTS as f64));
    }
    Ok(median(times))
}

/// The median delays of the alarm, of its report, and of a bare timerfd at the alarm thread's priority.
fn delays() -> Result<[f64; 3]> {
    let served = Served::new(LIMIT)?;
    let (mut producer, runtime) = (served.producer()?, served.handle.runtime());
    let bare = || -> nix::Result<Duration> {
        _ = runtime.priority().map(rtrv_runtime::thread::set_priority);
        let (timer, deadline) =
            (TimerFd::new(ClockId::CLOCK_MONOTONIC, TimerFlags::empty())?, runtime.now() + LIMIT);
        let time = TimeSpec::from_duration(std::time::Duration::from_nanos(deadline.as_nanos()));
        timer.set(Expiration::OneShot(time), TimerSetTimeFlags::TFD_TIMER_ABSTIME)?;
        timer.wait().map(|()| runtime.now().since(deadline))
    };
    served.server().catch_up();
    let mut all = [const { Vec::new() }; 3];
    for _ in 0..ROUNDS {
        producer.event_keyed(served.events[0], 0);
        let [found, told] = served.delays.recv()?;
        let floor =
            thread::scope(|scope| scope.spawn(bare).join()).map_err(|_| "the timer's thread failed")??;
        all.iter_mut().zip([found, told, floor]).for_each(|(all, delay)| all.push(delay.as_nanos() as f64));
    }
    Ok(all.map(median))
}

/// How often all threads together wake in a second, with one producer that has fallen silent.
fn idle_wake_ups(served: &Served) -> Result<f64> {
    const SECONDS: u64 = 3;
    let count = || -> Result<u64> {
        let of_thread = |task: fs::DirEntry| {
            let status = fs::read_to_string(task.path().join("status")).ok()?;
            status
                .lines()
                .find_map(|line| line.strip_prefix("voluntary_ctxt_switches:")?.trim().parse::<u64>().ok())
        };
        Ok(fs::read_dir("/proc/self/task")?.flatten().filter_map(of_thread).sum())
    };
    let _producer = served.producer()?;
    thread::sleep(Duration::from_secs(2).into());
    let before = count()?;
    thread::sleep(Duration::from_secs(SECONDS).into());
    Ok((count()? - before) as f64 / SECONDS as f64)
}

fn main() -> Result<()> {
    let served = Served::new(Duration::from_secs(10))?;
    let [sending, floor] =
        interleave([&mut Sending(&served, served.producer()?), &mut ClockAndSwap::default()], ROUNDS);
    println!("a producer's event: {sending:.1} ns, {:.2} times the live floor (target 1.3)", sending / floor);
    let merging = merging(&served)?;
    println!("the server: {merging:.1} ns an event, or {:.1} million a second (target 5)", 1000.0 / merging);
    println!("an idle server: {:.0} wake-ups a second", idle_wake_ups(&served)?);
    drop(served);
    let [found, told, floor] = delays()?;
    println!(
        "an alarm: {:.1} us late, {:.2} times a bare timerfd (target 1.2)",
        found / 1000.0,
        found / floor
    );
    println!("its report, two threads further: {:.1} us, {:.2} times", told / 1000.0, told / floor);
    Ok(())
}
