//! What the compiler writes.

mod banner;
pub(crate) mod c;
mod code;
mod heap;
mod names;
mod notes;
pub(crate) mod rust;
pub(crate) mod table;
