//! Taking kicks from sockets, at a priority at which a flood of them must not have a CPU.

use std::io::{ErrorKind, Read};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

/// So many rounds within so short a time earn a rest.
const ROUNDS: u32 = 16;
const HASTE: Duration = Duration::from_millis(5);
const REST: Duration = Duration::from_micros(200);

/// Returns whether there were kicks, unless the other end has closed.
pub(crate) fn take(mut stream: &UnixStream) -> Option<bool> {
    // A second read tells an end that came right behind some kicks.
    (0..2).try_fold(false, |any, _| match stream.read(&mut [0; 4096]) {
        Ok(count) => (count > 0).then_some(true),
        Err(error) => matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted).then_some(any),
    })
}

pub(crate) struct Throttle {
    rounds: u32,
    since: Instant,
}

impl Throttle {
    pub(crate) fn new() -> Self {
        Self { rounds: 0, since: Instant::now() }
    }

    pub(crate) fn end_round(&mut self) {
        self.rounds += 1;
        if self.rounds == ROUNDS {
            (self.since.elapsed() < HASTE).then(|| std::thread::sleep(REST));
            *self = Self::new();
        }
    }
}
