//! An owner that is held up between reading the clock and committing, at a moment that the test picks.

use std::cell::{Cell, RefCell};

use rtrv_core::internal::record::Content;
use rtrv_core::internal::{Command, Event};
use rtrv_core::{Duration, Instant, Outcome, Recovery, Table, Violation, Warning};

use super::channel::Trusted;
use super::{Config, Dispatcher, Link, Memory, Receiver, Reorderer, Reporter, Scanner, Side, heap_words};

struct World {
    now: Cell<u64>,
    /// The next reading of the clock is followed by a stall until this instant, in which alarms go on.
    stall: Cell<Option<u64>>,
    scanner: RefCell<Scanner>,
    reports: RefCell<Vec<(&'static str, u64)>>,
}

impl World {
    fn pass(&self, now: u64) {
        self.now.set(now);
        self.scanner.borrow_mut().scan(Instant::from_nanos(now), self);
    }
}

impl Link for World {
    fn now(&self) -> Instant {
        let read = Instant::from_nanos(self.now.get());
        self.stall.take().into_iter().for_each(|until| self.pass(until));
        read
    }

    fn wants_kicks(&self, _: Side) -> bool {
        false
    }

    fn kick(&self, _: Side) {}

    fn set_timer(&mut self, _: u64) -> bool {
        false
    }
}

impl Reporter for World {
    fn violation(&self, _: usize, violation: Violation<'static>) {
        self.reports.borrow_mut().push((violation.monitor(), violation.time().as_nanos()));
    }

    fn warning(&self, _: Warning<'static>) {}
}

/// Two watchdogs that were started at time zero, with a recorder.
struct App {
    dispatcher: Dispatcher<World>,
    memory: Memory,
    table: Table<'static>,
}

impl App {
    fn new(slow: &str) -> Self {
        let text = format!(
            "use std; event beat; monitor Slow = watchdog(beat, {slow}, {slow}); monitor Quick = watchdog(beat, 99ns, 99ns);"
        );
        Self::with(&text, Config { recovery: Recovery::Restart, records: 1, ..Config::default() })
    }

    fn with(text: &str, config: Config) -> Self {
        let bytes = rtrv_compiler::Compiler::new().compile_str("s", text).unwrap().into_bytes();
        let table = Table::from_bytes(bytes.leak()).unwrap();
        let memory = Memory::new(table, config, heap_words).unwrap();
        let scanner = RefCell::new(Scanner::new(memory.region.clone(), None, None));
        let world = World { now: 0.into(), stall: None.into(), scanner, reports: RefCell::default() };
        let mut app = Self {
            dispatcher: Dispatcher::new(table, Vec::new(), memory.clone(), world, false, false),
            memory,
            table,
        };
        app.command(Command::Start);
        app
    }

    /// The next call reads the clock at 90 ns, and is held up until `resumes`.
    fn hold_up(&self, resumes: u64) {
        self.dispatcher.link().pass(90);
        self.dispatcher.link().stall.set(Some(resumes));
    }

    fn command(&mut self, command: Command) {
        self.dispatcher.command(command, None);
    }

