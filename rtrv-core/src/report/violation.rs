//! The report of a broken contract.

use core::fmt;

use crate::step::{Block, copy_block, get};
use crate::table::format::{MAX_CLOCKS, monitor, state, word};
use crate::table::{List, MonitorTable};
use crate::time::{Duration, Instant};

/// How a contract was broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// Silence led to a point from which the contract cannot be met.
    Deadline,
    /// An event was not allowed, or led to such a point.
    Event,
    /// A keyed monitor had no room for one more key, or a formula for one more open window.
    Capacity,
    /// A value was outside its range or a NaN, made a `require` false, or led to an overflow or a division by zero.
    Value,
}

impl Kind {
    /// Its name in the spec language and in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Deadline => "deadline",
            Self::Event => "event",
            Self::Capacity => "capacity",
            Self::Value => "value",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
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
    /// Whether `event` is known to be the one that a missed deadline was waiting for.
    pub(crate) is_answered: bool,
    pub(crate) part: usize,
    /// The part at fault, just before the violation. In a monitor with values, those follow from the end.
    pub(crate) block: Block,
}

impl<'t> Violation<'t> {
    /// The words that [`pack`](Self::pack) puts before the block.
    const PACKED_HEADER: usize = 4;

    /// There was no room for `key`.
    #[doc(hidden)]
    pub fn over_capacity(table: MonitorTable<'t>, time: Instant, event: u16, key: u64) -> Self {
        let (key, event) = (Some(key), Some(event));
        Self {
            table,
            kind: Kind::Capacity,
            time,
            key,
            event,
            late: None,
            is_answered: false,
            part: 0,
            block: copy_block(&[]),
        }
    }

    /// Notes when an alarm found this missed deadline.
    #[doc(hidden)]
    pub fn noticed_at(self, now: Instant) -> Self {
        Self { late: Some(now.since(self.time)), ..self }
    }

    /// Notes when the event came that this missed deadline was waiting for.
    #[doc(hidden)]
    pub fn answered_by(self, event: u16, now: Instant) -> Self {
        Self { event: Some(event), is_answered: true, ..self.noticed_at(now) }
    }

    /// Its monitor, which knows the [requirements](MonitorTable::requirements) that it stands for.
    pub fn monitor_table(&self) -> MonitorTable<'t> {
        self.table
    }

    /// How many words [`pack`](Self::pack) gives for a violation of `table`.
    #[doc(hidden)]
    pub fn packed_words(table: MonitorTable<'_>) -> usize {
        let clocks =
            if table.values().len() > 0 { MAX_CLOCKS } else { table.record.number(monitor::CLOCKS) as usize };
        Self::PACKED_HEADER + word::CLOCKS + clocks
    }

    /// All but its table, as words for shared memory. Those beyond [`packed_words`](Self::packed_words) are zero.
    #[doc(hidden)]
    pub fn pack(&self) -> impl Iterator<Item = u64> + use<> {
        let event = self.event.map_or(0, |event| u64::from(event) + 1);
        let head =
            self.kind as u64 | (self.part as u64) << 8 | u64::from(self.key.is_some()) << 24 | event << 32;
        let late = self.late.map_or(u64::MAX, Duration::as_nanos);
        [head, self.time.as_nanos(), self.key.unwrap_or(0), late].into_iter().chain(self.block)
    }

    /// The violation that [`pack`](Self::pack) gave `words` for. Any others give `None`, or a harmless one.
    #[doc(hidden)]
    pub fn unpack(table: MonitorTable<'t>, words: impl Iterator<Item = u64>) -> Option<Self> {
        let mut words = words.take(Self::packed_words(table));
        let [head, time, key, late] = [words.next()?, words.next()?, words.next()?, words.next()?];
        Some(Self {
            table,
            kind: *[Kind::Deadline, Kind::Event, Kind::Capacity, Kind::Value].get(head as u8 as usize)?,
            time: Instant::from_nanos(time),
            key: (head >> 24 & 1 == 1).then_some(key),
            event: (head >> 32).checked_sub(1).map(|event| event as u16),
            late: (late != u64::MAX).then_some(Duration::from_nanos(late)),
            is_answered: false,
            part: (head >> 8) as u16 as usize,
            block: core::array::from_fn(|_| words.next().unwrap_or(0)),
        })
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
    /// It need not be the one that was [awaited](Self::awaited).
    pub fn event(&self) -> Option<&'t str> {
        self.event.map(|event| self.table.table.event_name(event))
    }

    /// For a deadline: how long after it the alarm or the late event came.
    pub fn late(&self) -> Option<Duration> {
        self.late
    }

    /// The state that the monitor was in. It is empty for a formula, and for a key that found no room.
    ///
    /// In a product it lists the instances that share events with the one at fault.
    pub fn state(&self) -> &'t str {
        self.state_record().filter(|_| !self.table.is_formula()).map_or("", |record| record.text(state::NAME))
    }

    /// The variables' values in that state, such as `missed = 2`.
    pub fn variables(&self) -> &'t str {
        self.state_record().map_or("", |record| record.text(state::VARIABLES))
    }

    /// The name and value of each clock of that state, at [`time`](Self::time).
    pub fn clocks(&self) -> impl Iterator<Item = (&'t str, Duration)> + use<'t> {
        self.all_clocks().filter(|(name, _)| !name.is_empty())
    }

    /// With those that have no name.
    pub(super) fn all_clocks(&self) -> impl Iterator<Item = (&'t str, Duration)> + use<'t> {
        let count = if self.state_record().is_none() || self.table.is_formula() { 0 } else { MAX_CLOCKS };
        let (time, resets) = (self.time, self.block.into_iter().skip(word::CLOCKS).take(count));
        self.table
            .clock_names(self.part)
            .texts()
            .zip(resets.map(move |reset| time.since(Instant::from_nanos(reset))))
    }

    pub(crate) fn state_record(&self) -> Option<List<'t>> {
        let is_keyless = self.key.is_none() && self.table.capacity().is_some();
        (self.kind != Kind::Capacity && !is_keyless).then(|| self.table.state(get(&self.block, word::ROW)))
    }
}

/// Writes a monitor's name and key.
pub(super) fn subject(f: &mut fmt::Formatter<'_>, monitor: &str, key: Option<u64>) -> fmt::Result {
    f.write_str(monitor)?;
    key.map_or(Ok(()), |key| write!(f, "[{key}]"))
}
