//! The earliest of many instants, kept in a tournament tree.

use alloc::boxed::Box;
use alloc::vec;

use crate::step::{NEVER, get, set};

/// An instant for each slot. Changing one and finding the earliest take logarithmic time.
///
/// Word 1 is the root, the children of word `n` are `2n` and `2n + 1`, and the second half holds the slots.
pub struct MinTree {
    tree: Box<[u64]>,
}

impl MinTree {
    /// A tree for `slots` slots, all at [`NEVER`].
    pub fn new(slots: usize) -> Self {
        Self { tree: vec![NEVER; 2 * slots.next_power_of_two()].into() }
    }

    /// The earliest instant.
    #[inline(always)]
    pub fn earliest(&self) -> u64 {
        get(&self.tree, 1)
    }

    /// The first slot that has the earliest instant.
    pub fn first(&self) -> usize {
        let (leaves, mut node) = (self.tree.len() / 2, 1);
        while node < leaves {
            node = 2 * node + usize::from(get(&self.tree, 2 * node) != get(&self.tree, node));
        }
        node - leaves
    }

    /// The slots that have the earliest instant, in order.
    pub fn tied(&self) -> impl Iterator<Item = usize> {
        let leaves = self.tree.len() / 2;
        let mut node = 1;
        core::iter::from_fn(move || {
            while node != 0 {
                let (here, holds) = (node, get(&self.tree, node) == self.earliest());
                if holds && here < leaves {
                    node *= 2;
                    continue;
                }
                // On to the right sibling of the nearest ancestor that has one.
                node >>= node.trailing_ones();
                node += usize::from(node != 0);
                if holds {
                    return Some(here - leaves);
                }
            }
            None
        })
    }

    /// The instant of `slot`.
    #[inline(always)]
    pub fn get(&self, slot: usize) -> u64 {
        get(&self.tree, self.tree.len() / 2 + slot)
    }

    /// Changes the instant of `slot`.
    #[inline]
    pub fn set(&mut self, slot: usize, mut instant: u64) {
        let mut node = self.tree.len() / 2 + slot;
        while node > 0 && get(&self.tree, node) != instant {
            set(&mut self.tree, node, instant);
            instant = instant.min(get(&self.tree, node ^ 1));
            node /= 2;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_scan() {
        for slots in [1, 2, 5, 16] {
            let mut tree = MinTree::new(slots);
            let mut plain = vec![NEVER; slots];
            for round in 0..500usize {
                let slot = round * round / 3 % slots;
                plain[slot] = if round % 7 == 0 { NEVER } else { (round as u64 * 37) % 11 };
                tree.set(slot, plain[slot]);
                let (instant, first) = plain.iter().copied().zip(0..).min().unwrap();
                assert_eq!((tree.earliest(), tree.first()), (instant, first));
                assert!(instant == NEVER || tree.tied().eq((0..slots).filter(|&at| plain[at] == instant)));
            }
        }
    }
}
