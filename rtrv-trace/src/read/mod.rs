//! From the bytes of a trace to its events.

mod batch;
pub(crate) mod error;
pub(crate) mod follow;
pub(crate) mod format;
mod lines;
pub(crate) mod mapping;
pub(crate) mod options;
mod recognise;
mod record;
mod scan;
pub(crate) mod tables;
pub(crate) mod text;
mod times;
pub(crate) mod trace;
mod tracers;
pub(crate) mod values;
