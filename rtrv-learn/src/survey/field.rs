//! What one field of an event holds.

use rtrv_core::{Instant, Type, Value};
use rtrv_trace::Discovered;

use super::spread::Spread;

pub(crate) struct Field {
    pub about: Discovered,
    /// `None` until it has a value.
    pub of: Option<Type>,
    /// It has had values of different types, or one that is not finite.
    pub is_unfit: bool,
    /// Durations are in nanoseconds, and of an instant this is its age.
    pub values: Spread,
    pub counter: Counter,
    pub course: Course,
}

/// The steps of an integer from each event to the next.
#[derive(Default)]
pub(crate) struct Counter {
    last: Option<i64>,
    pub increments: u64,
    pub others: u64,
    /// One more than the value from which it went to 0.
    pub modulus: Option<i64>,
}

/// How a value moves within its range.
#[derive(Default)]
pub(crate) struct Course {
    last: Option<f64>,
    pub rises: u64,
    pub falls: u64,
    /// How often it has gone between the outer thirds of its range, since that was much smaller.
    pub swings: u64,
    span: f64,
    is_high: bool,
}

impl Field {
    pub(crate) fn new(about: Discovered) -> Self {
        let (values, counter, course) = Default::default();
        Self { about, of: None, is_unfit: false, values, counter, course }
    }

    pub(crate) fn add(&mut self, value: Value, now: Instant) {
        let (of, sample) = match value {
            Value::Bool(value) => (Type::Bool, u8::from(value).into()),
            Value::Int(value) => (Type::Int, value as f64),
            Value::Float(value) => (Type::Float, value),
            Value::Time(nanos) => (Type::Time, nanos as f64),
            Value::Instant(stamp) => {
                (Type::Instant, (now.as_nanos() as i64 - stamp.as_nanos() as i64) as f64)
            }
            _ => return,
        };
        match (self.of.unwrap_or(of), of) {
            (Type::Int, Type::Float) | (Type::Float, Type::Int) => self.of = Some(Type::Float),
            (known, _) if known == of => self.of = Some(of),
            _ => self.is_unfit = true,
        }
        if !sample.is_finite() {
            self.is_unfit = true;
            return;
        }
        self.values.add(sample);
        self.course.add(sample, self.values.least(), self.values.most());
        if let Value::Int(value) = value {
            self.counter.add(value);
        }
    }

    pub(crate) fn end_run(&mut self) {
        (self.counter.last, self.course.last) = (None, None);
    }
}

impl Counter {
    fn add(&mut self, value: i64) {
        let Some(next) = self.last.replace(value).and_then(|last| last.checked_add(1)) else { return };
        let wraps = value == 0 && next > 2 && *self.modulus.get_or_insert(next) == next;
        *if value == next || wraps { &mut self.increments } else { &mut self.others } += 1;
    }
}

impl Course {
    fn add(&mut self, sample: f64, least: f64, most: f64) {
        if let Some(last) = self.last.replace(sample) {
            self.rises += u64::from(sample > last);
            self.falls += u64::from(sample < last);
        }
        let span = most - least;
        if span > 1.3 * self.span {
            (self.span, self.swings) = (span, 0);
        }
        let is_across = if self.is_high { sample < least + span / 3.0 } else { sample > most - span / 3.0 };
        self.swings += u64::from(is_across);
        self.is_high ^= is_across;
    }
}
