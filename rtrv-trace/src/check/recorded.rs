//! A flight recording as a plain trace: for another spec, or for another tool.

use rtrv_core::internal::Command;
use rtrv_core::internal::Input;
use rtrv_core::internal::record::{Content, Entry, RecordingError, mark};
use rtrv_core::{Field, Instant, MonitorTable, Recovery, Table, Value};
use rustc_hash::FxHashMap;

use super::replay::{self, ReplayError};
use crate::{CheckError, Checker, Event, Finding};

#[derive(Debug)]
enum Call {
    /// With a value for each of its fields, or none if no monitor read any.
    Event {
        number: u16,
        key: Option<u64>,
        values: Vec<Value>,
    },
    Control(Command),
}

/// The calls that an application made, as far as its recording holds them.
#[derive(Debug)]
pub struct Recorded<'r> {
    /// The table that was running.
    pub table: Table<'r>,
    /// When the run began, unless the ring has wrapped since or the monitors all have keys.
    pub start: Option<Instant>,
    /// Silence is known up to and including this instant.
    pub until: Instant,
    /// What the monitors did after a violation.
    pub recovery: Recovery,
    /// The Unix time of instant zero in nanoseconds, if the recording says.
    pub epoch: Option<i64>,
    /// Whether older records had been overwritten, and whether the file lacks its last ones.
    pub is_partial: [bool; 2],
    calls: Vec<(Instant, Call)>,
}

/// Turns the steps of instances back into the calls that led to them.
struct Reader<'r> {
    table: Table<'r>,
    monitors: Vec<MonitorTable<'r>>,
    calls: Vec<(Instant, Call)>,
    /// The position of the last event among those.
    last_event: Option<usize>,
    data: Vec<u64>,
    /// By monitor and slot.
    keys: FxHashMap<(u16, u32), u64>,
    /// The place whose key the last step has ended, if that is the last call.
    released: Option<(u16, u32)>,
}

impl Reader<'_> {
    /// `None` if the entry does not fit the table.
    fn read(&mut self, entry: Entry) -> Option<()> {
        let (monitor, place) = (*self.monitors.get(usize::from(entry.monitor))?, (entry.monitor, entry.slot));
        let is_keyed = monitor.capacity().is_some();
        let (input, time) = match entry.content {
            Content::Checkpoint(offset, [_, key]) => {
                self.keys.extend((offset == 0).then_some((place, key)));
                return Some(());
            }
            Content::Data(offset, words) => {
                self.data.truncate(offset.into());
                self.data.extend(words);
                return Some(());
            }
            Content::OverCapacity(event, key, time) => return self.event(entry, event, Some(key), time),
            Content::Step(input, time) => (input, time),
        };
        let was_released = self.released.take() == Some(place);
        let command = match input {
            Input::Keyed(event, key) | Input::Hold(event, key) => {
                // A full monitor has given an idle key's place away. That was no call, and another spec may need the key.
                let is_full =
                    monitor.capacity().is_some_and(|room| self.keys.contains_key(&(place.0, room - 1)));
                if self.keys.insert(place, key) != Some(key) && was_released && is_full {
                    self.calls.pop_if(|(at, call)| {
                        *at == time && matches!(call, Call::Control(Command::Release(_)))
                    });
                }
                return self.event(entry, event, Some(key), time);
            }
            Input::Event(event) | Input::Set(event) | Input::Check(event) => {
                return self.event(entry, event, None, time);
            }
            Input::Tick => None,
            Input::Start | Input::Resync => Some(Command::Start),
            Input::StartPaused => Some(Command::Reset),
            Input::Pause => Some(Command::Pause),
            Input::Resume(_) => Some(Command::Resume),
            // The key keeps its values, so the whole run has ended or begun afresh. A monitor without keys says which.
            Input::Stop if is_keyed && monitor.program().value_words() > 0 => {
                self.are_all_keyed().then_some(Command::Start)
            }
            Input::Stop | Input::Forget if is_keyed => {
                self.keys.get(&place).map(|&key| Command::Release(key))
            }
            Input::Stop | Input::Forget => Some(Command::Stop),
        };
        // Each instance has a record of one call.
        let mut at_once = self.calls.iter().rev().take(4).take_while(|(at, _)| *at == time);
        let is_known =
            at_once.any(|(_, call)| matches!(call, Call::Control(known) if Some(*known) == command));
        let command = command.filter(|_| !is_known);
        self.released = matches!(command, Some(Command::Release(_))).then_some(place);
        self.calls.extend(command.map(|command| (time, Call::Control(command))));
        Some(())
    }

    fn are_all_keyed(&self) -> bool {
        self.monitors.iter().all(|monitor| monitor.capacity().is_some())
    }

    fn event(&mut self, entry: Entry, event: u16, own_key: Option<u64>, time: Instant) -> Option<()> {
        (usize::from(event) < self.table.events().len()).then_some(())?;
        if entry.marks & mark::SAME_EVENT == 0 {
            self.last_event = Some(self.calls.len());
            self.calls.push((time, Call::Event { number: event, key: None, values: Vec::new() }));
        }
        let data = std::mem::take(&mut self.data);
        // The ring may have overwritten the event's first record.
        if let Some((_, Call::Event { key, values, .. })) = self.last_event.map(|at| &mut self.calls[at]) {
            *key = key.or(own_key);
            if let [present, words @ ..] = &data[..] {
                let value = |(index, field): (usize, Field<'_>)| match words.get(index) {
                    Some(&word) if present >> index & 1 == 1 => field.of.value(word),
                    _ => Value::Unchanged,
                };
                *values = self.table.fields(event).enumerate().map(value).collect();
            }
        }
        Some(())
    }
}

