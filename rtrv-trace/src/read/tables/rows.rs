//! From a row of named cells, of CSV or of JSON, to an event.

use rtrv_core::{Duration, Instant, Type};

use super::cells::Cells;
use super::header::{self, Columns};
use crate::ReadOptions;
use crate::excerpt::excerpt;
use crate::read::batch::Batch;
use crate::read::mapping::Mapping;
use crate::read::record::Fields;
use crate::read::text::trim;
use crate::read::times::decimal::{Decimal, Evidence, Mark};
use crate::read::times::{self, Kind};
use crate::read::values::{Cell, Found, Schema};

/// What tools write for a missing value.
pub(super) const NO_KEY: [&str; 8] = ["", "-", "null", "none", "na", "n/a", "nan", "\\n"];

/// How often something happened, and where first.
#[derive(Default)]
struct Tally(Option<(u64, String)>);

impl Tally {
    fn count(&mut self, line: u64, text: &str) {
        self.0.get_or_insert_with(|| (0, format!("`{}` on line {line}", excerpt(text)))).0 += 1;
    }

    fn note(&self, what: &str) -> Option<String> {
        self.0.as_ref().map(|(count, first)| format!("{what}: {count}, the first being {first}"))
    }
}

#[derive(Default)]
pub(crate) struct Rows {
    pub names: Cells,
    pub cells: Cells,
    pub columns: Columns,
    pub mapping: Option<Mapping>,
    pub schema: Schema,
    /// The file's decimal mark, once it is known or assumed.
    pub mark: Option<Mark>,
    /// How the first time was written.
    pub kind: Option<Kind>,
    given_unit: Option<Duration>,
    pub default_unit: Option<Duration>,
    possible_key: Option<String>,
    rounded: Tally,
    coarse: Tally,
}

impl Rows {
    pub(crate) fn new(options: &ReadOptions) -> Self {
        Self {
            mapping: options.mapping.clone(),
            schema: options.schema.clone(),
            given_unit: options.time_unit,
            default_unit: options.default_unit,
            ..Self::default()
        }
    }

    pub(crate) fn unit(&self) -> Option<Duration> {
        self.stated_unit().or(self.default_unit)
    }

    fn stated_unit(&self) -> Option<Duration> {
        self.columns.unit.or(self.given_unit)
    }

    pub(crate) fn set_columns(&mut self, names: &Cells, columns: Columns) -> Result<(), String> {
        self.names.clone_from(names);
        self.columns = columns;
        if let (Some(named), Some(given)) = (self.columns.unit, self.given_unit)
            && named != given
        {
            let name = excerpt(self.columns.time.map_or("", |time| names.get(time)));
            return Err(format!(
                "`{name}` counts in {named}, but --trace-unit or --time-unit says {given}: leave out the option, or correct the name"
            ));
        }
        Ok(())
    }

    pub(crate) fn set_names(&mut self, names: &Cells) -> Result<(), String> {
        // A field may be called `stamp`, `kind` or `id`. Its column then has no other role.
        let mut others = Cells::default();
        let is_field = |name: &str| {
            let mut words = header::words(name);
            words.pop_if(|last| times::unit(last).is_some());
            let stem = words.join("_");
            !["time", "event", "key"].contains(&stem.as_str())
                && (self.schema.has_field(name) || self.schema.has_field(&stem))
        };
        names.iter().for_each(|name| others.push(if is_field(name) { "a field" } else { name }));
        self.set_columns(names, Columns::find(&others))?;
        if self.mapping.is_some() {
            // A mapping names its own fields, so it can do without a column that is in doubt.
            return Ok(());
        }
        if let Some(name) = self.columns.possible_key(&others) {
            self.possible_key.get_or_insert_with(|| excerpt(name).into());
        }
        self.columns.doubt.take().map_or(Ok(()), Err)
    }

    /// Takes the unit from a row of units under the header. Returns whether the row is one.
    pub(crate) fn take_units(&mut self) -> Result<bool, String> {
        let time = self.cell(self.columns.time).trim_matches(['(', ')', '[', ']']);
        let unit = times::unit(time).filter(|_| self.kind.is_none() || self.columns.unit.is_some());
        let Some(unit) = unit else { return Ok(time == "-" && matches!(self.name(), "" | "-")) };
        if let Some(known) = self.stated_unit().filter(|&known| known != unit) {
            return Err(format!(
                "this row says `{time}`, but the header or --time-unit says {known}: correct one"
            ));
        }
        self.columns.unit = Some(unit);
        Ok(true)
    }

    /// A cell without the apostrophes that some tools quote with, or mark text with.
    pub(crate) fn cell(&self, column: Option<usize>) -> &str {
        let cell = column.map_or("", |column| self.cells.get(column));
        cell.strip_prefix('\'').map_or(cell, |inner| trim(inner.strip_suffix('\'').unwrap_or(inner)))
    }

    pub(crate) fn name(&self) -> &str {
        self.schema
            .only_event()
            .filter(|_| self.columns.event.is_none() && self.mapping.is_none())
            .unwrap_or(self.cell(self.columns.event))
    }

    /// The time and key of the row's event.
    pub(crate) fn event(&mut self, line: u64) -> Result<(Instant, Option<u64>), String> {
        let time = self.time(line)?;
        match self.name() {
            "" => Err("the row has no event: name one, or delete the row".to_owned()),
            name if name.contains(['"', '\n']) => {
                Err(format!("the event `{}` holds a quotation mark or a line break", excerpt(name)))
            }
            name if name.contains(char::REPLACEMENT_CHARACTER) => {
                Err(format!("the event `{}` cannot be read", excerpt(name)))
            }
            _ => Ok((time, self.key()?)),
        }
    }

