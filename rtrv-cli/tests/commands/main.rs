//! The `rtrv` binary, run as a user runs it.

mod bench;
mod check;
mod compile;
mod demo;
mod doctor;
mod graph;
mod recordings;
mod streams;
mod support;
mod tables;
