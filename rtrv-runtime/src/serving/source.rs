//! The server's end of one ring: its events in the order of their stamps. It trusts no word in the ring.

use std::collections::{HashSet, VecDeque};

use rtrv_core::internal::{Event, KeyRange, Payload};
use rtrv_core::{Duration, Instant};

use super::blame::Sender;
use super::ring::{Loss, Ring};

/// An event is put before so many of its own producer's at most.
const FURTHEST: usize = 2048;
/// Of so many events that an earlier server has had, the values are taken over.
const MOST_PAST_VALUES: usize = 1024;

/// What a producer has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Account {
    /// Its events that have been merged.
    pub events: u64,
    /// Those that found its ring full.
    pub lost: u64,
    /// Whether it has overwritten its ring, which is then read no more.
    pub is_damaged: bool,
    /// Whether it has said that it ends.
    pub has_closed: bool,
    /// Whether nothing of it is left to merge.
    pub is_drained: bool,
}

/// What a producer did before the server's start.
pub(super) struct Past {
    /// A bit for each event, as in a [`Loss`].
    pub events: u64,
    pub keys: KeyRange,
    /// The last values of each event and key, oldest first.
    pub values: Vec<(Event, Payload)>,
}

/// What comes next of a source.
pub(super) enum Next {
    Event(Event, Instant),
    Loss(Loss),
}

pub(super) struct Source {
    pub sender: Sender,
    ring: Ring,
    /// The spec's number for each of its events.
    pub numbers: Box<[u16]>,
    /// When each waiting event is merged, and its position. The events stay in the ring, so this never grows.
    waiting: VecDeque<(Instant, u32)>,
    /// Whether they may be in another order than their positions.
    is_shuffled: bool,
    head: u32,
    tail: u32,
    /// The ring's count of losses, and when that was read.
    known_lost: (u64, Instant),
    loss: Option<Loss>,
    /// The events and keys that it has sent.
    habits: (u64, KeyRange),
    account: Account,
}

impl Source {
    pub(super) fn new(sender: Sender, ring: Ring, numbers: Box<[u16]>) -> Self {
        let (tail, lost) = ring.beginning();
        // Filled once, so that its pages are present.
        let mut waiting = VecDeque::from(vec![(Instant::MAX, 0); ring.slots() as usize]);
        waiting.clear();
        Self {
            sender,
            ring,
            numbers,
            waiting,
            is_shuffled: false,
            head: tail,
            tail,
            known_lost: (lost, Instant::ZERO),
            loss: None,
            habits: (0, KeyRange::EMPTY),
            account: Account::default(),
        }
    }

    /// What its ring has from before `start`, when this server was not there to see it.
    pub(super) fn past(&self, start: Instant) -> Past {
        let (mut past, mut payload) =
            (Past { events: 0, keys: KeyRange::EMPTY, values: Vec::new() }, Payload::NONE);
        let mut known = HashSet::new();
        for is_forward in [true, false] {
            for step in 0..self.ring.slots() {
                let position = self.tail.wrapping_add(if is_forward { step } else { !step });
                let Some((event, stamp)) = self.ring.read(position, &mut payload) else { break };
                if stamp >= start {
                    continue;
                }
                (past.events, past.keys) = noted((past.events, past.keys), event);
                // Those from the tail on are merged, and set their fields then.
                let has_values = !is_forward && payload.present.is_some() && known.len() < MOST_PAST_VALUES;
                if has_values && known.insert((event.number(), event.key(), payload.present)) {
                    let number = self.numbers.get(usize::from(event.number()));
                    past.values
                        .extend(number.map(|&number| (Event::new(number, event.key()), payload.clone())));
                }
            }
        }
        past.values.reverse();
        past
    }

    /// The spec's numbers of the events whose bits are in `events`.
    pub(super) fn among(&self, events: u64) -> impl Iterator<Item = u16> + Clone {
        self.numbers
            .iter()
            .zip(0..)
            .filter(move |&(_, own)| events & Loss::bit(own) != 0)
            .map(|(&number, _)| number)
    }

    pub(super) fn account(&self) -> Account {
        Account { has_closed: self.ring.is_closed(), is_drained: self.due().is_none(), ..self.account }
    }

    /// Seals the ring, and takes what is new. Nothing is merged before `judged`. Returns the share of the ring that
    /// was new, in 65,536ths and rounded up.
    pub(super) fn collect(&mut self, judged: Instant, will_sleep: bool, clock: impl Fn() -> Instant) -> u64 {
        if self.account.is_damaged {
            return 0;
        }
        let (before, head) = (self.head, self.ring.seal(will_sleep));
        let (loss, now) = (self.ring.take_loss(self.known_lost.0), clock());
        let taken = head.and_then(|head| self.take_events(head, judged, now));
        if taken.and_then(|()| loss.map_or(Some(()), |loss| self.take_loss(loss, judged, now))).is_none() {
            self.condemn(judged);
        }
        (u64::from(self.head.wrapping_sub(before)) << 16).div_ceil(self.ring.slots().into())
    }

