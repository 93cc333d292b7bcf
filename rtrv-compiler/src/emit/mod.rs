//! What the compiler writes.

mod code;
mod heap;
mod notes;
pub(crate) mod rust;
pub(crate) mod table;
