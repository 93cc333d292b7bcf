//! The quick step, which only accepts. Whatever it declines goes to the general step.

use alloc::sync::Arc;

use super::{Instance, KEY, Outcome, mode};
use crate::step::{Measure, Taken, get, off_the_fast_path, set};
use crate::table::format::{Route, word};
use crate::time::Instant;
use crate::values::{Data, NO_DATA};

/// The quick step of one monitor as generated code: it gets an instance's words, the event, the time and the data.
/// It starts a stopped instance of a keyed monitor, and returns false to leave the event to the table.
pub type NativeStep = Arc<dyn Fn(&mut [u64], u16, u64, &Data<'_>) -> bool + Send + Sync>;

impl<W: AsRef<[u64]> + AsMut<[u64]>> Instance<'_, '_, W> {
    /// The table's quick step alone, without an engine to find the instance.
    #[inline(always)]
    pub fn accept_event(&mut self, event: u16, now: Instant) -> Option<Outcome> {
        self.accept(None, (event, self.program.route(event)?), None, now, None)
    }

    /// Takes an event if there is nothing to report. With a `key`, it starts a stopped instance first.
    ///
    /// It is for a monitor without values. If it declines, it may have started the instance and taken silent timeouts, as the general step would.
    #[inline(always)]
    pub(crate) fn accept(
        &mut self,
        native: Option<&NativeStep>,
        (event, route): (u16, Route),
        key: Option<u64>,
        now: Instant,
        mut measure: Option<&mut Measure>,
    ) -> Option<Outcome> {
        let (program, now) = (self.program, now.as_nanos());
        if let Some(step) = native.filter(|_| measure.is_none()) {
            key.inspect(|&key| set(self.words_mut(), KEY, key));
            if step(self.words_mut(), event, now, &NO_DATA) {
                return Some(Outcome::Accepted);
            }
        }
        if self.mode() != mode::RUNNING || now >= self.least(word::DUE).0 {
            off_the_fast_path();
            // A view of its own, so that the straight path keeps this one in registers.
            if !program.instance(self.words_mut()).catch_up(key, now)? {
                return Some(Outcome::Ignored);
            }
        }
        let (block, column) = (self.part_mut(route.part.into()), usize::from(route.column));
        let cell = program.cell(block, column)?;
        let edge = program.edge_from(block, cell, now).filter(|&edge| !program.may_warn(edge))?;
        if let Some(measure) = &mut measure {
            measure.edge(&Taken { program, block, column, case: 0, now, tree: Some(cell), op: edge.1 });
        }
        program.take(block, edge, now, &mut ())?;
        if let Some(measure) = measure {
            measure.arrive(get(block, word::DEADLINE));
        }
        self.release_if_done();
        Some(Outcome::Accepted)
    }

    /// Brings the instance up to `now` if that reports nothing. Returns whether it then judges events.
    #[inline(never)]
    fn catch_up(mut self, key: Option<u64>, now: u64) -> Option<bool> {
        if self.mode() == mode::VIOLATED {
            return Some(false);
        }
        if self.program.warns_in_silence || now >= self.deadline() {
            return None;
        }
        if now >= self.due() {
            self.take_timeouts(now, &mut ());
        }
        self.start_key(key, &NO_DATA, now, &mut ());
        (self.mode() == mode::RUNNING).then_some(true)
    }
}
