//! RTLola, compiled to Rust by `rtlola2rust`.

use std::time::Duration;

use self::generated::any_late;
use crate::job::{Event, Monitor, UNIT_NANOS};

#[allow(warnings, clippy::all)]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/rtlola.rs"));

    // These two are here because the generated fields are private.
    pub fn event(is_request: bool) -> Event {
        Event { request: Some(is_request) }
    }

    pub fn any_late(verdicts: &[Verdict]) -> bool {
        verdicts.iter().any(|verdict| verdict.late.is_some())
    }
}

pub struct CompiledLola(generated::Monitor);

impl Monitor for CompiledLola {
    const NAME: &str = "rtlola2rust";
    type Input = (bool, Duration);

    fn new() -> Self {
        Self(generated::Monitor::new(Duration::ZERO))
    }

    fn input(&self, event: Event) -> Self::Input {
        (event.is_request, Duration::from_nanos(event.time * UNIT_NANOS))
    }

    #[inline(always)]
    fn event(&mut self, (is_request, now): Self::Input) -> bool {
        // Borrowed, so that the buffer of verdicts is not copied.
        any_late(self.0.accept_event(generated::event(is_request), now).as_ref().unwrap())
    }

    fn silence(&mut self, time: u64) -> bool {
        any_late(&self.0.accept_time(Duration::from_nanos(time * UNIT_NANOS)).unwrap())
    }
}
