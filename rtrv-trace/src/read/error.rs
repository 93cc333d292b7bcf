//! Why a trace cannot be read.

/// The longest line of a trace, in UTF-8 and without its line ending.
pub const MAX_LINE_BYTES: usize = 64 * 1024;

/// A line of a trace that cannot be read. It prints the cause, which may quote the trace's text as it is.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct ReadError {
    line: u64,
    cause: Cause,
}

impl ReadError {
    pub(crate) fn new(line: u64, message: impl Into<String>) -> Self {
        let mut message: String = message.into();
        if message.contains(char::REPLACEMENT_CHARACTER) {
            message += "; `\u{fffd}` stands for a byte that is not UTF-8, as in Windows-1252: save the file as UTF-8";
        }
        Cause::Content(message).at(line)
    }

    /// `NAME:LINE`, or just the file's `name` for a fault in no one line.
    pub fn place(&self, name: impl std::fmt::Display) -> String {
        if self.line == 0 { name.to_string() } else { format!("{name}:{}", self.line) }
    }

    /// The line's number, from 1, or 0 for none. In a binary file, the messages are counted.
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
    #[error(
        "the line holds a zero byte, so it is not text, or is UTF-16 without a byte order mark: export the trace \
         as CSV or as its tool's text, in UTF-8"
    )]
    Binary,
    #[error("{0}")]
    Content(String),
}

impl Cause {
    pub(crate) fn at(self, line: u64) -> ReadError {
        ReadError { line, cause: self }
    }
}
