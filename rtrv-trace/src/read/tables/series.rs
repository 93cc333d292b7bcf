//! A CSV table of a time and measured values, for `rtrv aging`.

use std::io::BufRead;

use rtrv_core::{Duration, Instant};

use super::cells::Cells;
use super::csv::{Csv, Header, is_comment, stated_delimiter};
use super::header::{Columns, words};
use super::json;
use super::numbers::Numbers;
use super::rows::Rows;
use crate::ReadOptions;
use crate::excerpt::excerpt;
use crate::read::error::ReadError;
use crate::read::lines::Lines;
use crate::read::recognise::MAX_TITLE_LINES;
use crate::read::times;

/// The most values that are held, over all columns.
pub const MAX_VALUES: usize = 10_000_000;

/// Columns of these names count or label the rows, and measure nothing.
const LABELS: [&str; 14] =
    ["", "id", "pid", "tid", "index", "idx", "i", "n", "no", "row", "seq", "sample", "iteration", "unnamed0"];

/// What a table does not say itself.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The unit of times that name none.
    pub time_unit: Option<Duration>,
    /// The column of times: by default, the one named as in a trace.
    pub time_column: Option<String>,
    /// The columns to read: by default, all that hold measured numbers.
    pub columns: Vec<String>,
}

/// One measured quantity.
pub struct Column {
    /// Its name in the header.
    pub name: String,
    /// The words of that name and of the cells' unit, in lower case.
    pub words: Vec<String>,
    /// One for each time, NaN where it is missing.
    pub values: Vec<f64>,
    /// What was skipped or assumed in it.
    pub notes: Vec<String>,
}

/// A whole table.
pub struct Table {
    /// In order.
    pub times: Vec<Instant>,
    /// In the order of the header.
    pub columns: Vec<Column>,
    /// What was skipped or assumed.
    pub notes: Vec<String>,
}

/// Where `wanted` is among `names`: to the letter, or else but for case, spaces and punctuation.
pub fn position(names: &[&str], wanted: &str) -> Option<usize> {
    let exact = names.iter().position(|&name| name == wanted);
    exact.or_else(|| names.iter().position(|name| words(name).concat() == words(wanted).concat()))
}

fn as_header(line: &str, stated: Option<char>, options: &Options) -> Option<(Header, Columns)> {
    Header::splits(line.trim_start_matches(['#', ' ']), stated).find_map(|header| {
        let mut columns = Columns::find(&header.names);
        if let Some(name) = &options.time_column {
            let time = position(&Vec::from_iter(header.names.iter()), name)?;
            let unit = words(header.names.get(time)).iter().rev().find_map(|word| times::unit(word));
            columns = Columns { time: Some(time), unit, names_time: true, ..Columns::default() };
        }
        columns.names_time.then_some((header, columns))
    })
}

/// Whether a line can be the first under a header: it has a time or its unit, where the header says.
fn follows((header, columns): &(Header, Columns), line: &str) -> bool {
    let mut cells = Cells::default();
    _ = cells.append(line, header.delimiter, false);
    let is_time = |cell: &str| {
        let cell = cell.trim_matches(['(', ')', '[', ']', '\'', '-', '+', '.', ',']);
        cell.starts_with(|c: char| c.is_ascii_digit()) || times::unit(cell).is_some()
    };
    !is_comment(line) && columns.time.is_none_or(|time| is_time(cells.get(time)))
}

