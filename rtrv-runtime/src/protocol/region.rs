//! The memory that the owner and the alarm side share.
//!
//! It is only words, with a layout that follows from the table. No word is used as an address or a length.
//!
//! ```text
//! region   = lead, { monitor }
//! monitor  = pending, [ summary bits, dirty bits ], { instance }
//! instance = state, deadline 0, deadline 1, { word of slot 0, word of slot 1 }
//! state    = generation << 1 | miss claimed          the generation's parity is the side in force
//! ```

use std::sync::Arc;

use rtrv_core::engine::{NEVER, off_the_fast_path};
use rtrv_core::{MonitorTable, Table};

use super::{Tally, shared_words};
use crate::Error;
use crate::sync::{AcqRel, Acquire, AtomicU64, Relaxed, Release, fence, fence_after_swap};

const LEAD: usize = 0;
const BITS: usize = u64::BITS as usize;
const INSTANCE_HEADER: usize = 3;
const CLAIMED: u64 = 1;
const GENERATION: u64 = 2;

/// One word on each side.
type Pair = [AtomicU64; 2];

/// How the alarm side learns of a monitor's deadlines.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Notice {
    /// It reads the one instance in every scan.
    Scan,
    /// The owner arms a timer of the monitor's own.
    Timer,
    /// The owner marks the instances whose deadlines have come closer.
    Dirty,
}

/// Where one monitor's words are.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub notice: Notice,
    pub slots: usize,
    pub words: usize,
    pending: usize,
    dirty: usize,
    instances: usize,
    stride: usize,
}

impl Place {
    fn new(monitor: MonitorTable<'_>, start: usize, eager: bool) -> Self {
        let keys = monitor.capacity().map_or(0, |capacity| capacity as usize);
        let unkeyed = if eager { Notice::Timer } else { Notice::Scan };
        let words = monitor.program().words();
        let dirty = start.saturating_add(1 + keys.div_ceil(BITS * BITS));
        Self {
            notice: if keys > 0 { Notice::Dirty } else { unkeyed },
            slots: keys.max(1),
            words,
            pending: start,
            dirty,
            instances: dirty.saturating_add(keys.div_ceil(BITS)),
            stride: INSTANCE_HEADER + 2 * words,
        }
    }

    fn end(&self) -> usize {
        self.instances.saturating_add(self.slots.saturating_mul(self.stride))
    }
}

/// One side's view of the shared words.
#[derive(Clone)]
pub(crate) struct Region {
    words: Arc<[AtomicU64]>,
    pub(super) places: Box<[Place]>,
    pub tally: Tally,
}

/// A whole copy of an instance.
pub(super) struct Snapshot {
    /// Its monitor and slot.
    pub place: (u8, u32),
    pub words: Vec<u64>,
    generation: u64,
}

impl Region {
    pub fn new(table: Table<'_>, eager: bool) -> Result<Self, Error> {
        let mut length = LEAD + 1;
        let mut place = |monitor| {
            let place = Place::new(monitor, length, eager);
            length = place.end();
            place
        };
        let places = table.monitors().map(&mut place).collect();
        Ok(Self { words: shared_words(length)?, places, tally: Tally::new(table.monitors().len())? })
    }

    /// The words in the largest instance.
    pub(super) fn widest(&self) -> usize {
        self.places.iter().map(|place| place.words).max().unwrap_or_default()
    }

