//! `rtrv simulate`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use rtrv_core::Instant;
use rtrv_trace::{Scenario, Simulation};

use crate::console::{self, counted};
use crate::failure::{Failure, Result};
use crate::save::is_same_file;
use crate::spec::{CompileOptions, Spec};
use crate::trace_writer;

const AFTER_HELP: &str = "\
Examples:
  rtrv simulate contract.rtrv --mode boundary --events 10
  rtrv simulate contract.rtrv --mode fault --seed 7 | rtrv check contract.rtrv -
  rtrv simulate contract.rtrv --mode fault --monitor Stop";

/// A file is put together in memory, so that it can be written by rename.
const MAX_EVENTS_IN_FILE: usize = 10_000_000;

#[derive(Clone, Copy, ValueEnum)]
enum Mode {
    /// Each event at a random instant of its window
    Valid,
    /// Each event at the first or last nanosecond of its window
    Boundary,
    /// A valid trace that ends in one planted fault: in each monitor in turn, as the seed goes up
    Fault,
}

/// Make example traces from a spec
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Arguments {
    /// A spec or a compiled table
    spec: PathBuf,
    /// The kind of trace
    #[arg(long, value_enum, default_value = "valid")]
    mode: Mode,
    /// The same seed gives the same trace
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// With --mode fault: the monitor to plant it in
    #[arg(long, value_name = "NAME")]
    monitor: Option<String>,
    /// The most events
    #[arg(long, value_name = "COUNT", default_value_t = 20)]
    events: usize,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write JSON Lines instead of CSV
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: CompileOptions,
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode> {
    let spec = Spec::load(&arguments.spec, &arguments.options)?;
    let table = spec.table()?;
    let scenario = match arguments.mode {
        Mode::Valid => Scenario::Valid,
        Mode::Boundary => Scenario::Boundary,
        Mode::Fault => Scenario::Fault,
    };
    if let Some(path) = &arguments.output {
        if is_same_file(path, &arguments.spec) {
            return Err(Failure::at(path.display(), "the output would overwrite the spec"));
        } else if arguments.events > MAX_EVENTS_IN_FILE {
            return Err(Failure::at(
                "--output",
                format_args!("the limit is {MAX_EVENTS_IN_FILE} events: redirect more"),
            ));
        }
    }
    let simulation = match crate::check::pick(table, arguments.monitor.as_slice())?[..] {
        [] => Simulation::new(table, scenario, arguments.seed, arguments.events),
        [monitor, ..] if scenario == Scenario::Fault => {
            Simulation::with_fault_in(table, monitor, arguments.seed, arguments.events)
        }
        _ => {
            return Err(Failure::new(
                "--monitor needs --mode fault: any other trace is valid for every monitor",
            ));
        }
    };
    let none = format!("no fault could be planted within {}", counted(arguments.events as u64, "event"));
    let mut simulation = simulation.ok_or_else(|| Failure::at(arguments.spec.display(), none))?;
    let (violation, mut first, mut count) = (simulation.violation(), None, 0);
    let is_whole = trace_writer::write(table, arguments.output.as_deref(), arguments.json, |writer| {
        while let Some(event) = simulation.next() {
            (first, count) = (first.or(Some(event.time)), count + 1);
            writer.event(event.with_values(simulation.values()))?;
        }
        Ok(())
    })?;
    if !is_whole {
        return Ok(ExitCode::SUCCESS);
    }
    match violation {
        Some(violation) => console::note(format_args!("planted: {violation}")),
        None if count < arguments.events => {
            console::note(format_args!("the run ends after {}", counted(count as u64, "event")));
        }
        None => {}
    }
    if first.is_some_and(|first| first != Instant::ZERO) {
        console::note("the run starts before its first event: check it with --start 0ns");
    }
    Ok(ExitCode::SUCCESS)
}
