//! From events to findings and verdicts.

pub(crate) mod checker;
mod collector;
pub(crate) mod feed;
pub(crate) mod following;
pub(crate) mod names;
pub(crate) mod reorder;
pub(crate) mod replay;
mod short_names;
pub(crate) mod skipped;
