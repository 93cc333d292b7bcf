//! Errors and warnings with the source that they point into.

mod diagnostic;
pub(crate) mod render;
pub(crate) mod source;

use std::fmt;
use std::sync::Arc;

pub(crate) use self::diagnostic::{Diagnostic, Severity};
use crate::diagnostics::render::render;
use crate::diagnostics::source::Sources;

/// What the compiler has to say about a spec. It prints as rustc does, with the source underlined.
#[derive(Clone)]
pub struct Diagnostics {
    pub(crate) sources: Arc<Sources>,
    pub(crate) items: Vec<Diagnostic>,
}

/// The gist of one error or warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary<'a> {
    /// Whether it stops the compile.
    pub is_error: bool,
    /// Its first line.
    pub message: &'a str,
    /// The file that it is about.
    pub file: Option<&'a str>,
    /// The line that it is about, from 1.
    pub line: Option<usize>,
}

impl Diagnostics {
    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub(crate) fn has_error(&self) -> bool {
        self.items.iter().any(Diagnostic::is_error)
    }

    /// The gist of each.
    pub fn iter(&self) -> impl Iterator<Item = Summary<'_>> {
        self.items.iter().map(|item| {
            let span = item.labels.first().map(|&(span, _)| span);
            Summary {
                is_error: item.is_error(),
                message: &item.message,
                file: span.map(|span| self.sources.file(span.file).name.as_str()),
                line: span.map(|span| self.sources.line(span)),
            }
        })
    }

    /// All of them in full, with a terminal's colours if `color` is set.
    pub fn render(&self, color: bool) -> String {
        render(&self.sources, &self.items, color)
    }
}

/// For an error that points into no source.
#[doc(hidden)]
impl From<Diagnostic> for Diagnostics {
    fn from(error: Diagnostic) -> Self {
        Self { sources: Arc::default(), items: vec![error] }
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

/// Prints as `Display` does, so that `unwrap` and a `main` that returns an error show the source.
impl fmt::Debug for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl std::error::Error for Diagnostics {}
