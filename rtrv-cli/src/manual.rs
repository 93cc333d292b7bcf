//! The man pages and shell completions, made from the same definitions as `--help`.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Command, Subcommand};
use clap_complete::Shell;

use crate::failure::{Failure, Result};
use crate::save;

#[derive(Subcommand)]
pub(crate) enum Request {
    /// Write a man page for each command
    #[command(hide = true, after_help = "Example:\n  rtrv man ~/.local/share/man/man1")]
    Man {
        /// Where to write them
        folder: PathBuf,
    },
    /// Print a shell's completion script
    #[command(hide = true, after_help = "Example:\n  source <(rtrv completions bash)")]
    Completions {
        /// The shell
        shell: Shell,
    },
}

pub(crate) fn run(request: &Request, command: Command) -> Result<ExitCode> {
    match request {
        Request::Man { folder } => fs::create_dir_all(folder)
            .and_then(|()| clap_mangen::generate_to(command, folder))
            .map_err(|error| Failure::at(format_args!("cannot write {}", folder.display()), error))?,
        Request::Completions { shell } => {
            // Hidden commands would be offered like any other.
            let shown = command.get_subcommands().filter(|each| !each.is_hide_set()).cloned();
            let mut offered = Command::new("rtrv").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut offered, "rtrv", &mut script);
            save::print(&script).map_err(|error| Failure::at("cannot write the script", error))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
