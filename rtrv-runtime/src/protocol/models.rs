//! Loom models of the real owner, watch, bell and queue. Only the clock and the kernel are made up.
//!
//! The alarm side here has no longest wait, so a lost wake-up is a failure and not merely a delay.
//! They need optimisation: without it a step does not fit loom's small stacks.

use std::sync::{Arc, Mutex};

use loom::thread;
use rtrv_core::engine::{Command, Engine, Machine, NEVER};
use rtrv_core::{Instant, Outcome, Recovery, Table, Violation, Warning};

use super::{
    Bell, Call, Extras, Heap, Inbox, Lane, Link, Mailbox, Owner, Region, Stamp, Watch, touched_words,
};
use crate::queue::Queue;
use crate::sync::{AcqRel, Acquire, AtomicBool, AtomicU64, Release};

const SPEC: &str = "
    event open, beat, hurry;
    monitor Job KEYS {
        clock x;
        initial final state Idle { on open -> Slow reset x; }
        state Slow invariant x < 100ns { on beat reset x; on hurry -> Fast; }
        state Fast invariant x < 10ns { on beat -> Idle; }
    }";

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Lazy,
    Eager,
    Keyed,
}

struct World {
    clock: AtomicU64,
    bell: Bell,
    kicked: AtomicBool,
    timer: AtomicU64,
    /// Not loom's, so that it orders nothing.
    reports: Mutex<Vec<Violation<'static>>>,
}

impl Link for Arc<World> {
    fn now(&self) -> Instant {
        Instant::from_nanos(self.clock.load(Acquire))
    }

    fn bell(&self) -> &Bell {
        &self.bell
    }

    fn kick(&self) {
        self.kicked.swap(true, AcqRel);
    }

    fn arm(&self, _: usize, deadline: u64) {
        self.timer.swap(deadline, AcqRel);
    }

    fn violation(&self, build: impl FnOnce() -> Violation<'static>) {
        self.reports.lock().unwrap().push(build());
    }

    fn warning(&self, _: Warning<'static>) {}
}

struct App {
    table: Table<'static>,
    engine: Engine<'static, Vec<Machine<'static, Box<[u64]>>>>,
    owner: Owner<Arc<World>>,
}

impl App {
    fn event(&mut self, name: &str) -> Outcome {
        let (event, owner) = (self.table.event(name).unwrap(), &mut self.owner);
        let Some(lane) = Lane::all(self.table, &owner.region)[usize::from(event)] else {
            return self.engine.event(event, Some(7), owner);
        };
        owner.now = owner.link.now();
        if owner.run_lane(lane, event, self.engine.only_instance(0).unwrap(), |_| {}).is_some() {
            return Outcome::Accepted;
        }
        self.engine.event(
            event,
            None,
            &mut Call::new(owner, &mut Extras { margins: false, pen: None }, Stamp::Taken),
        )
    }

    fn event_at(&mut self, now: u64, name: &str) {
        self.owner.link.clock.store(now, Release);
        assert_eq!(self.event(name), Outcome::Accepted);
    }
}

struct Alarm {
    world: Arc<World>,
    region: Region,
    watch: Watch,
    asleep_until: u64,
}

impl Alarm {
    /// Takes the kicks and a timer that has rung, and runs one round.
    fn wake(&mut self) {
        let Self { world, watch, .. } = self;
        world.kicked.swap(false, AcqRel);
        let now = world.now().as_nanos();
        _ = world.timer.fetch_update(AcqRel, Acquire, |timer| (timer <= now).then_some(NEVER));
        self.asleep_until =
            world.bell.round(|| watch.scan(world.now(), &mut |miss| world.violation(|| miss)));
    }

    fn generation(&self) -> u64 {
        self.region.instance(&self.region.places[0], 0).unwrap().state().generation()
    }

