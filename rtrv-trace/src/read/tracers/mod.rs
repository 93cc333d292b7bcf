//! Traces that other tools wrote. A format's reader splits a line into a name, a time and fields, and a
//! [`Mapping`] makes events of those.

mod babeltrace;
mod candump;
mod ftrace;
mod line;
mod names;
mod payload;
mod perf;

use line::Line;
use names::Names;
use rtrv_core::Duration;

use super::batch::Batch;
use super::mapping::{History, Mapping, Source};
use super::record::{Fields, Record};
use super::scan;
use super::times::clock::{Clock, Stamp};
use super::values::Found;
use crate::excerpt::excerpt;
use crate::{Format, ReadOptions};

/// The format of a data or header line that only a tracer's output has.
pub(crate) fn recognise(line: &str) -> Option<Format> {
    let record = &mut Record::default();
    let is_data = |line: Line<'_>| matches!(line, Line::Event { .. } | Line::Lost(_) | Line::Refused(_));
    // A table or a JSON object may quote a tracer's line, after its own punctuation.
    let start = line.split(['[', ':']).next().unwrap_or(line);
    let quoted = start.contains(['"', '\t']) || line.starts_with('{');
    let by_perf = perf::read(line, record);
    Some(if quoted {
        return None;
    } else if ftrace::is_report_header(line.trim()) {
        Format::TraceCmd
    } else if is_data(by_perf) || line.starts_with("# ========") || line.contains(": PERF_RECORD_") {
        Format::Perf
    } else if line.starts_with("# tracer: ") || is_data(ftrace::read(line, record)) {
        if line.ends_with(" DROPPED]") { Format::TraceCmd } else { Format::Ftrace }
    } else if is_data(candump::read(line, record)) {
        Format::Candump
    } else if !start.contains([',', ';']) && is_data(babeltrace::read(line, record)) {
        Format::Babeltrace
    } else {
        return None;
    })
}

/// Whether a line has what every tracer's events have: a time with microseconds or finer, or a long count.
fn has_stamp(line: &str) -> bool {
    let is_time = |word: &str| {
        let (whole, fraction) = word.rsplit_once('.').unwrap_or_default();
        whole.ends_with(|last: char| last.is_ascii_digit())
            && fraction.len() >= 6
            && scan::is_digits(fraction)
    };
    let is_count =
        |word: &str| word.strip_suffix(':').is_some_and(|count| count.len() >= 9 && scan::is_digits(count));
    line.split_whitespace().any(is_count) || line.split([' ', '\t', ':', '[', ']', '(', ')']).any(is_time)
}

/// Reads the lines of one tracer's output.
#[derive(Debug)]
pub(crate) struct Tracer {
    format: Format,
    unit: Option<Duration>,
    mapping: Option<Mapping>,
    record: Record,
    clock: Clock,
    history: History,
    names: Names,
    /// How many lines could not be read, and the first of them.
    unknown: Option<(u64, String)>,
    /// The number and text of the first of those that looks like an event.
    pub unread_event: Option<(u64, String)>,
    /// The start of a line that a warning has broken in two.
    broken: String,
    saw_loss: bool,
}

impl Tracer {
    pub(super) fn new(format: Format, options: &ReadOptions) -> Result<Self, String> {
        match (format, options.mapping.as_ref().is_some_and(Mapping::has_pattern)) {
            (Format::Log, false) => {
                Err("a plain log needs a mapping with a `pattern` line: give `--map FILE`".into())
            }
            (_, true) if format != Format::Log => {
                Err(format!("the mapping has a `pattern`, which is for a plain log and not for {format}"))
            }
            _ => Ok(Self {
                format,
                unit: options.time_unit.or(options.default_unit),
                mapping: options.mapping.clone(),
                record: Record::default(),
                clock: Clock::default(),
                history: History::default(),
                names: Names::default(),
                unknown: None,
                unread_event: None,
                broken: String::new(),
                saw_loss: false,
            }),
        }
    }

