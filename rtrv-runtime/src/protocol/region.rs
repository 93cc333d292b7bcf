//! The memory that the owner and the alarm side share.
//!
//! It is only words, with a layout that follows from the table. No word is used as an address or a length.
//!
//! ```text
//! region  = header, { instance of a monitor without keys }, { keyed }
//! keyed   = pending, for each side [ summary bits, dirty bits ], { instance }
//! commit  = generation << 1 | interrupted
//! ```

use std::sync::Arc;
use std::sync::atomic::Ordering;

use rtrv_core::internal::{Input, InstanceRef, Program, record};
use rtrv_core::{Instant, Outcome, Recovery, Table, Violation};

use super::instance::{SIDES, SharedInstance, Side, Version};
use super::memory::Config;
use super::tally::Tally;
use crate::os::Words;
use crate::sync::{AcqRel, Acquire, AtomicU64, Relaxed, Release, fence, fence_after_swap};

const BITS: usize = u64::BITS as usize;
const INTERRUPTED: u64 = 1;

/// The words of the header. An event touches only the first cache line.
#[derive(Clone, Copy)]
pub(super) enum Word {
    Commit = 0,
    /// No step may count before a report that was due by this instant.
    Floor = 1,
    /// For each side: it scans by this instant. Zero means that it wants no kicks, or relies on [`Self::Timer`].
    WakeAt = 2,
    /// For each side: counts the times that it has taken its kicks.
    Round = 4,
    /// For each side: how far off a deadline was when it needed a kick. It is only a hint.
    Lead = 6,
    /// When the owner's own timer wakes the runtime's side, or zero.
    Timer = 8,
    /// Inverted: when the oldest held event must be judged.
    Held = 9,
    Status = 10,
}

const HEADER: usize = 12;

/// What the watchdog needs to know beyond the instances.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    Stopped,
    Started,
    /// A violation stands until a reset.
    Latched,
}

/// Where one monitor's words are.
#[derive(Clone, Copy)]
pub(super) struct Place {
    instances: usize,
    pub slots: usize,
    /// Words in a side's summary, and in both its bitmaps. They are zero without keys.
    summary: usize,
    bitmaps: usize,
    pending: usize,
    /// See [`Region::sources`].
    first_source: usize,
}

impl Place {
    #[inline(always)]
    pub(super) fn is_keyed(&self) -> bool {
        self.bitmaps > 0
    }
}

pub(super) struct Layout {
    programs: Vec<Program<'static>>,
    places: Vec<Place>,
    pub words: usize,
    pub sources: usize,
    /// The most entries of a recording that one step takes.
    pub entries: usize,
    /// The most words in an instance, and in a packed violation.
    pub widest: usize,
    pub widest_violation: usize,
}

impl Layout {
    pub(super) fn new(table: Table<'static>, is_supervised: bool) -> Self {
        let programs: Vec<_> = table.monitors().map(|monitor| monitor.program()).collect();
        let unkeyed = programs.iter().filter(|program| program.table.capacity().is_none());
        let first_keyed =
            HEADER + unkeyed.map(|program| SharedInstance::size(program.words())).sum::<usize>();
        let (mut ends, mut sources) = ([HEADER, first_keyed], 0usize);
        let place = |program: &Program<'_>| {
            let keys = program.table.capacity().map_or(0, |_| program.slots());
            let words = if keys == 0 { &mut ends[0] } else { &mut ends[1] };
            let summary = keys.div_ceil(BITS * BITS);
            let bitmaps = summary + keys.div_ceil(BITS);
            let marks = usize::from(keys > 0) + (1 + usize::from(is_supervised)) * bitmaps;
            let (instances, slots) = (words.saturating_add(marks), keys.max(1));
            let place = Place { instances, slots, summary, bitmaps, pending: *words, first_source: sources };
            *words = instances.saturating_add(slots.saturating_mul(SharedInstance::size(program.words())));
            sources = sources.saturating_add(keys + 1);
            place
        };
        let places = programs.iter().map(place).collect();
        let widest = programs.iter().map(Program::words).max().unwrap_or_default();
        let widest_violation = table.monitors().map(Violation::packed_words).max().unwrap_or_default();
        let entries = programs.iter().map(record::most_entries).max().unwrap_or_default();
        Self { programs, places, entries, words: ends[1], sources, widest, widest_violation }
    }
}

/// One thread's view of the shared words.
#[derive(Clone)]
#[repr(C)]
pub(crate) struct Region {
    words: Words,
    pub(super) places: Box<[Place]>,
    /// Alarms wait this many nanoseconds past a deadline.
    pub grace: u64,
    pub recovery: Recovery,
    pub tally: Tally,
    layout: Arc<Layout>,
    sides: usize,
}

/// A whole copy of an instance.
pub(super) struct Snapshot {
    pub monitor: usize,
    pub slot: usize,
    pub words: Vec<u64>,
    pub version: Version,
}

