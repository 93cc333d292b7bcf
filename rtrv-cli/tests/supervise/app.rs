//! The supervised application. It obeys one order from each line of its input, and then appends that order's
//! answer to the file `answers`. It knows nothing of the supervisor, except where it is asked about it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::time::Duration;
use std::{env, iter, process, thread};

use nix::sys::wait::waitpid;
use nix::unistd::{ForkResult, fork};
use rtrv_runtime::{EventId, Monitor, Runtime, Spec, Value};

pub(crate) const ROLE: &str = "RTRV_TEST_APP";
/// The answer that the next image gives to the order `exec`.
const EXECUTED: &str = "RTRV_TEST_EXECUTED";
pub(crate) const KEYS: [u64; 3] = [7, 8, u64::MAX];
/// How long `Alive` and each key of `Node` may be silent.
pub(crate) const ALIVE_NANOS: u64 = 40_000_000;
pub(crate) const NODE_NANOS: u64 = 55_000_000;
pub(crate) const SPEC: &str = "
    event tick, beat, arm, bad;
    monitor Alive {
        clock x;
        initial state New { on tick -> Running reset x; }
        state Running invariant x < 40ms { on tick -> Running reset x; }
    }
    monitor Node[4] {
        clock x;
        initial state New { on beat -> Running reset x; }
        state Running invariant x < 55ms { on beat -> Running reset x; }
    }
    monitor Patient {
        clock x;
        initial state New { on arm -> Armed reset x; }
        state Armed invariant x < 1h { on arm -> Armed reset x; }
    }
    monitor Picky[1024] {
        initial state New { on bad -> Warned; }
        state Warned {}
    }";
/// Few enough that the recorder never wraps.
const BURSTS: usize = 200;

struct App {
    runtime: Runtime,
    spec: Spec,
    monitor: Option<Monitor<EventId>>,
}

#[test]
#[ignore = "the application that the other tests supervise"]
fn serve() {
    if env::var_os(ROLE).is_none() {
        return;
    }
    let runtime = Runtime::builder().allow_degraded(true).queue_capacity(1024).build().unwrap();
    let mut app = App { runtime, spec: Spec::load("spec.rtt").unwrap(), monitor: None };
    app.renew();
    let mut answers = File::options().append(true).create(true).open("answers").unwrap();
    if let Ok(answer) = env::var(EXECUTED) {
        answers.write_all(format!("{answer}\n").as_bytes()).unwrap();
    }
    for order in io::stdin().lines() {
        let answer = app.obey(&order.unwrap().split_whitespace().collect::<Vec<_>>());
        answers.write_all(format!("{answer}\n").as_bytes()).unwrap();
    }
}

impl App {
    fn obey(&mut self, order: &[&str]) -> String {
        let number = |place: usize| order[place].parse::<u64>().unwrap();
        match order[0] {
            "event" => self.event(order[1], order.get(2).map(|_| number(2))),
            "offend" => {
                (number(1)..number(2)).for_each(|key| (0..2).for_each(|_| self.event("bad", Some(key))))
            }
            "renew" => self.renew(),
            "churn" => (0..number(1)).for_each(|_| {
                self.renew();
                self.event("arm", None);
            }),
            "freeze" => {
                self.event("tick", None);
                nix::sys::signal::raise(nix::sys::signal::SIGSTOP).unwrap();
            }
            "values" => self.freeze_with_values(),
            "now" => return self.runtime.now().as_nanos().to_string(),
            "exec" | "tick-and-exec" => {
                let answer = self.obey(if order[0] == "exec" { &["event", "arm"] } else { &["now"] });
                (order[0] != "exec").then(|| self.event("tick", None));
                let mut next = process::Command::new(env::current_exe().unwrap());
                panic!("{}", next.args(env::args().skip(1)).env(EXECUTED, answer).exec());
            }
            "pid" => return process::id().to_string(),
            "work" => self.work(),
            "fork" => self.fork(),
            "scribble" => scribble(number(1), number(2), number(3)),
            "exit" => process::exit(number(1) as i32),
            "supervision" => return format!("{:?}", self.runtime.supervision()),
            "variable" => return env::var(order[1]).unwrap_or_else(|_| "unset".to_owned()),
            "violations" => {
                let next = || self.runtime.wait_violation(crate::rig::PATIENCE).unwrap().time().as_nanos();
                let mut times: Vec<_> = iter::repeat_with(next).take(number(1) as usize).collect();
                times.extend(
                    iter::from_fn(|| self.runtime.pop_violation()).map(|more| more.time().as_nanos()),
                );
                times.sort_unstable();
                return format!("{times:?}");
            }
            other => panic!("no such order: {other}"),
        }
        "done".to_owned()
    }

