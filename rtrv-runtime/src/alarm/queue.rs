//! The bounded queue of reports.
//!
//! A producer takes a cell from a stack of free ones, fills it and pushes it on a stack of ready ones. Both
//! are lock-free and a cell gets its place in line only once it is full, so a preempted producer holds up
//! nobody. In a ring it would hide everything behind it.
//!
//! Each source of reports may also have a spare cell in a [`Reserve`], which it uses if the queue is full and it
//! has nothing unread. So no source can crowd out another's first report.

use std::sync::{Arc, PoisonError};

use crate::Error;
use crate::sync::{AcqRel, Acquire, AtomicU32, AtomicU64, Lock, Mutex, Relaxed, Release};

/// The end of a list of cells. The queue's own cells are numbered first, and then the spare ones.
const END: u32 = u32::MAX;
/// While the reserves of dropped monitors weigh this much, nobody is reading, and new ones lend no cells.
const MOST_RETIRED: usize = 1 << 20;
const WEIGHT_OF_A_RESERVE: usize = 256;

struct Cell<T> {
    next: AtomicU32,
    /// With the number of its source's spare cell. Never contended: only whoever took the cell touches it.
    item: Mutex<Option<(T, u32)>>,
}

struct Spare {
    next: AtomicU32,
    /// How many of its source's items are in the queue.
    unread: AtomicU32,
}

/// Turns the words of a spare cell back into an item.
type Unpack<T> = Box<dyn Fn(&mut dyn Iterator<Item = u64>) -> Option<T> + Send + Sync>;

/// A spare cell for each of some sources. They hold words, since an item is far larger than most need.
pub(crate) struct Reserve<T> {
    first: u32,
    spares: Box<[Spare]>,
    words: Box<[AtomicU64]>,
    stride: usize,
    unpack: Unpack<T>,
}

impl<T> Reserve<T> {
    fn words(&self, source: usize) -> Option<&[AtomicU64]> {
        self.words.get(source * self.stride..(source + 1) * self.stride)
    }

    fn is_unread(&self) -> bool {
        self.spares.iter().any(|spare| spare.unread.load(Acquire) != 0)
    }
}

/// What consumers share.
struct Taken<T> {
    /// The oldest of the cells that they have taken over, in order.
    oldest: u32,
    /// In the order of their numbers.
    reserves: Vec<Arc<Reserve<T>>>,
}

impl<T> Taken<T> {
    fn spare(&self, number: u32) -> Option<(&Reserve<T>, usize, &Spare)> {
        let reserve = self
            .reserves
            .get(self.reserves.partition_point(|reserve| reserve.first <= number).checked_sub(1)?)?;
        let source = (number - reserve.first) as usize;
        Some((reserve, source, reserve.spares.get(source)?))
    }
}

pub(crate) struct Queue<T> {
    cells: Box<[Cell<T>]>,
    /// The top cell, under a count of changes that tells a cell which left and came back.
    free: AtomicU64,
    /// The newest cell that no consumer has seen.
    ready: AtomicU64,
    taken: Lock<Taken<T>>,
    /// Held while the reserves change, so that nothing is allocated or freed under `taken`.
    changing: Mutex<()>,
    dropped: AtomicU64,
}

fn with_top(stack: u64, top: u32) -> u64 {
    (stack | u64::from(u32::MAX)).wrapping_add(1) | u64::from(top)
}

fn put(stack: &AtomicU64, number: u32, next: &AtomicU32) {
    // CELL, release: pairs with `take_free` for the free stack and `take_ready` for the other.
    _ = stack.fetch_update(Release, Relaxed, |stack| {
        next.store(stack as u32, Relaxed);
        Some(with_top(stack, number))
    });
}

impl<T> Queue<T> {
    pub(crate) fn new(capacity: u32) -> Result<Self, Error> {
        let cell = |next| Cell { next: AtomicU32::new(next), item: Mutex::new(None) };
        Ok(Self {
            cells: (1..=capacity).map(cell).collect(),
            free: AtomicU64::new(0),
            ready: AtomicU64::new(END.into()),
            taken: Lock::new(Taken { oldest: END, reserves: Vec::new() })?,
            changing: Mutex::new(()),
            dropped: AtomicU64::new(0),
        })
    }

    /// Spare cells of `stride` words for `sources` sources. They stay until they are dropped and all is read.
    pub(crate) fn reserve(
        &self,
        sources: usize,
        stride: usize,
        unpack: Unpack<T>,
    ) -> Result<Arc<Reserve<T>>, Error> {
        let _changing = self.changing.lock().unwrap_or_else(PoisonError::into_inner);
        let mut reserves = Vec::with_capacity(self.taken.with(|taken| taken.reserves.len()) + 1);
        self.taken.with(|taken| reserves.extend(taken.reserves.iter().cloned()));
        // The two lists hold one handle each.
        let is_retired = |reserve: &Arc<Reserve<T>>| Arc::strong_count(reserve) == 2;
        reserves.retain(|reserve| !is_retired(reserve) || reserve.is_unread());
        let retired = reserves.iter().filter(|reserve| is_retired(reserve));
        let is_read =
            retired.map(|reserve| reserve.spares.len() + WEIGHT_OF_A_RESERVE).sum::<usize>() < MOST_RETIRED;

        let (mut first, mut position) = (self.cells.len(), 0);
        while let Some(next) = reserves.get(position).filter(|next| (next.first as usize) < first + sources) {
            (first, position) = (next.first as usize + next.spares.len(), position + 1);
        }
        Error::check("the number of keys in one runtime", first.saturating_add(sources), 0, END as usize)?;
        let spares =
            (0..sources).map(|_| Spare { next: AtomicU32::new(END), unread: AtomicU32::new(0) }).collect();
        let words = (0..if is_read { sources * stride } else { 0 }).map(|_| AtomicU64::new(0)).collect();
        let reserve = Arc::new(Reserve { first: first as u32, spares, words, stride, unpack });
        reserves.insert(position, Arc::clone(&reserve));
        self.taken.with(|taken| std::mem::swap(&mut taken.reserves, &mut reserves));
        Ok(reserve)
    }

