//! One run as the page's script reads it. `page/text.js` has the types.
//!
//! Times and keys are strings, since a JavaScript number is exact only up to 2^53.

use std::collections::BTreeMap;

use rtrv_core::internal::Program;
use rtrv_core::{Instant, Value as Field};
use serde_json::{Value, json};

use super::findings::{Group, Listed};
use super::journal::Log;
use super::step::{Cause, Mode, Step};
use super::{Ending, Judgement, Wording, shortfall, verdict_name, wall_time};
use crate::Finding;

/// The most windows that one step has on the page.
const MOST_WINDOWS: usize = 24;
/// The most values that are plotted for one monitor, and the most limits of one.
const MOST_PLOTS: usize = 6;
const HISTOGRAM_BARS: i128 = 40;

fn exact(number: impl ToString) -> Value {
    number.to_string().into()
}

/// Where it is drawn, and its text.
fn point(value: Field) -> Value {
    let height = match value {
        Field::Bool(value) => f64::from(value),
        Field::Int(value) | Field::Time(value) => value as f64,
        Field::Float(value) => value,
        _ => return Value::Null,
    };
    if height.is_finite() { json!([height, value.to_string()]) } else { Value::Null }
}

struct Page<'a, 't> {
    log: &'a Log<'t>,
    run: &'a Ending,
    /// Some of the trace's lines.
    quotes: BTreeMap<u64, String>,
}

pub(super) fn of_run(log: &Log<'_>, run: &Ending, quote: impl FnOnce(&mut BTreeMap<u64, String>)) -> Value {
    let listed = [log.violations.listed(), log.warnings.listed()].concat();
    let mut quotes =
        listed.iter().flat_map(|own| own.lines).flatten().map(|line| (line, String::new())).collect();
    quote(&mut quotes);
    let (page, steps) =
        (Page { log, run, quotes }, log.context.steps(listed.iter().flat_map(|own| &own.trail)));
    let keys = steps.iter().filter_map(|step| Some((step.key?, log.notation.key(step.key?)?)));
    let keys =
        keys.chain(listed.iter().filter_map(|own| own.finding.instance().1.zip(own.wording.key.clone())));
    let group = |group: &Group<'_>| json!({"first": page.finding(&group.first), "last": exact(group.last_time), "count": group.count});
    let mut monitors = vec![Value::Null; log.programs.len()];
    run.judgements.iter().for_each(|own| monitors[own.monitor] = page.monitor(own));
    json!({
        "trace": run.trace.name,
        "sha256": run.trace.sha256,
        "start": exact(run.span.0.as_nanos()),
        "end": exact(run.span.1.as_nanos()),
        "startText": page.time(run.span.0),
        "endText": page.time(run.span.1),
        "origin": exact(log.origin.unwrap_or(run.span.0.as_nanos())),
        "eventCount": run.events,
        "stepCount": log.steps,
        "notes": run.notes,
        "events": log.events,
        "keys": Value::from_iter(keys.map(|(key, text)| (key.to_string(), text))),
        "monitors": monitors,
        "findings": Value::from_iter(listed.iter().map(|own| page.finding(own))),
        "groups": Value::from_iter(log.violations.groups.values().chain(log.warnings.groups.values()).map(group)),
        "steps": Value::from_iter(steps.iter().map(|step| page.step(step))),
    })
}

fn plots(program: &Program<'_>) -> Value {
    let plot = |(name, limits)| {
        let mut known = Vec::new();
        for limit in Iterator::map(limits, point) {
            known.extend(
                (!limit.is_null() && !known.contains(&limit) && known.len() < MOST_PLOTS).then_some(limit),
            );
        }
        json!({"name": name, "limits": known})
    };
    program.limits().take(MOST_PLOTS).map(plot).collect()
}

impl Page<'_, '_> {
    fn time(&self, time: Instant) -> Option<String> {
        self.log.notation.time(time).or_else(|| wall_time(time, self.run.epoch?))
    }

