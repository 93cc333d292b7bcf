//! Loom models of the real dispatcher, scanner, recorder, queue and handler. Only the clock and the kernel are
//! made up.
//!
//! The alarm side here has no longest wait, so a lost wake-up is a failure and not merely a delay.
//! They need optimisation: without it a step does not fit loom's small stacks.

use std::sync::{Arc, Mutex};

use loom::thread;
use rtrv_core::internal::record::Content;
use rtrv_core::internal::{Command, Event, Input, NEVER};
use rtrv_core::{Instant, Outcome, Recovery, Table, Violation, Warning};

use super::channel::Trusted;
use super::{Config, Dispatcher, Link, Memory, Receiver, Reporter, Scanner, Side, heap_words};
use crate::alarm::{Handler, Queue};
use crate::sync::{AcqRel, Acquire, AtomicBool, AtomicU64, Release};

const STACK: usize = 1 << 16;
const SPEC: &str = "
    event open, beat, hurry;
    monitor Job KEYS {
        clock x;
        initial final state Idle { on open -> Slow reset x; }
        state Slow invariant x < 100ns { on beat reset x; on hurry -> Fast; }
        state Fast invariant x < 10ns { on beat -> Idle; }
    }";
/// Sees every event too, so that each commit has two instances.
const BYSTANDER: &str = "monitor Other { initial state S { on open; on beat; on hurry; } }";

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Lazy,
    Eager,
    Keyed,
    Pair,
    Warning,
    Recorded,
    Supervised,
}

struct World {
    clock: AtomicU64,
    kicked: AtomicBool,
    timer: AtomicU64,
    /// Not loom's, so that it orders nothing.
    reports: Reports,
}

impl Link for Arc<World> {
    fn now(&self) -> Instant {
        Instant::from_nanos(self.clock.load(Acquire))
    }

    fn wants_kicks(&self, side: Side) -> bool {
        side == Side::Runtime
    }

    fn kick(&self, side: Side) {
        if side == Side::Runtime {
            self.kicked.swap(true, AcqRel);
        }
    }

    fn set_timer(&mut self, instant: u64) -> bool {
        self.timer.swap(instant, AcqRel);
        true
    }
}

#[derive(Default)]
struct Reports {
    violations: Mutex<Vec<Violation<'static>>>,
    warnings: Mutex<Vec<u64>>,
}

impl Reporter for Reports {
    fn violation(&self, _: usize, violation: Violation<'static>) {
        self.violations.lock().unwrap().push(violation);
    }

    fn warning(&self, warning: Warning<'static>) {
        self.warnings.lock().unwrap().push(warning.time().as_nanos());
    }
}

impl Reporter for Arc<World> {
    fn violation(&self, source: usize, violation: Violation<'static>) {
        self.reports.violation(source, violation);
    }

    fn warning(&self, warning: Warning<'static>) {
        self.reports.warning(warning);
    }
}

struct App {
    table: Table<'static>,
    dispatcher: Dispatcher<Arc<World>>,
}

impl App {
    fn event(&mut self, name: &str) -> Outcome {
        self.dispatcher.event(Event::new(self.table.event(name).unwrap(), Some(7)))
    }

    fn event_at(&mut self, now: u64, name: &str) {
        self.dispatcher.link().clock.store(now, Release);
        assert_eq!(self.event(name), Outcome::Accepted);
    }
}

struct Alarm {
    world: Arc<World>,
    memory: Memory,
    scanner: Scanner,
    asleep_until: u64,
}

impl Alarm {
    /// Takes the kicks and a timer that has rung, and runs one round.
    fn wake(&mut self) {
        let Self { world, scanner, .. } = self;
        world.kicked.swap(false, AcqRel);
        let now = world.now().as_nanos();
        _ = world.timer.fetch_update(AcqRel, Acquire, |timer| (timer <= now).then_some(NEVER));
        self.asleep_until = scanner.round(world.now(), NEVER, world).wake_at;
    }

    fn generation(&self) -> u64 {
        self.memory.region.generation()
    }

