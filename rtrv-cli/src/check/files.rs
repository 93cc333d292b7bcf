//! The files that `rtrv check` writes when asked: a web page, a Perfetto trace and JUnit results.

use std::fs::File;
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use clap::Args;
use rtrv_trace::report::{Ending, Journal};

use crate::failure::{Failure, Result};
use crate::save;

#[derive(Args)]
#[command(next_help_heading = "Reports")]
pub(crate) struct Files {
    /// Write a web page with the verdicts, a timeline around each violation, and slack
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Write states, events and violations as a trace for Perfetto
    #[arg(long, value_name = "FILE")]
    perfetto: Option<PathBuf>,
    /// Write JUnit XML, with a test case for each monitor
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

/// Files that have been found fit to write. None is touched until the run is over.
pub(crate) struct Pending<'a> {
    files: &'a Files,
    /// Holds the Perfetto trace meanwhile. It has no name, so an interrupted run leaves nothing behind.
    spool: Option<File>,
}

pub(crate) fn unwritable(path: &Path) -> impl Fn(io::Error) -> Failure {
    move |error| Failure::at(format_args!("cannot write {}", path.display()), error)
}

impl Files {
    fn wanted(&self) -> impl Iterator<Item = (&'static str, &Path)> {
        let all = [("--report", &self.report), ("--perfetto", &self.perfetto), ("--junit", &self.junit)];
        all.into_iter().filter_map(|(flag, path)| Some((flag, path.as_deref()?)))
    }

    /// Refuses a file that cannot be written, or is one of `inputs`, which each come with what they are.
    pub(crate) fn prepare(&self, inputs: &[(&str, &Path)]) -> Result<Pending<'_>> {
        let mut spool = None;
        for (place, (flag, path)) in self.wanted().enumerate() {
            let scratch = scratch(flag, path, inputs)?;
            if let Some((other, _)) = self.wanted().take(place).find(|(_, other)| save::collide(path, other))
            {
                return Err(Failure::at(
                    path.display(),
                    format_args!("{flag} and {other} name the same file"),
                ));
            }
            if self.perfetto.as_deref() == Some(path) {
                spool = Some(scratch);
            }
        }
        Ok(Pending { files: self, spool })
    }
}

/// A nameless file beside the one that `flag` names, unless that cannot be written or is one of `inputs`.
pub(crate) fn scratch(flag: &str, path: &Path, inputs: &[(&str, &Path)]) -> Result<File> {
    let refuse = |cause: &str| Err(Failure::at(path.display(), format_args!("{flag} {cause}")));
    if path == Path::new("-") || (path.is_file() && save::is_stdout(path)) {
        return refuse("needs a file of its own: standard output has the verdicts");
    }
    if let Some((what, _)) = inputs.iter().find(|(_, input)| overwrites(path, input)) {
        return refuse(&format!("would overwrite the {what}"));
    }
    save::scratch_for(path).map_err(unwritable(path))
}

fn overwrites(output: &Path, input: &Path) -> bool {
    let input = if input == Path::new("-") { Path::new("/dev/stdin") } else { input };
    save::is_same_file(output, input)
}

impl Pending<'_> {
    pub(crate) fn are_wanted(&self) -> bool {
        self.files.wanted().next().is_some()
    }

    /// What the check must fill, if any file is wanted.
    pub(crate) fn journal<'t>(&self) -> Result<Option<Journal<'t>>> {
        let Some((path, spool)) = self.files.perfetto.as_deref().zip(self.spool.as_ref()) else {
            return Ok(self.are_wanted().then(Journal::default));
        };
        Ok(Some(Journal::default().with_perfetto(spool.try_clone().map_err(unwritable(path))?)))
    }

    pub(crate) fn write(&self, journal: Option<Journal<'_>>, run: Ending<'_>) -> Result<()> {
        let (Some(journal), Files { report: page, perfetto, junit }) = (journal, self.files) else {
            return Ok(());
        };
        let report = journal.finish(run).map_err(unwritable(perfetto.as_deref().unwrap_or(Path::new(""))))?;
        if let Some(path) = page {
            save::save_with(path, |file| report.write_html(file)).map_err(unwritable(path))?;
        }
        if let Some((path, mut spool)) = perfetto.as_deref().zip(self.spool.as_ref()) {
            let copy =
                |file: &mut dyn io::Write| spool.rewind().and_then(|()| io::copy(&mut spool, file)).map(drop);
            save::save_with(path, copy).map_err(unwritable(path))?;
        }
        if let Some(path) = junit {
            save::save_with(path, |file| report.write_junit(file)).map_err(unwritable(path))?;
        }
        Ok(())
    }
}
