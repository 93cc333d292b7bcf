//! The quick step of generated Rust code, which reads and stages the shared words in place.
//!
//! It spares an event the engine's cache lines. The engine's own copies of those instances fall behind, and the
//! dispatcher brings them up to date before it next uses them.

use std::cell::Cell;

use rtrv_core::internal::{Engine, NEVER};

use super::instance::SharedInstance;
use super::region::Region;
use crate::sync::AtomicU64;

/// The instances that one event steps. Stored generated code calls this, so it may only be extended.
pub struct Steps<'r> {
    words: &'r [AtomicU64],
    engine: &'r mut Engine<'static>,
    generation: u64,
    now: u64,
    /// The earliest deadline so far.
    pub(super) earliest: u64,
}

impl<'r> Steps<'r> {
    #[inline(always)]
    pub(super) fn new(
        region: &'r Region,
        engine: &'r mut Engine<'static>,
        generation: u64,
        now: u64,
    ) -> Self {
        Self { words: region.unkeyed(), engine, generation, now, earliest: NEVER }
    }

    /// Has `step` take the event in an instance of `N` words and return its deadline, and stages the instance.
    /// It comes after so many `monitors` without keys, which have so many `words` in all. If it has windows, it is
    /// given the samples of the monitor at the position `sampled`.
    #[inline(always)]
    pub fn take<const N: usize>(
        &mut self,
        (monitors, words): (usize, usize),
        sampled: Option<usize>,
        step: impl FnOnce(&mut [u64; N], u64, &[Cell<u64>]) -> Option<u64>,
    ) -> Option<()> {
        let shared =
            SharedInstance::at(self.words.get(monitors * SharedInstance::size(0) + 2 * words..)?, N)?;
        let (mut instance, current) = ([0; N], shared.newest());
        shared.read(current, &mut instance);
        let deadline =
            step(&mut instance, self.now, sampled.map_or(&[], |monitor| self.engine.samples(monitor)))?;
        shared.stage(current, self.generation, deadline, &instance);
        self.earliest = self.earliest.min(deadline);
        Some(())
    }
}
