//! The log of a run that is under way. Each record is synced by another thread, since a disk under load can take
//! seconds over that and the harness must keep time.

use std::io;
use std::path::Path;
use std::sync::mpsc::{self, SyncSender, TrySendError};
use std::thread::{self, JoinHandle};

use crate::soak::log::{Header, Record, Writer};

pub(super) struct Logger {
    writer: Writer,
    requests: SyncSender<()>,
    syncer: JoinHandle<io::Result<()>>,
}

impl Logger {
    pub(super) fn create(path: &Path, header: &Header) -> io::Result<Self> {
        let writer = Writer::create(path, header)?;
        let (file, (requests, pending)) = (writer.file()?, mpsc::sync_channel(1));
        let sync = move || pending.iter().try_for_each(|()| file.sync_data());
        Ok(Self { writer, requests, syncer: thread::Builder::new().name("rtrv-sync".into()).spawn(sync)? })
    }

    pub(super) fn append(&mut self, record: &Record) -> io::Result<()> {
        self.writer.append(record)?;
        match self.requests.try_send(()) {
            Err(TrySendError::Disconnected(())) => Err(io::Error::other("the disk failed to store the log")),
            // A request that is waiting covers this record too.
            _ => Ok(()),
        }
    }

    /// Waits until all is on the disk.
    pub(super) fn close(self) -> io::Result<()> {
        drop(self.requests);
        self.syncer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
