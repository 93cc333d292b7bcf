//! The options that say what a violation sets off.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use clap::Args;
use rtrv_core::Table;
use rtrv_supervisor::{Settings, Signal};

use crate::failure::{Failure, Result};

const HEADING: &str = "Reactions";

#[derive(Args)]
pub(crate) struct Reactions {
    /// Run this for each violation, or for one monitor's, with the facts in RTRV_* variables. May be repeated
    #[arg(long, value_name = "[MONITOR=]PROGRAM", help_heading = HEADING)]
    run: Vec<OsString>,
    /// An argument for --run. May be repeated
    #[arg(long, value_name = "ARG", requires = "run", allow_hyphen_values = true, help_heading = HEADING)]
    run_arg: Vec<OsString>,
    /// For each violation, or for one monitor's, send its process this signal, such as TERM. May be repeated
    #[arg(long, value_name = "[MONITOR=]NAME", value_parser = signal, help_heading = HEADING)]
    signal: Vec<(Option<String>, Signal)>,
}

/// What is before an `=` names a monitor only if it is an identifier, so `./a=b` is a program.
fn split(text: &OsStr) -> (Option<String>, &OsStr) {
    let bytes = text.as_bytes();
    let (name, rest) =
        bytes.split_at(bytes.iter().take_while(|&&it| it.is_ascii_alphanumeric() || it == b'_').count());
    match rest {
        [b'=', rest @ ..] if !name.is_empty() => {
            (Some(String::from_utf8_lossy(name).into()), OsStr::from_bytes(rest))
        }
        _ => (None, text),
    }
}

fn signal(text: &str) -> std::result::Result<(Option<String>, Signal), String> {
    let (monitor, name) = split(text.as_ref());
    Ok((monitor, name.to_string_lossy().parse()?))
}

impl Reactions {
    pub(crate) fn runs(&self) -> bool {
        !self.run.is_empty()
    }

    pub(crate) fn signals(&self) -> bool {
        !self.signal.is_empty()
    }

    pub(crate) fn apply(&self, settings: &mut Settings) -> Result<()> {
        let twice = |flag| Failure::at(flag, "it may be given once for all monitors, and once for each");
        for (monitor, program) in self.run.iter().map(|text| split(text)) {
            let place = match monitor {
                Some(monitor) => &mut settings.reactions.entry(monitor).or_default().run,
                None => &mut settings.run,
            };
            place.replace((program.into(), self.run_arg.clone())).map_or(Ok(()), |_| Err(twice("--run")))?;
        }
        for (monitor, signal) in self.signal.iter().cloned() {
            let place = match monitor {
                Some(monitor) => &mut settings.reactions.entry(monitor).or_default().signal,
                None => &mut settings.signal,
            };
            place.replace(signal).map_or(Ok(()), |_| Err(twice("--signal")))?;
        }
        Ok(())
    }
}

/// A reaction for a monitor that `table` lacks would never come.
pub(crate) fn check_monitors<'a>(
    mut named: impl Iterator<Item = &'a String>,
    table: Table<'_>,
) -> Result<()> {
    let known: Vec<_> = table.monitors().map(|monitor| monitor.name()).collect();
    named.find(|name| !known.contains(&name.as_str())).map_or(Ok(()), |name| {
        Err(Failure::new(format_args!(
            "a reaction names the monitor `{name}`, but the spec has {}",
            known.join(", ")
        )))
    })
}
