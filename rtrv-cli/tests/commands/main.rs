//! The `rtrv` binary, run as a user runs it.

mod bench;
mod check;
mod compile;
mod demo;
mod doctor;
mod emit;
mod graph;
mod manual;
mod recordings;
mod reports;
mod silence;
mod simulate;
mod streams;
mod support;
mod tables;
