//! The layout of a table, shared by its reader here and its writer in the compiler.
//!
//! After the header a table is a heap of blobs: a `u32` length and that many bytes, named by the offset of
//! the length. A blob is text, an array for the step, or a list of `u32`s. A record is a list whose fields
//! are numbers or further blobs. Everything is little-endian. `docs/formats.md` gives the whole picture.

/// The first four bytes.
pub const MAGIC: [u8; 4] = *b"\x89RTT";
/// The format that this release writes, and the newest that it reads.
pub const VERSION: u32 = 2;
/// The most clocks in one independent part of a monitor.
pub const MAX_CLOCKS: usize = 32;
/// The most monitors in a table.
pub const MAX_MONITORS: usize = 4096;
/// The most independent parts in a monitor, and the most timeout cells in a row.
pub const MAX_PARTS: usize = 256;
/// The most events in a table.
pub const MAX_EVENTS: usize = 4096;
/// The most keys in a monitor.
pub const MAX_CAPACITY: u32 = 1 << 20;
/// The most fields of one event.
pub const MAX_FIELDS: usize = 64;
/// The most words of values in one instance.
pub const MAX_VALUES: usize = 1024;
/// The most samples in one window.
pub const MAX_WINDOW: usize = 1 << 20;
/// The most samples in all the windows of one monitor, for all its keys.
pub const MAX_SAMPLES: usize = 1 << 25;
/// The most clocks in a part of a monitor that has values. A violation keeps those in the place of the rest.
pub const MAX_CLOCKS_WITH_VALUES: usize = MAX_CLOCKS - 2;
/// The longest chain of timeouts.
pub const MAX_CHAIN: u32 = 1 << 20;

/// The CRC-32 (as in zlib) of `bytes`.
pub fn checksum(bytes: &[u8]) -> u32 {
    const CRC: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC);
    CRC.checksum(bytes)
}

/// What the header of a table in this version holds as its checksum. A change of the version changes it too.
pub fn seal(table: &[u8], version: u32) -> u32 {
    checksum(table.get(header::ROOT..).unwrap_or_default()) ^ version.wrapping_sub(1)
}

/// Byte offsets of the header's `u32`s.
pub mod header {
    /// The format version.
    pub const VERSION: usize = 4;
    /// The length of the table.
    pub const LENGTH: usize = 8;
    /// The checksum of everything from [`ROOT`] on.
    pub const CHECKSUM: usize = 12;
    /// The root record.
    pub const ROOT: usize = 16;
    /// The size of the header.
    pub const SIZE: usize = 20;
}

