//! `rtrv campaign`.

use std::process::ExitCode;

use crate::failure::{Failure, Result};

#[derive(clap::Args)]
#[command(hide = true)]
pub struct Arguments {}

pub fn run(_: &Arguments) -> Result<ExitCode> {
    Err(Failure::new("this build has no `rtrv campaign`"))
}
