//! The files that `rtrv check` writes when asked: a web page, a Perfetto trace, JUnit results and a summary.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, Read, Seek};
use std::path::{Path, PathBuf};

use clap::Args;
use rtrv_trace::Notation;
use rtrv_trace::report::{Ending, Journal, Provenance, Report, RunReport, Source};

use crate::failure::{Failure, Result};
use crate::save;

/// The most of a trace's line that the page quotes.
const QUOTED_BYTES: u64 = 400;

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
    /// Write one JSON object with all verdicts, requirements, coverage and provenance
    #[arg(long, value_name = "FILE.json")]
    summary: Option<PathBuf>,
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
        let all = [
            ("--report", &self.report),
            ("--perfetto", &self.perfetto),
            ("--junit", &self.junit),
            ("--summary", &self.summary),
        ];
        all.into_iter().filter_map(|(flag, path)| Some((flag, path.as_deref()?)))
    }

    /// Refuses a file that cannot be written, or is one of `inputs`, which each come with what they are.
    pub(crate) fn prepare(&self, inputs: &[(&str, &Path)], traces: usize) -> Result<Pending<'_>> {
        if traces > 1 && self.perfetto.is_some() {
            return Err(Failure::new("--perfetto takes one trace"));
        }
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

pub(crate) fn overwrites(output: &Path, input: &Path) -> bool {
    let input = if input == Path::new("-") { Path::new("/dev/stdin") } else { input };
    // A bag is a folder, and all its files count.
    let mut inside = std::fs::read_dir(input).into_iter().flatten().flatten();
    save::is_same_file(output, input) || inside.any(|entry| save::is_same_file(output, &entry.path()))
}

pub(super) fn source(path: &Path) -> Result<Source> {
    Source::read(path).map_err(|error| Failure::at(path.display(), error))
}

/// Fills in the text of some lines of a trace, unless that is no text.
fn quote(path: &Path, lines: &mut BTreeMap<u64, String>) -> io::Result<()> {
    let (mut input, mut next) = (rtrv_trace::decompressed(File::open(path)?)?, 1);
    if input.fill_buf()?.contains(&0) {
        return Ok(());
    }
    for (&number, text) in lines.range_mut(1..) {
        (next..number).try_for_each(|_| input.skip_until(b'\n').map(drop))?;
        let mut bytes = Vec::new();
        input.by_ref().take(QUOTED_BYTES).read_until(b'\n', &mut bytes)?;
        if bytes.last() != Some(&b'\n') {
            input.skip_until(b'\n')?;
        }
        (*text, next) = (String::from_utf8_lossy(&bytes).trim().to_owned(), number + 1);
    }
    Ok(())
}

impl Pending<'_> {
    pub(crate) fn are_wanted(&self) -> bool {
        self.files.wanted().next().is_some()
    }

    /// What the check must fill, if any file is wanted.
    pub(crate) fn journal<'t>(&self, notation: Notation) -> Result<Option<Box<Journal<'t>>>> {
        let mut journal = Journal::new(notation);
        if self.files.report.is_some() {
            journal = journal.with_page();
        }
        if let Some((path, spool)) = self.files.perfetto.as_deref().zip(self.spool.as_ref()) {
            journal = journal.with_perfetto(spool.try_clone().map_err(unwritable(path))?);
        }
        Ok(self.are_wanted().then(|| Box::new(journal)))
    }

    /// Ends one trace's journal. `stored` is where that trace can be read again.
    pub(crate) fn finish(
        &self,
        journal: Option<Box<Journal<'_>>>,
        ending: Ending,
        provenance: &Provenance<'_>,
        stored: Option<&Path>,
    ) -> Result<RunReport> {
        let Some(journal) = journal else { return Ok(ending.into()) };
        // Without its text, a line is still named by its number.
        let report = journal.finish(ending, provenance, |lines| _ = stored.map(|path| quote(path, lines)));
        report.map_err(unwritable(self.files.perfetto.as_deref().unwrap_or(Path::new(""))))
    }

    pub(crate) fn write(&self, report: &Report<'_>) -> Result<()> {
        let Files { report: page, perfetto, junit, summary } = self.files;
        if let Some(path) = summary {
            save::save_with(path, |file| report.write_summary(file)).map_err(unwritable(path))?;
        }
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
