//! `rtrv serve`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use rtrv_runtime::{Duration, Recovery};
use rtrv_supervisor::{Settings, Supervisor};

use crate::ctl::source::Source;
use crate::failure::{Failure, Result};
use crate::spec::CompileOptions;
use crate::supervise::session::Session;

const AFTER_HELP: &str = "\
Examples:
  rtrv serve pipeline.rtrv --name arm --restart --signal Latency=USR1
  rtrv serve pipeline.rtrv --name /run/rtrv/arm --group robot -- ./start-all.sh

Exit status: the command's if it fails; else 1 after a violation, and 2 for bad input, if no event came, or if \
events or reports were lost.";

/// Check the events of several processes against one spec
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Arguments {
    /// A spec, a compiled table, or a model
    spec: PathBuf,
    /// A program to start, and to run as long as
    #[arg(last = true)]
    command: Vec<OsString>,
    /// What producers and `rtrv ctl` call it. Its sockets are in $RTRV_SOCKET_DIR or $XDG_RUNTIME_DIR/rtrv, unless
    /// the name has a folder
    #[arg(long)]
    name: String,
    /// Let this group's members send events too. They cannot control
    #[arg(long)]
    group: Option<String>,
    /// After a violation start again and resynchronise, instead of staying silent until a reset
    #[arg(long)]
    restart: bool,
    /// How long an event with a supplied stamp may take to be sent. Every report waits that long
    #[arg(long, value_name = "TIME", default_value_t = Settings::default().grace)]
    grace: Duration,
    /// The longest time until an event is judged. A deadline's alarm does not wait for this
    #[arg(long, value_name = "TIME", default_value_t = Settings::default().poll)]
    poll: Duration,
    #[command(flatten)]
    session: Session,
    #[command(flatten)]
    options: CompileOptions,
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode> {
    if !(Duration::from_micros(100)..=Duration::from_millis(100)).contains(&arguments.poll) {
        return Err(Failure::at("--poll", "it must be from 100us to 100ms"));
    }
    let mut settings = arguments.session.settings()?;
    (settings.name, settings.group) = (Some(arguments.name.clone()), arguments.group.clone());
    (settings.grace, settings.poll) = (arguments.grace, arguments.poll);
    settings.recovery = if arguments.restart { Recovery::Restart } else { Recovery::Latch };
    let mut source = Source::new(&arguments.spec, &arguments.options, &settings);
    let spec = source.load(&arguments.options)?;
    arguments.session.run(
        &arguments.command,
        |command| Supervisor::serve(&spec, command, settings),
        Some(source),
    )
}
