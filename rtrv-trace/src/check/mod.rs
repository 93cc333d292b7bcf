//! From events to findings and verdicts.

pub(crate) mod checker;
mod engine;
pub(crate) mod names;
pub(crate) mod reorder;
pub(crate) mod replay;
mod shortcuts;
pub(crate) mod skipped;
