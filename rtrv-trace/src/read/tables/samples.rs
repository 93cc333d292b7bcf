//! The rows of a table of samples, be it CSV, JSON Lines or aligned with spaces. Its header may change.

use std::io::BufRead;

use super::aligned::{Aligned, Line, is_time};
use super::cells::Cells;
use super::csv::{Csv, Header, is_comment, stated_delimiter};
use super::header::{Columns, position, words};
use super::json::{self, Json};
use super::rows::Rows;
use crate::ReadOptions;
use crate::excerpt::excerpt;
use crate::read::error::ReadError;
use crate::read::lines::Lines;
use crate::read::recognise::MAX_TITLE_LINES;
use crate::read::text::trim;
use crate::read::times;
use rtrv_core::Duration;

/// What a table does not say itself.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The unit of times that name none.
    pub time_unit: Option<Duration>,
    /// The column of times: by default, the one named as in a trace.
    pub time_column: Option<String>,
    /// The time between the samples of a table that has no times.
    pub spacing: Option<Duration>,
    /// The columns to read: by default, all that hold measured numbers.
    pub columns: Vec<String>,
}

impl Options {
    fn roles(&self, names: &Cells) -> Option<Columns> {
        match &self.time_column {
            _ if self.spacing.is_some() => Some(Columns::default()),
            Some(name) => Some(timed_by(names, position(&Vec::from_iter(names.iter()), name)?)),
            None => Some(Columns::find(names)).filter(|columns| columns.names_time),
        }
    }

    fn header(&self, line: &str, stated: Option<char>) -> Option<(Header, Columns)> {
        Header::splits(line.trim_start_matches(['#', ' ']), stated).find_map(|header| {
            let has_values = header.names.iter().any(|name| name.starts_with(|c: char| c.is_ascii_digit()));
            let columns = self.roles(&header.names).filter(|columns| columns.names_time || !has_values)?;
            Some((header, columns))
        })
    }

    fn expected(&self) -> String {
        let time = self.time_column.as_deref().map_or("a time".into(), |name| format!("`{name}`"));
        format!("expected a header that names {time} and some values, such as `time_s,rss_kb`")
    }

    fn no_header(&self, line: u64, text: &str) -> ReadError {
        let remedy = "add a header, name the time with --time-column, or give the spacing with --every";
        ReadError::new(line, format!("{}, but found `{}`: {remedy}", self.expected(), excerpt(text)))
    }
}

fn timed_by(names: &Cells, time: usize) -> Columns {
    let unit = words(names.get(time)).iter().rev().find_map(|word| times::unit(word));
    Columns { time: Some(time), unit, names_time: true, ..Columns::default() }
}

/// Whether a line can be a row: it has a time or its unit, where the header says.
fn is_row(line: &str, delimiter: char, columns: &Columns) -> bool {
    let mut cells = Cells::default();
    _ = cells.append(line, delimiter, false);
    let is_time = |cell: &str| {
        let cell = cell.trim_matches(['(', ')', '[', ']', '\'', '-', '+', '.', ',']);
        cell.starts_with(|c: char| c.is_ascii_digit())
            || times::unit(cell).is_some()
            || cell.matches(':').count() > 1
    };
    !is_comment(line) && columns.time.map_or(cells.iter().any(is_time), |time| is_time(cells.get(time)))
}

enum Syntax {
    Csv(Csv),
    Json(Json),
    Aligned(Aligned),
}

pub(super) struct Samples<'a, R> {
    lines: Lines<R>,
    options: &'a Options,
    syntax: Syntax,
    /// The current row, and its header.
    pub rows: Rows,
    /// The line of the first header.
    pub header_line: u64,
    notes: Vec<String>,
}

impl<'a, R: BufRead> Samples<'a, R> {
    pub(super) fn open(input: R, options: &'a Options) -> Result<Self, ReadError> {
        let rows = Rows::new(&ReadOptions { time_unit: options.time_unit, ..ReadOptions::default() });
        let (lines, syntax) = (Lines::new(input), Syntax::Aligned(Aligned::default()));
        let mut samples = Self { lines, options, syntax, rows, header_line: 1, notes: Vec::new() };
        samples.recognise()?;
        Ok(samples)
    }

    /// Moves past a CSV header, which is the last line to name a time above the first row: a title may name one too.
    fn recognise(&mut self) -> Result<(), ReadError> {
        let (mut found, mut stated, mut titles) = (None::<(Header, Columns)>, None, Vec::new());
        let (mut first_row, lines) = (None, &mut self.lines);
        lines.mark();
        while first_row.is_none() && titles.len() as u64 <= MAX_TITLE_LINES && lines.advance()? {
            let line = lines.line();
            if found.as_ref().is_some_and(|(header, columns)| is_row(line, header.delimiter, columns)) {
                first_row = Some(lines.number());
                continue;
            }
            if json::is_object(line) || json::is_array(line) {
                self.syntax = Syntax::Json(Json::default());
                lines.rewind();
                return Ok(());
            }
            stated = stated_delimiter(line).or(stated);
            let has_plain_header =
                found.is_some() && titles.iter().any(|&(title, _)| title == self.header_line);
            if let Some(header) =
                self.options.header(line, stated).filter(|_| !(has_plain_header && is_comment(line)))
            {
                (found, self.header_line) = (Some(header), lines.number());
            }
            if !is_comment(line) && stated_delimiter(line).is_none() && line.contains(char::is_alphanumeric) {
                titles.push((lines.number(), line.to_owned()));
            }
        }
        lines.rewind();
        let Some((header, columns)) = found else {
            let Some((number, text)) = titles.first() else {
                return Err(ReadError::new(1, format!("the file is empty: {}", self.options.expected())));
            };
            let mut aligned = Aligned::default();
            let has_row = |(_, line): &(u64, String)| {
                !matches!(aligned.read(line, &mut Cells::default()), Ok(Line::Other))
            };
            // The header of `pidstat -h` is a comment, and so is none of the titles.
            let is_aligned = text.starts_with("Linux ")
                || titles.iter().any(has_row)
                || is_time(text.split(' ').next().unwrap_or_default());
            return if is_aligned { Ok(()) } else { Err(self.options.no_header(*number, text)) };
        };
        // Without any row, what follows the header is read as rows, to say what is wrong with them.
        let first_row = first_row.unwrap_or(self.header_line + 1);
        while lines.number() + 1 < first_row && lines.advance_one()? {}
        titles.retain(|&(title, _)| title != self.header_line && title < first_row);
        if let Some((number, text)) = titles.first() {
            let (count, text) = (titles.len(), excerpt(text));
            self.notes.push(format!(
                "lines skipped as a title: {count}, the first being `{text}` on line {number}"
            ));
        }
        self.syntax = Syntax::Csv(Csv { delimiter: header.delimiter, assumption: None });
        set_header(&mut self.rows, &header.names, columns)
            .map_err(|fault| ReadError::new(self.header_line, fault))
    }

