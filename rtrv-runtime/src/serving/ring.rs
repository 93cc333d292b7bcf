//! A producer's ring, in memory that it shares with the server. Neither ever waits for the other.
//!
//! The producer loads the state word, reads the clock, fills a slot, and publishes it by a compare-and-swap on that
//! word. The server reads the clock and then **seals** the ring, by changing the word. So an event that it does not
//! see then fails its swap, reads the clock again, and is no earlier than the server's reading.

use rtrv_core::Instant;
use rtrv_core::internal::{Event, KeyRange, Payload, off_the_fast_path};

use crate::os::Words;
use crate::sync::{AcqRel, Acquire, AtomicU64, Relaxed, Release, SeqCst, fence};

/// The head, in its lower half, and the flags and the count of seals.
const STATE: usize = 0;
/// The server's line: the first slot that it still needs, and the count of losses that it has taken.
const TAIL: usize = 8;
const TAKEN: usize = 9;
/// How many events have been lost, and of those not yet taken their times, events and keys.
const LOST: usize = 16;
const SUMMARY: usize = 17;
/// Set when the producer ends on purpose.
const CLOSED: usize = 2;
const GUARDS: [usize; 3] = [1, 10, 23];
const HEADER: usize = 24;

/// There is a server, so the tail counts. Without one, the oldest slots are overwritten.
const ATTACHED: u64 = 1 << 32;
/// The server will not look unless it is kicked.
const ASLEEP: u64 = 1 << 33;
const SEAL: u64 = 1 << 34;

const HAS_KEY: u64 = 1 << 16;
const HAS_VALUES: u64 = 1 << 17;
/// A slot is a tag, a stamp and a key. If any event has fields, a [`Payload`] follows.
const PLAIN_SLOT: usize = 3;
const GUARD: u64 = 0x5254_5256_7f4a_7c15;
/// Odd, so that multiplying by it carries every bit into the checksum.
const MIX: u64 = 0x9e37_79b9_7f4a_7c15;

/// What became of an event that was sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delivery {
    /// It is in the ring of a server.
    Sent,
    /// No server is connected, or this is a forked child.
    Unwatched,
    /// The ring was full. The server counts that, and qualifies its verdict.
    Lost,
    /// Its values do not have the types of its fields, so it was not sent.
    Mistyped,
}

/// A summary of events that the server will never see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Loss {
    pub from: Instant,
    pub until: Instant,
    /// A bit for each of their numbers, modulo 64.
    pub events: u64,
    /// The same for those without a key, which reach every instance.
    pub keyless: u64,
    pub keys: KeyRange,
}

impl Loss {
    pub(super) fn bit(event: u16) -> u64 {
        1 << (event % 64)
    }

    pub(super) fn join(self, other: Self) -> Self {
        Self {
            from: self.from.min(other.from),
            until: self.until.max(other.until),
            events: self.events | other.events,
            keyless: self.keyless | other.keyless,
            keys: self.keys.join(other.keys),
        }
    }
}

#[derive(Clone)]
pub(super) struct Ring {
    words: Words,
    /// One less than the number of slots, which is a power of two.
    mask: u32,
    stride: usize,
}

#[inline(always)]
fn mix(sum: u64, word: u64) -> u64 {
    (sum.rotate_left(23) ^ word).wrapping_mul(MIX)
}

#[inline(always)]
fn checksum(position: u32, tag: u64, key: u64, values: u64, stamp: u64) -> u64 {
    mix(mix(GUARD ^ values ^ (u64::from(position) << 32 | tag), key), stamp) >> 32
}

impl Ring {
    fn stride(fields: usize) -> usize {
        PLAIN_SLOT + if fields == 0 { 0 } else { 1 + fields }
    }

    /// The slots for events with up to so many fields: as many as fit a mebibyte, and 4,096 at least.
    pub(super) fn usual_slots(fields: usize) -> u32 {
        1 << ((1 << 17) / Self::stride(fields)).ilog2().max(12)
    }

    pub(super) fn words(slots: u32, fields: usize) -> usize {
        HEADER + slots as usize * Self::stride(fields)
    }

    /// `words` has as many as [`words`](Self::words) says.
    pub(super) fn new(words: Words, slots: u32, fields: usize) -> Self {
        Self { words, mask: slots - 1, stride: Self::stride(fields) }
    }

    pub(super) fn slots(&self) -> u32 {
        self.mask + 1
    }

