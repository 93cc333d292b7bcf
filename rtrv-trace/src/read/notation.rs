//! How a trace writes its keys and times, so that a report can do the same.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use jiff::tz::Offset;
use rtrv_core::{Duration, Instant};

use super::recent::Recent;
use super::times::{Kind, Style};

const REMEMBERED_KEYS: usize = 1 << 16;
const DAY: u64 = 86_400_000_000_000;

/// Shows keys and times as a trace writes them. Clones share what the reader finds out.
#[derive(Clone, Debug, Default)]
pub struct Notation(Arc<Mutex<Known>>);

#[derive(Debug, Default)]
struct Known {
    style: Style,
    keys: Recent<u64, Box<str>, REMEMBERED_KEYS>,
}

impl Notation {
    /// The text of a key that was not written in decimal. Of very many keys, only the recent ones are known.
    pub fn key(&self, key: u64) -> Option<String> {
        self.known().keys.get(&key).map(|text| text.to_string())
    }

    /// The text of an instant, unless the trace's times are plain numbers from 0 up.
    pub fn time(&self, time: Instant) -> Option<String> {
        let Style { kind, shift, leap_day } = self.known().style;
        let nanos = time.as_nanos();
        let date = |nanos: u64, seconds_ahead, format: &str| {
            let offset = Offset::from_seconds(seconds_ahead).ok()?;
            Some(
                offset
                    .to_datetime(Timestamp::from_nanosecond(nanos.into()).ok()?)
                    .strftime(format)
                    .to_string(),
            )
        };
        let Some(unsigned) = nanos.checked_sub(shift) else {
            return Some(format!("-{}", Duration::from_nanos(shift - nanos)));
        };
        match kind {
            Kind::Number => (shift > 0).then(|| Duration::from_nanos(unsigned).to_string()),
            Kind::TimeOfDay => Some(match (unsigned / DAY, date(unsigned, 0, "%T%.f")?) {
                (0, of_day) => of_day,
                (days, of_day) => format!("{days}d {of_day}"),
            }),
            Kind::DayOfYear => date(unsigned + leap_day as u64, 0, "%b %d %T%.f"),
            Kind::LocalDate => date(unsigned, 0, "%FT%T%.f"),
            Kind::ZonedDate(0) => date(unsigned, 0, "%FT%T%.fZ"),
            Kind::ZonedDate(ahead) => {
                let (sign, minutes) = (if ahead < 0 { '-' } else { '+' }, ahead.abs() / 60);
                date(unsigned, ahead, &format!("%FT%T%.f{sign}{:02}:{:02}", minutes / 60, minutes % 60))
            }
        }
    }

    pub(super) fn set_style(&self, style: Style) {
        self.known().style = style;
    }

    pub(super) fn name_key(&self, key: u64, text: impl FnOnce() -> String) {
        self.known().keys.entry(key, || text().into());
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
