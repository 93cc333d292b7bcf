//! A table of a time and measured values, as one series for each column and each thing that its rows are of.

use std::io::BufRead;

use rtrv_core::{Duration, Instant};

use super::cells::Cells;
pub use super::header::position;
use super::header::words;
use super::numbers::Numbers;
pub use super::numbers::Spelling;
use super::rows::Rows;
pub use super::samples::Options;
use super::samples::Samples;
use super::split::{Group, Labels, split};
use crate::excerpt::excerpt;
use crate::read::error::ReadError;
use crate::read::times::Kind;
use crate::read::times::decimal::Mark;

/// The most values that are held, over all columns.
pub const MAX_VALUES: usize = 10_000_000;
/// The most different headers in one file.
const MAX_HEADERS: usize = 1_000;
const DAY_NANOS: u64 = 86_400_000_000_000;

/// Columns of these names count or label the rows, and measure nothing.
const LABELS: &[&str] = &[
    "",
    "id",
    "pid",
    "tid",
    "tgid",
    "ppid",
    "lwp",
    "uid",
    "gid",
    "key",
    "instance",
    "index",
    "idx",
    "i",
    "n",
    "no",
    "row",
    "seq",
    "sample",
    "iteration",
    "unnamed0",
    "interval",
    "pr",
    "pri",
    "prio",
    "ni",
    "psr",
    "port",
    "containerid",
];

/// One measured quantity of one thing.
pub struct Column {
    /// Its name in the header.
    pub name: String,
    /// The words of that name, in lower case.
    pub words: Vec<String>,
    /// The process or other thing that it is of. It is empty if the whole table is of one.
    pub label: String,
    /// In order of time. The last of each three is its place in `units`.
    pub samples: Vec<(Instant, f64, u8)>,
    /// What follows the numbers, as in `12 kB`.
    pub units: Vec<Spelling>,
    /// What was skipped or assumed in it.
    pub notes: Vec<String>,
}

/// A whole table.
pub struct Table {
    /// The earliest time.
    pub start: Instant,
    /// In the order of the header.
    pub columns: Vec<Column>,
    /// Whether the user named them.
    pub is_chosen: bool,
    /// What was skipped or assumed.
    pub notes: Vec<String>,
}

/// The rows under one header, wherever in the file it stands.
struct Section {
    names: Cells,
    /// Each row's time, and its line.
    rows: Vec<(Instant, u64)>,
    columns: Vec<(usize, Numbers, Labels)>,
}

impl Section {
    fn new(rows: &Rows) -> Self {
        let is_value = |column: &usize| ![rows.columns.time, rows.columns.date].contains(&Some(*column));
        let column =
            |column| (column, Numbers::default(), Labels::new(words(rows.names.get(column)).concat()));
        let columns = (0..rows.names.len()).filter(is_value).map(column).collect();
        Self { names: rows.names.clone(), rows: Vec::new(), columns }
    }

    fn is_crowded(&self) -> bool {
        let mut steps: Vec<_> =
            self.rows.windows(2).map(|pair| pair[1].0.as_nanos().abs_diff(pair[0].0.as_nanos())).collect();
        steps.sort_unstable();
        let mean =
            steps.iter().fold(0, |sum: u64, step| sum.saturating_add(*step)) / steps.len().max(1) as u64;
        steps.get(steps.len() / 3).is_some_and(|&short| short <= mean / 4)
    }

    /// Puts a group's rows in order of time. Returns whether they ran backwards.
    fn order(&self, group: &mut Group) -> Result<bool, ReadError> {
        let mut direction = None;
        for pair in group.rows.windows(2) {
            let ((before, _), (time, line)) = (self.rows[pair[0]], self.rows[pair[1]]);
            if time != before && *direction.get_or_insert(time < before) != (time < before) {
                let fault = "the time is out of order: sort the rows, or give each run a file of its own";
                return Err(ReadError::new(line, fault));
            }
        }
        if direction == Some(true) {
            group.rows.reverse();
        }
        Ok(direction == Some(true))
    }

    /// Adds its series to the table, and the names of its other columns to `skipped`.
    fn finish(
        self,
        options: &Options,
        (of_times, delimiter): (Option<Mark>, char),
        table: &mut Table,
        skipped: &mut Vec<String>,
    ) -> Result<(), ReadError> {
        let labels: Vec<_> = self.columns.iter().map(|(.., labels)| labels).collect();
        let (mut groups, by) = split(&labels, self.rows.len(), self.is_crowded());
        for group in &mut groups {
            let note = "the rows run from the newest to the oldest".to_owned();
            if self.order(group)? && !table.notes.contains(&note) {
                table.notes.push(note);
            }
        }
        let names: Vec<_> = self.columns.iter().map(|(column, ..)| self.names.get(*column)).collect();
        let chosen: Vec<_> = options.columns.iter().filter_map(|name| position(&names, name)).collect();
        let shown = self
            .columns
            .iter()
            .find_map(|(_, numbers, _)| numbers.mark.filter(|_| !numbers.is_text()))
            .or(of_times);
        // Beside `%CPU`, the `CPU` of `pidstat` is where a process ran.
        let is_label = |name: &str| {
            LABELS.contains(&words(name).concat().as_str()) && !name.contains('%')
                || name == "CPU" && names.contains(&"%usr")
        };
        for (place, (_, numbers, _)) in self.columns.into_iter().enumerate() {
            let name = names[place];
            if table.is_chosen && !chosen.contains(&place) {
                continue;
            }
            if !table.is_chosen && (numbers.is_text() || by.contains(&place) || is_label(name)) {
                skipped
                    .extend(Some(name.to_owned()).filter(|name| !name.is_empty() && !skipped.contains(name)));
                continue;
            }
            let in_column =
                |error: ReadError| ReadError::new(error.line(), format!("`{}`: {error}", excerpt(name)));
            let (values, units, mut notes) = numbers.finish(shown, delimiter).map_err(in_column)?;
            for group in &groups {
                let sample = |(index, &row): (usize, &usize)| {
                    let counted = |spacing: Duration| {
                        Instant::ZERO + Duration::from_nanos(spacing.as_nanos().saturating_mul(index as u64))
                    };
                    (options.spacing.map_or(self.rows[row].0, counted), values[row].0, values[row].1)
                };
                table.columns.push(Column {
                    name: name.to_owned(),
                    words: words(name),
                    label: group.label.clone(),
                    samples: group
                        .rows
                        .iter()
                        .enumerate()
                        .map(sample)
                        .filter(|sample| sample.1.is_finite())
                        .collect(),
                    units: units.clone(),
                    notes: std::mem::take(&mut notes),
                });
            }
        }
        Ok(())
    }
}

