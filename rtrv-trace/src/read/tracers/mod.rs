//! Traces that other tools wrote. A format's reader splits a line into a name, a time and fields, and a
//! [`Mapping`] makes events of those.

mod babeltrace;
mod ftrace;
mod line;
mod payload;
mod perf;

use line::Line;
use rtrv_core::Duration;

use super::mapping::{Mapping, Source};
use super::names::Names;
use super::record::Record;
use super::scan;
use super::times::clock::{Clock, Stamp};
use super::translator::Translator;
use super::unread::Unread;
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
    /// That of a plain log, for its patterns.
    mapping: Option<Mapping>,
    record: Record,
    clock: Clock,
    names: Names,
    pub unread: Unread,
    /// The start of a line that a warning has broken in two.
    broken: String,
    saw_loss: bool,
}

impl Tracer {
    pub(super) fn new(format: Format, options: &ReadOptions) -> Result<Self, String> {
        let mapping = options.mapping.clone().filter(Mapping::has_pattern);
        if format == Format::Log && mapping.is_none() {
            return Err("a plain log needs a mapping with a `pattern` line: give `--map FILE`".into());
        }
        let (record, clock, names, unread, broken) = Default::default();
        let unit = options.time_unit.or(options.default_unit);
        Ok(Self { format, unit, mapping, record, clock, names, unread, broken, saw_loss: false })
    }

    /// Adds the items of the line with this number. An empty line ends the trace.
    pub(super) fn parse(
        &mut self,
        number: u64,
        line: &str,
        translator: &mut Translator,
    ) -> Result<(), String> {
        // Its stdout is buffered and its stderr is not, so a warning may land anywhere in a line.
        if let Some(at) =
            (self.format == Format::Babeltrace).then(|| line.find(babeltrace::WARNING)).flatten()
        {
            self.broken += &line[..at];
            return self.parse_whole(number, &line[at..], translator);
        }
        if self.broken.is_empty() {
            return self.parse_whole(number, line, translator);
        }
        let start = std::mem::take(&mut self.broken);
        if line.starts_with('[') && matches!(self.split(&start), Line::Event { .. }) {
            self.parse_whole(number, &start, translator)?;
            return self.parse_whole(number, line, translator);
        }
        self.parse_whole(number, &(start + line), translator)
    }

    /// Whether a broken line still waits for its end.
    pub(super) fn is_waiting(&self) -> bool {
        !self.broken.is_empty()
    }

    fn parse_whole(&mut self, number: u64, line: &str, translator: &mut Translator) -> Result<(), String> {
        match self.split(line) {
            Line::Event { name, alias, stamp } => {
                let time = self.clock.read(stamp, self.unit)?;
                let event = if translator.mapping.is_none() { self.names.declarable(&name) } else { "" };
                let name = if self.format == Format::Log { self.record.text("event") } else { Some(&*name) };
                let (style, unit) = (self.clock.style, self.unit);
                translator.take(
                    &Source { names: [name, alias], time, style, fields: &self.record, unit },
                    event,
                    None,
                )?;
            }
            Line::Lost(count) => {
                self.saw_loss = true;
                translator.batch.push_lost(count);
            }
            Line::Decoration => {}
            // A plain log's other lines are what its pattern is there to leave out.
            Line::Unknown => self.unread.count(number, line, self.format != Format::Log && has_stamp(line)),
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
            _ if self.mapping.as_ref().is_some_and(|mapping| mapping.capture(line, record)) => {
                Line::Event { name: "".into(), alias: None, stamp: Stamp::Missing }
            }
            _ => Line::Unknown,
        }
    }

    /// What was skipped or assumed.
    pub(super) fn notes(&self) -> Vec<String> {
        let unknown = self.unread.note(&match self.format {
            Format::Log => "did not fit the mapping's pattern".to_owned(),
            format => format!("could not be read as {format}"),
        });
        let hidden_losses = match self.format {
            _ if self.saw_loss => None,
            Format::Perf => Some("`perf script` shows lost events only with `--show-lost-events`".to_owned()),
            Format::Babeltrace => {
                Some("`babeltrace2` shows lost events only on stderr: keep them with `2>&1`".into())
            }
            _ => None,
        };
        unknown.into_iter().chain(self.names.notes()).chain(self.clock.notes()).chain(hidden_losses).collect()
    }
}
