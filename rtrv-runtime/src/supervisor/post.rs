//! The supervisor's end.

use std::collections::HashSet;
use std::io::{self, ErrorKind};
use std::net::Shutdown;
use std::os::unix::net::UnixDatagram;
use std::process::{Child, Command};
use std::sync::Arc;
use std::thread::JoinHandle;

use rtrv_core::{Duration, Instant, Table};

use super::wire::{self, Invitation, Message, Notice};
use crate::observer::Observed;
use crate::os::{self, SealedMemory, Signal, Words};
use crate::protocol::{Bell, GUARD, Inbox, MAX_ENTRIES, Mailbox, Region, Ring, Store, Watch};
use crate::sync::{Lock, Relaxed};
use crate::{Builder, Error, Observer, Runtime};

/// So many messages in a row earn a rest, or an application that floods the socket would have a CPU.
const MESSAGES_IN_A_ROW: u32 = 64;
const REST: Duration = Duration::from_micros(200);
/// The most faults that are kept until they are taken.
const FAULTS: usize = 64;
const PATIENCE: Duration = Duration::from_secs(2);

/// What a supervisor asks of its application's monitors.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Wishes {
    /// The least that each flight recorder keeps.
    pub records: usize,
    /// Whether margins are measured.
    pub margins: bool,
    /// The size of the memfd, from 1 MiB on. It is sparse, and nothing in it is used twice.
    pub region_bytes: u64,
}

impl Default for Wishes {
    fn default() -> Self {
        Self { records: 0, margins: false, region_bytes: 256 << 20 }
    }
}

/// Watches the monitors of the processes that it starts.
pub struct Post {
    desk: Arc<Desk>,
    memory: SealedMemory,
    /// The application's end of the socket.
    theirs: UnixDatagram,
    wishes: Wishes,
    thread: Option<JoinHandle<()>>,
}

/// What the admitting thread shares with the others.
struct Desk {
    runtime: Runtime,
    socket: UnixDatagram,
    words: Words,
    /// It inherits priority: the admitting thread must not wait behind an ordinary one that is starved.
    book: Lock<Book>,
    settled: Signal,
}

#[derive(Default)]
struct Book {
    guests: Vec<Guest>,
    tables: HashSet<&'static [u8]>,
    /// The words of all sections so far. They must fit the memfd, which bounds what we allocate for them.
    words: usize,
    faults: Vec<String>,
    header_is_damaged: bool,
    /// The last mark that [`Post::settle`] sent through the socket, and the last that came out.
    marks: (u64, u64),
}

struct Guest {
    first_section: u64,
    /// Until it is closed.
    ticket: Option<u64>,
    observer: Observer,
    mailbox: Mailbox,
    known_damaged: bool,
    known_lost: u64,
}

/// No section begins this high, so a `Close` from here on is a mark.
const MARKS: u64 = 1 << 63;

impl Post {
    /// Makes the memfd and the socket, and starts an alarm thread as `builder` says.
    pub fn new(builder: Builder, wishes: Wishes) -> Result<Self, Error> {
        let bytes = usize::try_from(wishes.region_bytes).unwrap_or(usize::MAX);
        Error::check("the region's size in bytes", bytes, 1 << 20, isize::MAX as usize / 2)?;
        Error::check("the number of records", wishes.records, 0, MAX_ENTRIES)?;
        let failed = Error::system::<io::Error>("set up the shared region");
        let memory = SealedMemory::create(wishes.region_bytes).map_err(&failed)?;
        let words = memory.map(0, bytes / 8, false).map_err(&failed)?;
        for (index, value) in [(wire::HEADER_GUARD, GUARD), (wire::TAKEN, os::page_bytes())] {
            words.get(index).inspect(|word| word.store(value, Relaxed));
        }
        let (socket, theirs) = UnixDatagram::pair().map_err(&failed)?;
        theirs.set_nonblocking(true).map_err(&failed)?;
        let runtime = builder.build_supervising(words.part(0, wire::BELL_WORDS).map(Bell::at))?;
        let desk = Arc::new(Desk {
            runtime,
            socket,
            words,
            book: Lock::new(Book::default())?,
            settled: Signal::default(),
        });
        let own = Arc::clone(&desk);
        let thread = os::without_signals(|| {
            std::thread::Builder::new().name("rtrv-desk".into()).spawn(move || own.serve())
        })?;
        Ok(Self { desk, memory, theirs, wishes, thread: Some(thread.map_err(failed)?) })
    }

