//! The text of a spec, with names that do not clash.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{Display, Write};

use rtrv_core::Type;

use super::Draft;
use super::bound::Bound;

/// A spec's limits.
const MAX_MONITORS: usize = 4096;
const MAX_FIELDS: usize = 64;
const MAX_NAME_BYTES: usize = 100;

#[derive(Default)]
pub(super) struct Writer {
    /// The declarations of each event's fields, by their names.
    events: BTreeMap<String, BTreeMap<String, String>>,
    /// Fields of one name have one type, whatever their events.
    types: BTreeMap<String, Type>,
    taken: BTreeSet<String>,
    body: String,
    heading: Option<String>,
    monitors: usize,
}

pub(super) fn is_declarable(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|each| each.is_ascii_alphanumeric() || each == '_')
        && name.len() <= MAX_NAME_BYTES
        && !matches!(name, "true" | "false" | "at_start")
}

/// The words of `imu_accel` or `WheelSpeed`.
pub(super) fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for each in name.chars() {
        let begins_word =
            each.is_ascii_uppercase() && spaced.ends_with(|last: char| last.is_ascii_lowercase());
        spaced.extend(begins_word.then_some(' '));
        spaced.push(if each.is_ascii_alphanumeric() { each } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

impl Writer {
    /// `names` are those of all events and fields.
    pub(super) fn new<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        Self { taken: names.map(str::to_owned).collect(), ..Self::default() }
    }

    /// Begins a paragraph, which is left out if it stays empty.
    pub(super) fn section(&mut self, heading: impl Display) {
        self.heading = Some(heading.to_string());
    }

    /// Writes the heading even if nothing has followed it.
    pub(super) fn end_section(&mut self) {
        if let Some(heading) = self.heading.take() {
            _ = writeln!(self.body, "\n// {}", plain(heading));
        }
    }

    pub(super) fn has_field(&self, name: &str) -> bool {
        self.events.values().any(|fields| fields.contains_key(name))
    }

    pub(super) fn has_fields(&self) -> bool {
        self.events.values().any(|fields| !fields.is_empty())
    }

    pub(super) fn comment(&mut self, text: impl Display) {
        self.line(format_args!("// {}", plain(text)));
    }

    pub(super) fn line(&mut self, text: impl Display) {
        self.end_section();
        _ = writeln!(self.body, "{text}");
    }

    pub(super) fn declare(&mut self, event: &str) {
        self.events.entry(event.to_owned()).or_default();
    }

    /// Makes an integer of this name a float, where its monitor allows.
    pub(super) fn reserve_float(&mut self, field: &str) {
        self.types.insert(field.to_owned(), Type::Float);
    }

    pub(super) fn type_for(&self, field: &str, own: Type) -> Type {
        if own == Type::Int && self.types.get(field) == Some(&Type::Float) { Type::Float } else { own }
    }

    /// Returns how to name the field, unless it cannot be declared. `default` is empty, or ` = VALUE`.
    pub(super) fn declare_field(
        &mut self,
        event: &str,
        field: &str,
        of: Type,
        default: &str,
    ) -> Option<String> {
        if *self.types.entry(field.to_owned()).or_insert(of) != of {
            self.comment(format_args!(
                "`{field}` is left out: another event has a field of that name and another type."
            ));
            return None;
        }
        let fields = self.events.entry(event.to_owned()).or_default();
        if fields.len() == MAX_FIELDS && !fields.contains_key(field) {
            self.comment(format_args!("`{field}` is left out: an event has at most {MAX_FIELDS} fields."));
            return None;
        }
        fields.insert(field.to_owned(), format!("{field}: {}{default}", of.name()));
        Some(format!("{event}.{field}"))
    }

    /// Returns its name, which is made of the words of `about`.
    pub(super) fn constant(&mut self, about: &str, bound: &Bound) -> String {
        let name = self.fresh(words(about).join("_").to_uppercase());
        self.line(format_args!("const {name} = {}; // {}", bound.value, plain(&bound.basis)));
        name
    }

    /// `keys` is the constant for the room, if it has keys.
    pub(super) fn monitor(&mut self, about: &str, keys: Option<&str>, body: impl Display) {
        let capitalised = |word: String| word[..1].to_uppercase() + &word[1..];
        let name = self.fresh(words(about).into_iter().map(capitalised).collect());
        let line =
            format!("monitor {name}{} = {body};", keys.map(|keys| format!("[{keys}]")).unwrap_or_default());
        if self.monitors == MAX_MONITORS {
            return self.comment(format_args!("Beyond the limit of {MAX_MONITORS}: {line}"));
        }
        self.monitors += 1;
        self.line(line);
    }

    pub(super) fn finish(self, preface: &[String]) -> Draft {
        let mut text: String = preface.iter().map(|line| format!("// {}\n", plain(line))).collect();
        text += "use std;\n\n";
        for (event, fields) in self.events {
            let fields: Vec<_> = fields.into_values().collect();
            _ = match fields.join(", ") {
                all if all.is_empty() => writeln!(text, "event {event};"),
                all if all.len() < 90 => writeln!(text, "event {event}({all});"),
                _ => writeln!(text, "event {event}(\n    {}\n);", fields.join(",\n    ")),
            };
        }
        Draft { text: text + &self.body, monitors: self.monitors }
    }

    fn fresh(&mut self, mut name: String) -> String {
        if name.starts_with(|first: char| first.is_ascii_digit()) {
            name.insert(0, '_');
        }
        while !self.taken.insert(name.clone()) {
            name.push('_');
        }
        name
    }
}

/// A trace's own text must not end a comment's line, or steer a terminal.
fn plain(text: impl Display) -> String {
    let is_safe = |each: char| each.is_ascii_graphic() || each == ' ' || each.is_alphanumeric();
    text.to_string().chars().map(|each| if is_safe(each) { each } else { '?' }).collect()
}
