//! What a check finds.

use rtrv_core::{Duration, Instant, Violation, Warning};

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
        /// How often its monitor had been triggered by then.
        triggered: u64,
        #[doc(hidden)]
        sequel: Sequel,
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

/// A missed deadline is found before it is known how late its event is. A caller may ask to be told of it twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sequel {
    /// All is known.
    None,
    /// It will be told again, as one of the next two.
    Awaited,
    /// Its event has come.
    Answered,
    /// Its event had not come so long after the last instant that was allowed, when the waiting ended.
    Unanswered(Duration),
}

impl Finding<'_> {
    /// When it happened.
    pub fn time(&self) -> Instant {
        self.order().0
    }

    /// Whether it only says more about a violation that has been told before.
    #[doc(hidden)]
    pub fn is_repeated(&self) -> bool {
        matches!(self, Self::Violation { sequel: Sequel::Answered | Sequel::Unanswered(_), .. })
    }

    /// Whether it is a missed deadline whose event has come at last.
    #[doc(hidden)]
    pub fn is_answered(&self) -> bool {
        matches!(self, Self::Violation { sequel: Sequel::Answered, .. })
    }

    /// Whether it is the violation that `later` repeats.
    #[doc(hidden)]
    pub fn is_awaiting(&self, later: &Finding<'_>) -> bool {
        matches!(self, Self::Violation { sequel: Sequel::Awaited, .. })
            && (self.instance(), self.time()) == (later.instance(), later.time())
    }

    /// Takes what `later` adds to it.
    #[doc(hidden)]
    pub fn complete(&mut self, later: &Self) {
        if let (
            Self::Violation { violation, sequel, .. },
            Self::Violation { violation: whole, sequel: end, .. },
        ) = (self, later)
        {
            (*violation, *sequel) = (*whole, *end);
        }
    }

    /// The monitor's position, and the instance's key.
    pub(crate) fn instance(&self) -> (usize, Option<u64>) {
        match self {
            Self::Violation { violation, .. } => (violation.monitor_index(), violation.key()),
            Self::Warning { warning, .. } => (warning.monitor_index(), warning.key()),
        }
    }

    /// By how much it missed its bound at least, if that is known.
    pub(crate) fn missed_by(&self) -> Option<Duration> {
        match *self {
            Self::Violation { sequel: Sequel::Unanswered(least), .. } => Some(least),
            Self::Violation { violation, .. } => violation.missed_by(),
            Self::Warning { .. } => None,
        }
    }

    /// By time, and within an instant silence comes ahead of the event.
    pub(crate) fn order(&self) -> (Instant, Option<u64>, usize) {
        match *self {
            Self::Violation { violation, index, .. } => (violation.time(), index, violation.monitor_index()),
            Self::Warning { warning, index } => (warning.time(), index, warning.monitor_index()),
        }
    }
}
