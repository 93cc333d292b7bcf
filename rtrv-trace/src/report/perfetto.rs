//! Streams a run as Chrome trace events: a process for each monitor, and a thread for each key.
//!
//! Viewers read times as doubles, so `ts` counts from the run's origin, and `time_ns` holds the instant as text.

use std::fmt::{self, Display};
use std::io::{self, BufWriter, Write};

use rtrv_core::Instant;
use rtrv_core::internal::Program;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::step::{Cause, Mode, Step};
use super::{Ending, Provenance, monitors, verdict_name, wall_time};
use crate::{Finding, Notation};

const MOST_STEPS: u64 = 500_000;
const MOST_KEYS: usize = 10_000;
/// This many violations are written, and this many warnings, wherever in the run they are.
const MOST_FINDINGS: u64 = 50_000;
/// A monitor's own track. It also has the findings of keys that got none.
const OWN_TRACK: usize = 0;

/// Nanoseconds, printed as exact microseconds.
struct Micros(u64);

impl Display for Micros {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0 / 1_000, self.0 % 1_000)
    }
}

#[derive(Clone, Copy, Default)]
struct Quota {
    written: u64,
    left_out: u64,
}

impl Quota {
    fn admit(&mut self, limit: u64) -> bool {
        let fits = self.written < limit;
        *(if fits { &mut self.written } else { &mut self.left_out }) += 1;
        fits
    }
}

/// A monitor's position, and a track of that monitor.
type Track = (usize, usize);

pub(super) struct Perfetto {
    output: BufWriter<Box<dyn Write + Send>>,
    /// The first failure, after which nothing is written.
    status: io::Result<()>,
    separator: &'static str,
    tracks: FxHashMap<(usize, u64), usize>,
    steps: Quota,
    violations: Quota,
    warnings: Quota,
    notation: Notation,
}

