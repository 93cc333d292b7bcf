//! The `rtrv` binary, run as a user runs it.

mod aging;
mod bench;
mod campaign;
mod check;
mod compile;
mod demo;
mod doctor;
mod emit;
mod follow;
mod graph;
mod leaks;
mod manual;
mod models;
mod recordings;
mod reports;
mod samplers;
mod search;
mod silence;
mod simulate;
mod soak;
mod streams;
mod support;
mod tables;
mod unchecked;
