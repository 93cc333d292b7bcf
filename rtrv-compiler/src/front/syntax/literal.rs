//! Numbers, durations and quoted texts.

use std::num::IntErrorKind;

use rtrv_core::{Duration, ParseDurationError};

use crate::diagnostics::Diagnostic;
use crate::front::ast::ExprKind;
use crate::front::wording;

const UNITS: &str = "the units are `ns`, `us`, `µs`, `ms`, `s`, `min` and `h`";

/// Each unit with the other ways in which people write it.
const SPELLINGS: [(&str, &[&str]); 6] = [
    ("ns", &["nsec", "nano", "nanosecond"]),
    ("us", &["u", "µ", "usec", "µsec", "micro", "microsecond"]),
    ("ms", &["msec", "milli", "millisecond"]),
    ("s", &["sec", "second"]),
    ("min", &["mn", "minute"]),
    ("h", &["hr", "hour"]),
];

pub(super) fn number(text: &str) -> Result<ExprKind, Diagnostic> {
    for (prefix, radix) in [("0x", 16), ("0o", 8), ("0b", 2)] {
        if let Some(digits) = text.strip_prefix(prefix) {
            return integer(text, digits, radix);
        }
    }
    if let Ok(float) = text.replace('_', "").parse::<f64>()
        && text.contains(['.', 'e', 'E'])
    {
        let overflow = || Diagnostic::error(format!("overflow: a float is at most {:e}", f64::MAX));
        return float.is_finite().then_some(ExprKind::Float(float)).ok_or_else(overflow);
    }
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || "_.".contains(c)).trim_start();
    if unit.is_empty() && !text.contains('.') {
        return integer(text, text, 10);
    }
    // In a file that is not UTF-8, this is what has become of `µ`.
    match text.replace(char::REPLACEMENT_CHARACTER, "u").parse::<Duration>() {
        Ok(duration) => Ok(ExprKind::Duration(duration.as_nanos() as i64)),
        Err(ParseDurationError::Unit) => {
            let help = unit_help(unit).unwrap_or_else(|| UNITS.to_owned());
            Err(Diagnostic::error(format!("unknown unit `{}`", wording::excerpt(unit))).help(help))
        }
        Err(error) => Err(Diagnostic::error(error.to_string())),
    }
}

fn integer(text: &str, digits: &str, radix: u32) -> Result<ExprKind, Diagnostic> {
    i64::from_str_radix(&digits.replace('_', ""), radix).map(ExprKind::Integer).map_err(|error| {
        Diagnostic::error(match error.kind() {
            IntErrorKind::PosOverflow => format!("overflow: an integer is at most {}", i64::MAX),
            _ => format!("`{}` is not a number in base {radix}", wording::excerpt(text)),
        })
    })
}

/// Advice for a word that seems meant as a unit.
pub(super) fn unit_help(word: &str) -> Option<String> {
    let word = word.to_lowercase();
    let singular = word.strip_suffix('s').unwrap_or(&word);
    let is_meant = |spelling: &&str| [word.as_str(), singular].contains(spelling);
    match word.as_str() {
        "m" => Some("did you mean `ms` or `min`?".to_owned()),
        "hz" | "khz" | "mhz" => {
            Some("write a frequency as its period, such as `1s / 50` for 50 Hz".to_owned())
        }
        _ => SPELLINGS
            .iter()
            .find(|(unit, others)| is_meant(unit) || others.iter().any(is_meant))
            .map(|(unit, _)| wording::did_you_mean(unit)),
    }
}

/// What is between the quotes. `\"` and `\\` are the only escapes; any other backslash is itself.
pub(super) fn string(quoted: &str) -> String {
    let mut characters = quoted[1..quoted.len() - 1].chars().peekable();
    let mut text = String::new();
    while let Some(character) = characters.next() {
        let escaped = characters.next_if(|&next| character == '\\' && matches!(next, '"' | '\\'));
        text.push(escaped.unwrap_or(character));
    }
    text
}
