//! `rtrv check` at work: from the bytes of each trace to its verdicts, and then to what all of them say.

use std::io::BufRead;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rtrv_compiler::coverage::Coverage;
use rtrv_core::{Instant, MonitorTable, Recovery, Table, Verdict};
use rtrv_trace::report::{
    self, Ending, Evidence, Hashed, Instruments, Journal, Judgement, Provenance, Reach, Source, Standing,
    Watcher, Wording,
};
use rtrv_trace::{
    CheckError, Checker, Fed, Feed, FeedError, Finding, Notation, Options, ReadError, ReadOptions, Summary,
    Trace,
};
use serde_json::json;

use super::files::{self, Pending};
use super::queue::{Queue, Queued};
use super::{Arguments, coverage, notices};
use crate::console::{self, Color, counted};
use crate::failure::{Failure, Result};
use crate::report::{Doubts, Report};

/// How long a miss in a pipe waits for its event before it is printed all the same.
const PATIENCE: Duration = Duration::from_millis(500);

pub(super) struct Run<'r> {
    pub arguments: &'r Arguments,
    pub report: Report,
    files: Pending<'r>,
    /// The traces that have been judged.
    all: report::Report<'static>,
    pub picked: Vec<usize>,
    pub coverage: Option<Arc<Mutex<Coverage>>>,
    /// Why a trace could not be judged.
    failures: Vec<Failure>,
    /// Whether any trace has had a violation.
    pub violated: bool,
    /// The name of the trace in hand, and its path unless it is a stream, which cannot be read again.
    pub name: String,
    stored: Option<PathBuf>,
    /// What has been read of a stream, if a report needs its hash.
    hashed: Option<Hashed>,
    is_followed: bool,
    notation: Notation,
    queue: Queue<'static>,
}

