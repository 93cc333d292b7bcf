//! R2U2. It has no timestamps, and takes a step for every unit of time. Comparisons are made outside it, which is
//! faster than its Booleanizer.

use std::marker::PhantomData;

use crate::job::{Event, Monitor};

/// A job in R2U2's terms. The first signal is true at the start and keeps its value; the others last one step.
pub trait Signals {
    const PROGRAM: &[u8];
    fn of(event: Event) -> impl IntoIterator<Item = bool>;
}

pub struct Response;
pub struct Held;
pub struct Since;

impl Signals for Response {
    const PROGRAM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/response.bin"));

    fn of(event: Event) -> impl IntoIterator<Item = bool> {
        [!event.is_request]
    }
}

impl Signals for Held {
    const PROGRAM: &[u8] = Response::PROGRAM;

    fn of(event: Event) -> impl IntoIterator<Item = bool> {
        [event.speed <= 3.0]
    }
}

impl Signals for Since {
    const PROGRAM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/since.bin"));

    fn of(event: Event) -> impl IntoIterator<Item = bool> {
        [event.speed <= 4.0, event.is_request, !event.is_request]
    }
}

pub struct Entrant<S> {
    monitor: r2u2_core::Monitor,
    next_tick: u64,
    job: PhantomData<S>,
}

impl<S> Entrant<S> {
    /// Steps through the ticks before `end`.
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

impl<S: Signals> Monitor for Entrant<S> {
    const NAME: &str = "r2u2_core";
    type Input = Event;

    fn new() -> Self {
        let mut monitor = r2u2_core::get_monitor(S::PROGRAM);
        r2u2_core::load_bool_signal(&mut monitor, 0, true);
        Self { monitor, next_tick: 0, job: PhantomData }
    }

    fn input(&self, event: Event) -> Event {
        event
    }

    #[inline(always)]
    fn event(&mut self, event: Event) -> bool {
        let mut violated = self.run_until(event.time);
        for (signal, value) in S::of(event).into_iter().enumerate() {
            r2u2_core::load_bool_signal(&mut self.monitor, signal, value);
        }
        violated |= self.run_until(event.time + 1);
        for signal in 1..S::of(event).into_iter().count() {
            r2u2_core::load_bool_signal(&mut self.monitor, signal, false);
        }
        violated
    }

    fn silence(&mut self, time: u64) -> bool {
        self.run_until(time + 1)
    }
}