    /// With the owner silent, wakes whenever the kernel would. Returns the time and state of each report.
    fn play_out(mut self) -> Vec<(u64, &'static str)> {
        loop {
            let timers = self.asleep_until.min(self.world.timer.load(Acquire));
            let next = if self.world.kicked.load(Acquire) { 0 } else { timers };
            if next > 1_000 {
                let reports = self.world.reports.lock().unwrap();
                assert!(reports.iter().all(|miss| miss.late().unwrap().as_nanos() == 0), "a late alarm");
                return reports.iter().map(|miss| (miss.time().as_nanos(), miss.state())).collect();
            }
            self.world.clock.fetch_max(next, AcqRel);
            self.wake();
        }
    }
}

/// Explores `scenario` from a started monitor at time zero.
fn explore(modes: &[Mode], recovery: Recovery, scenario: fn(App, Alarm)) {
    for &mode in modes {
        let text = SPEC.replace("KEYS", if mode == Mode::Keyed { "[1]" } else { "" });
        let compiled = rtrv_compiler::Compiler::new().compile_str("job.rtrv", &text).unwrap();
        let table = Table::from_bytes(compiled.into_bytes().leak()).unwrap();
        model(move || {
            let (clock, kicked, timer) = (AtomicU64::new(0), AtomicBool::new(false), AtomicU64::new(NEVER));
            let world =
                Arc::new(World { clock, bell: Bell::new(), kicked, timer, reports: Mutex::default() });
            let region = Region::new(table, mode == Mode::Eager, &mut Heap).unwrap();
            let owner = Owner::new(Arc::clone(&world), region.clone(), recovery);
            let mut app = App { table, engine: Engine::new(table, touched_words), owner };
            app.engine.command(Command::Start, &mut app.owner);
            scenario(app, Alarm { world, watch: Watch::new(table, region.clone()), region, asleep_until: 0 });
        });
    }
}

/// `LOOM_MAX_PREEMPTIONS` searches deeper.
fn model(scenario: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(2);
    builder.check(scenario);
}

/// Runs `owner` on this thread while another runs `action` on the alarm side.
fn race<T>(mut alarm: Alarm, action: fn(&mut Alarm), owner: impl FnOnce() -> T) -> (Alarm, T) {
    let other = thread::Builder::new().stack_size(1 << 16).spawn(move || {
        action(&mut alarm);
        alarm
    });
    let result = owner();
    (other.unwrap().join().unwrap(), result)
}

const EVERY_MODE: &[Mode] = &[Mode::Lazy, Mode::Eager, Mode::Keyed];

fn wake_at_the_deadline(alarm: &mut Alarm) {
    alarm.world.clock.store(100, Release);
    alarm.wake();
}

#[test]
fn a_new_deadline_is_not_slept_through() {
    explore(EVERY_MODE, Recovery::Latch, |mut app, alarm| {
        let (alarm, _) = race(alarm, Alarm::wake, || app.event("open"));
        assert_eq!(alarm.play_out(), [(100, "Slow")]);
    });
}

#[test]
fn an_earlier_deadline_is_not_slept_through_after_a_kick() {
    explore(EVERY_MODE, Recovery::Latch, |mut app, mut alarm| {
        alarm.wake();
        let (alarm, _) = race(alarm, Alarm::wake, || ["open", "hurry"].map(|name| app.event(name)));
        assert_eq!(alarm.play_out(), [(10, "Fast")]);
    });
}

#[test]
fn an_event_and_an_alarm_agree_on_one_miss() {
    explore(EVERY_MODE, Recovery::Latch, |mut app, mut alarm| {
        app.event_at(0, "open");
        alarm.wake();
        alarm.world.clock.store(99, Release);
        let (alarm, outcome) = race(alarm, wake_at_the_deadline, || app.event("beat"));
        let deadline = if outcome == Outcome::Accepted { 199 } else { 100 };
        assert_eq!(alarm.play_out(), [(deadline, "Slow")]);
    });
}

#[test]
fn an_event_that_keeps_the_deadline_does_not_lose_its_alarm() {
    explore(EVERY_MODE, Recovery::Latch, |mut app, mut alarm| {
        app.event_at(0, "open");
        alarm.wake();
        // A step that changes nothing still moves the generation on, and so defeats a claim.
        let twice = || [(); 2].map(|()| app.event("beat"));
        let (alarm, outcomes) = race(alarm, wake_at_the_deadline, twice);
        assert_eq!(alarm.play_out(), [(100, "Slow")], "{outcomes:?}");
    });
}

#[test]
fn a_restart_after_a_claim_is_watched_and_leaves_the_report_whole() {
    explore(EVERY_MODE, Recovery::Restart, |mut app, mut alarm| {
        app.event_at(0, "open");
        alarm.wake();
        alarm.world.clock.store(100, Release);
        let (alarm, _) = race(alarm, Alarm::wake, || ["open", "hurry"].map(|name| app.event(name)));
        assert_eq!(alarm.play_out(), [(100, "Slow"), (110, "Fast")]);
    });
}

#[test]
fn a_commit_is_seen_though_its_owner_gets_no_further() {
    explore(EVERY_MODE, Recovery::Latch, |mut app, alarm| {
        let started = alarm.generation();
        let other = thread::spawn(move || {
            let mut alarm = alarm;
            let committed = alarm.generation() > started;
            alarm.wake();
            assert!(!committed || alarm.asleep_until.min(alarm.world.timer.load(Acquire)) <= 100);
        });
        app.event("open");
        other.join().unwrap();
    });
}

#[test]
fn a_deadline_that_is_not_committed_is_not_trusted() {
    // Without keys a scan returns the very bound that it read. Generation 2 has the deadline 100.
    explore(&[Mode::Lazy], Recovery::Latch, |mut app, alarm| {
        app.event_at(0, "open");
        let scan = |alarm: &mut Alarm| {
            let next = alarm.watch.scan(Instant::ZERO, &mut |miss| panic!("{miss}"));
            assert!(next <= 98 + alarm.generation());
        };
        race(alarm, scan, || [1, 2].map(|now| app.event_at(now, "beat")));
    });
}

#[test]
fn the_queue_delivers_or_counts_each_item_once() {
    for capacity in [1, 2] {
        model(move || {
            let queue = Arc::new(Queue::new(capacity).unwrap());
            let own = Arc::clone(&queue);
            let other = thread::spawn(move || own.push(|| 0).then_some(0));
            let (mut kept, mut popped) = (vec![], vec![]);
            for item in [1, 2] {
                let pushed = queue.push(|| item);
                kept.extend(pushed.then_some(item));
                popped.extend(std::iter::from_fn(|| queue.pop()));
                assert_eq!(popped.contains(&item), pushed, "hidden by the other producer");
            }
            kept.extend(other.join().unwrap());
            popped.extend(std::iter::from_fn(|| queue.pop()));
            kept.sort_unstable();
            popped.sort_unstable();
            assert_eq!((popped, queue.dropped()), (kept.clone(), 3 - kept.len() as u64));
        });
    }
}

#[test]
fn a_supervisor_and_the_runtime_each_report_one_miss_or_neither_does() {
    explore(&[Mode::Lazy], Recovery::Latch, |mut app, mut alarm| {
        let (region, world) = (alarm.region.clone(), Arc::clone(&alarm.world));
        let mailbox = Mailbox::new(&region, &mut Heap).unwrap();
        app.owner.mailbox = Some(mailbox.clone());
        let inbox = Inbox::new(mailbox, &region, Recovery::Latch, vec![]);
        let mut watch = Watch::supervising(app.table, region, inbox, None);
        app.event_at(0, "open");
        alarm.wake();
        world.clock.store(99, Release);
        let supervise = move || {
            let mut misses = vec![];
            watch.scan(world.now(), &mut |miss| misses.push(miss.time().as_nanos()));
            (watch, misses)
        };
        let supervisor = thread::Builder::new().stack_size(1 << 16).spawn(supervise).unwrap();
        let (alarm, outcome) = race(alarm, wake_at_the_deadline, || app.event("beat"));
        let (mut watch, mut misses) = supervisor.join().unwrap();
        watch.scan(Instant::from_nanos(1_000), &mut |miss| misses.push(miss.time().as_nanos()));
        let deadline = if outcome == Outcome::Accepted { 199 } else { 100 };
        assert_eq!((alarm.play_out(), misses), (vec![(deadline, "Slow")], vec![deadline]));
    });
}
