//! The importers' stated limits. Together they bound their time, memory and stack.

use crate::diagnostic::Diagnostic;
use crate::source::Span;

/// Expressions, statements, types and calls inside one another, and likewise XML elements and DOT subgraphs.
pub(super) const MAX_DEPTH: usize = 128;
/// The pieces of syntax, once instances, selections, quantifiers and calls are written out.
pub(super) const MAX_SIZE: usize = 4_000_000;
/// The integers of a model, each element of an array counted, and likewise its channels.
pub(super) const MAX_CELLS: usize = 65_536;
/// The clocks of a model.
pub(super) const MAX_CLOCKS: usize = 1_024;
/// The processes of a model.
pub(super) const MAX_PROCESSES: usize = 1_024;
/// The parties of all the ways in which processes move together.
pub(super) const MAX_PARTIES: usize = 1_000_000;
/// The length of a name or a number.
pub(super) const MAX_WORD_BYTES: usize = 256;

/// Refuses more than `limit` of `what`.
pub(super) fn within(count: usize, limit: usize, what: &str, span: Span) -> Result<(), Diagnostic> {
    if count <= limit {
        return Ok(());
    }
    Err(Diagnostic::error(format!("over the limit of {limit} {what}")).label(span, ""))
}
