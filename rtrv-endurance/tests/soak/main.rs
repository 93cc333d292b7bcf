//! The soak harness's library.

mod judge;
mod log;
mod memory;
mod plans;
mod runs;
mod scaling;
mod schedules;
