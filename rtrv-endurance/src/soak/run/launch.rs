//! Turns a plan's programs into commands.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::Options;
use crate::soak::loads::{Builtin, Part, own_command};
use crate::soak::plan::{Program, Work};
use crate::soak::{Error, Plan, groups, scaling};

pub(super) struct Launcher<'p> {
    pub plan: &'p Plan,
    pub options: &'p Options,
    pub allowed_cpus: usize,
    group_cpus: Vec<Vec<usize>>,
    log_folder: PathBuf,
}

impl<'p> Launcher<'p> {
    pub(super) fn new(plan: &'p Plan, options: &'p Options) -> Result<Self, Error> {
        let cpus = groups::allowed_cpus();
        let group_cpus = groups::divide(&plan.groups, &cpus)
            .map_err(|cause| Error::File(plan.path.clone(), io::Error::other(cause)))?;
        let in_log = |cause| Error::File(options.log.clone(), cause);
        if options.log.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(in_log(io::ErrorKind::IsADirectory.into()));
        }
        let log = std::path::absolute(&options.log).map_err(in_log)?;
        let log_folder = log.parent().unwrap_or(&log).to_owned();
        tempfile::tempfile_in(&log_folder).map_err(|cause| in_log(cause.kind().into()))?;
        Ok(Self { plan, options, allowed_cpus: cpus.len(), group_cpus, log_folder })
    }

    pub(super) fn cpus(&self, group: Option<usize>) -> Option<&[usize]> {
        group.map(|group| &*self.group_cpus[group])
    }

    /// The built-in loads write beside the log, since the plan's folder may be read-only.
    pub(super) fn directory(&self, program: &Program) -> PathBuf {
        match (&program.directory, &program.work) {
            (Some(directory), _) => self.plan.folder.join(directory),
            (None, Work::Builtin(_)) => self.log_folder.clone(),
            (None, _) => self.plan.folder.clone(),
        }
    }

    /// A name with a slash is a path from the plan's folder. Any other is looked for in `PATH`.
    pub(super) fn locate(&self, name: impl AsRef<OsStr>) -> PathBuf {
        let name = Path::new(&name);
        if name.as_os_str().as_encoded_bytes().contains(&b'/') {
            self.plan.folder.join(name).components().collect()
        } else {
            name.into()
        }
    }

    /// The same load, with paths that hold in any directory.
    pub(super) fn anchored(&self, load: &Builtin) -> Builtin {
        let mut load = load.clone();
        if let Builtin::Users { commands, remote, .. } = &mut load {
            for program in commands.iter_mut().filter_map(|words| words.first_mut()) {
                *program = self.locate(&program).to_string_lossy().into_owned();
            }
            *remote = remote.take().map(|remote| self.plan.folder.join(remote));
        }
        load
    }

    /// The program itself.
    pub(super) fn command(&self, program: &Program, output: &File) -> io::Result<Command> {
        let command = match &program.work {
            Work::Command(words) => self.words(words),
            Work::Test => Command::new(self.directory(program).join("ExecTest")),
            Work::Builtin(load) => {
                Part::Load(self.anchored(load), self.plan.stress_factor, self.plan.seed).command()?
            }
            Work::Loop { period, limit } => {
                let mut command = own_command();
                command.arg("--loop").args([period, limit].map(ToString::to_string));
                command
            }
        };
        self.dress(command, program, output)
    }

    /// A test's `Verify`, and the plan's own verify step.
    pub(super) fn verify_steps(&self, program: &Program, output: &File) -> io::Result<Vec<Command>> {
        let own = self.directory(program).join("Verify");
        let own =
            (matches!(program.work, Work::Test) && own.symlink_metadata().is_ok()).then(|| Command::new(own));
        let steps = own.into_iter().chain(program.verify.as_deref().map(|words| self.words(words)));
        steps.map(|command| self.dress(command, program, output)).collect()
    }

    /// Where the program's bare names are looked for.
    pub(super) fn search_path(&self, program: &Program) -> OsString {
        let given = self.options.env.iter().rfind(|(name, _)| name == "PATH").map(|(_, path)| path.clone());
        let planned = || program.env.get("PATH").map(Into::into);
        given.or_else(planned).or_else(|| std::env::var_os("PATH")).unwrap_or_else(|| "/bin:/usr/bin".into())
    }

    fn words(&self, words: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new(words.first().map(|name| self.locate(name)).unwrap_or_default());
        command.args(words.iter().skip(1));
        command
    }

    /// A group of its own lets one signal reach all its processes, and keeps the terminal's signals from them.
    fn dress(&self, mut command: Command, program: &Program, output: &File) -> io::Result<Command> {
        command.current_dir(self.directory(program)).process_group(0);
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
        command.env(scaling::VARIABLE, self.plan.stress_factor.to_string());
        command.envs(&program.env).envs(self.options.env.iter().cloned());
        Ok(command)
    }
}
