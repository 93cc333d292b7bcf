//! One reader for every format.

use std::io::BufRead;

use crate::read::batch::Batch;
use crate::read::error::ReadError;
use crate::read::lines::Lines;
use crate::read::recognise::{Start, recognise};
use crate::read::tables::csv::Csv;
use crate::read::tables::json::Json;
use crate::read::tables::plain::Layout;
use crate::read::tables::rows::Rows;
use crate::read::tracers::Tracer;
use crate::{Event, Format, Item, ReadOptions};

enum Reader {
    Csv(Csv),
    Json(Json),
    Tracer(Box<Tracer>),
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
    lines: Lines<R>,
    format: Format,
    reader: Reader,
    rows: Rows,
    layout: Option<Layout>,
    batch: Batch,
    taken: usize,
    line: u64,
    title_note: Option<String>,
}

impl<R: BufRead> Trace<R> {
    /// Reads as far as it takes to know the format.
    pub fn new(input: R, options: &ReadOptions) -> Result<Self, ReadError> {
        let (mut lines, mut rows) = (Lines::new(input), Rows::new(options));
        let (start, title_note) = recognise(&mut lines, options)?;
        let (line, mut batch) = (lines.number(), Batch::default());
        batch.schema = options.schema.clone();
        let (format, reader) = match start {
            Start::Table(header) => {
                rows.set_names(&header.names).map_err(|fault| ReadError::new(line, fault))?;
                (Format::Table, Reader::Csv(Csv { delimiter: header.delimiter, assumption: None }))
            }
            Start::Other(Format::JsonLines) => (Format::JsonLines, Reader::Json(Json::default())),
            Start::Other(format) => {
                let tracer = Tracer::new(format, options).map_err(|fault| ReadError::new(line + 1, fault))?;
                (format, Reader::Tracer(Box::new(tracer)))
            }
        };
        Ok(Self { lines, format, reader, rows, layout: None, batch, taken: 0, line, title_note })
    }

    /// The next item, or `None` at the end.
    #[inline(always)]
    pub fn next_item(&mut self) -> Result<Option<Item<'_>>, ReadError> {
        Ok(self.next_with_line()?.map(|(item, _)| item))
    }

    #[inline(always)]
    pub(crate) fn next_with_line(&mut self) -> Result<Option<(Item<'_>, u64)>, ReadError> {
        let plain = self.layout.as_ref().and_then(|layout| layout.row(self.lines.unread().as_bytes()));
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
        self.line = self.lines.number() + 1;
        Ok(Some((
            Item::Event(Event::new(row.time, self.lines.take(row.length, row.name), row.key)),
            self.line,
        )))
    }

    /// The line that the last item came from, counted from 1.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// The format that was given or recognised.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The number and text of the first line so far that looks like an event, and could not be read.
    pub fn unread_event(&self) -> Option<(u64, &str)> {
        let Reader::Tracer(tracer) = &self.reader else { return None };
        tracer.unread_event.as_ref().map(|(line, text)| (*line, text.as_str()))
    }

    /// Why the trace so far lacks a field that a monitor reads, although its event has come.
    pub fn missing_field(&self) -> Option<String> {
        self.batch.schema.missing()
    }

    /// What was skipped or assumed so far, for the user to read.
    pub fn notes(&self) -> Vec<String> {
        let mut notes: Vec<_> = self.title_note.iter().cloned().chain(self.rows.notes()).collect();
        let is_tracer = matches!(self.reader, Reader::Tracer(_));
        match &self.reader {
            Reader::Csv(csv) => notes.extend(csv.assumption.clone()),
            Reader::Json(_) => {}
            Reader::Tracer(tracer) => notes.extend(tracer.notes()),
        }
        notes.extend(
            self.rows.mapping.iter().filter(|_| !is_tracer).flat_map(|mapping| mapping.notes(&self.batch)),
        );
        notes
    }

    #[inline(never)]
    fn next_of_any_shape(&mut self) -> Result<Option<(Item<'_>, u64)>, ReadError> {
        while self.taken == self.batch.len() {
            self.batch.clear();
            self.taken = 0;
            let mut is_at_end = false;
            let line = match &mut self.reader {
                Reader::Csv(csv) => csv.next(&mut self.lines, &mut self.rows)?,
                Reader::Json(json) => json.next(&mut self.lines, &mut self.rows)?,
                Reader::Tracer(tracer) => {
                    is_at_end = !self.lines.advance()?;
                    (!is_at_end || tracer.is_waiting()).then(|| self.lines.number())
                }
            };
            let Some(line) = line else { return Ok(None) };
            self.line = line;
            let fault = |fault| ReadError::new(line, fault);
            if let Reader::Tracer(tracer) = &mut self.reader {
                tracer
                    .parse(line, if is_at_end { "" } else { self.lines.line() }, &mut self.batch)
                    .map_err(fault)?;
            } else if self.rows.mapping.is_some() {
                self.rows.map(line, &mut self.batch).map_err(fault)?;
            } else if !self.rows.schema.is_empty() {
                self.rows
                    .push(line, matches!(self.reader, Reader::Csv(_)), &mut self.batch)
                    .map_err(fault)?;
            } else {
                let (time, key) = self.rows.event(line).map_err(fault)?;
                if let Reader::Csv(csv) = &self.reader {
                    self.layout = Layout::new(&self.rows, csv.delimiter);
                }
                return Ok(Some((Item::Event(Event::new(time, self.rows.name(), key)), line)));
            }
        }
        self.taken += 1;
        Ok(Some((self.batch.get(self.taken - 1), self.line)))
    }
}
