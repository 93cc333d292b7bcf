//! Time as whole nanoseconds.

use core::fmt;
use core::ops::{Add, Sub};
use core::str::FromStr;

/// A point on a monotonic clock, in nanoseconds from that clock's origin.
///
/// It ends at [`Instant::MAX`], 292 years on, so the difference of two always fits an `i64`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant(u64);

impl Instant {
    /// The clock's origin.
    pub const ZERO: Self = Self(0);
    /// The last instant.
    pub const MAX: Self = Self(i64::MAX as u64);

    /// The instant `nanos` after the origin, or [`Instant::MAX`] if that is earlier.
    #[inline]
    pub const fn from_nanos(nanos: u64) -> Self {
        if nanos < Self::MAX.0 { Self(nanos) } else { Self::MAX }
    }

    /// Nanoseconds since the origin.
    #[inline]
    pub const fn as_nanos(self) -> u64 {
        self.0
    }

    /// The time from `earlier` to this instant, or zero if `earlier` is later.
    #[inline]
    pub const fn since(self, earlier: Self) -> Duration {
        Duration(self.0.saturating_sub(earlier.0))
    }
}

/// Saturates at [`Instant::MAX`].
impl Add<Duration> for Instant {
    type Output = Self;

    #[inline]
    fn add(self, span: Duration) -> Self {
        Self::from_nanos(self.0.saturating_add(span.0))
    }
}

/// Saturates at [`Instant::ZERO`].
impl Sub<Duration> for Instant {
    type Output = Self;

    #[inline]
    fn sub(self, span: Duration) -> Self {
        Self(self.0.saturating_sub(span.0))
    }
}

/// Prints the time since the origin, like a [`Duration`].
impl fmt::Display for Instant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Duration(self.0).fmt(f)
    }
}

/// A span of time in nanoseconds. It prints and parses exactly, as specs write it: `1.5ms`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Duration(u64);

const UNITS: [(&str, u64); 8] = [
    ("ns", 1),
    ("us", 1_000),
    ("\u{b5}s", 1_000),
    ("\u{3bc}s", 1_000),
    ("ms", 1_000_000),
    ("s", 1_000_000_000),
    ("min", 60_000_000_000),
    ("h", 3_600_000_000_000),
];

impl Duration {
    /// No time.
    pub const ZERO: Self = Self(0);

    /// A number of nanoseconds.
    #[inline]
    pub const fn from_nanos(nanos: u64) -> Self {
        Self(nanos)
    }

    /// A number of microseconds, saturating.
    pub const fn from_micros(micros: u64) -> Self {
        Self(micros.saturating_mul(1_000))
    }

    /// A number of milliseconds, saturating.
    pub const fn from_millis(millis: u64) -> Self {
        Self(millis.saturating_mul(1_000_000))
    }

    /// A number of seconds, saturating.
    pub const fn from_secs(secs: u64) -> Self {
        Self(secs.saturating_mul(1_000_000_000))
    }

    /// The span in nanoseconds.
    #[inline]
    pub const fn as_nanos(self) -> u64 {
        self.0
    }
}

impl From<Duration> for core::time::Duration {
    fn from(span: Duration) -> Self {
        Self::from_nanos(span.0)
    }
}

/// Saturates after 584 years.
impl From<core::time::Duration> for Duration {
    fn from(span: core::time::Duration) -> Self {
        Self(u64::try_from(span.as_nanos()).unwrap_or(u64::MAX))
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (unit, scale, mut digits) = match self.0 {
            0..1_000 => ("ns", 1, 0),
            1_000..1_000_000 => ("us", 1_000, 3),
            1_000_000..1_000_000_000 => ("ms", 1_000_000, 6),
            n if n % 3_600_000_000_000 == 0 => ("h", 3_600_000_000_000, 0),
            n if n % 60_000_000_000 == 0 => ("min", 60_000_000_000, 0),
            _ => ("s", 1_000_000_000, 9),
        };
        let (whole, mut fraction) = (self.0 / scale, self.0 % scale);
        if fraction == 0 {
            return write!(f, "{whole}{unit}");
        }
        while fraction % 10 == 0 {
            fraction /= 10;
            digits -= 1;
        }
        write!(f, "{whole}.{fraction:0digits$}{unit}")
    }
}

