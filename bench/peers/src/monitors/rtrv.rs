//! rtrv's step, on a table that is loaded at run time.

use std::hint::black_box;

use rtrv_core::engine::{Input, Program};
use rtrv_core::{Instant, Outcome, Recovery, Table};

use crate::job::{Event, Monitor, UNIT_NANOS};

const TABLE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/rtrv.bin"));

pub struct Rtrv {
    table: Table<'static>,
    program: Program<'static>,
    words: Vec<u64>,
}

impl Rtrv {
    #[inline(always)]
    fn apply(&mut self, input: Input, now: Instant) -> Outcome {
        self.program.apply(&mut self.words, input, now, Recovery::Latch, &mut ())
    }
}

impl Monitor for Rtrv {
    const NAME: &str = "rtrv";
    type Input = (u16, Instant);

    fn new() -> Self {
        let table = Table::from_bytes(black_box(TABLE)).unwrap();
        let program = table.monitors().next().unwrap().program();
        let mut monitor = Self { table, program, words: vec![0; program.words()] };
        monitor.apply(Input::Start, Instant::ZERO);
        monitor
    }

    fn input(&self, event: Event) -> Self::Input {
        let name = if event.is_request { "request" } else { "response" };
        (self.table.event(name).unwrap(), Instant::from_nanos(event.time * UNIT_NANOS))
    }

    #[inline(always)]
    fn event(&mut self, (event, now): Self::Input) -> bool {
        // An ignored event would be cheap, so it counts as an alarm too.
        self.apply(Input::Event(event), now) != Outcome::Accepted
    }

    fn silence(&mut self, time: u64) -> bool {
        self.apply(Input::Tick, Instant::from_nanos(time * UNIT_NANOS));
        self.program.verdict(&self.words) == rtrv_core::Verdict::Violated
    }
}