    fn monitor(&self, Judgement { monitor, verdict, evidence }: &Judgement) -> Value {
        let (tally, program) = (&self.log.tallies[*monitor], &self.log.programs[*monitor]);
        let worst = self
            .log
            .violations
            .worst_of(*monitor)
            .map(|own| (own.finding.time().as_nanos(), own.finding.instance().1));
        let met = tally.closest.map(|own| (own.time, own.key)).filter(|_| evidence.worst_slack_ns >= Some(0));
        let closest = worst.or(met).map(|(time, key)| json!({"time": exact(time), "key": key.map(exact)}));
        let bars = evidence.slack.histogram(HISTOGRAM_BARS).into_iter();
        let total = tally.total();
        json!({
            "name": program.table.name(),
            "verdict": verdict_name(*verdict),
            "shortfall": shortfall(evidence).filter(|_| evidence.violations == 0),
            "isVacuous": evidence.is_vacuous(),
            "events": total.events,
            "violations": total.violations,
            "warnings": total.warnings,
            "unjudged": total.unjudged,
            "latchedAt": tally.latched_at.map(exact),
            "triggered": evidence.triggered,
            "open": evidence.open,
            "binWidth": exact(1u64 << tally.bin_bits),
            "bins": Value::from_iter(tally.bins.iter().map(|bin| [bin.events, bin.violations, bin.warnings, bin.unjudged])),
            "closest": closest,
            "worst": evidence.worst_slack_ns.map(exact),
            "p99": evidence.slack_p99_ns.map(exact),
            "p50": evidence.slack_p50_ns.map(exact),
            "slack": Value::from_iter(bars.map(|(from, until, count)| json!([exact(from), exact(until), count]))),
            "plots": plots(program),
        })
    }

    fn step(&self, step: &Step) -> Value {
        let program = &self.log.programs[step.monitor];
        let event = if let Cause::Event(event, _) = step.cause { Some(event) } else { None };
        // The step's own event goes first, so that the limit never cuts its windows.
        let others = (0..self.log.events.len() as u16).filter(|&other| Some(other) != event);
        let seen = event.into_iter().chain(others).filter(|&event| program.table.sees(event));
        let windows = seen.flat_map(|event| {
            step.windows(program, event).map(move |window| {
                json!([event, exact(window.from.as_nanos()), window.until.map(|end| exact(end.as_nanos()))])
            })
        });
        let mut copy = program.instance(step.words.to_vec());
        let values = copy.shown(Instant::from_nanos(step.from)).take(if step.mode == Mode::Stopped {
            0
        } else {
            MOST_PLOTS
        });
        json!({
            "monitor": step.monitor,
            "key": step.key.map(exact),
            "from": exact(step.from),
            "time": exact(step.time),
            "mode": step.mode.name(),
            "state": step.state(program),
            "deadline": step.deadline(program).map(exact),
            "cause": step.cause.name(),
            "event": event,
            "slack": step.slack.map(exact),
            "windows": Value::from_iter(windows.take(MOST_WINDOWS)),
            "values": Value::from_iter(values.map(point)),
        })
    }

    fn finding(&self, Listed { finding, lines, .. }: &Listed<'_>) -> Value {
        let ((monitor, key), (message, line)) = (finding.instance(), finding.message());
        let (index, state, values, aftermath) = match finding {
            Finding::Violation { violation, index, sequel, .. } => {
                let clocks = violation.clocks().map(|(name, value)| format!("{name} = {value}"));
                let variables = Some(violation.variables().to_owned()).filter(|text| !text.is_empty());
                (index, violation.state(), clocks.chain(variables).collect(), Wording::aftermath(*sequel))
            }
            Finding::Warning { index, .. } => (index, "", Vec::new(), None),
        };
        let [line_of_event, line_before] =
            lines.map(|line| line.map(|line| json!([line, self.quotes.get(&line)])));
        json!({
            "monitor": monitor,
            "key": key.map(exact),
            "kind": finding.likeness().1,
            "time": exact(finding.time().as_nanos()),
            "timeText": self.time(finding.time()),
            "index": index,
            "state": state,
            "values": values,
            "message": message,
            "explanation": finding.explanation(),
            "aftermath": aftermath,
            "missedBy": finding.missed_by().map(|by| exact(by.as_nanos())),
            "place": line.to_string(),
            "source": line.text,
            "line": line_of_event,
            "lineBefore": line_before,
        })
    }
}