/// Why a text is not a [`Duration`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParseDurationError {
    /// It does not start with a decimal number.
    Number,
    /// The unit is missing or unknown.
    Unit,
    /// It is not a whole number of nanoseconds.
    Fraction,
    /// It is beyond 292 years.
    Overflow,
}

impl fmt::Display for ParseDurationError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Number => "expected a number and a unit, such as 1.5ms",
            Self::Unit => "a duration needs one of the units ns, us, ms, s, min and h",
            Self::Fraction => "a duration is a whole number of nanoseconds",
            Self::Overflow => "overflow: a duration is at most 292 years",
        })
    }
}

impl core::error::Error for ParseDurationError {}

impl FromStr for Duration {
    type Err = ParseDurationError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        let end = text.find(|c: char| !matches!(c, '0'..='9' | '_' | '.')).unwrap_or(text.len());
        let (number, unit) = text.split_at_checked(end).ok_or(ParseDurationError::Number)?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if !whole.starts_with(|c: char| c.is_ascii_digit()) || fraction.contains('.') {
            return Err(ParseDurationError::Number);
        }
        let scale = match UNITS.iter().find(|(name, _)| *name == unit.trim_start()) {
            Some(&(_, scale)) => scale,
            None if number == "0" && unit.is_empty() => 1,
            None => return Err(ParseDurationError::Unit),
        };
        let digit = |byte: u8| byte.is_ascii_digit().then(|| u64::from(byte - b'0'));
        // From the last digit up, every partial sum of an exact fraction is a whole number.
        let mut part = 0;
        for digit in fraction.bytes().rev().filter_map(digit) {
            part += digit * scale;
            if part % 10 != 0 {
                return Err(ParseDurationError::Fraction);
            }
            part /= 10;
        }
        whole
            .bytes()
            .filter_map(digit)
            .try_fold(0u64, |sum, digit| sum.checked_mul(10)?.checked_add(digit))
            .and_then(|whole| whole.checked_mul(scale)?.checked_add(part))
            .filter(|&nanos| nanos <= Instant::MAX.0)
            .map(Self)
            .ok_or(ParseDurationError::Overflow)
    }
}

#[cfg(test)]
mod tests {
    extern crate std;
    use super::*;
    use std::string::ToString;

    #[test]
    fn durations_parse_exactly() {
        for (text, nanos) in [
            ("0", 0),
            ("1.5ms", 1_500_000),
            ("1_000us", 1_000_000),
            ("5 ms", 5_000_000),
            ("500µs", 500_000),
            ("0.25min", 15_000_000_000),
            ("1700000000.000341201s", 1_700_000_000_000_341_201),
            ("1.000000000000000000000000000000000000000000ns", 1),
        ] {
            assert_eq!(text.parse(), Ok(Duration(nanos)), "{text}");
        }
    }

    #[test]
    fn bad_durations_name_their_fault() {
        use ParseDurationError::*;
        for (text, fault) in [
            ("5", Unit),
            ("5m", Unit),
            ("-1ms", Number),
            ("1.2.3s", Number),
            ("0.5ns", Fraction),
            ("9999999h", Overflow),
        ] {
            assert_eq!(text.parse::<Duration>(), Err(fault), "{text}");
        }
    }

    #[test]
    fn printing_loses_nothing() {
        for text in ["0ns", "999ns", "1.001us", "20ms", "20.000001ms", "1.05s", "90s", "2min", "2400h"] {
            assert_eq!(text.parse::<Duration>().map(|span| span.to_string()).as_deref(), Ok(text));
        }
    }
}
