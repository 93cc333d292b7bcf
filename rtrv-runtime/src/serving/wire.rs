//! What a server and its producers agree on. A change to this, or to the ring, needs a new [`VERSION`].
//!
//! ```text
//! producer: VERSION, its clock's offset, and a memfd; after that only kicks
//! server:   a line, which is empty or says why it refuses
//! memfd:    the description's length in bytes, the description, and on the next cache line the ring
//! description: a line with the producer's name, and one for each event, as in `sample(speed: float)`
//! ```

use std::env;
use std::path::{Path, PathBuf};

use rtrv_core::Table;
use rtrv_core::internal::format::MAX_FIELDS;

use super::ring::Ring;
use crate::Error;
use crate::os::Words;
use crate::sync::Relaxed;

pub(super) const VERSION: u8 = 1;
pub(super) const MOST_DESCRIPTION_BYTES: usize = 1 << 20;
const LONGEST_NAME: usize = 64;

/// Where a server or a supervisor can be reached.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// The folder of its sockets.
    pub folder: PathBuf,
    /// Its name in there.
    pub name: String,
}

impl Address {
    /// The variable that names the folder.
    pub const VARIABLE: &str = "RTRV_SOCKET_DIR";

    /// A name with a slash states its folder. Any other is in that of [`VARIABLE`](Self::VARIABLE), or else in
    /// `$XDG_RUNTIME_DIR/rtrv`.
    pub fn of(text: &str) -> Result<Self, Error> {
        let (folder, name) = text.split_at(text.rfind('/').map_or(0, |slash| slash + 1));
        let is_allowed = |letter: char| letter.is_alphanumeric() || "-_.@".contains(letter);
        if name.is_empty() || name.starts_with('.') || !name.chars().all(is_allowed) {
            return Err(Error::Settings(
                "a server's name has only letters, digits and `-_.@`, and no dot at first",
            ));
        }
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let folder = (!folder.is_empty())
            .then(|| PathBuf::from(folder))
            .or_else(|| variable(Self::VARIABLE))
            .or_else(|| Some(variable("XDG_RUNTIME_DIR")?.join("rtrv")))
            .ok_or(Error::Settings(
                "there is no folder for the server's socket: set XDG_RUNTIME_DIR or RTRV_SOCKET_DIR, or give the name \
                 with its folder, as in /run/rtrv/NAME",
            ))?;
        let folder = std::path::absolute(folder).map_err(Error::system("find the server's folder"))?;
        Ok(Self { folder, name: name.to_owned() })
    }

    /// One of its files.
    pub fn file(&self, extension: &str) -> PathBuf {
        self.folder.join(format!("{}.{extension}", self.name))
    }

    /// The socket for producers.
    pub fn socket(&self) -> PathBuf {
        self.file("sock")
    }
}

/// Who a producer is, and what it can send.
#[derive(Clone)]
pub(super) struct Description {
    pub name: String,
    events: Vec<String>,
}

fn signatures(table: Table<'_>) -> impl Iterator<Item = String> {
    table.events().zip(0..).map(move |(name, event)| {
        let fields: Vec<_> =
            table.fields(event).map(|field| format!("{}: {}", field.name, field.of.name())).collect();
        if fields.is_empty() { name.to_owned() } else { format!("{name}({})", fields.join(", ")) }
    })
}

impl Description {
    pub(super) fn new(name: &str, table: Table<'_>) -> Self {
        Self { name: shortened(name), events: signatures(table).collect() }
    }

    /// The name of this process's program.
    pub(super) fn own_name() -> String {
        let program = env::args_os().next().unwrap_or_default();
        Path::new(&program).file_name().unwrap_or_default().to_string_lossy().into()
    }

    /// The most fields of one event.
    pub(super) fn fields(&self) -> usize {
        self.events.iter().map(|event| event.matches(": ").count()).max().unwrap_or(0).min(MAX_FIELDS)
    }

    /// The words ahead of the ring.
    pub(super) fn encode(&self) -> Vec<u64> {
        let text: String =
            [&self.name].into_iter().chain(&self.events).flat_map(|line| [line, "\n"]).collect();
        let word = |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
        let mut words: Vec<_> =
            [text.len() as u64].into_iter().chain(text.as_bytes().chunks(8).map(word)).collect();
        words.resize(words.len().next_multiple_of(8), 0);
        words
    }

    /// The description in a memfd, and the ring behind it.
    pub(super) fn decode(words: &Words) -> Option<(Self, Ring)> {
        let (length, rest) = words.split_first()?;
        let length =
            usize::try_from(length.load(Relaxed)).ok().filter(|&length| length <= MOST_DESCRIPTION_BYTES)?;
        let bytes = rest.iter().flat_map(|word| word.load(Relaxed).to_le_bytes()).take(length).collect();
        let text = String::from_utf8(bytes).ok()?;
        let mut lines = text.lines();
        let description = Self { name: shortened(lines.next()?), events: lines.map(str::to_owned).collect() };
        let (start, fields) = ((1 + length.div_ceil(8)).next_multiple_of(8), description.fields());
        let slots = Ring::usual_slots(fields);
        Some((description, Ring::new(words.part(start, Ring::words(slots, fields))?, slots, fields)))
    }

    /// The number in `table` of each of its events, or else the first that is not the same there.
    pub(super) fn numbers_in(&self, table: Table<'_>) -> Result<Box<[u16]>, String> {
        let declared: Vec<_> = signatures(table).collect();
        let number = |event: &String| {
            let name = event.split('(').next().unwrap_or_default();
            match table.event(name).and_then(|number| Some((number, declared.get(usize::from(number))?))) {
                Some((number, declared)) if declared == event => Ok(number),
                Some((_, declared)) => {
                    Err(format!("it was built with `{event}`, but the spec has `{declared}`"))
                }
                None => Err(format!("it was built with the event `{name}`, which the spec does not have")),
            }
        };
        let numbers: Box<[u16]> = self.events.iter().map(number).collect::<Result<_, _>>()?;
        (numbers.len() <= declared.len())
            .then_some(numbers)
            .ok_or_else(|| "it names an event twice".to_owned())
    }
}

fn shortened(name: &str) -> String {
    name.chars().filter(|letter| !letter.is_control()).take(LONGEST_NAME).collect()
}
