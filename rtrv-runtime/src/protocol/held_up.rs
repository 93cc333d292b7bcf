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

/// A beat reads the clock at 90 ns and is held up until `resumes`. Returns its outcome, the reports up to
/// 240 ns, and the times at which the recorder has it for each monitor.
fn beat(resumes: u64) -> (Outcome, Vec<(&'static str, u64)>, Vec<u64>) {
    let text = "use std; event beat; monitor Slow = watchdog(beat, 500ns, 500ns); monitor Quick = watchdog(beat, 99ns, 99ns);";
    let table =
        Table::from_bytes(rtrv_compiler::Compiler::new().compile_str("s", text).unwrap().into_bytes().leak())
            .unwrap();
    let region = Region::new(table, false, &mut Heap).unwrap();
    let ring = Ring::with_records(1, &region, &mut Heap).unwrap().unwrap();
    let watch = RefCell::new(Watch::new(table, region.clone()));
    let world =
        World { now: 0.into(), stall: None.into(), bell: Bell::new(), watch, reports: RefCell::default() };
    let mut extras = Extras { margins: false, pen: Some(Pen::new(ring.clone(), &region)) };
    let mut owner = Owner::new(world, region.clone(), Recovery::Restart);
    let mut engine: Engine<'_, Vec<Machine<'_, _>>> = Engine::new(table, touched_words);
    engine.command(Command::Start, &mut owner);
    owner.link.pass(90);
    owner.link.stall.set(Some(resumes));
    let outcome = engine.event(0, None, &mut Call::new(&mut owner, &mut extras, Stamp::Clock));
    owner.link.pass(240);
    let steps = ring.copy(&region).0.into_iter().filter(|entry| matches!(entry.content, Content::Step(..)));
    (
        outcome,
        owner.link.reports.take(),
        steps.filter_map(|entry| Some(entry.content.time()?.as_nanos())).collect(),
    )
}

#[test]
fn short_of_the_deadline_the_event_counts_when_it_read_the_clock() {
    assert_eq!(beat(99), (Outcome::Accepted, vec![("Quick", 190)], vec![90, 90]));
}

#[test]
fn past_the_alarm_it_reads_the_clock_again_so_no_second_miss_comes_of_the_old_time() {
    assert_eq!(beat(200), (Outcome::Violation, vec![("Quick", 100)], vec![90, 200]));
}
