//! A campaign's logs. They are all of its state, so it can be killed at any time and go on.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::Ordering;

use nix::fcntl::{Flock, FlockArg};
use rtrv_host::save::save;
use serde_json::{Value, json};

use super::probe::Probe;
use super::{Error, Request, Run, Setup, Step};
use crate::soak::log::{Log, Record};
use crate::soak::plan::Work;
use crate::soak::{self, News, scaling};

const MANIFEST: &str = "campaign.json";
const LABEL: &str = "rtrv_campaign";
const VERSION: u64 = 1;

/// The folder of one campaign, which no other process is using.
pub struct Folder<'s> {
    setup: &'s Setup,
    path: PathBuf,
    options: soak::Options,
    is_fresh: bool,
    _lock: Flock<File>,
}

/// What the logs depend on. The rest of a setup only says how they are read.
fn manifest(setup: &Setup) -> Value {
    let plan = &setup.plan;
    let factors = setup.factors.iter().map(|factor| json!({"name": factor.name, "levels": factor.levels}));
    let work = match &plan.app.work {
        Work::Command(words) => words.iter().map(|word| word.to_string_lossy()).collect(),
        Work::Loop { period, limit } => json!([period.as_nanos(), limit.as_nanos()]),
        Work::Test | Work::Builtin(_) => Value::Null,
    };
    json!({
        LABEL: VERSION,
        "factors": Value::from_iter(factors),
        "longest_run_ns": setup.longest_run.as_nanos(),
        "check_every_ns": setup.check_every.as_nanos(),
        "plan": plan.fingerprint(),
        "app": {"work": work, "env": plan.app.env},
        "heartbeat_ns": plan.heartbeat.as_nanos(),
        "stress_factor": plan.stress_factor.get(),
    })
}

/// Writes the manifest, or checks the one that is there.
fn claim(folder: &Path, expected: &Value) -> Result<(), Error> {
    let path = folder.join(MANIFEST);
    let unusable = |cause: String| Err(Error::Unusable(path.clone(), cause));
    let write = || {
        if fs::read_dir(folder)?
            .flatten()
            .any(|entry| entry.file_name().as_encoded_bytes().starts_with(b"run-"))
        {
            return Err(io::Error::other(
                "it is missing, though there are logs beside it: choose another folder",
            ));
        }
        save(&path, format!("{expected}\n").as_bytes())
    };
    let found: Value = match fs::read(&path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => {
            return write().map_err(|cause| Error::File(path, cause));
        }
        Err(cause) => return Err(Error::File(path, cause)),
        Ok(bytes) => serde_json::from_slice(&bytes).unwrap_or_default(),
    };
    match found[LABEL].as_u64() {
        None => return unusable("this is not the record of a campaign".to_owned()),
        Some(VERSION) => {}
        Some(other) => {
            return unusable(format!("it has version {other}, and this release reads version {VERSION}"));
        }
    }
    let mut keys = expected.as_object().into_iter().flatten();
    keys.find(|&(key, value)| found[key] != *value).map_or(Ok(()), |(key, _)| {
        let key = key.trim_end_matches("_ns");
        unusable(format!(
            "the campaign's `{key}` changed since these runs were made: undo that, or choose another folder"
        ))
    })
}

/// Gives a log that is of no use, and its output, a name that no run has.
fn set_aside(log: &Path) -> io::Result<()> {
    let mut names = (1u64..).map(|number| log.with_extension(format!("unused-{number}.jsonl")));
    let aside = names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default();
    _ = fs::rename(soak::output_path(log), soak::output_path(&aside));
    fs::rename(log, aside)
}

impl<'s> Folder<'s> {
    /// Makes the folder if need be. Every run gets `options`, with its own log, length and environment.
    pub fn open(setup: &'s Setup, path: &Path, options: soak::Options) -> Result<Self, Error> {
        let folder = fs::create_dir_all(path).and_then(|()| File::open(path));
        let folder = folder.map_err(|cause| Error::File(path.to_owned(), cause))?;
        let lock =
            Flock::lock(folder, FlockArg::LockExclusiveNonblock).map_err(|(_, cause)| match cause {
                nix::errno::Errno::EWOULDBLOCK => {
                    Error::Unusable(path.to_owned(), "another campaign is using it".to_owned())
                }
                _ => Error::File(path.to_owned(), cause.into()),
            })?;
        claim(path, &manifest(setup))?;
        Ok(Self { setup, path: path.to_owned(), options, is_fresh: true, _lock: lock })
    }

    /// Where a run's log is. It is named for the positions of its levels, which may be any text.
    pub fn log_of(&self, request: &Request) -> PathBuf {
        let levels: String = request.combination.iter().map(|level| format!("-{}", level + 1)).collect();
        self.path.join(format!("run{levels}.jsonl"))
    }

    /// The run, if it has been made.
    pub fn finished(&self, request: &Request) -> Option<Run> {
        Run::of(self.setup, request, &Log::open(&self.log_of(request)).ok()?).ok()
    }

    /// Whether no run has been made since the folder was opened.
    pub fn is_fresh(&self) -> bool {
        self.is_fresh
    }

    /// Makes a run, after a reset if one came before it.
    pub fn run(&mut self, request: &Request, mut listener: impl FnMut(News<'_>)) -> Result<Run, Error> {
        if !std::mem::take(&mut self.is_fresh) {
            self.go_on().and_then(|()| self.reset().or_else(|fault| self.go_on().and(Err(fault))))?;
        }
        self.go_on()?;
        let (log, mut plan) = (self.log_of(request), self.setup.plan.clone());
        if log.symlink_metadata().is_ok() {
            set_aside(&log).map_err(|cause| Error::File(log.clone(), cause))?;
        }
        let levels = || self.setup.levels(&request.combination);
        let stress =
            levels().find(|&(name, _)| name == scaling::VARIABLE).and_then(|(_, level)| level.parse().ok());
        plan.stress_factor = stress.unwrap_or(plan.stress_factor);
        let env = levels().map(|(name, level)| (name.into(), level.into())).collect();
        let options = soak::Options { log, duration: Some(request.length), env, ..self.options.clone() };
        let mut probe = Probe::new(self.setup);
        let log = soak::run(&plan, &options, |news| {
            listener(news);
            let News::Record(Record::Heartbeat(beat)) = news else { return ControlFlow::Continue(()) };
            let is_over = probe.add(beat).is_err() || probe.has_risen && request.step != Step::Sized;
            if is_over { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        let run = log.map_err(Error::from).and_then(|log| {
            Run::of(self.setup, request, &log).map_err(|cause| Error::Unusable(options.log, cause))
        });
        run.or_else(|fault| self.go_on().and(Err(fault)))
    }

    fn go_on(&self) -> Result<(), Error> {
        if self.options.stop.load(Ordering::Relaxed) { Err(Error::Stopped) } else { Ok(()) }
    }

    fn reset(&self) -> Result<(), Error> {
        let Some([program, arguments @ ..]) = self.setup.reset.as_deref() else { return Ok(()) };
        let fault =
            |cause| Error::Unusable(self.setup.path.clone(), format!("the `reset` command failed: {cause}"));
        let run = || {
            let folder = std::path::absolute(&self.setup.path)?.with_file_name("");
            let mut command =
                Command::new(if program.contains('/') { folder.join(program) } else { program.into() });
            // Standard output has the results.
            command.args(arguments).current_dir(folder).stdin(Stdio::null()).stdout(io::stderr()).status()
        };
        let status = run().map_err(|cause| fault(cause.to_string()))?;
        if status.success() { Ok(()) } else { Err(fault(status.to_string())) }
    }
}
