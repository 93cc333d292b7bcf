//! One file of a bag, in either storage.

use std::fs::File;
use std::io::{self, BufRead};
use std::path::Path;

use tempfile::NamedTempFile;

use super::mcap::Mcap;
use super::messages::Entry;
use super::sqlite::Sqlite;
use super::topic::Topics;
use crate::read::bytes::{MAX_RECORD_BYTES, append};
use crate::read::magic::SQLITE;
use crate::read::text::decompressed;
use crate::read::translator::Translator;

/// How many times its size a packed file may unpack to, if that is more than [`MAX_RECORD_BYTES`].
const MAX_RATIO: u64 = 200;
const MAX_STREAM_BYTES: u64 = 16 << 30;

enum Reader {
    Mcap(Box<Mcap>),
    Sqlite(Sqlite),
    /// The file ends within its first bytes.
    Empty,
}

pub(super) struct Storage {
    name: String,
    reader: Reader,
    /// What was packed or came through a pipe. Both storages need to seek.
    _copy: Option<NamedTempFile>,
}

impl Storage {
    pub(super) fn open(path: &Path, topics: &mut Topics, translator: &Translator) -> Result<Self, String> {
        let name = format!("`{}`", path.file_name().unwrap_or_default().display());
        let mut open = || {
            let file = File::open(path).map_err(|error| error.to_string())?;
            let length = file.metadata().map_err(|error| error.to_string())?.len();
            if let Some(reader) = Reader::open(path, topics, translator)? {
                return Ok((reader, None));
            }
            let input = decompressed(file).map_err(|error| error.to_string())?;
            Reader::copied(input, length.saturating_mul(MAX_RATIO).max(MAX_RECORD_BYTES), topics, translator)
        };
        let (reader, _copy) = open().map_err(|cause| format!("in {name}, {cause}"))?;
        Ok(Self { name, reader, _copy })
    }

    pub(super) fn of_stream(
        input: impl BufRead,
        topics: &mut Topics,
        translator: &Translator,
    ) -> Result<Self, String> {
        let (reader, _copy) = Reader::copied(input, MAX_STREAM_BYTES, topics, translator)?;
        Ok(Self { name: "the bag".to_owned(), reader, _copy })
    }

    /// The time of the next message.
    #[inline]
    pub(super) fn peek(
        &mut self,
        topics: &mut Topics,
        translator: &Translator,
    ) -> Result<Option<u64>, String> {
        match &mut self.reader {
            Reader::Mcap(mcap) => mcap.peek(topics, translator),
            Reader::Sqlite(sqlite) => sqlite.peek(),
            Reader::Empty => Ok(None),
        }
        .map_err(|cause| format!("in {}, {cause}", self.name))
    }

    /// The message that [`Self::peek`] has found.
    pub(super) fn pop(&mut self) -> (Entry, &[u8]) {
        match &mut self.reader {
            Reader::Mcap(mcap) => mcap.pop(),
            Reader::Sqlite(sqlite) => sqlite.messages.pop(),
            Reader::Empty => unreachable!("it has no message"),
        }
    }

    pub(super) fn note(&self) -> Option<String> {
        let is_cut = match &self.reader {
            Reader::Mcap(mcap) => mcap.is_cut,
            Reader::Sqlite(sqlite) => sqlite.is_cut,
            Reader::Empty => true,
        };
        is_cut.then(|| format!("{} is cut short or was never closed: this is what it holds", self.name))
    }
}

impl Reader {
    /// `None` is for a file of neither storage.
    fn open(path: &Path, topics: &mut Topics, translator: &Translator) -> Result<Option<Self>, String> {
        let mut start = Vec::new();
        let file =
            File::open(path).and_then(|file| append(&file, SQLITE.len() as u64, &mut start).map(|_| file));
        let file = file.map_err(|error| error.to_string())?;
        Ok(if start.starts_with(mcap::MAGIC) {
            Some(Self::Mcap(Box::new(Mcap::open(file)?)))
        } else if start == SQLITE {
            Some(Self::Sqlite(Sqlite::open(path, topics, translator)?))
        } else {
            (mcap::MAGIC.starts_with(&start) || SQLITE.starts_with(&start)).then_some(Self::Empty)
        })
    }

    fn copied(
        mut input: impl BufRead,
        limit: u64,
        topics: &mut Topics,
        translator: &Translator,
    ) -> Result<(Self, Option<NamedTempFile>), String> {
        const NO_BAG: &str = "the bytes are neither MCAP nor sqlite3";
        let uncopied = |error: io::Error| format!("no temporary copy can be made: {error}");
        let start = input.fill_buf().map_err(uncopied)?;
        if !start.starts_with(mcap::MAGIC) && !start.starts_with(SQLITE) {
            return Err(NO_BAG.to_owned());
        }
        let mut copy = NamedTempFile::new().map_err(uncopied)?;
        match io::copy(&mut input.take(limit + 1), &mut copy) {
            Ok(length) if length > limit => {
                return Err(format!(
                    "the bytes come to over {limit}: if that is right, unpack them into a file first"
                ));
            }
            Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => return Err(uncopied(error)),
            _ => {}
        }
        Ok((Self::open(copy.path(), topics, translator)?.ok_or(NO_BAG)?, Some(copy)))
    }
}
