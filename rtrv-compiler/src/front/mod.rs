//! The front end: text, to syntax, to the model.

mod ast;
mod decode;
mod limits;
mod load;
mod lower;
mod overrides;
mod report;
mod syntax;
#[cfg(test)]
mod tests;
pub(crate) mod wording;

use std::io;
use std::path::Path;

use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Sources;
use crate::model::Spec;
use crate::test_case::TestCase;
use report::Report;

pub(crate) use {decode::decode, decode::tidy, limits::MAX_FILE_BYTES, load::STD_NAME, lower::add_fields};

/// What the model is wanted for.
pub(crate) enum Goal<'a> {
    Table,
    /// The search folds every variable that has a range.
    Search,
    /// A table, and the spec's tests, which go here.
    Tests(&'a mut Vec<TestCase>),
}

/// Turns the spec `text`, shown as the path `name`, into a model. There is none if there is any error.
///
/// `overrides` are names of constants with the text of their new values. `read` fetches each file that is used.
pub(crate) fn lower(
    sources: &mut Sources,
    name: &str,
    text: &str,
    overrides: &[(String, String)],
    goal: Goal<'_>,
    read: &mut dyn FnMut(&Path) -> io::Result<Vec<u8>>,
) -> (Option<Spec>, Vec<Diagnostic>) {
    let mut report = Report::default();
    let spec = load::load(sources, name, text, read, &mut report).and_then(|program| {
        let overrides = overrides::resolve(sources, &program, overrides, &mut report)?;
        Some(lower::lower(sources, &program, &overrides, goal, &mut report))
    });
    (spec.filter(|_| report.errors() == 0), report.finish())
}
