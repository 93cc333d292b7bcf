//! The soak harness's library.

mod judge;
mod log;
mod plans;
mod runs;
mod scaling;
mod schedules;
