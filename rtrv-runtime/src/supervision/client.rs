//! The application's end.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::fd::AsFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rtrv_core::{Duration, Table};

use super::free_ranges::FreeRanges;
use super::greeting::greeting;
use super::wire::{Description, GUARD, Invitation, VERSION, header, state};
use crate::Error;
use crate::os::{self, AtExit, Origin, PerProcess, SealedMemory, Words};
use crate::protocol::{Config, Memory, heap_words};
use crate::runtime::Runtime;
use crate::sync::{AcqRel, Acquire, AtomicU64, Relaxed, Release};

/// So many dropped monitors wait for the supervisor to see them. Beyond that, those without a violation go unseen.
const WAITING: usize = 64;
/// How long a monitor waits for room that the supervisor has yet to give up. After one wait in vain, none waits.
const PATIENCE: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_micros(200);

/// Whether `rtrv supervise` watches this process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Supervision {
    /// It was not started under a supervisor.
    None,
    /// Its supervisor is there.
    Attached,
    /// Its supervisor has died or cannot be reached, or the runtime was made before a fork.
    Lost,
}

/// This process's link to its supervisor.
pub(crate) struct Client {
    memory: SealedMemory,
    socket: UnixStream,
    header: Words,
    invitation: Invitation,
    origin: Origin,
    room: Mutex<Room>,
    _at_exit: AtExit,
}

struct Room {
    bytes: FreeRanges,
    entries: FreeRanges,
    /// Oldest first.
    closed: VecDeque<Block>,
    /// Whether the last wait for room was in vain.
    is_stalled: bool,
}

struct Block {
    entry: Range<u64>,
    bytes: Range<u64>,
    words: Words,
    /// Whether the monitor has had no violation, once it is closed.
    is_quiet: bool,
}

/// One monitor's block. Dropping it tells the supervisor that the monitor has gone.
pub(crate) struct Registration {
    pub client: &'static Client,
    block: Option<Block>,
    memory: Memory,
}

impl Runtime {
    /// Whether `rtrv supervise` watches this runtime's monitors too. It makes a system call if so.
    pub fn supervision(&self) -> Supervision {
        if self.state.waiter().is_none() {
            return Supervision::None;
        }
        if self.is_inherited() {
            return std::env::var_os(Invitation::VARIABLE).map_or(Supervision::None, |_| Supervision::Lost);
        }
        match Client::invited() {
            None => Supervision::None,
            Some(Some(client)) if client.kick() => Supervision::Attached,
            Some(_) => Supervision::Lost,
        }
    }
}

