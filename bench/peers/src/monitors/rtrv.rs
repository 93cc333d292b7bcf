//! rtrv's step, on a table that is loaded at run time.

use std::hint::black_box;

use rtrv_core::internal::{self, Command, Engine, Silent, zeroed_words};
use rtrv_core::{Instant, Outcome, Table};

use crate::job::{Event, Monitor, UNIT_NANOS};

const TABLE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/rtrv.bin"));

pub struct Rtrv {
    table: Table<'static>,
    engine: Engine<'static>,
}

impl Monitor for Rtrv {
    const NAME: &str = "rtrv";
    type Input = (u16, Instant);

    fn new() -> Self {
        let table = Table::from_bytes(black_box(TABLE)).unwrap();
        let mut engine = Engine::new(table, zeroed_words);
        engine.command(Command::Start, Instant::ZERO, &mut Silent);
        Self { table, engine }
    }

    fn input(&self, event: Event) -> Self::Input {
        let name = if event.is_request { "request" } else { "response" };
        (self.table.event(name).unwrap(), Instant::from_nanos(event.time * UNIT_NANOS))
    }

    #[inline(always)]
    fn event(&mut self, (event, now): Self::Input) -> bool {
        // An ignored event would be cheap, so it counts as an alarm too.
        self.engine.event(internal::Event::new(event, None), now, &mut Silent) != Outcome::Accepted
    }

    fn silence(&mut self, time: u64) -> bool {
        self.engine.command(Command::Tick, Instant::from_nanos(time * UNIT_NANOS), &mut Silent);
        self.engine.verdict() == rtrv_core::Verdict::Violated
    }
}
