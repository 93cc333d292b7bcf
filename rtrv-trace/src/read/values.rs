//! The values of an event's fields, from the text of a row or a line.

use rtrv_core::{Duration, Table, Type, Value};
use rustc_hash::FxHashMap;

use super::times;
use super::times::decimal::{Decimal, Evidence, Mark};
use crate::excerpt::excerpt;

/// What tools write for a missing value.
const MISSING: [&str; 7] = ["", "-", "null", "none", "na", "n/a", "\\n"];

#[derive(Clone, Debug)]
struct Wanted {
    name: String,
    of: Type,
    /// Whether its event has come, and whether that has ever had a cell for it, even an empty one.
    is_missed: bool,
    is_offered: bool,
}

/// The fields that a spec's monitors read.
#[derive(Clone, Debug, Default)]
pub struct Schema {
    /// Each event with fields, and those. One that no monitor reads is left out in its place.
    events: Vec<(String, Vec<Option<Wanted>>)>,
    /// By their names, and by those in lower case.
    positions: FxHashMap<String, usize>,
    /// Of all fields, also those that are not read.
    names: Vec<String>,
}

/// The text of one value, and what the trace says about it.
pub(crate) struct Cell<'a> {
    pub text: &'a str,
    pub unit: Option<Duration>,
    pub mark: Option<Mark>,
}

impl Schema {
    /// That of a table.
    pub fn of(table: Table<'_>) -> Self {
        let mut schema = Self::default();
        for (name, event) in table.events().zip(0..).filter(|&(_, event)| table.fields(event).len() > 0) {
            let wanted = |field: rtrv_core::Field<'_>| {
                field.is_read.then(|| Wanted {
                    name: field.name.to_owned(),
                    of: field.of,
                    is_missed: false,
                    is_offered: false,
                })
            };
            schema.positions.insert(name.to_owned(), schema.events.len());
            if table.events().filter(|other| other.eq_ignore_ascii_case(name)).count() == 1 {
                schema.positions.insert(name.to_lowercase(), schema.events.len());
            }
            schema.names.extend(table.fields(event).map(|field| field.name.to_owned()));
            schema.events.push((name.to_owned(), table.fields(event).map(wanted).collect()));
        }
        schema
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    /// The event of a row that names none.
    pub(crate) fn only_event(&self) -> Option<&str> {
        if let [(name, _)] = &self.events[..] { Some(name) } else { None }
    }

    pub(crate) fn has_field(&self, name: &str) -> bool {
        self.names.iter().any(|field| field.eq_ignore_ascii_case(name))
    }

    /// A mapping may also serve a spec that has no fields.
    pub(crate) fn may_have_field(&self, name: &str) -> bool {
        self.is_empty() || self.names.iter().any(|field| field == name)
    }

    /// Why the trace so far has not given a field that is read.
    pub(crate) fn missing(&self) -> Option<String> {
        self.events.iter().find_map(|(event, fields)| {
            let name = &fields.iter().flatten().find(|field| field.is_missed && !field.is_offered)?.name;
            Some(format!("no `{event}` has the field `{name}`: add it under that name, or give it with `set` in a mapping"))
        })
    }

    /// Adds the values of `event` to `values`, if it has fields. `find` gives a field's cell, and may word it itself.
    pub(crate) fn read<'a>(
        &mut self,
        event: &str,
        values: &mut Vec<Value>,
        mut find: impl FnMut(&str, &str, Type) -> Result<Option<Found<'a>>, String>,
    ) -> Result<(), String> {
        let position = (!self.is_empty())
            .then(|| self.positions.get(event).or_else(|| self.positions.get(&event.to_lowercase())));
        let Some((event, fields)) = position.flatten().map(|&position| &mut self.events[position]) else {
            return Ok(());
        };
        for field in fields {
            let Some(field) = field else {
                values.push(Value::Unchanged);
                continue;
            };
            let found = find(event, &field.name, field.of)?;
            (field.is_missed, field.is_offered) = (true, field.is_offered || found.is_some());
            let value = match found {
                None => Ok(Value::Unchanged),
                Some(Found::Cell(cell)) => cell.value(field.of),
                Some(Found::Number(number, unit)) => {
                    Cell { text: &number.to_string(), unit, mark: None }.value(field.of)
                }
            };
            values.push(value.map_err(|cause| format!("in the field `{}`, {cause}", field.name))?);
        }
        Ok(())
    }
}

/// Where a field's value is.
pub(crate) enum Found<'a> {
    Cell(Cell<'a>),
    /// A mapping has computed it.
    Number(i128, Option<Duration>),
}

impl Cell<'_> {
    fn value(&self, of: Type) -> Result<Value, String> {
        let text = super::text::trim(self.text);
        if MISSING.iter().any(|missing| missing.eq_ignore_ascii_case(text)) {
            return Ok(Value::Unchanged);
        }
        let (is_negative, size) = text.strip_prefix(['-', '−']).map_or((false, text), |size| (true, size));
        let misfit = |wanted: &str| format!("`{}` is not {wanted}", excerpt(text));
        let signed = |size: u128| {
            i128::try_from(size)
                .ok()
                .and_then(|size| i64::try_from(if is_negative { -size } else { size }).ok())
        };
        match of {
            Type::Bool => {
                let spellings = [("true", true), ("1", true), ("false", false), ("0", false)];
                let found = spellings.into_iter().find(|(spelling, _)| spelling.eq_ignore_ascii_case(text));
                found
                    .map(|(_, value)| Value::Bool(value))
                    .ok_or_else(|| misfit("`true`, `false`, `1` or `0`"))
            }
            Type::Float => {
                let value = match Decimal::split(size) {
                    Some(number) if number.suffix.is_empty() => number.float(self.mark(size)?),
                    Some(_) => None,
                    // An infinity or a NaN.
                    None => size.parse::<f64>().ok().filter(|_| !size.starts_with('-')),
                };
                let value = value.ok_or_else(|| misfit("a number"))?;
                Ok(Value::Float(if is_negative { -value } else { value }))
            }
            Type::Time => {
                let nanos = times::read(size, self.unit, self.mark(size)?)?.time.as_nanos();
                signed(nanos.into()).map(Value::Time).ok_or_else(|| misfit("a duration"))
            }
            Type::Instant => Ok(Value::Instant(times::read(text, self.unit, self.mark(size)?)?.time)),
            _ => {
                let whole = match (size.strip_prefix("0x").or(size.strip_prefix("0X")), Decimal::split(size))
                {
                    (Some(digits), _) => u128::from_str_radix(digits, 16).ok(),
                    (None, Some(number)) if number.suffix.is_empty() => {
                        let scaled = number.scaled(self.mark(size)?, 1);
                        scaled.filter(|own| !own.is_rounded && !own.has_lost_digits).map(|own| own.value)
                    }
                    _ => None,
                };
                whole
                    .and_then(signed)
                    .map(Value::Int)
                    .ok_or_else(|| misfit("a whole number of 64 bits, with all its digits"))
            }
        }
    }

    /// The decimal mark of a number. Without other evidence a point is one, and a comma is in doubt.
    fn mark(&self, text: &str) -> Result<Mark, String> {
        match times::evidence(text) {
            Evidence::Shows(mark) => Ok(mark),
            Evidence::Ambiguous(written) if written != self.mark.unwrap_or(Mark::Point) => {
                Err(times::ambiguous(text, written))
            }
            Evidence::Ambiguous(written) => Ok(written),
            Evidence::None => Ok(Mark::Point),
        }
    }
}
