//! Finds a trace's format from its first lines. It stops at the first line that tells.

use std::io::BufRead;

use crate::excerpt::excerpt;
use crate::read::can;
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
    /// They go on with the text of ftrace that a systrace page holds.
    Page,
}

impl Start {
    pub(crate) const PAGE_MARK: &str = "# tracer: ";

    pub(crate) fn format(&self) -> Format {
        match self {
            Self::Table(_) => Format::Table,
            Self::Other(format) => *format,
            Self::Page => Format::Ftrace,
        }
    }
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
        match lines.advance() {
            Ok(true) => {}
            Ok(false) => break,
            // JSON on a single line is usually too long for one.
            Err(_) if is_open && is_json(lines.unread()) => {
                lines.rewind();
                return Ok((Start::Other(Format::JsonLines), None));
            }
            Err(error) => return Err(error),
        }
        let line = lines.line();
        let format = is_json(line).then_some(Format::JsonLines);
        let format = format.or_else(|| can::log::recognise(line)).or_else(|| tracers::recognise(line));
        let start = if let Some(format) = format.filter(|_| is_open) {
            lines.rewind();
            Start::Other(format)
        } else if is_open && titles == 0 && is_page(line) {
            lines.unmark();
            let cause = "this web page holds no trace: of those, only systrace's are read";
            return if lines.skip_to_line(Start::PAGE_MARK)? {
                Ok((Start::Page, None))
            } else {
                Err(ReadError::new(1, cause))
            };
        } else if let Some(header) = header(line, stated, is_mapped, !is_open)
            .or_else(|| of_samples(line, stated, options))
            .or_else(|| timed_by_mapping(line, stated, options))
        {
            lines.unmark();
            Start::Table(header)
        } else {
            stated = stated_delimiter(line).or(stated);
            let is_known = is_comment(line) || stated_delimiter(line).is_some() || can::asc::is_date(line);
            if !is_known && line.contains(char::is_alphanumeric) {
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
        Some((number, text)) if is_mapped => ReadError::new(
            number,
            format!(
                "expected a header that names a time, or a line of a known tracer, but found `{text}`: in the mapping, \
                 name the column of times with `time FIELD`, or describe the lines with a `pattern`"
            ),
        ),
        Some((number, text)) => ReadError::new(
            number,
            format!(
                "expected a header that names a time and an event, such as `time_ms,event`, or a line of a known \
                 tracer, but found `{text}`: add a header, or describe the lines in a mapping"
            ),
        ),
    })
}

fn is_json(text: &str) -> bool {
    json::is_object(text) || json::is_array(text)
}

fn is_page(line: &str) -> bool {
    let start = line.trim_start().as_bytes();
    ["<!doctype html", "<html"]
        .iter()
        .any(|tag| start.get(..tag.len()).is_some_and(|own| own.eq_ignore_ascii_case(tag.as_bytes())))
}

/// The header of a table whose column of times only the mapping names.
fn timed_by_mapping(line: &str, stated: Option<char>, options: &ReadOptions) -> Option<Header> {
    let mapping = options.mapping.as_ref()?;
    Header::splits(line, stated).find(|header| header.names.iter().any(|name| mapping.is_timed_by(name)))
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
