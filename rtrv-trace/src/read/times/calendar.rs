//! ISO 8601 dates and times of day.

use super::Kind;
use super::decimal::{Decimal, Mark};

const SECOND: i128 = 1_000_000_000;

/// Nanoseconds since 1970, or since midnight if there is no date, and whether they were rounded.
pub(super) fn parse(text: &str) -> Option<(i128, Kind, bool)> {
    let mut rest = text;
    let Some(days) = date(&mut rest) else {
        rest = text;
        let (nanos, is_rounded) = time_of_day(&mut rest, false)?;
        return (rest.is_empty() && text.contains(':')).then_some((nanos, Kind::TimeOfDay, is_rounded));
    };
    rest = rest.strip_prefix(['T', 't', ' ', '\u{a0}', '_'])?.trim_start();
    let (nanos, is_rounded) = time_of_day(&mut rest, true)?;
    let (offset, kind) = if rest.is_empty() { (0, Kind::LocalDate) } else { (zone(rest)?, Kind::ZonedDate) };
    Some(((days * 86_400 - offset) * SECOND + nanos, kind, is_rounded))
}

fn digits(rest: &mut &str, count: usize) -> Option<i128> {
    let (number, after) = rest.split_at_checked(count)?;
    number.bytes().all(|byte| byte.is_ascii_digit()).then_some(())?;
    *rest = after;
    number.parse().ok()
}

fn skip(rest: &mut &str, separators: &[char]) -> bool {
    rest.strip_prefix(separators).map(|after| *rest = after).is_some()
}

/// Days since 1970.
fn date(rest: &mut &str) -> Option<i128> {
    let year = digits(rest, 4)?;
    skip(rest, &['-', '/']);
    let month = digits(rest, 2)?;
    skip(rest, &['-', '/']);
    let day = digits(rest, 2)?;
    let leap_days = |year: i128| year / 4 - year / 100 + year / 400;
    let february = 28 + leap_days(year) - leap_days(year - 1);
    let lengths = [31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let (length, earlier) = lengths.get(..month as usize)?.split_last()?;
    let new_year = (year - 1970) * 365 + leap_days(year - 1) - leap_days(1969);
    (1..=*length).contains(&day).then(|| new_year + earlier.iter().sum::<i128>() + day - 1)
}

/// Without a date, `12:34` might be minutes and seconds, so the seconds are needed.
fn time_of_day(rest: &mut &str, has_date: bool) -> Option<(i128, bool)> {
    let hour = digits(rest, 2).or_else(|| digits(rest, 1)).filter(|&hour| hour < 24 || !has_date)?;
    skip(rest, &[':']);
    let minute = digits(rest, 2).filter(|&minute| minute < 60)?;
    let whole = (hour * 60 + minute) * 60;
    if !skip(rest, &[':']) && !rest.starts_with(|c: char| c.is_ascii_digit()) {
        return has_date.then_some((whole * SECOND, false));
    }
    let nanos = (whole + digits(rest, 2).filter(|&second| second < 60)?) * SECOND;
    if !rest.starts_with(['.', ',']) {
        return Some((nanos, false));
    }
    let mark = if rest.starts_with('.') { Mark::Point } else { Mark::Comma };
    let (fraction, after) = rest.split_at(1 + rest[1..].bytes().take_while(u8::is_ascii_digit).count());
    let fraction = Decimal::split(fraction)?.scaled(mark, SECOND as u64)?;
    *rest = after;
    Some((nanos + fraction.value as i128, fraction.is_rounded))
}

/// Seconds ahead of UTC.
fn zone(text: &str) -> Option<i128> {
    let text = text.trim_start();
    let mut rest = ["Z", "z", "UTC", "GMT"].iter().find_map(|name| text.strip_prefix(name)).unwrap_or(text);
    if rest.is_empty() {
        return Some(0);
    }
    let sign = if skip(&mut rest, &['+']) { 1 } else { skip(&mut rest, &['-', '−']).then_some(-1)? };
    let hours = digits(&mut rest, 2)?;
    let minutes = if skip(&mut rest, &[':']) || !rest.is_empty() { digits(&mut rest, 2)? } else { 0 };
    (rest.is_empty() && hours < 24 && minutes < 60).then_some(sign * (hours * 60 + minutes) * 60)
}