impl Region {
    pub(super) fn new(words: Words, layout: Layout, tally: Tally, config: Config) -> Self {
        Self {
            words,
            places: layout.places.as_slice().into(),
            grace: config.grace.as_nanos(),
            recovery: config.recovery,
            tally,
            layout: Arc::new(layout),
            sides: 1 + usize::from(config.is_supervised),
        }
    }

    pub(crate) fn programs(&self) -> &[Program<'static>] {
        &self.layout.programs
    }

    /// The words in the largest instance.
    pub(super) fn widest(&self) -> usize {
        self.layout.widest
    }

    pub(crate) fn widest_violation(&self) -> usize {
        self.layout.widest_violation
    }

    /// How many sources of violations there are: each instance, and each keyed monitor's capacity.
    pub(crate) fn sources(&self) -> usize {
        self.layout.sources
    }

    /// The number of one source. Without a slot it is the monitor's capacity.
    pub(super) fn source(&self, monitor: usize, slot: Option<usize>) -> usize {
        self.places.get(monitor).map_or(usize::MAX, |place| place.first_source + slot.unwrap_or(place.slots))
    }

    #[inline(always)]
    pub(super) fn load(&self, word: Word, side: Side, order: Ordering) -> u64 {
        self.words.get(word as usize + side as usize).map_or(0, |word| word.load(order))
    }

    #[inline(always)]
    pub(super) fn store(&self, word: Word, side: Side, value: u64, order: Ordering) {
        if let Some(word) = self.words.get(word as usize + side as usize) {
            word.store(value, order);
        }
    }

    /// The last generation that has been committed.
    pub(super) fn generation(&self) -> u64 {
        // COMMIT, acquire: the copies with tags up to it are whole.
        self.load(Word::Commit, Side::Runtime, Acquire) >> 1
    }

    /// The owner's move: puts in force what it has staged since `generation`, unless it has been interrupted.
    #[inline(always)]
    pub(super) fn commit(&self, generation: u64) -> bool {
        let Some(word) = self.words.first() else { return false };
        // COMMIT, release.
        let committed =
            word.compare_exchange(generation << 1, (generation + 1) << 1, AcqRel, Acquire).is_ok();
        // WAKE, MARK and SNAPSHOT: pairs with `Scanner::round`, `take_bits` and `is_current`.
        fence_after_swap();
        committed
    }

    /// The alarm side's move: from now on, no step counts before a report that is due by `floor`.
    pub(super) fn interrupt(&self, floor: u64) {
        if let Some([commit, shared_floor]) = self.words.first_chunk() {
            shared_floor.fetch_max(floor, Relaxed);
            // FLOOR, release. COMMIT, acquire.
            commit.fetch_or(INTERRUPTED, AcqRel);
        }
    }

    /// The owner's answer to an interruption. Returns the floor.
    pub(super) fn acknowledge(&self, generation: u64) -> u64 {
        // FLOOR, acquire.
        self.words.first().map(|commit| commit.swap(generation << 1, AcqRel));
        self.load(Word::Floor, Side::Runtime, Relaxed)
    }

    pub(crate) fn status(&self) -> Status {
        let all = [Status::Stopped, Status::Started, Status::Latched];
        all.get(self.load(Word::Status, Side::Runtime, Relaxed) as usize).copied().unwrap_or(Status::Latched)
    }

    pub(super) fn set_status(&self, status: Status) {
        self.store(Word::Status, Side::Runtime, status as u64, Relaxed);
    }

    /// When the oldest held event must be judged.
    pub(crate) fn held_until(&self) -> u64 {
        !self.load(Word::Held, Side::Runtime, Relaxed)
    }

    /// The words from the first instance without a key on.
    #[inline(always)]
    pub(super) fn unkeyed(&self) -> &[AtomicU64] {
        self.words.get(HEADER..).unwrap_or_default()
    }

