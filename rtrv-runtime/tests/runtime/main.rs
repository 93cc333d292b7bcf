//! The runtime through its public interface.

#[path = "../common/mod.rs"]
mod common;
mod live;
mod manual;
mod setup;
