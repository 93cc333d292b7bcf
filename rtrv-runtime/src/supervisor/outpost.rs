//! The application's end.

use std::io::{self, ErrorKind};
use std::os::unix::net::UnixDatagram;
use std::sync::OnceLock;

use rtrv_core::{Duration, Table};

use super::wire::{self, Invitation, Message, Notice};
use crate::os::{self, Origin, SealedMemory, Words};
use crate::protocol::{Bell, GUARD, Store};
use crate::sync::Relaxed;
use crate::{Error, Options};

/// How long making or dropping a monitor waits for a supervisor that is not reading.
const PATIENCE: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_millis(1);

/// Whether `rtrv supervise` watches this process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Supervision {
    /// It was not started under a supervisor.
    None,
    /// Its supervisor is there.
    Attached,
    /// Its supervisor has died, or its descriptors did not reach this process. Its own alarms go on.
    Lost,
}

/// This process's link to its supervisor.
pub(crate) struct Outpost {
    memory: SealedMemory,
    socket: UnixDatagram,
    header: Words,
    pub bell: Bell<Words>,
    invitation: Invitation,
}

impl Outpost {
    /// `None` without an invitation, and `Some(None)` if that could not be taken up.
    fn invited() -> Option<Option<&'static Self>> {
        static OUTPOST: OnceLock<Option<Option<Outpost>>> = OnceLock::new();
        let connect = || std::env::var(wire::VARIABLE).ok().map(|text| Self::connect(&text));
        OUTPOST.get_or_init(connect).as_ref().map(Option::as_ref)
    }

    pub fn get() -> Option<&'static Self> {
        Self::invited().flatten()
    }

    fn connect(text: &str) -> Option<Self> {
        let invitation = Invitation::decode(text)?;
        let memory = SealedMemory::from_descriptor(os::adopt(invitation.memory)?)?;
        let header = memory.map(0, wire::HEADER_WORDS, false).ok()?;
        let (socket, bell) =
            (os::adopt(invitation.socket)?.into(), Bell::at(header.part(0, wire::BELL_WORDS)?));
        Some(Self { memory, socket, header, bell, invitation })
    }

    pub fn supervision() -> Supervision {
        match Self::invited() {
            None => Supervision::None,
            Some(Some(outpost)) if outpost.kick() => Supervision::Attached,
            Some(_) => Supervision::Lost,
        }
    }

    /// Never blocks: a full socket has kicks enough. Returns whether the supervisor is there.
    pub fn kick(&self) -> bool {
        self.socket.send(wire::KICK).map_or_else(|error| error.kind() == ErrorKind::WouldBlock, |_| true)
    }

    /// A supervisor that has died is no error.
    fn send(&self, message: Message) -> io::Result<()> {
        let (bytes, until) = (message.encode(), os::now() + PATIENCE);
        loop {
            match self.socket.send(&bytes) {
                Err(error) if error.kind() == ErrorKind::WouldBlock && os::now() < until => {
                    std::thread::sleep(RETRY.into())
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Err(error),
                _ => return Ok(()),
            }
        }
    }

    /// Adds what the supervisor has asked for.
    pub fn amend(&self, options: Options) -> Options {
        let records = usize::try_from(self.invitation.records).unwrap_or(usize::MAX).max(options.records());
        Options { record: records, margins: options.margins || self.invitation.margins, ..options }
    }
}

/// One monitor's share of the memfd. Dropping it tells the supervisor that the monitor has gone.
pub(crate) struct Enrolment {
    outpost: &'static Outpost,
    notice: Notice,
    taken: usize,
    /// Set once the supervisor has been told.
    origin: Option<Origin>,
}

impl Enrolment {
    pub fn new(outpost: &'static Outpost, table: Table<'_>) -> Result<Self, Error> {
        let bytes = table.as_bytes();
        let notice = Notice { table_bytes: bytes.len() as u64, ..Notice::default() };
        let mut enrolment = Self { outpost, notice, taken: 0, origin: None };
        for (word, chunk) in enrolment.take(bytes.len().div_ceil(8))?.iter().zip(bytes.chunks(8)) {
            word.store(chunk.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)), Relaxed);
        }
        Ok(enrolment)
    }

    /// Has the supervisor watch what has been taken.
    pub fn announce(&mut self, options: &Options, poll_period: Option<Duration>) -> Result<(), Error> {
        let (records, poll_period) = (options.records() as u64, poll_period.unwrap_or_default());
        let notice =
            Notice { recovery: options.recovery, grace: options.grace, records, poll_period, ..self.notice };
        self.outpost.send(Message::Open(notice)).map_err(Error::system("reach the supervisor"))?;
        self.origin = Some(Origin::here());
        Ok(())
    }
}

impl Store for Enrolment {
    fn take(&mut self, count: usize) -> Result<Words, Error> {
        let Outpost { memory, header, .. } = self.outpost;
        let bytes = (count as u64)
            .saturating_add(2)
            .saturating_mul(8)
            .min(memory.bytes)
            .next_multiple_of(os::page_bytes());
        // What does not fit must leave room for what would.
        let grow = |taken: u64| taken.checked_add(bytes).filter(|&end| end <= memory.bytes);
        let offset =
            header.get(wire::TAKEN).and_then(|taken| taken.fetch_update(Relaxed, Relaxed, grow).ok());
        let offset = offset.unwrap_or(u64::MAX);
        let refused = Error::system("find room in the supervisor's region (see `rtrv supervise --help`)");
        let guarded = memory.map(offset, count.saturating_add(2), true).map_err(&refused)?;
        guarded.first().into_iter().chain(guarded.last()).for_each(|guard| guard.store(GUARD, Relaxed));
        self.notice.sections.iter_mut().skip(self.taken).take(1).for_each(|section| *section = offset);
        self.taken += 1;
        guarded.part(1, count).ok_or_else(|| refused(ErrorKind::OutOfMemory.into()))
    }

    fn is_supervised(&self) -> bool {
        true
    }
}

impl Drop for Enrolment {
    fn drop(&mut self) {
        if self.origin.is_some_and(|origin| !origin.is_inherited()) {
            let [first, ..] = self.notice.sections;
            _ = self.outpost.send(Message::Close(first));
        }
    }
}