    /// Starts a process whose runtimes find this supervisor by themselves.
    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let (memory, socket) = (os::identity(&self.memory)?, os::identity(&self.theirs)?);
        let invitation =
            Invitation { memory, socket, records: self.wishes.records as u64, margins: self.wishes.margins };
        let pass_on = |inherited| {
            os::set_inherited(&self.memory, inherited).and(os::set_inherited(&self.theirs, inherited))
        };
        let child = pass_on(true).and_then(|()| command.env(wire::VARIABLE, invitation.encode()).spawn());
        _ = pass_on(false);
        child
    }

    /// The runtime whose queue gets each violation of the application's monitors, once.
    pub fn runtime(&self) -> &Runtime {
        &self.desk.runtime
    }

    /// One for each monitor that the application has made, oldest first.
    pub fn observers(&self) -> Vec<Observer> {
        self.desk.book.with(|book| book.guests.iter().map(|guest| guest.observer.clone()).collect())
    }

    /// What has gone wrong with the region or the socket since the last call.
    pub fn take_faults(&self) -> Vec<String> {
        self.desk.book.with(|book| self.faults_in(book))
    }

    fn faults_in(&self, book: &mut Book) -> Vec<String> {
        let mut faults = std::mem::take(&mut book.faults);
        let is_damaged =
            self.desk.words.get(wire::HEADER_GUARD).is_some_and(|guard| guard.load(Relaxed) != GUARD);
        if is_damaged && !std::mem::replace(&mut book.header_is_damaged, true) {
            faults.push("the application has overwritten the header of the shared region".to_owned());
        }
        for guest in book.guests.iter_mut().filter(|guest| !guest.known_damaged) {
            let names = || guest.observer.margins().map(|own| own.monitor).collect::<Vec<_>>().join(", ");
            let lost = guest.mailbox.lost();
            if guest.observer.is_damaged() {
                faults.push(format!(
                    "the application has overwritten the shared state of {}, which is watched no more",
                    names()
                ));
                guest.known_damaged = true;
            } else if lost != guest.known_lost {
                let count = lost.wrapping_sub(std::mem::replace(&mut guest.known_lost, lost));
                faults.push(format!("{count} violations of {} came too fast to be passed on", names()));
            }
        }
        faults
    }

    /// The earliest alarm that silence would still lead to.
    pub fn next_deadline(&self) -> Option<Instant> {
        let is_watched = |guest: &&Guest| guest.ticket.is_some() && !guest.observer.is_damaged();
        let next = |guest: &Guest| guest.observer.0.region.next_alarm_of_supervisor();
        self.desk
            .book
            .with(|book| book.guests.iter().filter(is_watched).filter_map(next).min())
            .map(Instant::from_nanos)
    }

    /// Reads every message so far, and reports every violation that is due.
    pub fn settle(&self) {
        let (mark, until) = (self.desk.book.with(Book::next_mark), os::now() + PATIENCE);
        while self.theirs.send(&Message::Close(MARKS + mark).encode()).is_err() && os::now() < until {
            std::thread::sleep(REST.into());
        }
        self.desk.settled.wait(until, || self.desk.book.with(|book| book.marks.1 >= mark).then_some(()));
        self.desk.runtime.hub.scan();
    }
}

impl Drop for Post {
    fn drop(&mut self) {
        self.desk.book.with(|book| book.marks.0 = u64::MAX);
        _ = self.desk.socket.shutdown(Shutdown::Read);
        _ = self.thread.take().map(JoinHandle::join);
        let tickets: Vec<_> =
            self.desk.book.with(|book| book.guests.iter().filter_map(|guest| guest.ticket).collect());
        tickets.into_iter().for_each(|ticket| self.desk.runtime.hub.remove(ticket));
    }
}

impl Book {
    fn next_mark(&mut self) -> u64 {
        self.marks.0 += 1;
        self.marks.0
    }

    fn is_closing(&self) -> bool {
        self.marks.0 == u64::MAX
    }
}

