//! Times, sizes and scales, as a plan writes them.

use std::str::FromStr;

use rtrv_core::Duration;
use serde::Deserialize;
use toml::Value;

const BILLION: u64 = 1_000_000_000;

/// A string is itself, and anything else is as TOML writes it, so that a missing unit is named as such.
fn text_of(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

/// A decimal number in billionths, exactly.
fn billionths(number: &str) -> Option<u64> {
    let is_plain = number.trim().bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    format!("{number}s").parse::<Duration>().ok().filter(|_| is_plain).map(Duration::as_nanos)
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct Time(pub Duration);

impl TryFrom<Value> for Time {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        text_of(value).parse().map(Self).map_err(|cause| format!("{cause}; write a time as in \"90min\""))
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct Size(pub u64);

impl TryFrom<Value> for Size {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let text = text_of(value);
        let bytes = rtrv_host::size::parse(&text).ok().filter(|_| text.trim().ends_with("iB"));
        let wrong = "a size is above zero and has one of the units KiB, MiB, GiB and TiB, as in \"64MiB\"";
        bytes.filter(|&bytes| bytes > 0).map(Self).ok_or(wrong)
    }
}

/// Multiplies the cycle, the delays and the timeouts. It is parsed from `25%` or `0.25`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Value")]
pub struct Scale {
    billionths: u64,
}

impl Scale {
    pub(super) const WHOLE: Self = Self { billionths: BILLION };

    /// Rounds down, and saturates.
    pub(super) fn of(self, span: Duration) -> Duration {
        let nanos = u128::from(span.as_nanos()) * u128::from(self.billionths) / u128::from(BILLION);
        Duration::from_nanos(nanos.try_into().unwrap_or(u64::MAX))
    }
}

impl FromStr for Scale {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (number, divisor) = text.trim().strip_suffix('%').map_or((text, 1), |number| (number, 100));
        let billionths = billionths(number).map(|whole| whole / divisor).filter(|&scale| scale > 0);
        let wrong = "a scale is a number above zero, as in 0.25 or \"25%\"";
        billionths.map(|billionths| Self { billionths }).ok_or(wrong)
    }
}

impl TryFrom<Value> for Scale {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        text_of(value).parse()
    }
}

/// A program and its arguments.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct CommandLine(pub Vec<String>);

impl TryFrom<Value> for CommandLine {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let is_command = |words: &Vec<String>| {
            words.first().is_some_and(|program| !program.is_empty()) && !words.concat().contains('\0')
        };
        value.try_into().ok().filter(is_command).map(Self).ok_or(
            "a command is a list of strings, the program first, as in [\"make\", \"-j2\"]; no shell reads it",
        )
    }
}
