//! Drivers, alarms and handlers. A slow machine can make these tests take longer, but not fail.

#[path = "../common/mod.rs"]
mod common;
mod drivers;
mod fork;
mod handler;
mod probe;
mod process;
mod scheduling;
mod watchdog;