impl Desk {
    /// It has the alarm thread's priority, since an application that spins must not keep a kick from that.
    fn serve(&self) {
        self.runtime.priority().map(os::set_priority);
        let mut buffer = [0; wire::LONGEST_MESSAGE];
        let (mut count, mut since) = (0, os::now());
        loop {
            let length = self.socket.recv(&mut buffer).unwrap_or(0);
            if length == 0 && self.book.with(|book| book.is_closing()) {
                return;
            }
            if let Err(fault) = Message::decode(buffer.get(..length).unwrap_or_default())
                .and_then(|message| self.handle(message))
            {
                self.book.with(|Book { faults, .. }| {
                    faults.extend((faults.len() < FAULTS && !faults.contains(&fault)).then_some(fault));
                });
            }
            self.runtime.hub.waiter().map(os::Waiter::kick);
            count += 1;
            if count == MESSAGES_IN_A_ROW {
                std::thread::sleep((since + REST + REST).since(os::now()).into());
                (count, since) = (0, os::now());
            }
        }
    }

    fn handle(&self, message: Message) -> Result<(), String> {
        match message {
            Message::Kick => {}
            Message::Open(notice) => self
                .book
                .with(|book| self.admit(book, &notice))
                .map_err(|error| format!("a monitor cannot be watched: {error}"))?,
            Message::Close(mark @ MARKS..) => {
                self.book.with(|book| book.marks.1 = mark - MARKS);
                self.settled.notify();
            }
            Message::Close(first) => {
                let close = |book: &mut Book| {
                    book.guests.iter_mut().rfind(|guest| guest.first_section == first)?.ticket.take()
                };
                if let Some(ticket) = self.book.with(close) {
                    self.runtime.hub.scan();
                    self.runtime.hub.remove(ticket);
                }
            }
        }
        Ok(())
    }

    fn admit(&self, book: &mut Book, notice: &Notice) -> Result<(), Error> {
        let hub = &self.runtime.hub;
        let room = self.words.len() - book.words;
        let mut sections =
            Sections { words: &self.words, offsets: notice.sections.iter(), guards: Vec::new(), room };
        let length = usize::try_from(notice.table_bytes).unwrap_or(usize::MAX);
        let stored = sections.take(length.div_ceil(8))?;
        let bytes: Vec<_> =
            stored.iter().flat_map(|word| word.load(Relaxed).to_le_bytes()).take(length).collect();
        Table::from_bytes(&bytes)?;
        // Reports borrow from the table for ever, so each is kept once.
        let kept = book.tables.get(bytes.as_slice()).copied().unwrap_or_else(|| bytes.leak());
        book.tables.insert(kept);
        book.words = self.words.len() - sections.room;

        let (table, records) =
            (Table::from_bytes(kept)?, usize::try_from(notice.records).unwrap_or(usize::MAX));
        let region = Region::new(table, false, &mut sections)?;
        let mailbox = Mailbox::new(&region, &mut sections)?;
        let ring = Ring::with_records(records, &region, &mut sections)?;
        book.words = self.words.len() - sections.room;
        let inbox = Inbox::new(mailbox.clone(), &region, notice.recovery, sections.guards);
        let ledger = Some(Arc::clone(&inbox.ledger));
        let observer =
            Observed { ring, ledger, ..Observed::new(hub, table, &region, notice.recovery, notice.grace) }
                .share();
        let poll_period = Some(notice.poll_period)
            .filter(|&period| period != Duration::ZERO)
            .map(|period| period.max(REST));
        let ticket = Some(hub.add(Watch::supervising(table, region, inbox, poll_period)));
        let [first_section, ..] = notice.sections;
        book.guests.push(Guest {
            first_section,
            ticket,
            observer,
            mailbox,
            known_damaged: false,
            known_lost: 0,
        });
        Ok(())
    }
}

/// Finds the words that the application took, in the order in which it took them.
struct Sections<'s> {
    words: &'s Words,
    offsets: std::slice::Iter<'s, u64>,
    guards: Vec<Words>,
    room: usize,
}

impl Store for Sections<'_> {
    fn take(&mut self, count: usize) -> Result<Words, Error> {
        let mut find = || {
            let start = usize::try_from(self.offsets.next()? / 8).ok()?;
            let guarded = self.words.part(start, count.checked_add(2)?)?;
            // Each section took a page at least.
            self.room = self.room.checked_sub(guarded.len().max(512))?;
            self.guards.extend([guarded.part(0, 1)?, guarded.part(count + 1, 1)?]);
            guarded.part(1, count)
        };
        find().ok_or(Error::System("find its state in the shared region", ErrorKind::InvalidData.into()))
    }

    fn is_supervised(&self) -> bool {
        true
    }
}
