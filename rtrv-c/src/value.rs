//! The values of fields.

use std::ffi::c_int;

use rtrv_runtime as rust;

use crate::boundary::{instant, required};
use crate::status::Status::{self, RTRV_ERROR_INVALID};

/// What an rtrv_value holds.
#[repr(C)]
pub enum Type {
    /// Nothing: the field keeps the value that it has.
    Unchanged = 0,
    /// `integer` is zero for false.
    Bool = 1,
    /// `integer`.
    Int = 2,
    /// `real`.
    Float = 3,
    /// `integer` is a duration in nanoseconds.
    Time = 4,
    /// `integer` is in nanoseconds on the runtime's clock.
    Instant = 5,
}

/// The value of a field.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Value {
    /// An rtrv_type.
    pub of: c_int,
    pub integer: i64,
    pub real: f64,
}

impl Value {
    fn read(&self) -> Result<rust::Value, Status> {
        let Self { of, integer, real } = *self;
        Ok(match of {
            _ if of == Type::Unchanged as c_int => rust::Value::Unchanged,
            _ if of == Type::Bool as c_int => rust::Value::Bool(integer != 0),
            _ if of == Type::Int as c_int => rust::Value::Int(integer),
            _ if of == Type::Float as c_int => rust::Value::Float(real),
            _ if of == Type::Time as c_int => rust::Value::Time(integer),
            _ if of == Type::Instant as c_int => rust::Value::Instant(instant(integer)?),
            _ => return Err(RTRV_ERROR_INVALID),
        })
    }

    /// The values of an array, if they all are some.
    ///
    /// # Safety
    ///
    /// Unless `count` is zero, `values` is null or points at that many, which outlive the result.
    pub(crate) unsafe fn list<'a>(
        values: *const Self,
        count: usize,
    ) -> Result<impl Iterator<Item = rust::Value> + Clone + 'a, Status> {
        required((count == 0 || !values.is_null()).then_some(()))?;
        let values: &'a [Self] = match count {
            0 => &[],
            // SAFETY: the caller's contract.
            _ => unsafe { std::slice::from_raw_parts(values, count) },
        };
        values.iter().try_for_each(|value| value.read().map(drop))?;
        Ok(values.iter().filter_map(|value| value.read().ok()))
    }
}

impl From<rust::Value> for Value {
    fn from(value: rust::Value) -> Self {
        let (of, integer, real) = match value {
            rust::Value::Bool(value) => (Type::Bool, value.into(), 0.0),
            rust::Value::Int(value) => (Type::Int, value, 0.0),
            rust::Value::Float(value) => (Type::Float, 0, value),
            rust::Value::Time(nanos) => (Type::Time, nanos, 0.0),
            rust::Value::Instant(instant) => (Type::Instant, instant.as_nanos().cast_signed(), 0.0),
            _ => (Type::Unchanged, 0, 0.0),
        };
        Self { of: of as c_int, integer, real }
    }
}
