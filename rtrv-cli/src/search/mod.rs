//! `rtrv search`.

mod budget;
mod print;
mod trace;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use rtrv_compiler::system::names;
use rtrv_search::{Algorithm, Error, Goal, Search, Verdict};

use self::budget::Budget;
use self::print::Printer;
use self::trace::Writer;
use crate::console::{self, Output};
use crate::failure::{Failure, Result};
use crate::save::{is_same_file, is_stdout, save, scratch_for};
use crate::spec::CompileOptions;

const AFTER_HELP: &str = "\
Examples:
  rtrv search philosophers.xml --time-unit 1ms -o deadlock.csv
  rtrv search fischer.tck --reach P1.cs,P2.cs

Exit status: 0 for no trail, 1 for a trail, 2 for bad input.";

/// Find a trail to a deadlock, a timelock or a named state, without compiling the model
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Arguments {
    /// A spec, or an UPPAAL, TChecker or kernel RV model
    model: PathBuf,
    /// Look for a state from which no step is possible, now or later [the default]
    #[arg(long, group = "goal")]
    deadlock: bool,
    /// Look for a state from which time cannot go on for ever
    #[arg(long, group = "goal")]
    timelock: bool,
    /// Look for a state with all these labels or locations, such as cs1,cs2 or P1.cs,P2.cs
    #[arg(long, value_name = "NAME,..", group = "goal")]
    reach: Vec<String>,
    /// The monitor to search, if the spec has several
    #[arg(long, value_name = "NAME")]
    monitor: Option<String>,
    /// How to search. Only the portfolio of all of them, dfs, bfs and astar can show that no trail exists
    #[arg(long, value_name = "NAME", default_value = PORTFOLIO, ignore_case = true, value_parser = algorithms())]
    algorithm: std::option::Option<Algorithm>,
    /// The same seed gives the same result on any machine, unless time runs out
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Save the trail as a trace for `rtrv check`
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print the result as one JSON line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: CompileOptions,
    #[command(flatten)]
    budget: Budget,
}

const PORTFOLIO: &str = "portfolio";

fn algorithms() -> impl TypedValueParser<Value = Option<Algorithm>> {
    let names = [PORTFOLIO].into_iter().chain(Algorithm::ALL.iter().map(|algorithm| algorithm.name()));
    PossibleValuesParser::new(names).map(|name| {
        Algorithm::ALL.iter().copied().find(|algorithm| name.eq_ignore_ascii_case(algorithm.name()))
    })
}

impl Arguments {
    fn goal(&self) -> Goal {
        match &self.reach[..] {
            [] if self.timelock => Goal::Timelock,
            [] => Goal::Deadlock,
            lists => Goal::Reach(names(lists)),
        }
    }

    /// Refuses now what would fail only after a long search.
    fn check_output(&self) -> Result<()> {
        match &self.output {
            Some(path) if is_same_file(path, &self.model) => {
                Err(Failure::at(path.display(), "the output would overwrite the model"))
            }
            Some(path) if path.as_os_str() == "-" || is_stdout(path) => {
                Err(Failure::at("--output", "leave it out: what is printed is a trace already"))
            }
            Some(path) => scratch_for(path).map(drop).map_err(|error| Failure::at(path.display(), error)),
            None => Ok(()),
        }
    }
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode> {
    let system = arguments.options.system(&arguments.model, arguments.monitor.as_deref())?;
    arguments.check_output()?;
    let (goal, began) = (arguments.goal(), Instant::now());
    let mut search = arguments.budget.apply(Search::new(goal.clone()).seed(arguments.seed));
    if let Some(algorithm) = arguments.algorithm {
        search = search.algorithm(algorithm);
    }
    let report = search.run(&system, |states| {
        console::progress(format_args!(
            "searching: {states} states expanded in {} s",
            began.elapsed().as_secs()
        ));
    });
    console::end_progress();
    let report = report.map_err(|error| match error {
        Error::Fault(diagnostics) => Failure::Spec(diagnostics),
        other => Failure::at(arguments.model.display(), other),
    })?;
    let writer = Writer::new(&system);
    if let (Some(path), Verdict::Found(trail)) = (&arguments.output, &report.verdict) {
        save(path, writer.file(trail).as_bytes()).map_err(|error| Failure::at(path.display(), error))?;
    }
    let printer = Printer { model: system.name(), goal: &goal, report: &report, writer };
    if arguments.json {
        Output::new().json(&printer.json(arguments.seed))?;
    } else {
        printer.text(&mut Output::new())?;
    }
    Ok(ExitCode::from(u8::from(matches!(report.verdict, Verdict::Found(_)))))
}
