//! One run of `rtrv check`, from the trace's bytes to the verdicts.

use std::io::{BufRead, Read};
use std::ops::ControlFlow;

use rtrv_core::{Instant, MonitorTable, Recovery, Table, Verdict};
use rtrv_trace::report::{Ending, Journal};
use rtrv_trace::{CheckError, Checker, Fed, Feed, FeedError, Finding, Options, ReadOptions, Replay, Trace};

use super::files::Pending;
use super::{Arguments, notices};
use crate::console::{self, counted};
use crate::failure::{Failure, Result};
use crate::report::{Origin, Report};

/// More than the largest ring with a million keys.
const MAX_RECORDING_BYTES: u64 = 1 << 30;

pub(super) struct Run<'r> {
    pub arguments: &'r Arguments,
    table: Table<'static>,
    /// The trace's name.
    pub name: &'r str,
    pub report: Report,
    files: Pending<'r>,
    pub violated: bool,
}

impl<'r> Run<'r> {
    pub(super) fn new(
        arguments: &'r Arguments,
        table: Table<'static>,
        name: &'r str,
        files: Pending<'r>,
    ) -> Self {
        Self { arguments, table, name, report: Report::new(arguments.json), files, violated: false }
    }

    /// Checks a trace. Returns whether it has a violation.
    pub(super) fn check(mut self, input: impl BufRead, options: &ReadOptions) -> Result<bool> {
        let mut checker = self.checker()?;
        let feed = Feed { reorder: self.arguments.reorder, until: None };
        let fed = Trace::new(input, options).map_err(FeedError::Read).and_then(|mut trace| {
            let report = |finding: &Finding<'_>, line, fed| {
                self.note_losses(fed);
                let printed = self.finding(finding, Some(line));
                self.flow(printed)
            };
            Ok((feed.run(&mut trace, &mut checker, report)?, trace))
        });
        self.finish(checker, fed)
    }

    /// Whether to go on after a finding has been printed.
    pub(super) fn flow(&self, printed: Result<()>) -> ControlFlow<Result<bool>> {
        match printed {
            Err(failure) => ControlFlow::Break(Err(failure)),
            // With nobody reading, only the exit status is left to find out.
            _ if self.violated && self.report.output.is_closed() && !self.files.are_wanted() => {
                ControlFlow::Break(Ok(true))
            }
            _ => ControlFlow::Continue(()),
        }
    }

    /// Gives the verdicts, once the trace has been read.
    pub(super) fn finish(
        mut self,
        checker: Checker<'_>,
        fed: std::result::Result<(Fed, Trace<impl BufRead>), FeedError<Result<bool>>>,
    ) -> Result<bool> {
        let name = self.name;
        let (fed, trace) = match fed {
            Ok(fed) => fed,
            Err(FeedError::Read(error)) => {
                return Err(Failure::at(format_args!("{name}:{}", error.line()), &error));
            }
            Err(FeedError::Check(line, error)) => return Err(self.refusal(line, &error)),
            Err(FeedError::Stopped(result)) => return result,
        };
        self.note_losses(fed);

        let (summary, journal) = checker.finish_with_journal();
        summary.findings.iter().try_for_each(|finding| self.finding(finding, None))?;
        let mut notes = trace.notes();
        notes.extend(notices::of_trace(self.table, &summary));
        let moved = Some(fed.moved).filter(|&moved| moved > 0);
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
        let unread = unread.or_else(|| Some((name.to_owned(), trace.missing_field()?)));
        let is_unread = unread.is_some();
        let doubt = unread.or_else(|| Some((name.to_owned(), notices::nothing_checked(&summary)?)));
        let failure = doubt.or_else(|| {
            Some((name.to_owned(), notices::no_keys(&summary.verdicts)?)).filter(|_| !self.violated)
        });
        let mut verdicts = summary.verdicts;
        if is_unread || !summary.is_checked {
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
        if arguments.start.or(arguments.until).is_some() || !arguments.start_on.is_empty() {
            let cause =
                "a recording knows when it starts and ends: leave out --start, --start-on and --until";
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

    pub(super) fn checker(&self) -> Result<Checker<'static>> {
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

    pub(super) fn note_losses(&mut self, fed: Fed) {
        (self.report.doubts.gaps, self.report.doubts.lost_events) = (fed.gaps, fed.lost_events);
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
    pub(super) fn finding(&mut self, finding: &Finding<'_>, line: Option<u64>) -> Result<()> {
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