impl Perfetto {
    pub(super) fn new(output: Box<dyn Write + Send>, notation: Notation) -> Self {
        let (mut output, quota) = (BufWriter::new(output), Quota::default());
        let status = output.write_all(br#"{"displayTimeUnit":"ns","traceEvents":["#);
        let (separator, tracks) = ("", FxHashMap::default());
        Self { output, status, separator, tracks, steps: quota, violations: quota, warnings: quota, notation }
    }

    pub(super) fn step(&mut self, step: &Step, program: &Program<'_>, events: &[&str], origin: u64) {
        let track = (self.steps.written < MOST_STEPS).then(|| self.track(step.monitor, step.key)).flatten();
        let Some(track) = track else {
            self.steps.left_out += 1;
            return;
        };
        self.steps.written += 1;
        if step.mode != Mode::Stopped {
            let (start, length) = (Micros(step.from - origin), Micros(step.time - step.from));
            let arguments = exact([("time_ns", Some(step.from)), ("deadline_ns", step.deadline(program))]);
            let fields = format!(r#""ph":"X","cat":"state","ts":{start},"dur":{length}"#);
            self.write(track, &step.state(program), format_args!("{fields}"), &arguments);
        }
        let mut arguments = exact([("time_ns", Some(step.time)), ("slack_ns", step.slack)]);
        let (category, name) = match step.cause {
            Cause::Deadline | Cause::End => return,
            Cause::Event(event, _) => {
                arguments["outcome"] = step.cause.name().into();
                ("event", events.get(usize::from(event)).copied().unwrap_or_default())
            }
            other => ("step", other.name()),
        };
        self.instant(track, category, name, step.time - origin, &arguments);
    }

    pub(super) fn finding(&mut self, finding: &Finding<'_>, origin: u64) {
        let (quota, category) = match finding {
            Finding::Violation { .. } => (&mut self.violations, "violation"),
            Finding::Warning { .. } => (&mut self.warnings, "warning"),
        };
        if !quota.admit(MOST_FINDINGS) {
            return;
        }
        let ((monitor, key), time) = (finding.instance(), finding.time().as_nanos());
        let (message, line) = finding.message();
        let mut arguments = exact([("time_ns", Some(time)), ("key", key)]);
        arguments["kind"] = finding.likeness().1.into();
        arguments["message"] = message.into();
        arguments["explanation"] = finding.explanation().into();
        arguments["line"] = format!("{line}: {}", line.text).into();
        let track = self.track(monitor, key).unwrap_or((monitor, OWN_TRACK));
        self.instant(track, category, category, time - origin, &arguments);
    }

    pub(super) fn finish(mut self, run: &Ending, provenance: &Provenance<'_>, origin: u64) -> io::Result<()> {
        let left_out = json!({
            "steps": self.steps.left_out,
            "violations": self.violations.left_out,
            "warnings": self.warnings.left_out,
        });
        let end = run.span.1.as_nanos().saturating_sub(origin);
        let monitors = monitors(provenance.table);
        for judgement in &run.judgements {
            let (monitor, verdict) = (monitors[judgement.monitor], judgement.verdict);
            let track = (monitor.index(), OWN_TRACK);
            self.name(track, "process_name", monitor.name());
            self.name(track, "thread_name", monitor.name());
            let arguments = json!({"evidence": judgement.evidence, "requirements": Value::from_iter(monitor.requirements()), "notes": run.notes, "left_out_of_file": left_out});
            self.instant(track, "verdict", &format!("verdict: {}", verdict_name(verdict)), end, &arguments);
        }
        let about = json!({
            "spec": provenance.spec.name,
            "trace": run.trace.name,
            "trace_sha256": run.trace.sha256,
            "provenance": provenance.json(),
            "origin_wall_time": run.epoch.and_then(|epoch| wall_time(Instant::from_nanos(origin), epoch)),
            "origin_ns": origin.to_string(),
            "notes": run.notes,
            "left_out": left_out,
        });
        self.status?;
        writeln!(self.output, "\n],\"otherData\":{about}}}")?;
        self.output.flush()
    }

    fn track(&mut self, monitor: usize, key: Option<u64>) -> Option<Track> {
        let Some(key) = key else { return Some((monitor, OWN_TRACK)) };
        if let Some(&known) = self.tracks.get(&(monitor, key)) {
            return Some((monitor, known));
        }
        let new = Some(self.tracks.len() + 1).filter(|&count| count <= MOST_KEYS)?;
        self.tracks.insert((monitor, key), new);
        let key = self.notation.key(key).unwrap_or_else(|| key.to_string());
        self.name((monitor, new), "thread_name", &format!("key {key}"));
        Some((monitor, new))
    }

    fn name(&mut self, track: Track, what: &str, name: &str) {
        self.write(track, what, format_args!(r#""ph":"M""#), &json!({"name": name}));
    }

    fn instant(&mut self, track: Track, category: &str, name: &str, offset: u64, arguments: &Value) {
        let time = Micros(offset);
        self.write(
            track,
            name,
            format_args!(r#""ph":"i","s":"t","cat":"{category}","ts":{time}"#),
            arguments,
        );
    }

    fn write(&mut self, (monitor, track): Track, name: &str, fields: fmt::Arguments<'_>, arguments: &Value) {
        if self.status.is_err() {
            return;
        }
        // Viewers take thread numbers to be unique over all processes, and 0 to be the idle task.
        let process = monitor + 1;
        let thread = if track == OWN_TRACK { process } else { usize::from(u16::MAX) + 1 + track };
        let (separator, name) = (std::mem::replace(&mut self.separator, ","), Value::from(name));
        self.status = write!(
            self.output,
            "{separator}\n{{\"name\":{name},{fields},\"pid\":{process},\"tid\":{thread},\"args\":{arguments}}}"
        );
    }
}

/// An object of the numbers that are there, each as text.
fn exact<const N: usize>(numbers: [(&str, Option<u64>); N]) -> Value {
    numbers.into_iter().filter_map(|(name, number)| Some((name, number?.to_string()))).collect()
}
