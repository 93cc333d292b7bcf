//! JSON: each object is a row, whose keys name its cells.

use std::fmt;
use std::io::BufRead;

use rtrv_core::Duration;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::cells::Cells;
use super::csv::is_comment;
use super::objects::Objects;
use super::rows::Rows;
use crate::excerpt::excerpt;
use crate::read::error::MAX_LINE_BYTES;
use crate::read::error::ReadError;
use crate::read::lines::Lines;
use crate::read::text::trim;
use crate::read::times;
use crate::read::times::decimal::{Evidence, Mark};

/// An object that lies deeper stays one cell of text.
const MAX_DEPTH: usize = 8;
/// Dotted names repeat their parents' keys, so together they can be far longer than the line.
const MAX_NAME_BYTES: usize = 16 * MAX_LINE_BYTES;

const ARRAY: &str =
    "this is a JSON array, not JSON Lines: put each object on a line of its own, as `jq -c '.[]'` does";

pub(crate) fn is_object(line: &str) -> bool {
    trim(line)
        .strip_prefix('{')
        .is_some_and(|rest| rest.is_empty() || rest.trim_start().starts_with(['"', '}']))
}

pub(crate) fn is_array(line: &str) -> bool {
    trim(line).strip_prefix('[').is_some_and(|rest| rest.is_empty() || is_object(rest))
}

#[derive(Default)]
pub(crate) struct Json {
    names: Cells,
    /// There is none if each line is an object.
    objects: Option<Objects>,
}

impl Json {
    /// Looks whether the objects are in an array, or span lines.
    pub(crate) fn new(lines: &mut Lines<impl BufRead>) -> Result<Self, ReadError> {
        Ok(Self { names: Cells::default(), objects: Objects::begin(lines)? })
    }

    /// Reads the next object into `rows`. Returns its line, or `None` at the end.
    pub(crate) fn next(
        &mut self,
        lines: &mut Lines<impl BufRead>,
        rows: &mut Rows,
    ) -> Result<Option<u64>, ReadError> {
        while let Some(objects) = &mut self.objects {
            let Some((line, text)) = objects.next(lines)? else { return Ok(None) };
            if self.read(&text, rows).map_err(|fault| ReadError::new(line, fault))? {
                return Ok(Some(line));
            }
        }
        while lines.advance()? {
            if !is_comment(lines.line())
                && self
                    .read(trim(lines.line()), rows)
                    .map_err(|fault| ReadError::new(lines.number(), fault))?
            {
                return Ok(Some(lines.number()));
            }
        }
        Ok(None)
    }

    /// Puts an object's values into `cells`, and returns their names.
    pub(super) fn flatten(&mut self, line: &str, cells: &mut Cells) -> Result<&Cells, String> {
        if is_array(line) {
            return Err(ARRAY.to_owned());
        }
        self.names.clear();
        cells.clear();
        let object = Flatten { prefix: "", depth: 0, names: &mut self.names, cells };
        object.read(line.strip_suffix(',').unwrap_or(line)).map_err(|error| {
            let (cause, column) = (error.to_string(), error.column());
            let cause = excerpt(cause.split(" at line ").next().unwrap_or_default());
            format!(
                "the line is not one whole JSON object, as `jq -c .` writes them: {cause} at column {column}"
            )
        })?;
        Ok(&self.names)
    }

    /// Returns whether the object is an event.
    fn read(&mut self, line: &str, rows: &mut Rows) -> Result<bool, String> {
        self.flatten(line, &mut rows.cells)?;
        let column = |wanted| self.names.iter().position(|name| name == wanted);
        // Chrome's trace events count in microseconds, and name a span's end like its beginning.
        if let Some((phase, _)) = column("ph").zip(column("pid")) {
            rows.default_unit = Some(Duration::from_micros(1));
            match (rows.cells.get(phase), column("name")) {
                ("M", _) => return Ok(false),
                ("E" | "e", name) if !rows.is_mapped => {
                    let cells = std::mem::take(&mut rows.cells);
                    for (column, cell) in cells.iter().enumerate() {
                        rows.cells.push(&if Some(column) == name {
                            format!("{cell}_end")
                        } else {
                            cell.to_owned()
                        });
                    }
                    if name.is_none() {
                        self.names.push("name");
                        rows.cells.push("end");
                    }
                }
                _ => {}
            }
        }
        if self.names != rows.names {
            rows.set_names(&self.names)?;
        }
        for (column, role) in [(rows.columns.time, "time"), (rows.columns.event, "event")] {
            if column.is_none() && !rows.is_mapped && (role == "time" || rows.name().is_empty()) {
                return Err(format!(
                    "the object has no `{role}`: rename a key, or name the field in a mapping"
                ));
            }
        }
        let shows_point = |column| times::evidence(rows.cell(column)) == Evidence::Ambiguous(Mark::Point);
        if shows_point(rows.columns.time) || shows_point(rows.columns.key) {
            rows.mark.get_or_insert(Mark::Point);
        }
        if !rows.is_mapped && rows.name().starts_with(['[', '{']) {
            return Err(format!("the event `{}` is not a name", excerpt(rows.name())));
        }
        Ok(true)
    }
}

/// Turns an object into cells with dotted names. Numbers keep their text.
struct Flatten<'a> {
    prefix: &'a str,
    depth: usize,
    names: &'a mut Cells,
    cells: &'a mut Cells,
}

impl Flatten<'_> {
    fn read(self, text: &str) -> serde_json::Result<()> {
        let mut json = serde_json::Deserializer::from_str(text);
        json.deserialize_map(self)?;
        json.end()
    }

    fn add(&mut self, name: &str, value: &str) -> serde_json::Result<()> {
        if self.names.bytes() > MAX_NAME_BYTES {
            return Err(serde::de::Error::custom(format!(
                "its dotted names pass the limit of {MAX_NAME_BYTES} bytes"
            )));
        }
        match value.as_bytes() {
            [b'{', ..] if self.depth < MAX_DEPTH => {
                let (prefix, depth) = (&format!("{name}."), self.depth + 1);
                return Flatten { prefix, depth, names: self.names, cells: self.cells }.read(value);
            }
            [b'"', ..] => self.cells.push(&serde_json::from_str::<String>(value)?),
            b"null" => self.cells.push(""),
            _ => self.cells.push(value),
        }
        self.names.push(name);
        Ok(())
    }
}

impl<'de> Visitor<'de> for Flatten<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<(), A::Error> {
        while let Some((mut name, value)) = map.next_entry::<String, &RawValue>()? {
            name.insert_str(0, self.prefix);
            self.add(&name, value.get()).map_err(serde::de::Error::custom)?;
        }
        Ok(())
    }
}
