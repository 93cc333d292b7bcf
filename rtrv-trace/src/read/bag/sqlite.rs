//! The messages of a bag's sqlite3 file, in order of time. A thread of their own reads them ahead.

use std::fmt::Write;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::mpsc::{self, Receiver, SyncSender};

use rusqlite::{Connection, OpenFlags};
use rustc_hash::FxHashMap;
use tempfile::NamedTempFile;

use super::messages::{Entry, Messages};
use super::topic::{Declaration, Topics};
use crate::read::translator::Translator;

const BATCH_BYTES: usize = 256 << 10;

/// By a topic's number in the file: its place among the bag's, and whether its fields are read.
type Places = FxHashMap<i64, (usize, bool)>;

pub(super) struct Sqlite {
    batches: Receiver<Result<Messages, String>>,
    pub messages: Messages,
    pub is_cut: bool,
}

impl Sqlite {
    pub(super) fn open(path: &Path, topics: &mut Topics, translator: &Translator) -> Result<Self, String> {
        let (is_cut, copy) = whole_pages(path).map_err(damaged)?;
        let database = connect(copy.as_ref().map_or(path, NamedTempFile::path)).map_err(damaged)?;
        // With this, SQLite reads a file that is shorter than its header says.
        database.pragma_update(None, "writable_schema", is_cut).map_err(damaged)?;
        let places = read_topics(&database, topics, translator);
        let places =
            places.map_err(|cause| if is_cut { format!("which is cut short, {cause}") } else { cause })?;
        let (sender, batches) = mpsc::sync_channel(2);
        let read = move || {
            let _copy = copy;
            _ = read_messages(&database, is_cut, &places, &sender).map_err(|cause| sender.send(Err(cause)));
        };
        std::thread::Builder::new().spawn(read).map_err(|error| error.to_string())?;
        Ok(Self { batches, messages: Messages::default(), is_cut })
    }

    /// The time of the next message.
    #[inline]
    pub(super) fn peek(&mut self) -> Result<Option<u64>, String> {
        if self.messages.peek().is_none() {
            self.messages = self.batches.recv().unwrap_or_else(|_| Ok(Messages::default()))?;
        }
        Ok(self.messages.peek())
    }
}

fn damaged(cause: impl std::fmt::Display) -> String {
    format!("the sqlite3 data is damaged: {cause}")
}

/// Whether the file is cut short, and a copy without its last page if that is torn: SQLite would fill it with zeros.
fn whole_pages(path: &Path) -> io::Result<(bool, Option<NamedTempFile>)> {
    let (mut file, mut header) = (File::open(path)?, [0; 32]);
    file.read_exact(&mut header)?;
    let [.., a, b, c, d] = header;
    let page = Some(u64::from(u16::from_be_bytes([header[16], header[17]])))
        .filter(|&size| size > 1)
        .unwrap_or(1 << 16);
    let length = file.metadata()?.len();
    if length % page == 0 {
        return Ok((length / page < u32::from_be_bytes([a, b, c, d]).into() && !has_log(path), None));
    }
    let mut copy = NamedTempFile::new()?;
    file.rewind()?;
    io::copy(&mut file.take(length - length % page), &mut copy)?;
    Ok((true, Some(copy)))
}

/// A recorder that was killed leaves its last messages in a write-ahead log.
fn has_log(path: &Path) -> bool {
    let mut log = path.as_os_str().to_owned();
    log.push("-wal");
    std::fs::metadata(log).is_ok_and(|log| log.len() > 0)
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let mut address = "file:".to_owned();
    path.as_os_str().as_bytes().iter().for_each(|byte| _ = write!(address, "%{byte:02X}"));
    // An immutable file needs no lock, and no file beside it.
    address += if has_log(path) { "" } else { "?immutable=1" };
    Connection::open_with_flags(
        address,
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )
}

fn read_topics(
    database: &Connection,
    topics: &mut Topics,
    translator: &Translator,
) -> Result<Places, String> {
    // A view could compute for ever.
    let has = |table| {
        let query = "SELECT count(*) FROM sqlite_master WHERE type = 'table' AND rootpage > 0 AND name = ?";
        database.query_row(query, [table], |row| row.get::<_, bool>(0)).map_err(damaged)
    };
    if !has("topics")? || !has("messages")? {
        return Err(
            "the sqlite3 data has no tables `topics` and `messages`, so it is no ROS 2 bag".to_owned()
        );
    }
    let texts = |query| -> rusqlite::Result<Vec<(i64, [String; 3])>> {
        database
            .prepare(query)?
            .query_map([], |row| Ok((row.get(0)?, [row.get(1)?, row.get(2)?, row.get(3)?])))?
            .collect()
    };
    let mut definitions = FxHashMap::default();
    if has("message_definitions")? {
        let rows =
            texts("SELECT id, topic_type, encoding, encoded_message_definition FROM message_definitions");
        definitions.extend(
            rows.map_err(damaged)?.into_iter().map(|(_, [of_type, syntax, text])| (of_type, (syntax, text))),
        );
    }
    let rows = texts("SELECT id, name, type, serialization_format FROM topics").map_err(damaged)?;
    let add = |(id, [name, of_type, encoding]): &(i64, [String; 3])| {
        let (syntax, definition) = definitions.get(of_type).map_or(("", ""), |(syntax, text)| (syntax, text));
        Ok((*id, topics.add(&Declaration { name, encoding, of_type, syntax, definition }, translator)?))
    };
    rows.iter().map(add).collect()
}

fn read_messages(
    database: &Connection,
    is_cut: bool,
    places: &Places,
    sender: &SyncSender<Result<Messages, String>>,
) -> Result<(), String> {
    let read: Vec<_> =
        places.iter().filter(|(_, (_, is_read))| *is_read).map(|(id, _)| id.to_string()).collect();
    let columns = format!("timestamp, topic_id, CASE WHEN topic_id IN ({}) THEN data END", read.join(","));
    let mut query = format!("SELECT {columns} FROM messages ORDER BY timestamp, id");
    if is_cut {
        // The index is broken too, so sort the rows that come before the cut.
        let mut whole =
            database.prepare("SELECT substr(data, -1) FROM messages NOT INDEXED").map_err(damaged)?;
        let count = whole.query_map([], |_| Ok(())).map_err(damaged)?.take_while(Result::is_ok).count();
        let keep =
            format!("CREATE TEMP TABLE kept AS SELECT {columns} FROM messages NOT INDEXED LIMIT {count}");
        database.execute(&keep, []).map_err(damaged)?;
        query = "SELECT * FROM kept ORDER BY timestamp, rowid".to_owned();
    }
    let mut statement = database.prepare(&query).map_err(damaged)?;
    let (mut rows, mut messages) = (statement.query([]).map_err(damaged)?, Messages::default());
    while let Some(row) = rows.next().map_err(damaged)? {
        let (time, id): (i64, i64) = (row.get(0).map_err(damaged)?, row.get(1).map_err(damaged)?);
        let &(topic, _) =
            places.get(&id).ok_or_else(|| damaged(format_args!("topic {id} is never declared")))?;
        let data = row.get_ref(2).map_err(damaged)?.as_bytes_or_null().map_err(damaged)?;
        messages.push(Entry { time: time as u64, published: None, topic }, data.unwrap_or_default());
        if messages.bytes() > BATCH_BYTES && sender.send(Ok(std::mem::take(&mut messages))).is_err() {
            return Ok(());
        }
    }
    _ = sender.send(Ok(messages));
    Ok(())
}
