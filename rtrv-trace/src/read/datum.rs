//! The value of one field, as a trace holds it, and what can be made of that.

use std::borrow::Cow;
use std::fmt::Write;

use rtrv_core::{Duration, Instant, Type, Value};

use super::number::{self, Number};
use super::text::trim;
use super::times;
use super::times::decimal::Mark;
use crate::excerpt::excerpt;

/// What tools write for a missing value.
const MISSING: [&str; 7] = ["", "-", "null", "none", "na", "n/a", "\\n"];

#[derive(Clone, Copy, Debug)]
pub(crate) enum Datum<'a> {
    Text(Cell<'a>),
    Number(Number),
    /// A whole number that is shown in hexadecimal.
    Identifier(u64),
    Bool(bool),
    /// Nanoseconds.
    Time(i128),
    Instant(i128),
    Bytes(&'a [u8]),
    /// The field exists, and has no value this time.
    Empty,
}

/// The text of one value, and what the trace says about it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cell<'a> {
    pub text: &'a str,
    /// What the field's name states.
    pub unit: Option<Duration>,
    pub mark: Option<Mark>,
}

impl<'a> Datum<'a> {
    pub(crate) fn of_text(text: &'a str) -> Self {
        Self::Text(Cell { text, unit: None, mark: None })
    }

    pub(crate) fn of_whole(value: impl Into<i128>) -> Self {
        Self::Number(Number::Exact(value.into(), 0))
    }

    pub(crate) fn text(self) -> Cow<'a, str> {
        match self {
            Self::Text(cell) => cell.text.into(),
            Self::Number(number) => number.to_string().into(),
            Self::Identifier(number) => format!("{number:#X}").into(),
            Self::Bool(value) => value.to_string().into(),
            Self::Time(nanos) | Self::Instant(nanos) => nanos.to_string().into(),
            Self::Bytes(bytes) => bytes
                .iter()
                .fold(String::new(), |mut digits, byte| {
                    _ = write!(digits, "{byte:02X}");
                    digits
                })
                .into(),
            Self::Empty => "".into(),
        }
    }

    pub(crate) fn is_missing(self) -> bool {
        match self {
            Self::Text(cell) => {
                let text = trim(cell.text);
                MISSING.iter().any(|missing| missing.eq_ignore_ascii_case(text))
            }
            other => matches!(other, Self::Empty),
        }
    }

    /// `None` is for what is no number.
    pub(crate) fn number(self) -> Result<Option<Number>, String> {
        Ok(match self {
            Self::Text(cell) => Number::read(trim(cell.text), cell.mark)?,
            Self::Number(number) => Some(number),
            Self::Identifier(number) => Some(Number::Exact(number.into(), 0)),
            Self::Bool(value) => Some(Number::Exact(value.into(), 0)),
            Self::Time(nanos) | Self::Instant(nanos) => Some(Number::Exact(nanos, 0)),
            Self::Bytes(_) | Self::Empty => None,
        })
    }

    /// A float that a binary file holds has all its digits, unlike one in text.
    pub(crate) fn whole(self) -> Result<Option<i128>, String> {
        Ok(match self {
            Self::Number(Number::Float(value)) => (value.fract() == 0.0).then_some(value as i128),
            _ => self.number()?.and_then(Number::whole),
        })
    }

    /// As a field of a spec. `unit` is that of times which state none, and `shift` is added to instants.
    pub(crate) fn value(self, of: Type, unit: Option<Duration>, shift: u64) -> Result<Value, String> {
        if self.is_missing() {
            return Ok(Value::Unchanged);
        }
        let misfit = |wanted: &str| format!("`{}` is not {wanted}", excerpt(trim(&self.text())));
        match of {
            Type::Bool => self.truth().map(Value::Bool).ok_or_else(|| misfit("`true`, `false`, `1` or `0`")),
            Type::Time => self.nanos(unit)?.try_into().map(Value::Time).map_err(|_| misfit("a duration")),
            Type::Instant => {
                let nanos =
                    i64::try_from(self.nanos(unit)? + i128::from(shift)).ok().filter(|&nanos| nanos >= 0);
                let instant = nanos.map(|nanos| Value::Instant(Instant::from_nanos(nanos as u64)));
                instant.ok_or_else(|| misfit("an instant: it is negative or before 1970"))
            }
            _ if matches!(self, Self::Time(_) | Self::Instant(_)) && of == Type::Float => {
                Err(misfit("a plain number: declare the field as an `instant` or a `time`"))
            }
            Type::Float => {
                self.number()?.map(|number| Value::Float(number.float())).ok_or_else(|| misfit("a number"))
            }
            _ => {
                let value = self.whole()?.and_then(|whole| whole.try_into().ok()).map(Value::Int);
                value.ok_or_else(|| misfit("a whole number of 64 bits, with all its digits"))
            }
        }
    }

    /// As the type that it shows itself. `None` is for text.
    pub(crate) fn natural_value(self, is_stamp: bool, unit: Option<Duration>, shift: u64) -> Option<Value> {
        let types: &[Type] = match self {
            Self::Text(_) if is_stamp => &[Type::Instant, Type::Int, Type::Float],
            Self::Text(cell) if cell.text.contains(['.', ',']) => &[Type::Float],
            Self::Text(_) => &[Type::Int, Type::Float, Type::Bool],
            Self::Number(Number::Exact(_, 0)) | Self::Identifier(_) => &[Type::Int, Type::Float],
            Self::Number(_) | Self::Empty => &[Type::Float],
            Self::Bool(_) => &[Type::Bool],
            Self::Time(_) => &[Type::Time],
            Self::Instant(_) => &[Type::Instant],
            Self::Bytes(_) => &[],
        };
        types.iter().find_map(|&of| self.value(of, unit, shift).ok())
    }

    fn truth(self) -> Option<bool> {
        match self {
            Self::Text(cell) if trim(cell.text).eq_ignore_ascii_case("true") => Some(true),
            Self::Text(cell) if trim(cell.text).eq_ignore_ascii_case("false") => Some(false),
            _ => [false, true]
                .into_iter()
                .find(|&truth| self.number() == Ok(Some(Number::Exact(truth.into(), 0)))),
        }
    }

    fn nanos(self, unit: Option<Duration>) -> Result<i128, String> {
        let (text, unit, mark) = match self {
            Self::Time(nanos) | Self::Instant(nanos) => return Ok(nanos),
            Self::Text(cell) => (self.text(), cell.unit.or(unit), cell.mark),
            _ => (self.text(), unit, None),
        };
        let text = trim(&text);
        Ok(times::read(text, unit, number::mark_of(text, mark)?)?.nanos.into())
    }
}