    /// Adds the row's event with its values. A table `has_columns` that are the same for all its rows.
    pub(crate) fn push(&mut self, line: u64, has_columns: bool, batch: &mut Batch) -> Result<(), String> {
        let (time, key) = self.event(line)?;
        batch.push_event((time, self.name(), key), |event, name, of| {
            match self
                .cell_for(name, of, self.unit())
                .or_else(|| self.cell_for(&format!("{event}.{name}"), of, self.unit()))
            {
                None if has_columns => Err(format!(
                    "the table has no column `{name}` for that field of `{event}`: add or rename one"
                )),
                cell => Ok(cell.map(Found::Cell)),
            }
        })
    }

    /// Hands the row to the mapping, which may take its time from another field.
    pub(crate) fn map(&mut self, line: u64, batch: &mut Batch) -> Result<(), String> {
        let time = self.columns.time.map(|_| self.time(line)).transpose();
        let Some(mapping) = &self.mapping else { return Ok(()) };
        let name = Some(self.name()).filter(|name| !name.is_empty());
        let mapped = mapping.apply(name, time.clone().unwrap_or_default(), self, self.unit(), batch);
        mapped.map_err(|fault| time.err().unwrap_or(fault))
    }

    pub(crate) fn notes(&self) -> impl Iterator<Item = String> {
        let key = self.possible_key.as_ref();
        [
            self.rounded.note("times rounded to the nearest nanosecond"),
            self.coarse.note("times whose exponent may hide lost digits, read as written"),
            key.map(|name| format!("`{name}` was not read: if it tells instances apart, rename it `key`")),
        ]
        .into_iter()
        .flatten()
    }

    pub(crate) fn time(&mut self, line: u64) -> Result<Instant, String> {
        let (mut text, date) = (self.cell(self.columns.time).to_owned(), self.cell(self.columns.date));
        if text.is_empty() {
            return Err("the row has no time: give it one, or delete the row".to_owned());
        }
        if !date.is_empty() && text.bytes().take(3).any(|byte| byte == b':') {
            text = format!("{date} {text}");
        }
        let evidence = times::evidence(&text);
        let reading = times::read(&text, self.unit(), self.mark_of(&text, evidence)?)?;
        if let Evidence::Shows(mark) = evidence {
            self.mark = Some(mark);
        }
        let first = *self.kind.get_or_insert(reading.kind);
        if first != reading.kind {
            let (text, this, first) = (excerpt(&text), reading.kind.description(), first.description());
            return Err(format!(
                "the time `{text}` is {this}, but the first was {first}: write them all alike"
            ));
        }
        if reading.is_rounded {
            self.rounded.count(line, &text);
        }
        if reading.is_coarse {
            self.coarse.count(line, &text);
        }
        Ok(reading.time)
    }

    fn mark_of(&self, text: &str, evidence: Evidence) -> Result<Mark, String> {
        match (evidence, self.mark) {
            (Evidence::Shows(shown), Some(mark)) if shown != mark => Err(format!(
                "`{}` does not fit the decimal mark `{}` that earlier times were read with: write them all alike",
                excerpt(text),
                mark.symbol()
            )),
            (Evidence::Shows(mark), _) | (_, Some(mark)) => Ok(mark),
            (Evidence::Ambiguous(written), None) => Err(times::ambiguous(text, written)),
            (Evidence::None, None) => Ok(Mark::Point),
        }
    }

    fn key(&self) -> Result<Option<u64>, String> {
        let text = self.cell(self.columns.key);
        if NO_KEY.iter().any(|none| none.eq_ignore_ascii_case(text)) {
            return Ok(None);
        }
        let key = if let Some(digits) = text.strip_prefix("0x").or(text.strip_prefix("0X")) {
            u64::from_str_radix(digits, 16).ok()
        } else if let Some(number) = Decimal::split(text).filter(|number| number.suffix.is_empty()) {
            let mark = match number.evidence() {
                Evidence::Shows(mark) => mark,
                evidence => self.mark_of(text, evidence)?,
            };
            let whole = number.scaled(mark, 1).filter(|key| !key.is_rounded && !key.has_lost_digits);
            whole.and_then(|key| key.value.try_into().ok())
        } else {
            None
        };
        key.map(Some).ok_or_else(|| {
            format!(
                "the key `{}` is not a whole number from 0 to {}, with all its digits",
                excerpt(text),
                u64::MAX
            )
        })
    }
}

impl Fields for Rows {
    fn get(&self, name: &str) -> Option<&str> {
        let exact = self.names.iter().position(|known| known == name);
        let column = exact.or_else(|| self.names.iter().position(|known| known.eq_ignore_ascii_case(name)));
        column.map(|column| self.cells.get(column))
    }

    fn cell_for(&self, name: &str, of: Type, unit: Option<Duration>) -> Option<Cell<'_>> {
        let cell = |column: usize, unit| Cell { text: self.cell(Some(column)), unit, mark: self.mark };
        if let Some(column) = self.names.iter().position(|known| known == name) {
            return Some(cell(column, unit));
        }
        let wanted = header::words(name);
        self.names.iter().enumerate().find_map(|(column, known)| match header::words(known) {
            words if words == wanted => Some(cell(column, unit)),
            words => {
                let (last, rest) = words.split_last().filter(|_| matches!(of, Type::Time | Type::Instant))?;
                Some(cell(column, Some(times::unit(last).filter(|_| rest == wanted)?)))
            }
        })
    }
}
