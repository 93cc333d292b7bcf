//! The SPEC argument of every command: a spec or a model with its compile options, or a compiled table.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::{Arg, ArgMatches, Args, Command, FromArgMatches, value_parser};
use rtrv_compiler::picture::Subject;
use rtrv_compiler::system::System;
use rtrv_compiler::{Compiled, Compiler, Limit, Outline};
use rtrv_core::Table;

use crate::console;
use crate::failure::{Failure, Result};
use crate::flags::of_limit;
use crate::model::ModelOptions;

const HEADING: &str = "Compile options";
/// More than the compiler takes, so that it is the one to refuse a long spec.
const MAX_TEXT_BYTES: u64 = 16 << 20;
const MAX_TABLE_BYTES: u64 = 512 << 20;
/// A compile that is over by then shows no progress.
const QUIET_TIME: Duration = Duration::from_millis(300);

#[derive(Args)]
pub(crate) struct CompileOptions {
    /// Override a constant, or give a value that a model only names; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment, help_heading = HEADING)]
    set: Vec<(String, String)>,
    /// Treat the compiler's warnings as errors
    #[arg(long, help_heading = HEADING)]
    deny_warnings: bool,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    pub model: ModelOptions,
}

fn assignment(text: &str) -> std::result::Result<(String, String), &'static str> {
    match text.split_once('=').map(|(name, value)| (name.trim(), value.trim())) {
        None | Some(("", _) | (_, "")) => Err("expected NAME=VALUE, such as LIMIT=25ms"),
        Some((name, value)) => Ok((name.to_owned(), value.to_owned())),
    }
}

/// One flag for each of the compiler's limits, so that its diagnostics and this command cannot disagree.
struct Limits(Vec<(Limit, u64)>);

