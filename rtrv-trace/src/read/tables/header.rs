//! Which columns hold the time, the event and the key, by their names.

use rtrv_core::Duration;

use super::cells::Cells;
use crate::excerpt::excerpt;
use crate::read::times;

/// Each role's names, without spaces or case. A later list counts only if no column has an earlier one's.
type Names = &'static [&'static [&'static str]];
const TIME: Names =
    &[&["time", "timestamp", "ts", "stamp", "datetime"], &["t", "when", "at", "clock", ""], &["date"]];
const EVENT: Names = &[
    &["event", "events", "eventname", "evt", "ev"],
    &["eventtype", "name", "action", "label"],
    &["type", "kind", "signal", "message", "msg"],
];
const KEY: Names = &[&["key", "keys", "eventkey", "keyid"], &["instance", "instanceid", "instancekey"]];
/// Words that may stand beside a time's name. Others, as in `response time`, make it something else.
const TIME_QUALIFIERS: &[&str] = &[
    "in",
    "event",
    "elapsed",
    "abs",
    "absolute",
    "mono",
    "monotonic",
    "wall",
    "unix",
    "epoch",
    "utc",
    "local",
    "iso",
    "iso8601",
    "ticks",
    "cycles",
];

#[derive(Clone, Default)]
pub(crate) struct Columns {
    pub time: Option<usize>,
    pub event: Option<usize>,
    pub key: Option<usize>,
    /// The day of a time of day.
    pub date: Option<usize>,
    /// What the time's name says.
    pub unit: Option<Duration>,
    /// Why a role has no column, though there are candidates.
    pub doubt: Option<String>,
    pub names_time: bool,
    pub names_event: bool,
}

impl Columns {
    pub(crate) fn find(names: &Cells) -> Self {
        let words: Vec<_> = names.iter().map(words).collect();
        let plain: Vec<_> = words.iter().map(|words| Some(words.concat())).collect();
        let (bare, units): (Vec<_>, Vec<_>) = words.iter().map(|words| time_name(words).unzip()).unzip();
        let mut doubt = None;
        let mut choose = |role: &str, ranks: Names, candidates: &[Option<String>]| {
            ranks.iter().find_map(|known| {
                let is_known =
                    |&index: &usize| candidates[index].as_deref().is_some_and(|name| known.contains(&name));
                let mut found = (0..candidates.len()).filter(is_known);
                let first = found.next()?;
                if let Some(second) = found.next() {
                    let (first, second) = (excerpt(names.get(first)), excerpt(names.get(second)));
                    doubt.get_or_insert(format!(
                        "both `{first}` and `{second}` could be the {role}: rename or remove one of them"
                    ));
                    return Some(None);
                }
                Some(Some(first))
            })?
        };
        let (time, event) = (choose("time", TIME, &bare), choose("event", EVENT, &plain));
        let key = choose("key", KEY, &plain);
        let has = |ranks: Names, candidates: &[Option<String>]| {
            candidates.iter().flatten().any(|name| ranks.iter().any(|known| known.contains(&name.as_str())))
        };
        let (names_time, names_event) = (has(TIME, &bare), has(EVENT, &plain));
        let date =
            plain.iter().position(|name| name.as_deref() == Some("date")).filter(|&date| Some(date) != time);
        Self {
            time,
            event,
            key,
            date,
            unit: time.and_then(|time| units[time].flatten()),
            doubt,
            names_time,
            names_event,
        }
    }

    /// A column that is not read, though its name suggests that it tells instances apart.
    pub(crate) fn possible_key<'a>(&self, names: &'a Cells) -> Option<&'a str> {
        let suggests =
            |word: &String| ["id", "pid", "tid", "node", "task", "key", "instance"].contains(&word.as_str());
        names.iter().find(|name| self.key.is_none() && words(name).iter().any(suggests))
    }
}

/// The words of `Time (ms)`, `time_ms` or `timeMs`, in lower case.
pub(super) fn words(name: &str) -> Vec<String> {
    let mut words = Vec::new();
    for part in name
        .split(|c: char| !c.is_alphanumeric() && c != char::REPLACEMENT_CHARACTER)
        .filter(|part| !part.is_empty())
    {
        let (mut start, mut after_lower) = (0, false);
        for (index, c) in part.char_indices() {
            // The capital in `mS` or `uSec` begins no word.
            if after_lower && c.is_uppercase() && times::unit(&part[start..]).is_none() {
                words.push(part[start..index].to_lowercase());
                start = index;
            }
            after_lower = c.is_lowercase();
        }
        words.push(part[start..].to_lowercase());
    }
    words
}

/// A name without its unit and qualifiers, and the unit.
fn time_name(words: &[String]) -> Option<(String, Option<Duration>)> {
    let (units, rest): (Vec<_>, Vec<_>) =
        words.iter().map(String::as_str).partition(|word| times::unit(word).is_some());
    let name: String = rest.iter().copied().filter(|word| !TIME_QUALIFIERS.contains(word)).collect();
    // tshark's fields.
    if matches!(rest[..], ["frame", "time", "epoch" | "relative"]) {
        return Some((
            if rest[2] == "epoch" { "time" } else { "t" }.to_owned(),
            Some(Duration::from_secs(1)),
        ));
    }
    let is_count = rest.iter().any(|word| matches!(*word, "ticks" | "cycles"));
    match units[..] {
        [] if name.is_empty() => matches!(rest[..], ["elapsed" | "epoch"]).then_some((name, None)),
        [] => {
            let joined = ["timestamp", "time"].iter().find_map(|time| times::unit(name.strip_prefix(time)?));
            Some((if joined.is_some() { "time".to_owned() } else { name }, joined))
        }
        [unit] if !is_count => Some((name, times::unit(unit))),
        _ => None,
    }
}

/// Where `wanted` is among `names`: to the letter, or else but for case, spaces and punctuation.
pub fn position(names: &[&str], wanted: &str) -> Option<usize> {
    let exact = names.iter().position(|&name| name == wanted);
    exact.or_else(|| names.iter().position(|name| words(name).concat() == words(wanted).concat()))
}
