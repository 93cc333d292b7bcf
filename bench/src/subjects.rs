//! rtrv's own paths.

use std::hint::black_box;

use rtrv_core::engine::{Input, Program};
use rtrv_runtime::{Error, EventId, Instant, Monitor, Outcome, Recovery, Runtime, SpecEvent};

use crate::{Subject, Workload};

/// The step alone, on a running instance with made-up time.
pub struct Step {
    program: Program<'static>,
    words: Vec<u64>,
    trace: Vec<(EventId, u32)>,
    now: u64,
}

impl Step {
    /// A started instance of the workload's monitor.
    pub fn new(workload: &Workload) -> Self {
        let program = workload.monitor().program();
        let mut words = vec![0; program.words()];
        program.apply(&mut words, Input::Start, Instant::ZERO, Recovery::Latch, &mut ());
        Self { program, words, trace: workload.trace.clone(), now: 0 }
    }
}

impl Subject for Step {
    fn batch(&mut self) {
        let (program, words, mut now) = (self.program, black_box(&mut *self.words), self.now);
        for &(event, gap) in &self.trace {
            now += u64::from(gap);
            let input = Input::Event(event.number());
            let outcome = program.apply(words, input, Instant::from_nanos(now), Recovery::Latch, &mut ());
            assert!(outcome == Outcome::Accepted);
        }
        self.now = now;
    }
}

/// [`Monitor::event`] on the real clock, with the alarm thread watching.
pub struct Live {
    monitor: Monitor,
    events: Vec<EventId>,
}

impl Live {
    /// A monitor of the workload's spec. Its events must be valid when they come back to back.
    pub fn new(runtime: &Runtime, workload: &Workload) -> Result<Self, Error> {
        let events = workload.trace.iter().map(|&(event, _)| event).collect();
        Ok(Self { monitor: runtime.monitor(&workload.spec)?, events })
    }
}

impl Subject for Live {
    fn batch(&mut self) {
        // Any time may have passed since the last batch. The start is charged to the events.
        self.monitor.start();
        for &event in &self.events {
            assert!(self.monitor.event(event) == Outcome::Accepted);
        }
    }
}
