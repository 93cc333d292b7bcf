//! What a supervisor and an application agree on. A change to this, or to the layout of the shared words, needs a
//! new [`VERSION`]: the two must then come from releases that have the same.
//!
//! ```text
//! memfd     = header, directory, { block }                         each block begins on a page
//! directory = for each block its offset in bytes, plus its state; or zero
//! block     = guard, description, table, the monitors' words, guard
//! ```

use rtrv_core::{Duration, Recovery};

use crate::protocol::Config;

/// It begins the greeting that an application sends, with its memfd. Every later byte is a kick.
pub(super) const VERSION: u8 = 4;
/// The value of a word that nothing should change.
pub(super) const GUARD: u64 = 0x5254_5256_9e37_79b9;

/// The words of the memfd's header.
pub(super) mod header {
    pub(crate) const GUARD: usize = 0;
    /// Set when the directory has changed, and cleared by the supervisor.
    pub(crate) const CHANGED: usize = 1;
    /// How many entries of the directory have ever been used.
    pub(crate) const ENTRIES: usize = 2;
    /// How many monitors have been made, and how many of them found no room.
    pub(crate) const MADE: usize = 3;
    pub(crate) const UNWATCHED: usize = 4;
    /// Whether any has been started.
    pub(crate) const STARTED: usize = 5;
    /// When the process called `exit`, or zero.
    pub(crate) const EXITED_AT: usize = 6;
    pub(crate) const DIRECTORY: usize = 8;
    pub(crate) const WORDS: usize = 8192;
}

/// The bits of a directory entry below its offset.
pub(super) mod state {
    /// The supervisor uses the block, and zeroes the entry when it has finished.
    pub(crate) const ATTACHED: u64 = 1;
    /// The application has dropped the monitor.
    pub(crate) const CLOSED: u64 = 2;
    pub(crate) const ALL: u64 = ATTACHED | CLOSED;
}

/// What a supervisor tells the processes under it, through their environment.
#[derive(Clone, Debug)]
pub struct Invitation {
    /// The abstract name of its socket. It has no colon.
    pub socket: String,
    /// The size of each process's memfd.
    pub region_bytes: u64,
    /// The least that each flight recorder keeps.
    pub records: usize,
    /// Whether margins are measured.
    pub margins: bool,
}

impl Invitation {
    /// The variable that holds it.
    pub const VARIABLE: &str = "RTRV_SUPERVISOR";
    /// The most that [`records`](Self::records) may be.
    pub const MOST_RECORDS: usize = crate::protocol::MAX_ENTRIES;

    /// The variable's value.
    pub fn encode(&self) -> String {
        format!("{VERSION}:{}:{}:{}:{}", self.socket, self.region_bytes, self.records, self.margins)
    }

    /// Of another version only the socket counts, so that the supervisor can say why it refuses.
    pub(super) fn decode(text: &str) -> Option<Self> {
        let &[_, socket, region_bytes, records, margins] =
            text.split(':').collect::<Vec<_>>().first_chunk()?;
        Some(Self {
            socket: socket.to_owned(),
            region_bytes: region_bytes.parse().ok()?,
            records: records.parse().ok()?,
            margins: margins.parse().ok()?,
        })
    }
}

/// The head of a block.
#[derive(Clone, Copy)]
pub(super) struct Description {
    /// Its place among the monitors that the process has made.
    pub serial: u64,
    pub table_bytes: usize,
    pub config: Config,
    /// If there is one, its events send no kicks.
    pub poll_period: Option<Duration>,
}

impl Description {
    /// With the guard before it.
    pub(super) const WORDS: usize = 8;

    /// Where the monitors' words begin in the block: on a cache line.
    pub(super) fn body(&self) -> usize {
        (Self::WORDS + self.table_bytes.div_ceil(8)).next_multiple_of(8)
    }

    pub(super) fn encode(self) -> [u64; Self::WORDS] {
        let Config { recovery, grace, records, .. } = self.config;
        let (restarts, period) =
            (u64::from(recovery == Recovery::Restart), self.poll_period.unwrap_or_default());
        [
            GUARD,
            self.serial,
            self.table_bytes as u64,
            restarts,
            grace.as_nanos(),
            records as u64,
            period.as_nanos(),
            GUARD,
        ]
    }

    pub(super) fn decode(words: [u64; Self::WORDS]) -> Option<Self> {
        let [GUARD, serial, table_bytes, restarts, grace, records, period, GUARD] = words else {
            return None;
        };
        let recovery = if restarts == 0 { Recovery::Latch } else { Recovery::Restart };
        let (grace, records) = (Duration::from_nanos(grace), records.try_into().ok()?);
        Some(Self {
            serial,
            table_bytes: u32::try_from(table_bytes).ok()? as usize,
            config: Config { recovery, grace, records, is_supervised: true },
            poll_period: (period != 0).then_some(Duration::from_nanos(period)),
        })
    }
}
