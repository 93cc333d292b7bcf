//! `rtrv export`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use rtrv_trace::Recorded;
use rtrv_trace::report::wall_time;

use crate::check::input::Input;
use crate::check::{files, recording};
use crate::console::{self, counted};
use crate::failure::{Failure, Result};
use crate::trace_writer;

/// Write the events of a flight recording as CSV
#[derive(Args)]
#[command(after_help = "Example:\n  rtrv export crash.rtr -o crash.csv")]
pub(crate) struct Arguments {
    /// A flight recording, perhaps gzipped; - for standard input
    recording: PathBuf,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write JSON Lines instead of CSV
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(Arguments { recording: path, output, json }: &Arguments) -> Result<ExitCode> {
    if output.as_deref().is_some_and(|output| files::overwrites(output, path)) {
        return Err(Failure::at(path.display(), "the output would overwrite the recording"));
    }
    let Input { name, reader, .. } = Input::open(path)?;
    let bytes = recording::read(&name, reader)?;
    let recorded = Recorded::new(&bytes).map_err(|error| Failure::at(&name, error))?;
    trace_writer::write(recorded.table, output.as_deref(), *json, |writer| {
        recorded.events().try_for_each(|event| writer.event(event))
    })?;
    let start = recorded.start.map(|start| format!("--start {}ns ", start.as_nanos())).unwrap_or_default();
    let mut notes = recording::gaps(&recorded);
    notes.push(format!(
        "to judge its silence too, check it with {start}--until {}ns",
        recorded.until.as_nanos()
    ));
    let wall = recorded.epoch.and_then(|epoch| wall_time(recorded.until, epoch));
    notes.extend(wall.map(|time| format!("{} ns is {time} by the wall clock", recorded.until.as_nanos())));
    if let count @ 1.. = recorded.controls() {
        let calls = counted(count as u64, "call");
        notes.push(format!("a trace cannot hold the {calls} to pause, resume, stop, restart or release: `rtrv check --what-if` repeats them"));
    }
    notes.iter().for_each(|note| console::note(format_args!("{name}: {note}")));
    Ok(ExitCode::SUCCESS)
}
