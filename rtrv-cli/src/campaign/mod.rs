//! `rtrv campaign`.

mod results;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use rtrv_endurance::aging::rounded_time;
use rtrv_endurance::campaign::{self, Error, Folder, Request, Run, Setup};
use rtrv_endurance::soak::{self, News};

use self::results::Results;
use crate::console;
use crate::failure::{Failure, Result};

const UNFINISHED: u8 = 3;

const AFTER_HELP: &str = "\
Examples:
  rtrv campaign campaign.toml
  rtrv campaign campaign.toml --logs /var/lib/campaign --one-run

A whole campaign:
  plan = \"soak.toml\"
  monitor = \"Reply\"
  deadline = \"90ms\"
  longest_run = \"100h\"
  check_every = \"15h\"
  factor = [{ name = \"PERIOD_MS\", levels = [1000, 600, 300] }, { name = \"BYTES\", levels = [1, 1000] }]

Exit status: 0 for no aging, 1 for aging, 2 for bad input or a failed run, 3 if runs remain.";

/// Find which factors of a workload make a program age, in few and short soak runs
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Arguments {
    /// The campaign: a soak plan, the factors and their levels, in TOML
    campaign: PathBuf,
    /// The folder of the runs. Those already in it are not made again [default: as in campaign-runs]
    #[arg(long, value_name = "FOLDER")]
    logs: Option<PathBuf>,
    /// Make only the next run, so that the machine can be rebooted before the one after it
    #[arg(long)]
    one_run: bool,
    /// Print one JSON line for each run and each test, and a summary
    #[arg(long)]
    json: bool,
}

impl Arguments {
    fn obtain(
        &self,
        setup: &Setup,
        folder: &mut Folder<'_>,
        request: &Request,
    ) -> std::result::Result<Run, Error> {
        if let Some(run) = folder.finished(request) {
            return Ok(run);
        }
        if self.one_run && !folder.is_fresh() {
            return Err(Error::Stopped);
        }
        let (title, length) = (results::title(setup, request), rounded_time(request.length.as_nanos()));
        let run = folder.run(request, |news| match news {
            News::Verifying(name) => console::progress(format_args!("verifying {name}")),
            News::Progress(progress) => {
                console::progress(format_args!(
                    "{} of {length}: {title}",
                    rounded_time(progress.time.as_nanos())
                ));
            }
            News::Record(_) => {}
        });
        console::end_progress();
        run
    }
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode> {
    let setup = Setup::open(&arguments.campaign).map_err(Failure::new)?;
    let stem = arguments.campaign.file_stem().unwrap_or_default().to_string_lossy();
    let path = arguments.logs.clone().unwrap_or_else(|| format!("{stem}-runs").into());
    let stop = soak::stop_on_signals().map_err(|cause| Failure::at("cannot catch signals", cause))?;
    let options = soak::Options { stop, is_rtrv: true, ..soak::Options::default() };
    let mut folder = Folder::open(&setup, &path, options).map_err(Failure::new)?;
    let mut results = Results::new(&setup, arguments.json);
    let study = campaign::study(&setup, |request| {
        let run = arguments.obtain(&setup, &mut folder, request).map_err(|error| match error {
            Error::Stopped => None,
            other => Some(Failure::new(other)),
        })?;
        results.run(&run, &folder.log_of(request)).map(|()| run).map_err(Some)
    });
    match study {
        Ok(study) => results.study(&study).map(|()| ExitCode::from(u8::from(study.gentlest.is_some()))),
        Err(Some(failure)) => Err(failure),
        Err(None) => {
            console::note(Error::Stopped);
            Ok(ExitCode::from(UNFINISHED))
        }
    }
}
