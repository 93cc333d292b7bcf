//! CAN logs. A format's reader gives frames, and a DBC file may make messages with signals of those.

pub(super) mod asc;
pub(super) mod blf;
mod bus;
mod candump;
pub(crate) mod dbc;
mod frame;
pub(super) mod log;
pub(crate) mod signal;
