//! The supervisor's view of one process's memfd. It trusts no word in it.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, ErrorKind};
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use rtrv_core::{Duration, Instant, Table, Violation};

use super::greeting::receive_greeting;
use super::presence::Presence;
use super::wire::{Description, GUARD, VERSION, header, state};
use crate::Error;
use crate::alarm::{Ledger, Reports};
use crate::observe::Observer;
use crate::os::{self, Words};
use crate::protocol::{Channel, Memory, Peer, Receiver, Scanner};
use crate::runtime::Runtime;
use crate::sync::{AcqRel, Acquire, AtomicBool, AtomicU64, Relaxed, Release};

/// An application cannot make the supervisor poll more often.
const SHORTEST_PERIOD: Duration = Duration::from_micros(200);

/// The process at the other end of a socket, if it is this user's.
pub fn peer_process(stream: &UnixStream) -> Option<i32> {
    os::peer_of_same_user(stream)
}

/// The oldest unread violation, with the [ticket](AttachedMonitor::ticket) of its monitor. It waits up to
/// `timeout`, or until `is_ending`.
pub fn next_violation(
    runtime: &Runtime,
    timeout: Duration,
    is_ending: impl Fn() -> bool,
) -> Option<(Violation<'static>, u64)> {
    let next = || runtime.state.violations.pop().map(Some).or(is_ending().then_some(None));
    runtime.state.news.wait(os::now() + timeout, next).flatten()
}

/// Has whoever waits for a violation look whether it is ending.
pub fn wake_readers(runtime: &Runtime) {
    runtime.state.news.notify();
}

/// Has the alarm side look at every attached monitor again.
pub fn kick(runtime: &Runtime) {
    runtime.state.kick();
}

/// Reports borrow from their table for ever, so each is kept once.
#[derive(Default)]
pub struct Tables(HashSet<&'static [u8]>);

impl Tables {
    fn keep(&mut self, bytes: Vec<u8>) -> Result<Table<'static>, Error> {
        if let Some(kept) = self.0.get(bytes.as_slice()) {
            return Ok(Table::from_bytes(kept)?);
        }
        Table::from_bytes(&bytes)?;
        let kept = &*bytes.leak();
        self.0.insert(kept);
        Ok(Table::from_bytes(kept)?)
    }
}

/// What an application has done since the last look.
#[expect(clippy::large_enum_variant, reason = "it is passed on at once, and never stored")]
pub enum Change {
    /// It has made a monitor, which is not watched yet.
    Opened(AttachedMonitor),
    /// It has dropped the monitor with this ticket.
    Closed(u64),
    /// A monitor cannot be watched.
    Refused(Error),
}

/// Why a monitor is watched no more.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    /// The program goes on.
    Dropped,
    /// The program has ended on purpose: by `exit` at this instant, or else at one that is not known.
    Left(Option<Instant>),
    /// It was cut off, so every deadline that it has left open is a miss.
    CutOff,
}

struct Application {
    guards: Vec<Words>,
    ledger: Arc<Ledger>,
    presence: Arc<Presence>,
}

impl Peer for Application {
    fn is_intact(&self, makes_sense: bool) -> bool {
        let is_guarded =
            self.guards.iter().flat_map(|guard| guard.iter()).all(|word| word.load(Relaxed) == GUARD);
        let is_damaged = !makes_sense || !is_guarded;
        !(self.ledger.is_damaged.fetch_or(is_damaged, Relaxed) || is_damaged)
    }

    fn is_present(&self) -> bool {
        self.presence.is_present()
    }
}

/// A process that has sent its memfd.
pub struct AttachedProcess {
    words: Words,
    inode: u64,
    presence: Arc<Presence>,
    /// For each directory entry that is open, its monitor's ticket.
    open: BTreeMap<usize, u64>,
    /// The words of the blocks in use. They must fit the memfd, which bounds what we allocate for them.
    in_use: Arc<AtomicU64>,
}

