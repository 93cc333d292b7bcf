//! `rtrv doctor`.

use std::process::ExitCode;

use clap::Args;
use rtrv_host::doctor::{self, Finding, Report, Status};
use serde_json::{Value, json};

use crate::console::{self, Color, Output, counted};
use crate::failure::Result;

/// Check whether this host is fit for real-time monitoring; it changes nothing
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Arguments {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

const AFTER_HELP: &str = "\
Example:
  rtrv doctor

Run it as the application's user, and in its container. The exit status is 0 whatever it finds.";

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode> {
    console::progress("measuring the wake-up delay");
    let report = doctor::examine();
    console::end_progress();
    match arguments.json {
        true => Output::new().json(&to_json(&report))?,
        false => print(&report, &mut Output::new())?,
    }
    Ok(ExitCode::SUCCESS)
}

fn label(status: Status) -> (&'static str, Color) {
    match status {
        Status::Ok => ("ok", Color::Green),
        Status::Warning => ("warning", Color::Yellow),
        Status::Unknown => ("unknown", Color::Cyan),
    }
}

fn count(report: &Report, status: Status) -> u64 {
    report.findings.iter().filter(|finding| finding.status == status).count() as u64
}

fn print(report: &Report, output: &mut Output) -> Result<()> {
    for Finding { check, status, found, remedy, .. } in &report.findings {
        let (word, color) = label(*status);
        output.headline(color, format_args!("{word:<9}{check}: {found}"))?;
        if let Some(remedy) = remedy {
            output.line(format_args!("{:<11}remedy: {remedy}", ""))?;
        }
    }
    let [fine, warnings, unknown] =
        [Status::Ok, Status::Warning, Status::Unknown].map(|status| count(report, status));
    output.line("")?;
    output.line(format_args!("{fine} ok, {}, {unknown} unknown", counted(warnings, "warning")))
}

fn to_json(report: &Report) -> Value {
    let checks = report.findings.iter().map(|Finding { check, status, found, remedy, .. }| {
        json!({ "check": check, "status": label(*status).0, "found": found, "remedy": remedy })
    });
    let wake_up = report.wake_up.map(|delays| {
        let [median, p99, max] = [delays.median, delays.p99, delays.max].map(|delay| delay.as_nanos() as u64);
        json!({ "samples": delays.samples, "median_ns": median, "p99_ns": p99, "max_ns": max })
    });
    json!({
        "checks": checks.collect::<Value>(),
        "warnings": count(report, Status::Warning),
        "unknown": count(report, Status::Unknown),
        "wake_up": wake_up,
    })
}
