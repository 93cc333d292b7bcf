//! The measurements. Each takes a session, and returns plain figures.

pub(crate) mod contracts;
pub(crate) mod delay;
pub(crate) mod events;
pub(crate) mod phases;
pub(crate) mod spec;
pub(crate) mod sweep;
