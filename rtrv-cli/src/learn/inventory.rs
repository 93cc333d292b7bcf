//! `rtrv info TRACE`.

use std::path::Path;

use rtrv_core::{Duration, Instant};
use rtrv_learn::{EventEntry, FieldEntry, Inventory, Survey};
use rtrv_trace::Notation;

use super::survey;
use crate::check::reading::Reading;
use crate::console::{self, Output, counted};
use crate::failure::Result;

const SPEC_ENDINGS: [&str; 7] = ["rtrv", "tbl", "xml", "xta", "tck", "dot", "gv"];
const TRACE_ENDINGS: [&str; 15] = [
    "csv", "tsv", "json", "jsonl", "log", "asc", "blf", "mcap", "db3", "bag", "dat", "rtr", "gz", "zst",
    "zstd",
];

/// Lists what a trace holds. Returns false, having printed nothing, for a file that is no trace.
pub(crate) fn print(path: &Path, reading: &Reading, time_unit: Option<Duration>, json: bool) -> Result<bool> {
    let ends_in = |endings: &[&str]| {
        path.extension().is_some_and(|own| endings.iter().any(|end| own.eq_ignore_ascii_case(end)))
    };
    let is_meant = reading.is_given() || ends_in(&TRACE_ENDINGS) || path.is_dir() || path == Path::new("-");
    // A pipe cannot be read a second time, as a spec.
    if !is_meant && (ends_in(&SPEC_ENDINGS) || !path.is_file()) {
        return Ok(false);
    }
    let (name, mut trace) = match survey::open(path, &mut reading.options(time_unit, false)?) {
        Err(_) if !is_meant => return Ok(false),
        opened => opened?,
    };
    let mut survey = Survey::default();
    survey::read(&mut survey, &name, &mut trace, None)?;
    if let Some((line, error)) = survey.disorder() {
        console::note(format_args!("{name}:{line}: {error}, so the gaps are rough"));
    }
    let (inventory, mut output) = (survey.inventory(), Output::new());
    match json {
        true => output.json(&inventory)?,
        false => lines(&inventory, trace.notation()).into_iter().try_for_each(|line| output.line(line))?,
    }
    Ok(true)
}

fn lines(inventory: &Inventory, notation: &Notation) -> Vec<String> {
    let start = inventory.start_ns.map(Instant::from_nanos);
    let start =
        start.map(|start| format!(" from {}", notation.time(start).unwrap_or_else(|| start.to_string())));
    let (count, length) = (counted(inventory.count, "event"), Duration::from_nanos(inventory.length_ns));
    let mut lines = vec![format!("{}: {count} in {length}{}", inventory.format, start.unwrap_or_default())];
    lines.extend(
        (inventory.losses > 0)
            .then(|| format!("the tracer lost events in {}", counted(inventory.losses, "place"))),
    );
    lines.extend(
        (inventory.unlisted > 0).then(|| {
            format!("{} not listed: there are too many names", counted(inventory.unlisted, "event"))
        }),
    );
    let fields = inventory.events.iter().flat_map(|event| &event.fields).map(|field| field.name.len() + 2);
    let width =
        inventory.events.iter().map(|event| event.name.len()).chain(fields).max().unwrap_or(0).clamp(5, 48);
    let row = |name: &str, [count, rate, median, longest, keys]: [&str; 5]| {
        format!("{name:width$}  {count:>9}  {rate:>11}  {median:>10}  {longest:>11}  {keys:>6}")
            .trim_end()
            .to_owned()
    };
    let has_keys = inventory.events.iter().any(|event| event.keys > 0);
    lines.extend([
        String::new(),
        row("event", ["count", "rate", "median gap", "longest gap", if has_keys { "keys" } else { "" }]),
    ]);
    for event in &inventory.events {
        lines.push(row(&event.name, cells(event).each_ref().map(String::as_str)));
        lines.extend(
            event.fields.iter().map(|field| format!("  {:1$}  {2}", field.name, width - 2, described(field))),
        );
    }
    lines
}

fn cells(event: &EventEntry) -> [String; 5] {
    let gap = |nanos: Option<u64>| nanos.map_or_else(|| "-".to_owned(), |nanos| duration(nanos as f64));
    let rate = event.rate_hz.map_or_else(|| "-".to_owned(), |rate| format!("{} Hz", rounded(rate, 4)));
    let keys = if event.keys > 0 { event.keys.to_string() } else { String::new() };
    [event.count.to_string(), rate, gap(event.median_gap_ns), gap(event.longest_gap_ns), keys]
}

fn described(field: &FieldEntry) -> String {
    let show = |value: f64| match field.of {
        "time" | "instant" => duration(value),
        "bool" => (value != 0.0).to_string(),
        "int" => value.to_string(),
        _ => format!("{:?}", rounded(value, 6)),
    };
    let range = match field.range {
        None => return field.of.to_owned(),
        Some((least, most)) if least == most => show(most),
        Some((least, most)) => format!("{} to {}", show(least), show(most)),
    };
    format!("{}, {range}{}", field.of, if field.of == "instant" { " old" } else { "" })
}

fn duration(nanos: f64) -> String {
    format!("{}{}", if nanos < 0.0 { "-" } else { "" }, Duration::from_nanos(rounded(nanos.abs(), 4) as u64))
}

fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.0$e}", digits - 1).parse().unwrap_or(value)
}
