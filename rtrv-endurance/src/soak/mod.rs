//! A timetable of loads around a supervised application, after Faught, "Experience with OS Reliability Testing on
//! the Exemplar System" (1997).
//!
//! [`Plan::open`] reads a plan, [`run()`] carries it out and writes a [`log`], and [`judge`] says what logs show.

mod error;
pub mod groups;
pub mod judge;
pub mod loads;
pub mod log;
pub mod plan;
mod run;
pub mod scaling;
pub mod timetable;

pub use error::Error;
pub use plan::Plan;
pub use run::{News, Options, Progress, output_path, run, stop_on_signals};
