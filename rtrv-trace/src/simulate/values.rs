//! Values to try for the fields of an event: those near the spec's constants, and near the last ones.

use rtrv_core::internal::code::op;
use rtrv_core::{Duration, Field, Instant, Table, Type, Value};
use rustc_hash::FxHashMap;

/// A constant beyond this is taken for the bits of a float.
const LARGEST_INTEGER: u64 = 1 << 60;

pub(super) struct Guesses<'t> {
    table: Table<'t>,
    integers: Vec<i64>,
    floats: Vec<f64>,
    /// The last that was accepted, by the field's name.
    last: FxHashMap<&'t str, Value>,
}

impl<'t> Guesses<'t> {
    pub(super) fn new(table: Table<'t>) -> Self {
        let nodes = table.monitors().flat_map(|monitor| monitor.program().nodes());
        let constants = nodes.filter(|node| node.op == op::CONSTANT).map(|node| node.argument() as i64);
        let (mut integers, floats): (Vec<_>, Vec<_>) =
            constants.partition(|own| own.unsigned_abs() < LARGEST_INTEGER);
        let floats = floats
            .into_iter()
            .map(|bits| f64::from_bits(bits as u64))
            .filter(|own| own.is_finite())
            .chain([0.0, 1.0]);
        integers.extend([0, 1]);
        Self { table, integers, floats: floats.collect(), last: FxHashMap::default() }
    }

    /// Whether any monitor has values.
    pub(super) fn are_needed(&self) -> bool {
        self.integers.len() > 2
    }

    /// One of the spec's constants as a duration, or a part of it.
    pub(super) fn duration(&self, random: &mut fastrand::Rng) -> Duration {
        let nanos = self.integers[random.usize(..self.integers.len())].unsigned_abs();
        Duration::from_nanos(if random.bool() { nanos } else { random.u64(..=nanos) })
    }

    pub(super) fn draw(&self, event: u16, now: Instant, random: &mut fastrand::Rng) -> Vec<Value> {
        self.table.fields(event).map(|field| self.one(field, now, random)).collect()
    }

    fn one(&self, field: Field<'_>, now: Instant, random: &mut fastrand::Rng) -> Value {
        let last = self.last.get(field.name).copied().filter(|_| random.bool());
        match (field.of, last) {
            (Type::Bool, _) => Value::Bool(random.bool()),
            (Type::Instant, _) => Value::Instant(now - self.duration(random)),
            (Type::Float, _) => {
                let constant = self.floats[random.usize(..self.floats.len())];
                let share = f64::from(random.i32(-4..=12)) / 8.0;
                Value::Float(if let Some(Value::Float(last)) = last {
                    last + constant * (share - 0.5) / 4.0
                } else {
                    constant * share
                })
            }
            (of, _) => {
                let near = match last {
                    Some(Value::Int(last) | Value::Time(last)) => last,
                    _ => self.integers[random.usize(..self.integers.len())],
                };
                let near = near.saturating_add(random.i64(-1..=1));
                let value = match field.range {
                    Some((least, most)) if !(least..=most).contains(&near) || random.bool() => {
                        random.i64(least..=most)
                    }
                    _ => near,
                };
                if of == Type::Time { Value::Time(value) } else { Value::Int(value) }
            }
        }
    }

    pub(super) fn accept(&mut self, event: u16, values: &[Value]) {
        self.last.extend(self.table.fields(event).map(|field| field.name).zip(values.iter().copied()));
    }
}
