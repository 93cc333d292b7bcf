//! The result of a search, as text or JSON.

use rtrv_search::{Algorithm, Goal, Report, TakenEdge, TimedStep, Trail, Verdict};
use serde_json::{Map, Value, json};

use super::budget::flag;
use super::trace::Writer;
use crate::console::{Color, Output, counted};
use crate::failure::Result;

pub(super) struct Printer<'a> {
    pub model: &'a str,
    pub goal: &'a Goal,
    pub report: &'a Report,
    pub writer: Writer,
}

impl Printer<'_> {
    /// The kind of goal, and the names in it.
    fn goal(&self) -> (&'static str, &[String]) {
        match self.goal {
            Goal::Reach(names) => ("reach", names),
            Goal::Timelock => ("timelock", &[]),
            _ => ("deadlock", &[]),
        }
    }

    pub(super) fn text(&self, output: &mut Output) -> Result<()> {
        let (model, states) = (self.model, counted(self.report.expansions, "state"));
        let goal = match self.goal() {
            (kind, []) => kind.to_owned(),
            (_, names) => format!("trail to {}", names.join(" and ")),
        };
        let algorithm = self.report.algorithm.map_or("", Algorithm::name);
        match &self.report.verdict {
            Verdict::Found(trail) => {
                let (end, steps) =
                    (self.writer.time(trail.end.as_nanos()), counted(trail.steps.len() as u64, "step"));
                let how = format!("found by {algorithm}, which expanded {states}");
                output.headline(
                    Color::Red,
                    format_args!("# {model}: {goal} at {end}, after {steps} ({how})"),
                )?;
                self.trail(trail, output)
            }
            &Verdict::NoneExists { zones, in_whole_nanoseconds } => {
                let scope = if in_whole_nanoseconds { " in whole nanoseconds" } else { "" };
                let how =
                    format!("{algorithm} saw every reachable state, and stored {}", counted(zones, "zone"));
                output.headline(Color::Green, format_args!("{model}: no {goal} exists{scope} ({how})"))
            }
            Verdict::NoneFound(limit) => {
                let (scope, remedy) = match limit {
                    Some(limit) => (" within the budget", format!("raise {}", flag(*limit))),
                    None => ("", "nothing was left to try: choose another --algorithm".to_owned()),
                };
                let how = format!("{states} expanded; {remedy}");
                output.headline(
                    Color::Yellow,
                    format_args!("{model}: no {goal} found{scope}, but there may be one ({how})"),
                )
            }
        }
    }

    /// All but the rows are comments, so that the output is a trace.
    fn trail(&self, trail: &Trail, output: &mut Output) -> Result<()> {
        let writer = self.writer;
        writer.rows(trail).try_for_each(|row| output.line(row))?;
        let locations = trail.locations.iter().map(|(process, location)| writer.location(process, location));
        let variables = trail.variables.iter().map(|(name, value)| format!("{name}={value}"));
        let clocks =
            trail.clocks.iter().map(|(name, value)| format!("{name}={}", writer.time(value.as_nanos())));
        output.line(format_args!(
            "# Ends in {}",
            locations.chain(variables).chain(clocks).collect::<Vec<_>>().join(" ")
        ))?;
        output.line(format_args!("# To check this trace, add {}", writer.check_options(trail)))
    }

    pub(super) fn json(&self, seed: u64) -> Value {
        let (kind, names) = self.goal();
        let (verdict, details) = match &self.report.verdict {
            Verdict::Found(trail) => ("found", trail_json(trail)),
            Verdict::NoneExists { zones, in_whole_nanoseconds } => {
                ("none_exists", json!({"zones": zones, "in_whole_nanoseconds": in_whole_nanoseconds}))
            }
            Verdict::NoneFound(limit) => ("none_found", json!({"limit": limit.map(flag)})),
        };
        let summary = json!({
            "model": self.model,
            "goal": kind,
            "names": (!names.is_empty()).then_some(names),
            "verdict": verdict,
            "algorithm": self.report.algorithm.map(Algorithm::name),
            "seed": seed,
            "expansions": self.report.expansions,
            "model_unit_ns": self.writer.unit,
        });
        let fields =
            [summary, details].into_iter().filter_map(|part| serde_json::from_value::<Map<_, _>>(part).ok());
        fields.flatten().filter(|(_, value)| !value.is_null()).collect()
    }
}

fn trail_json(trail: &Trail) -> Value {
    let edge = |edge: &TakenEdge| json!({"process": edge.process, "from": edge.from, "to": edge.to});
    let step = |step: &TimedStep| json!({"time_ns": step.time.as_nanos(), "event": step.event, "edges": step.edges.iter().map(edge).collect::<Value>()});
    json!({
        "steps": trail.steps.iter().map(step).collect::<Value>(),
        "end_ns": trail.end.as_nanos(),
        "locations": trail.locations.iter().cloned().collect::<Value>(),
        "variables": trail.variables.iter().cloned().collect::<Value>(),
        "clocks_ns": trail.clocks.iter().map(|(name, value)| (name, value.as_nanos())).collect::<Value>(),
    })
}
