//! Soak runs, aging statistics and leak analysis, behind `rtrv soak`, `aging`, `campaign` and `leaks`.
//!
//! No monitored application links this crate. The commands are its interface: its items may change in any release.
#![doc(hidden)]

pub mod aging;
pub mod campaign;
pub mod leaks;
pub mod soak;
