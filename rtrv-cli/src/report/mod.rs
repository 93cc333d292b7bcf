//! Violations, warnings and verdicts, for people or as JSON lines.

pub(crate) mod json;

use nix::time::{ClockId, clock_gettime};
use rtrv_core::internal::format::counting;
use rtrv_core::{Instant, MonitorTable, Verdict, Violation, Warning};
use rtrv_trace::Finding;
use rtrv_trace::report::{Evidence, Provenance, Sequel, Wording, counts, shortfall, wall_time};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::console::{Color, Output, counted};
use crate::failure::Result;

/// Where in a trace a finding comes from.
#[derive(Default)]
pub(crate) struct Origin<'a> {
    /// The place of the event at fault among all events.
    index: Option<u64>,
    /// The trace's name and the line of the event that caused or revealed it.
    row: Option<(&'a str, u64)>,
    wording: Wording,
    wall_time: Option<String>,
    triggered: Option<u64>,
    sequel: Option<Sequel>,
}

impl Origin<'_> {
    pub(crate) fn at(index: Option<u64>) -> Self {
        Self { index, ..Self::default() }
    }
}

/// An instant of CLOCK_MONOTONIC on the wall clock, as the two stand now.
pub(crate) fn live_wall_time(time: Instant) -> Option<String> {
    let read = |clock| i64::try_from(std::time::Duration::from(clock_gettime(clock).ok()?).as_nanos()).ok();
    wall_time(time, read(ClockId::CLOCK_REALTIME)? - read(ClockId::CLOCK_MONOTONIC)?)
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
    /// The Unix time of the trace's instant zero in nanoseconds, if that is known.
    pub epoch: Option<i64>,
    json: bool,
    /// The fields that every JSON line has, and those that a verdict has beside.
    shared: Map<String, Value>,
    provenance: Map<String, Value>,
}

impl Report {
    pub(crate) fn new(json: bool) -> Self {
        Self::to(Output::new(), json)
    }

    pub(crate) fn to(output: Output, json: bool) -> Self {
        Self {
            output,
            doubts: Doubts::default(),
            epoch: None,
            json,
            shared: Map::new(),
            provenance: Map::new(),
        }
    }

    /// Has the JSON lines say what they were made from.
    pub(crate) fn of(mut self, provenance: &Provenance<'_>) -> Self {
        let overridden = provenance.table.constants().filter(|constant| constant.written.is_some());
        let overrides: Map<_, _> =
            overridden.map(|constant| (constant.name.to_owned(), constant.value.into())).collect();
        self.shared.extend((!overrides.is_empty()).then(|| ("overrides".to_owned(), overrides.into())));
        self.provenance.insert("rtrv_version".to_owned(), Provenance::VERSION.into());
        self.provenance.insert("spec_sha256".to_owned(), provenance.spec.sha256.clone().into());
        self
    }

    /// What follows is about this one of several traces.
    pub(crate) fn begin_trace(&mut self, name: &str) -> Result<()> {
        let is_first = self.shared.insert("trace".to_owned(), name.into()).is_none();
        if self.json {
            return Ok(());
        }
        if !is_first {
            self.output.line("")?;
        }
        self.output.headline(Color::Cyan, format_args!("{name}:"))
    }

    fn json(&mut self, own: impl Serialize) -> Result<()> {
        self.output.json(&json::Line { own, shared: &self.shared })
    }

    /// One from a trace. `row` is that trace's name, and the line of the event that has led to it or has come late.
    pub(crate) fn finding(
        &mut self,
        finding: &Finding<'_>,
        row: Option<(&str, u64)>,
        wording: &Wording,
    ) -> Result<()> {
        let wall_time = self.epoch.and_then(|epoch| wall_time(finding.time(), epoch));
        let origin = Origin { wording: wording.clone(), wall_time, ..Origin::default() };
        match *finding {
            Finding::Violation { ref violation, index, triggered, sequel, .. } => {
                let triggered = (violation.monitor_table().counting() != counting::NONE).then_some(triggered);
                let row = violation.event().and(row);
                self.print_violation(
                    violation,
                    &Origin { index, row, triggered, sequel: Some(sequel), ..origin },
                )
            }
            Finding::Warning { ref warning, index, .. } => {
                self.print_warning(warning, &Origin { index, row: index.and(row), ..origin })
            }
        }
    }

    /// One from a live monitor on this machine.
    pub(crate) fn violation(&mut self, violation: &Violation<'_>, origin: Origin<'_>) -> Result<()> {
        self.print_violation(violation, &Origin { wall_time: live_wall_time(violation.time()), ..origin })
    }

