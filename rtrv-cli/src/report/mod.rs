//! Violations, warnings and verdicts, for people or as JSON lines.

mod json;

use rtrv_core::{Verdict, Violation, Warning};

use crate::console::{Color, Output};
use crate::failure::Result;

/// Where in a trace a finding comes from.
#[derive(Clone, Copy, Default)]
pub struct Origin<'a> {
    /// The place of the event at fault among all events.
    pub index: Option<u64>,
    /// The trace's name and the line of the event that caused or revealed it.
    pub row: Option<(&'a str, u64)>,
}

pub struct Report {
    pub output: Output,
    json: bool,
}

impl Report {
    pub fn new(json: bool) -> Self {
        Self { output: Output::new(), json }
    }

    pub fn violation(&mut self, violation: &Violation<'_>, origin: Origin<'_>) -> Result<()> {
        if self.json {
            return self.output.json(&json::ViolationLine::new(violation, origin));
        }
        self.output.headline(Color::Red, violation)?;
        let line = violation.line();
        self.output.line(format_args!("  {:>4} | {}", line.number, line.text))?;
        let clocks = violation.clocks().map(|(name, value)| format!("{name} = {value}"));
        let variables = Some(violation.variables().to_owned()).filter(|text| !text.is_empty());
        let values: Vec<_> = clocks.chain(variables).collect();
        if !values.is_empty() {
            self.output.line(format_args!("  with {}", values.join(", ")))?;
        }
        self.row(origin)
    }

    pub fn warning(&mut self, warning: &Warning<'_>, origin: Origin<'_>) -> Result<()> {
        if self.json {
            return self.output.json(&json::WarningLine::new(warning, origin));
        }
        self.output.headline(Color::Yellow, warning)?;
        self.row(origin)
    }

    /// How a monitor ended. One that had a violation has said all that there is to say.
    pub fn verdict(&mut self, monitor: &str, verdict: Verdict) -> Result<()> {
        let (verdict, color, gloss) = match verdict {
            Verdict::Ok => ("ok", Color::Green, ""),
            Verdict::Pending => ("pending", Color::Yellow, " (no violation, but not in a final state)"),
            _ => return Ok(()),
        };
        match self.json {
            true => self.output.json(&json::VerdictLine { monitor, verdict }),
            false => self.output.headline(color, format_args!("{monitor}: {verdict}{gloss}")),
        }
    }

    fn row(&mut self, origin: Origin<'_>) -> Result<()> {
        origin.row.map_or(Ok(()), |(trace, line)| self.output.line(format_args!("  from {trace}:{line}")))
    }
}
