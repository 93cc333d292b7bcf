//! From a file's text to the model, through the front end or an importer.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::diagnostics::Diagnostic;
use crate::diagnostics::Diagnostics;
use crate::diagnostics::source::Sources;
use crate::front::Goal;
use crate::import::{self, Format, Import, Outline, Purpose};
use crate::model::{Constant, Spec};
use crate::system::System;
use crate::test_case::TestCase;
use crate::{Compiler, fingerprint, front};

pub(crate) struct Input {
    pub sources: Arc<Sources>,
    /// None if there is any error.
    pub spec: Option<Spec>,
    pub items: Vec<Diagnostic>,
    /// Those that it uses.
    pub files: Vec<PathBuf>,
    pub fingerprint: u32,
    pub tests: Vec<TestCase>,
    nominal_unit: Option<i64>,
}

impl Compiler {
    pub(crate) fn input(&self, name: &str, text: &str, purpose: Purpose) -> Input {
        let (mut sources, mut files, mut nominal_unit) = (Sources::default(), Vec::new(), None);
        let mut tests = Vec::new();
        let (spec, items, fingerprint) = match self.import(&mut sources, name, text, purpose) {
            Err(error) => (None, vec![error], 0),
            Ok(Some(import)) => {
                let errors: Vec<_> = import.missing(purpose).collect();
                nominal_unit = import.nominal_unit();
                let fingerprint = fingerprint::of_model(&sources, &self.overrides, &self.settings.essence());
                let spec = import.spec.filter(|_| errors.is_empty());
                let spec = spec.map(|spec| Spec { constants: self.choices(), ..spec });
                (spec, [import.warnings, errors].concat(), fingerprint)
            }
            Ok(None) => {
                let mut read_used = |path: &Path| {
                    files.push(path.to_owned());
                    // A pipe or a device could keep a build waiting for ever.
                    if fs::metadata(path)?.is_file() {
                        read(path)
                    } else {
                        Err(io::Error::other("not a regular file"))
                    }
                };
                let goal = match purpose {
                    Purpose::Search => Goal::Search,
                    _ if self.wants_tests => Goal::Tests(&mut tests),
                    _ => Goal::Table,
                };
                let (spec, items) =
                    front::lower(&mut sources, name, text, &self.overrides, goal, &mut read_used);
                (spec, items, fingerprint::of(&sources, &self.overrides))
            }
        };
        Input { sources: Arc::new(sources), spec, items, files, fingerprint, tests, nominal_unit }
    }

    /// What an imported model was given from outside.
    fn choices(&self) -> Vec<Constant> {
        let set = self.overrides.iter().map(|(name, value)| (name.as_str(), value, Some(String::new())));
        let unit = self.settings.time_unit.iter().map(|unit| ("time unit", unit, None));
        let constant = |(name, value, written): (&str, &String, _)| Constant {
            name: name.to_owned(),
            value: value.clone(),
            written,
        };
        set.chain(unit).map(constant).collect()
    }

    /// None for a spec.
    fn import(
        &self,
        sources: &mut Sources,
        name: &str,
        text: &str,
        purpose: Purpose,
    ) -> Result<Option<Import>, Diagnostic> {
        match Format::of(text) {
            Some(format) => {
                import::read(sources, (name, text, format), (&self.settings, purpose), &self.overrides)
                    .map(Some)
            }
            None if name.ends_with(".xta") => {
                Err(Diagnostic::error(format!("{name} is in UPPAAL's XTA format"))
                    .help("save it from UPPAAL as XML"))
            }
            None => self.settings.check_for_spec().map(|()| None),
        }
    }

    /// The names in a file's contents and what they leave open, if it is a model from another tool.
    #[doc(hidden)]
    pub fn outline(&self, name: &str, bytes: &[u8]) -> Result<Option<Outline>, Diagnostics> {
        let (text, mut sources) = (front::decode(name, bytes)?, Sources::default());
        let (import, sources) = (self.import(&mut sources, name, &text, Purpose::Monitor), Arc::new(sources));
        match import {
            Ok(None) => Ok(None),
            Ok(Some(import)) => {
                let warnings = self.diagnostics(sources, import.warnings.clone());
                if warnings.has_error() { Err(warnings) } else { Ok(Some(import.outline(warnings))) }
            }
            Err(error) => Err(Diagnostics { sources, items: vec![error] }),
        }
    }

    /// One monitor of a file's contents, for stepping without a table. A file's only monitor needs no name.
    #[doc(hidden)]
    pub fn system(&self, name: &str, bytes: &[u8], monitor: Option<&str>) -> Result<System, Diagnostics> {
        let Input { sources, spec, items, nominal_unit, .. } =
            self.input(name, &front::decode(name, bytes)?, Purpose::Search);
        let warnings = self.diagnostics(sources, items);
        let Some(Spec { events, mut monitors, .. }) = spec.filter(|_| !warnings.has_error()) else {
            return Err(warnings);
        };
        let names: Vec<_> = monitors.iter().map(|model| model.name.clone()).collect();
        monitors.retain(|model| monitor.is_none_or(|name| name == model.name));
        let problem = match (monitors.pop(), monitor) {
            (Some(model), _) if monitors.is_empty() && !model.values.words.is_empty() => {
                let what = if model.values.formula.is_some() {
                    "is a formula"
                } else {
                    "has fields or run-time variables"
                };
                let error = Diagnostic::error(format!(
                    "monitor `{}` {what}, which the search does not take",
                    model.name
                ));
                let error =
                    error.label(model.span, "").help("search an automaton whose variables have ranges");
                return Err(self.diagnostics(warnings.sources, vec![error]));
            }
            (Some(model), _) if monitors.is_empty() => {
                let mut system = System::new(warnings.sources, &events, model);
                (system.nominal_unit, system.warnings) = (nominal_unit, warnings.items);
                return Ok(system);
            }
            _ if names.is_empty() => return Err(Diagnostic::error(format!("{name} has no monitor")).into()),
            (_, Some(monitor)) => format!("{name} has no monitor `{monitor}`"),
            (_, None) => format!("{name} has several monitors"),
        };
        let choices = front::wording::quoted_choices(&names);
        Err(Diagnostic::error(problem).help(format!("choose {choices} with `--monitor`")).into())
    }
}

/// Reads one byte more than a spec may have, so that an endless file is refused like a large one.
pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(front::MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