    #[inline(always)]
    fn slot(&self, position: u32) -> Option<(&[AtomicU64; PLAIN_SLOT], &[AtomicU64])> {
        let start = HEADER + (position & self.mask) as usize * self.stride;
        self.words.get(start..start + self.stride)?.split_first_chunk()
    }

    fn load(&self, index: usize) -> u64 {
        self.words.get(index).map_or(0, |word| word.load(Acquire))
    }

    fn store(&self, index: usize, value: u64) {
        self.words.get(index).inspect(|word| word.store(value, Release));
    }

    /// For the producer, before it offers the ring to a server. That gets the newest events that no other has had.
    pub(super) fn attach(&self) {
        GUARDS.into_iter().for_each(|guard| self.store(guard, GUARD));
        self.store(CLOSED, 0);
        self.store(TAKEN, self.load(LOST));
        let tail = self.load(TAIL) as u32;
        let attach = |state: u64| {
            let waiting = (state as u32).wrapping_sub(tail).min(self.slots() / 2);
            self.store(TAIL, (state as u32).wrapping_sub(waiting).into());
            Some((state | ATTACHED).wrapping_add(SEAL) & !ASLEEP)
        };
        self.words.get(STATE).map(|state| state.fetch_update(AcqRel, Acquire, attach));
    }

    pub(super) fn detach(&self) {
        self.words.get(STATE).map(|state| state.fetch_and(!(ATTACHED | ASLEEP), AcqRel));
    }

    pub(super) fn close(&self) {
        self.store(CLOSED, GUARD);
    }

    pub(super) fn is_closed(&self) -> bool {
        self.load(CLOSED) == GUARD
    }

    /// For the server, just after it has read the clock. Returns the head, unless the header is damaged.
    /// If it `will_sleep`, the next event kicks it.
    pub(super) fn seal(&self, will_sleep: bool) -> Option<u32> {
        let state = self.words.get(STATE)?;
        if will_sleep != (state.load(Relaxed) & ASLEEP != 0) {
            _ = if will_sleep { state.fetch_or(ASLEEP, Relaxed) } else { state.fetch_and(!ASLEEP, Relaxed) };
        }
        // SEAL: pairs with the load and the swap in `Writer::send`.
        let head = state.fetch_add(SEAL, AcqRel) as u32;
        GUARDS.iter().all(|&guard| self.load(guard) == GUARD).then_some(head)
    }

    /// Where a server begins, and the losses that are none of its business.
    pub(super) fn beginning(&self) -> (u32, u64) {
        (self.load(TAIL) as u32, self.load(TAKEN))
    }

    /// Gives the slots before `tail` back.
    pub(super) fn release(&self, tail: u32) {
        // TAIL, release: we have finished reading them.
        self.store(TAIL, tail.into());
    }

    /// The count of losses, if it is not `known`, with a summary of at least the new ones.
    pub(super) fn take_loss(&self, known: u64) -> Option<(u64, Loss)> {
        // LOSS: pairs with `Writer::lose`. A loss that we do not see now is in a call that has not ended.
        fence(SeqCst);
        let count = Some(self.load(LOST)).filter(|&count| count != known)?;
        let [from, until, events, keyless, least, greatest] =
            std::array::from_fn(|index| self.load(SUMMARY + index));
        let (from, until) = (Instant::from_nanos(from), Instant::from_nanos(until));
        self.store(TAKEN, count);
        Some((count, Loss { from, until, events, keyless, keys: KeyRange { least, greatest } }))
    }

    /// The stamp in a slot, which nothing vouches for.
    #[inline(always)]
    pub(super) fn stamp(&self, position: u32) -> u64 {
        self.slot(position).map_or(0, |([_, stamp, _], _)| stamp.load(Relaxed))
    }

    /// The event at `position` and its stamp, if the slot matches its checksum. Its values go to `payload`.
    #[inline(always)]
    pub(super) fn read(&self, position: u32, payload: &mut Payload) -> Option<(Event, Instant)> {
        let (plain, values) = self.slot(position)?;
        let [tag, stamp, key] = plain.each_ref().map(|word| word.load(Relaxed));
        let mut sum = 0;
        payload.present = None;
        if let Some((present, values)) = values.split_first().filter(|_| tag & HAS_VALUES != 0) {
            sum = *payload.present.insert(present.load(Relaxed));
            for (word, value) in payload.words.iter_mut().zip(values) {
                *word = value.load(Relaxed);
                sum = mix(sum, *word);
            }
        }
        let event = Event::new(tag as u16, (tag & HAS_KEY != 0).then_some(key));
        (tag >> 32 == checksum(position, tag & u64::from(u32::MAX), key, sum, stamp))
            .then_some((event, Instant::from_nanos(stamp)))
    }
}

