//! Which key has which slot, in fixed storage.

use alloc::boxed::Box;

use crate::step::{get, set};

/// Returns that many zeroed words.
pub(super) type Allocate = fn(usize) -> Box<[u64]>;

/// A chained hash table. Removal is a short walk, and leaves no tombstones to clean up.
///
/// Links are slot numbers plus one, so that zeroed storage is empty.
pub(super) struct Keys {
    buckets: Box<[u64]>,
    /// For each slot its key, and a link along its bucket or the free list.
    slots: Box<[u64]>,
    free: u64,
    /// Slots from here on have never been used.
    touched: usize,
    in_use: usize,
    shift: u32,
}

impl Keys {
    pub(super) fn new(capacity: usize, allocate: Allocate) -> Self {
        let buckets = (2 * capacity).next_power_of_two().max(2);
        let shift = u64::BITS - buckets.trailing_zeros();
        Self {
            buckets: allocate(buckets),
            slots: allocate(2 * capacity),
            free: 0,
            touched: 0,
            in_use: 0,
            shift,
        }
    }

    pub(super) fn touched(&self) -> usize {
        self.touched
    }

    #[inline]
    pub(super) fn in_use(&self) -> usize {
        self.in_use
    }

    /// Fibonacci hashing after a fold, which spreads counters, addresses and ids in the high bits alike.
    #[inline(always)]
    fn bucket(&self, key: u64) -> usize {
        ((key ^ key >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> self.shift) as usize
    }

    #[inline(always)]
    pub(super) fn find(&self, key: u64) -> Option<usize> {
        let mut link = get(&self.buckets, self.bucket(key));
        loop {
            let slot = (link as usize).checked_sub(1)?;
            if get(&self.slots, 2 * slot) == key {
                return Some(slot);
            }
            link = get(&self.slots, 2 * slot + 1);
        }
    }

    /// Gives a slot to a key that has none, if one is free.
    #[inline]
    pub(super) fn insert(&mut self, key: u64) -> Option<usize> {
        let slot = match (self.free as usize).checked_sub(1) {
            Some(slot) => {
                self.free = get(&self.slots, 2 * slot + 1);
                slot
            }
            None if 2 * self.touched < self.slots.len() => {
                self.touched += 1;
                self.touched - 1
            }
            None => return None,
        };
        self.link(slot, key);
        Some(slot)
    }

    /// Gives a key back the slot that it has had before, which must be free.
    pub(super) fn reinsert(&mut self, slot: usize, key: u64) {
        Self::unlink(&mut self.slots, &mut self.free, slot);
        self.link(slot, key);
    }

    #[inline(always)]
    fn link(&mut self, slot: usize, key: u64) {
        let bucket = self.bucket(key);
        set(&mut self.slots, 2 * slot, key);
        set(&mut self.slots, 2 * slot + 1, get(&self.buckets, bucket));
        set(&mut self.buckets, bucket, slot as u64 + 1);
        self.in_use += 1;
    }

    /// Takes `slot` out of the chain that begins at `first`. Returns whether it was there.
    #[inline(always)]
    fn unlink(slots: &mut [u64], first: &mut u64, slot: usize) -> bool {
        let (wanted, next, mut link) = (slot as u64 + 1, get(slots, 2 * slot + 1), *first);
        if link == wanted {
            *first = next;
        }
        while link != wanted && link != 0 {
            let field = 2 * link as usize - 1;
            link = get(slots, field);
            if link == wanted {
                set(slots, field, next);
            }
        }
        link == wanted
    }

    /// Frees a slot, if it is in use.
    #[inline]
    pub(super) fn remove(&mut self, slot: usize) {
        let bucket = self.bucket(get(&self.slots, 2 * slot));
        if self.buckets.get_mut(bucket).is_some_and(|first| Self::unlink(&mut self.slots, first, slot)) {
            set(&mut self.slots, 2 * slot + 1, self.free);
            self.free = slot as u64 + 1;
            self.in_use -= 1;
        }
    }

    /// Frees every slot.
    pub(super) fn clear(&mut self) {
        (0..self.touched).for_each(|slot| self.remove(slot));
    }
}

#[cfg(test)]
mod tests {
    extern crate std;
    use super::*;
    use std::collections::HashMap;
    use std::vec;

    #[test]
    fn it_agrees_with_a_map() {
        let mut keys = Keys::new(8, |words| vec![0; words].into());
        let mut map = HashMap::new();
        for round in 0..5000u64 {
            let key = (round * round / 5 % 23).wrapping_mul(0xffff_ffff_0000_1001);
            assert_eq!(keys.find(key), map.get(&key).copied());
            if let Some(slot) = map.remove(&key) {
                keys.remove(slot);
                if round % 3 == 0 {
                    keys.remove(slot);
                    keys.reinsert(slot, key);
                    map.insert(key, slot);
                }
            } else if let Some(slot) = keys.insert(key) {
                assert!(slot < 8 && !map.values().any(|&used| used == slot));
                map.insert(key, slot);
            } else {
                assert_eq!(map.len(), 8);
            }
        }
    }
}
