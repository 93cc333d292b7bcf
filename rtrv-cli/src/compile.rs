//! `rtrv compile`.

use std::borrow::Cow;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use rtrv_compiler::Compiled;

use crate::console::{self, Color, Output};
use crate::failure::{Failure, Result};
use crate::info::Sizes;
use crate::spec::{CompileOptions, Spec};
use crate::{depfile, save};

/// Compile a spec into a table, a C header or a Rust module
#[derive(Args)]
#[command(after_help = "Examples:
  rtrv compile contract.rtrv -o contract.rtt --set LIMIT=25ms
  rtrv compile contract.rtrv --emit c -o contract.h --depfile contract.d")]
pub(crate) struct Arguments {
    /// The spec
    spec: PathBuf,
    /// Write here; without this, code goes to stdout and a table is only checked
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// What to write
    #[arg(long, value_name = "KIND", default_value = "table")]
    emit: Emit,
    /// Begin a C header's identifiers with this, instead of the spec's file name
    #[arg(long, value_name = "PREFIX", value_parser = prefix)]
    name: Option<String>,
    /// Also write a Make rule that lists the files that were read
    #[arg(long, value_name = "FILE", requires = "output")]
    depfile: Option<PathBuf>,
    /// Print one JSON line for each monitor
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: CompileOptions,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Emit {
    /// A file to load at start-up
    Table,
    /// A header for C and C++, with the table and its events
    C,
    /// The same for Rust's `mod` or `include!`
    Rust,
}

fn prefix(text: &str) -> std::result::Result<String, &'static str> {
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
    if !text.starts_with(|first: char| first.is_ascii_alphabetic()) || !text.split('_').all(is_word) {
        Err("expected a letter, then letters and digits with single underscores between them")
    } else if text.eq_ignore_ascii_case("rtrv") {
        Err("that is the library's own prefix")
    } else {
        Ok(text.to_owned())
    }
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode> {
    if arguments.name.is_some() && arguments.emit != Emit::C {
        return Err(Failure::new("--name needs --emit c"));
    }
    let prints_code = arguments.output.is_none() && arguments.emit != Emit::Table;
    if prints_code && arguments.json {
        return Err(Failure::new("--json needs -o FILE here, since the code would go to stdout too"));
    }
    let Spec::Compiled(compiled) = Spec::load(&arguments.spec, &arguments.options)? else {
        return Err(Failure::at(arguments.spec.display(), "this is a compiled table, not a spec"));
    };
    if let Some(path) = &arguments.output {
        refuse_sources("-o", path, &arguments.spec, &compiled)?;
        arguments.write_depfile(path, &compiled)?;
    }
    // The sizes are left out, since they would become part of the output.
    if prints_code || arguments.output.as_deref().is_some_and(save::is_stdout) {
        save::print(&arguments.product(&compiled))
            .map_err(|error| Failure::at("cannot write to stdout", error))?;
        return Ok(ExitCode::SUCCESS);
    }
    match &arguments.output {
        Some(path) => write(path, &arguments.product(&compiled))?,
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

impl Arguments {
    fn product<'c>(&self, compiled: &'c Compiled) -> Cow<'c, [u8]> {
        let stem = self.spec.file_stem().unwrap_or_default().to_string_lossy();
        let code = match self.emit {
            Emit::Table => return compiled.bytes().into(),
            Emit::C => compiled.c_header(self.name.as_deref().unwrap_or(&stem), &self.command("c")),
            Emit::Rust => compiled.rust_source(&self.command("rust")),
        };
        code.into_bytes().into()
    }

    /// What makes the same code in the spec's folder. It names no folder, so every checkout gets the same text.
    fn command(&self, language: &str) -> Vec<String> {
        let file = self.spec.file_name().unwrap_or_default().to_string_lossy();
        let file = if file.starts_with('-') { format!("./{file}") } else { file.into_owned() };
        let name = self.name.iter().flat_map(|name| ["--name", name]);
        let words = ["rtrv", "compile", &file, "--emit", language].into_iter().chain(name);
        words.map(str::to_owned).chain(self.options.arguments()).collect()
    }

    /// This comes before the output, which must not look up to date while its rule is missing.
    fn write_depfile(&self, output: &Path, compiled: &Compiled) -> Result<()> {
        let Some(path) = &self.depfile else { return Ok(()) };
        refuse_sources("--depfile", path, &self.spec, compiled)?;
        if path::absolute(path).ok() == path::absolute(output).ok() || save::is_same_file(path, output) {
            return Err(Failure::at(path.display(), "--depfile and -o name the same file"));
        }
        write(path, &depfile::rule(output, &self.spec, compiled.files())?)
    }
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    save::save(path, bytes)
        .map_err(|error| Failure::at(format_args!("cannot write {}", path.display()), error))
}

fn refuse_sources(flag: &str, output: &Path, spec: &Path, compiled: &Compiled) -> Result<()> {
    let mut sources = compiled.files().iter().map(PathBuf::as_path).chain([spec]);
    match sources.find(|source| source.is_file() && save::is_same_file(output, source)) {
        Some(source) => Err(Failure::at(source.display(), format_args!("{flag} would overwrite the spec"))),
        None => Ok(()),
    }
}