    fn print_violation(&mut self, violation: &Violation<'_>, origin: &Origin<'_>) -> Result<()> {
        if self.json {
            let mut line = json::ViolationLine::new(violation, origin);
            line.doubts = self.doubts;
            return self.json(line);
        }
        self.output
            .headline(Color::Red, origin.wording.headline(violation, violation.key(), violation.time()))?;
        let line = violation.line();
        self.output.line(format_args!("  {:>4} | {}", line.number, line.text))?;
        // The clocks and variables of a pattern are its author's, and the values are in any other message.
        let values: Vec<_> = if violation.is_worded() {
            violation.values().map(|(name, value)| format!("{name} = {value}")).collect()
        } else {
            let clocks = violation.clocks().map(|(name, value)| format!("{name} = {value}"));
            clocks.chain(Some(violation.variables().to_owned()).filter(|text| !text.is_empty())).collect()
        };
        let details = [
            violation.monitor_table().description().lines().next().map(str::to_owned),
            (!values.is_empty()).then(|| format!("with {}", values.join(", "))),
            origin.sequel.and_then(Wording::aftermath),
            self.doubts.losses().map(|losses| format!("before this, {losses}")),
        ];
        details.iter().flatten().try_for_each(|detail| self.output.line(format_args!("  {detail}")))?;
        self.place(origin)
    }

    /// One from a live monitor on this machine.
    pub(crate) fn warning(&mut self, warning: &Warning<'_>, origin: Origin<'_>) -> Result<()> {
        self.print_warning(warning, &Origin { wall_time: live_wall_time(warning.time()), ..origin })
    }

    fn print_warning(&mut self, warning: &Warning<'_>, origin: &Origin<'_>) -> Result<()> {
        if self.json {
            return self.json(json::WarningLine::new(warning, origin));
        }
        self.output
            .headline(Color::Yellow, origin.wording.headline(warning, warning.key(), warning.time()))?;
        self.place(origin)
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

    /// How a live monitor ended. One that had a violation has said all that there is to say.
    pub(crate) fn verdict(&mut self, monitor: &str, verdict: Verdict) -> Result<()> {
        if verdict == Verdict::Violated {
            Ok(())
        } else {
            self.print_verdict(monitor, Vec::new(), verdict, None)
        }
    }

    /// How a monitor ended on a trace, and how much that has tested it.
    pub(crate) fn judgement(
        &mut self,
        monitor: MonitorTable<'_>,
        verdict: Verdict,
        evidence: &Evidence,
    ) -> Result<()> {
        self.print_verdict(monitor.name(), monitor.requirements().collect(), verdict, Some(evidence))?;
        counts(evidence)
            .filter(|_| !self.json)
            .map_or(Ok(()), |counts| self.output.line(format_args!("  {counts}")))
    }

    fn print_verdict(
        &mut self,
        monitor: &str,
        requirements: Vec<&str>,
        verdict: Verdict,
        evidence: Option<&Evidence>,
    ) -> Result<()> {
        let is_keyless = verdict == Verdict::Unwatched;
        let (verdict, color, gloss) = match verdict {
            Verdict::Ok => ("ok", Color::Green, ""),
            Verdict::Pending => ("pending", Color::Yellow, " (no violation, but not in a final state)"),
            // A reader of JSON takes a violated monitor's lines for its violations.
            Verdict::Violated if self.json => return Ok(()),
            Verdict::Violated => {
                return self.output.headline(Color::Red, format_args!("{monitor}: violated"));
            }
            _ if !self.json => return self.output.headline(Color::Red, format_args!("{monitor}: unchecked")),
            _ => ("unchecked", Color::Red, ""),
        };
        if self.json {
            let doubts = Doubts { no_events: self.doubts.no_events || is_keyless, ..self.doubts };
            let provenance = &self.provenance.clone();
            return self.json(json::VerdictLine {
                monitor,
                verdict,
                evidence,
                requirements,
                doubts,
                provenance,
            });
        }
        let own = if self.doubts.no_events {
            Some("no monitor saw any event".to_owned())
        } else {
            evidence.and_then(shortfall)
        };
        match self
            .doubts
            .losses()
            .into_iter()
            .chain(own)
            .reduce(|first, second| format!("{first}, and {second}"))
        {
            Some(doubt) => {
                self.output.headline(Color::Yellow, format_args!("{monitor}: {verdict}{gloss}, but {doubt}"))
            }
            None => self.output.headline(color, format_args!("{monitor}: {verdict}{gloss}")),
        }
    }

    fn place(&mut self, origin: &Origin<'_>) -> Result<()> {
        let row = origin.row.map(|(trace, line)| format!("from {trace}:{line}"));
        let wall_time = origin.wall_time.as_ref().map(|time| format!("at {time} by the wall clock"));
        row.into_iter().chain(wall_time).try_for_each(|text| self.output.line(format_args!("  {text}")))
    }
}
