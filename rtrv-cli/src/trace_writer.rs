//! Writes events as a trace that `rtrv check` reads: CSV or JSON Lines.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::Path;

use rtrv_core::{Table, Value};
use rtrv_trace::Event;
use serde_json::json;

use crate::failure::{Failure, Result};
use crate::save::save;

pub(crate) struct Writer<'a> {
    table: Table<'a>,
    output: &'a mut dyn Write,
    json: bool,
    is_keyed: bool,
    /// The names of all fields.
    columns: Vec<&'a str>,
}

/// Has `fill` write events of `table` to a file, or else to standard output. Returns false if that was closed early.
pub(crate) fn write(
    table: Table<'_>,
    path: Option<&Path>,
    json: bool,
    fill: impl FnOnce(&mut Writer<'_>) -> io::Result<()>,
) -> Result<bool> {
    let to =
        |output: &mut dyn Write| fill(&mut Writer::begin(table, output, json)?).and_then(|()| output.flush());
    let Some(path) = path else {
        return match to(&mut io::BufWriter::new(io::stdout().lock())) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
            other => {
                other.map(|()| true).map_err(|error| Failure::at("cannot write to standard output", error))
            }
        };
    };
    let mut bytes = Vec::new();
    to(&mut bytes)
        .and_then(|()| save(path, &bytes))
        .map(|()| true)
        .map_err(|error| Failure::at(path.display(), error))
}

impl<'a> Writer<'a> {
    fn begin(table: Table<'a>, output: &'a mut dyn Write, json: bool) -> io::Result<Self> {
        let (mut known, is_keyed) =
            (HashSet::new(), table.monitors().any(|monitor| monitor.capacity().is_some()));
        let fields =
            (0..table.events().len() as u16).flat_map(|event| table.fields(event).map(|field| field.name));
        let columns: Vec<_> = fields.filter(|&name| known.insert(name)).collect();
        if !json {
            let names: String = columns.iter().map(|name| format!(",{}", cell(name))).collect();
            writeln!(output, "time_ns,event{}{names}", if is_keyed { ",key" } else { "" })?;
        }
        Ok(Self { table, output, json, is_keyed, columns })
    }

    pub(crate) fn event(&mut self, Event { time, name, key, values, .. }: Event<'_>) -> io::Result<()> {
        let (table, time) = (self.table, time.as_nanos());
        let event = (!values.is_empty()).then(|| table.event(name)).flatten();
        let fields = || event.into_iter().flat_map(|event| table.fields(event)).map(|field| field.name);
        let values = || fields().zip(values.iter().copied()).filter(|(_, value)| *value != Value::Unchanged);
        if self.json {
            let mut object = json!({"time_ns": time, "event": name});
            key.inspect(|&key| object["key"] = key.into());
            values().for_each(|(name, value)| object[name] = crate::report::json::value(value));
            return writeln!(self.output, "{object}");
        }
        write!(self.output, "{time},{}{}", cell(name), if self.is_keyed { "," } else { "" })?;
        key.iter().try_for_each(|key| write!(self.output, "{key}"))?;
        for &column in &self.columns {
            let value =
                values().find(|&(name, _)| name == column).map_or(Value::Unchanged, |(_, value)| value);
            write!(self.output, ",{value}")?;
        }
        writeln!(self.output)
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
