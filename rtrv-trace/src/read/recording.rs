//! The events of a flight recording, by the names in the table that it holds.

use std::io::Read;

use rtrv_core::internal::Input;
use rtrv_core::internal::record::{Content, Entry, Recording, mark};
use rtrv_core::{Instant, Table};

use super::bytes::append;
use super::mapping::Source;
use super::record::Record;
use super::times::Style;
use super::translator::Translator;

/// More than the largest ring with a million keys.
const MAX_BYTES: u64 = 1 << 30;

/// A time, an event's number and a key.
type Step = (Instant, u16, Option<u64>);

pub(super) struct Events {
    names: Vec<String>,
    steps: Vec<Step>,
    /// How many have been read.
    pub count: u64,
}

impl Events {
    pub(super) const NOTE: &str =
        "of a flight recording, only the events that its monitors saw are read, without values";

    pub(super) fn new(input: impl Read) -> Result<Self, String> {
        let mut bytes = Vec::new();
        if append(input, MAX_BYTES + 1, &mut bytes).map_err(|error| error.to_string())? {
            return Err(format!("over the limit of {MAX_BYTES} bytes for a recording"));
        }
        let recording = Recording::from_bytes(&bytes).map_err(|error| error.to_string())?;
        let table =
            Table::from_bytes(recording.table).map_err(|error| format!("in the recording, {error}"))?;
        let steps = recording.entries().filter_map(|entry| entry.map(step).transpose());
        let mut steps: Vec<_> = steps.collect::<Result<_, _>>().map_err(|error| error.to_string())?;
        // Stamps within a grace period are recorded as they came.
        steps.sort_by_key(|&(time, ..)| time);
        Ok(Self { names: table.events().map(str::to_owned).collect(), steps, count: 0 })
    }

    /// Reads one event. Returns false at the end.
    pub(super) fn next(&mut self, translator: &mut Translator) -> Result<bool, String> {
        let Some(&(time, event, key)) = self.steps.get(self.count as usize) else { return Ok(false) };
        self.count += 1;
        let name =
            self.names.get(usize::from(event)).ok_or("the recording has an event that its table lacks")?;
        let mut fields = Record::default();
        key.filter(|_| translator.mapping.is_some()).into_iter().for_each(|key| fields.push("key", key));
        let source = Source {
            names: [Some(name), None],
            time: Ok(time),
            style: Style::default(),
            fields: &fields,
            unit: None,
        };
        translator.take(&source, name, key).map(|()| true)
    }
}

fn step(entry: Entry) -> Option<Step> {
    match entry.content {
        _ if entry.marks & mark::SAME_EVENT != 0 => None,
        Content::Step(Input::Event(event) | Input::Check(event), time) => Some((time, event, None)),
        Content::Step(Input::Keyed(event, key), time) | Content::OverCapacity(event, key, time) => {
            Some((time, event, Some(key)))
        }
        _ => None,
    }
}
