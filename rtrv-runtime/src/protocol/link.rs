//! What the protocol needs from the world.

use rtrv_core::{Instant, Violation, Warning};

use super::instance::Side;

/// Takes what a scanner or an owner finds.
pub(crate) trait Reporter {
    /// `source` is one of the region's sources.
    fn violation(&self, source: usize, violation: Violation<'static>);
    fn warning(&self, warning: Warning<'static>);
}

/// What an owner needs from the world.
pub(crate) trait Link: Reporter {
    fn now(&self) -> Instant;
    /// Whether `side` sleeps until it is kicked, and does not poll.
    fn wants_kicks(&self, side: Side) -> bool;
    /// Wakes `side`, or cuts its next wait short.
    fn kick(&self, side: Side);
    /// Has a timer of the owner's own wake the runtime's side at `instant`. Returns whether it will.
    fn set_timer(&mut self, instant: u64) -> bool;
}
