//! Violations, warnings and verdicts, for people or as JSON lines.

pub(crate) mod json;

use rtrv_core::{Verdict, Violation, Warning};
use rtrv_trace::Finding;
use serde::Serialize;

use crate::console::{Color, Output, counted};
use crate::failure::Result;

/// Where in a trace a finding comes from.
#[derive(Clone, Copy, Default)]
pub(crate) struct Origin<'a> {
    /// The place of the event at fault among all events.
    pub index: Option<u64>,
    /// The trace's name and the line of the event that caused or revealed it.
    pub row: Option<(&'a str, u64)>,
}

/// Why a verdict may say less than it seems to.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
pub(crate) struct Doubts {
    /// The places where the tracer says that it lost events.
    #[serde(skip_serializing_if = "is_default")]
    pub gaps: u64,
    /// How many it lost, where it says.
    #[serde(skip_serializing_if = "is_default")]
    pub lost_events: u64,
    /// No monitor saw any event.
    #[serde(skip_serializing_if = "is_default")]
    pub no_events: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Doubts {
    /// Such as `the tracer lost at least 310 events in 2 places`.
    pub(crate) fn losses(self) -> Option<String> {
        let amount = if self.lost_events == 0 {
            "events".to_owned()
        } else {
            format!("at least {}", counted(self.lost_events, "event"))
        };
        (self.gaps > 0).then(|| format!("the tracer lost {amount} in {}", counted(self.gaps, "place")))
    }
}

pub(crate) struct Report {
    pub output: Output,
    /// They go with each violation and verdict from here on.
    pub doubts: Doubts,
    json: bool,
}

impl Report {
    pub(crate) fn new(json: bool) -> Self {
        Self::to(Output::new(), json)
    }

    pub(crate) fn to(output: Output, json: bool) -> Self {
        Self { output, doubts: Doubts::default(), json }
    }

    pub(crate) fn violation(&mut self, violation: &Violation<'_>, origin: Origin<'_>) -> Result<()> {
        if self.json {
            let mut line = json::ViolationLine::new(violation, origin);
            line.doubts = self.doubts;
            return self.output.json(&line);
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
        self.doubts
            .losses()
            .map_or(Ok(()), |losses| self.output.line(format_args!("  before this, {losses}")))?;
        self.row(origin)
    }

    pub(crate) fn warning(&mut self, warning: &Warning<'_>, origin: Origin<'_>) -> Result<()> {
        if self.json {
            return self.output.json(&json::WarningLine::new(warning, origin));
        }
        self.output.headline(Color::Yellow, warning)?;
        self.row(origin)
    }

    /// Takes back what silence was thought to have led to.
    pub(crate) fn withdrawal(&mut self, finding: &Finding<'_>) -> Result<()> {
        let (monitor, key, what) = match finding {
            Finding::Violation { violation, .. } => (violation.monitor(), violation.key(), "miss"),
            Finding::Warning { warning, .. } => (warning.monitor(), warning.key(), "warning"),
        };
        if self.json {
            return self.output.json(&json::WithdrawalLine::new(monitor, finding.time(), key));
        }
        let (key, time) = (key.map(|key| format!("[{key}]")).unwrap_or_default(), finding.time());
        let text = format!(
            "{monitor}{key}: the {what} at {time} is withdrawn: delayed lines show that there was none"
        );
        self.output.headline(Color::Green, text)
    }

    /// How a monitor ended. One that had a violation has said all that there is to say.
    pub(crate) fn verdict(&mut self, monitor: &str, verdict: Verdict) -> Result<()> {
        let is_keyless = verdict == Verdict::Unwatched;
        let (verdict, color, gloss) = match verdict {
            Verdict::Ok => ("ok", Color::Green, ""),
            Verdict::Pending => ("pending", Color::Yellow, " (no violation, but not in a final state)"),
            Verdict::Violated => return Ok(()),
            _ if !self.json => return self.output.headline(Color::Red, format_args!("{monitor}: unchecked")),
            _ => ("unchecked", Color::Red, ""),
        };
        if self.json {
            let doubts = Doubts { no_events: self.doubts.no_events || is_keyless, ..self.doubts };
            return self.output.json(&json::VerdictLine { monitor, verdict, doubts });
        }
        let doubt =
            self.doubts.losses().or(self.doubts.no_events.then(|| "no monitor saw any event".to_owned()));
        match doubt {
            Some(doubt) => {
                self.output.headline(Color::Yellow, format_args!("{monitor}: {verdict}{gloss}, but {doubt}"))
            }
            None => self.output.headline(color, format_args!("{monitor}: {verdict}{gloss}")),
        }
    }

    fn row(&mut self, origin: Origin<'_>) -> Result<()> {
        origin.row.map_or(Ok(()), |(trace, line)| self.output.line(format_args!("  from {trace}:{line}")))
    }
}
