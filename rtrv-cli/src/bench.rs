//! `rtrv bench`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use rtrv_bench::{Progress, Report, Settings};

use crate::console::{self, Output};
use crate::failure::{Failure, Result};
use crate::save::save;
use crate::spec::{CompileOptions, Spec};

/// Measure what monitoring costs on this machine, in general or for one spec
#[derive(Args)]
#[command(
    after_help = "Examples:\n  rtrv bench --quick\n  rtrv bench --out results\n  rtrv bench contract.rtrv"
)]
pub(crate) struct Arguments {
    /// A spec or a compiled table. Without one, the whole experiment runs on a synthetic model
    spec: Option<PathBuf>,
    /// Take under 20 s instead of about three minutes, with fewer samples
    #[arg(long)]
    quick: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Also write JSON, CSV and SVG plots into this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The CPU for the measured thread [default: the last allowed]
    #[arg(long, value_name = "N")]
    cpu: Option<usize>,
    /// The CPU for the alarm thread [default: the last other one]
    #[arg(long, value_name = "N", conflicts_with = "spec")]
    alarm_cpu: Option<usize>,
    /// The seed of the traces generated from SPEC
    #[arg(long, value_name = "N", default_value_t = 1, requires = "spec")]
    seed: u64,
    #[command(flatten)]
    options: CompileOptions,
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode> {
    if arguments.spec.is_none() && arguments.options.are_given() {
        return Err(Failure::new("compile options need a SPEC"));
    }
    let spec = arguments.spec.as_ref().map(|path| Spec::load(path, &arguments.options)).transpose()?;
    let table = spec.as_ref().map(Spec::table).transpose()?;
    // Before the measurements, so that a bad folder does not waste them.
    if let Some(folder) = &arguments.out {
        let usable = fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
        usable.map_err(|error| Failure::at(folder.display(), error))?;
    }
    let settings = Settings { quick: arguments.quick, cpu: arguments.cpu, alarm_cpu: arguments.alarm_cpu };
    let progress = |progress: Progress| console::progress(progress);
    let report = match table {
        Some(table) => rtrv_bench::measure_spec(table, arguments.seed, settings, &progress),
        None => rtrv_bench::run_experiment(settings, &progress),
    };
    console::end_progress();
    let report = report.map_err(Failure::new)?;
    let mut output = Output::new();
    match arguments.json {
        true => output.json(report.json())?,
        false => report.lines().iter().try_for_each(|line| output.line(line))?,
    }
    arguments.out.as_ref().map(|folder| write_files(&report, folder)).transpose()?;
    Ok(ExitCode::SUCCESS)
}

fn write_files(report: &Report, folder: &Path) -> Result<()> {
    report.files().into_iter().try_for_each(|(name, contents)| {
        let path = folder.join(name);
        save(&path, contents.as_bytes()).map_err(|error| Failure::at(path.display(), error))
    })
}
