//! rtrv's step as a build script generates it, with the general step for whatever that declines.

use rtrv_core::internal::{Input, Program};
use rtrv_core::{Instant, Outcome, Recovery, Table, Verdict};

use crate::job::{Event, Monitor, UNIT_NANOS};

mod generated {
    include!(concat!(env!("OUT_DIR"), "/rtrv.rs"));
}

pub struct Rtrv {
    table: Table<'static>,
    program: Program<'static>,
    words: [u64; 7],
}

impl Rtrv {
    #[cold]
    fn apply(&mut self, input: Input, now: Instant) -> Outcome {
        self.program.instance(&mut self.words[..]).apply(input, now, Recovery::Latch, &mut ())
    }
}

impl Monitor for Rtrv {
    const NAME: &str = "rtrv";
    type Input = (u16, Instant);

    fn new() -> Self {
        let table = generated::SPEC.table().unwrap();
        let mut monitor = Self { table, program: table.monitors().next().unwrap().program(), words: [0; 7] };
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
        !generated::rtrv_steps::step_0(&mut self.words, event, now.as_nanos())
            && self.apply(Input::Event(event), now) != Outcome::Accepted
    }

    fn silence(&mut self, time: u64) -> bool {
        self.apply(Input::Tick, Instant::from_nanos(time * UNIT_NANOS));
        self.program.instance(&self.words[..]).verdict() == Verdict::Violated
    }
}
