//! rtrv's step as a build script generates it, with the general step for whatever that declines.

/// A module with the entrant for one spec. `$events` name a request and a response.
macro_rules! entrant {
    ($job:ident, $events:expr) => {
        pub mod $job {
            use std::cell::Cell;

            use rtrv_core::internal::{Data, Input, Program};
            use rtrv_core::{Instant, Outcome, Recovery, Table, Verdict};

            use crate::job::{Event, Monitor, UNIT_NANOS};

            mod generated {
                include!(concat!(env!("OUT_DIR"), "/", stringify!($job), ".rtrv.rs"));
            }

            pub struct Entrant {
                table: Table<'static>,
                program: Program<'static>,
                words: [u64; generated::WORDS],
                samples: Vec<Cell<u64>>,
            }

            impl Entrant {
                #[cold]
                fn apply(&mut self, input: Input, speed: u64, now: Instant) -> Outcome {
                    let data = Data { fields: &[speed], present: 1, inherited: &[], samples: &self.samples };
                    let mut instance = self.program.instance(&mut self.words[..]);
                    instance.apply_with(input, &data, now, Recovery::Latch, &mut ())
                }
            }

            impl Monitor for Entrant {
                const NAME: &str = "rtrv";
                type Input = (u16, u64, Instant);

                fn new() -> Self {
                    let table = generated::SPEC.table().unwrap();
                    let program = table.monitors().next().unwrap().program();
                    let samples = vec![Cell::new(0); program.samples()];
                    let mut monitor = Self { table, program, words: [0; generated::WORDS], samples };
                    monitor.apply(Input::Start, 0, Instant::ZERO);
                    monitor
                }

                fn input(&self, event: Event) -> Self::Input {
                    let number = self.table.event($events[usize::from(!event.is_request)]).unwrap();
                    (number, event.speed.to_bits(), Instant::from_nanos(event.time * UNIT_NANOS))
                }

                #[inline(always)]
                fn event(&mut self, (event, speed, now): Self::Input) -> bool {
                    let Self { words, samples, .. } = self;
                    // An ignored event would be cheap, so it counts as an alarm too.
                    !generated::rtrv_steps::step_0(words, event, now.as_nanos(), &[speed], !0, samples)
                        && self.apply(Input::Event(event), speed, now) != Outcome::Accepted
                }

                fn silence(&mut self, time: u64) -> bool {
                    self.apply(Input::Tick, 0, Instant::from_nanos(time * UNIT_NANOS));
                    self.program.instance(&self.words[..]).verdict() == Verdict::Violated
                }
            }
        }
    };
}

entrant!(response, ["request", "response"]);
entrant!(held, ["sample"; 2]);
entrant!(mean, ["sample"; 2]);
entrant!(since, ["request", "response"]);
