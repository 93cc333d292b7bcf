//! `rtrv compile`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use rtrv_compiler::Compiled;

use crate::console::{self, Color, Output};
use crate::failure::{Failure, Result};
use crate::info::Sizes;
use crate::save;
use crate::spec::{CompileOptions, Spec};

/// Compile a spec into a table
#[derive(Args)]
#[command(after_help = "Example:\n  rtrv compile contract.rtrv -o contract.rtt --set LIMIT=25ms")]
pub struct Arguments {
    /// The spec
    spec: PathBuf,
    /// Write the table here; without this the spec is only checked
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print one JSON line for each monitor
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: CompileOptions,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let Spec::Compiled(compiled) = Spec::load(&arguments.spec, &arguments.options)? else {
        return Err(Failure::at(arguments.spec.display(), "this is a compiled table, not a spec"));
    };
    match &arguments.output {
        Some(path) => {
            refuse_sources(path, &arguments.spec, &compiled)?;
            let cannot_write = |error| Failure::at(format_args!("cannot write {}", path.display()), error);
            if save::is_stdout(path) {
                // The sizes are left out, since they would become part of the table.
                let written = io::stdout().write_all(compiled.bytes()).and_then(|()| io::stdout().flush());
                return written.map(|()| ExitCode::SUCCESS).map_err(cannot_write);
            }
            save::save(path, compiled.bytes()).map_err(cannot_write)?;
        }
        None if arguments.json => {}
        None => console::note("no table is written without -o FILE"),
    }
    let mut output = Output::new();
    for sizes in compiled.table().monitors().map(Sizes::of) {
        match arguments.json {
            true => output.json(&sizes)?,
            false => output.headline(Color::Green, format_args!("{}: {sizes}", sizes.monitor))?,
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn refuse_sources(output: &Path, spec: &Path, compiled: &Compiled) -> Result<()> {
    let mut sources = compiled.files().iter().map(PathBuf::as_path).chain([spec]);
    match sources.find(|source| source.is_file() && save::is_same_file(output, source)) {
        Some(source) => Err(Failure::at(source.display(), "-o would overwrite the spec with its table")),
        None => Ok(()),
    }
}
