//! The flight recorder's entries, and the file that holds them. `docs/formats.md` describes both.
//!
//! An entry is one step of one instance, with the instant at which it counted there. So a replay repeats the
//! live steps exactly, also where an alarm overtook a call between two monitors.

use core::fmt;

use crate::instance::{Input, InstanceMut, InstanceRef, Recovery};
use crate::step::{Program, get, set};
use crate::table::format::{MAX_FIELDS, checksum};
use crate::table::read_u32;
use crate::time::{Duration, Instant};
use crate::values::{Data, Ring};

/// The first four bytes of a recording.
pub const MAGIC: [u8; 4] = *b"\x89RTR";
/// The format that this release writes, and the newest that it reads.
pub const VERSION: u32 = 3;

/// Before version 3 the header has one word less.
const HEADER_BYTES: usize = 52;
const ENTRY_BYTES: usize = 28;

/// An entry as it lies in the ring.
pub type Packed = [u64; 3];

/// Something that happened to the instance in one slot of one monitor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The monitor's position in the spec.
    pub monitor: u16,
    /// The instance's slot.
    pub slot: u32,
    /// What happened.
    pub content: Content,
    /// Some of [`mark`].
    pub marks: u8,
}

/// Flags of an [`Entry`].
pub mod mark {
    /// An earlier entry has the same event, for another instance.
    pub const SAME_EVENT: u8 = 1;
    /// The instance was stopped before this step, so the step needs no checkpoint.
    pub const FRESH: u8 = 2;
}

/// What an [`Entry`] says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// The instance was stepped.
    Step(Input, Instant),
    /// There was no room for this event's key.
    OverCapacity(u16, u64, Instant),
    /// Two words of the instance, from this offset on. The pieces of a checkpoint follow one another.
    Checkpoint(u16, [u64; 2]),
    /// Two words of the next step's data, from this offset on: which fields have a value, the fields, the sample
    /// that leaves each window after the step, and perhaps the values that a new key begins with.
    Data(u16, [u64; 2]),
}

impl Content {
    /// The pieces of a checkpoint of `words`.
    #[inline]
    pub fn checkpoint(words: &[u64]) -> impl Iterator<Item = Self> {
        let word = |index: usize| words.get(index).copied().unwrap_or_default();
        (0..words.len()).step_by(2).map(move |at| Self::Checkpoint(at as u16, [word(at), word(at + 1)]))
    }

    /// When it happened, unless it only holds words.
    pub fn time(self) -> Option<Instant> {
        match self {
            Self::Step(_, time) | Self::OverCapacity(.., time) => Some(time),
            Self::Checkpoint(..) | Self::Data(..) => None,
        }
    }
}

impl Entry {
    /// Its three words.
    #[inline(always)]
    pub fn pack(self) -> Packed {
        let (tag, number, first, second): (u64, _, _, _) = match self.content {
            Content::Step(input, time) => {
                let (tag, event, argument) = match input {
                    Input::Event(event) => (1, event, 0),
                    Input::Keyed(event, key) => (2, event, key),
                    Input::Tick => (3, 0, 0),
                    Input::Start => (4, 0, 0),
                    Input::Resync => (4, 0, 1),
                    Input::Pause => (5, 0, 0),
                    Input::Resume(pause) => (6, 0, pause.as_nanos()),
                    Input::Stop => (7, 0, 0),
                    Input::StartPaused => (10, 0, 0),
                    Input::Hold(event, key) => (12, event, key),
                    Input::Check(event) => (13, event, 0),
                    Input::Forget => (14, 0, 0),
                    Input::Set(event) => (15, event, 0),
                };
                (tag, event, time.as_nanos(), argument)
            }
            Content::OverCapacity(event, key, time) => (8, event, time.as_nanos(), key),
            Content::Checkpoint(offset, [first, second]) => (9, offset, first, second),
            Content::Data(offset, [first, second]) => (11, offset, first, second),
        };
        let [monitor_low, monitor_high] = self.monitor.to_le_bytes().map(u64::from);
        let low = tag | u64::from(self.marks & 0xf) << 4 | monitor_low << 8 | u64::from(number) << 16;
        [low | u64::from(self.slot) << 32 | monitor_high << 56, first, second]
    }

