//! What the compiler writes.

mod code;
mod heap;
mod notes;
pub(crate) mod table;
