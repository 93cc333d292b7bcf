//! From the times of a trace, one after the other, to instants.

use rtrv_core::{Duration, Instant};

use crate::excerpt::excerpt;
use crate::read::datum::Datum;
use crate::read::number::mark_of;
use crate::read::scan::{decimals, is_digits};
use crate::read::times::{self, Kind, Reading, Style, calendar, seconds};

const SECOND: u64 = 1_000_000_000;
const MINUTE: u64 = 60 * SECOND;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;

const USE_SECONDS: &str = "print the trace with `babeltrace2 --clock-seconds`";

/// The time that a line bears.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Stamp<'a> {
    Seconds(&'a str),
    /// A counter or a number of cycles.
    Count(&'a str),
    /// babeltrace2's local time, and the seconds since the event before.
    Wall {
        time: &'a str,
        delta: Option<&'a str>,
    },
    /// A date and a time.
    Date(&'a str),
    Missing,
}

/// Carries times of day past midnight and dates past New Year, and shifts a trace that begins before 0.
#[derive(Debug, Default)]
pub(crate) struct Clock {
    previous: Option<u64>,
    /// Midnights that were inferred, and not confirmed by a delta.
    midnights: u64,
    /// A time has passed 24 hours, so none wraps.
    is_stopwatch: bool,
    pub style: Style,
}

impl Clock {
    /// The inner error says why the line has no time, which is no fault if a rule takes one from a field.
    pub(crate) fn read(
        &mut self,
        stamp: Stamp<'_>,
        unit: Option<Duration>,
    ) -> Result<Result<Instant, &'static str>, String> {
        Ok(match stamp {
            Stamp::Seconds(text) => Ok(seconds(text)?),
            Stamp::Count(text) if unit.is_some() => Ok(times::parse(text, unit)?),
            Stamp::Count(_) => {
                Err("the timestamp is a counter or a number of cycles, not a time: record with a \
                 clock such as `mono`, print without `--clock-cycles`, or give one count's length with `--time-unit`")
            }
            Stamp::Wall { time, delta } => Ok(self.wall(time, delta)?),
            Stamp::Date(text) => Ok(self.field(Datum::of_text(text), None)?),
            Stamp::Missing => Err(NO_TIME),
        })
    }

    /// The time in a field.
    pub(crate) fn field(&mut self, datum: Datum<'_>, unit: Option<Duration>) -> Result<Instant, String> {
        let (unit, mark) = match datum {
            Datum::Text(cell) => (unit, cell.mark),
            Datum::Instant(_) | Datum::Time(_) => (Some(Duration::from_nanos(1)), None),
            _ => (unit, None),
        };
        let text = datum.text();
        self.instant(&times::read(text.trim(), unit, mark_of(text.trim(), mark)?)?, &text)
    }

    pub(crate) fn instant(&mut self, reading: &Reading, text: &str) -> Result<Instant, String> {
        let (mut nanos, kind) = (reading.nanos, reading.kind);
        if self.previous.is_none() && nanos < 0 && matches!(kind, Kind::Number | Kind::TimeOfDay) {
            // A round shift keeps the times readable, and leaves room for some that are out of order.
            let round = 10_u64.checked_pow(nanos.unsigned_abs().ilog10() + 1);
            self.style.shift = round.unwrap_or(u64::MAX).max(SECOND);
        }
        self.style.kind = kind;
        self.is_stopwatch |=
            kind == Kind::TimeOfDay && (!(0..DAY as i64).contains(&nanos) || text.contains("day"));
        match (kind, self.previous) {
            (Kind::TimeOfDay, _) if !self.is_stopwatch => nanos = self.place(nanos as u64) as i64,
            (Kind::DayOfYear, Some(previous)) => {
                let (near, skips_leap_day) =
                    calendar::near(nanos, previous as i64 + self.style.leap_day).unwrap_or((nanos, false));
                self.style.leap_day += if skips_leap_day { DAY as i64 } else { 0 };
                nanos = near - self.style.leap_day;
            }
            _ => {}
        }
        self.keep(self.style.shift.checked_add_signed(nanos).ok_or_else(|| times::negative(text))?)
    }

    pub(crate) fn notes(&self) -> impl Iterator<Item = String> + use<> {
        let (count, shift) = (self.midnights, Duration::from_nanos(self.style.shift));
        let midnights = (count > 0).then(|| {
            format!("the time of day fell by over 12 hours {count} time(s), which was taken for midnight")
        });
        let shifted = (shift > Duration::ZERO).then(|| {
            format!("the times begin below 0, so those that are given in nanoseconds have {shift} added")
        });
        midnights.into_iter().chain(shifted)
    }

    fn wall(&mut self, text: &str, delta: Option<&str>) -> Result<Instant, String> {
        self.style.kind = if time_of_day(text).is_some() { Kind::TimeOfDay } else { Kind::LocalDate };
        let delta = delta.and_then(|delta| seconds(delta).ok());
        let expected = self.previous.zip(delta).map(|(previous, delta)| previous + delta.as_nanos());
        let time = match time_of_day(text) {
            Some(of_day) => {
                expected.filter(|time| time % DAY == of_day).unwrap_or_else(|| self.place(of_day))
            }
            None => times::parse(text, None)?.as_nanos(),
        };
        // A filter makes times and deltas disagree too, but not by just the step of summer time.
        let jumped =
            expected.is_some_and(|expected| time < expected || [HOUR / 2, HOUR].contains(&(time - expected)));
        if jumped || self.previous.is_some_and(|previous| time < previous) {
            return Err(format!(
                "the local time jumps or goes backwards at `{}`: {USE_SECONDS}",
                excerpt(text)
            ));
        }
        self.keep(time)
    }

    fn place(&mut self, of_day: u64) -> u64 {
        let Some(previous) = self.previous else { return of_day };
        let time = previous - previous % DAY + of_day;
        if time + DAY / 2 < previous {
            self.midnights += 1;
            time + DAY
        } else if time >= DAY && time + MINUTE > previous + DAY {
            // A straggler from just before midnight is out of order, not a day late.
            self.midnights = self.midnights.saturating_sub(1);
            time - DAY
        } else {
            time
        }
    }

    fn keep(&mut self, time: u64) -> Result<Instant, String> {
        if time > Instant::MAX.as_nanos() {
            return Err(format!("the time is too large: the limit is {} ns", Instant::MAX.as_nanos()));
        }
        self.previous = Some(time);
        Ok(Instant::from_nanos(time))
    }
}

pub(crate) const NO_TIME: &str =
    "the line has no time: name the field that holds one with `time FIELD` in a mapping";

/// Nanoseconds since midnight, from `HH:MM:SS` with any decimals.
fn time_of_day(text: &str) -> Option<u64> {
    let (hours, rest) = text.split_once(':')?;
    let (minutes, rest) = rest.split_once(':')?;
    let below =
        |text: &str, limit| text.parse::<u64>().ok().filter(|&value| is_digits(text) && value < limit);
    let plain = is_digits(rest) || decimals(rest).is_some();
    let nanos = seconds(rest).ok().map(Instant::as_nanos).filter(|&nanos| plain && nanos < MINUTE)?;
    Some(below(hours, 24)? * HOUR + below(minutes, 60)? * MINUTE + nanos)
}
