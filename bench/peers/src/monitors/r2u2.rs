//! R2U2. It has no timestamps, and takes a step for every unit of time.

use crate::job::{Event, Monitor};

const PROGRAM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/r2u2.bin"));
const IDLE_SIGNAL: usize = 0;

pub struct R2u2 {
    monitor: r2u2_core::Monitor,
    next_tick: u64,
}

impl R2u2 {
    /// Steps through the ticks before `end`. The signal keeps its value.
    #[inline(always)]
    fn run_until(&mut self, end: u64) -> bool {
        let mut violated = false;
        while self.next_tick < end {
            assert!(r2u2_core::monitor_step(&mut self.monitor), "a queue of R2U2 overflowed");
            violated |=
                r2u2_core::get_output_buffer(&self.monitor).iter().any(|output| !output.verdict.truth);
            self.next_tick += 1;
        }
        violated
    }
}

impl Monitor for R2u2 {
    const NAME: &str = "r2u2_core";
    type Input = Event;

    fn new() -> Self {
        let mut monitor = r2u2_core::get_monitor(PROGRAM);
        r2u2_core::load_bool_signal(&mut monitor, IDLE_SIGNAL, true);
        Self { monitor, next_tick: 0 }
    }

    fn input(&self, event: Event) -> Event {
        event
    }

    #[inline(always)]
    fn event(&mut self, event: Event) -> bool {
        let before = self.run_until(event.time);
        r2u2_core::load_bool_signal(&mut self.monitor, IDLE_SIGNAL, !event.is_request);
        before | self.run_until(event.time + 1)
    }

    fn silence(&mut self, time: u64) -> bool {
        self.run_until(time + 1)
    }
}
