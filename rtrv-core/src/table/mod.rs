//! A validated table, and what it says about its monitors.

mod blob;
pub mod format;

use core::fmt;

pub(crate) use blob::{List, read_u32};
use format::{Route, constant, line, monitor, root, state, values};

/// The arrays that a step reads.
const HOT: [usize; 5] = [monitor::ROUTES, monitor::STARTS, monitor::ROWS, monitor::OPS, monitor::POOL];

/// A compiled spec, borrowed from its bytes and known to be sound.
#[derive(Clone, Copy)]
pub struct Table<'t> {
    pub(crate) root: List<'t>,
}

impl<'t> Table<'t> {
    /// The newest table format that this release reads.
    pub const VERSION: u32 = format::VERSION;

    /// Whether `bytes` begin as a table does, which no text can.
    pub fn is_table(bytes: &[u8]) -> bool {
        !bytes.is_empty() && bytes.iter().zip(format::MAGIC).all(|(&found, expected)| found == expected)
    }

    /// The bytes that it was made from.
    pub fn as_bytes(self) -> &'t [u8] {
        self.root.table()
    }

    /// The events' names. An event's position is its number.
    pub fn events(self) -> impl ExactSizeIterator<Item = &'t str> + Clone {
        self.root.list(root::EVENTS).texts()
    }

    /// The number of the event called `name`.
    pub fn event(self, name: &str) -> Option<u16> {
        self.events().position(|event| event == name).map(|index| index as u16)
    }

    /// The monitors, in the spec's order.
    pub fn monitors(self) -> impl ExactSizeIterator<Item = MonitorTable<'t>> + Clone {
        let records = self.root.list(root::MONITORS).lists().enumerate();
        records.map(move |(index, record)| MonitorTable { table: self, record, index: index as u16 })
    }

    /// The constants in force, in the spec's order. Older tables name none.
    pub fn constants(self) -> impl ExactSizeIterator<Item = Constant<'t>> + Clone {
        self.root.optional_list(root::CONSTANTS).lists().map(|record| Constant {
            name: record.text(constant::NAME),
            value: record.text(constant::VALUE),
            written: record.optional_text(constant::WRITTEN),
        })
    }

    /// A checksum of the spec's text that ignores comments and spacing.
    #[doc(hidden)]
    pub fn fingerprint(self) -> u32 {
        self.root.number(root::FINGERPRINT)
    }

    /// Whether the two have the same events and monitors, laid out alike. Their spec lines may differ.
    #[doc(hidden)]
    pub fn steps_like(self, other: Table<'_>) -> bool {
        let same = |(own, other): (MonitorTable<'_>, MonitorTable<'_>)| {
            let numbers =
                [monitor::CAPACITY, monitor::CLOCKS, monitor::STRIDE, monitor::TIMEOUTS, monitor::CHAIN];
            numbers.into_iter().all(|field| own.record.number(field) == other.record.number(field))
                && HOT.into_iter().all(|field| own.record.try_bytes(field) == other.record.try_bytes(field))
                && own.anchors() == other.anchors()
                && [values::CODE, values::INITIAL, values::EVENTS]
                    .into_iter()
                    .all(|field| own.values().try_bytes(field) == other.values().try_bytes(field))
        };
        self.events().eq(other.events())
            && self.monitors().map(MonitorTable::name).eq(other.monitors().map(MonitorTable::name))
            && self.monitors().zip(other.monitors()).all(same)
    }

    pub(crate) fn event_name(self, event: u16) -> &'t str {
        self.root.list(root::EVENTS).text(event.into())
    }
}

impl fmt::Debug for Table<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.monitors()).finish()
    }
}

/// One monitor of a [`Table`].
#[derive(Clone, Copy)]
pub struct MonitorTable<'t> {
    pub(crate) table: Table<'t>,
    pub(crate) record: List<'t>,
    index: u16,
}

