//! What the compiler writes.

mod banner;
pub(crate) mod c;
mod c_values;
mod code;
mod expressions;
mod heap;
mod names;
mod notes;
pub(crate) mod rust;
mod steps;
pub(crate) mod table;
mod values;
