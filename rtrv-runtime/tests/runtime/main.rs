//! The runtime through its public interface.

#[path = "../common/mod.rs"]
mod common;
mod control;
mod evidence;
mod live;
mod manual;
mod observing;
mod setup;
mod stamps;
mod verdicts;
