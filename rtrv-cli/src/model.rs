//! The options that say how to read a model from another tool.

use clap::Args;
use rtrv_compiler::Compiler;
use rtrv_core::{Duration, ParseDurationError};

const HEADING: &str = "Options for UPPAAL, TChecker and kernel models";

#[derive(Args)]
pub(crate) struct ModelOptions {
    /// The unit of times that name none, in a model or a trace: ns, us, ms, s, min, h, or a length such as 10us
    #[arg(long, value_name = "UNIT", value_parser = unit, help_heading = HEADING)]
    pub time_unit: Option<Duration>,
    /// Take only these processes; may be repeated [default: all]
    #[arg(long, value_name = "NAME,..", help_heading = HEADING)]
    process: Vec<String>,
    /// Make these locations final: PROCESS.LOCATION, a location or a label; may be repeated
    #[arg(long = "final", value_name = "NAME,..", help_heading = HEADING)]
    finals: Vec<String>,
    /// Take this UPPAAL template on its own, and not the system
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    template: Option<String>,
    /// Keep one instance for each key, such as a task or a CPU, N at most at a time
    #[arg(long, value_name = "N", help_heading = HEADING)]
    keys: Option<u32>,
    /// Start a kernel model at this event without taking it, as the kernel does; may be repeated
    #[arg(long, value_name = "EVENT,..", help_heading = HEADING)]
    start_after: Vec<String>,
}

pub(crate) fn unit(text: &str) -> Result<Duration, String> {
    let count = if text.starts_with(|first: char| first.is_ascii_digit()) { "" } else { "1" };
    let unit = format!("{count}{text}").parse().map_err(|error: ParseDurationError| error.to_string())?;
    if unit == Duration::ZERO { Err("a unit cannot be zero".to_owned()) } else { Ok(unit) }
}

impl ModelOptions {
    /// Each flag with its value.
    pub(crate) fn arguments(&self) -> impl Iterator<Item = (&'static str, String)> {
        let unit = self.time_unit.map(|unit| ("--time-unit", unit.to_string()));
        unit.into_iter().chain(self.choices())
    }

    /// Those that a table has no use for.
    pub(crate) fn choices(&self) -> impl Iterator<Item = (&'static str, String)> {
        let processes = self.process.iter().map(|name| ("--process", name.clone()));
        let finals = self.finals.iter().map(|name| ("--final", name.clone()));
        let template = self.template.clone().map(|name| ("--template", name));
        let starts = self.start_after.iter().map(|event| ("--start-after", event.clone()));
        processes
            .chain(finals)
            .chain(starts)
            .chain(template)
            .chain(self.keys.map(|keys| ("--keys", keys.to_string())))
    }

    pub(crate) fn apply(&self, compiler: Compiler) -> Compiler {
        let compiler = self.time_unit.into_iter().fold(compiler, Compiler::time_unit);
        let compiler = self.process.iter().fold(compiler, Compiler::process);
        let compiler = self.finals.iter().fold(compiler, Compiler::final_location);
        let compiler = self.template.iter().fold(compiler, Compiler::template);
        let compiler = self.start_after.iter().fold(compiler, Compiler::start_after);
        self.keys.into_iter().fold(compiler, Compiler::keys)
    }
}
