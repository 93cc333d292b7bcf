//! The table format and the step.
#![no_std]
#![forbid(unsafe_code)]

mod time;

pub use time::{Duration, Instant, ParseDurationError};
