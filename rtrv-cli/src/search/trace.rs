//! A trail as a trace that `rtrv check` reads: plain in a file, and with comments on standard output.

use std::borrow::Cow;

use rtrv_compiler::system::System;
use rtrv_core::Duration;
use rtrv_search::{TakenEdge, TimedStep, Trail};

/// A column is not padded to fit a longer cell.
const MAX_PADDING: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct Writer {
    /// The nanoseconds that stand for the model's own unit, if it was given none. A power of ten.
    pub unit: Option<u64>,
    is_keyed: bool,
    is_alone: bool,
}

impl Writer {
    pub(super) fn new(system: &System) -> Self {
        let unit = system.nominal_unit().map(i64::unsigned_abs);
        Self { unit, is_keyed: system.is_keyed(), is_alone: system.processes().len() == 1 }
    }

    /// Such as `1.5ms`, or `1.5` in the model's own unit.
    pub(super) fn time(&self, nanos: u64) -> String {
        let Some(unit) = self.unit else { return Duration::from_nanos(nanos).to_string() };
        let decimal = format!("{}.{:02$}", nanos / unit, nanos % unit, unit.ilog10() as usize);
        decimal.trim_end_matches('0').trim_end_matches('.').to_owned()
    }

    /// Such as `P1.cs`.
    pub(super) fn location(&self, process: &str, location: &str) -> String {
        if self.is_alone { location.to_owned() } else { format!("{process}.{location}") }
    }

    /// What makes `rtrv check` follow the trail from its start to its end.
    pub(super) fn check_options(&self, trail: &Trail) -> String {
        let unit = self.unit.map(|unit| format!("--time-unit {} ", Duration::from_nanos(unit)));
        format!("{}--start 0ns --until {}", unit.unwrap_or_default(), trail.end)
    }

    /// One instance of a keyed monitor stands for all.
    fn key_column(&self) -> (&'static str, &'static str) {
        if self.is_keyed { (",key", ",0") } else { ("", "") }
    }

    pub(super) fn file(&self, trail: &Trail) -> String {
        let (title, key) = self.key_column();
        let row = |step: &TimedStep| {
            let nanos = step.time.as_nanos();
            let time = if self.unit.is_some() { self.time(nanos) } else { nanos.to_string() };
            Some(format!("{time},{}{key}\n", cell(step.event.as_ref()?)))
        };
        let header = format!("{},event{title}\n", if self.unit.is_some() { "time" } else { "time_ns" });
        [header].into_iter().chain(trail.steps.iter().filter_map(row)).collect()
    }

    /// Aligned rows. A timeout is a comment, since a trace does not show it.
    pub(super) fn rows(&self, trail: &Trail) -> impl Iterator<Item = String> {
        let (title, key) = self.key_column();
        let row = |step: &TimedStep| {
            let (time, edges) =
                (self.time(step.time.as_nanos()), step.edges.iter().map(|edge| self.edge(edge)));
            let edges = cell(&format!("({})", edges.collect::<Vec<_>>().join(" | "))).into_owned();
            match &step.event {
                Some(event) => [format!("{time},"), format!("{}{key},", cell(event)), edges],
                None => [format!("# {time}"), "timeout".to_owned(), edges],
            }
        };
        let header = ["time,".to_owned(), format!("event{title},"), "edges".to_owned()];
        let rows: Vec<_> = [header].into_iter().chain(trail.steps.iter().map(row)).collect();
        let widths = |column: usize| rows.iter().map(move |row| row[column].chars().count().min(MAX_PADDING));
        let [first, second] = [0, 1].map(|column| widths(column).max().unwrap_or(0));
        rows.into_iter().map(move |[time, event, edges]| format!("{time:first$} {event:second$} {edges}"))
    }

    fn edge(&self, TakenEdge { process, from, to, .. }: &TakenEdge) -> String {
        format!("{} -> {to}", self.location(process, from))
    }
}

fn cell(text: &str) -> Cow<'_, str> {
    if text.contains([',', '"', '\n', '\r']) {
        format!("\"{}\"", text.replace('"', "\"\"")).into()
    } else {
        text.into()
    }
}
