//! Checks everything before anything starts, since a run with a load missing is invalid.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::process::Command;
use std::sync::atomic::Ordering::Relaxed;

use nix::unistd::{AccessFlags, access};
use rtrv_core::Duration;

use super::family::{Family, Owner, ending};
use super::launch::Launcher;
use super::system;
use super::{Listener, News, TICK};
use crate::soak::Error;
use crate::soak::loads::Builtin;
use crate::soak::plan::{Program, Work};

const PATIENCE: Duration = Duration::from_secs(600);
/// So much of a failed step's output is quoted.
const QUOTED_BYTES: u64 = 300;

pub(super) fn all(launcher: &Launcher<'_>, family: &mut Family, listener: Listener<'_>) -> Result<(), Error> {
    let Launcher { plan, options, .. } = launcher;
    for program in [&plan.app].into_iter().chain(&plan.loads) {
        let is_stopped = listener(News::Verifying(&program.name)).is_break();
        let checked = if is_stopped { Ok(()) } else { check(launcher, family, program) };
        if is_stopped || options.stop.load(Relaxed) {
            return Err(Error::Refused("stopped before the run began".to_owned()));
        }
        checked.map_err(|cause| plan.fault(program, cause))?;
    }
    Ok(())
}

fn check(launcher: &Launcher<'_>, family: &mut Family, program: &Program) -> io::Result<()> {
    let directory = launcher.directory(program);
    if !directory.is_dir() {
        return Err(io::Error::other(format!("{} is no directory", directory.display())));
    }
    // These come first, since one may build the program.
    let mut output = tempfile::tempfile()?;
    for mut command in launcher.verify_steps(program, &output)? {
        if let Err(cause) = step(launcher, family, &mut command) {
            let (name, words) = (command.get_program().display(), last_words(&mut output)?);
            return Err(io::Error::other(format!("the verify step `{name}` {cause}{words}")));
        }
    }
    let find = |name: &Path| find(name, &directory, &launcher.search_path(program));
    match &program.work {
        Work::Command(words) => words.iter().take(1).try_for_each(|name| find(&launcher.locate(name))),
        Work::Test => find(&directory.join("ExecTest")),
        _ if !launcher.options.is_rtrv => {
            Err(io::Error::other("only the rtrv command has built-in programs"))
        }
        Work::Loop { .. } => Ok(()),
        Work::Builtin(load) => {
            let load = launcher.anchored(load);
            if let Builtin::Users { commands, .. } = &load {
                commands.iter().filter_map(|words| words.first()).try_for_each(|name| find(name.as_ref()))?;
            }
            load.verify(&directory)
        }
    }
}

fn step(launcher: &Launcher<'_>, family: &mut Family, command: &mut Command) -> Result<(), String> {
    let mut child =
        family.spawn(command, Owner::Verify).map_err(|cause| format!("cannot be run: {cause}"))?;
    let limit = system::now() + PATIENCE;
    let outcome = loop {
        match child.try_wait().map_err(|cause| format!("was lost: {cause}")) {
            Ok(Some(status)) if status.success() => break Ok(()),
            Ok(Some(status)) => break Err(ending(status).to_string()),
            Err(cause) => break Err(cause),
            _ if system::now() > limit || launcher.options.stop.load(Relaxed) => {
                break Err(format!("did not finish within {PATIENCE}"));
            }
            _ => std::thread::sleep(TICK.into()),
        }
    };
    family.kill(Owner::Verify);
    _ = child.wait();
    outcome
}

fn last_words(output: &mut File) -> io::Result<String> {
    let mut bytes = Vec::new();
    output.seek(SeekFrom::Start(output.metadata()?.len().saturating_sub(QUOTED_BYTES)))?;
    output.take(QUOTED_BYTES).read_to_end(&mut bytes)?;
    let words = String::from_utf8_lossy(&bytes).split_whitespace().collect::<Vec<_>>().join(" ");
    Ok(if words.is_empty() { words } else { format!(": {words}") })
}

fn find(name: &Path, directory: &Path, search_path: &std::ffi::OsStr) -> io::Result<()> {
    let runs = |path: &Path| path.is_file() && access(path, AccessFlags::X_OK).is_ok();
    let cause = match name.is_absolute() {
        true if runs(name) => return Ok(()),
        true if name.exists() => "is no executable file",
        true => "does not exist",
        false if std::env::split_paths(search_path).any(|at| runs(&directory.join(at).join(name))) => {
            return Ok(());
        }
        false => "is not in PATH",
    };
    Err(io::Error::other(format!("the program `{}` {cause}", name.display())))
}
