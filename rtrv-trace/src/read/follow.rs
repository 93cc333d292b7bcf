//! Reading a file that is still growing.

use std::fs::File;
use std::io::{self, BufRead, ErrorKind, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, poll};

use crate::read::error::Cause;
use crate::{ReadError, ReadOptions, Trace, decompressed};

const BUFFER_BYTES: usize = 64 * 1024;
/// How often the file is looked at.
const FOLLOW_MILLIS: u8 = 20;

/// What a followed file shares with whoever judges its silence.
#[derive(Default)]
pub struct Watch {
    /// Set this to end the reading.
    pub ending: Arc<AtomicBool>,
    has_history: AtomicBool,
    caught_up: Mutex<Option<Instant>>,
}

impl Watch {
    /// The last instant at which the source had nothing more to give, and all that it had given was passed on.
    pub(crate) fn caught_up(&self) -> Option<Instant> {
        *self.caught_up.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether what is being read was in the file already when following began.
    pub fn is_in_history(&self) -> bool {
        self.has_history.load(Ordering::Relaxed) && self.caught_up().is_none()
    }

    fn catch_up(&self, instant: Instant) {
        *self.caught_up.lock().unwrap_or_else(PoisonError::into_inner) = Some(instant);
    }
}

/// Waits at the end of a file for more. It gives only whole lines.
pub struct Followed {
    file: File,
    /// Such a file is read without waiting. ftrace's `trace_pipe` is one, and `poll` hides it until it is half full.
    is_regular: bool,
    /// Only a regular file can go on after its end.
    path: Option<PathBuf>,
    watch: Arc<Watch>,
    read: u64,
    /// What has been read and not passed on. A line that is still being written must not be taken for a whole one.
    held: Vec<u8>,
}

impl Followed {
    /// Follows `file` until `watch` ends that. With its `path`, it goes on in the file that a rotation puts there.
    pub fn new(file: File, path: Option<PathBuf>, watch: Arc<Watch>) -> Self {
        let is_regular = file.metadata().is_ok_and(|found| found.is_file())
            && fcntl(&file, FcntlArg::F_SETFL(OFlag::O_NONBLOCK)).is_ok();
        watch
            .has_history
            .store(file.metadata().is_ok_and(|found| found.is_file() && found.len() > 0), Ordering::Relaxed);
        Self { file, is_regular, path, watch, read: 0, held: Vec::new() }
    }

    /// Waits until the format is known.
    pub fn into_trace(self, options: &ReadOptions) -> Result<Trace<impl BufRead + use<>>, ReadError> {
        Trace::growing(decompressed(self).map_err(|error| Cause::Io(error).at(1))?, options)
    }

    /// Reads what there is, after a short wait. Returns false at an end that is final.
    fn fetch(&mut self) -> io::Result<bool> {
        let began = Instant::now();
        if !self.is_regular {
            let wait = |millis: u8| poll(&mut [PollFd::new(self.file.as_fd(), PollFlags::POLLIN)], millis);
            if wait(0) == Ok(0) {
                self.watch.catch_up(began);
            }
            if wait(FOLLOW_MILLIS).unwrap_or(0) == 0 {
                return Ok(true);
            }
        }
        let mut buffer = [0; BUFFER_BYTES];
        let count = match self.file.read(&mut buffer) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                self.rest(began);
                return Ok(true);
            }
            count => count?,
        };
        self.held.extend(&buffer[..count]);
        self.read += count as u64;
        let (Some(path), 0) = (&self.path, count) else { return Ok(count > 0) };
        let (named, own) = (std::fs::metadata(path), self.file.metadata()?);
        if own.len() < self.read {
            return Err(io::Error::new(
                ErrorKind::InvalidData,
                "the file was truncated while it was being followed",
            ));
        }
        // Its log has been rotated, its writer has gone over to the new file, and the old one has been read.
        if own.len() == self.read
            && named
                .is_ok_and(|named| named.len() > 0 && (named.dev(), named.ino()) != (own.dev(), own.ino()))
        {
            (self.file, self.read) = (File::open(path)?, 0);
            return Ok(true);
        }
        self.rest(began);
        Ok(true)
    }

    /// There was nothing to read at `instant`.
    fn rest(&self, instant: Instant) {
        self.watch.catch_up(instant);
        std::thread::sleep(Duration::from_millis(FOLLOW_MILLIS.into()));
    }
}

impl Read for Followed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let whole = loop {
            // In UTF-16 a zero byte completes the line feed.
            let end = self.held.iter().rposition(|&byte| byte == b'\n');
            match end.map(|at| at + 1 + usize::from(self.held.get(at + 1) == Some(&0))) {
                Some(end) => break end,
                None if self.watch.ending.load(Ordering::Relaxed) => return Ok(0),
                None if self.held.len() > crate::MAX_LINE_BYTES || !self.fetch()? => {
                    break self.held.len();
                }
                None => {}
            }
        };
        let count = whole.min(buffer.len());
        buffer[..count].copy_from_slice(&self.held[..count]);
        self.held.drain(..count);
        Ok(count)
    }
}
