//! The importers' stated limits. Together they bound their time, memory and stack.

use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Span;

/// Expressions, statements, types and calls inside one another, and likewise XML elements and DOT subgraphs.
pub(super) const MAX_DEPTH: usize = 128;
/// The pieces of syntax, once instances, selections, quantifiers and calls are written out.
pub(super) const MAX_SIZE: usize = 4_000_000;
/// The integers of a model, each element of an array counted, and likewise its channels.
pub(super) const MAX_CELLS: usize = 65_536;
/// The clocks of a model.
pub(super) const MAX_CLOCKS: usize = 1_024;
/// The clocks of a kernel model, each of which takes a search of the whole graph.
pub(super) const MAX_KERNEL_CLOCKS: usize = 64;
/// The processes of a model, and likewise its templates and its instances.
pub(super) const MAX_PROCESSES: usize = 1_024;
/// The parties of all the ways in which processes move together.
pub(super) const MAX_PARTIES: usize = 262_144;
/// The parameters of a template, an instance or a function.
pub(super) const MAX_PARAMETERS: usize = 256;
/// The selections on one edge.
pub(super) const MAX_SELECTIONS: usize = 16;
/// Arrays and structs inside one another.
pub(super) const MAX_TYPE_DEPTH: usize = 16;
/// The length of an XML tag. The parser compares each of its attributes with every other.
pub(super) const MAX_TAG_BYTES: usize = 4_096;
/// The declarations of XML namespaces, which the parser copies from element to element.
pub(super) const MAX_NAMESPACES: usize = 64;
/// The names of all events together.
pub(super) const MAX_EVENT_BYTES: usize = 4 << 20;
/// The warnings of a reader. Any more are left out.
pub(super) const MAX_WARNINGS: usize = 50;
/// The length of a name or a number.
pub(super) const MAX_WORD_BYTES: usize = 256;

/// Refuses more than `limit` of `what`.
pub(super) fn within(count: usize, limit: usize, what: &str, span: Span) -> Result<(), Diagnostic> {
    if count <= limit {
        return Ok(());
    }
    Err(Diagnostic::error(format!("over the limit of {limit} {what}")).label(span, ""))
}
