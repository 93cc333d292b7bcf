//! Whether the program that has attached is still the one that runs.
//!
//! A supervisor that was stopped finds deadlines that passed after an exit or an exec. Those are no misses, so it
//! asks here before it reports one.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::sync::OnceLock;

use crate::os;

/// A process's socket, which closes when it exits or runs another program.
pub struct Presence {
    stream: UnixStream,
    /// Its `maps` in `/proc`, if it has only closed its descriptors. They read as empty once the program has ended.
    maps: OnceLock<Option<File>>,
}

impl Presence {
    /// For the process at the other end.
    pub fn new(stream: UnixStream) -> Self {
        Self { stream, maps: OnceLock::new() }
    }

    /// The socket.
    pub fn stream(&self) -> &UnixStream {
        &self.stream
    }

    /// The socket has closed. If `goes_on` says that the program has not ended, its mappings stand in for that.
    pub fn follow_mappings(&self, pid: i32, goes_on: impl FnOnce() -> bool) {
        // They are those of the program that runs when they are opened, so that comes first.
        let maps = File::open(format!("/proc/{pid}/maps")).ok();
        if goes_on() {
            _ = self.maps.set(maps);
        }
    }

    pub(super) fn is_present(&self) -> bool {
        match self.maps.get() {
            None => !os::has_hung_up(&self.stream),
            Some(maps) => {
                maps.as_ref().is_none_or(|maps| maps.read_at(&mut [0], 0).is_ok_and(|count| count > 0))
            }
        }
    }
}
