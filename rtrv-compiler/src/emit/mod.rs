//! What the compiler writes.

mod banner;
pub(crate) mod c;
mod code;
mod heap;
mod names;
mod notes;
pub(crate) mod rust;
mod steps;
pub(crate) mod table;
