//! The report of a `warn` edge.

use core::fmt;

use super::violation::subject;
use crate::step::Program;
use crate::table::format::warning;
use crate::table::{List, MonitorTable, SpecLine};
use crate::time::Instant;

/// An edge with `warn` was taken. This is no violation.
#[derive(Clone, Copy)]
pub struct Warning<'t> {
    table: MonitorTable<'t>,
    record: List<'t>,
    time: Instant,
    key: Option<u64>,
}

impl<'t> Warning<'t> {
    /// Reports each warning in the list at offset `list`.
    #[cold]
    pub(crate) fn each(program: &Program<'t>, list: u32, at: u64, key: u64, mut report: impl FnMut(Self)) {
        let (table, time, key) = (program.table, Instant::from_nanos(at), program.keyed.then_some(key));
        for record in List::at(table.record.table(), list).lists() {
            report(Self { table, record, time, key });
        }
    }

    /// The monitor's name.
    pub fn monitor(&self) -> &'t str {
        self.table.name()
    }

    /// The monitor's position in its spec.
    pub fn monitor_index(&self) -> usize {
        self.table.index()
    }

    /// When the edge was taken.
    pub fn time(&self) -> Instant {
        self.time
    }

    /// The instance's key, in a keyed monitor.
    pub fn key(&self) -> Option<u64> {
        self.key
    }

    /// The words after `warn`.
    pub fn text(&self) -> &'t str {
        self.record.text(warning::TEXT)
    }

    /// The edge's line.
    pub fn line(&self) -> SpecLine<'t> {
        SpecLine::read(self.record.list(warning::LINE))
    }
}

impl fmt::Display for Warning<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        subject(f, self.monitor(), self.key)?;
        write!(f, ": warning at {}: {} ({})", self.time, self.text(), self.line())
    }
}

impl fmt::Debug for Warning<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