    #[inline(always)]
    pub(super) fn instance(&self, place: &Place, slot: usize) -> Option<Instance<'_>> {
        self.instance_at(place.instances + slot * place.stride).filter(|_| slot < place.slots)
    }

    /// Where a monitor's one instance is, if the alarm side reads that in every scan.
    pub(super) fn scanned_offset(&self, monitor: usize) -> Option<usize> {
        self.places.get(monitor).filter(|place| place.notice == Notice::Scan).map(|place| place.instances)
    }

    /// Its slots run on to the end of the region: a copy stops at the length of the private words.
    #[inline(always)]
    pub(super) fn instance_at(&self, offset: usize) -> Option<Instance<'_>> {
        let own = self.words.get(offset..)?;
        let ([state, deadlines @ ..], slots) = own.split_first_chunk::<INSTANCE_HEADER>()?;
        Some(Instance { state, deadlines, slots: slots.as_chunks().0 })
    }

    #[inline(always)]
    pub(super) fn locate(&self, monitor: usize, slot: usize) -> Option<(&Place, Instance<'_>)> {
        let place = self.places.get(monitor)?;
        Some((place, self.instance(place, slot)?))
    }

    /// Copies every instance that has ever been stepped, but for those that are stepped meanwhile.
    pub(super) fn snapshots(&self) -> Vec<Snapshot> {
        let slots = self
            .places
            .iter()
            .enumerate()
            .flat_map(|(monitor, place)| (0..place.slots).map(move |slot| (monitor, slot)));
        let copy = |(monitor, slot)| {
            let (place, instance) = self.locate(monitor, slot)?;
            let state = Some(instance.state()).filter(|state| state.generation() != 0)?;
            let mut words = vec![0; place.words];
            instance.read(state, &mut words);
            // SNAPSHOT, acquire: if we read a word of a later generation, the state is seen to have moved.
            fence(Acquire);
            Some(Snapshot { place: (monitor as u8, slot as u32), words, generation: state.generation() })
        };
        slots.filter_map(copy).filter(|snapshot| self.is_current(snapshot)).collect()
    }

    pub(super) fn is_current(&self, snapshot: &Snapshot) -> bool {
        let instance = self.locate(snapshot.place.0.into(), snapshot.place.1 as usize);
        instance.is_some_and(|(_, own)| own.state().generation() == snapshot.generation)
    }

    /// Tells the alarm side how far off a deadline was when it needed a kick. It is only a hint.
    pub(super) fn offer_lead(&self, lead: u64) {
        if let Some(word) = self.words.get(LEAD) {
            word.store(lead.max(1), Relaxed);
        }
    }

    pub(super) fn take_lead(&self) -> Option<u64> {
        self.words.get(LEAD).filter(|word| word.load(Relaxed) != 0).map(|word| word.swap(0, Relaxed))
    }

    /// Names the instance whose commit is not announced yet, in case the owner is stopped in between.
    #[inline]
    pub(super) fn set_pending(&self, place: &Place, slot: Option<usize>) {
        if let Some(word) = self.words.get(place.pending) {
            // PENDING, release: whoever sees it change sees the announcement before.
            word.store(slot.map_or(0, |slot| slot as u64 + 1), Release);
        }
    }

    pub(super) fn pending(&self, place: &Place) -> Option<usize> {
        // PENDING, acquire.
        let slot = self.words.get(place.pending)?.load(Acquire).checked_sub(1)?;
        usize::try_from(slot).ok().filter(|&slot| slot < place.slots)
    }

    fn bitmaps(&self, place: &Place) -> (&[AtomicU64], &[AtomicU64]) {
        let range = |start, end| self.words.get(start..end).unwrap_or_default();
        (range(place.pending + 1, place.dirty), range(place.dirty, place.instances))
    }

    /// Asks the alarm side to read an instance that has just been committed.
    #[inline]
    pub(super) fn mark(&self, place: &Place, slot: usize) {
        let (summary, dirty) = self.bitmaps(place);
        for (bitmap, index) in [(dirty, slot), (summary, slot / BITS)] {
            let bit = 1 << (index % BITS);
            // A bit that is still set will be taken after our last fence, so it need not be set again.
            let Some(word) = bitmap.get(index / BITS).filter(|word| word.load(Relaxed) & bit == 0) else {
                return;
            };
            word.fetch_or(bit, Relaxed);
            // MARK and WAKE: pairs with `take_bits` and `Bell::round`.
            fence_after_swap();
        }
    }

    /// Clears the marks, and visits the instances that had one.
    pub(super) fn take_marks(&self, place: &Place, mut visit: impl FnMut(usize)) {
        let (summary, dirty) = self.bitmaps(place);
        for group in (0..summary.len()).flat_map(|index| take_bits(summary, index)) {
            take_bits(dirty, group).filter(|&slot| slot < place.slots).for_each(&mut visit);
        }
    }
}

