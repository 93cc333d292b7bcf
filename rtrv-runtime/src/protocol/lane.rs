//! The shortest path for an event: what the general one looks up each time is worked out beforehand.
//!
//! An event has a lane if one monitor sees it, and that has one part, no keys and lazy arming. The step and
//! the commit are the same as on any other path.

use rtrv_core::Table;
use rtrv_core::engine::{Input, Program, off_the_fast_path};

use super::instance::State;
use super::owner::{Found, Link, Owner, Step};
use super::region::Region;

#[derive(Clone, Copy)]
pub(crate) struct Lane {
    pub monitor: u16,
    column: std::num::NonZeroU16,
    /// Where the instance's shared words begin.
    offset: u32,
}

impl Lane {
    /// The lane of each event.
    pub fn all(table: Table<'_>, region: &Region) -> Box<[Option<Self>]> {
        let of_event = |event: u16| {
            let (monitor, column) = table.only_listener(event)?;
            let offset = region.scanned_offset(monitor.into())?.try_into().ok()?;
            Some(Self { monitor, column: column.try_into().ok()?, offset })
        };
        (0..table.events().len() as u16).map(of_event).collect()
    }
}

impl<L: Link> Owner<L> {
    /// Takes an event at `self.now` if it is simply accepted, and returns the new deadline. Otherwise nothing
    /// has changed, and the general path must judge it. `announce` is told what the commit will replace.
    #[inline(always)]
    pub fn run_lane(
        &mut self,
        lane: Lane,
        event: u16,
        (program, words): (&Program<'static>, &mut [u64]),
        announce: impl FnOnce(State),
    ) -> Option<u64> {
        let instance = self.region.instance_at(lane.offset as usize)?;
        // After a sleep the alarm thread's CPU has both these lines. Asked for now, they come during the step.
        let before = instance.state().unclaimed();
        self.link.bell().warm();
        let mut found = Found(false);
        let deadline = program.try_column(words, lane.column.get(), self.now, &mut found)?;
        announce(before);
        if !instance.commit(before, words, deadline) {
            off_the_fast_path();
            instance.read(before, words);
            return None;
        }
        self.ring_bells(deadline, deadline);
        if found.0 {
            self.report(Step { program, slot: 0, input: Input::Event(event) }, before);
        }
        Some(deadline)
    }
}