/// Gives a block back to the application when the last view of it is dropped.
struct Lease {
    entry: Words,
    words: u64,
    in_use: Arc<AtomicU64>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.in_use.fetch_sub(self.words, Relaxed);
        // RELEASED, release.
        self.entry.iter().for_each(|entry| entry.store(0, Release));
    }
}

impl AttachedProcess {
    /// Takes a process's first message. It never blocks, and gives `None` if the process has sent none.
    pub fn receive(presence: &Arc<Presence>, most_bytes: u64) -> io::Result<Option<Self>> {
        let Some(memory) = receive_greeting(presence.stream(), VERSION, most_bytes)? else { return Ok(None) };
        let words = memory.map(0, (memory.bytes / 8) as usize, false)?;
        let (inode, presence) = (memory.inode, Arc::clone(presence));
        Ok(Some(Self { words, inode, presence, open: BTreeMap::new(), in_use: Arc::default() }))
    }

    fn load(&self, index: usize) -> u64 {
        self.words.get(index).map_or(0, |word| word.load(Acquire))
    }

    /// The inode of its memfd, which it has mapped until it exits or runs another program.
    pub fn inode(&self) -> u64 {
        self.inode
    }

    /// Whether it has overwritten the memfd's header.
    pub fn is_damaged(&self) -> bool {
        self.load(header::GUARD) != GUARD
    }

    /// How many monitors it has made, and how many of them found no room.
    pub fn made_and_unwatched(&self) -> (u64, u64) {
        (self.load(header::MADE), self.load(header::UNWATCHED))
    }

    /// Whether it has ever started a monitor.
    pub fn has_started(&self) -> bool {
        self.load(header::STARTED) != 0
    }

    /// When it called `exit`, if it has.
    pub fn exited_at(&self) -> Option<Instant> {
        Some(self.load(header::EXITED_AT)).filter(|&nanos| nanos != 0).map(Instant::from_nanos)
    }

    /// What has changed in its directory, in the order in which to act on it.
    pub fn changes(&mut self, runtime: &Runtime, tables: &mut Tables) -> Vec<Change> {
        // CHANGED.
        if self.words.get(header::CHANGED).is_none_or(|changed| changed.swap(0, AcqRel) == 0) {
            return Vec::new();
        }
        let (mut opened, mut others) = (Vec::new(), Vec::new());
        for index in header::DIRECTORY..(self.load(header::ENTRIES) as usize).min(header::WORDS) {
            let attach =
                |entry: u64| (entry != 0 && entry & state::ATTACHED == 0).then_some(entry | state::ATTACHED);
            // OFFERED, acquire.
            let offered =
                self.words.get(index).and_then(|entry| entry.fetch_update(AcqRel, Acquire, attach).ok());
            match offered
                .filter(|_| !self.open.contains_key(&index))
                .map(|entry| self.attach(index, entry, runtime, tables))
            {
                Some(Ok(monitor)) => {
                    self.open.insert(index, monitor.ticket());
                    opened.push(monitor);
                }
                Some(Err(error)) => others.push(Change::Refused(error)),
                None => {}
            }
            if self.load(index) & state::CLOSED != 0 {
                others.extend(self.open.remove(&index).map(Change::Closed));
            }
        }
        opened.sort_by_key(|monitor| monitor.serial);
        opened.into_iter().map(Change::Opened).chain(others).collect()
    }

