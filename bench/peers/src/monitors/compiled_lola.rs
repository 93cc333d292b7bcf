//! RTLola, compiled to Rust by `rtlola2rust`.

/// A module with the entrant for one spec, whose inputs `$fields` makes from `$event`.
macro_rules! entrant {
    ($job:ident, $event:ident => $fields:tt) => {
        pub mod $job {
            use std::time::Duration;

            use self::generated::any_late;
            use crate::job::{Event, Monitor, UNIT_NANOS};

            #[allow(warnings, clippy::all)]
            mod generated {
                include!(concat!(env!("OUT_DIR"), "/", stringify!($job), ".lola.rs"));

                // These two are here because the generated fields are private.
                pub fn event($event: crate::job::Event) -> Event {
                    Event $fields
                }

                pub fn any_late(verdicts: &[Verdict]) -> bool {
                    verdicts.iter().any(|verdict| verdict.late.is_some())
                }
            }

            pub struct Entrant(generated::Monitor);

            impl Monitor for Entrant {
                const NAME: &str = "rtlola2rust";
                type Input = (Event, Duration);

                fn new() -> Self {
                    Self(generated::Monitor::new(Duration::ZERO))
                }

                fn input(&self, event: Event) -> Self::Input {
                    (event, Duration::from_nanos(event.time * UNIT_NANOS))
                }

                #[inline(always)]
                fn event(&mut self, (event, now): Self::Input) -> bool {
                    // Borrowed, so that the buffer of verdicts is not copied.
                    any_late(self.0.accept_event(generated::event(event), now).as_ref().unwrap())
                }

                fn silence(&mut self, time: u64) -> bool {
                    any_late(&self.0.accept_time(Duration::from_nanos(time * UNIT_NANOS)).unwrap())
                }
            }
        }
    };
}

entrant!(response, event => { request: Some(event.is_request) });
entrant!(held, event => { speed: Some(event.speed) });
entrant!(mean, event => { speed: Some(event.speed) });
entrant!(since, event => { speed: Some(event.speed), request: Some(event.is_request), unit: Some(event.time) });
