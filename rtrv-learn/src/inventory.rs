//! What a trace holds.

use rtrv_core::Type;
use serde::Serialize;

use crate::Survey;
use crate::survey::field::Field;
use crate::survey::subject::Subject;

/// The events of the last run that was surveyed.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Inventory {
    /// The name of its format.
    pub format: &'static str,
    /// All its events.
    pub count: u64,
    /// The time of the first.
    pub start_ns: Option<u64>,
    /// From there to the last.
    pub length_ns: u64,
    /// The places where the tracer says that it lost events.
    pub losses: u64,
    /// The events that have no entry, since there were too many names.
    pub unlisted: u64,
    /// By name.
    pub events: Vec<EventEntry>,
}

/// One event of a trace.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct EventEntry {
    /// A CAN frame that no DBC file names has its identifier here too.
    pub name: String,
    /// How often it came.
    pub count: u64,
    /// One over its mean gap.
    pub rate_hz: Option<f64>,
    /// Within 1%.
    pub median_gap_ns: Option<u64>,
    /// Between two of it.
    pub longest_gap_ns: Option<u64>,
    /// How many different keys it had. Of very many, some count twice.
    pub keys: u64,
    /// Those that ever had a value.
    pub fields: Vec<FieldEntry>,
}

/// One field of an event.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct FieldEntry {
    /// What a spec would call it.
    pub name: String,
    /// A type of a spec's, or `text`, which only a mapping can read.
    #[serde(rename = "type")]
    pub of: &'static str,
    /// Its least and greatest value. Durations are in nanoseconds, and of an instant these are ages.
    pub range: Option<(f64, f64)>,
}

impl Survey {
    /// Lists what it has seen.
    pub fn inventory(&self) -> Inventory {
        let mut events: Vec<_> = self.subjects.iter().map(event).collect();
        events.sort_by(|a, b| a.name.cmp(&b.name));
        Inventory {
            format: self.format.map_or("", |format| format.name()),
            count: self.events,
            start_ns: self.span.map(|(start, _)| start.as_nanos()),
            length_ns: self.length.as_nanos(),
            losses: self.losses,
            unlisted: self.unlisted,
            events,
        }
    }
}

fn event(subject: &Subject) -> EventEntry {
    let gaps = Some(&subject.rhythm.gaps).filter(|gaps| gaps.count > 0);
    EventEntry {
        name: subject.label(),
        count: subject.count,
        rate_hz: gaps.map(|gaps| 1e9 / gaps.mean()).filter(|rate| rate.is_finite()),
        median_gap_ns: gaps.map(|gaps| gaps.quantile(0.5) as u64),
        longest_gap_ns: gaps.map(|gaps| gaps.most() as u64),
        keys: subject.keys.most,
        fields: subject.fields.iter().filter_map(field).collect(),
    }
}

fn field(field: &Field) -> Option<FieldEntry> {
    let has_text = field.about.has_text;
    Some(FieldEntry {
        name: field.about.name.clone(),
        of: if has_text { "text" } else { field.of.map(Type::name)? },
        range: (!has_text && field.values.count > 0).then(|| (field.values.least(), field.values.most())),
    })
}