    fn attach(
        &self,
        index: usize,
        entry: u64,
        runtime: &Runtime,
        tables: &mut Tables,
    ) -> Result<AttachedMonitor, Error> {
        let invalid = || Error::System("find its state in the shared region", ErrorKind::InvalidData.into());
        let start = usize::try_from((entry & !state::ALL) / 8).map_err(|_| invalid())?;
        let head = std::array::from_fn(|offset| self.load(start.saturating_add(offset)));
        let description = Description::decode(head).ok_or_else(invalid)?;
        let stored = self
            .words
            .part(start + Description::WORDS, description.table_bytes.div_ceil(8))
            .ok_or_else(invalid)?;
        let bytes =
            stored.iter().flat_map(|word| word.load(Relaxed).to_le_bytes()).take(description.table_bytes);
        let table = tables.keep(bytes.collect())?;

        let mut guards = Vec::new();
        let memory = Memory::new(table, description.config, |count| {
            let body = start + description.body();
            let mut find = || {
                let (words, entry) = (self.words.part(body, count)?, self.words.part(index, 1)?);
                guards = vec![self.words.part(start, 1)?, self.words.part(body + count, 1)?];
                let lease = Lease { entry, words: count as u64, in_use: Arc::clone(&self.in_use) };
                let in_use = self.in_use.fetch_add(lease.words, Relaxed) + lease.words;
                (in_use <= self.words.len() as u64).then(|| words.keeping(lease))
            };
            find().ok_or_else(invalid)
        })?;
        let violations = table.monitors().map(|_| AtomicU64::new(0)).collect();
        let ledger = Arc::new(Ledger { is_damaged: AtomicBool::new(false), violations });
        let channel = memory.channel.clone().ok_or_else(invalid)?;
        let peer = Application { guards, ledger: Arc::clone(&ledger), presence: Arc::clone(&self.presence) };
        let receiver = Receiver::new(channel.clone(), &memory.region, peer);
        let poll_period = description.poll_period.map(|period| period.max(SHORTEST_PERIOD));
        Ok(AttachedMonitor {
            scanner: Some(Scanner::new(memory.region.clone(), Some(receiver), poll_period)),
            reports: Reports::new(&runtime.state, &memory.region, Some(Arc::clone(&ledger)))?,
            observer: Observer::new(&runtime.state, table, &memory, Some(Arc::clone(&ledger))),
            serial: description.serial,
            channel,
            ledger,
        })
    }
}

/// One `Monitor` of an attached process. Its room is given back when it and its observers are dropped.
pub struct AttachedMonitor {
    /// Unless the alarm side has it.
    scanner: Option<Scanner>,
    reports: Reports,
    observer: Observer,
    serial: u64,
    channel: Channel,
    ledger: Arc<Ledger>,
}

impl AttachedMonitor {
    /// It names the monitor in the supervisor's runtime.
    pub fn ticket(&self) -> u64 {
        self.reports.ticket
    }

    /// Its margins and its flight recorder.
    pub fn observer(&self) -> &Observer {
        &self.observer
    }

    /// Whether the application has overwritten its words, so that it is watched no more.
    pub fn is_damaged(&self) -> bool {
        self.ledger.is_damaged.load(Relaxed)
    }

    /// How many of its violations came too fast to be passed on.
    pub fn lost(&self) -> u64 {
        self.channel.lost()
    }

    /// Hands it to the alarm side, if that does not have it.
    pub fn watch(&mut self) {
        if let Some(scanner) = self.scanner.take() {
            self.reports.watch(scanner, None);
        }
    }

    /// Takes it from the alarm side, and reports what is still due. Returns the last instant whose silence has
    /// been judged.
    pub fn close(&mut self, end: End) -> Instant {
        let scanner = self.scanner.take().or_else(|| self.reports.unwatch());
        let region = &self.observer.0.region;
        let (now, grace) = (self.reports.state.now(), Duration::from_nanos(region.grace));
        let until = match end {
            End::Dropped => now - grace,
            // That may have been long ago, if the supervisor was stopped.
            End::Left(at) => Instant::from_nanos(region.last_judged())
                .max(at.unwrap_or(Instant::ZERO) - grace)
                .min(now - grace),
            End::CutOff => region.last_deadline().map_or(Instant::ZERO, Instant::from_nanos).max(now - grace),
        };
        if let Some(scanner) = scanner {
            scanner.finish(now, until + grace, end != End::Dropped, &self.reports);
        }
        until
    }
}

impl Drop for AttachedMonitor {
    fn drop(&mut self) {
        self.reports.unwatch();
    }
}
