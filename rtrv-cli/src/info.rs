//! `rtrv info`.

use std::collections::HashSet;
use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use rtrv_core::{MonitorTable, Table};
use rtrv_trace::report::Provenance;
use serde::Serialize;

use crate::console::{Color, Output, counted};
use crate::failure::Result;
use crate::outline;
use crate::spec::{self, CompileOptions, Spec};

/// The most names in one list for people. JSON has them all.
const LISTED_NAMES: usize = 40;

/// Describe a spec's constants and monitors, or the events of a trace
#[derive(Args)]
#[command(
    after_help = "Examples:\n  rtrv info contract.rtrv\n  rtrv info train-gate.xml --time-unit 1ms\n  rtrv info robot_bag"
)]
pub(crate) struct Arguments {
    /// A spec, a compiled table, a model from UPPAAL, TChecker or the kernel, which is not compiled, or a trace,
    /// whose events, fields, counts and rates are listed
    spec: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: crate::check::reading::Reading,
    #[command(flatten)]
    options: CompileOptions,
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode> {
    let unit = arguments.options.model.time_unit;
    if crate::learn::inventory::print(&arguments.spec, &arguments.reading, unit, arguments.json)? {
        return Ok(ExitCode::SUCCESS);
    }
    let bytes = spec::read(&arguments.spec)?;
    if let Some(outline) = arguments.options.outline(&arguments.spec, &bytes)? {
        return outline::print(&outline, arguments.json).map(|()| ExitCode::SUCCESS);
    }
    let spec = Spec::of(&arguments.spec, bytes, &arguments.options)?;
    let description = Description::of(spec.table()?);
    match arguments.json {
        true => Output::new().json(&description)?,
        false => description.print(&mut Output::new())?,
    }
    Ok(ExitCode::SUCCESS)
}

#[derive(Serialize)]
struct Description<'t> {
    events: Vec<&'t str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    fields: Vec<Field<'t>>,
    constants: serde_json::Value,
    #[serde(skip)]
    table: Table<'t>,
    file_bytes: usize,
    monitors: Vec<Monitor<'t>>,
}

#[derive(Serialize)]
struct Field<'t> {
    event: &'t str,
    name: &'t str,
    #[serde(rename = "type")]
    of: &'static str,
    /// Durations are in nanoseconds.
    range: Option<(i64, i64)>,
    #[serde(skip)]
    written: String,
}

impl<'t> Field<'t> {
    fn all(table: Table<'t>) -> Vec<Self> {
        let field = |event, rtrv_core::Field { name, of, range, .. }| {
            let ends =
                range.map(|(least, most)| format!("{}..={}", of.value(least as u64), of.value(most as u64)));
            Self {
                event,
                name,
                of: of.name(),
                range,
                written: format!("{event}.{name}: {}", ends.as_deref().unwrap_or(of.name())),
            }
        };
        table
            .events()
            .zip(0..)
            .flat_map(|(event, number)| table.fields(number).map(move |own| field(event, own)))
            .collect()
    }
}

#[derive(Serialize)]
struct Monitor<'t> {
    #[serde(flatten)]
    sizes: Sizes<'t>,
    file: &'t str,
    line: u32,
    events: Vec<&'t str>,
    clock_names: Vec<&'t str>,
    states: Vec<&'t str>,
    keys: Option<u32>,
    #[serde(skip_serializing_if = "str::is_empty")]
    description: &'t str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    requirements: Vec<&'t str>,
}

/// The size of one monitor's abstraction, and what an event costs at worst.
#[derive(Serialize)]
pub(crate) struct Sizes<'t> {
    pub monitor: &'t str,
    clocks: u32,
    nodes: u32,
    lines: u32,
    br: u32,
    tp_max: u32,
    table_bytes: usize,
    max_comparisons: u32,
    max_timeouts: u32,
    #[serde(skip_serializing_if = "is_zero")]
    max_operations: usize,
    #[serde(skip_serializing_if = "is_zero")]
    samples: usize,
}

impl<'t> Description<'t> {
    fn of(table: Table<'t>) -> Self {
        Self {
            events: table.events().collect(),
            fields: Field::all(table),
            constants: Provenance::constants(table),
            table,
            file_bytes: table.as_bytes().len(),
            monitors: table.monitors().map(|monitor| Monitor::of(table, monitor)).collect(),
        }
    }

