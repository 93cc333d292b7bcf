//! One reader for every format.

use std::io::BufRead;

use rtrv_core::Duration;

use super::ahead::Ahead;
use super::binary::{self, Binary};
use super::error::ReadError;
use super::textual::Text;
use super::translator::Translator;
use crate::{Discovered, Event, Format, Item, Notation, ReadOptions};

#[expect(
    clippy::large_enum_variant,
    reason = "there is one for a trace, and a box would slow a table's plain rows"
)]
enum Reader<R> {
    Text(Text<R>),
    Binary(Binary<R>),
    Ahead(Ahead),
}

/// Reads a trace of any [`Format`], one item at a time.
///
/// ```
/// use rtrv_trace::{Item, ReadOptions, Trace};
///
/// let mut trace = Trace::new("Event;Time (ms)\naccept;16,5\n".as_bytes(), &ReadOptions::default())?;
/// let Some(Item::Event(event)) = trace.next_item()? else { panic!() };
/// assert_eq!((event.name, event.time.as_nanos()), ("accept", 16_500_000));
/// assert_eq!(trace.next_item()?, None);
/// # Ok::<(), rtrv_trace::ReadError>(())
/// ```
pub struct Trace<R> {
    format: Format,
    reader: Reader<R>,
    translator: Translator,
    taken: usize,
    line: u64,
}

impl<R: BufRead> Trace<R> {
    /// Reads as far as it takes to know the format. A binary file is read from [`ReadOptions::path`], if there is one.
    pub fn new(mut input: R, options: &ReadOptions) -> Result<Self, ReadError> {
        let translator = Translator::new(options);
        // Fields that are still being discovered cannot be shared with another thread.
        let path = options
            .path
            .as_ref()
            .filter(|path| (path.is_file() || path.is_dir()) && !options.schema.is_open());
        let (reader, format) = match (binary::recognise(&mut input, options)?, path) {
            (Some(format), Some(path)) => (Reader::Ahead(Ahead::new(path, format, options)?), format),
            (Some(format), None) => {
                (Reader::Binary(Binary::new(input, format, options, &translator)?), format)
            }
            (None, _) => Text::new(input, options).map(|(text, format)| (Reader::Text(text), format))?,
        };
        if !options.dbc.is_empty() && !format.is_can() {
            return Err(ReadError::new(
                0,
                format!("a DBC file is for a CAN log, and this is read as {format}"),
            ));
        }
        let line = if let Reader::Text(text) = &reader { text.lines.number() } else { 0 };
        Ok(Self { format, reader, translator, taken: 0, line })
    }

    /// Like [`Self::new`], for an input that gives only whole lines and has no end yet.
    pub(crate) fn growing(mut input: R, options: &ReadOptions) -> Result<Self, ReadError> {
        match binary::recognise(&mut input, options)? {
            Some(format) => Err(ReadError::new(
                0,
                format!("only text can be followed: check this {format} once it is written"),
            )),
            None => Self::new(input, options),
        }
    }

    /// The next item, or `None` at the end.
    #[inline(always)]
    pub fn next_item(&mut self) -> Result<Option<Item<'_>>, ReadError> {
        Ok(self.next_with_line()?.map(|(item, _)| item))
    }

    #[inline(always)]
    pub(crate) fn next_with_line(&mut self) -> Result<Option<(Item<'_>, u64)>, ReadError> {
        let plain = match &self.reader {
            Reader::Text(Text { layout: Some(layout), lines, .. })
                if self.taken == self.translator.batch.len() =>
            {
                layout.row(lines.unread().as_bytes())
            }
            _ => None,
        };
        let Some(row) = plain else {
            // Made anew from its fields: passed on whole, it would force every plain row through memory too.
            return Ok(match self.next_of_any_shape()? {
                Some((Item::Event(Event { time, name, key, values }), line)) => {
                    Some((Item::Event(Event { time, name, key, values }), line))
                }
                Some((Item::Lost(count), line)) => Some((Item::Lost(count), line)),
                None => None,
            });
        };
        let Reader::Text(Text { lines, .. }) = &mut self.reader else { return Ok(None) };
        self.line = lines.number() + 1;
        Ok(Some((Item::Event(Event::new(row.time, lines.take(row.length, row.name), row.key)), self.line)))
    }

    /// The line that the last item came from, counted from 1. In a binary file, the messages are counted.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// The format that was given or recognised.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The number and text of the first line so far that looks like an event, and could not be read.
    pub fn unread_event(&self) -> Option<(u64, &str)> {
        let Reader::Text(text) = &self.reader else { return None };
        text.unread()?.event.as_ref().map(|(line, text)| (*line, text.as_str()))
    }

    /// Why the trace so far lacks a field that a monitor reads, although its event has come.
    pub fn missing_field(&self) -> Option<String> {
        let Reader::Ahead(ahead) = &self.reader else { return self.translator.batch.schema.missing() };
        ahead.ending.as_ref()?.missing_field.clone()
    }

    /// Under [`Schema::everything`](crate::Schema::everything), the fields that `event` has had so far. Its values
    /// come in this order, and may end before those that were found later.
    pub fn fields(&self, event: &str) -> &[Discovered] {
        self.translator.batch.schema.discovered(event)
    }

    /// Whether a mapping makes its events.
    pub fn is_mapped(&self) -> bool {
        self.translator.mapping.is_some()
    }

    /// How the trace writes its keys and times.
    pub fn notation(&self) -> &Notation {
        &self.translator.batch.notation
    }

    /// What is added to all times, since the first is negative. It waits for the first item.
    pub fn shift(&mut self) -> Result<Duration, ReadError> {
        self.fill()?;
        Ok(Duration::from_nanos(self.translator.batch.style.shift))
    }

    /// What was skipped or assumed so far, for the user to read.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = match &self.reader {
            Reader::Text(text) => text.notes(),
            Reader::Binary(binary) => binary.notes(),
            Reader::Ahead(ahead) => {
                return ahead.ending.as_ref().map(|ending| ending.notes.clone()).unwrap_or_default();
            }
        };
        notes.extend(self.translator.notes());
        notes
    }

    #[inline(never)]
    fn next_of_any_shape(&mut self) -> Result<Option<(Item<'_>, u64)>, ReadError> {
        if !self.fill()? {
            return Ok(None);
        }
        if let Reader::Ahead(ahead) = &self.reader {
            self.line = ahead.lines[self.taken];
        }
        self.taken += 1;
        Ok(Some((self.translator.batch.get(self.taken - 1), self.line)))
    }

    /// Reads until there is an item to take. Returns false at the end.
    #[inline(always)]
    fn fill(&mut self) -> Result<bool, ReadError> {
        let translator = &mut self.translator;
        while self.taken == translator.batch.len() {
            translator.batch.clear();
            self.taken = 0;
            let line = match &mut self.reader {
                Reader::Text(text) => text.next(translator),
                Reader::Binary(binary) => binary.next(translator),
                Reader::Ahead(ahead) => Ok(ahead.fetch(&mut translator.batch)?.then_some(self.line)),
            };
            let Some(line) = line? else { return Ok(false) };
            self.line = line;
        }
        Ok(true)
    }
}
