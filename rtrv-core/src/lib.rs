//! The table format and the engine of rtrv: everything that live and offline checking share.
//!
//! This crate is `no_std` and has no `unsafe`. It allocates only when an engine is made. [`Table::from_bytes`]
//! validates a table once; after that a step cannot panic or overflow. Applications use it through
//! `rtrv-runtime`.
#![no_std]
#![forbid(unsafe_code)]
#![cfg_attr(
    not(test),
    deny(clippy::indexing_slicing, clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

extern crate alloc;

mod engine;
mod instance;
mod record;
mod report;
mod step;
mod table;
mod time;
mod validate;
mod values;

pub use engine::Acceptance;
pub use instance::{Outcome, Recovery, Verdict};
pub use report::{Kind, Violation, Warning};
pub use step::Window;
pub use table::{Constant, MonitorTable, SpecLine, Statistics, Table, TableError};
pub use time::{Duration, Instant, ParseDurationError};
pub use values::{Field, Type, Value};

/// What rtrv's own crates build on. It is no stable interface.
#[doc(hidden)]
pub mod internal {
    pub use crate::engine::{
        Change, Command, Declined, Engine, Event, Host, Instances, KeyRange, MinTree, Phase, Silent, Stage,
        zeroed_words,
    };
    pub use crate::instance::{Input, Instance, InstanceMut, InstanceRef, NativeStep, Sink, layout};
    pub use crate::step::{Measure, NEVER, Program, Taken, after, most_comparisons, off_the_fast_path};
    pub use crate::table::format;
    pub use crate::values::{Data, FieldTypes, NO_DATA, Payload, Ring, code, slot};

    /// The flight recorder's entries, and the file that holds them.
    pub mod record {
        pub use crate::record::*;
    }
}
