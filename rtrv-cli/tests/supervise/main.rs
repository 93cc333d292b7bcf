//! `rtrv supervise` around real processes. This executable is also the supervised application: see `app`.

mod app;
mod attaching;
mod deaths;
mod process;
mod reactions;
mod rig;
mod stress;
