//! A map of bounded size.

use std::hash::Hash;

use rustc_hash::FxHashMap;

/// It keeps at least the `N` entries that were used last, and at most twice as many.
#[derive(Debug)]
pub struct Recent<K, V, const N: usize> {
    new: FxHashMap<K, V>,
    old: FxHashMap<K, V>,
    has_forgotten: bool,
}

impl<K, V, const N: usize> Default for Recent<K, V, N> {
    fn default() -> Self {
        Self { new: FxHashMap::default(), old: FxHashMap::default(), has_forgotten: false }
    }
}

impl<K: Hash + Eq, V, const N: usize> Recent<K, V, N> {
    /// Looking does not count as a use.
    pub fn get(&self, key: &K) -> Option<&V> {
        self.new.get(key).or_else(|| self.old.get(key))
    }

    /// The entry of `key`, which is made if there is none.
    pub fn entry(&mut self, key: K, make: impl FnOnce() -> V) -> &mut V {
        let earlier = self.old.remove(&key);
        if self.new.len() >= N && !self.new.contains_key(&key) {
            self.has_forgotten |= !self.old.is_empty();
            self.old.clear();
            std::mem::swap(&mut self.new, &mut self.old);
        }
        self.new.entry(key).or_insert_with(|| earlier.unwrap_or_else(make))
    }

    /// All that is kept, in no order.
    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.new.values().chain(self.old.values())
    }

    /// Whether any entry has had to go.
    pub fn has_forgotten(&self) -> bool {
        self.has_forgotten
    }
}
