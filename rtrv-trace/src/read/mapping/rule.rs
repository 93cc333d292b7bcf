//! One rule of a mapping, and what it makes of a line. Errors continue "the rule on line N of the mapping".

use std::cmp::Ordering;
use std::fmt;

use regex_lite::Regex;
use rtrv_core::{Duration, Type};

use super::number::{Number, integer};
use crate::excerpt::excerpt;
use crate::read::record::Fields;
use crate::read::scan::short_name;
use crate::read::values::{Cell, Found};

#[derive(Clone, Debug)]
pub(super) struct Rule {
    pub line: u64,
    /// None stands for every name.
    pub sources: Vec<String>,
    pub conditions: Vec<Condition>,
    pub event: Name,
    pub key: Option<Value>,
    pub time: Option<Time>,
    /// The fields of the event that have another name in the trace, or need arithmetic.
    pub fields: Vec<(String, Value)>,
}

#[derive(Clone, Debug)]
pub(super) enum Name {
    Fixed(String),
    From(Field),
}

#[derive(Clone, Debug)]
pub(super) struct Time {
    pub field: Field,
    pub unit: Option<Duration>,
}

/// The spellings of a field: the first that a line has counts.
#[derive(Clone, Debug)]
pub(super) struct Field(pub Vec<String>);

/// A field, and the arithmetic on it from left to right.
#[derive(Clone, Debug)]
pub(super) struct Value {
    pub field: Field,
    pub hex: bool,
    pub steps: Vec<(Step, i128)>,
}

pub(super) type Step = fn(i128, i128) -> Option<i128>;

#[derive(Clone, Debug)]
pub(super) struct Condition {
    pub value: Value,
    pub test: Test,
    pub negated: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Test {
    Present,
    OneOf { texts: Vec<String>, numbers: Vec<Number> },
    Is(Ordering, Number),
    Within(Number, Number),
    Matches(Regex),
}

/// A line's fields, and over them the named groups that a rule's expressions have caught.
pub(super) struct Scope<'a> {
    fields: &'a dyn Fields,
    groups: Vec<(&'a str, &'a str)>,
}

impl<'a> Scope<'a> {
    pub(super) fn new(fields: &'a dyn Fields) -> Self {
        Self { fields, groups: Vec::new() }
    }

    pub(super) fn cell_for(&self, name: &str, of: Type, unit: Option<Duration>) -> Option<Cell<'a>> {
        let group = self.groups.iter().rfind(|(group, _)| *group == name);
        group
            .map(|&(_, text)| Cell { text, unit, mark: None })
            .or_else(|| self.fields.cell_for(name, of, unit))
    }

    fn get(&self, name: &str) -> Option<&'a str> {
        let group = self.groups.iter().rfind(|(group, _)| *group == name);
        group.map(|&(_, text)| text).or_else(|| self.fields.get(name))
    }
}

impl Rule {
    pub(super) fn is_for(&self, names: [Option<&str>; 2]) -> bool {
        let mut spellings = names.into_iter().chain([names[0].map(short_name)]).flatten();
        self.sources.is_empty() || spellings.any(|name| self.sources.iter().any(|source| source == name))
    }

    /// Stops at the first false condition, so that an earlier one can guard a later one's field.
    pub(super) fn holds<'a>(&'a self, scope: &mut Scope<'a>) -> Result<bool, String> {
        for condition in &self.conditions {
            if condition.passes(scope)? == condition.negated {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Condition {
    fn passes<'a>(&'a self, scope: &mut Scope<'a>) -> Result<bool, String> {
        let value = &self.value;
        if let Test::Matches(regex) = &self.test {
            value.check_encoding(value.field.text(scope)?, [regex.as_str()].into_iter())?;
        }
        Ok(match &self.test {
            Test::Present => value.field.find(scope).is_some_and(|text| !text.is_empty()),
            Test::Is(order, bound) => value.number(scope)?.cmp(bound) == *order,
            Test::Within(least, most) => (least..=most).contains(&&value.number(scope)?),
            Test::OneOf { texts, numbers } if texts.is_empty() => numbers.contains(&value.number(scope)?),
            Test::OneOf { texts, numbers } => {
                let text = value.field.text(scope)?;
                value.check_encoding(text, texts.iter().map(String::as_str))?;
                texts.iter().any(|each| each == text)
                    || Number::parse(text).is_some_and(|n| numbers.contains(&n))
            }
            Test::Matches(regex) if regex.captures_len() == 1 => regex.is_match(value.field.text(scope)?),
            Test::Matches(regex) => {
                let Some(captures) = regex.captures(value.field.text(scope)?) else { return Ok(false) };
                let names = regex.capture_names().flatten();
                scope.groups.extend(names.filter_map(|name| Some((name, captures.name(name)?.as_str()))));
                true
            }
        })
    }
}

impl Field {
    fn find<'a>(&self, scope: &Scope<'a>) -> Option<&'a str> {
        self.0.iter().find_map(|name| scope.get(name))
    }

    pub(super) fn text<'a>(&self, scope: &Scope<'a>) -> Result<&'a str, String> {
        self.find(scope).ok_or_else(|| format!("needs the field `{self}`, which this line lacks"))
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("|"))
    }
}

impl Value {
    pub(super) fn is_plain(&self) -> bool {
        !self.hex && self.steps.is_empty()
    }

    pub(super) fn key(&self, scope: &Scope<'_>) -> Result<u64, String> {
        let key = self.integer(scope)?;
        key.try_into().map_err(|_| format!("makes the key {key}, which is not from 0 to {}", u64::MAX))
    }

    pub(super) fn for_field<'a>(
        &self,
        scope: &Scope<'a>,
        of: Type,
        unit: Option<Duration>,
    ) -> Result<Found<'a>, String> {
        match self.field.0.iter().find_map(|name| scope.cell_for(name, of, unit)) {
            Some(cell) if self.is_plain() => Ok(Found::Cell(cell)),
            _ => self.integer(scope).map(|number| Found::Number(number, unit)),
        }
    }

    fn number(&self, scope: &Scope<'_>) -> Result<Number, String> {
        let text = self.field.text(scope)?;
        let number =
            if self.is_plain() { Number::parse(text.trim()) } else { Number::whole(self.integer(scope)?) };
        number.ok_or_else(|| self.misfit("a number", text))
    }

    fn integer(&self, scope: &Scope<'_>) -> Result<i128, String> {
        let text = self.field.text(scope)?;
        let first = integer(text.trim(), if self.hex { 16 } else { 10 });
        let first = first.ok_or_else(|| self.misfit("a whole number", text))?;
        let result = self.steps.iter().try_fold(first, |value, (step, operand)| step(value, *operand));
        result.ok_or_else(|| format!("overflows on `{}`", self.field))
    }

    /// Text that has lost a character cannot be compared with any that is not ASCII.
    fn check_encoding<'a>(
        &self,
        text: &str,
        mut wanted: impl Iterator<Item = &'a str>,
    ) -> Result<(), String> {
        let is_doubtful = text.contains(char::REPLACEMENT_CHARACTER) && wanted.any(|each| !each.is_ascii());
        if is_doubtful {
            Err(format!("cannot compare `{}`, which is `{}`", self.field, excerpt(text)))
        } else {
            Ok(())
        }
    }

    fn misfit(&self, wanted: &str, text: &str) -> String {
        let field = &self.field;
        let is_hex = !self.hex && integer(text, 16).is_some();
        let advice =
            if is_hex { format!(": if that is hexadecimal, write `hex({field})`") } else { String::new() };
        format!("needs {wanted} in `{field}`, which is `{}`{advice}", excerpt(text))
    }
}
