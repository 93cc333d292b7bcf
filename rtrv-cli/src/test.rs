//! `rtrv test`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use rtrv_compiler::test_case::{Expectation, Expected, TestCase};
use rtrv_core::{Instant, Table, Verdict};
use rtrv_trace::{CheckError, Checker, Event, Finding, Options};
use serde_json::json;

use crate::console::{Color, Output, counted};
use crate::failure::{Failure, Result};
use crate::spec::CompileOptions;

const AFTER_HELP: &str = r#"Example, with this in contract.rtrv:
  test "a late brake" {
      at 0ms: estop;
      at 25ms: brake;
      expect Stop: violation at 20ms + 1ns;
  }

  rtrv test contract.rtrv

Exit status: 0 if all tests pass, 1 if one fails, 2 for bad input or if there is no test."#;

/// Run the `test` blocks of specs
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Arguments {
    /// The specs
    #[arg(value_name = "SPEC", required = true)]
    specs: Vec<PathBuf>,
    /// Run only the tests with this text in their names
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    filter: String,
    /// Print one JSON line for each test
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: CompileOptions,
}

/// What came of a test's trace.
struct Outcome<'t> {
    names: Vec<&'t str>,
    verdicts: Vec<Verdict>,
    findings: Vec<Finding<'t>>,
}

impl<'t> Outcome<'t> {
    fn of(table: Table<'t>, test: &TestCase) -> std::result::Result<Self, CheckError> {
        let mut options = Options::default();
        (options.start, options.until) = (Some(Instant::ZERO), Some(test.until));
        let (mut checker, mut findings) = (Checker::new(table, options)?, Vec::new());
        for event in &test.events {
            findings.extend(
                checker.event(Event::new(event.time, &event.name, event.key).with_values(&event.values))?,
            );
        }
        let summary = checker.finish();
        findings.extend(summary.findings);
        let (names, verdicts) =
            summary.verdicts.into_iter().map(|(monitor, verdict)| (monitor.name(), verdict)).unzip();
        Ok(Self { names, verdicts, findings })
    }

    /// The monitors for which an expectation holds.
    fn meeting(&self, expectation: Expectation) -> Vec<usize> {
        let found =
            self.findings.iter().filter(|finding| expectation.time.is_none_or(|time| time == finding.time()));
        let with =
            |verdict| (0..self.verdicts.len()).filter(|&monitor| self.verdicts[monitor] == verdict).collect();
        let mut monitors: Vec<_> = match expectation.outcome {
            Expected::Ok => with(Verdict::Ok),
            Expected::Pending => with(Verdict::Pending),
            wanted => found
                .filter_map(|finding| match finding {
                    Finding::Violation { violation, .. } => {
                        (wanted == Expected::Violation).then(|| violation.monitor_index())
                    }
                    Finding::Warning { warning, .. } => {
                        (wanted == Expected::Warning).then(|| warning.monitor_index())
                    }
                })
                .collect(),
        };
        monitors.retain(|&monitor| expectation.monitor.is_none_or(|only| only == monitor));
        monitors
    }

    /// How it differs from what the test expects.
    fn faults(&self, test: &TestCase) -> Vec<String> {
        let is_general = |own: &&Expectation| own.monitor.is_none() && own.outcome == Expected::Ok;
        let (mut faults, mut is_accounted) = (Vec::new(), vec![false; self.verdicts.len()]);
        for &expectation in test.expectations.iter().filter(|own| !is_general(own)) {
            let meeting = self.meeting(expectation);
            if meeting.is_empty() {
                let what = ["ok", "pending", "a violation", "a warning"][expectation.outcome as usize];
                let whose = expectation
                    .monitor
                    .map(|monitor| format!(" for `{}`", self.names[monitor]))
                    .unwrap_or_default();
                let when = expectation.time.map(|time| format!(" at {time}")).unwrap_or_default();
                faults.push(format!("expected {what}{whose}{when}"));
            }
            let settled = meeting
                .into_iter()
                .chain(expectation.monitor)
                .filter(|_| expectation.outcome != Expected::Warning);
            settled.for_each(|monitor| is_accounted[monitor] = true);
        }
        // No violation passes unless it is expected.
        let wants_ok = test.expectations.iter().any(|own| is_general(&own));
        let others =
            self.names.iter().zip(&self.verdicts).zip(is_accounted).filter(|(_, is_accounted)| !is_accounted);
        for ((name, &verdict), _) in others {
            match verdict {
                Verdict::Violated => faults.push(format!("expected no violation for `{name}`")),
                _ if wants_ok && verdict != Verdict::Ok => faults.push(format!("expected ok for `{name}`")),
                _ => {}
            }
        }
        faults
    }

    /// Its findings, and the verdicts that those do not tell.
    fn lines(&self) -> Vec<String> {
        let findings = self.findings.iter().map(|finding| match finding {
            Finding::Violation { violation, .. } => violation.to_string(),
            Finding::Warning { warning, .. } => warning.to_string(),
        });
        let verdicts = self.names.iter().zip(&self.verdicts).filter_map(|(name, verdict)| match verdict {
            Verdict::Violated => None,
            Verdict::Ok => Some(format!("{name}: ok")),
            Verdict::Pending => Some(format!("{name}: pending")),
            _ => Some(format!("{name}: unchecked, since no event had a key")),
        });
        findings.chain(verdicts).collect()
    }
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode> {
    let (mut output, mut count, mut failed) = (Output::new(), 0_u64, 0_u64);
    for path in &arguments.specs {
        let compiled = arguments.options.with_tests(path)?;
        let table = compiled.table();
        for test in compiled.tests().iter().filter(|test| test.name.contains(&arguments.filter)) {
            let (name, (file, line)) = (&test.name, &test.place);
            let outcome = Outcome::of(table, test)
                .map_err(|error| Failure::at(format_args!("{file}:{line}"), error))?;
            let faults = outcome.faults(test);
            (count, failed) = (count + 1, failed + u64::from(!faults.is_empty()));
            if arguments.json {
                let passed = faults.is_empty();
                output.json(&json!({"test": name, "file": file, "line": line, "passed": passed, "faults": faults, "found": outcome.lines()}))?;
            } else if faults.is_empty() {
                output.headline(Color::Green, format_args!("ok: {name} ({file}:{line})"))?;
            } else {
                output.headline(Color::Red, format_args!("FAILED: {name} ({file}:{line})"))?;
                let found = outcome.lines().into_iter().map(|line| format!("found {line}"));
                faults.into_iter().chain(found).try_for_each(|line| output.line(format_args!("  {line}")))?;
            }
        }
    }
    if count == 0 {
        let which = if arguments.filter.is_empty() {
            "add a `test` block, as --help shows"
        } else {
            "no name has the text of --filter"
        };
        return Err(Failure::new(format_args!("nothing was tested: {which}")));
    }
    if !arguments.json {
        output.line(format_args!(
            "{}: {} passed, {failed} failed",
            counted(count, "test"),
            count - failed
        ))?;
    }
    Ok(ExitCode::from(u8::from(failed > 0)))
}
