//! What a supervisor and an application agree on. They may come from different releases, so a change to this
//! or to the layout of the shared words needs a new [`VERSION`], and a supervisor keeps serving the old ones.

use rtrv_core::{Duration, Recovery};

pub(super) const VERSION: u64 = 1;
/// Holds an [`Invitation`].
pub(super) const VARIABLE: &str = "RTRV_SUPERVISOR";

/// Words at the start of the memfd: the bell, then a guard and how much of the memfd is taken.
pub(super) const HEADER_WORDS: usize = 32;
pub(super) const BELL_WORDS: usize = 2;
pub(super) const HEADER_GUARD: usize = 15;
pub(super) const TAKEN: usize = 16;

/// The sections of a monitor: its table, region, tally, mailbox and ring. Each lies between two guards.
pub(super) const SECTIONS: usize = 5;

/// What a supervisor tells its application.
pub(super) struct Invitation {
    pub memory: [u64; 2],
    pub socket: [u64; 2],
    pub records: u64,
    pub margins: bool,
}

impl Invitation {
    pub fn encode(&self) -> String {
        let numbers = [VERSION]
            .into_iter()
            .chain(self.memory)
            .chain(self.socket)
            .chain([self.records, self.margins.into()]);
        numbers.map(|number| number.to_string()).collect::<Vec<_>>().join(":")
    }

    /// A later supervisor may add numbers at the end.
    pub fn decode(text: &str) -> Option<Self> {
        let numbers: Vec<u64> = text.split(':').map_while(|number| number.parse().ok()).collect();
        let &[_, memory, memory_inode, socket, socket_inode, records, margins] = numbers.first_chunk()?;
        Some(Self {
            memory: [memory, memory_inode],
            socket: [socket, socket_inode],
            records,
            margins: margins != 0,
        })
    }
}

/// A new monitor.
#[derive(Clone, Copy, Default)]
pub(super) struct Notice {
    pub table_bytes: u64,
    pub recovery: Recovery,
    pub grace: Duration,
    /// If this is not zero, its events send no kicks.
    pub poll_period: Duration,
    pub records: u64,
    /// Where each begins in the memfd.
    pub sections: [u64; SECTIONS],
}

/// One datagram from the application.
#[derive(Clone, Copy)]
pub(super) enum Message {
    Kick,
    Open(Notice),
    /// The monitor whose first section is here has been dropped.
    Close(u64),
}

pub(super) const KICK: &[u8] = &[0];
pub(super) const LONGEST_MESSAGE: usize = 256;
const OPEN: u64 = 1;
const CLOSE: u64 = 2;

impl Message {
    pub fn encode(self) -> Vec<u8> {
        let words = match self {
            Self::Kick => return KICK.to_vec(),
            Self::Close(first) => vec![VERSION, CLOSE, first],
            Self::Open(Notice { table_bytes, recovery, grace, poll_period, records, sections }) => {
                let restarts = u64::from(recovery == Recovery::Restart);
                let fields =
                    [VERSION, OPEN, table_bytes, restarts, grace.as_nanos(), poll_period.as_nanos(), records];
                [&fields[..], &sections].concat()
            }
        };
        words.into_iter().flat_map(u64::to_le_bytes).collect()
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, String> {
        let words: Vec<_> = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        let unknown = || "the application sent a message that makes no sense".to_owned();
        match *words.as_slice() {
            [] => Ok(Self::Kick),
            [VERSION, CLOSE, first] => Ok(Self::Close(first)),
            [VERSION, OPEN, table_bytes, restarts, grace, poll_period, records, ref sections @ ..] => {
                Ok(Self::Open(Notice {
                    table_bytes,
                    recovery: if restarts == 0 { Recovery::Latch } else { Recovery::Restart },
                    grace: Duration::from_nanos(grace),
                    poll_period: Duration::from_nanos(poll_period),
                    records,
                    sections: sections.try_into().map_err(|_| unknown())?,
                }))
            }
            [version @ 2..1000, ..] => Err(format!(
                "the application speaks version {version} of the protocol, and this supervisor version {VERSION}: upgrade rtrv"
            )),
            _ => Err(unknown()),
        }
    }
}
