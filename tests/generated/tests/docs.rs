//! Compiles every Rust block of the README and the docs.
#![allow(unused, unreachable_code, clippy::all)]

use std::time::Duration;

use contract::Event;
use rtrv_runtime::{Acceptance, Margins, Monitor, Options, Runtime};

mod contract {
    rtrv_runtime::include_spec!("control");
}

type Fallible = Result<(), Box<dyn std::error::Error>>;

fn engage_brakes(monitor: &str) {}

include!(concat!(env!("OUT_DIR"), "/docs.rs"));

#[test]
fn the_blocks_were_found() {
    assert!(include_str!(concat!(env!("OUT_DIR"), "/docs.rs")).matches("mod block_").count() >= 10);
}
