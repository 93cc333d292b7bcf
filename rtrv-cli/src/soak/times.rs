//! Long times, for people.

use rtrv_core::Duration;

const SECOND: u64 = 1_000_000_000;
const MINUTE: u64 = 60 * SECOND;
const HOUR: u64 = 60 * MINUTE;

/// To two decimals, as in `19.33h` or `51.2s`.
pub(super) fn rough(span: Duration) -> String {
    let nanos = span.as_nanos();
    let units =
        [(HOUR, HOUR, "h"), (2 * MINUTE, MINUTE, "min"), (SECOND, SECOND, "s"), (1_000_000, 1_000_000, "ms")];
    let Some((_, unit, name)) = units.into_iter().find(|&(least, ..)| nanos >= least) else {
        return span.to_string();
    };
    let hundredths = nanos.saturating_add(unit / 200) / (unit / 100);
    let number = format!("{}.{:02}", hundredths / 100, hundredths % 100);
    format!("{}{name}", number.trim_end_matches('0').trim_end_matches('.'))
}

/// As in `5:30:00`, with milliseconds if it has any.
pub(super) fn clock(span: Duration) -> String {
    let nanos = span.as_nanos();
    let whole = format!("{}:{:02}:{:02}", nanos / HOUR, nanos % HOUR / MINUTE, nanos % MINUTE / SECOND);
    match nanos % SECOND / 1_000_000 {
        0 => whole,
        millis => format!("{whole}.{millis:03}"),
    }
}

pub(super) fn whole_seconds(span: Duration) -> Duration {
    Duration::from_secs(span.as_nanos() / SECOND)
}
