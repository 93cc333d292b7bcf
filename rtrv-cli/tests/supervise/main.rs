//! `rtrv supervise` and `rtrv serve` around real processes. This executable is also those: see `app` and `merging`.

mod app;
mod attaching;
mod control;
mod deaths;
mod launch;
mod merging;
mod process;
mod reactions;
mod rig;
mod serving;
mod stress;