    fn take_free(&self) -> Option<(u32, &Cell<T>)> {
        let below = |stack| Some(with_top(stack, self.cells.get(stack as u32 as usize)?.next.load(Relaxed)));
        // CELL, acquire: pairs with `put`.
        let number = self.free.fetch_update(Acquire, Acquire, below).ok()? as u32;
        Some((number, self.cells.get(number as usize)?))
    }

    fn fill(&self, (number, cell): (u32, &Cell<T>), item: T, spare: u32) {
        *cell.item.lock().unwrap_or_else(PoisonError::into_inner) = Some((item, spare));
        put(&self.ready, number, &cell.next);
    }

    /// Adds an item. Returns whether there was room.
    pub(crate) fn push(&self, item: T) -> bool {
        let pushed = self.take_free().map(|cell| self.fill(cell, item, END)).is_some();
        self.dropped.fetch_add((!pushed).into(), Relaxed);
        pushed
    }

    /// Like [`push`](Self::push), from one of a reserve's sources. `packed` is the item as words.
    pub(crate) fn push_from(
        &self,
        reserve: &Reserve<T>,
        source: usize,
        item: T,
        packed: impl Iterator<Item = u64>,
    ) -> bool {
        let Some(spare) = reserve.spares.get(source) else { return self.push(item) };
        // SPARE, acquire: the consumer has finished with the spare cell.
        let (number, is_first) = (reserve.first + source as u32, spare.unread.fetch_add(1, AcqRel) == 0);
        if let Some(cell) = self.take_free() {
            self.fill(cell, item, number);
        } else if let Some(words) = reserve.words(source).filter(|_| is_first) {
            words.iter().zip(packed).for_each(|(word, value)| word.store(value, Relaxed));
            put(&self.ready, number, &spare.next);
        } else {
            spare.unread.fetch_sub(1, AcqRel);
            self.dropped.fetch_add(1, Relaxed);
            return false;
        }
        true
    }

    /// Removes the oldest item. It can wait only for another consumer.
    pub(crate) fn pop(&self) -> Option<T> {
        self.taken.try_with(|taken| {
            let number = if taken.oldest == END { self.take_ready(taken) } else { taken.oldest };
            taken.oldest = self.next(taken, number)?.load(Relaxed);
            let (item, spare) = match self.cells.get(number as usize) {
                Some(cell) => {
                    let filled = cell.item.lock().unwrap_or_else(PoisonError::into_inner).take();
                    put(&self.free, number, &cell.next);
                    filled.map(|(item, spare)| (Some(item), spare))?
                }
                None => {
                    let (reserve, source, _) = taken.spare(number)?;
                    (
                        (reserve.unpack)(&mut reserve.words(source)?.iter().map(|word| word.load(Relaxed))),
                        number,
                    )
                }
            };
            // SPARE, release.
            taken.spare(spare).map(|(.., spare)| spare.unread.fetch_sub(1, AcqRel));
            item
        })?
    }

    /// Whether an item has come since a consumer last found none.
    #[inline(always)]
    pub(crate) fn has_new(&self) -> bool {
        self.ready.load(Relaxed) as u32 != END
    }

    /// It can wait only for a consumer.
    pub(crate) fn is_empty(&self) -> bool {
        self.taken
            .try_with(|taken| taken.oldest == END && self.ready.load(Relaxed) as u32 == END)
            .unwrap_or(true)
    }

    /// How many cells it has of its own, and how many spare ones.
    pub(crate) fn capacity(&self) -> (usize, usize) {
        let spares =
            self.taken.try_with(|taken| taken.reserves.iter().map(|reserve| reserve.spares.len()).sum());
        (self.cells.len(), spares.unwrap_or(0))
    }

    fn next<'q>(&'q self, taken: &'q Taken<T>, number: u32) -> Option<&'q AtomicU32> {
        self.cells.get(number as usize).map(|cell| &cell.next).or_else(|| Some(&taken.spare(number)?.2.next))
    }

    /// Empties the ready stack into a list with the oldest first.
    fn take_ready(&self, taken: &Taken<T>) -> u32 {
        // CELL, acquire: pairs with `put`.
        let (mut rest, mut oldest) = (self.ready.swap(END.into(), Acquire) as u32, END);
        while let Some(next) = self.next(taken, rest) {
            (rest, oldest) = (next.swap(oldest, Relaxed), rest);
        }
        oldest
    }

    /// How many items found it full.
    pub(crate) fn dropped(&self) -> u64 {
        self.dropped.load(Relaxed)
    }
}
