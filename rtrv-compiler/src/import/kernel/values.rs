//! The numbers and times that a kernel model writes, or only names.

use rtrv_core::Duration;

use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Span;
use crate::import::bindings::{Bindings, NOMINAL_UNIT, NeedKind};
use crate::import::lower::Lowered;

const NANOS_PER_SECOND: i64 = 1_000_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Nanoseconds,
    Jiffies,
}

fn is_literal(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_digit() || first == '-')
}

/// What a literal's unit, or the end of a name, says that its variable counts in.
pub(super) fn unit_of(word: &str) -> Option<Unit> {
    let lowercase = word.to_ascii_lowercase();
    let (nanoseconds, jiffies) = if is_literal(word) { ("s", "j") } else { ("_ns", "_jiffies") };
    match () {
        () if lowercase.ends_with(jiffies) => Some(Unit::Jiffies),
        () if lowercase.ends_with(nanoseconds) => Some(Unit::Nanoseconds),
        () => None,
    }
}

pub(super) struct Values<'a> {
    pub bindings: &'a Bindings<'a>,
}

impl Values<'_> {
    /// The text of a literal, or the one given for a name.
    fn text<'w>(&'w self, word: &'w str, span: Span, example: &str) -> Option<&'w str> {
        let text = if is_literal(word) { Some(word) } else { self.bindings.text(word) };
        if text.is_none() {
            self.bindings.need(
                NeedKind::Value(word.to_owned()),
                span,
                format!("give it with `Compiler::set(\"{word}\", \"{example}\")`"),
            );
        }
        text
    }

    pub(super) fn integer(&self, word: &str, span: Span) -> Lowered<i64> {
        let Some(text) = self.text(word, span, "NUMBER") else { return Ok(0) };
        let hexadecimal = || i64::from_str_radix(text.strip_prefix("0x")?, 16).ok();
        let value =
            text.parse().ok().or_else(hexadecimal).or_else(|| text.parse::<bool>().ok().map(i64::from));
        value.ok_or_else(|| wrong(word, text, "an integer", span))
    }

    /// A time for a variable that counts in `unit`, if anything says so.
    pub(super) fn nanos(&self, word: &str, unit: Option<Unit>, span: Span) -> Lowered<i64> {
        let unit = unit_of(word).or(unit);
        // `HZ` may be set for any model in jiffies, even if each bound is given as a duration.
        let hertz = self.bindings.text("HZ").filter(|_| unit == Some(Unit::Jiffies));
        let Some(text) = self.text(word, span, "DURATION") else { return Ok(NOMINAL_UNIT) };
        let in_jiffies = text.strip_suffix('j');
        let nanos = match in_jiffies.unwrap_or(text).parse::<i64>() {
            Err(_) => text.parse::<Duration>().ok().and_then(|time| i64::try_from(time.as_nanos()).ok()),
            Ok(0) => Some(0),
            Ok(count) if in_jiffies.is_some() || unit == Some(Unit::Jiffies) => {
                self.jiffies(count, hertz.or_else(|| self.bindings.text("HZ")), span)?
            }
            Ok(count) if unit == Some(Unit::Nanoseconds) => Some(count),
            Ok(count) => {
                self.bindings.need_unit(span);
                count.checked_mul(self.bindings.unit())
            }
        };
        nanos.ok_or_else(|| wrong(word, text, "a time, such as `250us`", span))
    }

    fn jiffies(&self, count: i64, hertz: Option<&str>, span: Span) -> Lowered<Option<i64>> {
        let Some(text) = hertz else {
            if self.bindings.time_unit.is_none() {
                let help = "give the kernel's ticks in a second with `Compiler::set(\"HZ\", \"250\")`, or a tick with `Compiler::time_unit(\"4ms\")`";
                self.bindings.need(NeedKind::Value("HZ".to_owned()), span, help);
            }
            return Ok(count.checked_mul(self.bindings.unit()));
        };
        let hertz = text.parse::<i64>().ok().filter(|&hertz| hertz > 0);
        let hertz = hertz.ok_or_else(|| wrong("HZ", text, "a positive integer", span))?;
        Ok(i64::try_from(i128::from(count) * i128::from(NANOS_PER_SECOND) / i128::from(hertz)).ok())
    }
}

fn wrong(word: &str, text: &str, expected: &str, span: Span) -> Diagnostic {
    let message = if word == text {
        format!("cannot read `{word}`")
    } else {
        format!("cannot set `{word}` to `{text}`")
    };
    Diagnostic::error(message).label(span, format!("this needs {expected}"))
}