    /// The entry in three words, if they hold one.
    pub fn unpack([head, first, second]: Packed) -> Option<Self> {
        let (number, time) = ((head >> 16) as u16, Instant::from_nanos(first));
        let step = |input| Content::Step(input, time);
        let content = match head & 0xf {
            1 => step(Input::Event(number)),
            2 => step(Input::Keyed(number, second)),
            3 => step(Input::Tick),
            4 => step(if second == 0 { Input::Start } else { Input::Resync }),
            5 => step(Input::Pause),
            6 => step(Input::Resume(Duration::from_nanos(second))),
            7 => step(Input::Stop),
            8 => Content::OverCapacity(number, second, time),
            9 => Content::Checkpoint(number, [first, second]),
            10 => step(Input::StartPaused),
            11 => Content::Data(number, [first, second]),
            12 => step(Input::Hold(number, second)),
            13 => step(Input::Check(number)),
            14 => step(Input::Forget),
            15 => step(Input::Set(number)),
            _ => return None,
        };
        let monitor = u16::from_le_bytes([(head >> 8) as u8, (head >> 56) as u8]);
        Some(Self { monitor, slot: (head >> 32) as u32 & 0xff_ffff, content, marks: head as u8 >> 4 })
    }
}

/// The most entries that one step takes: a checkpoint, its data and itself.
pub fn most_entries(program: &Program<'_>) -> usize {
    let data = if program.value_words() == 0 { 0 } else { 1 + MAX_FIELDS + 2 * program.value_words() };
    program.words().div_ceil(2) + data.div_ceil(2) + 1
}

/// The words that [`Content::Data`] keeps of a step, given its instance afterwards.
pub fn data_words<'a>(data: &Data<'a>, after: InstanceRef<'a, '_>) -> impl Iterator<Item = u64> {
    let fields = data.fields.iter().copied().take((u64::BITS - data.present.leading_zeros()) as usize);
    let oldest = after.program().rings().map(move |ring| get(after.values(), ring.word + Ring::OLDEST));
    [data.present].into_iter().chain(fields).chain(oldest).chain(data.inherited.iter().copied())
}

/// Has `step` repeat a step with the data in `words`, and gives each window the sample that leaves it next.
pub fn with_data<'t>(
    words: &[u64],
    mut instance: InstanceMut<'_, 't>,
    step: impl FnOnce(InstanceMut<'_, 't>, &Data<'_>),
) {
    let (program, (&present, rest)) = (instance.program(), words.split_first().unwrap_or((&0, &[])));
    let (fields, rest) =
        rest.split_at_checked((u64::BITS - present.leading_zeros()) as usize).unwrap_or_default();
    let (oldest, inherited) = rest.split_at_checked(program.rings().count()).unwrap_or_default();
    step(program.instance(instance.words_mut()), &Data { fields, present, inherited, samples: &[] });
    program
        .rings()
        .zip(oldest)
        .for_each(|(ring, &sample)| set(instance.values_mut(), ring.word + Ring::OLDEST, sample));
}

/// What a recording says about itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// What the monitors did after a violation.
    pub recovery: Recovery,
    /// It holds every violation from this instant on. Unless the ring has wrapped, that is zero.
    pub from: Instant,
    /// Silence is known up to and including this instant.
    pub until: Instant,
    /// The Unix time of instant zero in nanoseconds, as of the saving, if the clock was a real one.
    pub epoch: Option<i64>,
}

impl Header {
    /// Writes a whole recording through `write`.
    pub fn write(self, table: &[u8], entries: &[Entry], mut write: impl FnMut(&[u8])) {
        let lengths = table.len() as u64 | u64::from(self.recovery == Recovery::Restart) << 32;
        let label = u64::from(u32::from_le_bytes(MAGIC)) | u64::from(VERSION) << 32;
        let (from, until, epoch) =
            (self.from.as_nanos(), self.until.as_nanos(), self.epoch.unwrap_or(0) as u64);
        sealed([label, lengths, from, until, entries.len() as u64, epoch], &mut write);
        write(table);
        entries.iter().for_each(|entry| sealed(entry.pack(), &mut write));
    }
}

