//! The SVG charts of `rtrv bench` and `rtrv aging`. Every mark has a class, and the caller's CSS gives it its look.
//!
//! The commands are this crate's interface: its items may change in any release.
#![doc(hidden)]

mod axis;
mod chart;

pub use axis::Axis;
pub use chart::{Chart, escape};