    /// Adds the items of the line with this number to `batch`. An empty line ends the trace.
    pub(super) fn parse(&mut self, number: u64, line: &str, batch: &mut Batch) -> Result<(), String> {
        // Its stdout is buffered and its stderr is not, so a warning may land anywhere in a line.
        if let Some(at) =
            (self.format == Format::Babeltrace).then(|| line.find(babeltrace::WARNING)).flatten()
        {
            self.broken += &line[..at];
            return self.parse_whole(number, &line[at..], batch);
        }
        if self.broken.is_empty() {
            return self.parse_whole(number, line, batch);
        }
        let start = std::mem::take(&mut self.broken);
        if line.starts_with('[') && matches!(self.split(&start), Line::Event { .. }) {
            self.parse_whole(number, &start, batch)?;
            return self.parse_whole(number, line, batch);
        }
        self.parse_whole(number, &(start + line), batch)
    }

    /// Whether a broken line still waits for its end.
    pub(super) fn is_waiting(&self) -> bool {
        !self.broken.is_empty()
    }

    fn parse_whole(&mut self, number: u64, line: &str, batch: &mut Batch) -> Result<(), String> {
        match self.split(line) {
            Line::Event { name, alias, stamp, key } => {
                let time = self.clock.read(stamp, self.unit)?;
                let Some(mapping) = &self.mapping else {
                    let find = |_: &str, name: &str, of| {
                        Ok(self.record.cell_for(name, of, self.unit).map(Found::Cell))
                    };
                    return batch.push_event((time?, self.names.declarable(&name), key), find);
                };
                let name = if self.format == Format::Log { self.record.get("event") } else { Some(&*name) };
                let source = Source { names: [name, alias], time, fields: &self.record, unit: self.unit };
                mapping.translate(&source, &mut self.history, batch)?;
            }
            Line::Lost(count) => {
                self.saw_loss = true;
                batch.push_lost(count);
            }
            Line::Decoration => {}
            Line::Unknown => {
                let text = || excerpt(line.trim()).into_owned();
                self.unknown.get_or_insert_with(|| (0, text())).0 += 1;
                // A plain log's other lines are what its pattern is there to leave out.
                if self.format != Format::Log && has_stamp(line) {
                    self.unread_event.get_or_insert_with(|| (number, text()));
                }
            }
            Line::Refused(cause) => return Err(cause.into()),
        }
        Ok(())
    }

    fn split<'a>(&mut self, line: &'a str) -> Line<'a> {
        let record = &mut self.record;
        record.clear();
        match self.format {
            _ if line.trim().is_empty() => Line::Decoration,
            Format::Ftrace | Format::TraceCmd => ftrace::read(line, record),
            Format::Perf => perf::read(line, record),
            Format::Babeltrace => babeltrace::read(line, record),
            Format::Candump => candump::read(line, record),
            _ if self.mapping.as_ref().is_some_and(|mapping| mapping.capture(line, record)) => {
                Line::Event { name: "".into(), alias: None, stamp: Stamp::Missing, key: None }
            }
            _ => Line::Unknown,
        }
    }

    /// What was skipped or assumed.
    pub(super) fn notes(&self) -> Vec<String> {
        let unknown = self.unknown.iter().map(|(count, first)| {
            let fault = match self.format {
                Format::Log => "did not fit the mapping's pattern".to_owned(),
                format => format!("could not be read as {format}"),
            };
            format!("{} {fault}; the first is `{first}`", scan::lines(*count))
        });
        let mapped = self.mapping.iter().flat_map(|mapping| mapping.report(&self.history));
        let hidden_losses = match self.format {
            _ if self.saw_loss => None,
            Format::Perf => Some("`perf script` shows lost events only with `--show-lost-events`".to_owned()),
            Format::Babeltrace => {
                Some("`babeltrace2` shows lost events only on stderr: keep them with `2>&1`".into())
            }
            _ => None,
        };
        unknown
            .chain(mapped)
            .chain(self.names.notes())
            .chain(self.clock.note())
            .chain(hidden_losses)
            .collect()
    }
}
