//! From a row of named cells, of CSV or of JSON, to an event.

use std::cell::RefCell;

use rtrv_core::{Duration, Instant, Type};
use rustc_hash::FxHashMap;

use super::cells::Cells;
use super::header::{self, Columns};
use crate::ReadOptions;
use crate::excerpt::excerpt;
use crate::read::batch::Batch;
use crate::read::datum::{Cell, Datum};
use crate::read::key::key;
use crate::read::mapping::Source;
use crate::read::record::Fields;
use crate::read::scan::declarable;
use crate::read::text::trim;
use crate::read::times::clock::{Clock, NO_TIME};
use crate::read::times::decimal::{Evidence, Mark};
use crate::read::times::{self, Kind, Reading};
use crate::read::translator::Translator;
use crate::read::values::{Detail, Schema};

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

/// A field's column, the unit that its name states, and whether that may be another word, as in `speed_min`.
type Place = (usize, Option<Duration>, bool);

#[derive(Default)]
pub(crate) struct Rows {
    pub names: Cells,
    pub cells: Cells,
    pub columns: Columns,
    pub is_mapped: bool,
    /// Whether all rows have the same columns, so that a missing one will never come.
    pub has_header: bool,
    pub schema: Schema,
    /// The file's decimal mark, once it is known or assumed.
    pub mark: Option<Mark>,
    /// How the first time was written.
    pub kind: Option<Kind>,
    pub clock: Clock,
    /// Where the fields that were asked for are under the present names.
    places: RefCell<FxHashMap<String, Option<Place>>>,
    given_unit: Option<Duration>,
    pub default_unit: Option<Duration>,
    possible_key: Option<String>,
    rounded: Tally,
    coarse: Tally,
}

impl Rows {
    pub(crate) fn new(options: &ReadOptions) -> Self {
        Self {
            is_mapped: options.mapping.is_some(),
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
        self.places.get_mut().clear();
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
        let has_time = names
            .iter()
            .any(|name| header::words(name).first().is_some_and(|first| first.starts_with("time")));
        let is_field = |name: &str| {
            let mut words = header::words(name);
            words.pop_if(|last| times::unit(last).is_some());
            let stem = words.join("_");
            let is_second_time = self.schema.is_open() && stem == "stamp" && has_time;
            !["time", "event", "key"].contains(&stem.as_str())
                && (self.schema.has_field(name) || self.schema.has_field(&stem) || is_second_time)
        };
        names.iter().for_each(|name| others.push(if is_field(name) { "a field" } else { name }));
        self.set_columns(names, Columns::find(&others))?;
        if self.is_mapped {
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
            .filter(|_| self.columns.event.is_none() && !self.is_mapped)
            .unwrap_or(self.cell(self.columns.event))
    }

    /// Adds the row's event with its values.
    pub(crate) fn push(&mut self, line: u64, batch: &mut Batch) -> Result<(), String> {
        let time = self.time(line)?;
        match self.name() {
            "" => Err("the row has no event: name one, or delete the row".to_owned()),
            name if name.contains(['"', '\n']) => {
                Err(format!("the event `{}` holds a quotation mark or a line break", excerpt(name)))
            }
            name if name.contains(char::REPLACEMENT_CHARACTER) => {
                Err(format!("the event `{}` cannot be read", excerpt(name)))
            }
            name => {
                let text = self.cell(self.columns.key);
                let is_keyed = !NO_KEY.iter().any(|none| none.eq_ignore_ascii_case(text));
                let key = is_keyed.then(|| key(&[self.key_cell(text)?], &batch.notation)).transpose()?;
                batch.set_style(self.clock.style);
                batch.push_event((time, name, key), self, self.unit())
            }
        }
    }

    /// In a key, a separator before three digits needs the times to say what it is.
    fn key_cell<'a>(&self, text: &'a str) -> Result<Datum<'a>, String> {
        match (times::evidence(text), self.mark) {
            (Evidence::Ambiguous(written), None) => Err(times::ambiguous(text, written)),
            (Evidence::Ambiguous(written), Some(mark)) if written != mark => {
                let whole = text.replace(written.symbol(), "").parse::<i64>();
                Ok(whole.map_or(Datum::of_text(text), Datum::of_whole))
            }
            _ => Ok(Datum::Text(Cell { text, unit: None, mark: self.mark })),
        }
    }

