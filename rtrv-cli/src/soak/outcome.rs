//! One run's result.

use std::collections::BTreeMap;
use std::path::Path;

use rtrv_core::Duration;
use rtrv_endurance::soak::judge::{FailureKind, Outcome};
use rtrv_endurance::soak::output_path;
use serde_json::{Value, json};

use super::times::rough;
use crate::console::{Color, Output, counted};
use crate::failure::Result;

pub(super) fn json(log: &Path, outcome: &Outcome) -> Value {
    let (header, failure) = (&outcome.header, outcome.failure.as_ref());
    json!({
        "result": "run",
        "log": log.to_string_lossy(),
        "build": header.build,
        "passed": outcome.passed(),
        "continuous_ns": outcome.continuous.as_nanos(),
        "length_ns": outcome.length.as_nanos(),
        "goal_ns": header.goal.map(Duration::as_nanos),
        "censored": failure.is_none(),
        "running": outcome.is_running,
        "failure": failure.map(|own| json!({"kind": own.kind, "time_ns": own.time.as_nanos(), "detail": own.detail})),
        "decline": outcome.decline.map(|own| json!({"onset_ns": own.onset.as_nanos(), "sign": own.sign})),
        "violations": outcome.violations,
        "least_slack_ns": outcome.least_slack.map(Duration::as_nanos),
        "doubts": outcome.doubts,
        "load_failures": outcome.load_failures.len(),
        "official": outcome.irregularities().is_empty(),
    })
}

/// How continuous operation ended.
pub(super) fn ending(outcome: &Outcome) -> String {
    let Some(failure) = &outcome.failure else {
        return match outcome.header.goal {
            _ if outcome.is_running => "still running",
            Some(goal) if outcome.continuous >= goal => "reached its goal",
            _ => "stopped while healthy",
        }
        .to_owned();
    };
    let time = rough(failure.time);
    match failure.kind {
        FailureKind::Violation => format!("first violation at {time}"),
        FailureKind::AppEnded => format!("{} at {time}", failure.detail),
        FailureKind::CutOff => format!("the log stops after its heartbeat at {time}, as in a crash"),
        FailureKind::Decline => format!("in decline until the end, at {}", rough(outcome.length)),
    }
}

pub(super) fn decline(outcome: &Outcome) -> Option<String> {
    let decline = outcome.decline?;
    let aside = if outcome.failure.is_some() { "" } else { "; under a cycle, so it is no failure" };
    Some(format!("decline from {}: {}{aside}", rough(decline.onset), decline.sign))
}

pub(super) fn describe(output: &mut Output, log: &Path, outcome: &Outcome) -> Result<()> {
    let (color, verdict) = match (outcome.passed(), &outcome.failure) {
        (true, _) => (Color::Green, "pass"),
        (false, Some(_)) => (Color::Red, "fail"),
        (false, None) if !outcome.doubts.is_empty() && !outcome.is_running => (Color::Red, "unproven"),
        (false, None) => (Color::Yellow, "unfinished"),
    };
    let goal = outcome.header.goal.map_or(String::new(), |goal| format!(", for a goal of {}", rough(goal)));
    output.headline(
        color,
        format_args!("{verdict}: {} of continuous operation{goal}", rough(outcome.continuous)),
    )?;

    let mut lines = vec![ending(outcome)];
    if let Some(failure) = outcome.failure.as_ref().filter(|failure| failure.kind == FailureKind::Violation) {
        lines.extend(failure.detail.lines().map(|line| format!("  {line}")));
    }
    lines.extend(decline(outcome));
    lines.extend(outcome.doubts.iter().cloned());
    let slack = outcome.least_slack.map_or(String::new(), |slack| format!(", least slack {}", rough(slack)));
    lines.push(format!("{} in {}{slack}", counted(outcome.violations, "violation"), rough(outcome.length)));
    let mut by_load = BTreeMap::new();
    outcome.load_failures.iter().for_each(|end| by_load.entry(&end.load).or_insert((end, 0u64)).1 += 1);
    lines.extend(by_load.into_values().map(|(first, count)| {
        let (count, time) = (counted(count, "failure"), rough(first.time));
        format!("the load `{}` had {count}; at {time} it {}", first.load, first.detail)
    }));
    let irregularities = outcome.irregularities();
    lines.extend(
        (!irregularities.is_empty()).then(|| format!("unofficial: {}", irregularities.join(", and "))),
    );
    lines.push(format!(
        "log: {}, with the programs' output in {}",
        log.display(),
        output_path(log).display()
    ));
    lines.iter().try_for_each(|line| output.line(format_args!("  {line}")))
}
