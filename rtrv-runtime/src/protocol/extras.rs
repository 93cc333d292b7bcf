//! An owner with what only some applications ask for: supplied stamps, margins and the recorder.
//!
//! It wraps the plain owner, whose path so stays as short as it is.

use rtrv_core::engine::{Host, Input, Program};
use rtrv_core::record::{Content, Entry, mark};
use rtrv_core::{Instant, Outcome};

use super::instance::{SIDES, State};
use super::lane::Lane;
use super::owner::{Link, Owner, Step};
use super::ring::Pen;

/// When a call counts.
#[derive(Clone, Copy)]
pub(crate) enum Stamp {
    /// When the clock is read.
    Clock,
    /// At the reading that a lane has just taken.
    Taken,
    /// One grace period before that, since events up to now may still be on their way.
    Settled,
    /// At this instant, which is not before the last call.
    Given(Instant),
}

pub(crate) struct Extras {
    pub margins: bool,
    pub pen: Option<Pen>,
}

impl Extras {
    /// Counts an accepted event, given the deadlines before and after it.
    #[inline(always)]
    fn measure<L>(&self, owner: &Owner<L>, monitor: usize, [before, after]: [u64; 2]) {
        if self.margins {
            let slack = (after > before).then(|| before.saturating_sub(owner.now.as_nanos() + 1));
            owner.region.tally.accept(monitor, slack);
        }
    }

    /// [`Owner::run_lane`], recorded and measured.
    #[inline(always)]
    pub fn run_lane<L: Link>(
        &mut self,
        owner: &mut Owner<L>,
        lane: Lane,
        event: u16,
        (program, words): (&Program<'static>, &mut [u64]),
    ) -> Option<()> {
        let (monitor, content) = (lane.monitor as u8, Content::Step(Input::Event(event), owner.now));
        let before = program.plain_deadline(words)?;
        if let Some(pen) = &mut self.pen {
            pen.cover(monitor, 0, words, false);
        }
        let after = owner.run_lane(lane, event, (program, words), |state| {
            if let Some(pen) = &mut self.pen {
                pen.announce(Entry { monitor, slot: 0, content, marks: parity(state) });
            }
        })?;
        if let Some(pen) = &mut self.pen {
            pen.confirm();
        }
        self.measure(owner, monitor.into(), [before, after]);
        Some(())
    }
}

/// The mark of a step that replaces `state`.
#[inline(always)]
fn parity(state: State) -> u8 {
    if state.generation().is_multiple_of(2) { mark::ODD } else { 0 }
}

/// One call.
pub(crate) struct Call<'c, L> {
    owner: &'c mut Owner<L>,
    extras: &'c mut Extras,
    stamp: Stamp,
    /// [`mark::SAME_EVENT`], once the call's event has been recorded.
    repeated: u8,
}

impl<'c, L: Link> Call<'c, L> {
    #[inline(always)]
    pub fn new(owner: &'c mut Owner<L>, extras: &'c mut Extras, stamp: Stamp) -> Self {
        Self { owner, extras, stamp, repeated: 0 }
    }

    #[inline(always)]
    fn time(&self) -> Instant {
        match self.stamp {
            Stamp::Clock | Stamp::Taken => self.owner.link.now(),
            Stamp::Settled => (self.owner.link.now() - self.owner.grace).max(self.owner.now),
            Stamp::Given(instant) => instant,
        }
    }

    #[inline(always)]
    fn announce(&mut self, step: Step<'_>, marks: u8) {
        if let Some(pen) = &mut self.extras.pen {
            let (monitor, slot) = (step.program.table.index() as u8, step.slot as u32);
            pen.announce(Entry { monitor, slot, content: Content::Step(step.input, self.owner.now), marks });
        }
    }

    /// Checkpoints the instance if that is due, and returns the step's marks.
    #[inline(always)]
    fn prepare(&mut self, step: Step<'_>, words: &[u64]) -> u8 {
        let Some(pen) = &mut self.extras.pen else { return 0 };
        let monitor = step.program.table.index();
        let odd = self.owner.region.locate(monitor, step.slot).map_or(0, |(_, own)| parity(own.state()));
        let is_event = matches!(step.input, Input::Event(_) | Input::Keyed(..));
        let repeated = if is_event { std::mem::replace(&mut self.repeated, mark::SAME_EVENT) } else { 0 };
        pen.cover(monitor as u8, step.slot as u32, words, step.program.is_stopped(words)) | odd | repeated
    }

    #[cold]
    fn repeat(&mut self, step: Step<'_>, words: &mut [u64], marks: u8) -> Outcome {
        let again = |_| {
            self.owner.retreat(step, words, self.time());
            self.announce(step, marks);
            self.owner.attempt(step, words, true)
        };
        SIDES.iter().find_map(again).unwrap_or(Outcome::Violation)
    }
}

impl<L: Link> Host<'static> for Call<'_, L> {
    #[inline(always)]
    fn begin(&mut self) {
        if !matches!(self.stamp, Stamp::Taken) {
            self.owner.now = self.time();
        }
    }

    #[inline(always)]
    fn now(&self) -> Instant {
        if let Stamp::Given(instant) = self.stamp { instant } else { self.owner.now }
    }

    #[inline(always)]
    fn apply(&mut self, program: &Program<'static>, slot: usize, words: &mut [u64], input: Input) -> Outcome {
        let (step, deadline) = (Step { program, slot, input }, program.deadline(words));
        // An alarm that overtakes a supplied stamp moves it for that instance alone.
        let latest = self.owner.now;
        self.owner.now = self.now();
        let marks = self.prepare(step, words);
        self.announce(step, marks);
        let outcome =
            self.owner.attempt(step, words, false).unwrap_or_else(|| self.repeat(step, words, marks));
        if let Some(pen) = &mut self.extras.pen {
            pen.confirm();
        }
        if outcome == Outcome::Accepted {
            self.extras.measure(self.owner, program.table.index(), [deadline, program.deadline(words)]);
        }
        self.owner.now = self.owner.now.max(latest);
        outcome
    }

    fn over_capacity(&mut self, program: &Program<'static>, event: u16, key: u64) {
        let (now, latest) = (self.now(), self.owner.now);
        self.owner.now = now;
        if let Some(pen) = &mut self.extras.pen {
            let (content, marks) = (Content::OverCapacity(event, key, self.owner.now), self.repeated);
            pen.write(Entry { monitor: program.table.index() as u8, slot: 0, content, marks });
            self.repeated = mark::SAME_EVENT;
        }
        self.owner.over_capacity(program, event, key);
        self.owner.now = latest;
    }
}
