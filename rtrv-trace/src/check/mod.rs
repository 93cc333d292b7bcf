//! From events to findings and verdicts.

mod awaited;
pub(crate) mod checker;
mod collector;
pub(crate) mod feed;
pub(crate) mod following;
pub(crate) mod names;
pub(crate) mod recorded;
pub(crate) mod reorder;
pub(crate) mod replay;
mod short_names;
pub(crate) mod skipped;
