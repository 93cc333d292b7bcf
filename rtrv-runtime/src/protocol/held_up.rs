//! An owner that is held up between reading the clock and committing, at a moment that the test picks.

use std::cell::{Cell, RefCell};

use rtrv_core::engine::{Command, Engine, Machine};
use rtrv_core::record::Content;
use rtrv_core::{Instant, Outcome, Recovery, Table, Violation, Warning};

use super::{Bell, Call, Extras, Heap, Link, Owner, Pen, Region, Ring, Stamp, Watch, touched_words};

struct World {
    now: Cell<u64>,
    /// The next reading of the clock is followed by a stall until this instant, in which alarms go on.
    stall: Cell<Option<u64>>,
    bell: Bell,
    watch: RefCell<Watch>,
    reports: RefCell<Vec<(&'static str, u64)>>,
}

impl World {
    fn pass(&self, now: u64) {
        self.now.set(now);
        self.watch.borrow_mut().scan(Instant::from_nanos(now), &mut |miss| self.violation(|| miss));
    }
}

impl Link for World {
    fn now(&self) -> Instant {
        let read = Instant::from_nanos(self.now.get());
        self.stall.take().into_iter().for_each(|until| self.pass(until));
        read
    }

    fn bell(&self) -> &Bell {
        &self.bell
    }

    fn kick(&self) {}

    fn arm(&self, _: usize, _: u64) {}

    fn violation(&self, build: impl FnOnce() -> Violation<'static>) {
        let violation = build();
        self.reports.borrow_mut().push((violation.monitor(), violation.time().as_nanos()));
    }

    fn warning(&self, _: Warning<'static>) {}
}

/// Two watchdogs that were started at time zero, with a recorder.
struct App {
    engine: Engine<'static, Vec<Machine<'static, Box<[u64]>>>>,
    owner: Owner<World>,
    extras: Extras,
    ring: Ring,
}

impl App {
    fn new(slow: &str) -> Self {
        let text = format!(
            "use std; event beat; monitor Slow = watchdog(beat, {slow}, {slow}); monitor Quick = watchdog(beat, 99ns, 99ns);"
        );
        let bytes = rtrv_compiler::Compiler::new().compile_str("s", &text).unwrap().into_bytes();
        let table = Table::from_bytes(bytes.leak()).unwrap();
        let region = Region::new(table, false, &mut Heap).unwrap();
        let ring = Ring::with_records(1, &region, &mut Heap).unwrap().unwrap();
        let watch = RefCell::new(Watch::new(table, region.clone()));
        let world = World {
            now: 0.into(),
            stall: None.into(),
            bell: Bell::new(),
            watch,
            reports: RefCell::default(),
        };
        let extras = Extras { margins: false, pen: Some(Pen::new(ring.clone(), &region)) };
        let (mut owner, mut engine) =
            (Owner::new(world, region, Recovery::Restart), Engine::new(table, touched_words));
        Engine::<Vec<_>>::command(&mut engine, Command::Start, &mut owner);
        Self { engine, owner, extras, ring }
    }

    /// The next call reads the clock at 90 ns, and is held up until `resumes`.
    fn hold_up(&self, resumes: u64) {
        self.owner.link.pass(90);
        self.owner.link.stall.set(Some(resumes));
    }

    fn command(&mut self, command: Command) {
        self.engine.command(command, &mut Call::new(&mut self.owner, &mut self.extras, Stamp::Clock));
    }

    fn steps(&self) -> Vec<u64> {
        let steps = self
            .ring
            .copy(&self.owner.region)
            .0
            .into_iter()
            .filter(|entry| matches!(entry.content, Content::Step(..)));
        steps.filter_map(|entry| Some(entry.content.time()?.as_nanos())).collect()
    }
}

/// A beat's outcome, the reports up to 240 ns, and the times at which the recorder has it for each monitor.
fn beat(resumes: u64) -> (Outcome, Vec<(&'static str, u64)>, Vec<u64>) {
    let mut app = App::new("500ns");
    app.hold_up(resumes);
    let outcome = app.engine.event(0, None, &mut Call::new(&mut app.owner, &mut app.extras, Stamp::Clock));
    app.owner.link.pass(240);
    (outcome, app.owner.link.reports.take(), app.steps())
}

#[test]
fn short_of_the_deadline_the_event_counts_when_it_read_the_clock() {
    assert_eq!(beat(99), (Outcome::Accepted, vec![("Quick", 190)], vec![90, 90]));
}

#[test]
fn past_the_alarm_it_reads_the_clock_again_so_no_second_miss_comes_of_the_old_time() {
    assert_eq!(beat(200), (Outcome::Violation, vec![("Quick", 100)], vec![90, 200]));
}

#[test]
fn a_pause_that_is_overtaken_counts_at_one_instant_for_every_monitor() {
    let mut app = App::new("149ns");
    app.hold_up(120);
    app.command(Command::Pause);
    assert_eq!(app.steps(), [90, 120, 120, 120]);
    app.owner.link.pass(1000);
    app.command(Command::Resume);
    app.owner.link.pass(2000);
    assert_eq!(app.owner.link.reports.take(), [("Quick", 100), ("Slow", 1030)]);
}

#[test]
fn a_reset_while_paused_is_one_step_and_has_no_deadline() {
    let mut app = App::new("500ns");
    app.command(Command::Pause);
    app.hold_up(5000);
    app.command(Command::Reset);
    app.owner.link.pass(9000);
    assert_eq!((app.owner.link.reports.take(), app.steps()), (vec![], vec![0, 0, 90, 90]));
}
