//! The compiler's settings, and its passes from file to table.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs};

use rtrv_core::Table;

use crate::analysis::words::Words;
use crate::analysis::{self, Part};
use crate::budget::{Budget, Limit, Limits, Progress};
use crate::diagnostic::{Diagnostic, Severity};
use crate::diagnostics::Diagnostics;
use crate::model::Spec;
use crate::source::Sources;
use crate::system::System;
use crate::{emit, fingerprint, front};

/// More than this many warnings from the analysis are only counted.
const MAX_WARNINGS: usize = 50;

type Reporter = dyn Fn(&Progress<'_>) + Send + Sync;

/// Compiles specs.
#[derive(Clone, Default)]
pub struct Compiler {
    overrides: Vec<(String, String)>,
    deny_warnings: bool,
    limits: Limits,
    reporter: Option<Arc<Reporter>>,
}

impl Compiler {
    /// A compiler with the default limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives the constant `name` another value, written as in a spec: `250ms`, or `64`.
    #[must_use]
    pub fn set(mut self, name: impl Into<String>, value: impl fmt::Display) -> Self {
        self.overrides.push((name.into(), value.to_string()));
        self
    }

    /// Makes every warning an error.
    #[must_use]
    pub fn deny_warnings(mut self, deny: bool) -> Self {
        self.deny_warnings = deny;
        self
    }

    /// Raises or lowers a limit.
    #[must_use]
    pub fn limit(mut self, limit: Limit, value: u64) -> Self {
        self.limits.set(limit, value);
        self
    }

    /// Calls `reporter` several times a second during a long compile.
    #[must_use]
    pub fn on_progress(mut self, reporter: impl Fn(&Progress<'_>) + Send + Sync + 'static) -> Self {
        self.reporter = Some(Arc::new(reporter));
        self
    }

    /// Compiles the spec in a file.
    pub fn compile_file(&self, path: impl AsRef<Path>) -> Result<Compiled, Diagnostics> {
        let (path, name) = (path.as_ref(), path.as_ref().to_string_lossy());
        let bytes = read(path)
            .map_err(|error| sourceless(Diagnostic::error(format!("cannot read {name}: {error}"))))?;
        let mut compiled = self.compile_bytes(&name, &bytes)?;
        compiled.files.insert(0, path.to_owned());
        Ok(compiled)
    }

    /// Compiles a file's contents, in any encoding that a spec may have.
    pub fn compile_bytes(&self, name: &str, bytes: &[u8]) -> Result<Compiled, Diagnostics> {
        self.compile_str(name, &front::decode(name, bytes).map_err(sourceless)?)
    }

    /// Compiles a spec's text. Messages call it `name`, and `use` looks for files beside that.
    pub fn compile_str(&self, name: &str, text: &str) -> Result<Compiled, Diagnostics> {
        let Passes { built, diagnostics, files, .. } = self.run(name, text);
        match built {
            Some((bytes, _)) => Ok(Compiled { bytes, warnings: diagnostics, files }),
            None => Err(diagnostics),
        }
    }

    /// Compiles a file's contents as far as it can, and keeps what pictures are drawn from.
    #[cfg(feature = "picture")]
    #[doc(hidden)]
    pub fn subject(&self, name: &str, bytes: &[u8]) -> Result<crate::picture::Subject, Diagnostics> {
        let text = front::decode(name, bytes).map_err(sourceless)?;
        let Passes { spec, built, diagnostics, files } = self.run(name, &text);
        let Some(spec) = spec.filter(|_| built.is_some() || !self.deny_warnings) else {
            return Err(diagnostics);
        };
        Ok(crate::picture::Subject { spec, analyses: built.map(|(_, parts)| parts), diagnostics, files })
    }

    /// One monitor of a file's contents, for stepping without a table. A file's only monitor needs no name.
    #[doc(hidden)]
    pub fn system(&self, name: &str, bytes: &[u8], monitor: Option<&str>) -> Result<System, Diagnostics> {
        let text = front::decode(name, bytes).map_err(sourceless)?;
        let Lowered { sources, spec, items, .. } = self.lower(name, &text);
        let sources = Arc::new(sources);
        let Some(Spec { events, mut monitors }) = spec else { return Err(Diagnostics { sources, items }) };
        let names: Vec<_> = monitors.iter().map(|model| model.name.clone()).collect();
        monitors.retain(|model| monitor.is_none_or(|name| name == model.name));
        let problem = match (monitors.pop(), monitor) {
            (Some(model), _) if monitors.is_empty() => return Ok(System::new(sources, &events, model)),
            _ if names.is_empty() => {
                return Err(sourceless(Diagnostic::error(format!("{name} has no monitor"))));
            }
            (_, Some(monitor)) => format!("{name} has no monitor `{monitor}`"),
            (_, None) => format!("{name} has several monitors"),
        };
        let choices = front::wording::quoted_choices(&names);
        Err(sourceless(Diagnostic::error(problem).help(format!("choose {choices} with `--monitor`"))))
    }

    fn lower(&self, name: &str, text: &str) -> Lowered {
        let (mut sources, mut files) = (Sources::default(), Vec::new());
        let mut read_used = |path: &Path| {
            files.push(path.to_owned());
            // A pipe or a device could keep a build waiting for ever.
            if fs::metadata(path)?.is_file() {
                read(path)
            } else {
                Err(io::Error::other("not a regular file"))
            }
        };
        let (spec, items) = front::lower(&mut sources, name, text, &self.overrides, &mut read_used);
        Lowered { sources, spec, items, files }
    }

    fn run(&self, name: &str, text: &str) -> Passes {
        let Lowered { sources, spec, mut items, files } = self.lower(name, text);
        let built = spec.as_ref().and_then(|spec| self.build_table(&sources, spec, &mut items));
        if self.deny_warnings {
            for item in items.iter_mut().filter(|item| !item.is_error()) {
                item.severity = Severity::Error;
                item.notes.push("warnings are denied".to_owned());
            }
        }
        let failed = items.iter().any(Diagnostic::is_error);
        let diagnostics = Diagnostics { sources: Arc::new(sources), items };
        Passes { spec, built: built.filter(|_| !failed), diagnostics, files }
    }

    fn build_table(
        &self,
        sources: &Sources,
        spec: &Spec,
        items: &mut Vec<Diagnostic>,
    ) -> Option<(Vec<u8>, Vec<Vec<Part>>)> {
        let budget = Budget::new(self.limits, self.reporter.as_deref().unwrap_or(&|_| {}));
        let (mut analyses, mut warnings) = (Vec::new(), Vec::from_iter(analysis::lint::unseen_events(spec)));
        for model in &spec.monitors {
            budget.monitor.set(&model.name);
            match analysis::analyse(Words { sources, events: &spec.events, model }, &budget) {
                Ok((parts, more)) => {
                    analyses.push(parts);
                    warnings.extend(more);
                }
                Err(errors) => items.extend(errors),
            }
            if budget.charge(0).is_err() {
                break;
            }
        }
        items.extend(distinct(warnings));
        if analyses.len() < spec.monitors.len() {
            return None;
        }
        let fingerprint = fingerprint::of(sources, &self.overrides);
        let written = emit::table::write(sources, spec, &analyses, fingerprint, &budget).and_then(|bytes| {
            let checked = Table::from_bytes(&bytes).map(drop);
            checked
                .map(|()| bytes)
                .map_err(|error| Diagnostic::error(format!("the compiler has a bug: {error}")))
        });
        written.map_err(|error| items.push(error)).ok().map(|bytes| (bytes, analyses))
    }
}

/// What the front end made of a file.
struct Lowered {
    sources: Sources,
    spec: Option<Spec>,
    items: Vec<Diagnostic>,
    files: Vec<PathBuf>,
}

/// What the passes made of a spec.
struct Passes {
    #[cfg_attr(not(feature = "picture"), expect(dead_code))]
    spec: Option<Spec>,
    /// The table and each monitor's parts, unless there is an error.
    built: Option<(Vec<u8>, Vec<Vec<Part>>)>,
    diagnostics: Diagnostics,
    files: Vec<PathBuf>,
}

/// In source order, and once for each place however many instances it has.
fn distinct(mut warnings: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let place =
        |warning: &Diagnostic| (warning.labels.first().map(|&(span, _)| span), warning.message.clone());
    warnings.sort_by_cached_key(place);
    warnings.dedup_by_key(|warning| place(warning));
    if warnings.len() > MAX_WARNINGS {
        let more = warnings.drain(MAX_WARNINGS..).count();
        warnings.push(Diagnostic::warning(format!("{more} more warnings are not shown")));
    }
    warnings
}

/// Reads one byte more than a spec may have, so that an endless file is refused like a large one.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(front::MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn sourceless(error: Diagnostic) -> Diagnostics {
    Diagnostics { sources: Arc::default(), items: vec![error] }
}

/// A table, and what the compiler had to say about its spec.
pub struct Compiled {
    bytes: Vec<u8>,
    warnings: Diagnostics,
    files: Vec<PathBuf>,
}

impl Compiled {
    /// The table. Each call validates it anew.
    pub fn table(&self) -> Table<'_> {
        Table::from_bytes(&self.bytes).expect("it was validated when it was written")
    }

    /// The table as it is stored.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The table as it is stored.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    /// The warnings.
    pub fn warnings(&self) -> &Diagnostics {
        &self.warnings
    }

    /// Every file that was read, for a build system to watch.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// A header for C and C++, whose identifiers are made from `name`. It says that `command` made it.
    #[doc(hidden)]
    pub fn c_header(&self, name: &str, command: &[String]) -> String {
        emit::c::header(self.table(), name, command)
    }

    /// The items of a Rust module. It says that `command` made it.
    #[doc(hidden)]
    pub fn rust_source(&self, command: &[String]) -> String {
        emit::rust::source(self.table(), command)
    }
}

impl fmt::Debug for Compiled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Compiled").field(&self.table()).finish()
    }
}
