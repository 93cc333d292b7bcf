//! What a check may be asked for beside its findings.

use rtrv_core::internal::Taken;

use super::Journal;

/// What an instance does, for coverage.
pub enum Reach<'a, 't> {
    /// One of the monitor at this position starts.
    Start(usize),
    /// It takes an edge.
    Edge(&'a Taken<'a, 't>),
}

/// Is told all that instances do.
pub type Watcher = Box<dyn FnMut(Reach<'_, '_>) + Send>;

/// Those of one check.
#[derive(Default)]
pub struct Instruments<'t> {
    /// Is told the findings, and perhaps every step.
    pub journal: Option<Box<Journal<'t>>>,
    /// For coverage.
    pub watcher: Option<Watcher>,
    /// The positions of the monitors to check. Without any, all are.
    pub picked: Vec<usize>,
    /// Whether a miss is told a second time, with its [`Sequel`](super::Sequel).
    pub repeats_misses: bool,
}

impl Instruments<'_> {
    pub(crate) fn is_picked(&self, monitor: usize) -> bool {
        self.picked.is_empty() || self.picked.contains(&monitor)
    }

    /// Whether every event must take the general step.
    pub(crate) fn want_steps(&self) -> bool {
        self.watcher.is_some() || self.journal.as_ref().is_some_and(|journal| journal.wants_steps())
    }
}
