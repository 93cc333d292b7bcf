//! The merge, with small rings and a manual clock.

use std::cell::{Cell, RefCell};

use rtrv_core::internal::{Event, KeyRange, Payload};
use rtrv_core::{Duration, Instant, Recovery, Verdict, Violation, Warning};

use super::blame::{Blame, Role, Sender};
use super::judge::{self, Judge, Outlet};
use super::merge::Merge;
use super::ring::{Delivery, Host, Ring, Writer};
use super::source::Source;
use crate::os::Words;
use crate::protocol::heap_words;
use crate::sync::Relaxed;
use crate::{Options, Spec};

const SPEC: &str = "use std; event begin, end, beat;
    monitor Job[64] = budget(begin, end, 0, 10ms);
    monitor Beat = heartbeat(beat, 50ms);";
const BEGIN: u16 = 0;
const END: u16 = 1;
const BEAT: u16 = 2;
const SLOTS: u32 = 8;

fn ms(count: u64) -> Instant {
    Instant::from_nanos(count * 1_000_000)
}

fn missed(count: u64) -> Instant {
    ms(count) + Duration::from_nanos(1)
}

#[derive(Default)]
struct World {
    now: Cell<Instant>,
    kicks: Cell<u64>,
    found: RefCell<Vec<(Violation<'static>, Option<Blame>)>>,
}

impl Host for World {
    fn now(&self) -> Instant {
        self.now.get()
    }

    fn kick(&self) {
        self.kicks.set(self.kicks.get() + 1);
    }
}

impl Outlet for World {
    fn violation(&self, violation: Violation<'static>, blame: Option<Blame>) {
        self.found.borrow_mut().push((violation, blame));
    }

    fn warning(&self, _: Warning<'static>) {}
}

struct Rig {
    merge: Merge,
    writers: Vec<(Writer, Words)>,
    world: World,
}

impl Rig {
    fn new(producers: u32, grace: u64) -> Self {
        Self::of(SPEC, producers, grace)
    }

    /// Each of the spec's three events has one field at most.
    fn of(spec: &str, producers: u32, grace: u64) -> Self {
        let table = rtrv_compiler::Compiler::new().compile_str("spec.rtrv", spec).unwrap().into_bytes();
        let (spec, options) =
            (Spec::from_bytes(&table).unwrap(), Options::default().recovery(Recovery::Latch));
        let mut judge = Judge::new(&judge::runtime().unwrap(), &spec, options).unwrap();
        judge.start();
        let mut merge =
            Merge::new(judge, Duration::from_millis(grace), Duration::from_millis(100), Instant::ZERO);
        let fields = (0..3).map(|event| merge.judge.table.fields(event).len()).max().unwrap();
        let connect = |number| {
            let words = heap_words(Ring::words(SLOTS, fields)).unwrap();
            let ring = Ring::new(words.clone(), SLOTS, fields);
            ring.attach();
            merge.sources.push(Source::new(
                Sender { number, name: number },
                ring.clone(),
                [BEGIN, END, BEAT].into(),
            ));
            (Writer::new(ring), words)
        };
        Self { writers: (1..=producers).map(connect).collect(), merge, world: World::default() }
    }

    fn send(&mut self, producer: usize, time: u64, event: u16, key: impl Into<Option<u64>>) -> Delivery {
        self.world.now.set(ms(time));
        self.writers[producer - 1].0.send(Event::new(event, key.into()), None, None, &self.world)
    }

    fn round(&mut self, time: Instant) -> Instant {
        self.world.now.set(time);
        self.merge.round(|| time, &self.world)
    }

    /// The key and time of each new violation.
    fn found(&self) -> Vec<(Option<u64>, Instant)> {
        self.world.found.take().iter().map(|(violation, _)| (violation.key(), violation.time())).collect()
    }

