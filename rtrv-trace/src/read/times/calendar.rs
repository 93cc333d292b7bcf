//! Dates and times of day: ISO 8601, and what `date` prints.

use jiff::civil::{DateTime, Time};
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use super::Kind;
use super::decimal::{Decimal, Mark};

/// The forms of `date` and `ps`, once `UTC` is taken out.
const SPELLED_OUT: [&str; 4] =
    ["%a %b %e %T %Y", "%a %e %b %T %Y", "%a %b %e %I:%M:%S %p %Y", "%a %e %b %Y %I:%M:%S %p"];

/// Nanoseconds since 1970, or since midnight if there is no date, and whether they were rounded.
pub(crate) fn parse(text: &str) -> Option<(i128, Kind, bool)> {
    // The fraction is read apart, since it may have more than nine digits.
    let (before, after) = text.split_at(fraction_start(text).unwrap_or(text.len()));
    let digits = after.bytes().skip(1).take_while(u8::is_ascii_digit).count();
    let (fraction, after) = after.split_at(after.len().min(1 + digits));
    let (nanos, kind) = whole_seconds(&[before, after].concat())?;
    if fraction.is_empty() {
        return Some((nanos, kind, false));
    }
    // It must be a fraction of a second, not of a minute.
    before.rsplit(['T', 't', ' ', '_']).next().filter(|time| time.matches(char::is_numeric).count() > 4)?;
    let mark = if fraction.starts_with('.') { Mark::Point } else { Mark::Comma };
    let fraction = Decimal::split(fraction)?.scaled(mark, 1_000_000_000)?;
    Some((nanos + fraction.value as i128, kind, fraction.is_rounded))
}

fn fraction_start(text: &str) -> Option<usize> {
    let mut marks = text.match_indices(['.', ',']).map(|(at, _)| at);
    marks.find(|&at| text[..at].ends_with(|last: char| last.is_ascii_digit()))
}

fn whole_seconds(text: &str) -> Option<(i128, Kind)> {
    // pandas and Python write a duration as `2 days 03:00:00` and `-1 day, 23:59:59`.
    if let Some((days, rest)) = text.split_once(" day") {
        let rest = rest.trim_start_matches(['s', ',', ' ', '+']);
        let of_day = if rest.is_empty() { 0 } else { rest.parse::<SignedDuration>().ok()?.as_nanos() };
        return Some((i128::from(days.parse::<i32>().ok()?) * 86_400_000_000_000 + of_day, Kind::TimeOfDay));
    }
    if let Some(civil) = text.starts_with(char::is_alphabetic).then(|| day_of_year(text)).flatten() {
        return Some((since_1970(civil).as_nanos(), Kind::DayOfYear));
    }
    if text.find(':').is_some_and(|colon| text[..colon].bytes().all(|byte| byte.is_ascii_digit())) {
        // A stopwatch counts past 24 hours, so this is a duration.
        let of_twelve = || Some(Time::strptime("%I:%M:%S %p", text).ok()?.duration_since(Time::midnight()));
        return Some((text.parse::<SignedDuration>().ok().or_else(of_twelve)?.as_nanos(), Kind::TimeOfDay));
    }
    let is_utc = text.contains("UTC") || text.contains("GMT");
    let text = text.replace("UTC", "").replace("GMT", "").replace(['_', '\u{a0}'], " ");
    let (civil, offset) = if text.starts_with(char::is_alphabetic) {
        (SPELLED_OUT.iter().find_map(|format| DateTime::strptime(format, &text).ok())?, None)
    } else {
        let (date, time) = text.split_once(['T', 't', ' '])?;
        let text = format!("{}T{}", date.replace('/', "-"), time.replace(' ', "").replace('−', "-"));
        // Some programs write the hour with one digit.
        let text = if time.find(':') == Some(1) { text.replace('T', "T0") } else { text };
        let pieces = Pieces::parse(&text).ok()?;
        (pieces.date().to_datetime(pieces.time()?), pieces.to_numeric_offset().map(|offset| offset.seconds()))
    };
    let ahead = SignedDuration::from_secs(offset.unwrap_or(0).into());
    let kind =
        if is_utc || offset.is_some() { Kind::ZonedDate(offset.unwrap_or(0)) } else { Kind::LocalDate };
    Some(((since_1970(civil) - ahead).as_nanos(), kind))
}

fn since_1970(civil: DateTime) -> SignedDuration {
    civil.duration_since(jiff::civil::date(1970, 1, 1).into())
}

/// Syslog's `Mar  1 10:00:00`, in a year with a 29 February.
fn day_of_year(text: &str) -> Option<DateTime> {
    DateTime::strptime("%Y %b %e %T", format!("1972 {text}")).ok()
}

/// Moves a time from [`day_of_year`] to the year that brings it nearest to the `previous` one, and says whether a
/// 29 February lies between them that may not have existed.
pub(crate) fn near(nanos: i64, previous: i64) -> Option<(i64, bool)> {
    let civil = |nanos: i64| Some(Offset::UTC.to_datetime(Timestamp::from_nanosecond(nanos.into()).ok()?));
    let (own, before) = (civil(nanos)?, civil(previous)?);
    let in_year = |year| since_1970(own.with().year(year).build().ok()?).as_nanos().try_into().ok();
    let years = before.year() - 1..=before.year() + 1;
    let near = years.filter_map(in_year).min_by_key(|nanos: &i64| nanos.abs_diff(previous))?;
    let is_open = (before.month(), before.day()) < (2, 29) && own.month() > 2 && near > previous;
    Some((near, is_open && before.in_leap_year()))
}
