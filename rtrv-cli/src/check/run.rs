//! One run of `rtrv check`, from the trace's bytes to the verdicts.

use std::io::{BufRead, Read};

use rtrv_core::{Instant, MonitorTable, Recovery, Table, Verdict};
use rtrv_trace::report::{Ending, Journal};
use rtrv_trace::{
    CheckError, Checker, Finding, Held, Item, Options, ReadError, ReadOptions, Reorder, Replay, Trace,
};

use super::files::Pending;
use super::{Arguments, notices};
use crate::console::{self, counted};
use crate::failure::{Failure, Result};
use crate::report::{Origin, Report};

/// More than the largest ring with a million keys.
const MAX_RECORDING_BYTES: u64 = 1 << 30;

pub(super) struct Run<'r> {
    arguments: &'r Arguments,
    table: Table<'r>,
    /// The trace's name.
    name: &'r str,
    report: Report,
    files: Pending<'r>,
    violated: bool,
}

impl<'r> Run<'r> {
    pub(super) fn new(arguments: &'r Arguments, table: Table<'r>, name: &'r str, files: Pending<'r>) -> Self {
        Self { arguments, table, name, report: Report::new(arguments.json), files, violated: false }
    }

    /// Checks a trace. Returns whether it has a violation.
    pub(super) fn check(mut self, input: impl BufRead, options: &ReadOptions) -> Result<bool> {
        let (arguments, name) = (self.arguments, self.name);
        let (mut checker, mut reorder) = (self.checker()?, arguments.reorder.map(Reorder::new));
        let unreadable = |error: ReadError| Failure::at(format_args!("{name}:{}", error.line()), &error);
        let mut trace = Trace::new(input, options).map_err(unreadable)?;
        // A followed trace has no end of its own.
        let last = arguments
            .until
            .filter(|_| arguments.follow)
            .map(|until| until + arguments.reorder.unwrap_or_default());
        while let Some(item) = trace.next_item().map_err(unreadable)? {
            match (item, &mut reorder) {
                (Item::Lost(count), _) => self.note_loss(count),
                (Item::Event(event), _) if last.is_some_and(|last| event.time > last) => break,
                (Item::Event(event), None) => self.findings(checker.event(event), trace.line())?,
                (Item::Event(event), Some(reorder)) => {
                    let (held, line) = (Held::new(event), trace.line());
                    reorder.push(held, line).map_err(|error| self.refusal(line, &error))?;
                    self.release(&mut checker, reorder, false)?;
                }
            }
            // With nobody reading, only the exit status is left to find out.
            if self.violated && self.report.output.is_closed() && !self.files.are_wanted() {
                return Ok(true);
            }
        }
        reorder.iter_mut().try_for_each(|reorder| self.release(&mut checker, reorder, true))?;

        let (summary, journal) = checker.finish_with_journal();
        summary.findings.iter().try_for_each(|finding| self.finding(finding, None))?;
        let mut notes = trace.notes();
        notes.extend(notices::of_trace(self.table, &summary));
        let moved = reorder.map(|reorder| reorder.moved()).filter(|&moved| moved > 0);
        notes.extend(moved.map(|moved| format!("put {} in order", counted(moved, "event"))));
        notes.extend(self.report.doubts.losses());
        self.report.doubts.no_events = summary.seen == 0;
        let unread = trace.unread_event().map(|(line, text)| {
            let (format, remedy) = (trace.format(), "mend or remove the line, or name the right --format");
            (
                format!("{name}:{line}"),
                format!("`{text}` looks like an event, but is not one of {format}: {remedy}"),
            )
        });
        let doubt = unread.or_else(|| Some((name.to_owned(), notices::nothing_checked(&summary)?)));
        let failure = doubt.or_else(|| {
            Some((name.to_owned(), notices::no_keys(&summary.verdicts)?)).filter(|_| !self.violated)
        });
        let mut verdicts = summary.verdicts;
        if trace.unread_event().is_some() || !summary.is_checked {
            verdicts
                .iter_mut()
                .filter(|(_, verdict)| *verdict != Verdict::Violated)
                .for_each(|(_, verdict)| *verdict = Verdict::Unwatched);
        }
        self.conclude(&verdicts, notes, failure, journal, (summary.span, summary.events))
    }