    fn print(&self, output: &mut Output) -> Result<()> {
        output.line(format_args!("events: {}", list(&self.events)))?;
        if !self.fields.is_empty() {
            output.line(format_args!(
                "fields: {}",
                list(&self.fields.iter().map(|field| &*field.written).collect::<Vec<_>>())
            ))?;
        }
        self.table.constants().try_for_each(|constant| output.line(format_args!("constant: {constant}")))?;
        output.line(format_args!("table file: {} bytes, with names and explanations", self.file_bytes))?;
        self.monitors.iter().try_for_each(|monitor| monitor.print(output))
    }
}

impl<'t> Monitor<'t> {
    fn of(table: Table<'t>, monitor: MonitorTable<'t>) -> Self {
        let seen = table.events().zip(0..).filter(|&(_, number)| monitor.sees(number));
        // A state has a row for each value of the variables.
        let mut named = HashSet::new();
        Self {
            sizes: Sizes::of(monitor),
            file: monitor.line().file,
            line: monitor.line().number,
            events: seen.map(|(name, _)| name).collect(),
            clock_names: monitor.clocks().collect(),
            states: monitor.states().map(|(name, _)| name).filter(|&name| named.insert(name)).collect(),
            keys: monitor.capacity(),
            description: monitor.description(),
            requirements: monitor.requirements().collect(),
        }
    }

    fn print(&self, output: &mut Output) -> Result<()> {
        let Sizes { monitor, max_comparisons, max_timeouts, max_operations, .. } = self.sizes;
        let on_values = if max_operations == 0 {
            String::new()
        } else {
            format!(", with {max_operations} operations on values")
        };
        output.line("")?;
        output.headline(Color::Cyan, format_args!("monitor {monitor}: {}:{}", self.file, self.line))?;
        self.description.lines().try_for_each(|line| output.line(format_args!("  {line}")))?;
        if !self.requirements.is_empty() {
            output.line(format_args!("  {:<12}{}", "verifies", list(&self.requirements)))?;
        }
        let (comparisons, timeouts) =
            (counted(max_comparisons, "comparison"), counted(max_timeouts, "timeout"));
        let rows = [
            ("events", list(&self.events)),
            ("clocks", list(&self.clock_names)),
            ("states", list(&self.states)),
            ("keys", self.keys.map_or("none".to_owned(), |keys| format!("at most {keys} at a time"))),
            ("size", self.sizes.to_string()),
            ("worst case", format!("{comparisons} and {timeouts} for one event{on_values}")),
        ];
        rows.iter().try_for_each(|(label, text)| output.line(format_args!("  {label:<12}{text}")))
    }
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

fn list(names: &[&str]) -> String {
    // The states of a product have commas of their own.
    let separator = if names.iter().any(|name| name.contains(',')) { "; " } else { ", " };
    match names.split_at_checked(LISTED_NAMES) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(separator), rest.len()),
        _ if names.is_empty() => "none".to_owned(),
        _ => names.join(separator),
    }
}

impl<'t> Sizes<'t> {
    pub(crate) fn of(monitor: MonitorTable<'t>) -> Self {
        let statistics = monitor.statistics();
        Self {
            monitor: monitor.name(),
            clocks: statistics.clocks,
            nodes: statistics.nodes,
            lines: statistics.lines,
            br: statistics.br,
            tp_max: statistics.tp_max,
            table_bytes: statistics.table_bytes,
            max_comparisons: statistics.max_comparisons,
            max_timeouts: statistics.max_timeouts,
            max_operations: statistics.max_operations as usize,
            samples: statistics.samples,
        }
    }
}

impl fmt::Display for Sizes<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { clocks, nodes, lines, br, tp_max, table_bytes, .. } = *self;
        let (clocks, nodes, lines) =
            (counted(clocks, "clock"), counted(nodes, "node"), counted(lines, "line"));
        write!(f, "{clocks}, {nodes} on {lines}, Br {br}, TP_max {tp_max}, {table_bytes} table bytes")?;
        if self.samples == 0 { Ok(()) } else { write!(f, ", {} samples", self.samples) }
    }
}
