//! The places of a keyed monitor: which key has which, and which may be given up when they run out.

use alloc::boxed::Box;

use super::change::KeyRange;
use super::host::Event;
use super::keys::{Allocate, Keys};
use super::min_tree::MinTree;
use crate::instance::{Input, InstanceRef, Outcome, Recovery};
use crate::step::{NEVER, Program};
use crate::time::Instant;
use crate::values::Data;

/// So many displaced keys are remembered at least.
const DISPLACED: usize = 64;

pub(super) struct Places {
    pub keys: Keys,
    /// No later than each instance is due. Most events only put that off, and then leave this alone.
    pub due: MinTree,
    /// When each instance that may be evicted had its violation.
    pub spent: MinTree,
    /// No later than each instance becomes as good as fresh, if any can.
    pub idle: Option<MinTree>,
    /// The slot that the last quick step worked on.
    pub last: Option<usize>,
    /// Keys that were refused or evicted, and so may be in the middle of a round.
    displaced: Keys,
    /// More were displaced than can be remembered, so any key may be one.
    has_overflowed: bool,
    /// Keys that may be in the middle of a round for another reason, and those that may not even begin one.
    pub excused: KeyRange,
    suspended: KeyRange,
    scratch: Box<[u64]>,
}

impl Places {
    pub(super) fn new(program: &Program<'_>, slots: usize, allocate: Allocate) -> Self {
        Self {
            keys: Keys::new(slots, allocate),
            due: MinTree::new(slots),
            spent: MinTree::new(slots),
            idle: program.has_idle_state().then(|| MinTree::new(slots)),
            last: None,
            displaced: Keys::new(slots.clamp(DISPLACED, DISPLACED * DISPLACED), allocate),
            has_overflowed: false,
            excused: KeyRange::EMPTY,
            suspended: KeyRange::EMPTY,
            scratch: allocate(program.words()),
        }
    }

    /// Brings the trees up to date with an instance that has changed, and frees its place if it has stopped.
    #[inline(always)]
    pub(super) fn update(&mut self, slot: usize, instance: InstanceRef<'_, '_>) {
        if instance.is_spent() {
            self.spent.set(slot, instance.since());
        } else if self.spent.earliest() != NEVER {
            self.spent.set(slot, NEVER);
        }
        if instance.is_stopped() {
            return self.keys.remove(slot);
        }
        if instance.due() < self.due.get(slot) {
            self.due.set(slot, instance.due());
        }
        if let Some(idle) = self.idle.as_mut().filter(|idle| idle.get(slot) != 0) {
            idle.set(slot, 0);
        }
    }

    /// The slot and the key for a quick step, unless the general step must find the slot.
    #[inline(always)]
    pub(super) fn take_for(&mut self, event: Event) -> Option<(usize, u64)> {
        self.last = None;
        let key = event.key()?;
        self.last = match self.keys.find(key) {
            None if self.may_be_displaced(key) => None,
            known => known.or_else(|| self.keys.insert(key)),
        };
        Some((self.last?, key))
    }

    pub(super) fn displace(&mut self, key: u64) {
        self.has_overflowed |= self.displaced.find(key).or_else(|| self.displaced.insert(key)).is_none();
    }

    pub(super) fn excuse(&mut self, keys: KeyRange, is_suspended: bool) {
        self.excused = self.excused.join(keys);
        self.suspended = if is_suspended { self.suspended.join(keys) } else { KeyRange::EMPTY };
    }

    #[inline(always)]
    pub(super) fn may_be_displaced(&self, key: u64) -> bool {
        self.has_overflowed
            || self.excused.contains(key)
            || (self.displaced.in_use() > 0 && self.displaced.find(key).is_some())
    }

    /// Whether `event` belongs to a round whose beginning was lost when its key was displaced.
    pub(super) fn continues_lost_round(
        &mut self,
        program: &Program<'_>,
        (event, data): (u16, &Data<'_>),
        key: u64,
        now: Instant,
    ) -> bool {
        if !self.may_be_displaced(key) {
            return false;
        }
        if self.suspended.contains(key) {
            return true;
        }
        self.scratch.fill(0);
        let mut fresh = program.instance(&mut self.scratch);
        fresh.apply_with(Input::Keyed(event, key), data, now, Recovery::Latch, &mut ()) != Outcome::Accepted
            && !(self.excused.contains(key) && fresh.never_fits(event, now.as_nanos()))
    }

    /// A key has a place again.
    pub(super) fn readmit(&mut self, key: u64) {
        if let Some(slot) = self.displaced.find(key) {
            self.displaced.remove(slot);
        }
    }

    pub(super) fn forget_displaced(&mut self) {
        self.displaced.clear();
        (self.has_overflowed, self.excused, self.suspended) = (false, KeyRange::EMPTY, KeyRange::EMPTY);
    }
}
