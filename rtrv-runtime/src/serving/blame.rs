//! Which producer a violation belongs to.

use rtrv_core::internal::{Event, KeyRange, Payload};
use rtrv_core::{Instant, Kind, MonitorTable, Table, Type, Violation};

/// There are so many bits of places for the last time that a key had an event. Another may take its place.
const KEY_BITS: u32 = 14;

/// One connection of a producer.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Sender {
    /// Zero is the server's own, for control operations.
    pub number: u32,
    /// A hash of its name, which stays when it restarts.
    pub name: u32,
}

/// How a producer is involved in a violation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It sent the event at fault, or the late one.
    Sent = 1,
    /// It alone has ever sent what was awaited, or last did for this key.
    Awaited = 2,
    /// It sent the instance's last event.
    Last = 3,
}

/// The producer that a violation belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blame {
    /// The number that it was added under.
    pub producer: u32,
    /// Why it is that one.
    pub role: Role,
}

impl Blame {
    pub(super) fn pack(blame: Option<Self>) -> u64 {
        blame.map_or(0, |Self { producer, role }| u64::from(producer) << 2 | role as u64)
    }

    pub(super) fn unpack(word: u64) -> Option<Self> {
        let role =
            [Role::Sent, Role::Awaited, Role::Last].into_iter().find(|&role| role as u64 == word & 3)?;
        Some(Self { producer: (word >> 2) as u32, role })
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Occurrence {
    pub time: Instant,
    pub sender: Sender,
    /// Whether producers of several names have sent this event.
    is_shared: bool,
    /// Whether it was under an earlier spec.
    pub is_inherited: bool,
    /// When a producer last sent it, and no control operation.
    pub produced_at: Option<Instant>,
}

/// Who has sent what.
pub(super) struct History {
    table: Table<'static>,
    by_event: Box<[Option<Occurrence>]>,
    by_key: Box<[(Event, Occurrence)]>,
    /// For each event with fields.
    values: Box<[Option<Box<Payload>>]>,
    /// Those of all events.
    pub keys: KeyRange,
}

#[inline(always)]
fn place(event: Event) -> Option<usize> {
    // Keys that count up stay neighbours.
    let key = event.key()?;
    let rest = (key >> KEY_BITS ^ u64::from(event.number()) << 48).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    Some(((key ^ rest >> (64 - KEY_BITS)) % (1 << KEY_BITS)) as usize)
}

impl History {
    pub(super) fn new(table: Table<'static>) -> Self {
        let by_event = table.events().map(|_| None).collect();
        Self {
            table,
            by_event,
            values: (0..)
                .take(table.events().len())
                .map(|event| table.fields(event).next().map(|_| Box::new(Payload::NONE)))
                .collect(),
            by_key: vec![(Event::new(0, None), Occurrence::default()); 1 << KEY_BITS].into(),
            keys: KeyRange::EMPTY,
        }
    }

    /// Takes over what `old` knows of the events that are the same in both.
    pub(super) fn inherit(&mut self, old: &Self) {
        fn shape(table: Table<'_>, event: u16) -> impl Iterator<Item = (&str, Type)> {
            table.fields(event).map(|field| (field.name, field.of))
        }
        for (((own, values), name), event) in
            self.by_event.iter_mut().zip(&mut self.values).zip(self.table.events()).zip(0..)
        {
            let Some(same) =
                old.table.event(name).filter(|&same| shape(old.table, same).eq(shape(self.table, event)))
            else {
                continue;
            };
            *own = old.of(same).map(|last| Occurrence { is_inherited: true, ..last });
            if let (Some(values), Some(Some(kept))) = (values, old.values.get(usize::from(same))) {
                Payload::clone_from(values, kept);
            }
        }
        self.keys = old.keys;
    }

    #[inline(always)]
    pub(super) fn note(&mut self, event: Event, values: &Payload, time: Instant, sender: Sender) {
        let occurrence = Occurrence { time, sender, ..Occurrence::default() };
        if let Some(last) = self.by_event.get_mut(usize::from(event.number())) {
            let is_rival = |last: Occurrence| {
                last.sender.name != sender.name && last.sender.number.min(sender.number) != 0
            };
            let produced_at =
                if sender.number == 0 { last.and_then(|last| last.produced_at) } else { Some(time) };
            let is_shared = last.is_some_and(|last| last.is_shared || is_rival(last));
            *last = Some(Occurrence { is_shared, produced_at, ..occurrence });
        }
        if let Some((key, entry)) = event.key().zip(place(event).and_then(|place| self.by_key.get_mut(place)))
        {
            (*entry, self.keys) = ((event, occurrence), self.keys.join(KeyRange::of(key)));
        } else {
            self.keep_values(event, values);
        }
    }

    /// Remembers the values of an event without a key.
    #[inline(always)]
    pub(super) fn keep_values(&mut self, event: Event, values: &Payload) {
        if let (None, Some(mut present), Some(Some(kept))) =
            (event.key(), values.present, self.values.get_mut(usize::from(event.number())))
        {
            kept.present = Some(kept.present.unwrap_or(0) | present);
            while let Some((word, value)) =
                kept.words.iter_mut().zip(&values.words).nth(present.trailing_zeros() as usize)
            {
                (*word, present) = (*value, present & (present - 1));
            }
        }
    }

    /// Those values, for each event that has had any.
    pub(super) fn values(&self) -> impl Iterator<Item = (u16, &Payload)> {
        (0..)
            .zip(&self.values)
            .filter_map(|(event, kept)| Some((event, kept.as_deref().filter(|it| it.present.is_some())?)))
    }

    /// The last occurrence of each event that `monitor` sees.
    pub(super) fn seen_by(&self, monitor: MonitorTable<'_>) -> impl Iterator<Item = (u16, Occurrence)> {
        let all = (0..).zip(&self.by_event).filter_map(|(event, last)| Some((event, (*last)?)));
        all.filter(move |&(event, _)| monitor.sees(event))
    }

    fn of(&self, event: u16) -> Option<Occurrence> {
        *self.by_event.get(usize::from(event))?
    }

    fn of_key(&self, event: Event) -> Option<Occurrence> {
        self.by_key.get(place(event)?).filter(|(other, _)| *other == event).map(|&(_, last)| last)
    }

    /// `current` has sent the event in hand, which has not been noted yet.
    pub(super) fn blame(&self, violation: &Violation<'_>, current: Option<Sender>) -> Option<Blame> {
        let is_expected = |name| violation.expected().any(|(expected, _)| expected == name);
        let is_at_fault = |name| violation.kind() != Kind::Deadline || is_expected(name);
        if let Some(sender) = current.filter(|_| violation.event().is_some_and(is_at_fault)) {
            return Some(Blame { producer: sender.number, role: Role::Sent });
        }
        let monitor = self.table.monitors().nth(violation.monitor_index())?;
        let of_instance = |event: u16| match violation.key() {
            Some(key) => self.of_key(Event::new(event, Some(key))),
            None => self.of(event),
        };
        let seen = (0..).take(self.by_event.len()).filter(|&event| monitor.sees(event));
        let last =
            seen.filter_map(|event| Some((event, of_instance(event)?))).max_by_key(|(_, last)| last.time);
        // What began the wait may well be allowed again, but is not what is missing.
        let expected = violation.expected().filter_map(|(name, _)| self.table.event(name));
        let awaited = expected.filter(|&event| Some(event) != last.map(|last| last.0));
        let mut senders = awaited.filter_map(|event| {
            self.of(event).filter(|it| !it.is_shared).or(of_instance(event)).or(self.of(event))
        });
        let only = senders
            .next()
            .filter(|first| !first.is_shared && senders.all(|it| it.sender.name == first.sender.name));
        let awaited = only.map(|it| Blame { producer: it.sender.number, role: Role::Awaited });
        awaited.or(last.map(|(_, last)| Blame { producer: last.sender.number, role: Role::Last }))
    }
}
