//! The compiler's settings, and its passes from file to table.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rtrv_core::Table;

use crate::analysis::Part;
use crate::analysis::wording::Wording;
use crate::budget::{Budget, Limit, Limits, Progress};
use crate::coverage::Coverage;
use crate::diagnostics::Diagnostics;
use crate::diagnostics::source::{Sources, Span};
use crate::diagnostics::{Diagnostic, Severity};
use crate::import::{self, Format, Purpose, Settings};
use crate::input::{Input, read};
use crate::model::{Model, Spec, triggers};
use crate::passes::build_table;
use crate::system::System;
use crate::test_case::TestCase;
use crate::{emit, front};

const NOT_UTF8: &str =
    "`\u{fffd}` stands for a byte that is not UTF-8, as in Windows-1252: save the file as UTF-8";

type Reporter = dyn Fn(&Progress<'_>) + Send + Sync;

/// Compiles specs, and models from UPPAAL, TChecker and the Linux kernel, which it tells by their content.
#[derive(Clone, Default)]
pub struct Compiler {
    pub(crate) overrides: Vec<(String, String)>,
    pub(crate) settings: Settings,
    deny_warnings: bool,
    pub(crate) wants_tests: bool,
    wants_coverage: bool,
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

    /// Gives an imported model its unit of time, written as a duration: `1ms`, or `10us`.
    ///
    /// A text that is no duration fails the compile.
    #[must_use]
    pub fn time_unit(mut self, unit: impl fmt::Display) -> Self {
        self.settings.time_unit = Some(unit.to_string());
        self
    }

    /// Takes one template of an UPPAAL model on its own, whatever the system line says.
    #[must_use]
    pub fn template(mut self, name: impl Into<String>) -> Self {
        self.settings.template = Some(name.into());
        self
    }

    /// Adds a process of an imported model to those that are monitored. Without any, all are.
    #[must_use]
    pub fn process(mut self, name: impl Into<String>) -> Self {
        self.settings.processes.push(name.into());
        self
    }

    /// Makes a location of an imported model final: `process.location`, or a location or a label of any process.
    #[must_use]
    pub fn final_location(mut self, name: impl Into<String>) -> Self {
        self.settings.finals.push(name.into());
        self
    }

    /// Keeps one instance of an imported model for each key, `capacity` at most at a time.
    #[must_use]
    pub fn keys(mut self, capacity: u32) -> Self {
        self.settings.keys = Some(capacity);
        self
    }

    /// Has a kernel model ignore all events until this one, which starts it and is not taken, as
    /// `da_handle_start_event` does. It can be given several.
    #[must_use]
    pub fn start_after(mut self, event: impl Into<String>) -> Self {
        self.settings.starts.push(event.into());
        self
    }

    /// Says that the caller starts each run at this event. It is [`start_after`](Self::start_after) for a kernel
    /// model whose initial state has no edge for the event, and otherwise changes nothing.
    #[doc(hidden)]
    #[must_use]
    pub fn start_on(mut self, event: impl Into<String>) -> Self {
        self.settings.first_events.push(event.into());
        self
    }

    /// Also checks the spec's `test` blocks, for [`Compiled::tests`].
    #[doc(hidden)]
    #[must_use]
    pub fn with_tests(self) -> Self {
        Self { wants_tests: true, ..self }
    }

    /// Also keeps what [`Compiled::take_coverage`] needs.
    #[doc(hidden)]
    #[must_use]
    pub fn with_coverage(self) -> Self {
        Self { wants_coverage: true, ..self }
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
        let bytes = read(path).map_err(|error| Diagnostic::error(format!("cannot read {name}: {error}")))?;
        let mut compiled = self.compile_bytes(&name, &bytes)?;
        compiled.files.insert(0, path.to_owned());
        Ok(compiled)
    }

    /// Compiles a file's contents, in any encoding that a spec may have.
    pub fn compile_bytes(&self, name: &str, bytes: &[u8]) -> Result<Compiled, Diagnostics> {
        self.compile_str(name, &front::decode(name, bytes)?)
    }

    /// Compiles a spec's text. Messages call it `name`, and `use` looks for files beside that.
    pub fn compile_str(&self, name: &str, text: &str) -> Result<Compiled, Diagnostics> {
        let Passes { spec, flat, built, is_imported, diagnostics, files, tests } = self.run(name, text);
        let Some((bytes, parts)) = built else { return Err(diagnostics) };
        let analysed = flat.or(spec).filter(|_| self.wants_coverage);
        let coverage = analysed.map(|spec| Box::new(Coverage::new(diagnostics.sources.clone(), spec, parts)));
        Ok(Compiled { bytes, warnings: diagnostics, files, is_imported, tests, coverage })
    }

    /// Compiles a file's contents as far as it can, and keeps what pictures are drawn from.
    #[cfg(feature = "picture")]
    #[doc(hidden)]
    pub fn subject(&self, name: &str, bytes: &[u8]) -> Result<crate::picture::Subject, Diagnostics> {
        let text = front::decode(name, bytes)?;
        let Passes { spec, flat, built, diagnostics, files, .. } = self.run(name, &text);
        let Some(spec) = spec.filter(|_| built.is_some() || !self.deny_warnings) else {
            return Err(diagnostics);
        };
        Ok(crate::picture::Subject {
            spec,
            flat,
            analyses: built.map(|(_, parts)| parts),
            diagnostics,
            files,
        })
    }

    fn run(&self, name: &str, text: &str) -> Passes {
        let Input { sources, spec, mut items, files, fingerprint, tests, .. } =
            self.input(name, text, Purpose::Monitor);
        let budget = |model: &Model| {
            Budget::new(self.limits, &model.name, self.reporter.as_deref().unwrap_or(&|_| {}))
        };
        let flat = spec.as_ref().and_then(|spec| flatten(&sources, spec, &budget));
        let (flat, errors) = flat.transpose().map_or_else(|errors| (None, errors), |flat| (flat, vec![]));
        let analysed = flat.as_ref().or(spec.as_ref()).filter(|_| errors.is_empty());
        let built = analysed.and_then(|spec| build_table(&sources, spec, fingerprint, &budget, &mut items));
        let diagnostics = self.diagnostics(sources, [items, errors].concat());
        let built = built.filter(|_| !diagnostics.has_error());
        Passes { spec, flat, is_imported: Format::of(text).is_some(), built, diagnostics, files, tests }
    }

    pub(crate) fn diagnostics(&self, sources: Arc<Sources>, mut items: Vec<Diagnostic>) -> Diagnostics {
        for item in items.iter_mut().filter(|item| item.is_error()) {
            let points_at_lost_byte =
                |&(span, _): &(Span, _)| sources.line_text(span).contains(char::REPLACEMENT_CHARACTER);
            if item.message.contains(char::REPLACEMENT_CHARACTER)
                || item.labels.iter().any(points_at_lost_byte)
            {
                item.notes.push(NOT_UTF8.to_owned());
            }
        }
        for item in items.iter_mut().filter(|item| self.deny_warnings && !item.is_error()) {
            item.severity = Severity::Error;
            item.notes.push("warnings are denied".to_owned());
        }
        Diagnostics { sources, items }
    }
}

/// None for a spec, which the analysis takes as it is.
fn flatten<'a>(
    sources: &Arc<Sources>,
    spec: &Spec,
    budget: &dyn Fn(&Model) -> Budget<'a>,
) -> Option<Result<Spec, Vec<Diagnostic>>> {
    let model = spec.monitors.first().filter(|model| model.network.is_some())?;
    let system = System::new(sources.clone(), &spec.events, model.clone());
    let flat = import::flatten(&system, Wording { sources, events: &spec.events, model }, &budget(model));
    Some(flat.map(|mut flat| {
        flat.monitors.iter_mut().flat_map(|model| &mut model.processes).for_each(triggers::infer);
        Spec { constants: spec.constants.clone(), ..flat }
    }))
}

