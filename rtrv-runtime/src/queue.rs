//! The bounded queue of reports.
//!
//! A producer takes a cell from a stack of free ones, fills it and pushes it on a stack of ready ones. Both
//! are lock-free and a cell gets its place in line only once it is full, so a preempted producer holds up
//! nobody. In a ring it would hide everything behind it.

use std::sync::PoisonError;

use crate::Error;
use crate::sync::{Acquire, AtomicU32, AtomicU64, Lock, Mutex, Relaxed, Release};

/// The end of a list of cells.
const END: u32 = u32::MAX;

struct Cell<T> {
    next: AtomicU32,
    /// Never contended: only whoever took the cell off a list touches it.
    item: Mutex<Option<T>>,
}

pub(crate) struct Queue<T> {
    cells: Box<[Cell<T>]>,
    /// The top cell, under a count of changes that tells a cell which left and came back.
    free: AtomicU64,
    /// The newest cell that no consumer has seen.
    ready: AtomicU64,
    /// The oldest of those that consumers have taken over, in order.
    taken: Lock<u32>,
    dropped: AtomicU64,
}

fn with_top(stack: u64, top: u32) -> u64 {
    (stack | u64::from(u32::MAX)).wrapping_add(1) | u64::from(top)
}

impl<T> Queue<T> {
    pub fn new(capacity: u32) -> Result<Self, Error> {
        let cell = |next| Cell { next: AtomicU32::new(next), item: Mutex::new(None) };
        Ok(Self {
            cells: (1..=capacity).map(cell).collect(),
            free: AtomicU64::new(0),
            ready: AtomicU64::new(END.into()),
            taken: Lock::new(END)?,
            dropped: AtomicU64::new(0),
        })
    }

    fn cell(&self, index: u32) -> Option<&Cell<T>> {
        self.cells.get(index as usize)
    }

    /// Adds an item, which is built only if there is room. Returns whether there was.
    pub fn push(&self, build: impl FnOnce() -> T) -> bool {
        let below = |stack| Some(with_top(stack, self.cell(stack as u32)?.next.load(Relaxed)));
        // CELL, acquire: pairs with `put`.
        let index = self.free.fetch_update(Acquire, Acquire, below).map_or(END, |stack| stack as u32);
        let Some(cell) = self.cell(index) else {
            self.dropped.fetch_add(1, Relaxed);
            return false;
        };
        *cell.item.lock().unwrap_or_else(PoisonError::into_inner) = Some(build());
        Self::put(&self.ready, index, cell);
        true
    }

    fn put(stack: &AtomicU64, index: u32, cell: &Cell<T>) {
        // CELL, release: pairs with `push` for the free stack and `take_ready` for the other.
        _ = stack.fetch_update(Release, Relaxed, |stack| {
            cell.next.store(stack as u32, Relaxed);
            Some(with_top(stack, index))
        });
    }

    /// Removes the oldest item. It can wait only for another consumer.
    pub fn pop(&self) -> Option<T> {
        self.taken.try_with(|oldest| {
            let index = if *oldest == END { self.take_ready() } else { *oldest };
            let cell = self.cell(index)?;
            *oldest = cell.next.load(Relaxed);
            let item = cell.item.lock().unwrap_or_else(PoisonError::into_inner).take();
            Self::put(&self.free, index, cell);
            item
        })?
    }

    /// It can wait only for a consumer.
    pub fn is_empty(&self) -> bool {
        self.taken.try_with(|oldest| *oldest == END && self.ready.load(Relaxed) as u32 == END).unwrap_or(true)
    }

    pub fn capacity(&self) -> usize {
        self.cells.len()
    }

    /// Empties the ready stack into a list with the oldest first.
    fn take_ready(&self) -> u32 {
        // CELL, acquire: pairs with `put`.
        let (mut rest, mut oldest) = (self.ready.swap(END.into(), Acquire) as u32, END);
        while let Some(cell) = self.cell(rest) {
            (rest, oldest) = (cell.next.swap(oldest, Relaxed), rest);
        }
        oldest
    }

    /// How many items found it full.
    pub fn dropped(&self) -> u64 {
        self.dropped.load(Relaxed)
    }
}
