//! The values of the events that wait within a grace period.

use rtrv_core::Table;
use rtrv_core::internal::Payload;

use super::memory::touched_words;

/// Stands for an event that came without values.
const NONE: usize = usize::MAX;

/// Records of one size: which fields have a value, and a word for each.
pub(super) struct Payloads {
    words: Box<[u64]>,
    stride: usize,
    /// It never grows.
    free: Vec<usize>,
}

impl Payloads {
    pub(super) fn new(table: Table<'_>, count: usize) -> Self {
        let fields =
            (0..table.events().len()).map(|event| table.fields(event as u16).len()).max().unwrap_or(0);
        let count = if fields == 0 { 0 } else { count };
        Self { words: touched_words(count * (1 + fields)), stride: 1 + fields, free: (0..count).collect() }
    }

    /// Returns the number of a copy.
    pub(super) fn keep(&mut self, payload: &Payload) -> usize {
        let Some((present, number)) = payload.present.and_then(|present| Some((present, self.free.pop()?)))
        else {
            return NONE;
        };
        let record = self.words.iter_mut().skip(number * self.stride).take(self.stride);
        record.zip([&present].into_iter().chain(&payload.words)).for_each(|(word, &value)| *word = value);
        number
    }

    pub(super) fn copy(&self, number: usize, into: &mut Payload) {
        let mut record = self.words.chunks(self.stride).nth(number).unwrap_or_default().iter().copied();
        into.present = record.next();
        into.words.iter_mut().zip(record).for_each(|(word, value)| *word = value);
    }

    pub(super) fn free(&mut self, number: usize) {
        if number != NONE {
            self.free.push(number);
        }
    }
}
