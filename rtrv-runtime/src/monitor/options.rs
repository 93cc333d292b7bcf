//! How one monitor behaves.

use std::path::PathBuf;

use rtrv_core::{Duration, Recovery};

/// How one [`Monitor`](crate::Monitor) behaves. What is not asked for costs nothing.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    pub(crate) recovery: Recovery,
    pub(crate) grace: Duration,
    pub(crate) margins: bool,
    pub(crate) record: usize,
    pub(crate) save_on_violation: Option<PathBuf>,
}

impl Options {
    /// The records kept for [`save_on_violation`](Self::save_on_violation), unless a number is given.
    pub(crate) const DEFAULT_RECORDS: usize = 3 << 12;

    /// What happens after a violation. By default the monitor at fault is silent until it is reset.
    pub fn recovery(self, recovery: Recovery) -> Self {
        Self { recovery, ..self }
    }

    /// How long an event may take from its stamp to [`event_at`](crate::Monitor::event_at).
    /// Within that time, events count in the order of their stamps, up to 2,048 of them. Every report waits that
    /// long, and keeps its own date. Calls then take a priority-inheritance lock, which the alarm side shares.
    pub fn grace(self, grace: impl Into<Duration>) -> Self {
        Self { grace: grace.into(), ..self }
    }

    /// Whether to count accepted events and measure their slack, for [`Observer::margins`](crate::Observer::margins).
    pub fn margins(self, margins: bool) -> Self {
        Self { margins, ..self }
    }

    /// Keeps the last `records` records or more in a flight recorder: up to 12,582,912, and none by default.
    /// An event takes one for each instance that it steps, and now and then a few for a checkpoint.
    pub fn record(self, records: usize) -> Self {
        Self { record: records, ..self }
    }

    /// Has an ordinary thread save the flight recorder to `path` after the first violation. Later ones replace
    /// a second file, `NAME-last.rtr`, at most once a second. It turns the recorder on if that is off.
    ///
    /// A save that fails is tried again, and what is owed is saved when the monitor is dropped or the process calls
    /// `exit`. The files of the last 20 other runs or monitors move to `NAME.1.rtr`, `NAME.2.rtr` and so on.
    pub fn save_on_violation(self, path: impl Into<PathBuf>) -> Self {
        Self { save_on_violation: Some(path.into()), ..self }
    }

    pub(crate) fn records(&self) -> usize {
        if self.record == 0 && self.save_on_violation.is_some() { Self::DEFAULT_RECORDS } else { self.record }
    }
}