/// Clears one word of a bitmap, and yields the positions of the bits that were set.
fn take_bits(bitmap: &[AtomicU64], index: usize) -> impl Iterator<Item = usize> {
    let mut bits = bitmap.get(index).filter(|word| word.load(Relaxed) != 0).map_or(0, |word| {
        let bits = word.swap(0, Relaxed);
        // MARK: pairs with the owner's fence after a commit or a mark. Either it sees the bit clear and
        // sets it again, or we see what it wrote.
        fence_after_swap();
        bits
    });
    std::iter::from_fn(move || {
        let bit = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(index * BITS + bit)
    })
}

/// Copies an instance. Its first words take no loop, and with one clock they are all of it.
#[inline(always)]
fn write(slot: &[Pair], state: State, words: &[u64]) {
    const HEAD: usize = 7;
    let copy = |slot: &[Pair], words: &[u64]| {
        slot.iter().zip(words).for_each(|(pair, &word)| state.side(pair).store(word, Relaxed));
    };
    match (slot.split_first_chunk::<HEAD>(), words.split_first_chunk::<HEAD>()) {
        (Some((slot_head, slot)), Some((head, words))) => {
            copy(slot_head, head);
            if !words.is_empty() {
                off_the_fast_path();
                copy(slot, words);
            }
        }
        _ => {
            off_the_fast_path();
            copy(slot, words)
        }
    }
}

/// A generation of an instance, and whether its miss is claimed. A generation has one miss at most.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct State(u64);

impl State {
    #[inline(always)]
    pub fn with_claim(self, claimed: bool) -> Self {
        Self(self.0 & !CLAIMED | u64::from(claimed))
    }

    #[inline(always)]
    pub fn is_claimed(self) -> bool {
        self.0 & CLAIMED != 0
    }

    #[inline(always)]
    pub fn next(self) -> Self {
        Self((self.0 & !CLAIMED).wrapping_add(GENERATION))
    }

    #[inline(always)]
    pub fn generation(self) -> u64 {
        self.0 / GENERATION
    }

    #[inline(always)]
    #[allow(clippy::indexing_slicing, reason = "a parity is below two")]
    fn side(self, pair: &Pair) -> &AtomicU64 {
        &pair[(self.generation() % 2) as usize]
    }
}

/// One instance's shared words.
pub(super) struct Instance<'r> {
    state: &'r AtomicU64,
    /// Inverted, so that zeroed memory has no deadline.
    deadlines: &'r Pair,
    slots: &'r [Pair],
}

impl Instance<'_> {
    #[inline(always)]
    pub fn state(&self) -> State {
        // COMMIT, acquire: the generation's slot and deadline are there.
        State(self.state.load(Acquire))
    }

    /// The deadline on the side of `state`, unless its miss is claimed.
    #[inline(always)]
    pub fn deadline(&self, state: State) -> u64 {
        // DEADLINE, acquire: if this is a later generation's, the state is seen to have moved.
        if state.is_claimed() { NEVER } else { !state.side(self.deadlines).load(Acquire) }
    }

    /// Copies the slot of `state`. On the alarm side it may be torn, unless a claim then succeeds.
    pub fn read(&self, state: State, words: &mut [u64]) {
        words.iter_mut().zip(self.slots).for_each(|(word, pair)| *word = state.side(pair).load(Relaxed));
    }

    /// The owner's move: makes `words` the generation after `current`. It fails if a claim came first.
    #[inline(always)]
    pub fn commit(&self, current: State, words: &[u64], deadline: u64) -> bool {
        let next = current.next();
        write(self.slots, next, words);
        // DEADLINE, release.
        next.side(self.deadlines).store(!deadline, Release);
        // COMMIT, release. CLAIM, acquire: a claimant has finished reading the slot that we write next.
        let committed = self.state.compare_exchange(current.0, next.0, AcqRel, Acquire).is_ok();
        // WAKE, MARK and SNAPSHOT: pairs with `Bell::round`, `take_bits` and `snapshots`.
        fence_after_swap();
        committed
    }

    /// The alarm side's move: takes the miss of `current`. It fails if a commit came first.
    pub fn claim(&self, current: State) -> bool {
        // CLAIM, release.
        self.state.compare_exchange(current.0, current.with_claim(true).0, Release, Relaxed).is_ok()
    }
}
