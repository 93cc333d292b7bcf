//! The handle through which a process sends events to `rtrv serve`.

use std::marker::PhantomData;
use std::sync::Arc;
use std::{fmt, io};

use rtrv_core::internal::{Event, FieldTypes, Payload};
use rtrv_core::{Duration, Instant, Value};

use super::connection::{Connection, locked};
use super::ring::{Delivery, Ring, Writer};
use super::wire::{Address, Description, MOST_DESCRIPTION_BYTES};
use crate::Error;
use crate::observe::background::BackgroundThread;
use crate::os::{self, AtExit, Origin, SealedMemory};
use crate::spec::{EventId, Spec, SpecEvent};
use crate::sync::Relaxed;

/// How long `connect` waits for a server that is there. It waits in pieces, so that being stopped uses up only one.
const PIECE: Duration = Duration::from_millis(100);
const PIECES: usize = 20;

/// Sends events to the monitors of `rtrv serve`, in another process. One thread at a time uses it.
///
/// Sending never allocates or blocks. It enters the kernel only to wake a server that has gone idle or is behind.
/// An ordinary thread finds the server when that starts, and again after it has died.
pub struct Producer<E = EventId> {
    origin: Origin,
    writer: Writer,
    connection: Arc<Connection>,
    payload: Box<Payload>,
    types: FieldTypes,
    thread: BackgroundThread,
    _at_exit: AtExit,
    events: PhantomData<fn(E)>,
}

impl<E: SpecEvent> Producer<E> {
    /// Connects to the server of this name, under the name of this program.
    ///
    /// A server that is not running is no error: see [`is_watched`](Self::is_watched). One that refuses is.
    /// It takes a producer whose events are all in its own spec, with the same fields.
    pub fn connect(server: &str, spec: &Spec<E>) -> Result<Self, Error> {
        Self::connect_as(server, &Description::own_name(), spec)
    }

    /// Like [`connect`](Self::connect), with the name that the server's reports give this producer.
    pub fn connect_as(server: &str, name: &str, spec: &Spec<E>) -> Result<Self, Error> {
        let (path, table) = (Address::of(server)?.socket(), spec.table()?);
        let (memory, ring) = share(&Description::new(name, table)).map_err(Error::system("make a ring"))?;
        let connection = Arc::new(Connection::new(path.clone(), memory, ring.clone()));
        let shared = Arc::clone(&connection);
        let thread = BackgroundThread::spawn("rtrv-producer", move |ending| shared.maintain(ending))?;
        let producer = Self {
            origin: Origin::here(),
            writer: Writer::new(ring.clone()),
            connection,
            payload: Box::new(Payload::NONE),
            types: FieldTypes::of(table),
            thread,
            _at_exit: AtExit::new(move || ring.close()),
            events: PhantomData,
        };
        let outcome = (0..PIECES).find_map(|_| producer.connection.first_outcome(PIECE));
        outcome.unwrap_or(Ok(())).map(|()| producer).map_err(|cause| Error::File(path, cause))
    }

    /// Sends an event, stamped now. In a monitor with keys, it goes to every instance.
    #[inline(always)]
    pub fn event(&mut self, event: E) -> Delivery {
        self.send_typed(event, None, None)
    }

    /// Like [`event`](Self::event), for the instance of `key`.
    #[inline(always)]
    pub fn event_keyed(&mut self, event: E, key: u64) -> Delivery {
        self.send_typed(event, Some(key), None)
    }

    /// Sends an event that happened at `stamp`. It counts in the order of the stamps if it is sent within the
    /// server's grace period.
    pub fn event_at(&mut self, event: E, key: Option<u64>, stamp: Instant) -> Delivery {
        self.send_typed(event, key, Some(stamp))
    }

    /// Sends an event of a loaded table that has fields, at `stamp` or else now. It takes one value for each field.
    pub fn event_with(
        &mut self,
        event: E,
        key: Option<u64>,
        stamp: Option<Instant>,
        values: impl IntoIterator<Item = Value, IntoIter: Clone>,
    ) -> Delivery {
        let values = values.into_iter();
        if !self.types.fit(event.number(), values.clone()) {
            return Delivery::Mistyped;
        }
        self.payload.set(values);
        self.send(Event::new(event.number(), key), stamp, true)
    }

    #[inline(always)]
    fn send_typed(&mut self, event: E, key: Option<u64>, stamp: Option<Instant>) -> Delivery {
        event.write_values(&mut self.payload);
        self.send(Event::new(event.number(), key), stamp, event.has_values())
    }
}

impl<E> Producer<E> {
    #[inline(always)]
    fn send(&mut self, event: Event, stamp: Option<Instant>, has_values: bool) -> Delivery {
        if self.origin.is_inherited() {
            return Delivery::Unwatched;
        }
        self.writer.send(event, stamp, has_values.then_some(&self.payload), &*self.connection)
    }

    /// Whether a server has accepted it, and is still there. It makes no system call.
    pub fn is_watched(&self) -> bool {
        !self.origin.is_inherited() && self.connection.is_watched.load(Relaxed)
    }

    /// Why it is not watched, if there is another reason than a missing server.
    pub fn refusal(&self) -> Option<String> {
        (!self.origin.is_inherited()).then(|| locked(&self.connection.refusal).clone()).flatten()
    }

    /// How many of its events have found the ring full.
    pub fn lost(&self) -> u64 {
        self.writer.lost()
    }

    /// The time on the clock that stamps events: CLOCK_MONOTONIC.
    pub fn now(&self) -> Instant {
        os::now()
    }
}

fn share(description: &Description) -> io::Result<(SealedMemory, Ring)> {
    let (head, fields) = (description.encode(), description.fields());
    if head.len() > MOST_DESCRIPTION_BYTES / 8 {
        return Err(io::Error::other("the names of the spec's events and fields take more than 1 MiB"));
    }
    let count = head.len() + Ring::words(Ring::usual_slots(fields), fields);
    let memory = SealedMemory::create(count as u64 * 8)?;
    let words = memory.map(0, count, true)?;
    // Writing makes each page present and writable, so that no event takes a page fault.
    words
        .iter()
        .zip(head.into_iter().chain(std::iter::repeat(0)))
        .for_each(|(word, value)| word.store(value, Relaxed));
    Ok((memory, Description::decode(&words).ok_or(io::ErrorKind::InvalidData)?.1))
}

impl<E> Drop for Producer<E> {
    fn drop(&mut self) {
        if !self.origin.is_inherited() {
            self.connection.ring.close();
            self.thread.end();
            self.connection.hang_up();
        }
    }
}

impl<E> fmt::Debug for Producer<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Producer")
            .field("server", &self.connection.path)
            .field("watched", &self.is_watched())
            .finish()
    }
}
