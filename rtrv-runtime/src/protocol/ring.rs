//! The flight recorder's ring: the owner writes without waiting, and anyone may copy it at any time.
//!
//! ```text
//! ring = entries written, open, { entry }
//! open = where the last commit's entries begin << 32 | its generation, or zero     the low bits of each
//! ```
//!
//! An instance is checkpointed before a step unless it has been within the last quarter of the ring. So the
//! newest three quarters always replay, and no event ever copies more than its own instance. An entry whose step
//! is withdrawn is erased where it lies.

use std::collections::HashSet;
use std::ops::Range;

use rtrv_core::internal::InstanceRef;
use rtrv_core::internal::record::{Content, Entry, Packed, mark, most_entries};
use rtrv_core::{Duration, Instant};

use super::memory::touched_words;
use super::region::{Layout, Region, Snapshot};
use crate::Error;
use crate::os::Words;
use crate::sync::{Acquire, AtomicU64, Relaxed, Release, fence};

const HEAD: usize = 0;
const OPEN: usize = 1;
const HEADER: usize = 2;
const ENTRY_WORDS: usize = 3;
pub(crate) const MAX_ENTRIES: usize = 3 << 22;
const LEAST_ENTRIES: usize = if cfg!(loom) { 4 } else { 64 };

#[derive(Clone)]
pub(crate) struct Ring {
    words: Words,
    /// One less than the number of entries, which is a power of two.
    mask: u64,
}

impl Ring {
    /// The words of a ring whose newest three quarters hold at least `entries`, unless that is zero.
    pub(super) fn words(entries: usize, layout: &Layout) -> Result<usize, Error> {
        Error::check("the number of records", entries, 0, MAX_ENTRIES)?;
        let size = (entries + entries.div_ceil(3)).max(8 * layout.entries).max(LEAST_ENTRIES);
        Ok(if entries == 0 { 0 } else { HEADER + size.next_power_of_two() * ENTRY_WORDS })
    }

    pub(super) fn new(words: Words) -> Self {
        Self { mask: (words.len() / ENTRY_WORDS).saturating_sub(1) as u64, words }
    }

    fn quarter(&self) -> u64 {
        (self.mask + 1) / 4
    }

    #[inline(always)]
    fn entry(&self, position: u64) -> Option<&[AtomicU64; ENTRY_WORDS]> {
        self.words.get(HEADER + (position & self.mask) as usize * ENTRY_WORDS..)?.first_chunk()
    }

    #[inline(always)]
    fn store(&self, index: usize, value: u64) {
        if let Some(word) = self.words.get(index) {
            // HEAD, release: the entries before it are whole, or erased.
            word.store(value, Release);
        }
    }

    fn load(&self, index: usize) -> u64 {
        // HEAD, acquire.
        self.words.get(index).map_or(0, |word| word.load(Acquire))
    }

    fn read(&self, position: u64) -> Packed {
        // ERASE, acquire: if this entry is erased, so are the later ones that went with it.
        self.entry(position).map_or([0; ENTRY_WORDS], |words| words.each_ref().map(|word| word.load(Acquire)))
    }

    /// How many entries count. Those of a commit in progress do once it has been made: the owner may be dead.
    fn length(&self, region: &Region) -> u64 {
        let (head, open) = (self.load(HEAD), self.load(OPEN));
        let is_committed = open == 0 || (region.generation() as u32).wrapping_sub(open as u32) as i32 >= 0;
        let entries = (head as u32).wrapping_sub((open >> 32) as u32) as i32;
        head.saturating_sub(if is_committed { 0 } else { entries.max(0) as u64 })
    }

    /// The entries that replay, and the instant from which they hold every violation.
    pub(crate) fn copy(&self, region: &Region) -> (Vec<Entry>, Instant) {
        let before = self.load(HEAD);
        let silent: Vec<_> = region.snapshots().collect();
        let end = self.length(region);
        let mut first = end.saturating_sub(self.mask);
        let mut packed: Vec<_> = (first..end).map(|position| self.read(position)).collect();
        // OVERWRITE, acquire: if we read any word of a later lap, the head shows it.
        fence(Acquire);
        let overwritten = self.load(HEAD).saturating_sub(self.mask).clamp(first, end) - first;
        packed.drain(..overwritten as usize);
        first += overwritten;
        let unpack = |packed: &[Packed]| packed.iter().copied().filter_map(Entry::unpack).collect::<Vec<_>>();
        if first == 0 {
            return (unpack(&packed), Instant::ZERO);
        }

        let (warm_up, complete) = packed.split_at(packed.len().min(self.quarter() as usize));
        let (warm_up, complete) = (unpack(warm_up), unpack(complete));
        let last_unsure = warm_up.iter().filter_map(|entry| entry.content.time()).max();
        let from = last_unsure.or_else(|| complete.iter().find_map(|entry| entry.content.time()));
        let place = |entry: &Entry| (usize::from(entry.monitor), entry.slot as usize);
        let steps = complete.iter().filter(|entry| matches!(entry.content, Content::Step(..)));
        let active: HashSet<_> = steps.map(place).collect();
        // An instance without a step in the complete part has been as we found it all that time, unless we
        // took so long that its last step is out of sight.
        let is_timely = before >= first + self.quarter();
        let is_current = |copy: &Snapshot| {
            region
                .locate(copy.monitor, copy.slot)
                .is_some_and(|shared| region.is_current(&shared, copy.version))
        };
        let mut all = Vec::new();
        for copy in silent.iter().filter(|copy| !active.contains(&(copy.monitor, copy.slot))) {
            if is_timely || is_current(copy) {
                all.extend(checkpoint(copy.monitor, copy.slot, &copy.words));
            }
        }
        let is_needed = |entry: &Entry| {
            active.contains(&place(entry)) || matches!(entry.content, Content::OverCapacity(..))
        };
        all.extend(warm_up.into_iter().chain(complete).filter(is_needed));
        (all, from.map_or(Instant::MAX, |last| last + Duration::from_nanos(1)))
    }
}