impl Client {
    /// `None` without an invitation, and `Some(None)` if that could not be taken up.
    pub(crate) fn invited() -> Option<Option<&'static Self>> {
        static CLIENT: PerProcess<Option<Option<&'static Client>>> = PerProcess::new();
        *CLIENT.get_or_init(|| std::env::var(Invitation::VARIABLE).ok().map(|text| Self::connect(&text)))
    }

    fn connect(text: &str) -> Option<&'static Self> {
        let invitation = Invitation::decode(text)?;
        let socket =
            UnixStream::connect_addr(&SocketAddr::from_abstract_name(&invitation.socket).ok()?).ok()?;
        // Anyone can take the name of a supervisor that has gone.
        os::peer_of_same_user(&socket)?;
        let memory = SealedMemory::create(invitation.region_bytes).ok()?;
        let header = memory.map(0, header::WORDS, false).ok()?;
        header.get(header::GUARD)?.store(GUARD, Relaxed);
        os::send_descriptor(&socket, &greeting(VERSION), memory.as_fd()).ok()?;
        let room = Room {
            bytes: FreeRanges::new(
                (header::WORDS as u64 * 8).next_multiple_of(os::page_bytes())..memory.bytes,
            ),
            entries: FreeRanges::new(header::DIRECTORY as u64..header::WORDS as u64),
            closed: VecDeque::new(),
            is_stalled: false,
        };
        let exited_at = header.part(header::EXITED_AT, 1)?;
        let _at_exit =
            AtExit::new(move || exited_at.iter().for_each(|word| word.store(os::now().as_nanos(), Release)));
        let (origin, room) = (Origin::here(), Mutex::new(room));
        let client: &Self =
            Box::leak(Box::new(Self { memory, socket, header, invitation, origin, room, _at_exit }));
        os::close_in_forked_children(&client.socket);
        Some(client)
    }

    /// Never blocks: a full socket has kicks enough. Returns whether the supervisor is there.
    pub(crate) fn kick(&self) -> bool {
        let is_there = |error: io::Error| error.kind() == ErrorKind::WouldBlock;
        !self.origin.is_inherited() && os::send(&self.socket, &[0]).map_or_else(is_there, |()| true)
    }

    /// The least that each flight recorder must keep, and whether margins must be measured.
    pub(crate) fn wishes(&self) -> (usize, bool) {
        (self.invitation.records, self.invitation.margins)
    }

    pub(crate) fn note_start(&self) {
        self.word(header::STARTED as u64).inspect(|word| word.store(1, Relaxed));
    }

    fn word(&self, index: u64) -> Option<&AtomicU64> {
        self.header.get(index as usize)
    }

    fn count(&self, index: usize) -> u64 {
        self.word(index as u64).map_or(0, |word| word.fetch_add(1, Relaxed))
    }

    fn note_change(&self) {
        // CHANGED: either the supervisor has yet to clear it and will see the change, or we kick.
        if self.word(header::CHANGED as u64).is_some_and(|changed| changed.swap(1, AcqRel) == 0) {
            self.kick();
        }
    }

    fn room(&self) -> MutexGuard<'_, Room> {
        self.room.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The words of a spec's monitors: in the memfd, unless a supervisor that is not running holds all of that.
    pub(crate) fn register(
        &'static self,
        table: Table<'static>,
        config: Config,
        poll_period: Option<Duration>,
    ) -> Result<Registration, Error> {
        let (bytes, config) = (table.as_bytes(), Config { is_supervised: true, ..config });
        let description =
            Description { serial: self.count(header::MADE), table_bytes: bytes.len(), config, poll_period };
        let mut block = None;
        let memory = Memory::new(table, config, |count| {
            block = self.take_block(description.body().saturating_add(count).saturating_add(1))?;
            let Some(Block { words, .. }) = &block else {
                self.count(header::UNWATCHED);
                return heap_words(count);
            };
            let table = bytes
                .chunks(8)
                .map(|chunk| chunk.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)));
            words
                .iter()
                .zip(description.encode().into_iter().chain(table))
                .for_each(|(word, value)| word.store(value, Relaxed));
            words.last().inspect(|guard| guard.store(GUARD, Relaxed));
            words.part(description.body(), count).ok_or_else(no_room)
        })?;
        Ok(Registration { client: self, block, memory })
    }

    fn take_block(&self, words: usize) -> Result<Option<Block>, Error> {
        let length =
            (words as u64).saturating_mul(8).min(self.memory.bytes).next_multiple_of(os::page_bytes());
        let (mut room, until) = (self.room(), os::now() + PATIENCE);
        self.reclaim(&mut room, WAITING);
        loop {
            if let Some(entry) = room.entries.take(1) {
                if let Some(bytes) = room.bytes.take(length) {
                    let mapped = self.memory.map(bytes.start, words, true).map_err(|_| {
                        room.entries.give_back(entry.clone());
                        room.bytes.give_back(bytes.clone());
                        no_room()
                    });
                    return Ok(Some(Block { entry, bytes, words: mapped?, is_quiet: true }));
                }
                room.entries.give_back(entry);
            }
            if room.closed.is_empty() {
                return Err(no_room());
            }
            if !self.reclaim(&mut room, 0) {
                room.is_stalled |= os::now() > until;
                if room.is_stalled {
                    return Ok(None);
                }
                std::thread::sleep(RETRY.into());
            }
        }
    }

    /// Frees the closed blocks that the supervisor has finished with, and quiet ones that it has not begun on
    /// until `waiting` are left. Returns whether there were any.
    fn reclaim(&self, room: &mut Room, waiting: usize) -> bool {
        let Room { bytes, entries, closed, is_stalled } = room;
        let (before, mut left) = (closed.len(), closed.len());
        let has_gone = before > 2 * WAITING && !self.kick();
        closed.retain(|block| {
            let Some(entry) = self.word(block.entry.start) else { return true };
            let unseen = block.bytes.start | state::CLOSED;
            if block.is_quiet && left > waiting {
                _ = entry.compare_exchange(unseen, 0, AcqRel, Acquire);
            }
            if has_gone {
                entry.store(0, Relaxed);
            }
            // RELEASED, acquire: the supervisor reads the block no more. An observer of ours still may.
            let is_free = entry.load(Acquire) == 0
                && block.words.is_last_handle()
                && self.memory.erase(block.bytes.clone()).is_ok();
            if is_free {
                bytes.give_back(block.bytes.clone());
                entries.give_back(block.entry.clone());
                left -= 1;
            }
            !is_free
        });
        *is_stalled &= left == before;
        left < before
    }
}

fn no_room() -> Error {
    Error::System("find room in the supervisor's region", ErrorKind::OutOfMemory.into())
}

impl Registration {
    pub(crate) fn memory(&self) -> &Memory {
        &self.memory
    }

    /// Has the supervisor watch it, once the owner has set its words up.
    pub(crate) fn announce(&self) {
        if let Some((block, entry)) =
            self.block.as_ref().and_then(|block| Some((block, self.client.word(block.entry.start)?)))
        {
            // OFFERED, release.
            entry.store(block.bytes.start, Release);
            self.client
                .word(header::ENTRIES as u64)
                .map(|entries| entries.fetch_max(block.entry.end, Release));
        }
        self.client.note_change();
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let Some(mut block) = self.block.take().filter(|_| !self.client.origin.is_inherited()) else {
            return;
        };
        let region = &self.memory.region;
        block.is_quiet = (0..region.programs().len()).all(|monitor| region.tally.violations(monitor) == 0);
        let close = |entry: u64| (entry != 0).then_some(entry | state::CLOSED);
        self.client.word(block.entry.start).map(|entry| entry.fetch_update(AcqRel, Acquire, close));
        self.client.room().closed.push_back(block);
        self.client.note_change();
    }
}
