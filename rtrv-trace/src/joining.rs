//! Joins a run that was under way when its trace began.

use rtrv_core::engine::{Host, Input, Program};
use rtrv_core::{Instant, Outcome};

/// A host for an event that is no start event: it may step a key's instance, but not start one.
pub(crate) struct NoNewKeys<'h, H> {
    pub host: &'h mut H,
    /// Whether some monitor had no instance for it.
    pub skipped: bool,
}

impl<'t, H: Host<'t>> Host<'t> for NoNewKeys<'_, H> {
    fn now(&self) -> Instant {
        self.host.now()
    }

    fn apply(&mut self, program: &Program<'t>, slot: usize, words: &mut [u64], input: Input) -> Outcome {
        let Input::Keyed(event, _) = input else { return self.host.apply(program, slot, words, input) };
        self.skipped |= program.is_stopped(words);
        self.host.apply(program, slot, words, Input::Event(event))
    }

    fn over_capacity(&mut self, _: &Program<'t>, _: u16, _: u64) {
        self.skipped = true;
    }
}