    /// Replays a flight recording. Returns whether it has a violation.
    pub(super) fn replay(mut self, input: impl Read) -> Result<bool> {
        let (arguments, name) = (self.arguments, self.name);
        if arguments.start.or(arguments.until).is_some() || !arguments.start_on.is_empty() || arguments.follow
        {
            let cause = "a recording knows when it starts and ends: leave out --start, --start-on, --until and --follow";
            return Err(Failure::at(name, cause));
        }
        let mut bytes = Vec::new();
        input
            .take(MAX_RECORDING_BYTES + 1)
            .read_to_end(&mut bytes)
            .map_err(|error| Failure::at(name, error))?;
        if bytes.len() as u64 > MAX_RECORDING_BYTES {
            return Err(Failure::at(
                name,
                format_args!("over the limit of {MAX_RECORDING_BYTES} bytes for a recording"),
            ));
        }
        let (replay, journal) = Replay::with_journal(self.table, &bytes, self.files.journal()?)
            .map_err(|error| Failure::at(name, error))?;
        replay.findings.iter().try_for_each(|finding| self.finding(finding, None))?;
        let mut notes = notices::of_replay(&replay);
        if arguments.restart && replay.recovery != Recovery::Restart {
            notes.push(
                "--restart has no effect: a recording is replayed as it ran, and this one latched".to_owned(),
            );
        }
        self.conclude(&replay.verdicts, notes, None, journal, (replay.span, replay.events))
    }

    fn checker(&self) -> Result<Checker<'r>> {
        let (arguments, mut options) = (self.arguments, Options::default());
        (options.start, options.until, options.strict) = (arguments.start, arguments.until, arguments.strict);
        options.recovery = if arguments.restart { Recovery::Restart } else { Recovery::Latch };
        let mut checker = Checker::new(self.table, options)
            .map_err(|error| Failure::at("--until is before --start", error))?;
        arguments
            .start_on
            .iter()
            .try_for_each(|event| checker.start_on(event))
            .map_err(|error| Failure::at("--start-on", error))?;
        Ok(checker.with_journal(self.files.journal()?))
    }

    #[inline]
    fn findings(
        &mut self,
        found: std::result::Result<impl Iterator<Item = Finding<'r>>, CheckError>,
        line: u64,
    ) -> Result<()> {
        found
            .map_err(|error| self.refusal(line, &error))?
            .try_for_each(|finding| self.finding(&finding, Some(line)))
    }

    fn release(&mut self, checker: &mut Checker<'r>, reorder: &mut Reorder, at_end: bool) -> Result<()> {
        std::iter::from_fn(|| reorder.pop(at_end))
            .try_for_each(|held| self.findings(checker.event(held.event()), held.line))
    }

    fn note_loss(&mut self, count: Option<u64>) {
        let doubts = &mut self.report.doubts;
        (doubts.gaps, doubts.lost_events) =
            (doubts.gaps + 1, doubts.lost_events.saturating_add(count.unwrap_or(0)));
    }

    #[cold]
    fn refusal(&self, line: u64, error: &CheckError) -> Failure {
        let hint = match *error {
            CheckError::Backwards { previous, time } => {
                format!(
                    "; if the trace is merely out of order, give --reorder {} or more",
                    previous.since(time)
                )
            }
            _ => String::new(),
        };
        Failure::at(format_args!("{}:{line}", self.name), format_args!("{error}{hint}"))
    }

    /// `line` is that of the event which has just been taken.
    #[inline(never)]
    fn finding(&mut self, finding: &Finding<'_>, line: Option<u64>) -> Result<()> {
        console::end_progress();
        let row = line.map(|line| (self.name, line));
        match finding {
            Finding::Violation { violation, index, .. } => {
                self.violated = true;
                self.report.violation(violation, Origin { index: *index, row: violation.event().and(row) })
            }
            Finding::Warning { warning, index, .. } => {
                self.report.warning(warning, Origin { index: *index, row: index.and(row) })
            }
        }
    }

    /// `failure` is a place and a cause. The files are written all the same, so that no old pass stays in them.
    fn conclude(
        mut self,
        verdicts: &[(MonitorTable<'_>, Verdict)],
        mut notes: Vec<String>,
        failure: Option<(String, String)>,
        journal: Option<Journal<'_>>,
        (span, events): ((Instant, Instant), u64),
    ) -> Result<bool> {
        verdicts.iter().try_for_each(|&(monitor, verdict)| self.report.verdict(monitor.name(), verdict))?;
        notes.iter().for_each(|note| console::note(format_args!("{}: {note}", self.name)));
        notes.extend(failure.iter().map(|(_, cause)| cause.clone()));
        let spec = &self.arguments.spec.display().to_string();
        self.files
            .write(journal, Ending { spec, trace: self.name, span, events, verdicts, notes: &notes })?;
        failure.map_or(Ok(()), |(place, cause)| Err(Failure::at(place, cause)))?;
        Ok(verdicts.iter().any(|&(_, verdict)| verdict == Verdict::Violated))
    }
}
