//! The table format and the step of rtrv: everything that live and offline checking share.
//!
//! This crate is `no_std`, never allocates and has no `unsafe`. [`Table::from_bytes`] validates a table
//! once; after that a step cannot panic or overflow. Applications use it through `rtrv-runtime`.
#![no_std]
#![forbid(unsafe_code)]
#![cfg_attr(
    not(test),
    deny(clippy::indexing_slicing, clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

mod agenda;
mod blob;
mod drive;
mod explain;
mod guidance;
mod instance;
mod keys;
mod machine;
mod search;
mod step;
mod table;
mod time;
mod validate;
mod violation;
mod window;

#[doc(hidden)]
pub mod format;
#[doc(hidden)]
pub mod record;

pub use guidance::Acceptance;
pub use instance::{Outcome, Recovery, Verdict};
pub use table::{MonitorTable, Statistics, Table, TableError};
pub use time::{Duration, Instant, ParseDurationError};
pub use violation::{Kind, SpecLine, Violation, Warning};
pub use window::Window;

/// What rtrv's own crates build on. It is no stable interface.
#[doc(hidden)]
pub mod engine {
    pub use crate::agenda::Agenda;
    pub use crate::drive::{Command, Engine, Phase};
    pub use crate::instance::{Input, Sink};
    pub use crate::machine::{Host, Machine};
    pub use crate::search::most_comparisons;
    pub use crate::step::{NEVER, Program, off_the_fast_path};
}