fn read_sections(samples: &mut Samples<'_, impl BufRead>) -> Result<Vec<Section>, ReadError> {
    let (mut sections, mut values, mut last) = (Vec::<Section>::new(), 0, None::<u64>);
    while let Some(line) = samples.next()? {
        let (rows, fault) = (&mut samples.rows, |message: String| ReadError::new(line, message));
        let mut time = if rows.columns.time.is_some() { rows.nanos(line).map_err(fault)? } else { 0 };
        // A time of day goes on past midnight, and is taken on the day that puts it nearest the last.
        if let Some(last) = last.filter(|_| rows.kind == Some(Kind::TimeOfDay) && time < DAY_NANOS) {
            time += (last + DAY_NANOS / 2).saturating_sub(time) / DAY_NANOS * DAY_NANOS;
        }
        last = Some(time);
        let place = sections.iter().position(|section| section.names == rows.names).unwrap_or(sections.len());
        if place == MAX_HEADERS {
            return Err(fault(format!("over the limit of {MAX_HEADERS} different headers")));
        }
        if place == sections.len() {
            sections.push(Section::new(rows));
        }
        let section = &mut sections[place];
        values += section.columns.len().max(1);
        if values > MAX_VALUES {
            return Err(fault(format!("over the limit of {MAX_VALUES} values: split the file")));
        }
        section.rows.push((Instant::from_nanos(time), line));
        for (column, numbers, labels) in &mut section.columns {
            let cell = rows.cell(Some(*column));
            labels.push(cell, numbers.push(cell, line));
        }
    }
    Ok(sections)
}

impl Table {
    /// Reads a table to its end.
    pub fn read(input: impl BufRead, options: &Options) -> Result<Self, ReadError> {
        let mut samples = Samples::open(input, options)?;
        let sections = read_sections(&mut samples)?;
        let fault = |message: String| ReadError::new(samples.header_line, message);
        if sections.is_empty() {
            return Err(fault("too few samples (0): the table has no rows".to_owned()));
        }
        let names: Vec<_> = sections
            .iter()
            .flat_map(|section| section.columns.iter().map(|(column, ..)| section.names.get(*column)))
            .collect();
        if let Some(name) = options.columns.iter().find(|name| position(&names, name).is_none()) {
            let names = Vec::from_iter(sections.iter().flat_map(|section| section.names.iter())).join(", ");
            return Err(fault(format!(
                "no column of values is called `{name}`: the header has `{}`",
                excerpt(&names)
            )));
        }
        let start =
            sections.iter().flat_map(|section| &section.rows).map(|row| row.0).min().unwrap_or_default();
        let mut table =
            Self { start, columns: Vec::new(), is_chosen: !options.columns.is_empty(), notes: Vec::new() };
        let ((delimiter, is_assumed), mut skipped) = (samples.punctuation(), Vec::new());
        for section in sections {
            section.finish(
                options,
                (samples.rows.mark.filter(|_| !is_assumed), delimiter),
                &mut table,
                &mut skipped,
            )?;
        }
        if table.columns.is_empty() {
            let hint = if samples.rows.columns.names_event {
                ": this is a trace of events, for `rtrv check`"
            } else {
                ""
            };
            return Err(fault(format!("no column beside the time holds measured numbers{hint}")));
        }
        table.join_sections();
        table.notes.extend(
            (!skipped.is_empty())
                .then(|| format!("columns skipped as text or labels: `{}`", skipped.join("`, `"))),
        );
        table.notes.splice(0..0, samples.into_notes());
        Ok(table)
    }

    /// A column that stands under several headers, as when JSON leaves out a field, is one series.
    fn join_sections(&mut self) {
        let mut places = rustc_hash::FxHashMap::default();
        for mut column in std::mem::take(&mut self.columns) {
            let units: Vec<_> = column.units.iter().map(|spelling| spelling.unit.clone()).collect();
            let place = *places
                .entry((column.name.clone(), column.label.clone(), units))
                .or_insert(self.columns.len());
            let Some(first) = self.columns.get_mut(place) else {
                self.columns.push(column);
                continue;
            };
            first.samples.append(&mut column.samples);
            first.samples.sort_by_key(|sample| sample.0);
            first.notes.append(&mut column.notes);
        }
    }
}
