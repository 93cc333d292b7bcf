//! The fields of events, and their values.

use alloc::boxed::Box;
use core::fmt;

use crate::table::format::{field, root};
use crate::table::{List, Table};
use crate::time::{Duration, Instant};

/// The type of a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    /// `bool`.
    Bool,
    /// `int`, or a range of integers.
    Int,
    /// `float`.
    Float,
    /// `time`, or a range of durations.
    Time,
    /// `instant`.
    Instant,
}

impl Type {
    /// By their numbers in a table.
    #[doc(hidden)]
    pub const ALL: [Self; 5] = [Self::Bool, Self::Int, Self::Float, Self::Time, Self::Instant];

    pub(crate) fn decode(number: u32) -> Self {
        Self::ALL.get(number as usize).copied().unwrap_or(Self::Int)
    }

    /// Its name in the spec language.
    pub fn name(self) -> &'static str {
        ["bool", "int", "float", "time", "instant"].get(self as usize).copied().unwrap_or_default()
    }

    /// The value that a word of this type holds.
    #[doc(hidden)]
    pub fn value(self, word: u64) -> Value {
        match self {
            Self::Bool => Value::Bool(word != 0),
            Self::Int => Value::Int(word as i64),
            Self::Float => Value::Float(f64::from_bits(word)),
            Self::Time => Value::Time(word as i64),
            Self::Instant => Value::Instant(Instant::from_nanos(word)),
        }
    }
}

/// The value of a field. `into` makes one of a `bool`, an `i64`, an `f64`, a duration or an [`Instant`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// For a `bool`.
    Bool(bool),
    /// For an `int`, or a range of integers.
    Int(i64),
    /// For a `float`.
    Float(f64),
    /// Nanoseconds, for a `time` or a range of durations.
    Time(i64),
    /// For an `instant`.
    Instant(Instant),
    /// The field keeps the value that it has.
    Unchanged,
}

impl Value {
    /// Its type and its word, unless it is [`Unchanged`](Self::Unchanged).
    #[doc(hidden)]
    #[inline(always)]
    pub fn word(self) -> Option<(Type, u64)> {
        Some(match self {
            Self::Bool(value) => (Type::Bool, value.into()),
            Self::Int(value) => (Type::Int, value as u64),
            Self::Float(value) => (Type::Float, value.to_bits()),
            Self::Time(nanos) => (Type::Time, nanos as u64),
            Self::Instant(instant) => (Type::Instant, instant.as_nanos()),
            Self::Unchanged => return None,
        })
    }
}

macro_rules! conversions {
    ($($type:ty => |$value:ident| $result:expr,)*) => {$(
        impl From<$type> for Value {
            #[inline(always)]
            fn from($value: $type) -> Self {
                $result
            }
        }
    )*};
}

conversions! {
    bool => |value| Self::Bool(value),
    i64 => |value| Self::Int(value),
    f64 => |value| Self::Float(value),
    Duration => |value| Self::Time(value.as_nanos().min(i64::MAX as u64) as i64),
    core::time::Duration => |value| Duration::from(value).into(),
    Instant => |value| Self::Instant(value),
}

/// As a spec or a trace would write it.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Bool(value) => write!(f, "{value}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Time(nanos) => {
                write!(
                    f,
                    "{}{}",
                    if nanos < 0 { "-" } else { "" },
                    Duration::from_nanos(nanos.unsigned_abs())
                )
            }
            Self::Instant(instant) => write!(f, "{}", instant.since(Instant::ZERO)),
            Self::Unchanged => Ok(()),
        }
    }
}

/// A field of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Field<'t> {
    /// Its name.
    pub name: &'t str,
    /// Its type.
    pub of: Type,
    /// Its least and its greatest value, if it has a range. Durations are in nanoseconds.
    pub range: Option<(i64, i64)>,
    /// Whether any monitor reads it.
    pub is_read: bool,
}

impl<'t> Table<'t> {
    /// The fields of an event, in the order of their declaration.
    pub fn fields(self, event: u16) -> impl ExactSizeIterator<Item = Field<'t>> + Clone {
        let field = |record: List<'t>| Field {
            name: record.text(field::NAME),
            of: Type::decode(record.number(field::TYPE)),
            range: record.array(field::RANGE).first_chunk().map(|ends| ends.map(i64::from_le_bytes).into()),
            is_read: record.number(field::IS_READ) != 0,
        };
        self.root.optional_list(root::FIELDS).list(event.into()).lists().map(field)
    }
}

/// The types of each event's fields.
pub struct FieldTypes(Box<[Box<[Type]>]>);

impl FieldTypes {
    /// Those of a spec.
    pub fn of(table: Table<'_>) -> Self {
        Self(
            (0..table.events().len() as u16)
                .map(|event| table.fields(event).map(|field| field.of).collect())
                .collect(),
        )
    }

    /// Whether there is one value of the right type for each field.
    pub fn fit(&self, event: u16, mut values: impl Iterator<Item = Value>) -> bool {
        let mut types = self.0.get(usize::from(event)).map_or(&[][..], |types| types).iter();
        let fits =
            |value: Value| types.next().is_some_and(|&of| value.word().is_none_or(|(given, _)| given == of));
        values.all(fits) && types.next().is_none()
    }
}
