//! Finds what leaks, from Valgrind's XML or from a series of V8 heap snapshots.

pub mod heap;
mod input;
mod integrated;
mod native;
pub mod valgrind;

pub use input::{Error, Format, Input};
pub use integrated::{Integrated, Sample};
pub use native::{Choices, Native};
