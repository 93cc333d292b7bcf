//! Finds the event that a missed deadline was waiting for, however many others come first.
//!
//! A copy of the instance stays at the last instant before its deadline. The first event that would have put that
//! deadline off is the one.

use std::collections::{BTreeMap, VecDeque};

use rtrv_core::internal::{Data, Input, InstanceRef, Program};
use rtrv_core::{Duration, Instant, Outcome, Recovery, Violation};

use crate::finding::Sequel;

/// So many misses wait at most: in all, and of one instance.
const MOST: usize = 10_000;
const MOST_OF_ONE: usize = 16;

struct Miss<'t> {
    violation: Violation<'t>,
    words: Vec<u64>,
}

/// A miss that waits no longer.
pub(super) type Settled<'t> = (Violation<'t>, Sequel);

#[derive(Default)]
pub(super) struct Awaited<'t> {
    /// By monitor and key, oldest first.
    misses: BTreeMap<(usize, Option<u64>), VecDeque<Miss<'t>>>,
    count: usize,
}

fn last_in_time(violation: &Violation<'_>) -> Instant {
    violation.time() - Duration::from_nanos(1)
}

fn unanswered(Miss { violation, .. }: Miss<'_>, now: Instant) -> Settled<'_> {
    (violation, Sequel::Unanswered(now.since(last_in_time(&violation))))
}

impl<'t> Awaited<'t> {
    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// `words` are the instance's at some time before its miss. Returns another miss if that had to make room.
    pub(super) fn add(
        &mut self,
        violation: Violation<'t>,
        program: &Program<'t>,
        mut words: Vec<u64>,
        now: Instant,
    ) -> Option<Settled<'t>> {
        let mut copy = program.instance(&mut words);
        if copy.since() <= last_in_time(&violation).as_nanos() {
            copy.apply(Input::Tick, last_in_time(&violation), Recovery::Latch, &mut ());
        }
        let place = (violation.monitor_index(), violation.key());
        let own = self.misses.entry(place).or_default();
        own.push_back(Miss { violation, words });
        self.count += 1;
        let crowded = match own.len() > MOST_OF_ONE {
            true => place,
            false => *self.misses.keys().next().filter(|_| self.count > MOST)?,
        };
        let own = self.misses.get_mut(&crowded)?;
        let oldest = own.pop_front()?;
        self.count -= 1;
        own.is_empty().then(|| self.misses.remove(&crowded));
        Some(unanswered(oldest, now))
    }

    /// An instance has had an event. Returns the misses that were waiting for that.
    #[inline(never)]
    pub(super) fn offer(
        &mut self,
        instance: InstanceRef<'_, 't>,
        (event, data): (u16, &Data<'_>),
        now: Instant,
    ) -> Vec<Settled<'t>> {
        let (place, mut settled) = ((instance.monitor(), instance.key()), Vec::new());
        let Some(own) = self.misses.get_mut(&place) else { return settled };
        let data = Data { samples: &[], ..*data };
        own.retain_mut(|Miss { violation, words }| {
            let mut copy = instance.program().instance(words.clone());
            let at = last_in_time(violation).max(Instant::from_nanos(copy.since()));
            if copy.apply_with(Input::Event(event), &data, at, Recovery::Latch, &mut ()) != Outcome::Accepted
            {
                return true;
            }
            words.copy_from_slice(copy.words());
            copy.apply(Input::Tick, violation.time(), Recovery::Latch, &mut ());
            settled
                .extend((!copy.is_broken()).then(|| (violation.answered_by(event, now), Sequel::Answered)));
            copy.is_broken()
        });
        self.count -= settled.len();
        own.is_empty().then(|| self.misses.remove(&place));
        settled
    }

    /// The run has ended at `now`.
    pub(super) fn end(&mut self, now: Instant) -> Vec<Settled<'t>> {
        std::mem::take(self).misses.into_values().flatten().map(|miss| unanswered(miss, now)).collect()
    }
}
