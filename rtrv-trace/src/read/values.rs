//! The values of an event's fields, as a spec declares them or as the trace shows them.

use rtrv_core::{Duration, Table, Type, Value};
use rustc_hash::FxHashMap;

use super::datum::Datum;
use super::number::Number;
use super::record::Fields;

/// The most events whose fields are discovered, and the most fields of each.
const DISCOVERED_EVENTS: usize = 4096;
const DISCOVERED_FIELDS: usize = 256;
/// The event of a row that names none, where no spec does either.
const SAMPLE: &str = "sample";

/// What a format states about a field.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Detail {
    /// Its width, if it is an integer that wraps.
    pub bits: Option<u32>,
    /// Its least and greatest value.
    pub range: Option<(f64, f64)>,
    /// A mapping sets it, so a spec with fields must declare it.
    pub is_set_by_rule: bool,
}

/// A field that a trace has shown.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Discovered {
    /// What a spec would call it.
    pub name: String,
    /// What its format states.
    pub detail: Detail,
    /// Whether it has held something that is of no type of a spec's.
    pub has_text: bool,
    is_stamp: bool,
}

/// The unit of times that state none, and the nanoseconds that are added to instants.
pub(crate) type Scale = (Option<Duration>, u64);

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
    /// `None` is for a name that has been looked up in vain.
    positions: FxHashMap<String, Option<usize>>,
    /// Of all fields, also those that are not read.
    names: Vec<String>,
    /// By event, if the fields are whatever the trace has.
    discovered: Option<FxHashMap<String, Vec<Discovered>>>,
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
            schema.positions.insert(name.to_owned(), Some(schema.events.len()));
            if table.events().filter(|other| other.eq_ignore_ascii_case(name)).count() == 1 {
                schema.positions.insert(name.to_lowercase(), Some(schema.events.len()));
            }
            schema.names.extend(table.fields(event).map(|field| field.name.to_owned()));
            schema.events.push((name.to_owned(), table.fields(event).map(wanted).collect()));
        }
        schema
    }

    /// Every field that the trace has. An event's values are then those of [`Trace::fields`](crate::Trace::fields).
    pub fn everything() -> Self {
        Self { discovered: Some(FxHashMap::default()), ..Self::default() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.events.is_empty() && !self.is_open()
    }

    pub(crate) fn is_open(&self) -> bool {
        self.discovered.is_some()
    }

    pub(crate) fn discovered(&self, event: &str) -> &[Discovered] {
        self.discovered.as_ref().and_then(|all| all.get(event)).map_or(&[], Vec::as_slice)
    }

    /// Whether any field of this event is read.
    pub(crate) fn reads(&self, event: &str) -> bool {
        self.is_open() || self.position(event).is_some_and(|at| self.events[at].1.iter().any(Option::is_some))
    }

    fn position(&self, event: &str) -> Option<usize> {
        let folded = || self.positions.get(&event.to_lowercase());
        (!self.events.is_empty()).then(|| *self.positions.get(event).or_else(folded)?)?
    }

    /// The event of a row that names none.
    pub(crate) fn only_event(&self) -> Option<&str> {
        if let [(name, _)] = &self.events[..] { Some(name) } else { self.is_open().then_some(SAMPLE) }
    }

    pub(crate) fn has_field(&self, name: &str) -> bool {
        self.names.iter().any(|field| field.eq_ignore_ascii_case(name))
    }

    /// A mapping may also serve a spec that has no fields.
    pub(crate) fn may_have_field(&self, name: &str) -> bool {
        self.events.is_empty() || self.names.iter().any(|field| field == name)
    }

    /// Why the trace so far has not given a field that is read.
    pub(crate) fn missing(&self) -> Option<String> {
        self.events.iter().find_map(|(event, fields)| {
            let name = &fields.iter().flatten().find(|field| field.is_missed && !field.is_offered)?.name;
            Some(format!("no `{event}` has the field `{name}`: add it under that name, or give it with `set` in a mapping"))
        })
    }

    /// Adds the values of `event` to `values`, if it has fields.
    pub(crate) fn read(
        &mut self,
        event: &str,
        source: &dyn Fields,
        (unit, shift): Scale,
        values: &mut Vec<Value>,
    ) -> Result<(), String> {
        if let Some(all) = &mut self.discovered {
            if !all.contains_key(event) && all.len() < DISCOVERED_EVENTS {
                all.insert(event.to_owned(), Vec::new());
            }
            return all
                .get_mut(event)
                .map_or(Ok(()), |fields| discover(fields, source, (unit, shift), values));
        }
        let position = self.positions.get(event).copied().unwrap_or_else(|| {
            let position = self.position(event);
            if !self.events.is_empty() && self.positions.len() < 4 * DISCOVERED_EVENTS {
                self.positions.insert(event.to_owned(), position);
            }
            position
        });
        let Some((event, fields)) = position.map(|position| &mut self.events[position]) else {
            return Ok(());
        };
        for field in fields {
            let Some(field) = field else {
                values.push(Value::Unchanged);
                continue;
            };
            let found = source.of_event(event, &field.name, field.of)?;
            (field.is_missed, field.is_offered) = (true, field.is_offered || found.is_some());
            // Most numbers of a binary file need no conversion.
            match (found.unwrap_or(Datum::Empty), field.of) {
                (Datum::Number(number), Type::Float) => values.push(Value::Float(number.float())),
                (Datum::Number(Number::Exact(whole, 0)), Type::Int) if i64::try_from(whole).is_ok() => {
                    values.push(Value::Int(whole as i64));
                }
                (datum, of) => {
                    let value = datum.value(of, unit, shift);
                    values.push(value.map_err(|cause| format!("in the field `{}`, {cause}", field.name))?);
                }
            }
        }
        Ok(())
    }
}

fn discover(
    fields: &mut Vec<Discovered>,
    source: &dyn Fields,
    (unit, shift): Scale,
    values: &mut Vec<Value>,
) -> Result<(), String> {
    let mut place = 0;
    source.list(&mut |name, detail| {
        let is_it = |field: &Discovered| field.name == name;
        if !fields.get(place).is_some_and(is_it)
            && fields.len() < DISCOVERED_FIELDS
            && !fields.iter().any(is_it)
        {
            let is_stamp = name.to_lowercase().contains("stamp");
            fields.push(Discovered { name: name.to_owned(), detail, has_text: false, is_stamp });
        }
        place += 1;
    });
    for field in fields {
        let value =
            source.get(&field.name)?.unwrap_or(Datum::Empty).natural_value(field.is_stamp, unit, shift);
        field.has_text |= value.is_none();
        values.push(value.unwrap_or(Value::Unchanged));
    }
    Ok(())
}