/// Moves past the header, which is the last line to name a time above the first row: a title may name one too.
fn find_header(
    lines: &mut Lines<impl BufRead>,
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<(Header, Columns, u64), ReadError> {
    let (mut found, mut stated, mut titles) = (None, None, Vec::new());
    while titles.len() as u64 <= MAX_TITLE_LINES {
        lines.mark();
        if !lines.advance()? || found.as_ref().is_some_and(|(header, _)| follows(header, lines.line())) {
            break;
        }
        let line = lines.line();
        if json::is_object(line) || json::is_array(line) {
            return Err(ReadError::new(
                lines.number(),
                "this is JSON: give a CSV table or a log of `rtrv soak`",
            ));
        }
        stated = stated_delimiter(line).or(stated);
        let has_plain_header =
            found.as_ref().is_some_and(|(_, at)| titles.iter().any(|(title, _)| title == at));
        if let Some(header) =
            as_header(line, stated, options).filter(|_| !(has_plain_header && is_comment(line)))
        {
            found = Some((header, lines.number()));
        }
        if !is_comment(line) && stated_delimiter(line).is_none() && line.contains(char::is_alphanumeric) {
            titles.push((lines.number(), excerpt(line).into_owned()));
        }
    }
    lines.rewind();
    let Some(((header, columns), number)) = found else {
        let time = options.time_column.as_deref().map_or("a time".into(), |name| format!("`{name}`"));
        let expected =
            format!("expected a header that names {time} and some values, such as `time_s,rss_kb`");
        return Err(match titles.first() {
            None => ReadError::new(1, format!("the file is empty: {expected}")),
            Some((number, text)) => ReadError::new(
                *number,
                format!("{expected}, but found `{text}`: add a header, or name the time with --time-column"),
            ),
        });
    };
    titles.retain(|&(title, _)| title != number);
    if let Some((number, text)) = titles.first() {
        let count = titles.len();
        notes.push(format!("lines skipped as a title: {count}, the first being `{text}` on line {number}"));
    }
    Ok((header, columns, number))
}

/// The columns to read. Those that are only labels are left for a note.
fn choose(rows: &Rows, options: &Options, skipped: &mut Vec<String>) -> Result<Vec<usize>, String> {
    if rows.columns.time.is_none() {
        return Err(format!("{}, or give --time-column", rows.columns.doubt.as_deref().unwrap_or_default()));
    }
    let is_value = |column: &usize| ![rows.columns.time, rows.columns.date].contains(&Some(*column));
    if options.columns.is_empty() {
        let (labels, values): (Vec<_>, _) = (0..rows.names.len())
            .filter(is_value)
            .partition(|&column| LABELS.contains(&words(rows.names.get(column)).concat().as_str()));
        skipped.extend(
            labels.iter().map(|&column| rows.names.get(column).to_owned()).filter(|name| !name.is_empty()),
        );
        return Ok(values);
    }
    let names: Vec<_> = rows.names.iter().collect();
    let find = |name: &String| {
        position(&names, name).filter(is_value).ok_or_else(|| {
            let names = names.join(", ");
            format!("no column of values is called `{name}`: the header has `{}`", excerpt(&names))
        })
    };
    let mut chosen = options.columns.iter().map(find).collect::<Result<Vec<_>, _>>()?;
    chosen.sort_unstable();
    chosen.dedup();
    Ok(chosen)
}

/// The times, and whether they run backwards.
fn read_rows(
    lines: &mut Lines<impl BufRead>,
    (csv, rows): (&mut Csv, &mut Rows),
    columns: &mut [(usize, Numbers)],
) -> Result<(Vec<Instant>, bool), ReadError> {
    let (mut times, mut direction, names) = (Vec::<Instant>::new(), None, rows.names.clone());
    while let Some(line) = csv.next(lines, rows)? {
        let fault = |message: String| ReadError::new(line, message);
        if rows.names != names {
            return Err(fault("the header has changed: give each table a file of its own".to_owned()));
        }
        if (times.len() + 1) * columns.len().max(1) > MAX_VALUES {
            return Err(fault(format!("over the limit of {MAX_VALUES} values: choose fewer with --column")));
        }
        let time = rows.time(line).map_err(fault)?;
        if let Some(step) = times.last().map(|last| time.cmp(last)).filter(|step| step.is_ne())
            && *direction.get_or_insert(step) != step
        {
            return Err(fault(format!(
                "the time `{}` is out of order: sort the rows, or give each run a file of its own",
                excerpt(rows.cell(rows.columns.time))
            )));
        }
        times.push(time);
        columns.iter_mut().for_each(|(column, numbers)| numbers.push(rows.cell(Some(*column)), line));
    }
    Ok((times, direction.is_some_and(|step| step.is_lt())))
}

impl Table {
    /// Reads a table to its end.
    pub fn read(input: impl BufRead, options: &Options) -> Result<Self, ReadError> {
        let (mut lines, mut notes, mut skipped) = (Lines::new(input), Vec::new(), Vec::new());
        let (header, roles, line) = find_header(&mut lines, options, &mut notes)?;
        let mut rows = Rows::new(&ReadOptions { time_unit: options.time_unit, ..ReadOptions::default() });
        let chosen =
            rows.set_columns(&header.names, roles).and_then(|()| choose(&rows, options, &mut skipped));
        let chosen = chosen.map_err(|fault| ReadError::new(line, fault))?;
        let mut read: Vec<_> = chosen.into_iter().map(|column| (column, Numbers::default())).collect();
        let mut csv = Csv { delimiter: header.delimiter, assumption: None };
        let (mut times, is_reversed) = read_rows(&mut lines, (&mut csv, &mut rows), &mut read)?;
        let of_values = read.iter().find_map(|(_, numbers)| numbers.mark.filter(|_| !numbers.is_text()));
        let shown = of_values.or(rows.mark.filter(|_| csv.assumption.is_none()));
        let mut columns = Vec::new();
        for (column, numbers) in read {
            let name = header.names.get(column).to_owned();
            if numbers.is_text() && options.columns.is_empty() {
                skipped.push(name);
                continue;
            }
            let words = words(&format!("{name} {}", numbers.unit.as_deref().unwrap_or_default()));
            let missing = numbers.first_missing.as_ref().map(|(text, line)| {
                let (count, first) =
                    (numbers.missing, if text.is_empty() { "empty".into() } else { format!("`{text}`") });
                format!("missing values skipped: {count}, the first being {first} on line {line}")
            });
            let in_column =
                |error: ReadError| ReadError::new(error.line(), format!("`{}`: {error}", excerpt(&name)));
            let (values, assumed) = numbers.finish(shown, csv.delimiter).map_err(in_column)?;
            columns.push(Column { name, words, values, notes: missing.into_iter().chain(assumed).collect() });
        }
        if columns.is_empty() {
            return Err(ReadError::new(line, "no column beside the time holds measured numbers"));
        }
        if is_reversed {
            times.reverse();
            columns.iter_mut().for_each(|column| column.values.reverse());
            notes.push("the rows run from the newest to the oldest".to_owned());
        }
        if !skipped.is_empty() {
            notes.push(format!("columns skipped as text or labels: `{}`", skipped.join("`, `")));
        }
        notes.extend(rows.notes().chain(csv.assumption));
        Ok(Self { times, columns, notes })
    }
}
