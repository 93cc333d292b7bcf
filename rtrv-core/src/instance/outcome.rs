//! What happens to an instance, and what comes of it.

use crate::report::{Kind, Violation, Warning};
use crate::step::Taken;
use crate::time::Duration;

/// What a monitor does after a violation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Recovery {
    /// Stay silent until it is reset.
    #[default]
    Latch,
    /// Start again: at once after a bad event, and at its next event after a missed deadline. Until an event
    /// fits, those that do not are skipped, and each starts it again.
    Restart,
}

/// What became of an event. With several monitors it is the last of these that applies to any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Outcome {
    /// No monitor took it: none sees it, or those that do are stopped, paused or latched.
    Ignored,
    /// It was allowed.
    Accepted,
    /// It did not fit a monitor that is finding its place after a restart.
    Skipped,
    /// It will be judged when its grace period ends, since an event that is still on its way may come before it.
    Held,
    /// It was a violation, or came after a missed deadline.
    Violation,
    /// It came too late to count: its instance has already stepped past its stamp.
    Stale,
    /// Its stamp is ahead of the clock, so it was not counted.
    Future,
    /// Its values are missing, or do not have the types of its fields, so it was not counted.
    Mistyped,
}

/// Where a monitor stands. For a keyed one it is the last of these that applies to any instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Verdict {
    /// The run may end here.
    Ok,
    /// Nothing is wrong yet, but it is in no final state.
    Pending,
    /// Nothing is wrong with what was judged, but some events could not be.
    Incomplete,
    /// Nothing was judged: it was never started, or it has keys and no event had one.
    Unwatched,
    /// It has had a violation and has not been reset, or it is waiting to restart.
    Violated,
}

/// Something that happens to an instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// An event for an instance that exists already.
    Event(u16),
    /// An event that starts the instance of its key if that is stopped.
    Keyed(u16, u64),
    /// An event that only sets its fields, as while the monitors are stopped or paused.
    Set(u16),
    /// The same for the instance of a key.
    Hold(u16, u64),
    /// An event without a key that sets the values which new keys begin with. No instance is there to check them.
    Check(u16),
    /// Time has passed.
    Tick,
    /// Begin afresh.
    Start,
    /// Begin afresh, with the clocks frozen at zero.
    StartPaused,
    /// Begin afresh in the middle of a run: until an event fits, those that an unseen past may explain are skipped.
    Resync,
    /// Freeze the clocks, and ignore events. If they are frozen already, they run on to the present first.
    Pause,
    /// Go on after a pause of this length.
    Resume(Duration),
    /// End. A key keeps the values of its own.
    Stop,
    /// End, and forget the key's values too.
    Forget,
}

impl Input {
    /// The event, if it is one.
    #[inline(always)]
    pub fn event(self) -> Option<u16> {
        match self {
            Self::Event(event)
            | Self::Set(event)
            | Self::Keyed(event, _)
            | Self::Hold(event, _)
            | Self::Check(event) => Some(event),
            _ => None,
        }
    }
}

/// Receives what an instance finds, in order of time.
pub trait Sink<'t> {
    /// A violation, built on demand because it is large. `kind` is [`Kind::Deadline`] for all that silence leads to.
    fn violation(&mut self, kind: Kind, build: impl FnOnce() -> Violation<'t>);
    /// A `warn` edge was taken.
    fn warning(&mut self, warning: Warning<'t>);
    /// An edge is about to be taken.
    #[inline(always)]
    fn edge(&mut self, _: &Taken<'_, '_>) {}
    /// An event has been taken, and has left its part with this deadline.
    #[inline(always)]
    fn arrive(&mut self, _deadline: u64) {}
}

/// Discards everything.
impl<'t> Sink<'t> for () {
    fn violation(&mut self, _: Kind, _: impl FnOnce() -> Violation<'t>) {}
    fn warning(&mut self, _: Warning<'t>) {}
}