    /// Reads the next row into `self.rows`. Returns its line, or `None` at the end.
    pub(super) fn next(&mut self) -> Result<Option<u64>, ReadError> {
        let Self { lines, options, rows, .. } = self;
        loop {
            lines.mark();
            if !lines.advance()? {
                return Ok(None);
            }
            let (line, number) = (lines.line(), lines.number());
            let fault = |message| ReadError::new(number, message);
            let no_header =
                |names: &Cells| options.no_header(number, &Vec::from_iter(names.iter()).join(" "));
            match &mut self.syntax {
                // `sadf` marks a reboot with a row, and prints a header for each kind of activity.
                Syntax::Csv(_) if line.contains("LINUX-RESTART") => {}
                Syntax::Csv(csv) => {
                    let may_be_header = !is_row(line, csv.delimiter, &rows.columns);
                    let header = may_be_header.then(|| options.header(line, Some(csv.delimiter))).flatten();
                    let is_alike = |(header, _): &(Header, _)| {
                        !is_comment(line) || header.names.get(0) == rows.names.get(0)
                    };
                    let Some((header, columns)) = header.filter(is_alike) else {
                        lines.rewind();
                        return csv.next(lines, rows);
                    };
                    if header.names != rows.names {
                        csv.delimiter = header.delimiter;
                        set_header(rows, &header.names, columns).map_err(fault)?;
                    }
                }
                Syntax::Json(_) if is_comment(line) => {}
                Syntax::Json(json) => {
                    let names = json.flatten(trim(line), &mut rows.cells).map_err(fault)?;
                    if *names != rows.names {
                        set_header(rows, names, options.roles(names).ok_or_else(|| no_header(names))?)
                            .map_err(fault)?;
                    }
                    rows.mark = Some(times::decimal::Mark::Point);
                    return Ok(Some(number));
                }
                Syntax::Aligned(aligned) => match aligned.read(line, &mut rows.cells).map_err(fault)? {
                    Line::Other => {}
                    Line::Row => return Ok(Some(number)),
                    Line::FirstRow => {
                        let columns = aligned_roles(aligned, &rows.cells, options);
                        set_header(rows, &aligned.names, columns.ok_or_else(|| no_header(&aligned.names))?)
                            .map_err(fault)?;
                        if is_time(rows.cell(rows.columns.time))
                            || rows.names.get(rows.columns.time.unwrap_or(0)) == "ELAPSED"
                        {
                            rows.default_unit = Some(Duration::from_secs(1));
                        }
                        return Ok(Some(number));
                    }
                },
            }
        }
    }

    /// The delimiter, and whether a decimal mark had to be assumed.
    pub(super) fn punctuation(&self) -> (char, bool) {
        match &self.syntax {
            Syntax::Csv(csv) => (csv.delimiter, csv.assumption.is_some()),
            _ => (',', false),
        }
    }

    /// What was skipped or assumed.
    pub(super) fn into_notes(self) -> Vec<String> {
        let assumption = if let Syntax::Csv(csv) = self.syntax { csv.assumption } else { None };
        self.notes.into_iter().chain(self.rows.notes()).chain(assumption).collect()
    }
}

fn set_header(rows: &mut Rows, names: &Cells, columns: Columns) -> Result<(), String> {
    if let Some(doubt) = columns.doubt.as_ref().filter(|_| columns.time.is_none()) {
        return Err(format!("{doubt}, or give --time-column"));
    }
    // `sadf -U` counts in seconds.
    if names.iter().take(3).eq(["hostname", "interval", "timestamp"]) {
        rows.default_unit = Some(Duration::from_secs(1));
    }
    rows.set_columns(names, columns)
}

/// The `TIME` of `ps` is the CPU time, and `vmstat -t` names its column of dates after the zone.
fn aligned_roles(aligned: &Aligned, row: &Cells, options: &Options) -> Option<Columns> {
    let names = &aligned.names;
    if options.time_column.is_some() || options.spacing.is_some() {
        return options.roles(names);
    }
    if aligned.is_stamped {
        return Some(timed_by(names, 0));
    }
    let mut others = Cells::default();
    names
        .iter()
        .enumerate()
        .for_each(|(column, name)| others.push(if column > 0 && name == "TIME" { "cpu" } else { name }));
    let is_date = |cell: &str| cell.contains('-') && is_time(cell);
    options.roles(&others).or_else(|| Some(timed_by(names, row.iter().position(is_date)?)))
}
