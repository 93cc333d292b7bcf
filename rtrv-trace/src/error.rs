//! Why a trace cannot be read.

use std::borrow::Cow;

use crate::lines::MAX_LINE_BYTES;

/// The most characters of a trace's own text that a message repeats.
const EXCERPT_CHARACTERS: usize = 64;

/// A line of a trace that cannot be read. It prints the cause, which may quote the trace's text as it is.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct ReadError {
    line: u64,
    cause: Cause,
}

impl ReadError {
    /// The line's number, from 1.
    pub fn line(&self) -> u64 {
        self.line
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("cannot read the trace: {0}")]
    Io(std::io::Error),
    #[error("the line is longer than the limit of {MAX_LINE_BYTES} bytes")]
    LongLine,
    #[error("the line is not UTF-8 text")]
    Encoding,
    #[error("the trace is empty: expected the header `time_ns,event` or `time_ns,event,key`")]
    NoHeader,
    #[error("expected the header `time_ns,event` or `time_ns,event,key`, found `{0}`")]
    Header(String),
    #[error("the row has more cells than the header's {0}")]
    ExtraCells(usize),
    #[error("a quotation mark is unmatched, or inside a cell that does not begin with one")]
    Quote,
    #[error("the row has no event: expected a time, a comma and a name")]
    NoEvent,
    #[error("the time `{0}` is not a whole number of nanoseconds")]
    Time(String),
    #[error("the time `{0}` is negative")]
    NegativeTime(String),
    #[error("the time `{0}` is too large: the limit is {max} ns", max = i64::MAX)]
    LargeTime(String),
    #[error("the key `{0}` is not a whole number from 0 to {max}", max = u64::MAX)]
    Key(String),
}

impl Cause {
    pub fn at(self, line: u64) -> ReadError {
        ReadError { line, cause: self }
    }
}

/// The start of `text`, short enough for a message.
pub(crate) fn excerpt(text: &str) -> Cow<'_, str> {
    match text.char_indices().nth(EXCERPT_CHARACTERS) {
        Some((end, _)) => format!("{}...", &text[..end]).into(),
        None => text.into(),
    }
}
