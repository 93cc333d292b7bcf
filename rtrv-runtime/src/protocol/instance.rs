//! One instance's shared words, and the two moves on them: the owner's commit and an alarm side's claim.

use rtrv_core::engine::{NEVER, off_the_fast_path};

use crate::sync::{AcqRel, Acquire, AtomicU64, Relaxed, Release, fence_after_swap};

pub(super) const INSTANCE_HEADER: usize = 3;
const CLAIMS: u64 = 3;
const GENERATION: u64 = 4;

/// Who watches for misses. Each side claims and reports every one for itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Runtime,
    Supervisor,
}

pub(super) const SIDES: [Side; 2] = [Side::Runtime, Side::Supervisor];

/// One word for each parity of the generation.
type Pair = [AtomicU64; 2];

/// Copies an instance. Its first words take no loop, and with one clock they are all of it.
#[inline(always)]
fn write(slot: &[Pair], state: State, words: &[u64]) {
    const HEAD: usize = 7;
    let copy = |slot: &[Pair], words: &[u64]| {
        slot.iter().zip(words).for_each(|(pair, &word)| state.half(pair).store(word, Relaxed));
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

/// A generation of an instance, and which sides have claimed its miss. A generation has one miss at most.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct State(u64);

impl State {
    #[inline(always)]
    pub fn unclaimed(self) -> Self {
        Self(self.0 & !CLAIMS)
    }

    #[inline(always)]
    pub(super) fn is_claimed(self, side: Side) -> bool {
        self.0 >> side as u64 & 1 != 0
    }

    #[inline(always)]
    pub fn next(self) -> Self {
        Self((self.0 & !CLAIMS).wrapping_add(GENERATION))
    }

    #[inline(always)]
    pub fn generation(self) -> u64 {
        self.0 / GENERATION
    }

    #[inline(always)]
    #[allow(clippy::indexing_slicing, reason = "a parity is below two")]
    fn half(self, pair: &Pair) -> &AtomicU64 {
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

impl<'r> Instance<'r> {
    #[inline(always)]
    pub fn at(words: &'r [AtomicU64]) -> Option<Self> {
        let ([state, deadlines @ ..], slots) = words.split_first_chunk::<INSTANCE_HEADER>()?;
        Some(Self { state, deadlines, slots: slots.as_chunks().0 })
    }

    #[inline(always)]
    pub fn state(&self) -> State {
        // COMMIT, acquire: the generation's slot and deadline are there.
        State(self.state.load(Acquire))
    }

    /// The deadline of `state`, unless `side` has claimed its miss.
    #[inline(always)]
    pub fn deadline(&self, state: State, side: Side) -> u64 {
        // DEADLINE, acquire: if this is a later generation's, the state is seen to have moved.
        if state.is_claimed(side) { NEVER } else { !state.half(self.deadlines).load(Acquire) }
    }

    /// Copies the slot of `state`. On the alarm side it may be torn, unless a claim then succeeds.
    pub fn read(&self, state: State, words: &mut [u64]) {
        words.iter_mut().zip(self.slots).for_each(|(word, pair)| *word = state.half(pair).load(Relaxed));
    }

    /// The owner's move: makes `words` the generation after `current`. It fails if a claim came first.
    #[inline(always)]
    pub fn commit(&self, current: State, words: &[u64], deadline: u64) -> bool {
        let next = current.next();
        write(self.slots, next, words);
        // DEADLINE, release.
        next.half(self.deadlines).store(!deadline, Release);
        // COMMIT, release. CLAIM, acquire: a claimant has finished reading the slot that we write next.
        let committed = self.state.compare_exchange(current.0, next.0, AcqRel, Acquire).is_ok();
        // WAKE, MARK and SNAPSHOT: pairs with `Bell::round`, `take_bits` and `snapshots`.
        fence_after_swap();
        committed
    }

    /// The alarm side's move: takes the miss of `current`. It fails if a commit or the other side came first.
    pub fn claim(&self, current: State, side: Side) -> bool {
        // CLAIM, release.
        self.state.compare_exchange(current.0, current.0 | 1 << side as u64, Release, Relaxed).is_ok()
    }
}
