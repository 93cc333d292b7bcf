//! Reads a log, finished or not.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use nix::errno::Errno;
use nix::fcntl::{Flock, FlockArg};
use serde::Deserialize;

use super::{End, Header, Heartbeat, Record, VERSION, Violation};

const MAGIC: &[u8] = b"{\"rtrv_soak_log\":";
const LONGEST_LINE: u64 = 16 << 20;

/// Whether a file that begins with these bytes is a soak log, of any version. 32 bytes are enough.
pub fn is_soak_log(start: &[u8]) -> bool {
    start.starts_with(MAGIC)
}

/// Whether a run still has this log open. That tells a run under way from one that crashed.
pub fn is_being_written(path: &Path) -> bool {
    let locked = File::open(path).map(|file| Flock::lock(file, FlockArg::LockSharedNonblock));
    matches!(locked, Ok(Err((_, Errno::EWOULDBLOCK))))
}

/// Why a log cannot be read. The caller adds the file's name.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// The file cannot be read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It is some other file.
    #[error("this is not a log of `rtrv soak`")]
    NotALog,
    /// A later release wrote it.
    #[error("this soak log has version {0}, and this release reads version {VERSION}")]
    Version(u32),
    /// A line is damaged, and is not just the last one cut short.
    #[error("line {0} is damaged: {1}")]
    Damaged(usize, String),
}

/// A whole log.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Log {
    /// Its first line.
    pub header: Header,
    /// Every finished record.
    pub records: Vec<Record>,
    /// Whether an unfinished last line was left out.
    pub is_torn: bool,
}

#[derive(Deserialize)]
struct Versioned {
    rtrv_soak_log: u32,
}

impl Log {
    /// Reads the log at `path`.
    pub fn open(path: &Path) -> Result<Self, ReadError> {
        Self::read(BufReader::new(File::open(path)?))
    }

    /// Reads a log from its first byte.
    pub fn read(mut input: impl BufRead) -> Result<Self, ReadError> {
        let mut line = Vec::new();
        input.by_ref().take(MAGIC.len() as u64).read_to_end(&mut line)?;
        if !is_soak_log(&line) {
            return Err(ReadError::NotALog);
        }
        input.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)?;
        match parse::<Versioned>(&line, 1)?.rtrv_soak_log {
            VERSION => {}
            other => return Err(ReadError::Version(other)),
        }
        let mut log = Self { header: parse(&line, 1)?, ..Self::default() };
        for number in 2.. {
            line.clear();
            input.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)?;
            if line.is_empty() {
                break;
            }
            match parse(&line, number) {
                Ok(record) => log.records.push(record),
                Err(_) if line.trim_ascii().is_empty() => {}
                // A power cut can also leave zeros in place of the last blocks.
                Err(_) if (!line.ends_with(b"\n") || line.contains(&0)) && input.fill_buf()?.is_empty() => {
                    log.is_torn = true;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(log)
    }

    /// The heartbeats, in order.
    pub fn heartbeats(&self) -> impl Iterator<Item = &Heartbeat> {
        self.records.iter().filter_map(|record| match record {
            Record::Heartbeat(heartbeat) => Some(heartbeat),
            _ => None,
        })
    }

    /// The violations that were written out, which include each monitor's first.
    pub fn violations(&self) -> impl Iterator<Item = &Violation> {
        self.records.iter().filter_map(|record| match record {
            Record::Violation(violation) => Some(violation),
            _ => None,
        })
    }

    /// The first violation of the monitor of this name.
    pub fn first_violation(&self, monitor: &str) -> Option<&Violation> {
        self.violations().filter(|violation| violation.monitor == monitor).min_by_key(|first| first.time)
    }

    /// How the run ended, unless it was cut off or is still going.
    pub fn end(&self) -> Option<&End> {
        self.records.iter().find_map(|record| match record {
            Record::End(end) => Some(end),
            _ => None,
        })
    }
}

fn parse<'l, T: Deserialize<'l>>(line: &'l [u8], number: usize) -> Result<T, ReadError> {
    serde_json::from_slice(line).map_err(|error| {
        let text = error.to_string();
        let cause = text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause);
        ReadError::Damaged(number, cause.to_owned())
    })
}
