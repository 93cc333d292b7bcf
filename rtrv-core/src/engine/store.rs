//! What a monitor with values keeps beside its instances.

use alloc::boxed::Box;
use core::cell::Cell;

use super::keys::Allocate;
use crate::step::Program;
use crate::values::{Data, Payload};

pub(super) struct Store {
    /// So many for each instance.
    samples: Box<[u64]>,
    stride: usize,
    /// A copy of the values that new keys begin with.
    pub inherited: Box<[u64]>,
    /// Room for an instance's words.
    pub backup: Box<[u64]>,
}

impl Store {
    pub(super) fn new(program: &Program<'_>, allocate: Allocate) -> Self {
        let (stride, keys) = (program.samples(), program.table.capacity());
        Self {
            samples: allocate(stride * keys.unwrap_or(1) as usize),
            stride,
            inherited: allocate(keys.map_or(0, |_| program.value_words())),
            backup: allocate(program.words()),
        }
    }

    /// The data for a step of the instance in `slot`, and the room for a backup.
    #[inline(always)]
    pub(super) fn data<'a>(&'a mut self, slot: usize, payload: &'a Payload) -> (Data<'a>, &'a mut [u64]) {
        let own = self.samples.get_mut(slot * self.stride..(slot + 1) * self.stride).unwrap_or_default();
        let (samples, present) = (Cell::from_mut(own).as_slice_of_cells(), payload.present.unwrap_or(0));
        (Data { fields: &payload.words, present, inherited: &self.inherited, samples }, &mut self.backup)
    }
}
