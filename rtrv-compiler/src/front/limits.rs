//! The front end's stated limits. Together they bound its time, memory and stack.

use rtrv_core::internal::format;

use crate::diagnostics::Diagnostic;

/// The size of one file.
pub(crate) const MAX_FILE_BYTES: usize = 4 << 20;
/// The size of a spec and all the files that it uses.
pub(super) const MAX_TOTAL_BYTES: usize = 5 << 20;
/// The files of a spec, itself included.
pub(super) const MAX_FILES: usize = 256;
/// The words, numbers and symbols of one file.
pub(super) const MAX_TOKENS: usize = 2_000_000;
/// The length of a name or a number.
pub(super) const MAX_WORD_BYTES: usize = 256;
/// The length of a quoted text.
pub(super) const MAX_STRING_BYTES: usize = 4_096;
/// Parentheses inside parentheses, or braces inside braces.
pub(super) const MAX_NESTING: usize = 64;
/// Operators applied to one another's results. A chain of n `&&`, `||` or `|` counts as log2(n).
pub(super) const MAX_EXPRESSION_DEPTH: usize = 256;
/// Constants defined by constants.
pub(super) const MAX_CONSTANT_DEPTH: usize = 4_096;
/// The pieces of syntax in all monitors, once instances and edges outside states are written out.
pub(super) const MAX_MODEL_SIZE: usize = 4_000_000;
/// The bytes of a name or a text that count as one more piece.
pub(super) const BYTES_PER_PIECE: usize = 32;
/// The events of a spec.
pub(super) const MAX_EVENTS: usize = format::MAX_EVENTS;
/// The monitors of a spec.
pub(super) const MAX_MONITORS: usize = format::MAX_MONITORS;
/// The clocks of one monitor.
pub(super) const MAX_CLOCKS: usize = 256;
/// The instances of one monitor.
pub(super) const MAX_INSTANCES: usize = format::MAX_PARTS;
/// The keys that one monitor holds at a time.
pub(super) const MAX_CAPACITY: usize = format::MAX_CAPACITY as usize;
/// The fields of one event.
pub(super) const MAX_FIELDS: usize = format::MAX_FIELDS;
/// The words of one monitor's run-time values.
pub(super) const MAX_VALUES: usize = format::MAX_VALUES;
/// The samples in one window.
pub(super) const MAX_WINDOW: usize = format::MAX_WINDOW;
/// The samples in all the windows of one monitor, for all its keys.
pub(super) const MAX_SAMPLES: usize = format::MAX_SAMPLES;
/// The operations in one argument or constant that reads fields, which each use copies.
pub(super) const MAX_ARGUMENT_SIZE: usize = 64;
/// The conditions on values that silence in one state depends on.
pub(super) const MAX_HELD: usize = 10;
/// The temporal operators and the parts to be met in one formula.
pub(super) const MAX_FORMULA_PARTS: usize = 256;
/// The edges that one formula becomes.
pub(super) const MAX_FORMULA_EDGES: usize = 200_000;
/// The separate stretches that a past window gets room for without `holds`.
pub(super) const MAX_STRETCHES: usize = 8;
/// The errors shown in one run, and likewise the warnings.
pub(super) const MAX_DIAGNOSTICS: usize = 20;

/// The error for more than `limit` of `what`.
pub(super) fn exceeded(limit: usize, what: &str) -> Diagnostic {
    Diagnostic::error(format!("over the limit of {limit} {what}"))
}
