//! The commit: stage instances, put them in force with one swap, and wake whoever would sleep too long.

use rtrv_core::Instant;
use rtrv_core::internal::{InstanceMut, InstanceRef, NEVER};

use super::instance::{SIDES, Side, Version};
use super::link::Link;
use super::region::{Region, Word};
use crate::sync::{Acquire, Relaxed, Release, SeqCst, fence};

/// Its fields, and those of what holds it, are in the order that keeps an event to the first two cache lines.
#[repr(C)]
pub(super) struct Committer<L> {
    /// The last generation that has been committed.
    generation: u64,
    /// When the owner's timer rings, or zero.
    timer: u64,
    /// The earliest alarm that has been staged since the sides were last woken.
    earliest: u64,
    /// Whether a keyed instance has been staged that needs a mark.
    has_pending: bool,
    pub link: L,
    pub region: Region,
    /// The region's floor, as of the last interruption.
    pub floor: u64,
    /// For each side, the round of its last kick.
    kicked_in: [Option<u64>; 2],
}

impl<L: Link> Committer<L> {
    pub(super) fn new(region: Region, link: L) -> Self {
        for side in SIDES.into_iter().filter(|&side| link.wants_kicks(side)) {
            region.store(Word::WakeAt, side, NEVER, Relaxed);
        }
        Self {
            region,
            link,
            generation: 0,
            floor: 0,
            timer: 0,
            earliest: NEVER,
            has_pending: false,
            kicked_in: [None; 2],
        }
    }

    /// The generation that the next commit makes.
    #[inline(always)]
    pub(super) fn next_generation(&self) -> u64 {
        self.generation + 1
    }

    /// Has the next commit put `instance` in force. Returns the version that it would replace.
    ///
    /// The alarm side keeps a bound on each keyed instance, which holds if the alarm is only put off. That is not
    /// so once the instance has had a report, and then it must be `announced`.
    #[inline(always)]
    pub(super) fn stage(
        &mut self,
        slot: usize,
        instance: InstanceRef<'_, '_>,
        announced: bool,
    ) -> Option<Version> {
        let place = self.region.places.get(instance.monitor())?;
        let shared = self.region.instance(place, slot, instance.words().len())?;
        let alarm = instance.quiet_until().saturating_add(self.region.grace);
        let replaced = shared.newest();
        shared.stage(replaced, self.generation + 1, alarm, instance.words());
        self.earliest = self.earliest.min(alarm);
        if place.is_keyed() && (announced || alarm < shared.alarm(replaced)) {
            self.region.set_pending(place, Some(slot));
            self.has_pending = true;
        }
        Some(replaced)
    }

    /// Puts in force all that is staged, which is of `monitors`. It fails if an alarm side has interrupted.
    #[inline(always)]
    pub(super) fn commit(&mut self, monitors: impl Iterator<Item = usize>) -> bool {
        if !self.region.commit(self.generation) {
            self.floor = self.region.acknowledge(self.generation);
            return false;
        }
        self.generation += 1;
        if self.has_pending {
            self.mark(monitors);
        }
        true
    }

    #[inline(always)]
    fn mark(&mut self, monitors: impl Iterator<Item = usize>) {
        self.has_pending = false;
        for monitor in monitors {
            if let Some(place) = self.region.places.get(monitor) {
                self.region.mark_pending(place);
            }
        }
    }

    /// Withdraws an instance if it is staged, and puts back the words in force.
    pub(super) fn restore(&self, slot: usize, mut instance: InstanceMut<'_, '_>) -> Option<()> {
        let shared = self.region.locate(instance.monitor(), slot)?;
        shared.read(shared.unstage(self.generation), instance.words_mut());
        self.region.set_pending(self.region.places.get(instance.monitor())?, None);
        Some(())
    }

    /// The alarm in force of a monitor without keys.
    pub(super) fn alarm(&self, monitor: usize) -> u64 {
        self.region.locate(monitor, 0).map_or(NEVER, |shared| shared.alarm(shared.newest()))
    }

    /// Says when the oldest held event must be judged. Call [`wake`](Self::wake) next.
    pub(super) fn hold_until(&mut self, alarm: u64) {
        if alarm != self.region.held_until() {
            self.region.store(Word::Held, Side::Runtime, !alarm, Relaxed);
            // WAKE: pairs with `Scanner::round`.
            fence(SeqCst);
            self.earliest = self.earliest.min(alarm);
        }
    }

    /// Kicks each side that may sleep past an alarm that has been committed by a step at `now`.
    #[inline(always)]
    pub(super) fn wake(&mut self, now: Instant) {
        let alarm = std::mem::replace(&mut self.earliest, NEVER);
        self.wake_for(alarm, now);
    }

    #[inline(always)]
    pub(super) fn wake_for(&mut self, alarm: u64, now: Instant) {
        if alarm < self.region.load(Word::WakeAt, Side::Runtime, Relaxed).max(self.timer) {
            self.kick(Side::Runtime, alarm, now);
        }
        if alarm < self.region.load(Word::WakeAt, Side::Supervisor, Relaxed) {
            self.kick(Side::Supervisor, alarm, now);
        }
    }

    /// One kick in a round is enough, since the next round scans everything.
    #[cold]
    fn kick(&mut self, side: Side, alarm: u64, now: Instant) {
        let lead = alarm.saturating_sub(now.as_nanos()).max(1);
        // ROUND, acquire.
        let round = Some(self.region.load(Word::Round, side, Acquire));
        if self.kicked_in.get_mut(side as usize).is_some_and(|last| std::mem::replace(last, round) != round) {
            self.region.store(Word::Lead, side, lead, Relaxed);
            self.link.kick(side);
        }
    }

    /// Sets the owner's timer to `instant`, which must not be after any alarm. The runtime's side then leaves
    /// these monitors to that timer.
    pub(super) fn set_timer(&mut self, instant: u64) {
        if instant == self.timer {
            return;
        }
        // A scan must not rely on the old instant once the timer may have rung for the new one.
        self.region.store(Word::Timer, Side::Runtime, 0, Relaxed);
        let had_timer = self.timer != 0;
        self.timer = if self.link.set_timer(instant) { instant.max(1) } else { 0 };
        // TIMER, release.
        self.region.store(Word::Timer, Side::Runtime, self.timer, Release);
        if had_timer && self.timer == 0 {
            self.link.kick(Side::Runtime);
        }
    }

    /// Leaves all alarms to the owner's timer from the start. It is for a region that nobody scans yet.
    pub(super) fn begin_with_timer(&mut self) {
        self.set_timer(NEVER);
        if self.timer != 0 {
            self.region.store(Word::WakeAt, Side::Runtime, 0, Relaxed);
        }
    }
}
