//! A producer's link to its server. An ordinary thread makes it, and makes it again when the server has gone.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rtrv_core::{Duration, Instant};

use super::ring::{Host, Ring};
use super::wire::VERSION;
use crate::observe::background::Ending;
use crate::os::{self, SealedMemory, Signal};
use crate::supervision::greeting;
use crate::sync::Relaxed;

/// How often a missing server is looked for, and one that has refused.
pub(super) const RETRY: Duration = Duration::from_millis(25);
const RETRY_AFTER_REFUSAL: Duration = Duration::from_secs(1);
const LONGEST_ANSWER: u64 = 4096;

pub(super) struct Connection {
    pub path: PathBuf,
    pub ring: Ring,
    memory: SealedMemory,
    stream: Mutex<Option<Arc<UnixStream>>>,
    pub is_watched: AtomicBool,
    pub refusal: Mutex<Option<String>>,
    /// The outcome of the first attempt. A channel would leave a C program's main thread with memory that is never freed.
    first: Mutex<Option<io::Result<()>>>,
    attempted: Signal,
}

pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Host for Connection {
    #[inline(always)]
    fn now(&self) -> Instant {
        os::now()
    }

    fn kick(&self) {
        // It is held only while there is no server to kick, or this is ending.
        if let Ok(stream) = self.stream.try_lock() {
            stream.as_ref().map(|stream| os::send(stream, &[0]));
        }
    }
}

impl Connection {
    pub(super) fn new(path: PathBuf, memory: SealedMemory, ring: Ring) -> Self {
        let (stream, is_watched, refusal, first, attempted) = Default::default();
        Self { path, ring, memory, stream, is_watched, refusal, first, attempted }
    }

    /// Waits that long at most for the outcome of the first attempt, where a missing server is no error.
    pub(super) fn first_outcome(&self, timeout: Duration) -> Option<io::Result<()>> {
        self.attempted.wait(os::now() + timeout, || locked(&self.first).take())
    }

    fn tell(&self, outcome: io::Result<()>) {
        locked(&self.first).get_or_insert(outcome);
        self.attempted.notify();
    }

    /// Stays connected until the end.
    pub(super) fn maintain(&self, ending: &Ending) {
        loop {
            let outcome = self.visit(ending);
            self.is_watched.store(false, Relaxed);
            self.ring.detach();
            *locked(&self.stream) = None;
            let refusal = outcome.err().filter(|error| !is_absence(error));
            *locked(&self.refusal) = refusal.as_ref().map(io::Error::to_string);
            let wait = if refusal.is_some() { RETRY_AFTER_REFUSAL } else { RETRY };
            self.tell(refusal.map_or(Ok(()), Err));
            if ending.comes_within(wait) {
                return;
            }
        }
    }

    /// Returns when the server has gone or refuses.
    fn visit(&self, ending: &Ending) -> io::Result<()> {
        let stream = Arc::new(UnixStream::connect(&self.path)?);
        *locked(&self.stream) = Some(Arc::clone(&stream));
        if ending.is_due() {
            return Ok(());
        }
        self.ring.attach();
        // A server that refuses at once may have closed already, and has then left its reason.
        let offered = os::send_descriptor(&stream, &greeting(VERSION), self.memory.as_fd());
        let mut answers = BufReader::new((&*stream).take(LONGEST_ANSWER)).lines();
        while let Some(answer) = answers.next().transpose()? {
            if !answer.is_empty() {
                return Err(io::Error::other(format!("the server refuses this producer: {answer}")));
            }
            *locked(&self.refusal) = None;
            self.is_watched.store(true, Relaxed);
            self.tell(Ok(()));
        }
        offered
    }

    /// Ends a wait for the server.
    pub(super) fn hang_up(&self) {
        locked(&self.stream).as_ref().map(|stream| stream.shutdown(Shutdown::Both));
    }
}

fn is_absence(error: &io::Error) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionRefused, ConnectionReset, NotFound};
    matches!(error.kind(), NotFound | ConnectionRefused | ConnectionReset | BrokenPipe)
}
