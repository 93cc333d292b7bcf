//! Loom models of the real ring. Only the clock and the kicks are made up.

use std::sync::Arc;

use loom::thread;
use rtrv_core::Instant;
use rtrv_core::internal::{Event, Payload};

use super::blame::Sender;
use super::ring::{Delivery, Host, Ring, Writer};
use super::source::{Next, Source};
use crate::protocol::heap_words;
use crate::sync::{AtomicU64, SeqCst};

#[derive(Default)]
struct World {
    clock: AtomicU64,
    kicks: AtomicU64,
}

impl Host for World {
    /// Each reading is later than the one before, and ordered with the loads around it.
    fn now(&self) -> Instant {
        Instant::from_nanos(1000 * (1 + self.clock.fetch_add(1, crate::sync::AcqRel)))
    }

    fn kick(&self) {
        self.kicks.fetch_add(1, SeqCst);
    }
}

struct Server {
    source: Source,
    judged: Instant,
    keys: Vec<u64>,
    lost: Vec<u64>,
}

impl Server {
    fn round(&mut self, world: &World, will_sleep: bool) {
        let now = world.now();
        self.source.collect(self.judged, will_sleep, || world.now());
        while self.source.due().is_some_and(|due| due <= now) {
            match self.source.pop(&mut Payload::NONE.clone()).expect("a slot was torn") {
                Next::Event(event, stamp) => {
                    assert!(stamp > self.judged, "an event came after its time had been judged");
                    self.keys.extend(event.key());
                }
                Next::Loss(loss) => self.lost.extend((0..8).filter(|&key| loss.keys.contains(key))),
            }
        }
        self.source.release();
        self.judged = now;
        assert!(!self.source.account().is_damaged);
    }
}

/// A producer sends `count` events into so many `slots`, beside `rounds` of the server. `check` sees the two after that.
fn model(
    (slots, count, rounds, will_sleep): (u32, u64, usize, bool),
    check: impl Fn(&mut Server, &World, &[Delivery]) + Send + Sync + 'static,
) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(3);
    builder.checkpoint_interval = *builder.max_permutations.get_or_insert(20_000);
    builder.max_branches = 100_000;
    let check = Arc::new(check);
    builder.check(move || {
        let check = Arc::clone(&check);
        let scenario = move || {
            let (world, ring) =
                (Arc::new(World::default()), Ring::new(heap_words(Ring::words(slots, 0)).unwrap(), slots, 0));
            ring.attach();
            let source = Source::new(Sender::default(), ring.clone(), [0].into());
            let mut server = Server { source, judged: Instant::ZERO, keys: Vec::new(), lost: Vec::new() };
            let (mut writer, shared) = (Writer::new(ring), Arc::clone(&world));
            let send = move || {
                (0..count).map(|key| writer.send(Event::new(0, Some(key)), None, None, &*shared)).collect()
            };
            let producer = thread::Builder::new().stack_size(1 << 16).spawn(send).unwrap();
            (0..rounds).for_each(|_| server.round(&world, will_sleep));
            let deliveries: Vec<_> = producer.join().unwrap();
            check(&mut server, &world, &deliveries);
        };
        thread::Builder::new().stack_size(1 << 16).spawn(scenario).unwrap().join().unwrap();
    });
}

#[test]
fn no_event_appears_before_a_time_that_has_been_judged() {
    model((4, 2, 2, false), |server, world, _| {
        server.round(world, false);
        assert_eq!(server.keys, [0, 1]);
    });
}

#[test]
fn a_server_that_sleeps_has_seen_each_event_or_is_kicked() {
    model((4, 1, 1, true), |server, world, _| {
        let has_seen = !server.keys.is_empty() || server.source.due().is_some();
        assert!(has_seen || world.kicks.load(SeqCst) > 0);
    });
}

#[test]
fn each_event_of_a_full_ring_is_merged_or_counted_as_lost() {
    model((2, 4, 2, false), |server, world, deliveries| {
        server.round(world, false);
        let keys =
            |wanted| (0..).zip(deliveries).filter(|it| *it.1 == wanted).map(|it| it.0).collect::<Vec<u64>>();
        assert_eq!(server.keys, keys(Delivery::Sent));
        assert_eq!(server.source.account().lost, keys(Delivery::Lost).len() as u64);
        assert!(keys(Delivery::Lost).iter().all(|key| server.lost.contains(key)));
    });
}
