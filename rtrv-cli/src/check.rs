//! `rtrv check`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use rtrv_core::{Duration, Instant, ParseDurationError, Recovery, Table, Verdict};
use rtrv_trace::{Checker, CsvReader, Finding, Options, ReadError, Replay, Skipped, Summary};

use crate::console::{self, counted};
use crate::failure::{Failure, Result};
use crate::report::{Origin, Report};
use crate::spec::{CompileOptions, Spec};

const AFTER_HELP: &str = "\
Example:
  printf 'time_ns,event\\n0,request\\n12000000,accept\\n' | rtrv check contract.rtrv - --until 50ms

Exit status: 0 for no violation, 1 for a violation, 2 for bad input.";

/// More than the largest ring with a million keys.
const MAX_RECORDING_BYTES: u64 = 1 << 30;
const BUFFER_BYTES: usize = 64 * 1024;

/// Check a recorded trace against a spec
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub struct Arguments {
    /// A spec or a compiled table
    spec: PathBuf,
    /// A CSV file with the columns time_ns, event and optionally key, or a flight recording; - for standard input
    trace: PathBuf,
    /// When the monitors start, such as 0ns [default: the first timestamp]
    #[arg(long, value_name = "TIME", value_parser = instant)]
    start: Option<Instant>,
    /// The last instant of the run, such as 1.5s [default: the last timestamp]
    #[arg(long, value_name = "TIME", value_parser = instant)]
    until: Option<Instant>,
    /// After a violation start again and resynchronise, instead of staying silent
    #[arg(long)]
    restart: bool,
    /// Print one JSON line for each violation, warning and verdict
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: CompileOptions,
}

fn instant(text: &str) -> std::result::Result<Instant, ParseDurationError> {
    Ok(Instant::ZERO + text.parse::<Duration>()?)
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let spec = Spec::load(&arguments.spec, &arguments.options)?;
    let mut options = Options::default();
    (options.start, options.until) = (arguments.start, arguments.until);
    options.recovery = if arguments.restart { Recovery::Restart } else { Recovery::Latch };
    let mut checker = Checker::new(spec.table()?, options)
        .map_err(|error| Failure::at("--until is before --start", error))?;

    let (name, input) = open(&arguments.trace)?;
    let mut input = BufReader::with_capacity(BUFFER_BYTES, input);
    if input.fill_buf().is_ok_and(Replay::is_recording) {
        return replay(arguments, spec.table()?, &name, input);
    }
    let unreadable = |error: ReadError| Failure::at(format_args!("{name}:{}", error.line()), &error);
    let mut trace = CsvReader::new(input).map_err(unreadable)?;
    let mut printer = Printer { report: Report::new(arguments.json), violated: false };
    while let Some(event) = trace.next_event().map_err(unreadable)? {
        let findings = checker.event(event);
        let line = trace.line();
        for finding in findings.map_err(|error| Failure::at(format_args!("{name}:{line}"), error))? {
            printer.finding(&finding, Some((&name, line)))?;
        }
        // With nobody reading, only the exit status is left to find out.
        if printer.violated && printer.report.output.is_closed() {
            return Ok(ExitCode::FAILURE);
        }
    }

    let summary = checker.finish();
    summary.findings.iter().try_for_each(|finding| printer.finding(finding, None))?;
    for (monitor, verdict) in &summary.verdicts {
        printer.report.verdict(monitor.name(), *verdict)?;
    }
    for notice in notices(&summary) {
        console::note(format_args!("{name}: {notice}"));
    }
    Ok(ExitCode::from(u8::from(printer.violated)))
}

fn replay(arguments: &Arguments, table: Table<'_>, name: &str, input: impl Read) -> Result<ExitCode> {
    if arguments.start.or(arguments.until).is_some() {
        return Err(Failure::at(
            name,
            "a recording knows when it starts and ends: leave out --start and --until",
        ));
    }
    let mut bytes = Vec::new();
    input.take(MAX_RECORDING_BYTES + 1).read_to_end(&mut bytes).map_err(|error| Failure::at(name, error))?;
    if bytes.len() as u64 > MAX_RECORDING_BYTES {
        return Err(Failure::at(
            name,
            format_args!("over the limit of {MAX_RECORDING_BYTES} bytes for a recording"),
        ));
    }
    let replay = Replay::new(table, &bytes).map_err(|error| Failure::at(name, error))?;
    let mut printer = Printer { report: Report::new(arguments.json), violated: false };
    replay.findings.iter().try_for_each(|finding| printer.finding(finding, None))?;
    let note = |text: String| console::note(format_args!("{name}: {text}"));
    for &(monitor, verdict) in &replay.verdicts {
        printer.report.verdict(monitor.name(), verdict)?;
        let is_own = |finding: &Finding<'_>| matches!(finding, Finding::Violation { violation, .. } if violation.monitor_index() == monitor.index());
        if verdict == Verdict::Violated && !replay.findings.iter().any(is_own) {
            printer.violated = true;
            note(format!("`{}` had a violation before the part that was recorded", monitor.name()));
        }
    }
    let (from, until) = replay.span;
    if replay.wrapped {
        note(format!(
            "the ring had wrapped: this is the last {}, from {from} to {until}",
            counted(replay.events, "event")
        ));
    }
    if let Some((whole, written)) = replay.cut {
        note(format!("the recording is cut short: it has {whole} whole records of {written}, up to {until}"));
    }
    if arguments.restart && replay.recovery != Recovery::Restart {
        note("--restart has no effect: a recording is replayed as it ran, and this one latched".to_owned());
    }
    Ok(ExitCode::from(u8::from(printer.violated)))
}

/// The trace, and its name in messages.
fn open(path: &Path) -> Result<(String, Box<dyn Read>)> {
    if path == Path::new("-") {
        return Ok(("<stdin>".to_owned(), Box::new(io::stdin())));
    }
    let file = File::open(path).map_err(|error| Failure::at(path.display(), error))?;
    Ok((path.display().to_string(), Box::new(file)))
}

struct Printer {
    report: Report,
    violated: bool,
}

impl Printer {
    /// `row` is the line of the trace that has just been read.
    fn finding(&mut self, finding: &Finding<'_>, row: Option<(&str, u64)>) -> Result<()> {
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
}

/// Whatever might make a verdict say less than it seems to.
fn notices(summary: &Summary<'_>) -> Vec<String> {
    let (skipped, (start, until)) = (&summary.skipped, summary.span);
    let mut notices = Vec::new();
    let parts = [
        (skipped.before_start, format!("before --start ({start})")),
        (skipped.after_until, format!("after --until ({until})")),
        (skipped.resyncing, "while resynchronising after a restart".to_owned()),
        (skipped.undeclared, format!("that the spec does not declare: {}", undeclared(skipped))),
    ];
    for (count, which) in parts.into_iter().filter(|(count, _)| *count > 0) {
        notices.push(format!("skipped {} {which}", counted(count, "event")));
    }
    if summary.seen == 0 {
        let fact = if summary.events == 0 { "the trace has no events" } else { "no monitor saw any event" };
        let hint = if start == until { "; give --start and --until to judge the silence" } else { "" };
        notices.push(format!("{fact}{hint}"));
    }
    notices
}

fn undeclared(skipped: &Skipped) -> String {
    let names = skipped.undeclared_names.iter().map(|(name, count)| format!("`{name}` ({count})"));
    let listed: u64 = skipped.undeclared_names.iter().map(|(_, count)| count).sum();
    let others = (listed < skipped.undeclared).then(|| format!("others ({})", skipped.undeclared - listed));
    names.chain(others).collect::<Vec<_>>().join(", ")
}