/// What the passes made of a spec.
struct Passes {
    spec: Option<Spec>,
    /// An imported model as one process.
    flat: Option<Spec>,
    is_imported: bool,
    /// The table and each monitor's parts, unless there is an error.
    built: Option<(Vec<u8>, Vec<Vec<Part>>)>,
    diagnostics: Diagnostics,
    files: Vec<PathBuf>,
    tests: Vec<TestCase>,
}

/// A table, and what the compiler had to say about its spec.
pub struct Compiled {
    bytes: Vec<u8>,
    warnings: Diagnostics,
    files: Vec<PathBuf>,
    is_imported: bool,
    tests: Vec<TestCase>,
    coverage: Option<Box<Coverage>>,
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

    /// Whether it was compiled from another tool's model.
    #[doc(hidden)]
    pub fn is_imported(&self) -> bool {
        self.is_imported
    }

    /// The spec's tests, if they were [asked for](Compiler::with_tests).
    #[doc(hidden)]
    pub fn tests(&self) -> &[TestCase] {
        &self.tests
    }

    /// Counts of nothing yet, if they were [asked for](Compiler::with_coverage).
    #[doc(hidden)]
    pub fn take_coverage(&mut self) -> Option<Coverage> {
        self.coverage.take().map(|coverage| *coverage)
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
