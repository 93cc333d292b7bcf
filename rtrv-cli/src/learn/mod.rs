//! `rtrv learn`.

pub(crate) mod inventory;
mod survey;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use rtrv_core::Duration;
use rtrv_learn::{Draft, Margin, Survey};
use rtrv_trace::CheckError;
use serde::Serialize;

use crate::check::reading::{self, Reading};
use crate::console::Output;
use crate::failure::{Failure, Result};
use crate::model::unit;

const AFTER_HELP: &str = "\
Examples:
  rtrv learn good_bag > robot.rtrv && rtrv check robot.rtrv bad_bag
  rtrv learn monday.blf tuesday.blf --dbc vehicle.dbc --margin 50%
  rtrv learn --dbc vehicle.dbc

Exit status: 0 for a spec, 2 for bad input or runs too thin for any monitor.";

/// Print a spec that good runs meet
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Arguments {
    /// Good runs, in any format that `check` reads; - for standard input. With none, the DBC file is enough
    #[arg(value_name = "TRACE", required_unless_present = "dbc")]
    traces: Vec<PathBuf>,
    /// How far each bound lies beyond the worst seen [default: 25%, and 50% on a DBC file's cycle times]
    #[arg(long, value_name = "PERCENT")]
    margin: Option<Margin>,
    /// The unit of times that name none: ns, us, ms, s, min, h, or a length such as 10us
    #[arg(long, value_name = "UNIT", value_parser = unit)]
    time_unit: Option<Duration>,
    /// Put events in order that are up to this much out of it, such as 100us
    #[arg(long, value_name = "WINDOW")]
    reorder: Option<Duration>,
    #[command(flatten)]
    reading: Reading,
    /// Print one JSON object, with the spec's text in it
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Learnt<'a> {
    monitors: usize,
    spec: &'a str,
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode> {
    let mut options = arguments.reading.options(arguments.time_unit, false)?;
    let is_dbc = |path: &&PathBuf| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("dbc"));
    let (files, traces): (Vec<_>, Vec<_>) = arguments.traces.iter().partition(is_dbc);
    for file in files {
        options.dbc.push(reading::dbc(file)?);
    }
    let mut survey = Survey::default();
    for path in &traces {
        let (name, mut trace) = survey::open(path, &mut options)?;
        survey::read(&mut survey, &name, &mut trace, arguments.reorder)?;
        if let Some((line, error)) = survey.disorder() {
            let remedy = match *error {
                CheckError::Backwards { previous, time } => {
                    format!("; {}", reading::remedy_for_disorder(previous.since(time)))
                }
                _ => String::new(),
            };
            return Err(Failure::at(format_args!("{name}:{line}"), format_args!("{error}{remedy}")));
        }
    }
    let (draft, lack) = if traces.is_empty() {
        (
            Draft::of_dbc(&options.dbc, arguments.margin.unwrap_or(Margin::OF_CYCLES)),
            "the DBC file states no cycle time and no range",
        )
    } else {
        (
            survey.draft(arguments.margin.unwrap_or(Margin::OF_RUNS)),
            "the data is too thin, as the comments say: record a longer run",
        )
    };
    let mut output = Output::new();
    match arguments.json {
        true => output.json(&Learnt { monitors: draft.monitors, spec: &draft.text })?,
        false => draft.text.lines().try_for_each(|line| output.line(line))?,
    }
    if draft.monitors == 0 {
        Err(Failure::new(format_args!("no monitor was learnt: {lack}")))
    } else {
        Ok(ExitCode::SUCCESS)
    }
}