impl Args for Limits {
    fn augment_args(command: Command) -> Command {
        command.args(Limit::ALL.iter().map(|&limit| {
            Arg::new(of_limit(limit))
                .long(of_limit(limit).trim_start_matches('-'))
                .value_name("N")
                .value_parser(value_parser!(u64))
                .help(format!("Allow up to N {} [default: {}]", limit.description(), limit.default_value()))
                .help_heading(HEADING)
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Limits {
    fn from_arg_matches(matches: &ArgMatches) -> clap::error::Result<Self> {
        let given = |&limit: &Limit| Some((limit, *matches.get_one(of_limit(limit))?));
        Ok(Self(Limit::ALL.iter().filter_map(given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> clap::error::Result<()> {
        self.0.extend(Self::from_arg_matches(matches)?.0);
        Ok(())
    }
}

pub(crate) enum Spec {
    Compiled(Compiled),
    Stored { path: PathBuf, bytes: Vec<u8> },
}

impl Spec {
    /// Reads `path` once, so that it may be a pipe, and compiles it unless it is a table already.
    pub(crate) fn load(path: &Path, options: &CompileOptions) -> Result<Self> {
        Self::of(path, read(path)?, options)
    }

    /// Like [`of`](Self::of), for a run that begins at one of `starts`. A kernel model does not take one that its
    /// initial state has no edge for.
    pub(crate) fn for_check(
        path: &Path,
        bytes: Vec<u8>,
        options: &CompileOptions,
        starts: &[String],
        covers: bool,
    ) -> Result<Self> {
        if is_table(&bytes) {
            return Self::of(path, bytes, options);
        }
        let compiler = starts.iter().fold(options.compiler(), Compiler::start_on);
        compile(&if covers { compiler.with_coverage() } else { compiler }, path, &bytes).map(Self::Compiled)
    }

    /// The same for the contents of `path`.
    pub(crate) fn of(path: &Path, bytes: Vec<u8>, options: &CompileOptions) -> Result<Self> {
        if !is_table(&bytes) {
            return compile(&options.compiler(), path, &bytes).map(Self::Compiled);
        }
        if !options.set.is_empty() {
            return Err(Failure::at(path.display(), "--set needs the spec: a table's constants are fixed"));
        }
        if let Some((flag, _)) = options.model.choices().next() {
            return Err(Failure::at(
                path.display(),
                format_args!("{flag} needs the model: a table is fixed"),
            ));
        }
        Ok(Self::Stored { path: path.to_owned(), bytes })
    }

    pub(crate) fn is_imported(&self) -> bool {
        matches!(self, Self::Compiled(compiled) if compiled.is_imported())
    }

    pub(crate) fn table(&self) -> Result<Table<'_>> {
        match self {
            Self::Compiled(compiled) => Ok(compiled.table()),
            Self::Stored { path, bytes } => {
                Table::from_bytes(bytes).map_err(|error| Failure::at(path.display(), error))
            }
        }
    }
}

/// Compiles the contents of `path`, and prints the warnings.
fn compile(compiler: &Compiler, path: &Path, bytes: &[u8]) -> Result<Compiled> {
    let result = compiler.compile_bytes(&path.to_string_lossy(), bytes);
    console::end_progress();
    result.inspect(|compiled| console::diagnostics(compiled.warnings())).map_err(Failure::Spec)
}

/// No text has the zeros of a table's version, so they also give away a table whose label is damaged.
fn is_table(bytes: &[u8]) -> bool {
    Table::is_table(bytes) || bytes.get(4..8).is_some_and(|version| matches!(version, [1..=255, 0, 0, 0]))
}

/// The contents of `path`, for a `purpose` that a table cannot serve.
fn read_source(path: &Path, purpose: &str) -> Result<Vec<u8>> {
    let bytes = read(path)?;
    if is_table(&bytes) {
        let why = format!("{purpose} needs the spec: a table keeps no edges, zones or tests");
        return Err(Failure::at(path.display(), why));
    }
    Ok(bytes)
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    read_within_limits(path).map_err(|error| Failure::at(path.display(), error))
}

fn read_within_limits(path: &Path) -> io::Result<Vec<u8>> {
    let (mut input, mut bytes) = (File::open(path)?.take(MAX_TEXT_BYTES), Vec::new());
    input.read_to_end(&mut bytes)?;
    if input.limit() == 0 && Table::is_table(&bytes) {
        input.set_limit(MAX_TABLE_BYTES - MAX_TEXT_BYTES + 1);
        input.read_to_end(&mut bytes)?;
        if input.limit() == 0 {
            return Err(io::Error::other(format!("the table is over the limit of {MAX_TABLE_BYTES} bytes")));
        }
    }
    Ok(bytes)
}

impl CompileOptions {
    pub(crate) fn are_given(&self) -> bool {
        self.deny_warnings || self.arguments().next().is_some()
    }

    /// The arguments that it takes to compile the same table again.
    pub(crate) fn arguments(&self) -> impl Iterator<Item = String> {
        let constants = self.set.iter().map(|(name, value)| ["--set".to_owned(), format!("{name}={value}")]);
        let limits =
            self.limits.0.iter().map(|&(limit, value)| [of_limit(limit).to_owned(), value.to_string()]);
        let model = self.model.arguments().map(|(flag, value)| [flag.to_owned(), value]);
        constants.chain(model).chain(limits).flatten()
    }

    /// Compiles `path` as far as it can for a picture, and prints the errors and warnings.
    pub(crate) fn subject(&self, path: &Path) -> Result<Subject> {
        let bytes = read_source(path, "a picture")?;
        let result = self.compiler().subject(&path.to_string_lossy(), &bytes);
        console::end_progress();
        result.inspect(|subject| console::diagnostics(subject.diagnostics())).map_err(Failure::Spec)
    }

    /// Compiles `path` with its `test` blocks.
    pub(crate) fn with_tests(&self, path: &Path) -> Result<Compiled> {
        compile(&self.compiler().with_tests(), path, &read_source(path, "a test")?)
    }

    /// One monitor of `path`, for stepping without a table.
    pub(crate) fn system(&self, path: &Path, monitor: Option<&str>) -> Result<System> {
        let bytes = read_source(path, "a search")?;
        let result = self.compiler().system(&path.to_string_lossy(), &bytes, monitor);
        result.inspect(|system| console::diagnostics(&system.warnings())).map_err(Failure::Spec)
    }

    /// The outline of the contents of `path`, if they are a model from another tool. It prints the warnings.
    pub(crate) fn outline(&self, path: &Path, bytes: &[u8]) -> Result<Option<Outline>> {
        if is_table(bytes) {
            return Ok(None);
        }
        let outline = self.compiler().outline(&path.to_string_lossy(), bytes).map_err(Failure::Spec)?;
        Ok(outline.inspect(|outline| console::diagnostics(&outline.warnings)))
    }

    fn compiler(&self) -> Compiler {
        let began = Instant::now();
        let mut compiler = Compiler::new().deny_warnings(self.deny_warnings).on_progress(move |progress| {
            if began.elapsed() >= QUIET_TIME {
                console::progress(progress);
            }
        });
        for (name, value) in &self.set {
            compiler = compiler.set(name, value);
        }
        for &(limit, value) in &self.limits.0 {
            compiler = compiler.limit(limit, value);
        }
        self.model.apply(compiler)
    }
}