fn checkpoint(monitor: usize, slot: usize, words: &[u64]) -> impl Iterator<Item = Entry> {
    let (monitor, slot) = (monitor as u16, slot as u32);
    Content::checkpoint(words).map(move |content| Entry { monitor, slot, content, marks: 0 })
}

/// The owner's end of a ring.
pub(super) struct RingWriter {
    ring: Ring,
    position: u64,
    /// For each monitor and slot, the position beyond which a step needs a new checkpoint.
    covered: Box<[Box<[u64]>]>,
    /// The entries of the commit in progress. There is room for a checkpoint and a step of each monitor.
    drafts: Vec<Packed>,
    /// Whether they are in the ring already.
    is_proposed: bool,
}

impl RingWriter {
    pub(super) fn new(ring: Ring, region: &Region) -> Self {
        let covered = region.places.iter().map(|place| touched_words(place.slots)).collect();
        let room = region.programs().iter().map(most_entries).sum();
        Self { ring, position: 0, covered, drafts: Vec::with_capacity(room), is_proposed: false }
    }

    pub(super) fn position(&self) -> u64 {
        self.position
    }

    #[inline(always)]
    fn covered(&mut self, (monitor, slot): (usize, usize)) -> Option<&mut u64> {
        self.covered.get_mut(monitor)?.get_mut(slot)
    }

    /// Makes sure that the next step of an instance will replay. Returns the marks that the step needs for it.
    #[inline(always)]
    pub(super) fn cover(&mut self, slot: usize, instance: InstanceRef<'_, '_>) -> u8 {
        let (position, quarter) = (self.position, self.ring.quarter());
        // A stopped instance keeps its values, unless it is a key's.
        let program = instance.program();
        let is_fresh = instance.is_stopped() && (program.value_words() == 0 || slot + 1 < program.slots());
        if let Some(covered) =
            self.covered((instance.monitor(), slot)).filter(|covered| is_fresh || position >= **covered)
        {
            *covered = position + quarter;
            if is_fresh {
                return mark::FRESH;
            }
            self.checkpoint(instance.monitor(), slot, instance.words());
        }
        0
    }

    #[inline(never)]
    fn checkpoint(&mut self, monitor: usize, slot: usize, words: &[u64]) {
        checkpoint(monitor, slot, words).for_each(|entry| self.add(entry));
    }

    /// Adds an entry to the commit in progress.
    #[inline(always)]
    pub(super) fn add(&mut self, entry: Entry) {
        if self.drafts.len() < self.drafts.capacity() {
            self.drafts.push(entry.pack());
        }
    }

    /// Writes its entries. They count once `generation` is committed, or else at once.
    #[inline(always)]
    pub(super) fn propose(&mut self, generation: Option<u64>) {
        self.ring
            .store(OPEN, generation.map_or(0, |generation| self.position << 32 | generation & 0xffff_ffff));
        for &draft in &self.drafts {
            // OVERWRITE, release: whoever reads these words sees the head that gave up their place.
            fence(Release);
            if let Some(words) = self.ring.entry(self.position) {
                words.iter().zip(draft).for_each(|(word, value)| word.store(value, Relaxed));
            }
            self.position += 1;
            self.ring.store(HEAD, self.position);
        }
        self.is_proposed = true;
    }

    /// The commit is over.
    #[inline(always)]
    pub(super) fn confirm(&mut self) {
        self.drafts.clear();
        self.is_proposed = false;
    }

    /// The commit will never be made.
    pub(super) fn withdraw(&mut self) {
        if self.is_proposed {
            self.erase(self.position - self.drafts.len() as u64..self.position);
        }
        while let Some(draft) = self.drafts.pop() {
            self.uncover(draft);
        }
        self.confirm();
    }

    /// If this entry was a checkpoint or stood for one, its instance needs another.
    fn uncover(&mut self, entry: Packed) -> Option<()> {
        let entry = Entry::unpack(entry)?;
        let covers = matches!(entry.content, Content::Checkpoint(..)) || entry.marks & mark::FRESH != 0;
        self.covered((entry.monitor.into(), entry.slot as usize))
            .filter(|_| covers)
            .map(|covered| *covered = 0)
    }

    /// Takes entries back, the last first.
    pub(super) fn erase(&mut self, entries: Range<u64>) {
        let oldest = self.position.saturating_sub(self.ring.mask + 1);
        for position in (entries.start.max(oldest)..entries.end).rev() {
            self.uncover(self.ring.read(position));
            if let Some([head, ..]) = self.ring.entry(position) {
                // ERASE, release.
                head.store(0, Release);
            }
        }
    }
}