/// How one trace has ended.
pub(super) struct Ended<'t> {
    pub verdicts: Vec<(MonitorTable<'t>, Verdict)>,
    pub evidence: Vec<Evidence>,
    pub span: (Instant, Instant),
    pub events: u64,
    pub notes: Vec<String>,
    /// A place, and why the trace could not be judged.
    pub failure: Option<(String, String)>,
    pub journal: Option<Box<Journal<'t>>>,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'r> Run<'r> {
    pub(super) fn new(
        arguments: &'r Arguments,
        provenance: Provenance<'static>,
        files: Pending<'r>,
        coverage: Option<Coverage>,
    ) -> Result<Self> {
        Ok(Self {
            arguments,
            report: Report::new(arguments.json).of(&provenance),
            files,
            picked: super::pick(provenance.table, &arguments.monitor)?,
            all: report::Report {
                provenance,
                runs: Vec::new(),
                coverage: json!(null),
                requires_triggers: arguments.require_triggered,
            },
            coverage: coverage.map(|coverage| Arc::new(Mutex::new(coverage))),
            failures: Vec::new(),
            violated: false,
            name: String::new(),
            stored: None,
            hashed: None,
            is_followed: false,
            notation: Notation::default(),
            queue: Queue::default(),
        })
    }

    pub(super) fn table(&self) -> Table<'static> {
        self.all.provenance.table
    }

    /// Turns to the next trace, which `reading` is for.
    pub(super) fn begin(
        &mut self,
        path: &Path,
        name: String,
        reading: &mut ReadOptions,
        is_followed: bool,
    ) -> Result<()> {
        let is_stored = path != Path::new("-") && (path.is_file() || path.is_dir());
        (self.stored, self.hashed, self.is_followed) =
            (is_stored.then(|| path.to_owned()), None, is_followed);
        (self.notation, self.name) = (Notation::default(), name);
        reading.notation = self.notation.clone();
        (self.report.doubts, self.report.epoch) = (Doubts::default(), None);
        if self.arguments.traces.len() > 1 { self.report.begin_trace(&self.name) } else { Ok(()) }
    }

    /// `reader`, which adds to the trace's hash if that cannot be had otherwise.
    pub(super) fn hashing(&mut self, reader: Box<dyn BufRead>) -> Box<dyn BufRead> {
        match self.stored.is_none() && self.files.are_wanted() {
            true => Box::new(self.hashed.insert(Hashed::default()).of(reader)),
            false => reader,
        }
    }

    /// Checks a trace. It breaks off if the exit status is all that is left to tell, and that is 1.
    pub(super) fn check(&mut self, input: impl BufRead, options: &ReadOptions) -> Result<ControlFlow<()>> {
        let unread = |error: ReadError| Failure::at(error.place(&self.name), &error);
        let mut trace = Trace::new(input, options).map_err(unread)?;
        // Only a stated span needs the first line ahead of time.
        let has_span = self.arguments.start.or(self.arguments.until).is_some();
        let shift = has_span.then(|| trace.shift()).transpose().map_err(unread)?.unwrap_or_default();
        let (mut checker, is_stream) = (self.shifted_checker(shift)?, self.stored.is_none());
        let feed = Feed { reorder: self.arguments.reorder, until: None };
        let shared = &Mutex::new(&mut *self);
        let fed = std::thread::scope(|scope| {
            let (_reading, ended) = mpsc::channel::<()>();
            let keep_printing = move || {
                // A failure to print comes back with the verdicts.
                while ended.recv_timeout(PATIENCE / 4) == Err(RecvTimeoutError::Timeout)
                    && lock(shared).release(PATIENCE).is_ok()
                {}
            };
            is_stream.then(|| scope.spawn(keep_printing));
            let report = |finding: &Finding<'static>, line, fed| {
                let mut run = lock(shared);
                run.note_losses(fed);
                let printed = run.hold(finding, Some(line));
                run.flow(printed)
            };
            Ok((feed.run(&mut trace, &mut checker, report)?, trace))
        });
        self.end_trace(checker, fed)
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

    /// Gives the verdicts of the only trace, once that has been read. Returns whether the check fails.
    pub(super) fn finish(
        mut self,
        checker: Checker<'static>,
        fed: std::result::Result<(Fed, Trace<impl BufRead>), FeedError<Result<bool>>>,
    ) -> Result<bool> {
        if self.end_trace(checker, fed)?.is_break() { Ok(true) } else { self.conclude() }
    }

    fn end_trace(
        &mut self,
        checker: Checker<'static>,
        fed: std::result::Result<(Fed, Trace<impl BufRead>), FeedError<Result<bool>>>,
    ) -> Result<ControlFlow<()>> {
        let name = &self.name.clone();
        if fed.is_err() {
            self.release(Duration::ZERO)?;
        }
        let (fed, trace) = match fed {
            Ok(fed) => fed,
            Err(FeedError::Read(error)) => {
                return Err(Failure::at(error.place(name), &error));
            }
            Err(FeedError::Check(line, error)) => return Err(self.refusal(line, &error)),
            Err(FeedError::Stopped(result)) => return result.map(|_| ControlFlow::Break(())),
        };
        self.note_losses(fed);

        let (summary, journal) = checker.finish_with_journal();
        summary.findings.iter().try_for_each(|finding| self.hold(finding, None))?;
        self.release(Duration::ZERO)?;
        let mut notes = trace.notes();
        let moved = Some(fed.moved).filter(|&moved| moved > 0);
        notes.extend(moved.map(|moved| format!("put {} in order", counted(moved, "event"))));
        notes.extend(self.report.doubts.losses());
        let unread = trace.unread_event().map(|(line, text)| {
            let (format, remedy) = (trace.format(), "mend or remove the line, or name the right --format");
            (
                format!("{name}:{line}"),
                format!("`{text}` looks like an event, but is not one of {format}: {remedy}"),
            )
        });
        let unread = unread.or_else(|| Some((name.to_owned(), trace.missing_field()?)));
        self.end_summary(summary, journal, notes, unread).map(ControlFlow::Continue)
    }

    /// `unread` is a place in the trace that could not be understood, and why.
    pub(super) fn end_summary(
        &mut self,
        summary: Summary<'static>,
        journal: Option<Box<Journal<'static>>>,
        mut notes: Vec<String>,
        unread: Option<(String, String)>,
    ) -> Result<()> {
        notes.extend(notices::of_trace(self.table(), &summary));
        self.report.doubts.no_events = summary.seen == 0;
        let is_judged = unread.is_none() && summary.is_checked;
        let has_violation = summary.verdicts.iter().any(|&(_, verdict)| verdict == Verdict::Violated);
        let doubt = || {
            notices::nothing_checked(&summary)
                .or_else(|| notices::no_keys(&summary.verdicts).filter(|_| !has_violation))
        };
        let failure = unread.or_else(|| Some((self.name.clone(), doubt()?)));
        let Summary { mut verdicts, evidence, span, events, .. } = summary;
        for (_, verdict) in
            verdicts.iter_mut().filter(|(_, verdict)| !is_judged && *verdict != Verdict::Violated)
        {
            *verdict = Verdict::Unwatched;
        }
        self.end(Ended { verdicts, evidence, span, events, notes, failure, journal })
    }

    pub(super) fn instruments<'t>(&self) -> Result<Instruments<'t>> {
        let watcher = |coverage: Arc<Mutex<Coverage>>| -> Watcher {
            Box::new(move |reach| match reach {
                Reach::Start(monitor) => lock(&coverage).start(monitor),
                Reach::Edge(taken) => _ = lock(&coverage).take(taken),
            })
        };
        Ok(Instruments {
            journal: self.files.journal(self.notation.clone())?,
            watcher: self.coverage.clone().map(watcher),
            picked: self.picked.clone(),
            repeats_misses: !self.is_followed,
        })
    }

    pub(super) fn checker(&self) -> Result<Checker<'static>> {
        self.shifted_checker(rtrv_core::Duration::ZERO)
    }

    /// For a trace whose times have been moved on by `shift`, since some are negative.
    fn shifted_checker(&self, shift: rtrv_core::Duration) -> Result<Checker<'static>> {
        let (arguments, mut options) = (self.arguments, Options::default());
        [options.start, options.until] = [arguments.start, arguments.until].map(|time| Some(time? + shift));
        options.strict = arguments.strict;
        options.recovery = if arguments.restart { Recovery::Restart } else { Recovery::Latch };
        self.prepare(
            Checker::new(self.table(), options)
                .map_err(|error| Failure::at("--until is before --start", error))?,
        )
    }

    pub(super) fn prepare(&self, mut checker: Checker<'static>) -> Result<Checker<'static>> {
        let started = self.arguments.start_on.iter().try_for_each(|event| checker.start_on(event));
        started.map_err(|error| Failure::at("--start-on", error))?;
        Ok(checker.with_instruments(self.instruments()?))
    }

    pub(super) fn note_losses(&mut self, fed: Fed) {
        (self.report.doubts.gaps, self.report.doubts.lost_events) = (fed.gaps, fed.lost_events);
    }

    #[cold]
    fn refusal(&self, line: u64, error: &CheckError) -> Failure {
        let hint = match *error {
            CheckError::Backwards { previous, time } => {
                format!("; {}", super::reading::remedy_for_disorder(previous.since(time)))
            }
            _ => String::new(),
        };
        Failure::at(format_args!("{}:{line}", self.name), format_args!("{error}{hint}"))
    }

    /// Prints a finding at once. `line` is that of the event which has just been taken.
    pub(super) fn finding(&mut self, finding: &Finding<'_>, line: Option<u64>) -> Result<()> {
        let mut queue = Queue::default();
        queue.push(finding, line, Wording::new(finding, &self.notation));
        queue.pop(Duration::ZERO).map_or(Ok(()), |queued| self.print(&queued))
    }

    /// The same, unless it or an earlier one waits for a late event.
    #[inline(never)]
    fn hold(&mut self, finding: &Finding<'static>, line: Option<u64>) -> Result<()> {
        self.queue.push(finding, line, Wording::new(finding, &self.notation));
        self.release(Duration::MAX)
    }

    fn release(&mut self, patience: Duration) -> Result<()> {
        while let Some(queued) = self.queue.pop(patience) {
            self.print(&queued)?;
        }
        Ok(())
    }

    pub(super) fn print(&mut self, Queued { finding, line, wording, .. }: &Queued<'_>) -> Result<()> {
        console::end_progress();
        self.violated |= matches!(finding, Finding::Violation { .. });
        self.report.finding(finding, line.map(|line| (&*self.name, line)), wording)
    }

    /// Prints one trace's verdicts, and keeps what the files need of it.
    pub(super) fn end(&mut self, ended: Ended<'_>) -> Result<()> {
        let Ended { verdicts, evidence, span, events, mut notes, failure, journal } = ended;
        let (monitors, mut judgements) = (self.table().monitors().collect::<Vec<_>>(), Vec::new());
        for ((monitor, verdict), evidence) in verdicts.into_iter().zip(evidence) {
            self.report.judgement(monitors[monitor.index()], verdict, &evidence)?;
            judgements.push(Judgement { monitor: monitor.index(), verdict, evidence });
        }
        notes.iter().for_each(|note| console::note(format_args!("{}: {note}", self.name)));
        notes.extend(failure.iter().map(|(_, cause)| cause.clone()));
        self.failures.extend(failure.map(|(place, cause)| Failure::at(place, cause)));
        let trace = match self.stored.as_deref().filter(|_| self.files.are_wanted()) {
            Some(path) => files::source(path)?,
            None => Source { name: self.name.clone(), sha256: self.hashed.as_ref().map(Hashed::hex) },
        };
        let ending = Ending { trace, span, epoch: self.report.epoch, events, judgements, notes };
        self.all.runs.push(self.files.finish(
            journal,
            ending,
            &self.all.provenance,
            self.stored.as_deref(),
        )?);
        Ok(())
    }

    /// Says what all traces say, and returns whether the check fails. The files are written even if a trace could not
    /// be judged, so that no old pass stays in them.
    pub(super) fn conclude(mut self) -> Result<bool> {
        let (totals, runs, is_json) = (self.all.totals(), self.all.runs.len(), self.arguments.json);
        let (counts, output) = (self.coverage.as_deref().map(lock), &mut self.report.output);
        if let Some(counts) = &counts {
            self.all.coverage = totals.iter().map(|total| coverage::json(counts, total)).collect();
        }
        if !is_json && (runs > 1 || counts.is_some()) {
            output.line("")?;
            output.headline(Color::Cyan, format_args!("over {}:", counted(runs as u64, "trace")))?;
            totals.iter().try_for_each(|total| coverage::print(output, total, runs, counts.as_deref()))?;
        }
        for (total, mut line) in
            totals.iter().zip(self.all.coverage.as_array().into_iter().flatten().cloned()).filter(|_| is_json)
        {
            line["verdict"] = "coverage".into();
            line["total"] = json!(total);
            output.json(&line)?;
        }
        for requirement in self.all.requirements().iter().filter(|_| !is_json) {
            let (result, monitors) = (<&str>::from(requirement.result), requirement.monitors.join(", "));
            output.headline(
                coverage::color(requirement.result),
                format_args!("requirement {}: {result} ({monitors})", requirement.id),
            )?;
        }
        for constant in
            self.all.provenance.table.constants().filter(|constant| constant.written.is_some() && !is_json)
        {
            output.headline(Color::Yellow, format_args!("constant: {constant}"))?;
        }
        self.files.write(&self.all)?;
        let last = self.failures.pop();
        self.failures.drain(..).for_each(|failure| _ = failure.report());
        last.map_or(Ok(()), Err)?;
        let mut fails = totals.iter().any(|total| total.result == Standing::Violated);
        for total in totals
            .iter()
            .filter(|total| self.arguments.require_triggered && total.result == Standing::Untested)
        {
            console::notice(
                Color::Red,
                "failed",
                format_args!("`{}` was never triggered, and --require-triggered is given", total.monitor),
            );
            fails = true;
        }
        Ok(fails)
    }
}
