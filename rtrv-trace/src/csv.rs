//! The CSV form of a trace: `time_ns,event` and an optional `key`.

use std::io::BufRead;
use std::num::IntErrorKind;

use rtrv_core::Instant;

use crate::Event;
use crate::error::{Cause, ReadError, excerpt};
use crate::lines::Lines;

const COLUMNS: [&str; 3] = ["time_ns", "event", "key"];

/// Reads a CSV trace one row at a time.
///
/// A byte order mark, CRLF, blank lines, and spaces or quotation marks around cells make no difference.
///
/// ```
/// let mut trace = rtrv_trace::CsvReader::new("time_ns,event\n12000000,accept\n".as_bytes())?;
/// assert_eq!(trace.next_event()?.map(|event| event.name), Some("accept"));
/// assert_eq!(trace.next_event()?, None);
/// # Ok::<(), rtrv_trace::ReadError>(())
/// ```
pub struct CsvReader<R> {
    lines: Lines<R>,
    columns: usize,
}

impl<R: BufRead> CsvReader<R> {
    /// Reads the header.
    pub fn new(input: R) -> Result<Self, ReadError> {
        let mut lines = Lines::new(input);
        let (number, header) = lines.next()?.ok_or(Cause::NoHeader.at(1))?;
        let columns = columns(header).ok_or_else(|| Cause::Header(excerpt(header).into()).at(number))?;
        Ok(Self { lines, columns })
    }

    /// The next event, or `None` at the end.
    pub fn next_event(&mut self) -> Result<Option<Event<'_>>, ReadError> {
        let Some((number, row)) = self.lines.next()? else { return Ok(None) };
        event(row, self.columns).map(Some).map_err(|cause| cause.at(number))
    }

    /// The line that the last event came from, counted from 1.
    pub fn line(&self) -> u64 {
        self.lines.number()
    }
}

/// How many columns a valid header has.
fn columns(header: &str) -> Option<usize> {
    let names = cells(header, COLUMNS.len()).ok()?;
    let count = if names[2].is_empty() { 2 } else { 3 };
    names.iter().zip(&COLUMNS[..count]).all(|(found, name)| found.eq_ignore_ascii_case(name)).then_some(count)
}

fn event(row: &str, columns: usize) -> Result<Event<'_>, Cause> {
    let [time_cell, name, key] = cells(row, columns)?;
    let time = time(time_cell)?;
    if name.is_empty() {
        return Err(Cause::NoEvent);
    }
    let key =
        (!key.is_empty()).then(|| key.parse().map_err(|_| Cause::Key(excerpt(key).into()))).transpose()?;
    Ok(Event { time, name, key })
}

fn time(cell: &str) -> Result<Instant, Cause> {
    match cell.parse::<i64>().map(u64::try_from).map_err(|error| *error.kind()) {
        Ok(Ok(nanos)) => Ok(Instant::from_nanos(nanos)),
        Ok(Err(_)) | Err(IntErrorKind::NegOverflow) => Err(Cause::NegativeTime(excerpt(cell).into())),
        Err(IntErrorKind::PosOverflow) => Err(Cause::LargeTime(excerpt(cell).into())),
        Err(_) => Err(Cause::Time(excerpt(cell).into())),
    }
}

/// The first `columns` cells, where missing ones are empty. Any beyond them must be empty.
fn cells(row: &str, columns: usize) -> Result<[&str; 3], Cause> {
    let (mut cells, mut rest, mut column) = ([""; 3], Some(row), 0);
    while let Some(text) = rest {
        let cell;
        (cell, rest) = first_cell(text)?;
        if column < columns {
            cells[column] = cell;
        } else if !cell.is_empty() {
            return Err(Cause::ExtraCells(columns));
        }
        column += 1;
    }
    Ok(cells)
}

/// Splits off one cell. The rest is `None` if no comma follows it.
fn first_cell(text: &str) -> Result<(&str, Option<&str>), Cause> {
    let mut quotes = 0;
    let comma = text.bytes().position(|byte| {
        quotes += usize::from(byte == b'"');
        byte == b',' && quotes % 2 == 0
    });
    let (cell, rest) = comma.map_or((text, None), |comma| (&text[..comma], Some(&text[comma + 1..])));
    if quotes == 0 {
        return Ok((cell.trim(), rest));
    }
    let inner = cell.trim().strip_prefix('"').and_then(|cell| cell.strip_suffix('"'));
    inner.filter(|_| quotes % 2 == 0).map(|inner| (inner.trim(), rest)).ok_or(Cause::Quote)
}
