//! The C interface over `rtrv-runtime`. cbindgen makes `include/rtrv.h` from these items and their comments.
//!
//! # Safety
//!
//! Every function has the same contract, which the header states: a pointer is null or valid for its type and
//! for the size given with it, a string ends in a zero, and a handle is not used after it is destroyed.
#![allow(unreachable_pub, reason = "the header has what is `pub`, and C reaches that")]
#![allow(unsafe_code, clippy::missing_safety_doc, reason = "this is the C layer, with one contract")]
#![cfg_attr(
    not(test),
    deny(clippy::indexing_slicing, clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

mod boundary;
mod driver;
mod monitor;
mod observer;
mod options;
mod producer;
mod queue;
mod report;
mod runtime;
mod spec;
mod status;
mod steps;
mod supervision;
mod thread;
mod value;

#[cfg(test)]
mod tests;