fn sealed<const N: usize>(words: [u64; N], write: &mut impl FnMut(&[u8])) {
    let bytes = words.map(u64::to_le_bytes);
    write(bytes.as_flattened());
    write(&checksum(bytes.as_flattened()).to_le_bytes());
}

/// The words of `bytes`, if they match the checksum that follows them.
fn unsealed<const N: usize>(bytes: &[u8]) -> Option<[u64; N]> {
    let words: &[[u8; 8]; N] = bytes.as_chunks().0.first_chunk()?;
    (read_u32(bytes, 8 * N)? == checksum(words.as_flattened())).then(|| words.map(u64::from_le_bytes))
}

/// A recording, borrowed from its bytes. It may have been cut short.
#[derive(Clone, Copy, Debug)]
pub struct Recording<'r> {
    /// What it says about itself.
    pub header: Header,
    /// The table that was running, not yet validated.
    pub table: &'r [u8],
    /// How many entries it had when it was written.
    pub written: u64,
    entries: &'r [[u8; ENTRY_BYTES]],
}

impl<'r> Recording<'r> {
    /// Reads the header, and finds the table and the whole entries.
    pub fn from_bytes(bytes: &'r [u8]) -> Result<Self, RecordingError> {
        if !bytes.starts_with(&MAGIC) {
            return Err(RecordingError::NotARecording);
        }
        let is_short = match read_u32(bytes, MAGIC.len()) {
            Some(found) if !(1..=VERSION).contains(&found) => return Err(RecordingError::Version(found)),
            version => version < Some(3),
        };
        let length = HEADER_BYTES - if is_short { 8 } else { 0 };
        let (header, rest) = bytes.split_at_checked(length).ok_or(RecordingError::Cut)?;
        let words = match is_short {
            true => unsealed(header).map(|[a, b, c, d, e]| [a, b, c, d, e, 0]),
            false => unsealed(header),
        };
        let [_, lengths, from, until, written, epoch] = words.ok_or(RecordingError::Header)?;
        let recovery = if lengths >> 32 == 0 { Recovery::Latch } else { Recovery::Restart };
        let (table, rest) = rest.split_at_checked(lengths as u32 as usize).ok_or(RecordingError::Cut)?;
        if rest.len() as u64 > written.saturating_mul(ENTRY_BYTES as u64) {
            return Err(RecordingError::TooLong);
        }
        let (from, until) = (Instant::from_nanos(from), Instant::from_nanos(until));
        let header = Header { recovery, from, until, epoch: (epoch != 0).then_some(epoch as i64) };
        Ok(Self { header, table, written, entries: rest.as_chunks().0 })
    }

    /// The whole entries, in order.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = Result<Entry, RecordingError>> + use<'r> {
        let entry = |(index, bytes): (usize, &[u8; ENTRY_BYTES])| {
            unsealed(bytes).and_then(Entry::unpack).ok_or(RecordingError::Entry(index))
        };
        self.entries.iter().enumerate().map(entry)
    }
}

/// Why some bytes cannot be replayed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RecordingError {
    /// They do not begin with a recording's label.
    NotARecording,
    /// They have this format, which is not one that this release knows.
    Version(u32),
    /// They end before the first entry.
    Cut,
    /// They go on after the last entry.
    TooLong,
    /// The header does not match its checksum.
    Header,
    /// The entry at this position does not match its checksum, or does not fit the table.
    Entry(usize),
}

impl fmt::Display for RecordingError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotARecording => f.write_str("not an rtrv recording: its label is missing"),
            Self::Version(found) => write!(
                f,
                "the recording has format version {found}, and this rtrv reads up to version {VERSION}: upgrade rtrv"
            ),
            Self::Cut => f.write_str("the recording is cut short before its first record"),
            Self::TooLong => f.write_str("the recording is damaged: it goes on after its last record"),
            Self::Header => f.write_str("the recording is damaged: its header does not match its checksum"),
            Self::Entry(index) => write!(f, "the recording is damaged at record {index}"),
        }
    }
}

impl core::error::Error for RecordingError {}
