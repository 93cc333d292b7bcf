//! Finds what leaks, from Valgrind's XML or from a series of V8 heap snapshots.

pub mod heap;
mod input;
pub mod valgrind;

pub use input::{Error, Format, Input};
