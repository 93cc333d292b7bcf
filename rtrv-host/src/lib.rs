//! What the commands need of the host: its kernel, control groups, processes and files, and the checks of `rtrv doctor`.
//!
//! No monitored application links this crate. The commands are its interface: its items may change in any release.
#![doc(hidden)]

mod allocator;
mod cgroup;
pub mod doctor;
mod files;
pub mod launch;
pub mod machine;
mod memory;
pub mod processes;
pub mod save;
pub mod size;

pub use allocator::ExitWhenFull;
pub use memory::Memory;
