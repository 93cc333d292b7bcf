//! `rtrv leaks`.

mod heap;
mod integrated;
mod valgrind;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use rtrv_endurance::leaks::{self, Format, Input};
use serde::Serialize;

use self::integrated::Alignment;
use crate::console::Output;
use crate::failure::{Failure, Result};

/// Find what leaks, in Valgrind's XML or in a series of V8 heap snapshots
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Arguments {
    /// Three or more heap snapshots of one process; or Valgrind's XML, perhaps with a soak log or CSV table of
    /// the memory of a native run. They are told by content
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Print JSON lines
    #[arg(long)]
    json: bool,
    /// Also print dismissed candidates, or the detailed report
    #[arg(long, short)]
    verbose: bool,
    /// How many leak roots to print
    #[arg(long, value_name = "N", default_value_t = 10, help_heading = "Heap snapshots")]
    top: usize,
    /// The least growth that counts as a leak
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Heap snapshots")]
    min_bytes: u64,
    /// The reports to print [default: base,source, and integrated if memory samples are given]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = "Valgrind")]
    report: Vec<Report>,
    #[command(flatten)]
    alignment: Alignment,
}

const AFTER_HELP: &str = "\
Examples:
  valgrind --xml=yes --xml-file=app.xml ./app
  rtrv leaks app.xml
  rtrv leaks app.xml memory.csv --work cycles
  rtrv leaks 1.heapsnapshot 2.heapsnapshot 3.heapsnapshot

Exit status: 0 for no leak, 1 for a leak, 2 for bad input or a file that cannot tell.";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Report {
    /// The process, its totals and a line for each error
    Base,
    /// The same, with each error's description, cause and stack
    Detailed,
    /// Definite leaks by library
    Source,
    /// Total memory, split into lost and intentional
    Integrated,
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode> {
    let inputs = arguments.files.iter().map(|path| Ok(Input::open(path)?)).collect::<Result<Vec<_>>>()?;
    let (mut snapshots, mut runs, mut samples) = (Vec::new(), Vec::new(), Vec::new());
    for input in inputs {
        match input.format {
            Format::Snapshot => snapshots.push(input),
            Format::Valgrind => runs.push(input),
            Format::SoakLog | Format::Other => samples.push(input),
        }
    }
    let needs_samples =
        arguments.report.contains(&Report::Integrated) || arguments.alignment != Alignment::default();
    let leaks = match (&snapshots[..], &runs[..], &samples[..]) {
        (_, [], [odd, ..]) => {
            let cause = "this is neither Valgrind's XML nor a V8 heap snapshot; samples of memory go with Valgrind's XML, or to `rtrv aging`";
            return Err(Failure::at(&odd.name, cause));
        }
        ([odd, ..], [_, ..], _) => {
            return Err(Failure::at(
                &odd.name,
                "this seems to be a heap snapshot, which does not go with Valgrind's XML",
            ));
        }
        (_, _, [_, odd, ..]) | (_, [_, odd, ..], [_]) => {
            return Err(Failure::at(
                &odd.name,
                "the integrated report takes one XML file and one file of samples",
            ));
        }
        (_, [], _) if needs_samples || !arguments.report.is_empty() => {
            return Err(Failure::new("--report and the integrated report's options are for Valgrind's XML"));
        }
        (_, [], _) => heap::run(snapshots, arguments, &mut Output::new())?,
        (_, _, []) if needs_samples => {
            return Err(Failure::new(
                "the integrated report needs a soak log or a CSV table of a native run's memory",
            ));
        }
        _ => valgrind::run(runs, samples.pop(), arguments, &mut Output::new())?,
    };
    Ok(ExitCode::from(u8::from(leaks)))
}

impl From<leaks::Error> for Failure {
    fn from(error: leaks::Error) -> Self {
        Self::new(error)
    }
}

/// A JSON line: `kind`, and then the fields of `body`.
#[derive(Serialize)]
struct Line<T> {
    kind: &'static str,
    #[serde(flatten)]
    body: T,
}

/// Such as `-1,234,567`.
fn grouped(number: impl Into<i128>) -> String {
    let mut text = number.into().to_string();
    let first_digit = usize::from(text.starts_with('-'));
    for position in (first_digit + 1..text.len().saturating_sub(2)).rev().step_by(3) {
        text.insert(position, ',');
    }
    text
}

/// Such as `1 byte` or `1,024 bytes`.
fn amount(number: impl Into<i128>, noun: &str) -> String {
    match number.into() {
        1 => format!("1 {noun}"),
        number => format!("{} {noun}s", grouped(number)),
    }
}