    fn steps(&self) -> Vec<u64> {
        let (entries, _) = self.memory.ring.as_ref().unwrap().copy(&self.memory.region);
        // The first two are the starts.
        let steps = entries.into_iter().filter(|entry| matches!(entry.content, Content::Step(..))).skip(2);
        steps.filter_map(|entry| Some(entry.content.time()?.as_nanos())).collect()
    }
}

/// A beat's outcome, the reports up to 240 ns, and the times at which the recorder has it for each monitor.
fn beat(resumes: u64) -> (Outcome, Vec<(&'static str, u64)>, Vec<u64>) {
    let mut app = App::new("500ns");
    app.hold_up(resumes);
    let outcome = app.dispatcher.event(Event::new(0, None));
    app.dispatcher.link().pass(240);
    (outcome, app.dispatcher.link().reports.take(), app.steps())
}

#[test]
fn short_of_the_deadline_the_event_counts_when_it_read_the_clock() {
    assert_eq!(beat(99), (Outcome::Accepted, vec![("Quick", 190)], vec![90, 90]));
}

#[test]
fn past_the_alarm_it_reads_the_clock_again_so_no_second_miss_comes_of_the_old_time() {
    assert_eq!(beat(200), (Outcome::Violation, vec![("Quick", 100)], vec![200, 200]));
}

#[test]
fn a_pause_that_is_overtaken_counts_at_one_instant_for_every_monitor() {
    let mut app = App::new("149ns");
    app.hold_up(120);
    app.command(Command::Pause);
    assert_eq!(app.steps(), [120, 120, 120, 120]);
    app.dispatcher.link().pass(1000);
    app.command(Command::Resume);
    app.dispatcher.link().pass(2000);
    assert_eq!(app.dispatcher.link().reports.take(), [("Quick", 100), ("Slow", 1030)]);
}

#[test]
fn a_reset_while_paused_is_one_step_and_has_no_deadline() {
    let mut app = App::new("500ns");
    app.command(Command::Pause);
    app.hold_up(5000);
    app.command(Command::Reset);
    app.dispatcher.link().pass(9000);
    assert_eq!((app.dispatcher.link().reports.take(), app.steps()), (vec![], vec![0, 0, 90, 90]));
}

#[test]
fn an_event_that_an_alarm_has_settled_is_not_undone_into_a_slot_that_another_key_has() {
    let text = "use std; event open, close, beat;
        monitor Job[2] = budget(open, close, 0, 1000ns); monitor Quick = watchdog(beat, 99ns, 99ns);";
    let app = App::with(text, Config { grace: Duration::from_nanos(50), ..Config::default() });
    let mut ordered = Reorderer::new(app.dispatcher, app.table);
    let mut event = |now, stall, number, key, stamp| {
        ordered.dispatcher.link().pass(now);
        ordered.dispatcher.link().stall.set(stall);
        ordered.event(Event::new(number, Some(key)), Some(Instant::from_nanos(stamp)), |_| {})
    };
    let outcomes = [
        event(10, None, 0, 1, 10),
        event(95, None, 1, 1, 90),
        // The alarm settles that `close` while this call is held up, so key 2 gets the place of key 1.
        event(96, Some(200), 0, 2, 40),
        event(200, None, 0, 3, 41),
        event(210, None, 1, 3, 210),
        event(210, None, 1, 2, 210),
        event(220, None, 0, 2, 220),
        event(220, None, 0, 4, 220),
        event(230, None, 1, 2, 230),
        event(230, None, 1, 4, 230),
    ];
    assert_eq!(outcomes, [Outcome::Accepted; 10]);
    ordered.dispatcher.link().pass(5000);
    assert_eq!(ordered.dispatcher.link().reports.take(), [("Quick", 100)]);
}

#[test]
fn a_bad_event_reaches_the_supervisor_if_the_owner_dies_between_its_commit_and_its_report() {
    let found = |is_committed: bool| {
        let config = Config { is_supervised: true, ..Config::default() };
        let App { dispatcher, memory, .. } =
            App::with("use std; event a, b; monitor M = budget(a, b, 0, 1s);", config);
        let (channel, region) = (memory.channel.unwrap(), memory.region);
        let violation = Violation::over_capacity(region.programs()[0].table, Instant::from_nanos(7), 0, 0);
        let generation = region.generation() + u64::from(!is_committed);
        super::channel::Sender::new(channel.clone(), &region).draft(0, generation, &violation).unwrap();
        let receiver = Receiver::new(channel, &region, Trusted);
        Scanner::new(region, Some(receiver), None).finish(
            Instant::ZERO,
            Instant::ZERO,
            true,
            dispatcher.link(),
        );
        dispatcher.link().reports.take()
    };
    assert_eq!((found(true), found(false)), (vec![("M", 7)], vec![]));
}