    /// Hands the row to the mapping, which may take its time from another field.
    pub(in crate::read) fn map(&mut self, line: u64, translator: &mut Translator) -> Result<(), String> {
        let time = self.columns.time.map(|_| self.time(line)).transpose();
        let source = Source {
            names: [Some(self.name()).filter(|name| !name.is_empty()), None],
            time: time.clone().unwrap_or_default().ok_or(NO_TIME),
            style: self.clock.style,
            fields: self,
            unit: self.unit(),
        };
        translator
            .take(&source, "", None)
            .map_err(|fault| time.err().filter(|_| fault == NO_TIME).unwrap_or(fault))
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
        .chain(self.clock.notes())
    }

    fn time(&mut self, line: u64) -> Result<Instant, String> {
        let (reading, text) = self.reading(line)?;
        self.clock.instant(&reading, &text)
    }

    /// The row's time as it stands, for rows that need not be in order.
    pub(crate) fn nanos(&mut self, line: u64) -> Result<u64, String> {
        let (reading, text) = self.reading(line)?;
        reading.nanos.try_into().map_err(|_| times::negative(&text))
    }

    fn reading(&mut self, line: u64) -> Result<(Reading, String), String> {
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
        if first.description() != reading.kind.description() {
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
        Ok((reading, text))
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

    /// The column of a field: to the letter, or else but for case and punctuation, or else with a unit after it.
    fn search(&self, name: &str) -> Option<Place> {
        let find = |is_meant: &dyn Fn(&str) -> bool| self.names.iter().position(is_meant);
        let wanted = header::words(name);
        let has_unit = |known: &str| {
            header::words(known)
                .split_last()
                .is_some_and(|(last, rest)| rest == wanted && times::unit(last).is_some())
        };
        let column = find(&|known| known == name)
            .or_else(|| find(&|known| known.eq_ignore_ascii_case(name) || declarable(known) == name))
            .or_else(|| find(&|known| header::words(known) == wanted))
            .or_else(|| find(&has_unit))?;
        let words = header::words(self.names.get(column));
        let last = words.last().filter(|_| words.len() > 1).map_or("", String::as_str);
        Some((column, times::unit(last), words.len() > wanted.len() && matches!(last, "min" | "h")))
    }

    fn datum(&self, name: &str, is_time: bool) -> Option<Datum<'_>> {
        let known = self.places.borrow().get(name).copied();
        let place = known
            .unwrap_or_else(|| *self.places.borrow_mut().entry(name.to_owned()).or_insert(self.search(name)));
        let (column, unit, _) = place.filter(|&(.., is_doubtful)| is_time || !is_doubtful)?;
        Some(Datum::Text(Cell { text: self.cell(Some(column)), unit, mark: self.mark }))
    }
}

impl Fields for Rows {
    fn get(&self, name: &str) -> Result<Option<Datum<'_>>, String> {
        Ok(self.datum(name, false))
    }

    fn of_event(&self, event: &str, name: &str, of: Type) -> Result<Option<Datum<'_>>, String> {
        let is_time = matches!(of, Type::Time | Type::Instant);
        match self.datum(name, is_time).or_else(|| self.datum(&format!("{event}.{name}"), is_time)) {
            None if self.has_header => Err(format!(
                "the table has no column `{name}` for that field of `{event}`: add or rename one"
            )),
            found => Ok(found),
        }
    }

    fn list(&self, each: &mut dyn FnMut(&str, Detail)) {
        let Columns { time, event, key, date, .. } = self.columns;
        for (column, name) in self.names.iter().enumerate() {
            if !name.is_empty()
                && ![time, event, key, date].contains(&Some(column))
                && !self.cells.get(column).is_empty()
            {
                each(&declarable(name), Detail::default());
            }
        }
    }
}
