//! Where a trace's bytes come from: a file or standard input, with progress, and perhaps still growing.

use std::fs::File;
use std::io::{self, BufRead, ErrorKind, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, poll};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::console;
use crate::failure::{Failure, Result};

const BUFFER_BYTES: usize = 64 * 1024;
/// Between two lines of progress, and before the first.
const PROGRESS_PERIOD: Duration = Duration::from_millis(250);
/// How often a followed file is looked at.
const FOLLOW_MILLIS: u8 = 50;

pub(crate) struct Input {
    /// What messages call it.
    pub name: String,
    pub reader: Box<dyn BufRead>,
}

impl Input {
    pub(crate) fn open(path: &Path, follow: bool) -> Result<Self> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { "<stdin>".to_owned() } else { path.display().to_string() };
        let open = || -> io::Result<Box<dyn BufRead>> {
            let file =
                if is_stdin { io::stdin().as_fd().try_clone_to_owned()?.into() } else { File::open(path)? };
            let length = Some(file.metadata()?).filter(|found| found.is_file()).map(|found| found.len());
            let source: Box<dyn Read> = match follow {
                true => {
                    Box::new(Followed::new(file, (length.is_some() && !is_stdin).then(|| path.to_owned()))?)
                }
                false => {
                    Box::new(Measured { file, name: name.clone(), length, read: 0, shown: Instant::now() })
                }
            };
            rtrv_trace::decompressed(source)
        };
        Ok(Self { reader: open().map_err(|error| Failure::at(&name, error))?, name })
    }
}

/// Shows on a terminal how much has been read.
struct Measured {
    file: File,
    name: String,
    length: Option<u64>,
    read: u64,
    shown: Instant,
}

impl Read for Measured {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.read += count as u64;
        if count == 0 {
            console::end_progress();
        } else if self.read >> 20 > 0 && self.shown.elapsed() >= PROGRESS_PERIOD {
            self.shown = Instant::now();
            let share = self.length.and_then(|length| (100 * self.read).checked_div(length));
            let share = share.map(|percent| format!(", {percent}%")).unwrap_or_default();
            console::progress(format_args!("{} MiB{share} of {}", self.read >> 20, self.name));
        }
        Ok(count)
    }
}

/// Waits at the end of a file for more. It ends at SIGINT or SIGTERM, so that the verdict is still given.
struct Followed {
    file: File,
    /// Only a regular file can go on after its end.
    path: Option<PathBuf>,
    ending: Arc<AtomicBool>,
    read: u64,
    /// What has been read and not passed on. A line that is still being written must not be taken for a whole one.
    held: Vec<u8>,
}

impl Followed {
    fn new(file: File, path: Option<PathBuf>) -> io::Result<Self> {
        let ending = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            // A second signal ends the process at once.
            signal_hook::flag::register_conditional_default(signal, Arc::clone(&ending))?;
            signal_hook::flag::register(signal, Arc::clone(&ending))?;
        }
        Ok(Self { file, path, ending, read: 0, held: Vec::new() })
    }

    /// Reads what there is, after a short wait. Returns false at an end that is final.
    fn fetch(&mut self) -> io::Result<bool> {
        if poll(&mut [PollFd::new(self.file.as_fd(), PollFlags::POLLIN)], FOLLOW_MILLIS).unwrap_or(0) == 0 {
            return Ok(true);
        }
        let mut buffer = [0; BUFFER_BYTES];
        let count = self.file.read(&mut buffer)?;
        self.held.extend(&buffer[..count]);
        self.read += count as u64;
        let (Some(path), 0) = (&self.path, count) else { return Ok(count > 0) };
        let (own, named) = (self.file.metadata()?, std::fs::metadata(path));
        if own.len() < self.read {
            return Err(io::Error::new(
                ErrorKind::InvalidData,
                "the file was truncated while it was being followed",
            ));
        }
        // Its log has been rotated. Whatever was written to it until then has been read.
        if own.len() == self.read
            && named.is_ok_and(|named| (named.dev(), named.ino()) != (own.dev(), own.ino()))
        {
            (self.file, self.read) = (File::open(path)?, 0);
        }
        std::thread::sleep(Duration::from_millis(FOLLOW_MILLIS.into()));
        Ok(true)
    }
}

impl Read for Followed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let whole = loop {
            // In UTF-16 a zero byte completes the line feed.
            let end = self.held.iter().rposition(|&byte| byte == b'\n');
            match end.map(|at| at + 1 + usize::from(self.held.get(at + 1) == Some(&0))) {
                Some(end) => break end,
                None if self.ending.load(Ordering::Relaxed) => return Ok(0),
                None if self.held.len() > rtrv_trace::MAX_LINE_BYTES || !self.fetch()? => {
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