    /// The shared words of an instance that has `words` words.
    #[inline(always)]
    pub(super) fn instance(&self, place: &Place, slot: usize, words: usize) -> Option<SharedInstance<'_>> {
        SharedInstance::at(self.words.get(place.instances + slot * SharedInstance::size(words)..)?, words)
    }

    pub(super) fn locate(&self, monitor: usize, slot: usize) -> Option<SharedInstance<'_>> {
        let place = self.places.get(monitor).filter(|place| slot < place.slots)?;
        self.instance(place, slot, self.programs().get(monitor)?.words())
    }

    /// The copy in force, whose words are then whole. It is `None` if the owner has moved on while we looked:
    /// a copy that is still being staged would pass [`is_current`](Self::is_current) later, with its old words.
    pub(super) fn version_in_force(&self, shared: &SharedInstance<'_>) -> Option<Version> {
        let generation = self.generation();
        Some(shared.version(generation)).filter(|version| version.tag <= generation)
    }

    /// Whether what has just been read of `version` is whole, and in force.
    pub(super) fn is_current(&self, shared: &SharedInstance<'_>, version: Version) -> bool {
        // SNAPSHOT, acquire: if we read a word of a later generation, the commit before that is seen.
        fence(Acquire);
        self.version_in_force(shared) == Some(version)
    }

    /// Copies every instance that has ever been stepped, but for those that are stepped meanwhile.
    pub(super) fn snapshots(&self) -> impl Iterator<Item = Snapshot> {
        let copy = |monitor: usize, slot: usize| {
            let shared = self.locate(monitor, slot)?;
            let version = self.version_in_force(&shared).filter(|version| version.tag != 0)?;
            let mut words = vec![0; self.programs().get(monitor)?.words()];
            shared.read(version, &mut words);
            self.is_current(&shared, version).then_some(Snapshot { monitor, slot, words, version })
        };
        let places = self.places.iter().enumerate();
        places.flat_map(move |(monitor, place)| (0..place.slots).filter_map(move |slot| copy(monitor, slot)))
    }

    fn view<'a>(&'a self, snapshot: &'a Snapshot) -> Option<InstanceRef<'a, 'static>> {
        Some(self.programs().get(snapshot.monitor)?.instance(snapshot.words.as_slice()))
    }

    /// Whether no monitor is latched, and no instance waits to restart or has missed its deadline by `now`.
    pub(crate) fn holds(&self, now: u64) -> bool {
        let holds = |instance: InstanceRef<'_, '_>| {
            !instance.is_broken() && now < instance.deadline().saturating_add(self.grace)
        };
        self.status() != Status::Latched && self.snapshots().all(|copy| self.view(&copy).is_some_and(holds))
    }

    /// Shows `visit` a copy of each instance that has been stepped, brought up to `now`.
    pub(crate) fn visit(&self, now: Instant, mut visit: impl FnMut(InstanceRef<'_, 'static>)) {
        let settled = Instant::from_nanos(now.as_nanos().saturating_sub(self.grace));
        for mut copy in self.snapshots() {
            if let Some(program) = self.programs().get(copy.monitor) {
                let mut instance = program.instance(copy.words.as_mut_slice());
                instance.apply(Input::Tick, settled, self.recovery, &mut ());
                visit(instance.as_ref());
            }
        }
    }

    /// The last deadline that silence would lead to.
    pub(crate) fn last_deadline(&self) -> Option<u64> {
        let miss = |mut copy: Snapshot| {
            let mut instance = self.programs().get(copy.monitor)?.instance(copy.words.as_mut_slice());
            let outcome = instance.apply(Input::Tick, Instant::MAX, Recovery::Latch, &mut ());
            (outcome == Outcome::Violation).then(|| instance.since())
        };
        self.snapshots().filter_map(miss).max()
    }

    /// The last instant whose silence a step or an alarm has judged. The owner was still there then.
    pub(crate) fn last_judged(&self) -> u64 {
        let steps =
            self.snapshots().filter_map(|copy| Some(self.view(&copy)?.since().saturating_sub(self.grace)));
        steps.fold(self.load(Word::Floor, Side::Runtime, Relaxed), u64::max)
    }

    /// Names the instance whose commit has no mark yet, in case the owner is stopped in between.
    #[inline(always)]
    pub(super) fn set_pending(&self, place: &Place, slot: Option<usize>) {
        if let Some(word) = self.words.get(place.pending).filter(|_| place.is_keyed()) {
            // PENDING, release: whoever sees it change sees the mark before.
            word.store(slot.map_or(0, |slot| slot as u64 + 1), Release);
        }
    }

    #[inline(always)]
    pub(super) fn pending(&self, place: &Place) -> Option<usize> {
        // PENDING, acquire.
        let slot =
            self.words.get(place.pending).filter(|_| place.is_keyed())?.load(Acquire).checked_sub(1)?;
        usize::try_from(slot).ok().filter(|&slot| slot < place.slots)
    }

    /// Asks each side to read the pending instance, which has just been committed.
    #[inline]
    pub(super) fn mark_pending(&self, place: &Place) {
        if let Some(slot) = self.pending(place) {
            SIDES.into_iter().take(self.sides).for_each(|side| self.mark(place, side, slot));
            self.set_pending(place, None);
        }
    }

    #[inline(always)]
    fn bitmaps(&self, place: &Place, side: Side) -> (&[AtomicU64], &[AtomicU64]) {
        let start = place.pending + 1 + side as usize * place.bitmaps;
        let both = self.words.get(start..start + place.bitmaps);
        both.and_then(|both| both.split_at_checked(place.summary)).unwrap_or_default()
    }

    #[inline(always)]
    pub(super) fn mark(&self, place: &Place, side: Side, slot: usize) {
        let (summary, dirty) = self.bitmaps(place, side);
        for (bitmap, index) in [(dirty, slot), (summary, slot / BITS)] {
            let bit = 1 << (index % BITS);
            // A bit that is still set will be taken after our last fence, so it need not be set again.
            let Some(word) = bitmap.get(index / BITS).filter(|word| word.load(Relaxed) & bit == 0) else {
                return;
            };
            word.fetch_or(bit, Relaxed);
            // MARK and WAKE: pairs with `take_bits` and `Scanner::round`.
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
