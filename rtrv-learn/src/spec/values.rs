//! The monitors for what a field holds.

use rtrv_core::Type;

use super::bound::{Bound, ENOUGH, above, duration, figures, float, rough, telling_digits, up_to};
use super::writer::{Writer, is_declarable, words};
use crate::Margin;
use crate::survey::field::Field;
use crate::survey::subject::Subject;

/// The last words of names whose numbers are labels, which another run is free to change.
const LABELS: [&str; 20] = [
    "id", "pid", "tid", "tgid", "vpid", "vtid", "cpu", "key", "handle", "addr", "address", "ptr", "ip",
    "port", "fd", "prio", "crc", "checksum", "hash", "state",
];
/// An instant that is older or newer than this, in nanoseconds, is on another clock.
const SAME_CLOCK: f64 = 10e9;
/// A range is taken to be known once the value has crossed it so often.
const SWINGS: u64 = 8;
/// With so few changes, a value is one of some settings.
const FEW_CHANGES: u64 = 20;

pub(super) struct Values<'a> {
    pub subject: &'a Subject,
    pub field: &'a Field,
    pub margin: Margin,
}

impl Values<'_> {
    pub(super) fn write(&self, writer: &mut Writer) {
        let Field { about, values, .. } = self.field;
        let name = &about.name;
        match self.field.of.filter(|_| !about.has_text && is_declarable(name) && !name.starts_with("common_"))
        {
            None | Some(Type::Bool) => {}
            Some(_) if self.field.is_unfit => {
                writer.comment(format_args!("`{name}` is not always a finite number."))
            }
            Some(_) if values.count < ENOUGH => {
                writer.comment(format_args!("`{name}` has too few values: {}.", values.count))
            }
            Some(Type::Instant) => self.age(writer),
            Some(Type::Int) if self.counter(writer) => {}
            Some(Type::Int) if words(name).last().is_some_and(|last| LABELS.contains(&last.as_str())) => {}
            Some(of) => self.range(of, writer),
        }
    }

    fn is_always_set(&self) -> bool {
        self.field.values.count == self.subject.count
    }

    fn about(&self, what: &str) -> String {
        format!("{} {} {what}", self.subject.name, self.field.about.name)
    }

    fn age(&self, writer: &mut Writer) {
        let (event, Field { about, values, .. }) = (&self.subject.name, self.field);
        if values.most().max(-values.least()) > SAME_CLOCK || !self.is_always_set() {
            return writer.comment(format_args!(
                "`{}` is not always set, or is on another clock, so it has no age.",
                about.name
            ));
        }
        if values.most() <= 0.0 {
            return writer
                .comment(format_args!("`{}` is never before its event, so it has no age.", about.name));
        }
        let Some(stamp) = writer.declare_field(event, &about.name, Type::Instant, "") else { return };
        let bound = Bound::upper(above(values, self.margin, f64::INFINITY), values, "ages", self.margin);
        let most = writer.constant(&self.about("age max"), &bound);
        writer.monitor(&self.about("age"), None, format_args!("max_age({event}, {stamp}, {most})"));
    }

    /// Returns whether the field is one.
    fn counter(&self, writer: &mut Writer) -> bool {
        let (event, Field { about, counter, values, .. }) = (&self.subject.name, self.field);
        if counter.increments < (ENOUGH - 1).max(4 * counter.others) {
            return false;
        }
        let of_width = about.detail.bits.filter(|&bits| bits < 63).map(|bits| 1_i64 << bits);
        // A counter that says how far it goes may stop short of its width.
        let of_range = about.detail.range.map(|(_, most)| most as i64).and_then(|most| most.checked_add(1));
        let (modulus, basis) =
            match (counter.modulus, of_range.filter(|&stated| Some(stated) <= of_width).or(of_width)) {
                (Some(seen), _) => (seen, "seen to wrap"),
                (None, Some(stated)) => (stated, "not seen to wrap: taken from its type"),
                (None, None) => (1 << 62, "not seen to wrap: lower this if it does"),
            };
        if counter.others > 0
            || values.least() < 0.0
            || values.most() >= modulus as f64
            || !self.is_always_set()
        {
            writer.comment(format_args!(
                "`{}` looks like a counter, but not at every event (jumps: {}), so these runs would fail `counts_up`.",
                about.name, counter.others
            ));
        } else if let Some(number) = writer.declare_field(event, &about.name, Type::Int, "") {
            let value = if modulus > 1 << 16 && modulus.count_ones() == 1 {
                format!("1 << {}", modulus.ilog2())
            } else {
                modulus.to_string()
            };
            let bound = Bound::new(value, format!("{} steps of 1, {basis}", counter.increments));
            let modulus = writer.constant(&self.about("modulus"), &bound);
            writer.monitor(
                &self.about("order"),
                None,
                format_args!("counts_up({event}, {number}, {modulus})"),
            );
        }
        true
    }

    fn range(&self, of: Type, writer: &mut Writer) {
        let Field { about, values, course, .. } = self.field;
        let (least, most, name) = (values.least(), values.most(), &about.name);
        let show = |value: f64| match of {
            Type::Time => rough(value),
            Type::Int => value.to_string(),
            _ => float(telling_digits(value, most - least)),
        };
        if least == most && (of != Type::Float || most == 0.0) {
            return writer.comment(format_args!("`{name}` is always {}.", show(most)));
        }
        let is_one_way = course.rises.min(course.falls) == 0 && course.rises.max(course.falls) > 2;
        let is_settled =
            !is_one_way && (course.swings >= SWINGS || course.rises + course.falls < FEW_CHANGES);
        let stated = about.detail.range.filter(|&(low, high)| low <= least && most <= high);
        let (low, high) = match stated {
            _ if is_settled && most.max(-least) < 9e15 => self.widened(stated),
            Some(stated) => stated,
            None => {
                let (least, most) = (show(least), show(most));
                return writer.comment(format_args!(
                    "`{name}` goes from {least} to {most}, and has not shown where its range ends."
                ));
            }
        };
        let basis = |is_upper| {
            let source = if is_settled { "" } else { "from the DBC file; " };
            format!("{source}{}", figures(values, "values", show, is_upper))
        };
        let is_everything =
            about.detail.bits.is_some_and(|bits| low <= 0.0 && high >= 2_f64.powi(bits as i32) - 1.0);
        if !is_everything {
            let range =
                Range { event: &self.subject.name, field: name, of, is_always_set: self.is_always_set() };
            range.write([(low, basis(false)), (high, basis(true))], writer);
        }
    }

    fn widened(&self, stated: Option<(f64, f64)>) -> (f64, f64) {
        let values = &self.field.values;
        let (least, most) = (values.least(), values.most());
        let span = if least < most { most - least } else { most.abs() };
        let room = |scale| (self.margin.0 * span).max(self.margin.for_tail(scale));
        let low = -up_to(room(values.lower.scale(values.count)) - least, span);
        let high = up_to(most + room(values.upper.scale(values.count)), span);
        let unsigned = self.field.about.detail.bits.map(|_| (0.0, f64::INFINITY));
        stated.or(unsigned).map_or((low, high), |(floor, ceiling)| (low.max(floor), high.min(ceiling)))
    }
}

