//! `rtrv check`.

mod coverage;
pub(crate) mod files;
mod follow;
pub(crate) mod input;
mod notices;
mod queue;
pub(crate) mod reading;
pub(crate) mod recording;
mod run;

use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use rtrv_core::{Duration, Instant, ParseDurationError, Table};
use rtrv_trace::report::{Provenance, Source};
use rtrv_trace::{ReadOptions, Replay, Schema};

use self::files::Files;
use self::input::Input;
use self::run::Run;
use crate::console;
use crate::failure::{Failure, Result};
use crate::spec::{self, CompileOptions, Spec};

const AFTER_HELP: &str = "\
Examples:
  printf 'time_ns,event\\n0,request\\n12000000,accept\\n' | rtrv check contract.rtrv - --until 50ms
  rtrv check contract.rtrv last-night.csv.gz --time-unit us --start-on request --report night.html
  rtrv check contract.rtrv runs/*.csv --require-triggered --junit results.xml
  rtrv check contract.rtrv crash.rtr --what-if --set LIMIT=25ms

Exit status: 0 for no violation, 1 for a violation, 2 for bad input or a run that checked nothing.";

/// Check recorded traces against a spec
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Arguments {
    /// A spec, a compiled table, or a model from UPPAAL, TChecker or the kernel
    spec: PathBuf,
    /// Traces or flight recordings, perhaps gzipped; - for standard input. Each is a run of its own
    #[arg(value_name = "TRACE", required = true)]
    traces: Vec<PathBuf>,
    /// Check only these monitors
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    monitor: Vec<String>,
    /// Exit with 1 if no trace has triggered some monitor
    #[arg(long)]
    require_triggered: bool,
    /// List the states, edges and bounds that were reached and those that were not [default: with several traces]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    coverage: Option<bool>,
    /// Judge a flight recording's events by this spec, though another was running
    #[arg(long)]
    what_if: bool,
    /// When the monitors start, such as 0ns [default: the first timestamp]
    #[arg(long, value_name = "TIME", value_parser = instant)]
    start: Option<Instant>,
    /// The last instant of the run, such as 1.5s [default: the last timestamp]
    #[arg(long, value_name = "TIME", value_parser = instant)]
    until: Option<Instant>,
    /// For a trace that begins mid-run: start the monitors, and each key, only at this event
    #[arg(long, value_name = "EVENT", value_delimiter = ',')]
    start_on: Vec<String>,
    /// After a violation start again and resynchronise, instead of staying silent
    #[arg(long)]
    restart: bool,
    /// Refuse an event that the spec does not declare, to the letter
    #[arg(long)]
    strict: bool,
    /// Put events in order that are up to this much out of it, such as 100us
    #[arg(long, value_name = "WINDOW")]
    reorder: Option<Duration>,
    #[command(flatten)]
    reading: reading::Reading,
    /// Print one JSON line for each violation, warning and verdict
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: CompileOptions,
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    following: follow::Following,
}

fn instant(text: &str) -> std::result::Result<Instant, ParseDurationError> {
    Ok(Instant::ZERO + text.parse::<Duration>()?)
}

/// The positions of the monitors called `names`.
pub(crate) fn pick(table: Table<'_>, names: &[String]) -> Result<Vec<usize>> {
    let position = |name: &String| {
        table.monitors().position(|monitor| monitor.name() == name).ok_or_else(|| {
            let known: Vec<_> =
                table.monitors().take(20).map(|monitor| format!("`{}`", monitor.name())).collect();
            Failure::at(
                "--monitor",
                format_args!("the spec has no monitor `{name}`; it has {}", known.join(", ")),
            )
        })
    };
    names.iter().map(position).collect()
}

/// The command line, as a shell would take it.
fn command_line() -> String {
    let quote = |word: String| match !word.is_empty()
        && word.chars().all(|own| own.is_alphanumeric() || "-_=./,:+@".contains(own))
    {
        true => word,
        false => format!("'{}'", word.replace('\'', r"'\''")),
    };
    let words = std::env::args_os().skip(1).map(|word| quote(word.to_string_lossy().into_owned()));
    ["rtrv".to_owned()].into_iter().chain(words).collect::<Vec<_>>().join(" ")
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode> {
    let (path, traces) = (&arguments.spec, &arguments.traces);
    if traces.iter().filter(|trace| *trace == Path::new("-")).count() > 1 {
        return Err(Failure::new("standard input can be only one of the traces"));
    }
    let (bytes, covers) = (spec::read(path)?, arguments.coverage.unwrap_or(traces.len() > 1));
    let source = Source::of(path.display().to_string(), &bytes);
    let mut spec = Spec::for_check(path, bytes, &arguments.options, &arguments.start_on, covers)?;
    let (coverage, used) = match &mut spec {
        Spec::Compiled(compiled) => (compiled.take_coverage(), compiled.files().to_vec()),
        Spec::Stored { .. } => (None, Vec::new()),
    };
    if covers && coverage.is_none() {
        let cause = "coverage needs the spec: a table keeps no edges";
        arguments.coverage.map_or(Ok(()), |_| Err(Failure::at(path.display(), cause)))?;
        console::note(format_args!("{}: {cause}", path.display()));
    }
    // Reactions keep their violations on other threads.
    let spec: &Spec = Box::leak(Box::new(spec));
    let mut inputs: Vec<_> = used.iter().map(|file| ("spec", file.as_path())).collect();
    inputs.extend(arguments.reading.files());
    let others = inputs.len();
    inputs.extend(traces.iter().map(|trace| ("trace", trace.as_path())).chain([("spec", path.as_path())]));
    let files = arguments.files.prepare(&inputs, traces.len())?;
    let (table, time_unit) = (spec.table()?, arguments.options.model.time_unit);
    let mut reading = arguments.reading.options(time_unit, spec.is_imported())?;
    reading.schema = Schema::of(table);
    let others = inputs[..others].iter().filter(|_| files.are_wanted()).map(|(_, path)| files::source(path));
    let provenance =
        Provenance { table, spec: source, others: others.collect::<Result<_>>()?, command: command_line() };
    let mut run = Run::new(arguments, provenance, files, coverage)?;
    let fails = if let Some(reactor) = arguments.following.reactor(table)? {
        let [trace] = &traces[..] else { return Err(Failure::new("--follow takes one trace")) };
        let (name, source, watch) = input::follow(trace)?;
        run.begin(trace, name, &mut reading, true)?;
        run.follow(source, &watch, &reading, reactor)
    } else {
        check_all(run, reading)
    };
    console::end_progress();
    Ok(ExitCode::from(u8::from(fails?)))
}

/// Returns whether the check fails.
fn check_all(mut run: Run<'_>, mut reading: ReadOptions) -> Result<bool> {
    for trace in &run.arguments.traces {
        let Input { name, mut reader } = Input::trace(trace, &mut reading)?;
        let is_recording =
            Replay::is_recording(reader.fill_buf().map_err(|error| Failure::at(&name, error))?);
        run.begin(trace, name, &mut reading, false)?;
        let reader = run.hashing(reader);
        if is_recording {
            run.recording(reader)?;
        } else if run.check(reader, &reading)?.is_break() {
            return Ok(true);
        }
    }
    run.conclude()
}
