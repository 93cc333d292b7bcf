//! What the engine needs from its caller.

use crate::instance::{Input, InstanceMut, InstanceRef, Outcome, Recovery};
use crate::step::{Measure, Program};
use crate::table::MonitorTable;
use crate::time::Instant;
use crate::values::Data;

/// An event, by its number in the table. It has two fields, so that a call passes it in registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    /// The number, and above it whether there is a key.
    tag: u32,
    key: u64,
}

impl Event {
    /// The event at this position among the spec's.
    #[inline(always)]
    pub fn new(number: u16, key: Option<u64>) -> Self {
        Self { tag: u32::from(number) | u32::from(key.is_some()) << u16::BITS, key: key.unwrap_or_default() }
    }

    /// Its position among the spec's events.
    #[inline(always)]
    pub fn number(self) -> u16 {
        self.tag as u16
    }

    /// Its key, if it has one.
    #[inline(always)]
    pub fn key(self) -> Option<u64> {
        (self.tag >> u16::BITS != 0).then_some(self.key)
    }
}

/// Sees each instance before and after the quick step. A live caller stages them for one commit.
pub trait Stage<'t> {
    /// An instance of a keyed monitor is wanted soon. Touching its memory now lets the cache misses overlap.
    #[inline(always)]
    fn fetch(&mut self, _slot: usize, _program: &Program<'t>) {}

    /// The instance in `slot` is about to step. Returning false declines the event.
    #[inline(always)]
    fn before(&mut self, _slot: usize, _instance: InstanceRef<'_, 't>) -> bool {
        true
    }

    /// Where that step is measured, if it is. Generated steps measure nothing, so they are then left out.
    #[inline(always)]
    fn measure(&mut self) -> Option<&mut Measure> {
        None
    }

    /// It has stepped.
    #[inline(always)]
    fn after(
        &mut self,
        _slot: usize,
        _instance: InstanceRef<'_, 't>,
        _input: (Input, &Data<'_>),
        _outcome: Outcome,
    ) {
    }
}

impl Stage<'_> for () {}

/// Runs the general step for the engine: directly when offline, and through the commit protocol when live.
pub trait Host<'t> {
    /// What its instances do after a violation.
    fn recovery(&self) -> Recovery;

    /// Calls [`Instance::apply_with`](crate::instance::Instance::apply_with). A live host moves `now` on if an alarm
    /// overtakes the call.
    fn apply(
        &mut self,
        slot: usize,
        instance: InstanceMut<'_, 't>,
        input: (Input, &Data<'_>),
        now: &mut Instant,
    ) -> Outcome;

    /// There is no room for `key`.
    fn over_capacity(&mut self, monitor: MonitorTable<'t>, event: u16, key: u64, now: Instant);

    /// Whether the event in hand may start an instance for its key.
    fn starts_keys(&self) -> bool {
        true
    }

    /// The event in hand was for a key that has no instance, and did not start one.
    fn skipped(&mut self, _monitor: MonitorTable<'t>) {}
}

/// A host that latches, and discards all reports.
pub struct Silent;

impl<'t> Host<'t> for Silent {
    fn recovery(&self) -> Recovery {
        Recovery::Latch
    }

    fn apply(
        &mut self,
        _: usize,
        mut instance: InstanceMut<'_, 't>,
        (input, data): (Input, &Data<'_>),
        now: &mut Instant,
    ) -> Outcome {
        instance.apply_with(input, data, *now, Recovery::Latch, &mut ())
    }

    fn over_capacity(&mut self, _: MonitorTable<'t>, _: u16, _: u64, _: Instant) {}
}
