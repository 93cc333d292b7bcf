//! The values that events carry, and the code in a table that computes with them.
//!
//! An instance keeps its values in the words after its parts. Only the samples of its windows lie apart, with its
//! owner. No step reads them but to fetch the one that leaves next, so the instance's words alone decide a step.

pub mod code;
mod field;
mod machine;

use core::cell::Cell;

pub use field::{Field, FieldTypes, Type, Value};
pub(crate) use machine::{Fault, Machine};

use crate::step::{get, set};
use crate::table::format::MAX_FIELDS;

/// The first of an instance's values.
pub mod slot {
    /// One once the values have been set up. Above that, a fault that silence or the start has led to, plus one.
    pub const STATUS: usize = 0;
    /// In a keyed monitor: not zero while a field has a value of this key's own that may yet be read.
    pub const OWN: usize = 1;
}

/// The values of the event in hand.
#[derive(Clone)]
#[repr(C)]
pub struct Payload {
    /// Which fields have one. It is `None` if the event came without values.
    pub present: Option<u64>,
    /// A word for each field.
    pub words: [u64; MAX_FIELDS],
}

impl Payload {
    /// That of an event without values.
    pub const NONE: Self = Self { present: None, words: [0; MAX_FIELDS] };

    /// Takes a value for each field.
    #[inline(always)]
    pub fn set(&mut self, values: impl IntoIterator<Item = Value>) {
        let mut present = 0;
        for (index, (word, value)) in self.words.iter_mut().zip(values).enumerate() {
            if let Some((_, given)) = value.word() {
                (*word, present) = (given, present | 1 << index);
            }
        }
        self.present = Some(present);
    }
}

/// What a step reads beside its instance.
#[derive(Clone, Copy, Default)]
pub struct Data<'a> {
    /// A word for each field of the event, and perhaps more.
    pub fields: &'a [u64],
    /// Which of them have a value.
    pub present: u64,
    /// The values that a new key begins with.
    pub inherited: &'a [u64],
    /// The samples of the instance's windows. A copy that takes one step needs none.
    pub samples: &'a [Cell<u64>],
}

/// For a step that has no event with values.
pub const NO_DATA: Data<'static> = Data { fields: &[], present: 0, inherited: &[], samples: &[] };

/// Where one window of samples is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ring {
    /// The first of its three values: the newest sample's position, that sample, and the one that leaves next.
    pub word: usize,
    /// How many samples it holds.
    pub length: usize,
    /// Where they begin.
    pub offset: usize,
}

impl Ring {
    /// The value that has the sample which leaves next, counted from [`word`](Self::word).
    pub const OLDEST: usize = 2;

    /// Reads it from a word.
    #[inline(always)]
    pub fn decode(word: u64) -> Self {
        Self {
            word: word as usize & 0xfff,
            length: (word as u32 >> 12) as usize + 1,
            offset: (word >> 32) as usize,
        }
    }

    /// Writes it as a word.
    pub fn encode(self) -> u64 {
        self.word as u64 | (self.length as u64 - 1) << 12 | (self.offset as u64) << 32
    }

    #[inline(always)]
    fn next(self, position: u64) -> u64 {
        if position >= self.length as u64 - 1 { 0 } else { position + 1 }
    }

    #[inline(always)]
    fn at(self, samples: &[Cell<u64>], position: u64) -> Option<&Cell<u64>> {
        samples.get(self.offset.wrapping_add(position as usize))
    }

    /// Adds a sample.
    #[inline(always)]
    pub fn push(self, values: &mut [u64], samples: &[Cell<u64>], sample: u64) {
        let position = self.next(get(values, self.word));
        self.at(samples, position).inspect(|cell| cell.set(sample));
        set(values, self.word, position);
        set(values, self.word + 1, sample);
        set(values, self.word + Self::OLDEST, self.at(samples, self.next(position)).map_or(0, Cell::get));
    }

    /// Puts back the samples that a step overwrote, or that its undoing did, once `values` have been put back.
    pub(crate) fn restore(self, values: &[u64], samples: &[Cell<u64>]) {
        let position = get(values, self.word);
        for (position, word) in [(position, 1), (self.next(position), Self::OLDEST)] {
            self.at(samples, position).inspect(|cell| cell.set(get(values, self.word + word)));
        }
    }
}
