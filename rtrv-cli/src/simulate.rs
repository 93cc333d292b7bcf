//! `rtrv simulate`.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use rtrv_core::{Instant, Table, Value};
use rtrv_trace::{Event, Scenario, Simulation};
use serde_json::json;

use crate::console::{self, counted};
use crate::failure::{Failure, Result};
use crate::save::{is_same_file, save};
use crate::spec::{CompileOptions, Spec};

const AFTER_HELP: &str = "\
Examples:
  rtrv simulate contract.rtrv --mode boundary --events 10
  rtrv simulate contract.rtrv --mode fault --seed 7 | rtrv check contract.rtrv -";

/// A file is put together in memory, so that it can be written by rename.
const MAX_EVENTS_IN_FILE: usize = 10_000_000;

#[derive(Clone, Copy, ValueEnum)]
enum Mode {
    /// Each event at a random instant of its window
    Valid,
    /// Each event at the first or last nanosecond of its window
    Boundary,
    /// A valid trace that ends in one planted fault
    Fault,
}

/// Make example traces from a spec
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Arguments {
    /// A spec or a compiled table
    spec: PathBuf,
    /// The kind of trace
    #[arg(long, value_enum, default_value = "valid")]
    mode: Mode,
    /// The same seed gives the same trace
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The most events
    #[arg(long, value_name = "COUNT", default_value_t = 20)]
    events: usize,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write JSON Lines instead of CSV
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: CompileOptions,
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode> {
    let spec = Spec::load(&arguments.spec, &arguments.options)?;
    let table = spec.table()?;
    let scenario = match arguments.mode {
        Mode::Valid => Scenario::Valid,
        Mode::Boundary => Scenario::Boundary,
        Mode::Fault => Scenario::Fault,
    };
    if let Some(path) = &arguments.output {
        if is_same_file(path, &arguments.spec) {
            return Err(Failure::at(path.display(), "the output would overwrite the spec"));
        } else if arguments.events > MAX_EVENTS_IN_FILE {
            return Err(Failure::at(
                "--output",
                format_args!("the limit is {MAX_EVENTS_IN_FILE} events: redirect more"),
            ));
        }
    }
    let simulation = Simulation::new(table, scenario, arguments.seed, arguments.events);
    let none = format_args!("no fault could be planted within {}", counted(arguments.events as u64, "event"));
    let simulation = simulation.ok_or_else(|| Failure::at(arguments.spec.display(), none))?;
    let (violation, keyed) =
        (simulation.violation(), table.monitors().any(|monitor| monitor.capacity().is_some()));
    let mut writer = Writer { table, json: arguments.json, keyed, first: None, count: 0 };
    match &arguments.output {
        Some(path) => {
            let mut bytes = Vec::new();
            let saved = writer.write(simulation, &mut bytes).and_then(|()| save(path, &bytes));
            saved.map_err(|error| Failure::at(path.display(), error))?;
        }
        None => match writer.write(simulation, &mut io::BufWriter::new(io::stdout().lock())) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => return Ok(ExitCode::SUCCESS),
            other => other.map_err(|error| Failure::at("cannot write to standard output", error))?,
        },
    }
    match violation {
        Some(violation) => console::note(format_args!("planted: {violation}")),
        None if writer.count < arguments.events => {
            console::note(format_args!("the run ends after {}", counted(writer.count as u64, "event")));
        }
        None => {}
    }
    if writer.first.is_some_and(|first| first != Instant::ZERO) {
        console::note("the run starts before its first event: check it with --start 0ns");
    }
    Ok(ExitCode::SUCCESS)
}

struct Writer<'t> {
    table: Table<'t>,
    json: bool,
    keyed: bool,
    first: Option<Instant>,
    count: usize,
}

impl Writer<'_> {
    fn write(&mut self, mut simulation: Simulation<'_>, output: &mut impl Write) -> io::Result<()> {
        let (table, mut known) = (self.table, HashSet::new());
        let fields =
            (0..table.events().len() as u16).flat_map(|event| table.fields(event).map(|field| field.name));
        let columns: Vec<_> = fields.filter(|&name| known.insert(name)).collect();
        if !self.json {
            let names: String = columns.iter().map(|name| format!(",{}", cell(name))).collect();
            writeln!(output, "time_ns,event{}{names}", if self.keyed { ",key" } else { "" })?;
        }
        while let Some(Event { time, name, key, .. }) = simulation.next() {
            (self.first, self.count) = (self.first.or(Some(time)), self.count + 1);
            let (time, values) = (time.as_nanos(), simulation.values());
            let event = (!values.is_empty()).then(|| table.event(name)).flatten();
            let values = || {
                event.into_iter().flat_map(|event| table.fields(event)).map(|field| field.name).zip(values)
            };
            if self.json {
                let mut object = json!({"time_ns": time, "event": name});
                key.inspect(|&key| object["key"] = key.into());
                values().for_each(|(name, &value)| object[name] = crate::report::json::value(value));
                writeln!(output, "{object}")?;
                continue;
            }
            write!(output, "{time},{}{}", cell(name), if self.keyed { "," } else { "" })?;
            key.iter().try_for_each(|key| write!(output, "{key}"))?;
            for &column in &columns {
                write!(
                    output,
                    ",{}",
                    values().find(|&(name, _)| name == column).map_or(Value::Unchanged, |(_, &value)| value)
                )?;
            }
            writeln!(output)?;
        }
        output.flush()
    }
}

/// A table that no compiler wrote may have any names.
fn cell(name: &str) -> String {
    let is_plain = name.chars().all(|character| character.is_alphanumeric() || character == '_');
    if is_plain {
        name.to_owned()
    } else {
        format!("\"{}\"", name.escape_debug().to_string().replace('"', "\"\""))
    }
}
