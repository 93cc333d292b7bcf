//! What a monitor reports.

mod explain;
mod values;
mod violation;
mod warning;

pub use violation::{Kind, Violation};
pub use warning::Warning;