impl<'t> MonitorTable<'t> {
    /// Its name in the spec.
    pub fn name(self) -> &'t str {
        self.record.text(monitor::NAME)
    }

    /// Its position among the spec's monitors.
    pub fn index(self) -> usize {
        self.index.into()
    }

    /// The most keys at a time, if it is keyed.
    pub fn capacity(self) -> Option<u32> {
        Some(self.record.number(monitor::CAPACITY)).filter(|&capacity| capacity > 0)
    }

    /// Whether one of its edges names this event, or the event sets a value that it reads.
    pub fn sees(self, event: u16) -> bool {
        let route = self.record.array(monitor::ROUTES).get(usize::from(event));
        let code = self.values().array::<8>(values::EVENTS).get(usize::from(event));
        route.is_some_and(|&route| Route::decode(route).column != 0)
            || code.is_some_and(|&code| code != [0; 8])
    }

    /// Its clocks' names.
    pub fn clocks(self) -> impl Iterator<Item = &'t str> {
        self.record.list(monitor::CLOCK_NAMES).lists().flat_map(List::texts).filter(|name| !name.is_empty())
    }

    /// The name and the variables' values of each state that survived pruning.
    pub fn states(self) -> impl ExactSizeIterator<Item = (&'t str, &'t str)> {
        let records = self.record.list(monitor::STATES).lists();
        records.map(|record| (record.text(state::NAME), record.text(state::VARIABLES)))
    }

    /// Where the spec declares it.
    pub fn line(self) -> SpecLine<'t> {
        SpecLine::read(self.record.list(monitor::LINE))
    }

    /// The text of the `///` comment before it, without its tags. It may have several lines.
    pub fn description(self) -> &'t str {
        self.record.optional_text(monitor::DESCRIPTION).unwrap_or_default()
    }

    /// The names after `@req` in that comment.
    pub fn requirements(self) -> impl ExactSizeIterator<Item = &'t str> + Clone {
        self.record.optional_list(monitor::REQUIREMENTS).texts()
    }

    /// One of [`format::counting`].
    #[doc(hidden)]
    pub fn counting(self) -> u32 {
        self.record.number(monitor::COUNTING)
    }

    /// The size of its abstraction, and what a step costs at worst.
    pub fn statistics(self) -> Statistics {
        let number = |field| self.record.number(field);
        Statistics {
            clocks: self.record.list(monitor::CLOCK_NAMES).lists().map(List::len).sum::<usize>() as u32,
            nodes: number(monitor::NODES),
            lines: number(monitor::LINES),
            br: number(monitor::BR),
            tp_max: number(monitor::TP_MAX),
            table_bytes: HOT.map(|field| self.record.array::<1>(field).len()).iter().sum::<usize>()
                + self.values().array::<1>(values::CODE).len(),
            max_operations: self.values().number(values::OPERATIONS),
            samples: self
                .values()
                .array(values::RINGS)
                .iter()
                .map(|&ring| crate::values::Ring::decode(u64::from_le_bytes(ring)).length)
                .sum(),
            max_comparisons: number(monitor::COMPARISONS),
            max_timeouts: number(monitor::CHAIN),
        }
    }

    /// The record of the state whose row begins at cell `row`.
    pub(crate) fn state(self, row: u64) -> List<'t> {
        let index = row.checked_div(self.record.number(monitor::STRIDE).into()).unwrap_or_default();
        self.record.list(monitor::STATES).list(index as usize)
    }

    pub(crate) fn values(self) -> List<'t> {
        self.record.optional_list(monitor::VALUES)
    }

    /// Whether it was written as a formula. Its states and clocks are then the compiler's own.
    pub fn is_formula(self) -> bool {
        self.values().number(values::IS_FORMULA) != 0
    }

    /// See [`monitor::ANCHORS`].
    pub(crate) fn anchors(self) -> &'t [[u8; 4]] {
        self.record.optional(monitor::ANCHORS).unwrap_or_default()
    }

    pub(crate) fn clock_names(self, part: usize) -> List<'t> {
        self.record.list(monitor::CLOCK_NAMES).list(part)
    }
}

impl fmt::Debug for MonitorTable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A constant of a spec, with its value as a spec would write it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Constant<'t> {
    /// Its name: `Owner.NAME` inside a monitor or an automaton.
    pub name: &'t str,
    /// The value in force.
    pub value: &'t str,
    /// If it was overridden: what the spec says. That is empty where an imported model says nothing.
    pub written: Option<&'t str>,
}

/// Prints `LIMIT = 100ms (overridden; the spec says 800us)`.
impl fmt::Display for Constant<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} = {}", self.name, self.value)?;
        match self.written {
            None => Ok(()),
            Some("") => f.write_str(" (overridden)"),
            Some(written) => write!(f, " (overridden; the spec says {written})"),
        }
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

/// The size of one monitor's time abstraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// Clocks.
    pub clocks: u32,
    /// Stretches of a line in which every event has one outcome.
    pub nodes: u32,
    /// Lines of time transitions.
    pub lines: u32,
    /// The most event transitions that leave one node.
    pub br: u32,
    /// The most nodes on one line.
    pub tp_max: u32,
    /// The bytes that the step reads: no names, explanations or source text.
    pub table_bytes: usize,
    /// The most comparisons of time for one event, with every timeout that it may have to take first.
    pub max_comparisons: u32,
    /// The longest chain of timeouts.
    pub max_timeouts: u32,
    /// The most operations on values for one event.
    pub max_operations: u32,
    /// The samples that an instance keeps for its windows, at 8 bytes each.
    pub samples: usize,
}

/// Why some bytes are not a usable table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TableError {
    /// They do not begin with a table's label.
    NotATable,
    /// The format is not one that this release knows.
    Version {
        /// The table's format.
        found: u32,
        /// The newest format that this release reads.
        supported: u32,
    },
    /// Bytes are missing, or there are too many.
    Length {
        /// What the table needs.
        expected: usize,
        /// What there is.
        found: usize,
    },
    /// The contents do not match their checksum.
    Checksum,
    /// The named field is out of range.
    Invalid(&'static str),
}

impl fmt::Display for TableError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::NotATable => f.write_str("not an rtrv table: its label is missing"),
            Self::Version { found, supported } => write!(
                f,
                "the table has format version {found}, and this rtrv reads up to version {supported}: \
                 upgrade rtrv, or compile the spec again"
            ),
            Self::Length { expected, found } => {
                let fault = if found < expected { "truncated" } else { "too long" };
                write!(f, "the table is {fault}: expected {expected} bytes, found {found}")
            }
            Self::Checksum => f.write_str("the table is damaged: its checksum does not match"),
            Self::Invalid(field) => write!(f, "the table is damaged: invalid {field}"),
        }
    }
}

impl core::error::Error for TableError {}
