//! Exact times from text: numbers with a unit, and ISO 8601.

pub(crate) mod calendar;
pub(crate) mod clock;
pub(crate) mod decimal;

use rtrv_core::{Duration, Instant};

use crate::excerpt::excerpt;
use crate::read::scan::is_digits;
use crate::read::text::trim;
use decimal::{Decimal, Evidence, Mark};

/// A number with this many digits was printed from a float, and its last ones are noise.
const FLOAT_DIGITS: usize = 15;

const UNITS: [(u64, &[&str]); 6] = [
    (1, &["ns", "nsec", "nsecs", "nano", "nanos", "nanosec", "nanosecond", "nanoseconds"]),
    (1_000, &["us", "µs", "μs", "usec", "µsec", "μsec", "usecs", "micros", "microsecond", "microseconds"]),
    (1_000_000, &["ms", "msec", "msecs", "millis", "millisec", "millisecond", "milliseconds"]),
    (1_000_000_000, &["s", "sec", "secs", "second", "seconds"]),
    (60_000_000_000, &["min", "mins", "minute", "minutes"]),
    (3_600_000_000_000, &["h", "hr", "hrs", "hour", "hours"]),
];

/// How a time is written. Two kinds have different origins, so they cannot be compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    #[default]
    Number,
    TimeOfDay,
    /// A date without a year, as syslog writes it.
    DayOfYear,
    LocalDate,
    /// With the seconds by which its zone is ahead.
    ZonedDate(i32),
}

/// What it takes to show an instant as the trace writes it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Style {
    pub kind: Kind,
    /// The nanoseconds that were added to every time, since the first was negative.
    pub shift: u64,
    /// The nanoseconds of a 29 February that was left out.
    pub leap_day: i64,
}

impl Kind {
    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Number => "a number",
            Self::TimeOfDay => "a time of day",
            Self::LocalDate => "a date without a zone",
            Self::DayOfYear => "a date without a year",
            Self::ZonedDate(_) => "a date with a zone",
        }
    }
}

pub(crate) struct Reading {
    pub nanos: i64,
    pub kind: Kind,
    pub is_rounded: bool,
    /// An exponent stands for digits that are not written.
    pub is_coarse: bool,
}

pub(crate) fn unit(name: &str) -> Option<Duration> {
    // In a file that is not UTF-8, this is what becomes of `µ`, the only letter of a unit that is not ASCII.
    if let Some(rest) = name.strip_prefix(char::REPLACEMENT_CHARACTER) {
        return unit(&format!("u{rest}"));
    }
    let found = UNITS.iter().find(|(_, names)| names.iter().any(|known| known.eq_ignore_ascii_case(name)));
    found.map(|&(nanos, _)| Duration::from_nanos(nanos))
}

/// A time that a program wrote, so that a point is the decimal mark. A unit in the text comes before `unit`.
pub(crate) fn parse(text: &str, unit: Option<Duration>) -> Result<Instant, String> {
    let text = trim(text);
    let nanos = read(text, unit, super::number::mark_of(text, None)?)?.nanos;
    nanos.try_into().map(Instant::from_nanos).map_err(|_| negative(text))
}

/// Seconds as a tool prints them, with either decimal mark.
pub(crate) fn seconds(text: &str) -> Result<Instant, String> {
    let plain = text.split_once(['.', ',']).filter(|(_, fraction)| fraction.len() <= 9).and_then(
        |(whole, fraction)| {
            let number =
                |digits: &str| digits.parse::<u32>().ok().filter(|_| is_digits(digits)).map(u64::from);
            Some(number(whole)? * 1_000_000_000 + number(fraction)? * 10_u64.pow(9 - fraction.len() as u32))
        },
    );
    plain.map_or_else(|| parse(text, Some(Duration::from_secs(1))), |nanos| Ok(Instant::from_nanos(nanos)))
}

pub(crate) fn negative(text: &str) -> String {
    format!(
        "the time `{}` is negative or before 1970: shift the times so that the first is 0 or more",
        excerpt(text)
    )
}

fn number(text: &str) -> Option<Decimal<'_>> {
    Decimal::split(text).filter(|number| number.suffix.is_empty() || unit(number.suffix).is_some())
}

pub(crate) fn evidence(text: &str) -> Evidence {
    number(text.strip_prefix(['-', '−']).unwrap_or(text)).map_or(Evidence::None, |number| number.evidence())
}

pub(crate) fn ambiguous(text: &str, written: Mark) -> String {
    format!(
        "in `{}`, the `{}` may be a decimal mark or a thousands separator: save the column without \
         thousands separators, or with more than three decimals",
        excerpt(text),
        written.symbol()
    )
}

pub(crate) fn read(text: &str, default_unit: Option<Duration>, mark: Mark) -> Result<Reading, String> {
    let fault = |fault: &str| format!("the time `{}` {fault}", excerpt(text));
    let unsigned = text.strip_prefix(['-', '−']);
    let (nanos, kind, is_rounded, is_coarse) = if let Some(number) = number(unsigned.unwrap_or(text)) {
        let known_unit = unit(number.suffix).or(default_unit);
        let scale = known_unit.map_or(1, Duration::as_nanos);
        let scaled = number.scaled(mark, scale).ok_or_else(|| fault(unreadable(text)))?;
        if known_unit.is_none() && (scaled.value > 0 || scaled.is_rounded) {
            return Err(fault(
                "has no unit: give --time-unit, or name the unit in the header, as in `time_ms`",
            ));
        }
        if scaled.has_lost_digits {
            return Err(fault(
                "has lost its last digits to an exponent: export the times with all their digits",
            ));
        }
        if scaled.is_rounded && scale == 1 && scaled.significant_digits < FLOAT_DIGITS {
            return Err(fault("is not a whole number of nanoseconds: correct the unit, or round the times"));
        }
        let nanos = i128::try_from(scaled.value).unwrap_or(i128::MAX);
        (if unsigned.is_some() { -nanos } else { nanos }, Kind::Number, scaled.is_rounded, scaled.is_coarse)
    } else {
        let (nanos, kind, is_rounded) = calendar::parse(text).ok_or_else(|| fault(unreadable(text)))?;
        (nanos, kind, is_rounded, false)
    };
    match i64::try_from(nanos) {
        Ok(nanos) => Ok(Reading { nanos, kind, is_rounded, is_coarse }),
        Err(_) => Err(fault(&format!("is too large: the limit is {} ns, so check its unit", i64::MAX))),
    }
}

fn unreadable(text: &str) -> &'static str {
    if text.starts_with('#') || !text.contains(|c: char| c.is_ascii_digit()) {
        "is not a number or a date: correct it, or delete the row if it is no event"
    } else if text.contains([':', '/']) || text.matches(['-', '.']).count() == 2 {
        "is not a valid ISO 8601 time: write it year first, as in 2024-03-01T14:30:05.250Z"
    } else {
        "is not a number such as 16.5, with at most one of the units ns, us, ms, s, min and h"
    }
}