impl<'r> Recorded<'r> {
    /// Reads the recording in `bytes`.
    pub fn new(bytes: &'r [u8]) -> Result<Self, ReplayError> {
        let (recording, table) = replay::open(bytes)?;
        let monitors = table.monitors().collect();
        let (calls, data, keys) = Default::default();
        let mut reader = Reader { table, monitors, calls, last_event: None, data, keys, released: None };
        for (index, entry) in recording.entries().enumerate() {
            let read = entry.and_then(|entry| reader.read(entry).ok_or(RecordingError::Entry(index)));
            read.map_err(ReplayError::Recording)?;
        }
        let (header, shows_start, mut calls) = (recording.header, !reader.are_all_keyed(), reader.calls);
        let (has_wrapped, is_cut) =
            (header.from > Instant::ZERO, (recording.entries().len() as u64) < recording.written);
        // Supplied stamps of different keys may be out of order.
        calls.sort_by_key(|&(time, _)| time);
        calls.retain(|&(time, _)| time >= header.from);
        let start = calls.iter().find(|(_, call)| matches!(call, Call::Control(Command::Start)));
        let last = calls.last().map_or(header.from, |&(time, _)| time);
        Ok(Self {
            table,
            start: start.map(|&(time, _)| time).filter(|_| shows_start && !has_wrapped),
            until: if is_cut { last } else { header.until.max(last) },
            recovery: header.recovery,
            epoch: header.epoch,
            is_partial: [has_wrapped, is_cut],
            calls,
        })
    }

    /// The events, in order of time.
    pub fn events(&self) -> impl Iterator<Item = Event<'_>> {
        let names: Vec<_> = self.table.events().collect();
        self.calls.iter().filter_map(move |(time, call)| match call {
            Call::Event { number, key, values } => {
                Some(Event::new(*time, names[usize::from(*number)], *key).with_values(values))
            }
            Call::Control(_) => None,
        })
    }

    /// How many calls after the start paused, resumed, stopped or restarted the run, or released a key.
    pub fn controls(&self) -> usize {
        self.calls.iter().filter(|(_, call)| matches!(call, Call::Control(_))).count()
            - usize::from(self.start.is_some())
    }

    /// What `monitor`, of the spec `other`, needs that was not recorded: an event, a field or the keys.
    pub fn lacks(&self, other: Table<'_>, monitor: MonitorTable<'_>) -> Option<String> {
        other.events().zip(0..).filter(|&(_, number)| monitor.sees(number)).find_map(|(name, number)| {
            let seen_by = |own: u16| self.table.monitors().filter(move |monitor| monitor.sees(own));
            let Some(own) = self.table.event(name).filter(|&own| seen_by(own).next().is_some()) else {
                return Some(format!("the event `{name}`"));
            };
            if monitor.capacity().is_some() && seen_by(own).all(|monitor| monitor.capacity().is_none()) {
                return Some(format!("the keys of `{name}`"));
            }
            let has_values = seen_by(own).any(|monitor| monitor.program().value_words() > 0);
            let is_held = |field: &Field<'_>| {
                has_values
                    && self.table.fields(own).any(|held| (held.name, held.of) == (field.name, field.of))
            };
            let mut read = other
                .fields(number)
                .filter(|field| field.is_read && monitor.program().code_of(number)[0] != 0);
            read.find(|field| !is_held(field)).map(|field| format!("the field `{name}.{}`", field.name))
        })
    }

    /// Gives the calls to a checker of the spec `other`, and returns its findings.
    pub fn check<'t>(
        &self,
        other: Table<'t>,
        checker: &mut Checker<'t>,
    ) -> Result<Vec<Finding<'t>>, CheckError> {
        let sources = |(name, own): (&'r str, u16)| {
            let source = |field: Field<'_>| {
                self.table.fields(own).position(|held| (held.name, held.of) == (field.name, field.of))
            };
            (
                name,
                other
                    .event(name)
                    .into_iter()
                    .flat_map(|number| other.fields(number))
                    .map(source)
                    .collect::<Vec<_>>(),
            )
        };
        let (events, mut findings): (Vec<_>, _) =
            (self.table.events().zip(0..).map(sources).collect(), Vec::new());
        let is_start = |(_, call): &(_, Call)| matches!(call, Call::Control(Command::Start));
        let first = self.calls.iter().position(is_start).filter(|_| self.start == checker.stated_start());
        let first = first.filter(|_| self.start.is_some()).unwrap_or(0);
        for (index, (time, call)) in self.calls.iter().enumerate() {
            match call {
                Call::Control(command) => findings.extend(checker.control(*command, *time)),
                Call::Event { number, key, values } => {
                    let (name, sources) = &events[usize::from(*number)];
                    let value = |source: &Option<usize>| {
                        source.and_then(|at| values.get(at).copied()).unwrap_or(Value::Unchanged)
                    };
                    let values: Vec<_> = sources.iter().map(value).collect();
                    match Event::new(*time, name, *key).with_values(&values) {
                        event if index < first => checker.early_event(event)?,
                        event => findings.extend(checker.event(event)?),
                    }
                }
            }
        }
        Ok(findings)
    }
}
