//! `rtrv soak`.

mod builds;
mod chart;
mod live;
mod outcome;
mod ticker;
mod times;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{ArgAction, Args};
use rtrv_core::Duration;
use rtrv_endurance::soak::plan::{Scale, Work};
use rtrv_endurance::soak::scaling::{self, StressFactor};
use rtrv_endurance::soak::{self, Options, Plan};

use crate::failure::{Failure, Result};

const USAGE: &str = "\
rtrv soak [OPTIONS] <PLAN> [-- <COMMAND>...]
       rtrv soak [OPTIONS] --judge <LOG>...";

const AFTER_HELP: &str = "\
Examples:
  rtrv soak plan.toml --dry-run
  rtrv soak plan.toml --goal 48h --build 1.4.0 --log monday.jsonl
  rtrv soak --judge monday.jsonl wednesday.jsonl --goal 24h

A whole plan:
  heartbeat = \"1s\"
  goal = \"30s\"
  app = { builtin = \"loop\" }    # or { command = [\"./robot\"] }
  load = [{ name = \"users\", builtin = \"users\" }]

Exit status: 0 for a pass, 1 for a failure, a goal not reached or nothing checked,
and 2 for bad input or a failed verify step.";

/// Run a program for hours under a timetable of loads, and count how long it lasts
#[derive(Args)]
#[command(after_help = AFTER_HELP, override_usage = USAGE)]
pub(crate) struct Arguments {
    /// The plan: the program, the loads and their timetable, in TOML
    #[arg(required_unless_present_any = ["judge", "part", "ticks"])]
    plan: Option<PathBuf>,
    /// The program under test and its arguments, in place of the plan's
    #[arg(last = true, requires = "plan")]
    command: Vec<OsString>,
    /// Draw the timetable, and run nothing
    #[arg(long, conflicts_with = "log")]
    dry_run: bool,
    /// How long to run, as in 48h. With --judge, the MTTF to be shown
    #[arg(long, value_name = "TIME", value_parser = goal)]
    goal: Option<Duration>,
    /// The new log [default: the plan's name and a number, as in plan-1.jsonl]
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// The name of the build under test, by which --judge groups runs
    #[arg(long, value_name = "NAME")]
    build: Option<String>,
    /// Multiply the cycle, delays and timeouts by this and not by the plan's scale, as in 25%
    #[arg(long)]
    scale: Option<Scale>,
    /// From 1, for official runs, to 10 [default: the variable stress_factor, the plan's, or 1]
    #[arg(long, value_name = "N")]
    stress_factor: Option<StressFactor>,
    /// Run nothing, and judge these logs: hours, MTTF and the release rule
    #[arg(long, value_name = "LOG", num_args = 1..)]
    #[arg(conflicts_with_all = ["plan", "dry_run", "log", "build", "scale", "stress_factor"])]
    judge: Vec<PathBuf>,
    /// Print JSON lines
    #[arg(long)]
    json: bool,
    #[arg(long, hide = true, exclusive = true)]
    part: Option<String>,
    #[arg(long = "loop", hide = true, exclusive = true, num_args = 2, action = ArgAction::Set)]
    ticks: Vec<Duration>,
}

fn goal(text: &str) -> std::result::Result<Duration, String> {
    let goal = text.parse::<Duration>().map_err(|cause| cause.to_string())?;
    if goal == Duration::ZERO { Err("a goal is above zero".to_owned()) } else { Ok(goal) }
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode> {
    let passed = match (&arguments.plan, &arguments.part, &arguments.ticks[..]) {
        (Some(path), ..) if arguments.dry_run => {
            chart::show(&arguments.plan(path)?, arguments.json).map(|()| true)
        }
        (Some(path), ..) => live::run(&arguments.plan(path)?, &arguments.options(path)?, arguments.json),
        (_, Some(part), _) => soak::loads::play(part).map(|()| true).map_err(Failure::new),
        (_, _, &[period, limit]) => ticker::run(period, limit).map(|never| match never {}),
        _ => builds::judge(&arguments.judge, arguments.goal, arguments.json),
    }?;
    Ok(ExitCode::from(u8::from(!passed)))
}

impl Arguments {
    fn plan(&self, path: &Path) -> Result<Plan> {
        let mut plan = Plan::open(path, self.scale).map_err(Failure::new)?;
        plan.goal = self.goal.or(plan.goal);
        let variable = std::env::var_os(scaling::VARIABLE).filter(|text| !text.is_empty());
        plan.stress_factor = match (self.stress_factor, variable) {
            (Some(factor), _) => factor,
            (None, Some(text)) => (text.to_string_lossy().parse()).map_err(|cause| {
                Failure::at(format_args!("{}={}", scaling::VARIABLE, text.display()), cause)
            })?,
            (None, None) => plan.stress_factor,
        };
        if let Some((program, rest)) = self.command.split_first() {
            // Its paths were typed here, and not in the plan's folder.
            let here =
                std::env::current_dir().map_err(|cause| Failure::at("the current directory", cause))?;
            let is_path = program.as_encoded_bytes().contains(&b'/');
            let program = if is_path { here.join(program).into() } else { program.clone() };
            plan.app.work = Work::Command([&[program], rest].concat());
            plan.app.directory = Some(here);
        }
        Ok(plan)
    }

    fn options(&self, plan: &Path) -> Result<Options> {
        let stem = plan.file_stem().unwrap_or_default().to_string_lossy();
        let mut names = (1u64..).map(|number| PathBuf::from(format!("{stem}-{number}.jsonl")));
        let log = self.log.clone().or_else(|| names.find(|name| name.symlink_metadata().is_err()));
        Ok(Options {
            log: log.unwrap_or_default(),
            build: self.build.clone(),
            stop: soak::stop_on_signals().map_err(|cause| Failure::at("cannot catch signals", cause))?,
            is_rtrv: true,
            ..Options::default()
        })
    }
}
