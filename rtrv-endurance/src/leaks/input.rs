//! Opens a file and tells its format by content.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufRead, Cursor, ErrorKind, Read};
use std::path::Path;

const SNIFFED_BYTES: u64 = 4096;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// Why the input cannot be analysed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    pub(super) fn new(cause: impl Display) -> Self {
        Self(cause.to_string())
    }

    pub(super) fn at(file: &str, cause: impl Display) -> Self {
        Self(format!("{file}: {cause}"))
    }

    pub(super) fn at_line(file: &str, line: impl Display, cause: impl Display) -> Self {
        Self(format!("{file}:{line}: {cause}"))
    }
}

/// What a file seems to be. Its reader has the last word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A V8 heap snapshot.
    Snapshot,
    /// Valgrind's XML.
    Valgrind,
    /// The log of a soak run.
    SoakLog,
    /// None of those, so perhaps a CSV series.
    Other,
}

/// An open file, with gzip undone. It is read once, so it may be a pipe.
pub struct Input {
    /// Its name in messages.
    pub name: String,
    /// What it holds.
    pub format: Format,
    /// Its size on disk, or 0 for a pipe.
    pub(super) length: u64,
    pub(super) bytes: Box<dyn BufRead>,
}

impl Input {
    /// Opens the file at `path`.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let name = path.display().to_string();
        let file = File::open(path).map_err(|error| Error::at(&name, error))?;
        let length = file.metadata().map_or(0, |metadata| metadata.len());
        Ok(Self { length, ..Self::new(name, file)? })
    }

    /// Takes the contents of a file called `name`.
    pub fn new(name: String, contents: impl Read + 'static) -> Result<Self, Error> {
        let mut rest = rtrv_trace::decompressed(contents).map_err(|error| Error::at(&name, error))?;
        let mut head = Vec::new();
        match rest.by_ref().take(SNIFFED_BYTES).read_to_end(&mut head) {
            // A cut gzip file may still hold something.
            Err(error) if error.kind() != ErrorKind::UnexpectedEof || head.is_empty() => {
                return Err(Error::at(&name, error));
            }
            _ => {}
        }
        if head.starts_with(BYTE_ORDER_MARK) {
            head.drain(..BYTE_ORDER_MARK.len());
        }
        let format = match head.trim_ascii_start() {
            [] => return Err(Error::at(&name, "the file is empty")),
            [b'<', ..] => Format::Valgrind,
            [b'{', ..] if crate::soak::log::is_soak_log(&head) => Format::SoakLog,
            [b'{', ..] => Format::Snapshot,
            _ if memchr::memmem::find(&head, b"== Memcheck, a memory error").is_some() => {
                let cause = "this is Valgrind's text output; run it with --xml=yes --xml-file=FILE";
                return Err(Error::at(&name, cause));
            }
            _ => Format::Other,
        };
        Ok(Self { name, format, length: 0, bytes: Box::new(Cursor::new(head).chain(rest)) })
    }
}
