//! `--judge`: several runs, by build.

use std::path::{Path, PathBuf};

use rtrv_core::Duration;
use rtrv_endurance::soak::judge::{self, Build, Outcome, Release};
use rtrv_endurance::soak::log::{self, Log};
use serde_json::{Value, json};

use super::outcome;
use super::times::rough;
use crate::console::{self, Color, Output, counted};
use crate::failure::{Failure, Result};

/// Whether the latest build has shown the goal, if there is one.
pub(super) fn judge(paths: &[PathBuf], goal: Option<Duration>, json: bool) -> Result<bool> {
    let runs = paths.iter().map(|path| read(path)).collect::<Result<Vec<_>>>()?;
    judge::check_comparable(&runs).map_err(|(one, other, cause)| {
        Failure::new(format_args!("{} and {} {cause}", paths[one].display(), paths[other].display()))
    })?;
    let (builds, mut output) = (judge::builds(&runs), Output::new());
    for (path, run) in paths.iter().zip(&runs) {
        if json { output.json(&outcome::json(path, run)) } else { output.line(run_line(path, run)) }?;
    }
    for build in &builds {
        if json { output.json(&build_json(build)) } else { describe(&mut output, build) }?;
    }
    let Some((goal, latest)) = goal.zip(builds.last()) else { return Ok(true) };
    let (bound, release) = (latest.mttf().lower_bound, Release::of(&builds, goal));
    let passed = bound >= goal;
    if json {
        output.json(&json!({
            "result": "verdict",
            "build": latest.name,
            "goal_ns": goal.as_nanos(),
            "passed": passed,
            "release": release.is_met(),
            "hours_rise": release.hours_rise,
            "runs_at_goal": release.reached,
            "configurations": release.configurations,
            "runs_short": release.fell_short,
        }))?;
    } else {
        output.line("")?;
        output.line(release_line(&release))?;
        let (color, verdict, relation) =
            if passed { (Color::Green, "pass", "meets") } else { (Color::Red, "fail", "is below") };
        let (bound, goal) = (rough(bound), rough(goal));
        output.headline(
            color,
            format_args!("{verdict}: the MTTF's lower bound, {bound}, {relation} the goal of {goal}"),
        )?;
    }
    Ok(passed)
}

fn read(path: &Path) -> Result<Outcome> {
    // Asked first: a run that ends meanwhile has its end in the log. A pipe cannot be opened twice.
    let is_running = path.is_file() && log::is_being_written(path);
    let log = Log::open(path).map_err(|cause| Failure::at(path.display(), cause))?;
    if log.is_torn {
        console::note(format_args!("{}: the last line is unfinished, and is left out", path.display()));
    }
    Ok(Outcome::of(&log, is_running))
}

fn run_line(path: &Path, run: &Outcome) -> String {
    let asides = [
        outcome::decline(run),
        (!run.load_failures.is_empty()).then(|| counted(run.load_failures.len() as u64, "load failure")),
        (!run.irregularities().is_empty()).then(|| "unofficial".to_owned()),
    ];
    let asides: String = asides.into_iter().flatten().map(|aside| format!("; {aside}")).collect();
    format!("{}: {}, {}{asides}", path.display(), rough(run.continuous), outcome::ending(run))
}

fn build_json(build: &Build<'_>) -> Value {
    let point = |(time, survival): (Duration, f64)| json!({"time_ns": time.as_nanos(), "survival": survival});
    let mttf = build.mttf();
    json!({
        "result": "build",
        "build": build.name,
        "runs": build.runs.len(),
        "failures": mttf.failures,
        "total_ns": mttf.total.as_nanos(),
        "mttf_ns": mttf.estimate.map(Duration::as_nanos),
        "lower_bound_ns": mttf.lower_bound.as_nanos(),
        "interval_ns": mttf.interval.map(|(low, high)| [low, high].map(Duration::as_nanos)),
        "kaplan_meier": judge::kaplan_meier(&build.lifetimes()).into_iter().map(point).collect::<Value>(),
    })
}

fn describe(output: &mut Output, build: &Build<'_>) -> Result<()> {
    let mttf = build.mttf();
    let name = build.name.map_or("unnamed build".to_owned(), |name| format!("build {name}"));
    let (runs, failures) = (counted(build.runs.len() as u64, "run"), counted(mttf.failures, "failure"));
    output.line("")?;
    output.line(format_args!("{name}: {runs}, {failures} in {}", rough(mttf.total)))?;
    let estimate = mttf.estimate.map_or(String::new(), |estimate| format!("{}, and ", rough(estimate)));
    let bound = rough(mttf.lower_bound);
    output.line(format_args!(
        "  MTTF {estimate}at least {bound} with 95% confidence, if the failure rate is constant"
    ))?;
    if let Some((low, high)) = mttf.interval {
        output.line(format_args!("  95% interval: {} to {}", rough(low), rough(high)))?;
    }
    let curve = judge::kaplan_meier(&build.lifetimes());
    let points: Vec<_> =
        curve.iter().map(|&(time, share)| format!("{:.0}% at {}", share * 100.0, rough(time))).collect();
    if !points.is_empty() {
        output.line(format_args!("  surviving, by Kaplan-Meier: {}", points.join(", ")))?;
    }
    Ok(())
}

fn release_line(release: &Release) -> String {
    format!(
        "release rule {}: {} reached the goal, on {}; {} failed sooner{}",
        if release.is_met() { "met" } else { "not met" },
        counted(release.reached as u64, "run"),
        counted(release.configurations as u64, "hardware configuration"),
        release.fell_short,
        if release.hours_rise { "" } else { "; hours fell from one build to the next" },
    )
}
