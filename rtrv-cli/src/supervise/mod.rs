//! `rtrv supervise`, and what `rtrv serve` shares with it.

pub(crate) mod lines;
mod printer;
pub(crate) mod session;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Args, value_parser};
use rtrv_runtime::Duration;
use rtrv_supervisor::{Settings, Supervisor};

use self::session::Session;
use crate::failure::Result;

const AFTER_HELP: &str = "\
Examples:
  rtrv supervise --record crash.rtr -- ./robot --config arm.toml
  rtrv supervise --json --log robot.jsonl --signal TERM --metrics-listen 9464 -- ./robot

Exit status: the program's if it fails, or 128 plus the signal that killed it; else 1 after a \
violation, and 2 if nothing was monitored or reports were lost. It is 126 if the program cannot be run, 127 if it \
is not found, and 2 for bad options.";

/// Run a program, and report its misses even if it freezes or dies
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Arguments {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
    /// Answer `rtrv ctl` under this name. It turns the program's margins and flight recorders on
    #[arg(long)]
    name: Option<String>,
    /// The longest wait for the program's other processes, once a signal has ended it
    #[arg(long, value_name = "TIME", default_value_t = Settings::default().linger)]
    linger: Duration,
    /// The room for the monitors that one process has at a time. Only what is used takes memory
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=1 << 20))]
    #[arg(default_value_t = Settings::default().region_bytes >> 20)]
    region_mib: u64,
    #[command(flatten)]
    session: Session,
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode> {
    let mut settings = arguments.session.settings()?;
    settings.name = arguments.name.clone();
    settings.region_bytes = arguments.region_mib << 20;
    settings.linger = arguments.linger;
    let start = |command: Option<_>| Supervisor::start(command.expect("clap requires a command"), settings);
    arguments.session.run(&arguments.command, start, None)
}
