//! The page: a fixed frame, style and script, and the run as JSON.
//!
//! Users' text is only ever in the JSON, and the script only ever puts it in text nodes. Times and keys are
//! strings, since a JavaScript number is exact only up to 2^53.

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use rtrv_core::{MonitorTable, Verdict};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::findings::{Findings, Group};
use super::step::{Cause, Step};
use super::{Report, verdict_name};
use crate::Finding;

const BODY: &str = include_str!("page/body.html");
const STYLE: &str = include_str!("page/style.css");
const SCRIPT: &str = concat!(
    include_str!("page/text.js"),
    include_str!("page/timeline.js"),
    include_str!("page/controls.js"),
    include_str!("page/page.js"),
);

/// The most windows that one step has on the page.
const MOST_WINDOWS: usize = 24;

fn exact(number: impl ToString) -> Value {
    number.to_string().into()
}

/// What lets `source`, and nothing else, past the page's policy. Browsers hash it with its line ends as LF.
fn permit(source: &str) -> String {
    format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(source.replace("\r\n", "\n"))))
}

impl Report<'_, '_> {
    /// Writes one web page that needs no other file.
    pub fn write_html(&self, mut output: impl Write) -> io::Result<()> {
        let (script, style) = (permit(SCRIPT), permit(STYLE));
        // In JSON a `<` can only be inside a string, and without one nothing can end the element.
        let data = self.data().to_string().replace('<', "\\u003c");
        write!(
            output,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; script-src {script}; \
             style-src {style}; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>rtrv report</title>\n<style>{STYLE}</style>\n</head>\n<body>\n{BODY}\
             <script type=\"application/json\" id=\"data\">{data}</script>\n\
             <script type=\"module\">{SCRIPT}</script>\n</body>\n</html>\n"
        )
    }

    fn data(&self) -> Value {
        let (run, log) = (&self.run, &self.journal.log);
        let findings = log.violations.listed.iter().chain(&log.warnings.listed);
        json!({
            "spec": run.spec,
            "trace": run.trace,
            "start": exact(run.span.0.as_nanos()),
            "end": exact(run.span.1.as_nanos()),
            "origin": exact(log.origin.unwrap_or(run.span.0.as_nanos())),
            "eventCount": run.events,
            "stepCount": log.steps,
            "notes": run.notes,
            "events": log.events,
            "monitors": Value::from_iter(run.verdicts.iter().map(|&(own, verdict)| self.monitor(own, verdict))),
            "findings": Value::from_iter(findings.map(finding)),
            "groups": Value::from_iter(groups(&log.violations).chain(groups(&log.warnings))),
            "steps": Value::from_iter(log.context.steps().iter().map(|step| self.step(step))),
        })
    }

    fn monitor(&self, monitor: MonitorTable<'_>, verdict: Verdict) -> Value {
        let tally = &self.journal.log.tallies[monitor.index()];
        let total = tally.total();
        let closest = tally.closest.map(
            |own| json!({"slack": exact(own.slack), "time": exact(own.time), "key": own.key.map(exact)}),
        );
        let histogram =
            tally.histogram().map(|(from, until, count)| json!([exact(from), exact(until), count]));
        json!({
            "name": monitor.name(),
            "verdict": verdict_name(verdict),
            "events": total.events,
            "violations": total.violations,
            "warnings": total.warnings,
            "binWidth": exact(1u64 << tally.bin_bits),
            "bins": Value::from_iter(tally.bins.iter().map(|bin| [bin.events, bin.violations, bin.warnings])),
            "closest": closest,
            "slack": Value::from_iter(histogram),
        })
    }

    fn step(&self, step: &Step) -> Value {
        let log = &self.journal.log;
        let program = &log.programs[step.monitor];
        let event = if let Cause::Event(event, _) = step.cause { Some(event) } else { None };
        // The step's own event goes first, so that the limit never cuts its windows.
        let others = (0..log.events.len() as u16).filter(|&other| Some(other) != event);
        let seen = event.into_iter().chain(others).filter(|&event| program.table.sees(event));
        let windows = seen.flat_map(|event| {
            step.windows(program, event).map(move |window| {
                json!([event, exact(window.from.as_nanos()), window.until.map(|end| exact(end.as_nanos()))])
            })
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
        })
    }
}

fn finding(finding: &Finding<'_>) -> Value {
    let ((monitor, key), (explanation, line)) = (finding.instance(), finding.explanation());
    let (index, state, values) = match finding {
        Finding::Violation { violation, index } => {
            let clocks = violation.clocks().map(|(name, value)| format!("{name} = {value}"));
            let variables = Some(violation.variables().to_owned()).filter(|text| !text.is_empty());
            (index, violation.state(), clocks.chain(variables).collect())
        }
        Finding::Warning { index, .. } => (index, "", Vec::new()),
    };
    json!({
        "monitor": monitor,
        "key": key.map(exact),
        "kind": finding.likeness().1,
        "time": exact(finding.time().as_nanos()),
        "index": index,
        "state": state,
        "values": values,
        "explanation": explanation,
        "place": line.to_string(),
        "source": line.text,
    })
}

fn groups(findings: &Findings<'_>) -> impl Iterator<Item = Value> {
    let group = |group: &Group<'_>| json!({"first": finding(&group.first), "last": exact(group.last_time), "count": group.count});
    findings.groups.values().map(group)
}