/// A monitor that keeps a field between two bounds.
pub(super) struct Range<'a> {
    pub event: &'a str,
    pub field: &'a str,
    pub of: Type,
    pub is_always_set: bool,
}

impl Range<'_> {
    /// Each end comes with its basis.
    pub(super) fn write(&self, [(low, of_low), (high, of_high)]: [(f64, String); 2], writer: &mut Writer) {
        let Self { event, field, of, .. } = *self;
        let of = writer.type_for(field, of);
        let (low, high) = match of {
            Type::Float => (float(low), float(high)),
            Type::Time => (duration(low.floor()), duration(high.ceil())),
            _ => ((low.ceil() as i64).max(-i64::MAX).to_string(), (high.floor() as i64).to_string()),
        };
        // Until it is first set, a field holds its default.
        let default = if self.is_always_set { String::new() } else { format!(" = {low}") };
        let Some(value) = writer.declare_field(event, field, of, &default) else {
            return;
        };
        let low = writer.constant(&format!("{event} {field} min"), &Bound::new(low, of_low));
        let high = writer.constant(&format!("{event} {field} max"), &Bound::new(high, of_high));
        let body = format!("always {event} -> {value} >= {low} && {value} <= {high}");
        writer.monitor(&format!("{event} {field} range"), None, body);
    }
}
