//! Follows `use` and gathers every file's items.

use std::collections::HashSet;
use std::io;
use std::path::{Component, Path, PathBuf};

use super::ast::{Automaton, Item, Name, Program};
use super::decode::{decode, normalise, tidy};
use super::limits::{MAX_FILES, MAX_TOTAL_BYTES, exceeded};
use super::report::Report;
use super::syntax;
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::{FileId, Sources, Span};

const STD: &str = include_str!("std.rtrv");
/// What messages call the built-in patterns.
pub(crate) const STD_NAME: &str = "<std>";

/// The whole program, or none if a part of it cannot be read, for then names would be missing.
pub(super) fn load(
    sources: &mut Sources,
    name: &str,
    text: &str,
    read: &mut dyn FnMut(&Path) -> io::Result<Vec<u8>>,
    report: &mut Report,
) -> Option<Program> {
    let text = tidy(name, text).map_err(|error| report.push(error)).ok()?;
    let (bytes, end) = (text.len(), text.trim_end().len() as u32);
    let file = sources.add(name.to_owned(), text);
    let program = Program { end: Span { file, start: end, end }, ..Program::default() };
    let seen = HashSet::from([identity(Path::new(name))]);
    let mut loader = Loader { sources, read, report, program, open: vec![], seen, bytes, complete: true };
    loader.include(Path::new(name), file);
    loader.complete.then_some(loader.program)
}

/// The built-in patterns.
pub(super) fn patterns(sources: &mut Sources, report: &mut Report) -> Vec<Automaton> {
    let file = sources.add(STD_NAME.to_owned(), normalise(STD));
    let items = syntax::parse_file(file, &sources.file(file).text, report).0;
    let automaton = |item| if let Item::Automaton(automaton) = item { Some(automaton) } else { None };
    items.into_iter().filter_map(automaton).collect()
}

struct Loader<'a> {
    sources: &'a mut Sources,
    read: &'a mut dyn FnMut(&Path) -> io::Result<Vec<u8>>,
    report: &'a mut Report,
    program: Program,
    /// The files that are being loaded, outermost first.
    open: Vec<PathBuf>,
    seen: HashSet<PathBuf>,
    bytes: usize,
    complete: bool,
}

impl Loader<'_> {
    fn include(&mut self, path: &Path, file: FileId) {
        let (items, complete) = syntax::parse_file(file, &self.sources.file(file).text, self.report);
        self.complete &= complete;
        self.open.push(identity(path));
        for item in items {
            match item {
                Item::UseStd if self.program.patterns.is_empty() => {
                    self.program.patterns = patterns(self.sources, self.report);
                }
                Item::UseStd => {}
                Item::UseFile(name) => self.follow(path, &name),
                Item::Constant(constant) => self.program.constants.push(constant),
                Item::Events(events) => {
                    for (name, fields) in events {
                        let event = self.program.events.len();
                        self.program.fields.extend(fields.into_iter().map(|field| (event, field)));
                        self.program.events.push(name);
                    }
                }
                Item::Automaton(automaton) => self.program.automata.push(automaton),
                Item::Monitor(monitor) => self.program.monitors.push(monitor),
                Item::Test(test) => {
                    self.sources.set_aside(test.span);
                    self.program.tests.push(test);
                }
            }
        }
        self.open.pop();
    }

    fn follow(&mut self, from: &Path, name: &Name) {
        if self.report.is_full() || self.seen.len() > MAX_FILES || self.bytes > MAX_TOTAL_BYTES {
            self.complete = false;
            return;
        }
        let path = from.parent().unwrap_or(Path::new("")).join(&name.text);
        match self.fetch(&path) {
            Ok(Some(file)) => self.include(&path, file),
            Ok(None) => {}
            Err(mut error) => {
                if name.text == "std" {
                    error = error.help("the built-in patterns take no quotes: `use std;`");
                }
                self.report.push(error.label(name.span, "used here"));
                self.complete = false;
            }
        }
    }

    /// Reads a file, unless it has been read before.
    fn fetch(&mut self, path: &Path) -> Result<Option<FileId>, Diagnostic> {
        let key = identity(path);
        if let Some(first) = self.open.iter().position(|open| *open == key) {
            let cycle: Vec<_> =
                self.open[first..].iter().chain([&key]).map(|path| path.to_string_lossy()).collect();
            return Err(
                Diagnostic::error("cyclic `use`").note(format!("the cycle is {}", cycle.join(" -> ")))
            );
        }
        if !self.seen.insert(key) {
            return Ok(None);
        }
        if self.seen.len() > MAX_FILES {
            return Err(exceeded(MAX_FILES, "files in one spec"));
        }
        let name = path.display().to_string();
        let bytes =
            (self.read)(path).map_err(|error| Diagnostic::error(format!("cannot read `{name}`: {error}")))?;
        let text = decode(&name, &bytes)?;
        self.bytes += text.len();
        if self.bytes > MAX_TOTAL_BYTES {
            return Err(exceeded(MAX_TOTAL_BYTES, "bytes in all the files of one spec"));
        }
        Ok(Some(self.sources.add(name, text)))
    }
}

/// The path without its detours, so that `lib/../a.rtrv` and `a.rtrv` are one file.
fn identity(path: &Path) -> PathBuf {
    let mut direct = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if direct.file_name().is_some() => _ = direct.pop(),
            other => direct.push(other),
        }
    }
    direct
}
