//! Messages that a storage has read together.

use std::ops::Range;

#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// When it was logged, in nanoseconds.
    pub time: u64,
    pub published: Option<u64>,
    /// Its place among the bag's topics.
    pub topic: usize,
}

#[derive(Default)]
pub(super) struct Messages {
    /// In order of time, each with its part of `data`. That is empty if no field of it is read.
    pub entries: Vec<(Entry, Range<usize>)>,
    pub data: Vec<u8>,
    taken: usize,
}

impl Messages {
    pub(super) fn push(&mut self, entry: Entry, data: &[u8]) {
        self.entries.push((entry, self.data.len()..self.data.len() + data.len()));
        self.data.extend(data);
    }

    pub(super) fn peek(&self) -> Option<u64> {
        self.entries.get(self.taken).map(|(entry, _)| entry.time)
    }

    /// The message that [`Self::peek`] has found.
    pub(super) fn pop(&mut self) -> (Entry, &[u8]) {
        let (entry, place) = &self.entries[self.taken];
        self.taken += 1;
        (*entry, &self.data[place.clone()])
    }

    pub(super) fn bytes(&self) -> usize {
        self.data.len() + size_of_val(&*self.entries)
    }
}
