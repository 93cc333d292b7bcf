//! What a monitor reports.

use core::fmt;

use crate::blob::List;
use crate::format::{MAX_CLOCKS, line, state, warning, word};
use crate::instance::get;
use crate::step::Program;
use crate::table::MonitorTable;
use crate::time::{Duration, Instant};

/// A copy of one part's configuration.
pub(crate) type Block = [u64; word::CLOCKS + MAX_CLOCKS];

pub(crate) fn copy_block(words: &[u64]) -> Block {
    core::array::from_fn(|index| get(words, index))
}

/// How a contract was broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// Silence led to a point from which the contract cannot be met.
    Deadline,
    /// An event was not allowed, or led to such a point.
    Event,
    /// A keyed monitor had no room for one more key.
    Capacity,
}

impl Kind {
    /// Its name in the spec language and in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Deadline => "deadline",
            Self::Event => "event",
            Self::Capacity => "capacity",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A line of a spec, as its table remembers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpecLine<'t> {
    /// The file's name, without its folder.
    pub file: &'t str,
    /// The line's number, from 1.
    pub number: u32,
    /// The line's text, trimmed.
    pub text: &'t str,
}

impl<'t> SpecLine<'t> {
    pub(crate) fn read(record: List<'t>) -> Self {
        Self {
            file: record.text(line::FILE),
            number: record.number(line::NUMBER),
            text: record.text(line::TEXT),
        }
    }
}

/// Prints `file:number`.
impl fmt::Display for SpecLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.number)
    }
}

/// The first instant at which a monitor's contract could no longer be met.
///
/// It is plain data that borrows its names from the table. Printing it gives one line with an explanation.
#[derive(Clone, Copy)]
pub struct Violation<'t> {
    pub(crate) table: MonitorTable<'t>,
    pub(crate) kind: Kind,
    pub(crate) time: Instant,
    pub(crate) key: Option<u64>,
    pub(crate) event: Option<u16>,
    pub(crate) late: Option<Duration>,
    pub(crate) part: usize,
    /// The part at fault, just before the violation.
    pub(crate) block: Block,
}

impl<'t> Violation<'t> {
    pub(crate) fn new(program: &Program<'t>, kind: Kind, time: u64, words: &[u64], part: usize) -> Self {
        let (time, key, block) =
            (Instant::from_nanos(time), program.key(words), copy_block(program.part(words, part)));
        Self { table: program.table, kind, time, key, event: None, late: None, part, block }
    }

    /// There was no room for `key`.
    #[doc(hidden)]
    pub fn over_capacity(table: MonitorTable<'t>, time: Instant, event: u16, key: u64) -> Self {
        let (key, event) = (Some(key), Some(event));
        Self { table, kind: Kind::Capacity, time, key, event, late: None, part: 0, block: copy_block(&[]) }
    }

    /// Notes when an alarm found this missed deadline.
    #[doc(hidden)]
    pub fn noticed_at(self, now: Instant) -> Self {
        Self { late: Some(now.since(self.time)), ..self }
    }

    /// The monitor's name.
    pub fn monitor(&self) -> &'t str {
        self.table.name()
    }

    /// The monitor's position in its spec.
    pub fn monitor_index(&self) -> usize {
        self.table.index()
    }

    /// How the contract was broken.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// When: the event's time, or the deadline itself, however late that was noticed.
    pub fn time(&self) -> Instant {
        self.time
    }

    /// The instance's key, in a keyed monitor.
    pub fn key(&self) -> Option<u64> {
        self.key
    }

    /// The event at fault. For a deadline it is the late event, if that came before the alarm.
    pub fn event(&self) -> Option<&'t str> {
        self.event.map(|event| self.table.table.event_name(event))
    }

    /// For a deadline: how long after it the alarm or the late event came.
    pub fn late(&self) -> Option<Duration> {
        self.late
    }

    /// The state that the monitor was in. It is empty for [`Kind::Capacity`].
    ///
    /// In a product it lists the instances that share events with the one at fault.
    pub fn state(&self) -> &'t str {
        self.state_record().map_or("", |record| record.text(state::NAME))
    }

    /// The variables' values in that state, such as `missed = 2`.
    pub fn variables(&self) -> &'t str {
        self.state_record().map_or("", |record| record.text(state::VARIABLES))
    }

    /// The name and value of each clock of that state, at [`time`](Self::time).
    pub fn clocks(&self) -> impl Iterator<Item = (&'t str, Duration)> + use<'t> {
        let count = if self.kind == Kind::Capacity { 0 } else { MAX_CLOCKS };
        let (time, resets) = (self.time, self.block.into_iter().skip(word::CLOCKS).take(count));
        self.table
            .clock_names(self.part)
            .texts()
            .zip(resets.map(move |reset| time.since(Instant::from_nanos(reset))))
    }

    pub(crate) fn state_record(&self) -> Option<List<'t>> {
        (self.kind != Kind::Capacity).then(|| self.table.state(get(&self.block, word::ROW)))
    }
}

/// Writes a monitor's name and key.
fn subject(f: &mut fmt::Formatter<'_>, monitor: &str, key: Option<u64>) -> fmt::Result {
    f.write_str(monitor)?;
    key.map_or(Ok(()), |key| write!(f, "[{key}]"))
}

impl fmt::Display for Violation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        subject(f, self.monitor(), self.key)?;
        write!(f, ": {} violation at {}", self.kind, self.time)?;
        if self.kind != Kind::Capacity {
            write!(f, " in {}", self.state())?;
        }
        write!(f, ": {} ({})", self.explanation(), self.line())
    }
}

impl fmt::Debug for Violation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl core::error::Error for Violation<'_> {}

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