    fn verdicts(&mut self) -> Vec<Verdict> {
        let mut all = Vec::new();
        self.merge.judge.survey(|verdict, _| all.push(verdict), &self.world);
        all
    }
}

#[test]
fn events_count_in_the_order_of_their_stamps_whichever_ring_has_them() {
    let mut rig = Rig::new(2, 0);
    for (producer, time, event, key) in
        [(2, 1, BEGIN, 7), (1, 11, END, 7), (1, 12, BEGIN, 8), (2, 23, END, 8)]
    {
        rig.send(producer, time, event, key);
    }
    rig.round(ms(1000));
    assert_eq!(rig.found(), [(Some(8), missed(22))]);
}

#[test]
fn it_looks_before_any_new_deadline_wakes_at_a_known_one_and_then_sleeps() {
    let mut rig = Rig::new(1, 0);
    assert_eq!(rig.round(ms(0)), Instant::MAX);
    rig.send(1, 100, BEGIN, 1);
    assert_eq!(rig.world.kicks.get(), 1);
    let look = rig.round(ms(100));
    assert!(ms(105) < look && look < ms(110));
    let last_look = rig.round(look);
    assert_eq!((last_look + Duration::from_micros(150), rig.round(last_look)), (missed(110), missed(110)));
    assert_eq!(rig.found(), []);
    rig.round(missed(110));
    assert_eq!(rig.found(), [(Some(1), missed(110))]);
    rig.send(1, 111, BEGIN, 2);
    rig.send(1, 112, END, 2);
    assert_eq!(rig.world.kicks.get(), 1, "an active server needs no kick");
    let looks = std::iter::successors(Some(ms(113)), |&time| (time < Instant::MAX).then(|| rig.round(time)));
    assert!(looks.take(1000).count() < 200);
    rig.send(1, 5000, BEAT, None);
    assert_eq!(rig.world.kicks.get(), 2);
}

#[test]
fn supplied_stamps_wait_out_the_grace_and_later_ones_qualify_the_verdict() {
    let mut rig = Rig::new(2, 30);
    let supply = |rig: &mut Rig, producer: usize, now, event, key, stamp| {
        rig.round(ms(now));
        rig.writers[producer].0.send(Event::new(event, Some(key)), Some(ms(stamp)), None, &rig.world);
    };
    supply(&mut rig, 0, 110, END, 1, 109);
    supply(&mut rig, 0, 120, BEGIN, 1, 100);
    supply(&mut rig, 1, 121, BEGIN, 2, 101);
    rig.round(ms(141));
    assert_eq!((rig.found(), rig.verdicts()[0]), (vec![], Verdict::Ok));
    assert_eq!(rig.round(ms(141)), missed(141));
    rig.round(missed(141));
    assert_eq!(rig.found(), [(Some(2), missed(111))]);
    supply(&mut rig, 0, 200, BEAT, 0, 160);
    supply(&mut rig, 1, 201, BEAT, 0, 155);
    rig.round(ms(235));
    assert_eq!(rig.verdicts()[1], Verdict::Incomplete);
}

#[test]
fn a_full_ring_causes_no_false_violation_and_hides_none_of_another_producer() {
    let mut rig = Rig::new(2, 0);
    rig.send(2, 1, BEGIN, 100);
    rig.send(2, 1, BEAT, None);
    rig.send(1, 2, BEGIN, 0);
    let rounds = (1..=5).flat_map(|key| [(BEGIN, key), (END, key)]).chain([(END, 0), (BEGIN, 6)]);
    let lost = rounds.filter(|&(event, key)| rig.send(1, 3, event, key) == Delivery::Lost).count();
    rig.round(ms(4));
    rig.send(1, 5, END, 6);
    rig.send(1, 6, BEGIN, 3);
    rig.round(ms(100));
    let mut found = rig.found();
    found.sort();
    assert_eq!(found, [(None, missed(51)), (Some(3), missed(16)), (Some(100), missed(11))]);
    assert_eq!((lost, rig.merge.sources[0].account().lost), (5, 5));
    rig.send(1, 20_000, END, 5);
    rig.round(ms(20_001));
    assert_eq!(rig.found(), [(Some(5), ms(20_000))], "the excuse has ended");
}

#[test]
fn a_loss_suspends_only_its_own_keys_of_the_monitors_that_see_its_events() {
    let mut rig = Rig::new(2, 0);
    rig.send(2, 0, BEGIN, 100);
    rig.round(ms(0));
    rig.merge.judge.restart(rig.merge.judge.table.monitors().next().unwrap(), true, &rig.world);
    (0..9).for_each(|_| _ = rig.send(1, 1, BEAT, None));
    rig.send(1, 1, BEGIN, 1);
    rig.send(2, 2, BEGIN, 100);
    rig.send(1, 3, END, 1);
    rig.round(ms(20));
    assert_eq!(rig.found(), [(Some(100), missed(12))]);
}

#[test]
fn a_monitor_without_keys_finds_its_place_after_a_loss() {
    let mut rig = Rig::new(1, 0);
    let deliveries: Vec<_> = (0..20).map(|beat| rig.send(1, 40 * beat, BEAT, None)).collect();
    assert_eq!(deliveries[7..9], [Delivery::Sent, Delivery::Lost]);
    rig.round(ms(761));
    assert_eq!((rig.found(), rig.verdicts()), (vec![], vec![Verdict::Unwatched, Verdict::Incomplete]));
    rig.send(1, 800, BEAT, None);
    rig.round(ms(900));
    assert_eq!(rig.found(), [(None, missed(850))]);
}

#[test]
fn scribbling_is_found_or_harmless_and_never_touches_another_producers_report() {
    let mut found_out = 0;
    for seed in 0..400 {
        let (mut rig, mut random) = (Rig::new(2, 0), fastrand::Rng::with_seed(seed));
        rig.send(2, 1, BEGIN, 100);
        rig.send(1, 1, BEGIN, 1);
        rig.round(ms(2));
        rig.send(1, 3, END, 1);
        let words = rig.writers[0].1.clone();
        for _ in 0..random.usize(1..20) {
            words[random.usize(..words.len())].store(random.u64(..) >> random.u32(..64), Relaxed);
        }
        rig.round(ms(4));
        rig.round(ms(100));
        found_out += u32::from(rig.merge.sources[0].account().is_damaged);
        assert_eq!(rig.found(), [(Some(100), missed(11))], "seed {seed}");
    }
    assert!(found_out > 200);
}

#[test]
fn a_violation_names_who_sent_it_or_who_was_awaited_or_else_who_came_last() {
    let mut rig = Rig::new(3, 0);
    for (producer, time, event, key) in
        [(1, 0, BEGIN, 1), (1, 20, BEGIN, 2), (2, 21, END, 2), (1, 22, BEGIN, 3)]
    {
        rig.send(producer, time, event, key);
        rig.round(ms(time) + Duration::from_micros(1));
    }
    rig.round(ms(40));
    rig.send(3, 41, END, 4);
    rig.send(1, 42, BEGIN, 5);
    rig.round(ms(60));
    let blames: Vec<_> =
        rig.world.found.take().iter().map(|(_, blame)| blame.map(|it| (it.producer, it.role))).collect();
    assert_eq!(blames, [(1, Role::Last), (2, Role::Awaited), (3, Role::Sent), (1, Role::Last)].map(Some));
    rig.send(1, 61, BEGIN, 2);
    rig.send(3, 62, BEAT, 2);
    rig.round(ms(80));
    assert_eq!(rig.world.found.take()[0].1, Some(Blame { producer: 2, role: Role::Awaited }));
}

#[test]
fn a_reset_in_mid_run_forgets_one_monitor_and_excuses_only_the_rounds_under_way() {
    let mut rig = Rig::new(1, 0);
    for (time, event, key) in [(0, BEAT, 0), (0, BEGIN, 1), (60, BEGIN, 2)] {
        rig.send(1, time, event, key);
    }
    rig.round(ms(61));
    assert_eq!((rig.found().len(), rig.verdicts()), (2, vec![Verdict::Violated; 2]));
    rig.merge.judge.restart(rig.merge.judge.table.monitors().next().unwrap(), true, &rig.world);
    rig.send(1, 62, END, 2);
    rig.round(ms(100));
    assert_eq!((rig.found(), rig.verdicts()), (vec![], vec![Verdict::Ok, Verdict::Violated]));
    rig.send(1, 101, END, 3);
    rig.round(ms(102));
    assert_eq!(rig.found(), [(Some(3), ms(101))]);
}

#[test]
fn in_mid_run_only_an_event_that_some_past_could_explain_is_skipped() {
    use Verdict::{Incomplete, Ok, Violated};
    let (level, limit, other) = (0, 1, 2);
    let range = "always level -> x > 0 && x < 10";
    let product = "holds(level) || heartbeat(level, 1s) || min_gap(level, 1us)";
    let (below, after) = ("always level -> x <= most", "always level -> once[0, 1s] other");
    for (contract, events, verdict) in [
        (range, &[(level, 0)][..], Violated),
        (range, &[(level, 10)], Violated),
        (range, &[(level, 9)], Ok),
        (product, &[(level, 10)], Violated),
        (product, &[(level, 9)], Ok),
        ("always !other", &[(other, 0)], Violated),
        (below, &[(level, 11), (level, 11)], Incomplete),
        (below, &[(limit, 10), (level, 11)], Violated),
        (after, &[(level, 1)], Incomplete),
        (after, &[(level, 1), (other, 0), (level, 1)], Ok),
        ("budget(other, level, 0, 1s)", &[(level, 1)], Incomplete),
    ] {
        for (room, key) in [("", None), ("[4]", Some(1))] {
            let spec = format!(
                "use std; event level(x: int), limit(most: int), other;
                automaton holds(event e) {{ initial state Good {{ on e when x < 10; }} }}
                monitor M{room} = {contract};"
            );
            let mut rig = Rig::of(&spec, 1, 0);
            rig.merge.judge.history.keys = KeyRange::of(1);
            rig.merge.judge.restart(rig.merge.judge.table.monitors().next().unwrap(), true, &rig.world);
            for (&(event, value), time) in events.iter().zip(1..) {
                let mut payload = Payload::NONE;
                payload.set([i64::into(value)]);
                rig.world.now.set(ms(time));
                let key = key.filter(|_| event != limit);
                rig.writers[0].0.send(Event::new(event, key), None, Some(&payload), &rig.world);
            }
            rig.round(ms(10));
            let expected = if key.is_some() && verdict == Incomplete { Ok } else { verdict };
            let found = (rig.found().len(), rig.verdicts()[0]);
            assert_eq!(
                found,
                (usize::from(verdict == Violated), expected),
                "M{room} = {contract}: {events:?}"
            );
        }
    }
}

#[test]
fn values_cross_the_ring() {
    let ring = Ring::new(heap_words(Ring::words(2, 2)).unwrap(), 2, 2);
    let (mut sent, mut read, world) = (Payload::NONE, Payload::NONE, World::default());
    sent.set([rtrv_core::Value::Unchanged, 7.into()]);
    assert_eq!(
        Writer::new(ring.clone()).send(Event::new(3, None), None, Some(&sent), &world),
        Delivery::Unwatched
    );
    assert_eq!(ring.read(0, &mut read), Some((Event::new(3, None), Instant::ZERO)));
    assert_eq!((read.present, read.words[1], ring.read(2, &mut read)), (Some(2), 7, None));
}
