//! The formats that are text.

use std::io::BufRead;

use super::can::log::CanLog;
use super::error::ReadError;
use super::lines::Lines;
use super::recognise::{Start, recognise};
use super::tables::csv::Csv;
use super::tables::json::Json;
use super::tables::plain::Layout;
use super::tables::rows::Rows;
use super::tracers::Tracer;
use super::translator::Translator;
use super::unread::Unread;
use crate::{Format, ReadOptions};

enum Reader {
    Csv(Csv, Box<Rows>),
    Json(Json, Box<Rows>),
    Tracer(Box<Tracer>),
    Can(Box<CanLog>),
}

pub(super) struct Text<R> {
    pub lines: Lines<R>,
    /// There is one once a table's rows can take the fast way.
    pub layout: Option<Layout>,
    reader: Reader,
    /// The trace stands inside a web page.
    is_embedded: bool,
    title_note: Option<String>,
}

impl<R: BufRead> Text<R> {
    pub(super) fn new(input: R, options: &ReadOptions) -> Result<(Self, Format), ReadError> {
        let (mut lines, mut rows) = (Lines::new(input), Box::new(Rows::new(options)));
        let (start, title_note) = recognise(&mut lines, options)?;
        let (line, is_embedded) = (lines.number(), matches!(start, Start::Page));
        let format = start.format();
        if format != Format::Log
            && options.mapping.as_ref().is_some_and(|mapping| mapping.has_pattern())
            && !format.is_table()
        {
            let cause = format!("the mapping has a `pattern`, which is for a plain log and not for {format}");
            return Err(ReadError::new(line + 1, cause));
        }
        let reader = match start {
            Start::Table(header) => {
                rows.has_header = true;
                rows.set_names(&header.names).map_err(|fault| ReadError::new(line, fault))?;
                Reader::Csv(Csv { delimiter: header.delimiter, assumption: None }, rows)
            }
            Start::Other(Format::JsonLines) => Reader::Json(Json::new(&mut lines)?, rows),
            _ if format.is_can() => Reader::Can(Box::new(CanLog::new(format, options))),
            _ => Reader::Tracer(Box::new(
                Tracer::new(format, options).map_err(|fault| ReadError::new(line + 1, fault))?,
            )),
        };
        Ok((Self { lines, layout: None, reader, is_embedded, title_note }, format))
    }

    /// Reads one line or row, and returns its number, or `None` at the end.
    pub(super) fn next(&mut self, translator: &mut Translator) -> Result<Option<u64>, ReadError> {
        let lines = &mut self.lines;
        let (line, rows, delimiter) = match &mut self.reader {
            Reader::Csv(csv, rows) => (csv.next(lines, rows)?, rows, Some(csv.delimiter)),
            Reader::Json(json, rows) => (json.next(lines, rows)?, rows, None),
            Reader::Tracer(tracer) => {
                let mut goes_on = lines.advance()?;
                if goes_on && self.is_embedded && lines.line().trim() == "</script>" {
                    goes_on = lines.skip_to_line(Start::PAGE_MARK)? && lines.advance()?;
                }
                let line = (goes_on || tracer.is_waiting()).then(|| lines.number());
                let text = if goes_on { lines.line() } else { "" };
                return at(line, |line| tracer.parse(line, text, translator));
            }
            Reader::Can(log) => {
                let line = lines.advance()?.then(|| lines.number());
                return at(line, |line| log.parse(line, lines.line(), lines.is_unfinished(), translator));
            }
        };
        at(line, |line| {
            if rows.is_mapped {
                return rows.map(line, translator);
            }
            rows.push(line, &mut translator.batch)?;
            self.layout = delimiter
                .filter(|_| rows.schema.is_empty())
                .and_then(|delimiter| Layout::new(rows, delimiter));
            Ok(())
        })
    }

    pub(super) fn unread(&self) -> Option<&Unread> {
        match &self.reader {
            Reader::Tracer(tracer) => Some(&tracer.unread),
            Reader::Can(log) => Some(&log.unread),
            _ => None,
        }
    }

    pub(super) fn notes(&self) -> Vec<String> {
        let mut notes = Vec::from_iter(self.title_note.clone());
        match &self.reader {
            Reader::Csv(csv, rows) => notes.extend(rows.notes().chain(csv.assumption.clone())),
            Reader::Json(_, rows) => notes.extend(rows.notes()),
            Reader::Tracer(tracer) => notes.extend(tracer.notes()),
            Reader::Can(log) => notes.extend(log.notes()),
        }
        notes
    }
}

/// Reads the line, if there is one, and dates a fault by it.
fn at(line: Option<u64>, read: impl FnOnce(u64) -> Result<(), String>) -> Result<Option<u64>, ReadError> {
    line.map(|line| read(line).map(|()| line).map_err(|fault| ReadError::new(line, fault))).transpose()
}