macro_rules! records {
    ($($(#[$doc:meta])* $record:ident { $($(#[$field_doc:meta])* $field:ident = $index:literal,)* })*) => {$(
        $(#[$doc])*
        pub mod $record {
            $($(#[$field_doc])* pub const $field: usize = $index;)*
        }
    )*};
}

records! {
    /// Fields of the root record.
    root {
        /// A list of event names.
        EVENTS = 0,
        /// A list of monitor records.
        MONITORS = 1,
        /// For each event and one more, where its entries in [`LISTENERS`] begin.
        LISTENER_STARTS = 2,
        /// The monitors that see each event.
        LISTENERS = 3,
        /// A checksum of the spec's text without comments and spacing.
        FINGERPRINT = 4,
        /// Optional: for each event a list of field records.
        FIELDS = 5,
        /// Optional: a list of constant records.
        CONSTANTS = 6,
    }
    /// Fields of a constant record. Values are texts, as a spec would write them.
    constant {
        /// Its name: `Owner.NAME` inside a monitor or an automaton.
        NAME = 0,
        /// The value in force.
        VALUE = 1,
        /// Optional: what the spec says, if that was overridden.
        WRITTEN = 2,
    }
    /// Fields of the record of an event's field.
    field {
        /// Its name.
        NAME = 0,
        /// Its [`Type`](crate::Type).
        TYPE = 1,
        /// An array with its least and its greatest value, or an empty one.
        RANGE = 2,
        /// Whether any monitor reads it.
        IS_READ = 3,
    }
    /// Fields of a monitor's values record. Code is named by the number of its root.
    values {
        /// An array of [`Node`](crate::values::code::Node)s.
        CODE = 0,
        /// An array of the words that an instance's values begin as.
        INITIAL = 1,
        /// For each event, the code that sets its fields and the code that runs before it is judged.
        EVENTS = 2,
        /// The code that runs at a start, before the parts begin.
        BEGIN = 3,
        /// The code that runs after a pause, whose length is its input.
        RESUME = 4,
        /// The code that says whether a key at home must keep its place.
        KEEPS = 5,
        /// For each part the column that it takes at a start, or 0.
        BOOTS = 6,
        /// An array of [`Ring`](crate::values::Ring)s.
        RINGS = 7,
        /// A list of fault records.
        FAULTS = 8,
        /// A list of records of the values that a violation shows.
        SHOWN = 9,
        /// Whether a deadline may be known only once a timeout has been taken.
        IS_OPAQUE = 10,
        /// Whether it is a formula, whose states and clocks mean nothing to its author.
        IS_FORMULA = 11,
        /// The most nodes that one event runs.
        OPERATIONS = 12,
    }
    /// Fields of a fault record.
    fault {
        /// The explanation, with [`VALUE_MARK`](super::VALUE_MARK).
        TEXT = 0,
        /// The spec line at fault.
        LINE = 1,
        /// The [`Type`](crate::Type) of its value.
        TYPE = 2,
        /// Whether it is a violation of kind `capacity`, and not `value`.
        IS_CAPACITY = 3,
    }
    /// Fields of the record of a value that is shown.
    shown {
        /// How the spec writes it.
        NAME = 0,
        /// Its [`Type`](crate::Type).
        TYPE = 1,
        /// The code that gives it.
        CODE = 2,
    }
    /// Fields of a monitor record.
    monitor {
        /// Its name.
        NAME = 0,
        /// The most keys at a time; 0 if it has no keys.
        CAPACITY = 1,
        /// The most clocks in any part.
        CLOCKS = 2,
        /// Cells in a row: the entry, then timeouts, then events.
        STRIDE = 3,
        /// Timeout cells in a row.
        TIMEOUTS = 4,
        /// The longest chain of timeouts in any part.
        CHAIN = 5,
        /// For each event a [`Route`](super::Route).
        ROUTES = 6,
        /// The initial row of each part.
        STARTS = 7,
        /// An array of [`Cell`](super::Cell)s.
        ROWS = 8,
        /// An array of [`Op`](super::Op)s.
        OPS = 9,
        /// An array of 8-byte words: the operands of fans and lines.
        POOL = 10,
        /// For each part a list of clock names. An empty one is the last named clock, moved by a run-time bound.
        CLOCK_NAMES = 11,
        /// For each row a state record.
        STATES = 12,
        /// The spec line that declares the monitor.
        LINE = 13,
        /// Nodes in the abstraction.
        NODES = 14,
        /// Lines in the abstraction.
        LINES = 15,
        /// The most event transitions that leave one node.
        BR = 16,
        /// The most nodes on one line.
        TP_MAX = 17,
        /// The most comparisons for one event, timeouts included.
        COMPARISONS = 18,
        /// Optional: 0 or absent means none. A list of event numbers, ascending. In the initial state each of these
        /// events resets a clock that afterwards only timeouts reset, so its instant fixes a grid, as the first tick
        /// of `periodic` does. An occurrence that was itself late or early should not start a new run.
        ANCHORS = 19,
        /// Optional: its values record.
        VALUES = 20,
        /// Optional: one of [`counting`](super::counting).
        COUNTING = 21,
        /// Optional: the text of its `///` comment.
        DESCRIPTION = 22,
        /// Optional: a list of the names after `@req` in that comment.
        REQUIREMENTS = 23,
    }
    /// Fields of a state record.
    state {
        /// Its name.
        NAME = 0,
        /// Its variables' values, as text.
        VARIABLES = 1,
        /// For each cell of its row a list of reasons. Those of the entry cell explain a missed deadline.
        REASONS = 2,
        /// Optional, and only in a keyed monitor: 0 or absent means never. An array of pairs of `u64`s: a clock's
        /// [`word`](super::word) in the part's block, and an offset in nanoseconds. At and after the latest of
        /// (that word + its offset), a part in this state behaves for ever as a fresh one would. An empty array
        /// means at once. Such a state has no timeout and no deadline. A key may give up its place once this holds
        /// for all its parts.
        IDLE = 3,
    }
    /// Fields of a reason record. The first whose condition holds explains a violation.
    reason {
        /// An array of `i64` triples `a, b, c`, each saying that clock `a` minus clock `b` is at most `c`.
        /// Clocks count from 1, and clock 0 is zero.
        CONDITION = 0,
        /// The explanation, with [`EVENT_MARK`](super::EVENT_MARK) and [`CLOCKS_MARK`](super::CLOCKS_MARK).
        TEXT = 1,
        /// A mask of the clocks to show.
        CLOCKS = 2,
        /// The spec line at fault.
        LINE = 3,
        /// Optional: the case that the tests on values must have led to.
        CASE = 4,
        /// Optional: the broken rule in the words of the automaton's author.
        PHRASE = 5,
    }
    /// Fields of a warning record.
    warning {
        /// The spec's words.
        TEXT = 0,
        /// The spec line that has them.
        LINE = 1,
    }
    /// Fields of a spec line record.
    line {
        /// The file's name.
        FILE = 0,
        /// The line's number.
        NUMBER = 1,
        /// The line's text.
        TEXT = 2,
    }
    /// Words of one part's configuration.
    word {
        /// The next timeout or deadline.
        DUE = 0,
        /// The first instant at which silence is a violation.
        DEADLINE = 1,
        /// The index of the current row's first cell.
        ROW = 2,
        /// The instant of the last step.
        SINCE = 3,
        /// The first clock. Each holds the instant of its last reset.
        CLOCKS = 4,
    }
}

/// In a reason's text: the event's name goes here.
pub const EVENT_MARK: char = '\u{1}';
/// In a reason's text: the clocks' values go here.
pub const CLOCKS_MARK: char = '\u{2}';

/// In a fault's text: the value goes here.
pub const VALUE_MARK: char = '\u{3}';

/// Flags in the `target` of a row's entry cell.
pub mod flag {
    /// A run may end here.
    pub const FINAL: u32 = 1;
    /// The initial state and variable values, with no clock that still matters.
    pub const HOME: u32 = 2;
    /// A final state with no edges and no invariant.
    pub const DONE: u32 = 4;
}

/// How a monitor's triggers are counted.
pub mod counting {
    /// They cannot be: its ops have no marks.
    pub const NONE: u32 = 0;
    /// Each op that is taken and has [`is_trigger`](super::Op::is_trigger) is one.
    pub const EDGES: u32 = 1;
    /// It is in force from its start, which is its only trigger.
    pub const START: u32 = 2;
}

/// Where a monitor handles an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route {
    /// The cell in the row, or 0 if the monitor does not see the event.
    pub column: u16,
    /// The part that sees it.
    pub part: u16,
}

impl Route {
    /// Reads a route.
    #[inline(always)]
    pub fn decode([a, b, c, d]: [u8; 4]) -> Self {
        Self { column: u16::from_le_bytes([a, b]), part: u16::from_le_bytes([c, d]) }
    }

    /// Writes a route.
    pub fn encode(self) -> [u8; 4] {
        (u32::from(self.column) | u32::from(self.part) << 16).to_le_bytes()
    }
}

/// What to do, and where it leads. Keeping the two apart lets many rows share an op.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cell {
    /// The next row's first cell, or the [`flag`]s in an entry cell.
    pub target: u32,
    /// An index into the ops.
    pub op: u32,
}

impl Cell {
    /// Reads a cell.
    #[inline(always)]
    pub fn decode(&[a, b, c, d, e, f, g, h]: &[u8; 8]) -> Self {
        Self { target: u32::from_le_bytes([a, b, c, d]), op: u32::from_le_bytes([e, f, g, h]) }
    }

    /// Writes a cell.
    pub fn encode(self) -> [u8; 8] {
        (u64::from(self.target) | u64::from(self.op) << 32).to_le_bytes()
    }
}

/// The values of [`Op::kind`].
pub mod kind {
    /// If `clock` is in `first..=first + span`, reset and move on. The new deadline is `other` plus `last`.
    /// In an entry cell it stands for a line with that one deadline.
    pub const SIMPLE: u8 = 0;
    /// Like [`SIMPLE`], but the new row's entry and timeout cells give the deadline, and `last` has its
    /// warnings and its code. In a timeout cell it is due when `clock` reaches `first`.
    pub const GENERAL: u8 = 1;
    /// The event is a violation. In a timeout cell: no timeout.
    pub const REJECT: u8 = 2;
    /// Compare `clock`, less `other` unless that is 0, with `span` ascending bounds from `first` in the pool,
    /// and go on with one of the `span + 1` cells that follow them.
    pub const FAN: u8 = 3;
    /// A [`FAN`] that picks a line.
    pub const PICK: u8 = 4;
    /// A line whose deadline is the least of `span` pairs of clock and offset, from `first` in the pool.
    pub const LINE: u8 = 5;
    /// Run the code `span`, and go on with the cell at `first` in the pool if that gives 0, or else with the next.
    /// The halves of `last` number those two cases. Tests come before all fans.
    pub const TEST: u8 = 6;
}

/// One node of a decision tree. Clocks are named by their [`word`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Op {
    /// See [`kind`].
    pub first: u64,
    /// See [`kind`].
    pub span: u64,
    /// See [`kind`].
    pub last: u64,
    /// A mask of the clocks to reset.
    pub resets: u32,
    /// The clock to test.
    pub clock: u8,
    /// A second clock.
    pub other: u8,
    /// One of [`kind`].
    pub kind: u8,
    /// Whether taking it puts the contract to the test. No verdict depends on this.
    pub is_trigger: bool,
}

impl Op {
    /// The size of an op.
    pub const SIZE: usize = 32;

    /// The list of warnings on a general edge, or 0.
    #[inline(always)]
    pub fn warnings(self) -> u32 {
        self.last as u32
    }

    /// The code of a general edge, or 0.
    #[inline(always)]
    pub fn action(self) -> u32 {
        (self.last >> 32) as u32
    }

    /// Reads an op.
    #[inline(always)]
    pub fn decode(bytes: &[u8; Self::SIZE]) -> Self {
        let wide = |index: usize| bytes.as_chunks().0.get(index).map_or(0, |word| u64::from_le_bytes(*word));
        let &[.., a, b, c, d, clock, other, kind, marks] = bytes;
        let resets = u32::from_le_bytes([a, b, c, d]);
        Self {
            first: wide(0),
            span: wide(1),
            last: wide(2),
            resets,
            clock,
            other,
            kind,
            is_trigger: marks & 1 != 0,
        }
    }

    /// Writes an op.
    pub fn encode(self) -> [[u8; 8]; 4] {
        let [a, b, c, d] = self.resets.to_le_bytes();
        let tail = [a, b, c, d, self.clock, self.other, self.kind, self.is_trigger.into()];
        [self.first.to_le_bytes(), self.span.to_le_bytes(), self.last.to_le_bytes(), tail]
    }
}