    fn renew(&mut self) {
        self.monitor.insert(self.runtime.monitor(&self.spec).unwrap()).start();
    }

    fn event(&mut self, name: &str, key: Option<u64>) {
        let (monitor, event) = (self.monitor.as_mut().unwrap(), self.spec.event(name).unwrap());
        match key {
            Some(key) => monitor.event_keyed(event, key),
            None => monitor.event(event),
        };
    }

    /// Follows `valued.rtt`: a bad value, and two keys that each get a timeout and then fall silent.
    fn freeze_with_values(&mut self) {
        let spec = Spec::load("valued.rtt").unwrap();
        let monitor = self.monitor.insert(self.runtime.monitor(&spec).unwrap());
        monitor.start();
        monitor.event_with(spec.event("sample").unwrap(), None, None, [Value::Float(4.5)]);
        for key in [30, 50] {
            let timeout = [Value::Time(key as i64 * 1_000_000)];
            monitor.event_with(spec.event("configure").unwrap(), Some(key), None, timeout);
            monitor.event_keyed(spec.event("beat").unwrap(), key);
        }
        nix::sys::signal::raise(nix::sys::signal::SIGSTOP).unwrap();
    }

    /// Bursts of events for all instances. The file `bursts` has the time before each and the time after.
    fn work(&mut self) {
        let mut bursts = File::create("bursts").unwrap();
        let mut note = |app: &Self| bursts.write_all(&app.runtime.now().as_nanos().to_le_bytes()).unwrap();
        for _ in 0..BURSTS {
            note(self);
            for _ in 0..10 {
                self.event("tick", None);
                KEYS.into_iter().for_each(|key| self.event("beat", Some(key)));
            }
            note(self);
            thread::sleep(Duration::from_micros(100));
        }
    }

    /// The child uses the monitor and drops it.
    #[allow(unsafe_code)]
    fn fork(&mut self) {
        // SAFETY: the child uses the allocator, which the C library keeps usable, and the code under test.
        if let ForkResult::Parent { child } = unsafe { fork() }.unwrap() {
            return assert_eq!(waitpid(child, None), Ok(nix::sys::wait::WaitStatus::Exited(child, 0)));
        }
        (0..2).for_each(|_| self.event("bad", Some(1)));
        self.monitor = None;
        // SAFETY: it has no preconditions.
        unsafe { nix::libc::_exit(0) }
    }
}

/// Overwrites `pieces` random runs of `length` bytes in each of this process's own mappings of the region, as
/// a wild pointer would. Seed 0 writes zeros, and seed 1 ones.
fn scribble(seed: u64, pieces: u64, length: u64) {
    let (mut random, mut found) = (fastrand::Rng::with_seed(seed), false);
    let memory = File::options().write(true).open("/proc/self/mem").unwrap();
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    for line in maps.lines().filter(|line| line.contains("memfd:") && line.contains(" rw-s ")) {
        let mut bounds = line.split(['-', ' ']).map(|word| u64::from_str_radix(word, 16).unwrap());
        let (start, end) = (bounds.next().unwrap(), bounds.next().unwrap());
        let mut bytes = vec![if seed == 0 { 0 } else { u8::MAX }; length.min(end - start) as usize];
        for _ in 0..pieces {
            if seed > 1 {
                random.fill(&mut bytes);
            }
            // Skewed to the front, where what is in use lies closest together.
            let offset = random.u64(0..=end - start - bytes.len() as u64) >> random.u32(0..10);
            memory.write_all_at(&bytes, start + offset).unwrap();
        }
        found = true;
    }
    assert!(found, "no region in {maps}");
}
