//! `rtrv check`.

pub(crate) mod files;
mod follow;
pub(crate) mod input;
mod notices;
mod reading;
mod run;

use std::io::BufRead;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use rtrv_core::{Duration, Instant, ParseDurationError};
use rtrv_trace::{Replay, Schema};

use self::files::Files;
use self::input::Input;
use self::run::Run;
use crate::console;
use crate::failure::{Failure, Result};
use crate::spec::{CompileOptions, Spec};

const AFTER_HELP: &str = "\
Examples:
  printf 'time_ns,event\\n0,request\\n12000000,accept\\n' | rtrv check contract.rtrv - --until 50ms
  rtrv check contract.rtrv last-night.csv.gz --time-unit us --start-on request --report night.html

Exit status: 0 for no violation, 1 for a violation, 2 for bad input or a run that checked nothing.";

/// Check a recorded trace against a spec
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Arguments {
    /// A spec, a compiled table, or a model from UPPAAL, TChecker or the kernel
    spec: PathBuf,
    /// A trace or a flight recording, perhaps gzipped; - for standard input
    trace: PathBuf,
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

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode> {
    // Reactions keep their violations on other threads.
    let spec: &Spec =
        Box::leak(Box::new(Spec::load_for_check(&arguments.spec, &arguments.options, &arguments.start_on)?));
    let mut inputs = vec![("spec", arguments.spec.as_path()), ("trace", &arguments.trace)];
    if let Spec::Compiled(compiled) = spec {
        inputs.extend(compiled.files().iter().map(|file| ("spec", file.as_path())));
    }
    inputs.extend(arguments.reading.map.as_deref().map(|file| ("mapping", file)));
    let files = arguments.files.prepare(&inputs)?;
    let mut reading = arguments.reading.options(arguments.options.model.time_unit, spec.is_imported())?;
    let table = spec.table()?;
    reading.schema = Schema::of(table);
    let violated = if let Some(reactor) = arguments.following.reactor(table)? {
        let (name, source, watch) = input::follow(&arguments.trace)?;
        Run::new(arguments, table, &name, files).follow(source, &watch, &reading, reactor)
    } else {
        let Input { name, mut reader } = Input::open(&arguments.trace)?;
        let is_recording =
            Replay::is_recording(reader.fill_buf().map_err(|error| Failure::at(&name, error))?);
        let run = Run::new(arguments, table, &name, files);
        if is_recording { run.replay(reader) } else { run.check(reader, &reading) }
    };
    console::end_progress();
    Ok(ExitCode::from(u8::from(violated?)))
}
