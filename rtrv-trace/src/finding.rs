//! What a check finds.

use rtrv_core::{Instant, Violation, Warning};

/// What a check reports on its way. `index` is the place of the event that caused it, counting all the
/// trace's events from 0; what silence caused has none.
#[derive(Clone, Copy, Debug)]
#[expect(clippy::large_enum_variant, reason = "findings are rare, and pass through one reused buffer")]
pub enum Finding<'t> {
    /// A contract was broken.
    #[non_exhaustive]
    Violation {
        /// What happened.
        violation: Violation<'t>,
        /// The event at fault.
        index: Option<u64>,
    },
    /// A `warn` edge was taken.
    #[non_exhaustive]
    Warning {
        /// What happened.
        warning: Warning<'t>,
        /// The event that took the edge.
        index: Option<u64>,
    },
}

impl Finding<'_> {
    /// When it happened.
    pub fn time(&self) -> Instant {
        self.order().0
    }

    /// By time, and within an instant silence comes ahead of the event.
    pub(crate) fn order(&self) -> (Instant, Option<u64>, usize) {
        match *self {
            Self::Violation { violation, index } => (violation.time(), index, violation.monitor_index()),
            Self::Warning { warning, index } => (warning.time(), index, warning.monitor_index()),
        }
    }
}