/// What a writer needs from the world.
pub(super) trait Host {
    fn now(&self) -> Instant;
    /// Has the server look soon, and stay awake for a while.
    fn kick(&self);
}

/// The producer's end.
pub(super) struct Writer {
    ring: Ring,
    /// No later than the ring's.
    tail: u32,
    /// The tail at the last kick for want of room.
    kicked_at: Option<u32>,
    lost: u64,
    loss: Option<Loss>,
}

impl Writer {
    pub(super) fn new(ring: Ring) -> Self {
        Self { ring, tail: 0, kicked_at: None, lost: 0, loss: None }
    }

    pub(super) fn lost(&self) -> u64 {
        self.lost
    }

    /// Publishes an event, at `supplied` or else now.
    #[inline(always)]
    pub(super) fn send(
        &mut self,
        event: Event,
        supplied: Option<Instant>,
        payload: Option<&Payload>,
        host: &impl Host,
    ) -> Delivery {
        loop {
            // SEAL, acquire: the clock is read after that of any server whose seal we see.
            let state = self.ring.load(STATE);
            let head = state as u32;
            if state & (ATTACHED | ASLEEP) != ATTACHED || head.wrapping_sub(self.tail) > self.ring.mask / 2 {
                off_the_fast_path();
                if !self.make_room(state, host) {
                    return self.lose(event, supplied, host);
                }
            }
            let (Some(word), Some(([tag, stamp, key], values))) =
                (self.ring.words.get(STATE), self.ring.slot(head))
            else {
                return Delivery::Unwatched;
            };
            let (mut bits, mut sum) = (u64::from(event.number()) | event.key().map_or(0, |_| HAS_KEY), 0);
            if let Some((payload, (present, values))) = payload.zip(values.split_first()) {
                (bits, sum) = (bits | HAS_VALUES, payload.present.unwrap_or(0));
                present.store(sum, Relaxed);
                for (value, &word) in values.iter().zip(&payload.words) {
                    value.store(word, Relaxed);
                    sum = mix(sum, word);
                }
            }
            let given = event.key().unwrap_or(0);
            key.store(given, Relaxed);
            let now = supplied.unwrap_or_else(|| host.now()).as_nanos();
            stamp.store(now, Relaxed);
            tag.store(checksum(head, bits, given, sum, now) << 32 | bits, Relaxed);
            let next = state & !(ASLEEP | u64::from(u32::MAX)) | u64::from(head.wrapping_add(1));
            // SEAL, release: the slot is whole.
            if word.compare_exchange(state, next, Release, Relaxed).is_ok() {
                return if state & ATTACHED == 0 { Delivery::Unwatched } else { Delivery::Sent };
            }
        }
    }

    /// Returns whether the slot at the head may be written. Any kick comes before the event is published, so that a
    /// producer which is frozen in between leaves no event unseen.
    #[inline(never)]
    fn make_room(&mut self, state: u64, host: &impl Host) -> bool {
        // TAIL, acquire.
        self.tail = self.ring.load(TAIL) as u32;
        if state & ATTACHED == 0 {
            return true;
        }
        let waiting = (state as u32).wrapping_sub(self.tail);
        let is_filling = waiting > self.ring.mask / 2 && self.kicked_at.replace(self.tail) != Some(self.tail);
        if is_filling || state & ASLEEP != 0 {
            host.kick();
        }
        waiting <= self.ring.mask
    }

    #[cold]
    fn lose(&mut self, event: Event, supplied: Option<Instant>, host: &impl Host) -> Delivery {
        let until = host.now();
        let from = supplied.map_or(until, |stamp| stamp.min(until));
        let events = Loss::bit(event.number());
        let (keyless, keys) = event.key().map_or((events, KeyRange::EMPTY), |key| (0, KeyRange::of(key)));
        let own = Loss { from, until, events, keyless, keys };
        // While the server may be reading the summary, that only grows.
        let earlier = self.loss.filter(|_| self.ring.load(TAKEN) != self.lost);
        let Loss { from, until, events, keyless, keys } =
            *self.loss.insert(earlier.map_or(own, |loss| loss.join(own)));
        let summary = [from.as_nanos(), until.as_nanos(), events, keyless, keys.least, keys.greatest];
        summary.into_iter().zip(SUMMARY..).for_each(|(word, index)| self.ring.store(index, word));
        self.lost += 1;
        self.ring.store(LOST, self.lost);
        // LOSS.
        fence(SeqCst);
        Delivery::Lost
    }
}