    /// With the owner silent, wakes whenever the kernel would. Returns the time and state of each report.
    fn play_out(mut self) -> Vec<(u64, &'static str)> {
        loop {
            let timers = self.asleep_until.min(self.world.timer.load(Acquire));
            let next = if self.world.kicked.load(Acquire) { 0 } else { timers };
            if next > 1_000 {
                let reports = self.world.reports.violations.lock().unwrap();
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
        let text = match mode {
            Mode::Pair => text + BYSTANDER,
            Mode::Warning => text
                .replace("on hurry -> Fast;", r#"on hurry -> Fast; at x == 50ns -> Late warn "slow";"#)
                .replace(
                    "state Fast",
                    "state Late invariant x < 100ns { on beat -> Slow reset x; } state Fast",
                ),
            _ => text,
        };
        let compiled = rtrv_compiler::Compiler::new().compile_str("job.rtrv", &text).unwrap();
        let table = Table::from_bytes(compiled.into_bytes().leak()).unwrap();
        model(move || {
            let (clock, kicked, timer) = (AtomicU64::new(0), AtomicBool::new(false), AtomicU64::new(NEVER));
            let world = Arc::new(World { clock, kicked, timer, reports: Reports::default() });
            let (records, is_supervised) = (usize::from(mode == Mode::Recorded), mode == Mode::Supervised);
            let config = Config { recovery, records, is_supervised, ..Config::default() };
            let memory = Memory::new(table, config, heap_words).unwrap();
            let mut dispatcher = Dispatcher::new(
                table,
                Vec::new(),
                memory.clone(),
                Arc::clone(&world),
                false,
                mode == Mode::Eager,
            );
            dispatcher.command(Command::Start, None);
            let scanner = Scanner::new(memory.region.clone(), None, None);
            scenario(App { table, dispatcher }, Alarm { world, memory, scanner, asleep_until: 0 });
        });
    }
}

/// Tries up to 10,000 orders with one preemption, and as many with two: the stale loads make too many to try all.
/// `LOOM_MAX_PREEMPTIONS` and `LOOM_MAX_PERMUTATIONS` search further.
fn model(scenario: impl Fn() + Send + Sync + 'static) {
    let scenario = Arc::new(scenario);
    for preemptions in [1, 2] {
        let (mut builder, scenario) = (loom::model::Builder::new(), Arc::clone(&scenario));
        builder.preemption_bound.get_or_insert(preemptions);
        builder.checkpoint_interval = *builder.max_permutations.get_or_insert(10_000);
        builder.max_branches = 100_000;
        builder.check(move || {
            let scenario = Arc::clone(&scenario);
            thread::Builder::new().stack_size(STACK).spawn(move || scenario()).unwrap().join().unwrap();
        });
    }
}

/// Runs `owner` on this thread while another runs `action` on the alarm side.
fn race<T>(mut alarm: Alarm, action: fn(&mut Alarm), owner: impl FnOnce() -> T) -> (Alarm, T) {
    let other = thread::Builder::new().stack_size(STACK).spawn(move || {
        action(&mut alarm);
        alarm
    });
    let result = owner();
    (other.unwrap().join().unwrap(), result)
}

const EVERY_MODE: &[Mode] = &[Mode::Lazy, Mode::Eager, Mode::Keyed, Mode::Pair];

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
fn a_deadline_is_not_slept_through_when_the_loop_sets_the_timer() {
    explore(&[Mode::Lazy, Mode::Keyed], Recovery::Latch, |mut app, alarm| {
        let cycle = || {
            app.dispatcher.before_sleep(Instant::from_nanos(50));
            app.event_at(50, "open");
        };
        let (alarm, ()) = race(alarm, Alarm::wake, cycle);
        assert_eq!(alarm.play_out(), [(150, "Slow")]);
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
        let (alarm, outcomes) = race(alarm, Alarm::wake, || ["open", "hurry"].map(|name| app.event(name)));
        assert_eq!(alarm.play_out(), [(100, "Slow"), (110, "Fast")], "{outcomes:?}");
    });
}

#[test]
fn a_miss_is_reported_though_the_next_is_claimed_before_its_owner_gets_to_it() {
    explore(&[Mode::Lazy], Recovery::Restart, |mut app, alarm| {
        app.event_at(0, "open");
        alarm.world.clock.store(100, Release);
        let wake_late = |alarm: &mut Alarm| {
            alarm.world.clock.store(200, Release);
            alarm.wake();
        };
        let (mut alarm, _) = race(alarm, wake_late, || app.event("open"));
        alarm.world.clock.store(300, Release);
        alarm.wake();
        let reports = alarm.world.reports.violations.lock().unwrap();
        let mut misses: Vec<_> = reports.iter().map(|miss| miss.time().as_nanos()).collect();
        misses.sort_unstable();
        assert!(misses == [100, 200] || misses == [100, 300], "{misses:?}");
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
            let next = alarm.scanner.scan(Instant::ZERO, &alarm.world).wake_at;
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
            let shared = Arc::clone(&queue);
            let other = thread::spawn(move || shared.push(0).then_some(0));
            let (mut kept, mut popped) = (vec![], vec![]);
            for item in [1, 2] {
                let pushed = queue.push(item);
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
fn a_source_with_nothing_unread_finds_room_in_a_full_queue() {
    model(|| {
        let queue = Arc::new(Queue::new(1).unwrap());
        let reserve = queue.reserve(2, 1, Box::new(|words| words.next())).unwrap();
        let (shared, spare) = (Arc::clone(&queue), Arc::clone(&reserve));
        let other = thread::spawn(move || assert!(shared.push_from(&spare, 0, 0, [0].into_iter())));
        let mut popped = vec![];
        for item in [1, 2] {
            assert!(queue.push_from(&reserve, 1, item, [item].into_iter()));
            popped.extend(std::iter::from_fn(|| queue.pop()));
        }
        other.join().unwrap();
        popped.extend(queue.pop());
        popped.sort_unstable();
        assert_eq!(popped, [0, 1, 2]);
    });
}

#[test]
fn a_supervisor_and_the_runtime_each_report_one_miss_or_neither_does() {
    explore(&[Mode::Supervised], Recovery::Latch, |mut app, mut alarm| {
        let (Memory { region, channel, .. }, world) = (alarm.memory.clone(), Arc::clone(&alarm.world));
        let receiver = Receiver::new(channel.unwrap(), &region, Trusted);
        let (mut scanner, reports) = (Scanner::new(region, Some(receiver), None), Reports::default());
        app.event_at(0, "open");
        alarm.wake();
        world.clock.store(99, Release);
        let supervise = move || {
            scanner.scan(world.now(), &reports);
            (scanner, reports)
        };
        let supervisor = thread::Builder::new().stack_size(STACK).spawn(supervise).unwrap();
        let (alarm, outcome) = race(alarm, wake_at_the_deadline, || app.event("beat"));
        let (mut scanner, reports) = supervisor.join().unwrap();
        scanner.scan(Instant::from_nanos(1_000), &reports);
        let misses: Vec<_> =
            reports.violations.lock().unwrap().iter().map(|miss| miss.time().as_nanos()).collect();
        let deadline = if outcome == Outcome::Accepted { 199 } else { 100 };
        assert_eq!((alarm.play_out(), misses), (vec![(deadline, "Slow")], vec![deadline]));
    });
}

#[test]
fn an_event_and_an_alarm_agree_on_one_warning() {
    explore(&[Mode::Warning], Recovery::Latch, |mut app, mut alarm| {
        app.event_at(0, "open");
        alarm.wake();
        alarm.world.clock.store(49, Release);
        let wake_at_the_timeout = |alarm: &mut Alarm| {
            alarm.world.clock.store(50, Release);
            alarm.wake();
        };
        let (alarm, _) = race(alarm, wake_at_the_timeout, || app.event("beat"));
        let world = Arc::clone(&alarm.world);
        let (misses, warnings) = (alarm.play_out(), world.reports.warnings.lock().unwrap().clone());
        let expected = if misses == [(149, "Late")] { (149, vec![99]) } else { (150, vec![50, 100]) };
        assert_eq!((misses[0].0, warnings), expected);
    });
}

#[test]
fn a_recording_has_no_step_that_an_alarm_has_overtaken() {
    explore(&[Mode::Recorded], Recovery::Latch, |mut app, mut alarm| {
        app.event_at(0, "open");
        alarm.wake();
        alarm.world.clock.store(99, Release);
        let record = |alarm: &mut Alarm| {
            wake_at_the_deadline(alarm);
            let has_missed = !alarm.world.reports.violations.lock().unwrap().is_empty();
            let (entries, _) = alarm.memory.ring.as_ref().unwrap().copy(&alarm.memory.region);
            let early = Content::Step(Input::Event(1), Instant::from_nanos(99));
            assert!(!has_missed || entries.iter().all(|entry| entry.content != early), "{entries:?}");
            assert!(
                entries.iter().any(|entry| entry.content == Content::Step(Input::Event(0), Instant::ZERO))
            );
        };
        race(alarm, record, || app.event("beat"));
    });
}

#[test]
fn a_handler_that_has_been_replaced_is_not_running_and_is_dropped() {
    let compiled =
        rtrv_compiler::Compiler::new().compile_str("job.rtrv", &SPEC.replace("KEYS", "[1]")).unwrap();
    let monitor = Table::from_bytes(compiled.into_bytes().leak()).unwrap().monitors().next().unwrap();
    model(move || {
        let (handler, has_ended) = (Arc::new(Handler::new().unwrap()), Arc::new(AtomicBool::new(false)));
        let (shared, seen) = (Arc::clone(&handler), Arc::clone(&has_ended));
        handler.replace(Some(Box::new(move |_| assert!(!seen.load(Acquire), "called after its end"))));
        let call = move || shared.call(|| Some(Violation::over_capacity(monitor, Instant::ZERO, 0, 0)));
        let other = thread::Builder::new().stack_size(STACK).spawn(call).unwrap();
        handler.replace(None);
        has_ended.store(true, Release);
        assert_eq!(Arc::strong_count(&has_ended), 1);
        other.join().unwrap();
        assert_eq!(handler.panics(), 0);
    });
}
