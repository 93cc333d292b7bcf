//! How far a bound lies beyond what was seen.

use std::fmt;
use std::str::FromStr;

/// A share of the worst duration, or of the span of a field's values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Margin(pub(crate) f64);

impl Margin {
    /// The default for what runs have shown.
    pub const OF_RUNS: Self = Self(0.25);
    /// The default for a cycle time, which allows for no jitter itself. A lost frame is still a violation.
    pub const OF_CYCLES: Self = Self(0.5);

    /// The room for a tail that thins out by a factor of e over `scale`. By default, a run of the same length then
    /// passes the bound about once in a thousand.
    pub(crate) fn for_tail(self, scale: f64) -> f64 {
        28.0 * self.0 * scale
    }
}

impl FromStr for Margin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let percent = text.strip_suffix('%');
        match percent.unwrap_or(text).trim().parse::<f64>() {
            Ok(number) if percent.is_none() && number > 0.0 && number <= 2.0 => {
                Err("write it with a percent sign, as in 25%")
            }
            Ok(number) if (0.0..=10_000.0).contains(&number) => Ok(Self(number / 100.0)),
            _ => Err("expected a percentage from 0% to 10000%, such as 25%"),
        }
    }
}

impl fmt::Display for Margin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", (self.0 * 1e8).round() / 1e6)
    }
}
