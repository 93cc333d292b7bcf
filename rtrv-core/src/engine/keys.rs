//! Which key has which slot, in fixed storage.

use alloc::boxed::Box;

use crate::step::{get, set};

/// Returns that many zeroed words.
pub(super) type Allocate = fn(usize) -> Box<[u64]>;

/// A hash table with linear probing, so that a lookup touches one cache line. Removal leaves no tombstones.
///
/// Links are slot numbers plus one, so that zeroed storage is empty.
pub(super) struct Keys {
    /// A key and a link for each bucket. At least a third of them are empty.
    buckets: Box<[u64]>,
    /// For each slot its key, and a link along the free list.
    slots: Box<[u64]>,
    free: u64,
    /// Slots from here on have never been used.
    touched: usize,
    in_use: usize,
    shift: u32,
}

impl Keys {
    pub(super) fn new(capacity: usize, allocate: Allocate) -> Self {
        let buckets = (capacity + capacity / 2 + 1).next_power_of_two().max(2);
        let shift = u64::BITS - buckets.trailing_zeros();
        Self {
            buckets: allocate(2 * buckets),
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
    fn home(&self, key: u64) -> usize {
        ((key ^ key >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> self.shift) as usize
    }

    #[inline(always)]
    fn wrap(&self, bucket: usize) -> usize {
        bucket & (u64::MAX >> self.shift) as usize
    }

    #[inline(always)]
    fn bucket(&self, bucket: usize) -> [u64; 2] {
        self.buckets.as_chunks().0.get(bucket).copied().unwrap_or_default()
    }

    #[inline(always)]
    fn fill(&mut self, bucket: usize, contents: [u64; 2]) {
        if let Some(words) = self.buckets.as_chunks_mut().0.get_mut(bucket) {
            *words = contents;
        }
    }

    /// The bucket that has `key` or would get it, and its link.
    #[inline(always)]
    fn probe(&self, key: u64) -> (usize, u64) {
        let mut bucket = self.home(key);
        loop {
            match self.bucket(bucket) {
                [known, link] if known == key || link == 0 => return (bucket, link),
                _ => bucket = self.wrap(bucket + 1),
            }
        }
    }

    #[inline(always)]
    pub(super) fn find(&self, key: u64) -> Option<usize> {
        (self.probe(key).1 as usize).checked_sub(1)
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

    /// Gives a key back the slot that it has had before, if that is free.
    pub(super) fn reinsert(&mut self, slot: usize, key: u64) {
        let (wanted, next) = (slot as u64 + 1, get(&self.slots, 2 * slot + 1));
        let (mut link, mut field) = (self.free, None);
        while link != wanted && link != 0 {
            link = get(&self.slots, *field.insert(2 * link as usize - 1));
        }
        match field {
            _ if link == 0 => return,
            Some(field) => set(&mut self.slots, field, next),
            None => self.free = next,
        }
        self.link(slot, key);
    }

    #[inline(always)]
    fn link(&mut self, slot: usize, key: u64) {
        set(&mut self.slots, 2 * slot, key);
        self.fill(self.probe(key).0, [key, slot as u64 + 1]);
        self.in_use += 1;
    }

    /// Frees a slot, if it is in use.
    #[inline]
    pub(super) fn remove(&mut self, slot: usize) {
        let (mut hole, link) = self.probe(get(&self.slots, 2 * slot));
        if link != slot as u64 + 1 {
            return;
        }
        // A later key moves into the hole unless that lies before its home.
        let mut next = self.wrap(hole + 1);
        while let contents @ [key, 1..=u64::MAX] = self.bucket(next) {
            if self.wrap(next.wrapping_sub(self.home(key))) >= self.wrap(next.wrapping_sub(hole)) {
                self.fill(hole, contents);
                hole = next;
            }
            next = self.wrap(next + 1);
        }
        self.fill(hole, [0; 2]);
        set(&mut self.slots, 2 * slot + 1, self.free);
        self.free = link;
        self.in_use -= 1;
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
