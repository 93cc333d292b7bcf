//! A recording from the heartbeats of a soak log.

use std::collections::BTreeMap;

use rtrv_core::Instant;

use super::memory_series;
use crate::aging::stats::median;
use crate::aging::{Recording, Role, Series, Unit, rounded_time};
use crate::soak::loads::PROCESS_NAME;
use crate::soak::log::{APP, Log};

/// The least loss of slack over a run that matters, as a share of its median: the paper's tolerated rise.
const LEAST_LOSS: f64 = 0.01;

fn slack(log: &Log, notes: &mut Vec<String>) -> Vec<Series> {
    let mut monitors = BTreeMap::<&str, Vec<_>>::new();
    for beat in log.heartbeats() {
        for monitor in &beat.monitors {
            let sample =
                monitor.least_slack.map(|slack| (Instant::ZERO + beat.time, slack.as_nanos() as f64));
            monitors.entry(&monitor.monitor).or_default().extend(sample);
        }
    }
    let mut series = Vec::new();
    for (name, samples) in monitors {
        let misses =
            log.violations().filter(|violation| violation.monitor == name && violation.kind != "capacity");
        let (late, others): (Vec<_>, Vec<_>) = misses.partition(|violation| violation.kind == "deadline");
        if let Some(other) = others.first() {
            notes.push(format!("`{name}` rejected an event at {}", rounded_time(other.time.as_nanos())));
        }
        let first_miss = late.iter().map(|miss| Instant::ZERO + miss.time).min();
        if samples.is_empty() && first_miss.is_none() {
            notes.push(format!("`{name}` recorded no slack: none of its events met a deadline"));
            continue;
        }
        series.push(Series {
            name: format!("{name} slack"),
            subject: Some(name.to_owned()),
            role: Role::Slack,
            unit: Unit::Nanoseconds,
            least_change: LEAST_LOSS * median(samples.iter().map(|sample| sample.1)),
            samples,
            first_miss,
            ..Series::default()
        });
    }
    series
}

fn memory(log: &Log, notes: &mut Vec<String>) -> Vec<Series> {
    let mut processes = BTreeMap::<_, (&str, Vec<_>)>::new();
    for beat in log.heartbeats() {
        for process in
            beat.processes.iter().filter(|process| process.name.as_bytes() != PROCESS_NAME.to_bytes())
        {
            let (name, samples) =
                processes.entry((process.owner != APP, &process.owner, process.pid)).or_default();
            *name = &process.name;
            samples
                .push((Instant::ZERO + beat.time, process.resident_bytes as f64 + process.swap_bytes as f64));
        }
    }
    let (beats, mut brief, mut series) = (log.heartbeats().count(), 0, Vec::new());
    for ((is_load, owner, pid), (name, samples)) in processes {
        // A load that comes and goes gives its memory back.
        if 10 * samples.len() < beats * if is_load { 9 } else { 1 } {
            brief += usize::from(!is_load);
            continue;
        }
        let of = if is_load { format!(" of load {owner}") } else { String::new() };
        let subject = Some(format!("{name} memory{of}"));
        series.push(Series {
            samples,
            is_load,
            subject,
            ..memory_series(format!("{name}[{pid}] memory{of}"))
        });
    }
    if brief > 0 {
        notes.push(format!("processes skipped for living less than a tenth of the run: {brief}"));
    }
    series
}

impl Recording {
    /// Each monitor's least slack, and each lasting process's resident and swapped memory, built-in loads aside.
    pub fn from_log(log: &Log) -> Self {
        let mut notes =
            Vec::from_iter(log.is_torn.then(|| "the log's unfinished last line was skipped".to_owned()));
        let has_timetable = log.heartbeats().zip(log.heartbeats().skip(1)).any(|(a, b)| a.loads != b.loads);
        let length = log.heartbeats().last().map_or(0, |beat| beat.time.as_nanos());
        if has_timetable && length / 2 < log.header.cycle.as_nanos() {
            notes
                .push("the run is shorter than two cycles of its loads, so a trend may be theirs".to_owned());
        }
        let mut series = slack(log, &mut notes);
        series.extend(memory(log, &mut notes));
        let free =
            log.heartbeats().filter_map(|beat| Some((Instant::ZERO + beat.time, beat.free_bytes()? as f64)));
        let mut free: Vec<_> = free.collect();
        // Only an edited log is out of order, but the statistics must never see one.
        for samples in series.iter_mut().map(|series| &mut series.samples).chain([&mut free]) {
            samples.sort_by_key(|sample| sample.0);
        }
        Self { series, free, notes }
    }
}
