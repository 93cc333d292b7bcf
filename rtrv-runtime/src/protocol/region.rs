//! The memory that the owner and the alarm side share.
//!
//! It is only words, with a layout that follows from the table. No word is used as an address or a length.
//!
//! ```text
//! region   = a lead for each side, whether it is started, { monitor }
//! monitor  = pending, for each side [ summary bits, dirty bits ], { instance }
//! instance = state, deadline 0, deadline 1, { word of slot 0, word of slot 1 }
//! state    = generation << 2 | a claim for each side the generation's parity is the side in force
//! ```

use rtrv_core::engine::NEVER;
use rtrv_core::{MonitorTable, Table};

use super::instance::{INSTANCE_HEADER, Instance, SIDES, Side};
use super::{Store, Tally};
use crate::Error;
use crate::os::Words;
use crate::sync::{Acquire, AtomicU64, Relaxed, Release, fence, fence_after_swap};

const BITS: usize = u64::BITS as usize;
const STARTED: usize = SIDES.len();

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
    /// Words in a side's summary, and in both its bitmaps.
    summary: usize,
    bitmaps: usize,
    instances: usize,
    stride: usize,
}

impl Place {
    fn new(monitor: MonitorTable<'_>, start: usize, eager: bool, sides: usize) -> Self {
        let keys = monitor.capacity().map_or(0, |capacity| capacity as usize);
        let unkeyed = if eager { Notice::Timer } else { Notice::Scan };
        let words = monitor.program().words();
        let summary = keys.div_ceil(BITS * BITS);
        let bitmaps = summary + keys.div_ceil(BITS);
        Self {
            notice: if keys > 0 { Notice::Dirty } else { unkeyed },
            slots: keys.max(1),
            words,
            pending: start,
            summary,
            bitmaps,
            instances: start.saturating_add(1 + sides * bitmaps),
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
    words: Words,
    pub(super) places: Box<[Place]>,
    sides: usize,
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
    pub fn new(table: Table<'_>, eager: bool, store: &mut dyn Store) -> Result<Self, Error> {
        let (mut length, sides) = (STARTED + 1, 1 + usize::from(store.is_supervised()));
        let mut place = |monitor| {
            let place = Place::new(monitor, length, eager, sides);
            length = place.end();
            place
        };
        let places = table.monitors().map(&mut place).collect();
        Ok(Self {
            words: store.take(length)?,
            places,
            sides,
            tally: Tally::new(table.monitors().len(), store)?,
        })
    }

    /// The words in the largest instance.
    pub(super) fn widest(&self) -> usize {
        self.places.iter().map(|place| place.words).max().unwrap_or_default()
    }

    #[inline(always)]
    pub(super) fn instance(&self, place: &Place, slot: usize) -> Option<Instance<'_>> {
        (slot < place.slots).then(|| self.instance_at(place.instances + slot * place.stride))?
    }

    /// Where a monitor's one instance is, if the alarm side reads that in every scan.
    pub(super) fn scanned_offset(&self, monitor: usize) -> Option<usize> {
        self.places.get(monitor).filter(|place| place.notice == Notice::Scan).map(|place| place.instances)
    }

    /// Its slots run on to the end of the region: a copy stops at the length of the private words.
    #[inline(always)]
    pub(super) fn instance_at(&self, offset: usize) -> Option<Instance<'_>> {
        Instance::at(self.words.get(offset..)?)
    }

    #[inline(always)]
    pub(super) fn locate(&self, monitor: usize, slot: usize) -> Option<(&Place, Instance<'_>)> {
        let place = self.places.get(monitor)?;
        Some((place, self.instance(place, slot)?))
    }

    /// Every instance, with its monitor and slot.
    fn instances(&self) -> impl Iterator<Item = (usize, usize, Instance<'_>)> {
        let places = self.places.iter().enumerate();
        places.flat_map(move |(monitor, place)| {
            (0..place.slots).filter_map(move |slot| Some((monitor, slot, self.instance(place, slot)?)))
        })
    }

    /// Whether no instance has missed its deadline by `now`, or is broken by the test on its first word.
    pub fn holds(&self, now: u64, is_broken: impl Fn(usize, &[u64]) -> bool) -> bool {
        self.instances().all(|(monitor, _, instance)| {
            let (state, mut first) = (instance.state(), [0]);
            instance.read(state, &mut first);
            let is_late =
                instance.deadline(state.unclaimed(), Side::Runtime) <= now && instance.state() == state;
            !is_late && !is_broken(monitor, &first)
        })
    }

    /// Whether the owner has started its monitors, and not stopped them.
    pub fn is_started(&self) -> bool {
        self.words.get(STARTED).is_some_and(|word| word.load(Relaxed) != 0)
    }

    pub fn set_started(&self, is_started: bool) {
        self.words.get(STARTED).inspect(|word| word.store(is_started.into(), Relaxed));
    }

    pub fn next_alarm_of_supervisor(&self) -> Option<u64> {
        let alarms =
            self.instances().map(|(.., instance)| instance.deadline(instance.state(), Side::Supervisor));
        alarms.min().filter(|&alarm| alarm != NEVER)
    }

    /// Copies every instance that has ever been stepped, but for those that are stepped meanwhile.
    pub(super) fn snapshots(&self) -> Vec<Snapshot> {
        let copy = |(monitor, slot, instance): (usize, usize, Instance<'_>)| {
            let state = Some(instance.state()).filter(|state| state.generation() != 0)?;
            let mut words = vec![0; self.places.get(monitor)?.words];
            instance.read(state, &mut words);
            // SNAPSHOT, acquire: if we read a word of a later generation, the state is seen to have moved.
            fence(Acquire);
            Some(Snapshot { place: (monitor as u8, slot as u32), words, generation: state.generation() })
        };
        self.instances().filter_map(copy).filter(|snapshot| self.is_current(snapshot)).collect()
    }

    pub(super) fn is_current(&self, snapshot: &Snapshot) -> bool {
        let instance = self.locate(snapshot.place.0.into(), snapshot.place.1 as usize);
        instance.is_some_and(|(_, own)| own.state().generation() == snapshot.generation)
    }

    /// Tells the alarm side how far off a deadline was when it needed a kick. It is only a hint.
    pub(super) fn offer_lead(&self, side: Side, lead: u64) {
        if let Some(word) = self.words.get(side as usize) {
            word.store(lead.max(1), Relaxed);
        }
    }

    pub(super) fn take_lead(&self, side: Side) -> Option<u64> {
        self.words.get(side as usize).filter(|word| word.load(Relaxed) != 0).map(|word| word.swap(0, Relaxed))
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

    fn bitmaps(&self, place: &Place, side: Side) -> (&[AtomicU64], &[AtomicU64]) {
        let own = self
            .words
            .get(place.pending + 1 + side as usize * place.bitmaps..)
            .and_then(|rest| rest.get(..place.bitmaps));
        own.and_then(|own| own.split_at_checked(place.summary)).unwrap_or_default()
    }

    /// Asks the alarm side to read an instance that has just been committed.
    #[inline]
    pub(super) fn mark(&self, place: &Place, slot: usize) {
        SIDES.into_iter().take(self.sides).for_each(|side| self.mark_for(place, side, slot));
    }

    #[inline]
    fn mark_for(&self, place: &Place, side: Side, slot: usize) {
        let (summary, dirty) = self.bitmaps(place, side);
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
    pub(super) fn take_marks(&self, place: &Place, side: Side, mut visit: impl FnMut(usize)) {
        let (summary, dirty) = self.bitmaps(place, side);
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
