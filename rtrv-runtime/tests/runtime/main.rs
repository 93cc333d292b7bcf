//! The runtime through its public interface.

#[path = "../common/mod.rs"]
mod common;
mod control;
mod live;
mod manual;
mod observing;
mod setup;
