//! The handles that an application gives its events to.

mod handle;
mod link;
mod options;
mod shared;

pub use handle::Monitor;
pub use options::Options;
pub use shared::Shared;