    fn take_events(&mut self, head: u32, judged: Instant, now: Instant) -> Option<()> {
        let used = head.wrapping_sub(self.tail);
        (self.head.wrapping_sub(self.tail) <= used && used <= self.ring.slots()).then_some(())?;
        let mut latest = self.waiting.back().map_or(judged, |&(time, _)| time);
        while self.head != head {
            let time = Instant::from_nanos(self.ring.stamp(self.head)).min(now).max(judged);
            if time >= latest {
                self.waiting.push_back((time, self.head));
                latest = time;
            } else {
                self.insert(time)?;
            }
            self.head = self.head.wrapping_add(1);
        }
        Some(())
    }

    /// Puts an event with a supplied stamp before those that are later.
    #[cold]
    fn insert(&mut self, time: Instant) -> Option<()> {
        self.ring.read(self.head, &mut Payload::NONE.clone())?;
        let place = self.waiting.partition_point(|&(other, _)| other <= time);
        let place = place.max(self.waiting.len().saturating_sub(FURTHEST));
        let before = place.checked_sub(1).and_then(|place| self.waiting.get(place));
        self.waiting.insert(place, (before.map_or(time, |&(other, _)| other.max(time)), self.head));
        self.is_shuffled = true;
        Some(())
    }

    #[cold]
    fn take_loss(&mut self, (count, loss): (u64, Loss), judged: Instant, now: Instant) -> Option<()> {
        let (known, since) = std::mem::replace(&mut self.known_lost, (count, judged));
        let new = count.wrapping_sub(known);
        // No call takes less than a nanosecond.
        let is_possible =
            Duration::from_nanos(new) <= now.since(since) && loss.from <= loss.until && loss.until <= now;
        (is_possible && loss.events != 0).then_some(())?;
        self.account.lost = self.account.lost.saturating_add(new);
        self.add_loss(Loss { from: loss.from.max(judged), until: loss.until.max(judged), ..loss });
        Some(())
    }

    fn add_loss(&mut self, loss: Loss) {
        self.loss = Some(self.loss.map_or(loss, |earlier| earlier.join(loss)));
    }

    /// Gives the ring up. What that has lost is taken to be like what it has sent, so that no other producer's
    /// instances are given up with it.
    #[cold]
    fn condemn(&mut self, now: Instant) {
        let (events, keys) = self.habits;
        self.account.is_damaged = true;
        self.waiting.clear();
        self.add_loss(Loss { from: now, until: now, events, keyless: 0, keys });
    }

    /// When the next thing is to be merged.
    #[inline(always)]
    pub(super) fn due(&self) -> Option<Instant> {
        match (self.waiting.front(), self.loss) {
            (first, None) => first.map(|&(time, _)| time),
            (first, Some(loss)) => Some(first.map_or(loss.from, |&(time, _)| time.min(loss.from))),
        }
    }

    /// Takes that. An event has the spec's number, and its values are in `payload`.
    #[inline(always)]
    pub(super) fn pop(&mut self, payload: &mut Payload) -> Option<Next> {
        let first = self.waiting.front().copied();
        if let Some(loss) = self.loss.take_if(|loss| first.is_none_or(|(time, _)| loss.from < time)) {
            return Some(Next::Loss(loss));
        }
        let (time, position) = self.waiting.pop_front()?;
        let known = |(event, stamp): (Event, _)| {
            Some((event, stamp, *self.numbers.get(usize::from(event.number()))?))
        };
        let Some((event, stamp, number)) = self.ring.read(position, payload).and_then(known) else {
            self.condemn(time);
            return None;
        };
        self.habits = noted(self.habits, event);
        self.account.events += 1;
        Some(Next::Event(Event::new(number, event.key()), stamp))
    }

    /// Gives the producer the slots that have been merged.
    pub(super) fn release(&mut self) {
        self.is_shuffled &= !self.waiting.is_empty();
        let positions = self.waiting.iter().take(if self.is_shuffled { usize::MAX } else { 1 });
        let tail =
            positions.map(|&(_, position)| position).min_by_key(|position| position.wrapping_sub(self.tail));
        let tail = tail.unwrap_or(self.head);
        if std::mem::replace(&mut self.tail, tail) != tail && !self.account.is_damaged {
            self.ring.release(tail);
        }
    }
}

#[inline(always)]
fn noted((events, keys): (u64, KeyRange), event: Event) -> (u64, KeyRange) {
    (events | Loss::bit(event.number()), event.key().map_or(keys, |key| keys.join(KeyRange::of(key))))
}
