//! Finds a trace's format from its first lines. It stops at the first line that tells.

use std::io::BufRead;

use crate::excerpt::excerpt;
use crate::read::error::ReadError;
use crate::read::lines::Lines;
use crate::read::tables::csv::{Header, is_comment, stated_delimiter};
use crate::read::tables::json;
use crate::read::tracers;
use crate::{Format, Mapping, ReadOptions};

/// How many lines that are no comments may stand above the first that tells the format.
pub(crate) const MAX_TITLE_LINES: u64 = 100;

pub(crate) enum Start {
    /// The lines go on after the header.
    Table(Header),
    /// The lines go on with the format's first.
    Other(Format),
}

/// Also returns a note on the lines that it passed over.
pub(crate) fn recognise(
    lines: &mut Lines<impl BufRead>,
    options: &ReadOptions,
) -> Result<(Start, Option<String>), ReadError> {
    let is_open = match options.format {
        None if options.mapping.as_ref().is_some_and(Mapping::has_pattern) => {
            return Ok((Start::Other(Format::Log), None));
        }
        None => true,
        Some(Format::Table) => false,
        Some(format) => return Ok((Start::Other(format), None)),
    };
    let (mut titles, mut first, mut stated) = (0, None::<(u64, String)>, None);
    let is_mapped = options.mapping.is_some();
    while titles <= MAX_TITLE_LINES {
        lines.mark();
        if !advance(lines)? {
            break;
        }
        let line = lines.line();
        let format = if json::is_object(line) { Some(Format::JsonLines) } else { tracers::recognise(line) };
        let start = if let Some(format) = format.filter(|_| is_open) {
            lines.rewind();
            Start::Other(format)
        } else if json::is_array(line) {
            return Err(ReadError::new(lines.number(), json::ARRAY));
        } else if let Some(header) =
            header(line, stated, is_mapped, !is_open).or_else(|| of_samples(line, stated, options))
        {
            lines.unmark();
            Start::Table(header)
        } else {
            stated = stated_delimiter(line).or(stated);
            if !is_comment(line) && stated_delimiter(line).is_none() && line.contains(char::is_alphanumeric) {
                titles += 1;
                first.get_or_insert_with(|| (lines.number(), excerpt(line).into()));
            }
            continue;
        };
        let note = |(number, text)| {
            format!("lines skipped as a title: {titles}, the first being `{text}` on line {number}")
        };
        return Ok((start, first.map(note)));
    }
    Err(match first {
        None => ReadError::new(1, "the trace is empty: expected a header such as `time_ns,event`"),
        Some((number, text)) => ReadError::new(
            number,
            format!(
                "expected a header that names a time and an event, such as `time_ms,event`, or a line of a known \
                 tracer, but found `{text}`: add a header, or describe the lines in a mapping"
            ),
        ),
    })
}

/// An array on a single line is usually too long, which is not what its owner needs to hear.
fn advance(lines: &mut Lines<impl BufRead>) -> Result<bool, ReadError> {
    lines.advance().map_err(|error| {
        if json::is_array(lines.unread()) { ReadError::new(error.line(), json::ARRAY) } else { error }
    })
}

/// The header of a table without an event column, whose rows are the spec's one event with fields.
fn of_samples(line: &str, stated: Option<char>, options: &ReadOptions) -> Option<Header> {
    options.schema.only_event()?;
    Header::parse(line.strip_prefix("# ").unwrap_or(line), stated, !is_comment(line))
}

fn header(line: &str, stated: Option<char>, is_mapped: bool, is_table: bool) -> Option<Header> {
    // NumPy and others write the header as a comment, but prose is never taken for a mapping's.
    let is_loose = is_mapped && !is_comment(line);
    let line = line.strip_prefix("# ").unwrap_or(line);
    Header::parse(line, stated, is_loose)
        .or_else(|| Header::splits(line, stated).find(|_| is_loose && is_table))
}
