//! Appends records, each with one `write`, so that a kill can tear only the last.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use nix::fcntl::{Flock, FlockArg};
use serde::Serialize;

use super::{Header, Record, VERSION};

/// A log that is being written.
pub struct Writer {
    file: File,
    /// Says that the run is alive, where the file system has locks.
    _lock: Option<Flock<File>>,
}

#[derive(Serialize)]
struct FirstLine<'h> {
    rtrv_soak_log: u32,
    #[serde(flatten)]
    header: &'h Header,
}

impl Writer {
    /// Begins a new log. A file that is already there is an error, and is left as it is.
    pub fn create(path: &Path, header: &Header) -> io::Result<Self> {
        let file = File::options().append(true).create_new(true).open(path)?;
        let mut writer = Self { _lock: Flock::lock(file.try_clone()?, FlockArg::LockExclusive).ok(), file };
        writer.line(&FirstLine { rtrv_soak_log: VERSION, header })?;
        writer.file.sync_all()?;
        // The file's name must survive a power cut too. Not every file system can sync a folder.
        let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        _ = File::open(folder).and_then(|folder| folder.sync_all());
        Ok(writer)
    }

    /// Adds a record, which then survives the death of this process.
    pub fn append(&mut self, record: &Record) -> io::Result<()> {
        self.line(record)
    }

    /// The same file, for a thread that waits for the disk.
    pub fn file(&self) -> io::Result<File> {
        self.file.try_clone()
    }

    fn line(&mut self, value: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(value)?;
        line.push(b'\n');
        self.file.write_all(&line)
    }
}
