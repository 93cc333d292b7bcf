//! Collects the diagnostics of one run.

use super::limits::MAX_DIAGNOSTICS;
use crate::diagnostics::Diagnostic;

#[derive(Default)]
pub(super) struct Report {
    kept: Vec<Diagnostic>,
    errors: usize,
    warnings: usize,
}

impl Report {
    pub(super) fn push(&mut self, diagnostic: Diagnostic) {
        let count = if diagnostic.is_error() { &mut self.errors } else { &mut self.warnings };
        *count += 1;
        if *count <= MAX_DIAGNOSTICS && !self.kept.contains(&diagnostic) {
            self.kept.push(diagnostic);
        }
    }

    pub(super) fn errors(&self) -> usize {
        self.errors
    }

    /// Whether more errors would go unseen, so that wording them is wasted work.
    pub(super) fn is_full(&self) -> bool {
        self.errors > MAX_DIAGNOSTICS
    }

    /// The diagnostics in the order of the text.
    pub(super) fn finish(mut self) -> Vec<Diagnostic> {
        self.kept.sort_by_key(|diagnostic| diagnostic.labels.first().map(|&(span, _)| span));
        if self.is_full() {
            self.kept.push(Diagnostic::error(format!("stopped at the limit of {MAX_DIAGNOSTICS} errors")));
        }
        self.kept
    }
}
