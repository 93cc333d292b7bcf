//! The flight recorder's ring: the owner writes without waiting, and anyone may copy it at any time.
//!
//! ```text
//! ring = head, { entry }
//! head = entries written << 1 | the next one is whole, and its step is being committed
//! ```
//!
//! An instance is checkpointed before a step unless it has been within the last quarter of the ring. So the
//! newest three quarters always replay, and no event ever copies more than its own instance.

use std::collections::HashSet;

use rtrv_core::record::{Content, Entry, Packed, mark};
use rtrv_core::{Duration, Instant};

use super::region::Region;
use super::{Store, touched_words};
use crate::Error;
use crate::os::Words;
use crate::sync::{Acquire, AtomicU64, Relaxed, Release, fence};

const ENTRY_WORDS: usize = 3;
pub(crate) const MAX_ENTRIES: usize = 3 << 22;
const LEAST_ENTRIES: usize = 64;

#[derive(Clone)]
pub(crate) struct Ring {
    words: Words,
    /// One less than the number of entries, which is a power of two.
    mask: u64,
}

impl Ring {
    /// A ring whose newest three quarters hold at least `entries`, unless that is zero.
    pub fn with_records(
        entries: usize,
        region: &Region,
        store: &mut dyn Store,
    ) -> Result<Option<Self>, Error> {
        Error::check("the number of records", entries, 0, MAX_ENTRIES)?;
        if entries == 0 {
            return Ok(None);
        }
        let checkpointed_step = region.widest().div_ceil(2) + 1;
        let size =
            (entries + entries.div_ceil(3)).max(8 * checkpointed_step).max(LEAST_ENTRIES).next_power_of_two();
        Ok(Some(Self { words: store.take(1 + size * ENTRY_WORDS)?, mask: size as u64 - 1 }))
    }

    fn quarter(&self) -> u64 {
        (self.mask + 1) / 4
    }

    #[inline(always)]
    fn entry(&self, position: u64) -> Option<&[AtomicU64; ENTRY_WORDS]> {
        self.words.get(1 + (position & self.mask) as usize * ENTRY_WORDS..)?.first_chunk()
    }

    #[inline(always)]
    fn set_head(&self, head: u64) {
        if let Some(word) = self.words.first() {
            // HEAD, release: the entries up to it are whole.
            word.store(head, Release);
        }
    }

    fn head(&self) -> u64 {
        // HEAD, acquire.
        self.words.first().map_or(0, |word| word.load(Acquire))
    }

    fn read(&self, position: u64) -> Packed {
        self.entry(position).map_or([0; ENTRY_WORDS], |words| words.each_ref().map(|word| word.load(Relaxed)))
    }

    /// How many entries count. A step in progress does if it has been committed: its owner may be dead.
    fn length(&self, region: &Region) -> u64 {
        let head = self.head();
        let is_committed = |entry: Entry| {
            let instance = region.locate(entry.monitor.into(), entry.slot as usize);
            instance
                .is_some_and(|(_, own)| (own.state().generation() % 2 == 1) == (entry.marks & mark::ODD != 0))
        };
        let counts = head % 2 == 1
            && (Entry::unpack(self.read(head / 2)).is_some_and(is_committed) || self.head() > head);
        head / 2 + u64::from(counts)
    }

    /// The entries that replay, and the instant from which they hold every violation.
    pub fn copy(&self, region: &Region) -> (Vec<Entry>, Instant) {
        let (before, silent) = (self.head() / 2, region.snapshots());
        let end = self.length(region);
        let mut first = end.saturating_sub(self.mask);
        let mut packed: Vec<_> = (first..end).map(|position| self.read(position)).collect();
        // OVERWRITE, acquire: if we read any word of a later lap, the head shows it.
        fence(Acquire);
        let overwritten = (self.head() / 2).saturating_sub(self.mask).clamp(first, end) - first;
        packed.drain(..overwritten as usize);
        first += overwritten;
        let entries: Vec<_> = packed.into_iter().map_while(Entry::unpack).collect();
        if first == 0 {
            return (entries, Instant::ZERO);
        }

        let (warm_up, complete) = entries.split_at(entries.len().min(self.quarter() as usize));
        let times = warm_up.iter().filter_map(|entry| entry.content.time());
        let from = times.max().map_or(Instant::MAX, |last| last + Duration::from_nanos(1));
        let is_step = |entry: &&Entry| matches!(entry.content, Content::Step(..));
        let active: HashSet<_> =
            complete.iter().filter(is_step).map(|entry| (entry.monitor, entry.slot)).collect();
        // An instance without a step in the complete part has been as we found it all that time, unless we
        // took so long that its last step is out of sight.
        let is_timely = before >= first + self.quarter();
        let silent = silent
            .into_iter()
            .filter(|own| !active.contains(&own.place) && (is_timely || region.is_current(own)));
        let mut all = Vec::new();
        for own in silent {
            let (monitor, slot) = own.place;
            all.extend(Content::checkpoint(&own.words).map(|content| Entry {
                monitor,
                slot,
                content,
                marks: 0,
            }));
        }
        let is_needed = |entry: &&Entry| {
            active.contains(&(entry.monitor, entry.slot))
                || matches!(entry.content, Content::OverCapacity(..))
        };
        all.extend(entries.iter().filter(is_needed));
        (all, from)
    }
}

/// The owner's end of a ring.
pub(crate) struct Pen {
    ring: Ring,
    position: u64,
    /// For each monitor and slot, the position beyond which a step needs a new checkpoint.
    covered: Box<[Box<[u64]>]>,
}

impl Pen {
    pub fn new(ring: Ring, region: &Region) -> Self {
        Self {
            ring,
            position: 0,
            covered: region.places.iter().map(|place| touched_words(place.slots)).collect(),
        }
    }

    /// Makes sure that the next step of an instance will replay. Returns the marks that the step needs for it.
    #[inline(always)]
    pub fn cover(&mut self, monitor: u8, slot: u32, words: &[u64], is_stopped: bool) -> u8 {
        let Some(covered) =
            self.covered.get_mut(usize::from(monitor)).and_then(|slots| slots.get_mut(slot as usize))
        else {
            return 0;
        };
        if is_stopped || self.position >= *covered {
            *covered = self.position + self.ring.quarter();
            if is_stopped {
                return mark::FRESH;
            }
            self.checkpoint(monitor, slot, words);
        }
        0
    }

    #[inline(never)]
    fn checkpoint(&mut self, monitor: u8, slot: u32, words: &[u64]) {
        Content::checkpoint(words).for_each(|content| self.write(Entry { monitor, slot, content, marks: 0 }));
    }

    /// Writes an entry that needs no commit.
    #[inline(always)]
    pub fn write(&mut self, entry: Entry) {
        self.store(entry);
        self.confirm();
    }

    /// Writes a step that is about to be committed. It may be announced again, with a later time.
    #[inline(always)]
    pub fn announce(&mut self, entry: Entry) {
        self.store(entry);
        self.ring.set_head(2 * self.position + 1);
    }

    #[inline(always)]
    fn store(&self, entry: Entry) {
        // OVERWRITE, release: whoever reads these words sees the head that gave up their place.
        fence(Release);
        if let Some(words) = self.ring.entry(self.position) {
            words.iter().zip(entry.pack()).for_each(|(word, value)| word.store(value, Relaxed));
        }
    }

    #[inline(always)]
    pub fn confirm(&mut self) {
        self.position += 1;
        self.ring.set_head(2 * self.position);
    }
}
