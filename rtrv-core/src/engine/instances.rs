//! All instances of one monitor, and its verdict.

use alloc::boxed::Box;

use super::host::{Event, Host, Stage};
use super::keys::Allocate;
use super::places::Places;
use crate::instance::{Input, InstanceMut, InstanceRef, NativeStep, Outcome, Recovery, Verdict};
use crate::step::{NEVER, Program};
use crate::table::MonitorTable;
use crate::table::format::Route;
use crate::time::Instant;

/// One monitor's instances: one for each key, or a single one.
pub struct Instances<'t> {
    program: Program<'t>,
    pub(super) native: Option<NativeStep>,
    words: Box<[u64]>,
    places: Option<Box<Places>>,
    /// The verdict is at least this, whatever becomes of the instances.
    least_verdict: Verdict,
    /// In a keyed monitor: whether an event of this run has had a key, and whether one has had none.
    has_had_key: bool,
    has_had_no_key: bool,
}

#[inline(always)]
fn instance_at<'a, 't>(program: &'a Program<'t>, words: &'a mut [u64], slot: usize) -> InstanceMut<'a, 't> {
    let size = program.words();
    program.instance(words.get_mut(slot * size..(slot + 1) * size).unwrap_or_default())
}

impl<'t> Instances<'t> {
    pub(super) fn new(table: MonitorTable<'t>, allocate: Allocate) -> Self {
        let program = table.program();
        let slots = table.capacity().map_or(1, |capacity| capacity as usize);
        Self {
            program,
            native: None,
            words: allocate(slots.saturating_mul(program.words())),
            places: program.keyed.then(|| Box::new(Places::new(&program, slots, allocate))),
            least_verdict: Verdict::Unwatched,
            has_had_key: false,
            has_had_no_key: false,
        }
    }

    /// What they run.
    #[inline(always)]
    pub fn program(&self) -> &Program<'t> {
        &self.program
    }

    /// The slots that have ever been used.
    fn touched(&self) -> usize {
        self.places.as_ref().map_or(1, |places| places.keys.touched())
    }

    pub(super) fn keys_in_use(&self) -> usize {
        self.places.as_ref().map_or(0, |places| places.keys.in_use())
    }

    fn at(&self, slot: usize) -> InstanceRef<'_, 't> {
        let size = self.program.words();
        self.program.instance(self.words.get(slot * size..(slot + 1) * size).unwrap_or_default())
    }

    /// Those that have been started and not released.
    pub fn iter(&self) -> impl Iterator<Item = InstanceRef<'_, 't>> {
        (0..self.touched()).map(|slot| self.at(slot)).filter(|instance| !instance.is_stopped())
    }

    /// The instance of `key`, or the only one if the monitor has no keys.
    pub fn get(&self, key: u64) -> Option<InstanceRef<'_, 't>> {
        self.places.as_ref().map_or(Some(0), |places| places.keys.find(key)).map(|slot| self.at(slot))
    }

    /// The first instant at which silence is a violation: for the instance of `key`, or for any.
    pub fn deadline(&self, key: Option<u64>) -> u64 {
        let all = || self.iter().map(|instance| instance.deadline()).min();
        key.map_or_else(all, |key| self.get(key).map(|instance| instance.deadline())).unwrap_or(NEVER)
    }

    /// Whether it has a generated step and no keys.
    pub fn is_native_and_unkeyed(&self) -> bool {
        self.native.is_some() && self.places.is_none()
    }

    /// Where the monitor stands as of its last step.
    pub fn verdict(&self) -> Verdict {
        let keyless = if self.has_had_no_key && !self.has_had_key { Verdict::Unwatched } else { Verdict::Ok };
        self.iter().map(|instance| instance.verdict()).fold(self.least_verdict.max(keyless), Verdict::max)
    }

    /// Keeps the verdict at `verdict` or worse until the next start or reset.
    pub(super) fn qualify(&mut self, verdict: Verdict) {
        self.least_verdict = self.least_verdict.max(verdict);
    }

    /// Silence changes nothing before this instant.
    #[inline(always)]
    pub fn due(&self) -> u64 {
        self.places.as_ref().map_or_else(|| self.at(0).due(), |places| places.due.earliest())
    }

    /// Silence leads to no report before this instant.
    pub(super) fn quiet_until(&mut self) -> u64 {
        while let Some(slot) = self.places.as_ref().map(|places| places.due.first()) {
            let due = self.at(slot).due();
            match &mut self.places {
                Some(places) if places.due.earliest() < due => places.due.set(slot, due),
                _ => return self.due(),
            }
        }
        self.at(0).quiet_until()
    }

    /// The quick step, for an event that the monitor sees.
    #[inline(always)]
    pub(super) fn accept(
        &mut self,
        route: Route,
        event: Event,
        now: Instant,
        stage: &mut impl Stage<'t>,
    ) -> Option<Outcome> {
        if self.places.is_some() {
            return self.accept_keyed(route, event, now, stage);
        }
        let mut instance = self.program.instance(&mut *self.words);
        stage.before(0, instance.as_ref()).then_some(())?;
        let outcome = instance.accept(self.native.as_ref(), (event.number(), route), None, now)?;
        stage.after(0, instance.as_ref(), Input::Event(event.number()), outcome);
        Some(outcome)
    }

    #[inline(never)]
    fn accept_keyed(
        &mut self,
        route: Route,
        event: Event,
        now: Instant,
        stage: &mut impl Stage<'t>,
    ) -> Option<Outcome> {
        let places = self.places.as_mut()?;
        places.last = None;
        let key = event.key()?;
        let slot = match places.keys.find(key) {
            None if places.may_be_displaced(key) => return None,
            known => known.or_else(|| places.keys.insert(key))?,
        };
        stage.fetch(slot, &self.program);
        core::hint::black_box(places.due.get(slot));
        (places.last, self.has_had_key) = (Some(slot), true);
        let mut instance = instance_at(&self.program, &mut self.words, slot);
        let outcome = match stage.before(slot, instance.as_ref()) {
            true => instance.accept(self.native.as_ref(), (event.number(), route), Some(key), now),
            false => None,
        };
        places.update(slot, instance.as_ref());
        stage.after(slot, instance.as_ref(), Input::Keyed(event.number(), key), outcome?);
        outcome
    }

    /// The slot that the last quick step worked on.
    pub(super) fn last_slot(&self) -> Option<usize> {
        self.places.as_ref().map_or(Some(0), |places| places.last)
    }

    /// Has `restore` put back what the instance in `slot` was before a quick step.
    pub(super) fn rewind(&mut self, slot: usize, restore: impl FnOnce(InstanceMut<'_, 't>)) {
        restore(instance_at(&self.program, &mut self.words, slot));
        let instance = instance_at(&self.program, &mut self.words, slot);
        if let (Some(places), Some(key)) = (&mut self.places, instance.key()) {
            if !instance.is_stopped() && places.keys.find(key).is_none() {
                places.keys.reinsert(slot, key);
            }
            places.update(slot, instance.as_ref());
        }
    }

    /// The general step, for an event that the monitor sees.
    pub(super) fn judge(&mut self, event: Event, now: &mut Instant, host: &mut impl Host<'t>) -> Outcome {
        let (number, key) = (event.number(), event.key());
        let (Some(places), Some(key)) = (&mut self.places, key) else {
            self.has_had_no_key = self.places.is_some();
            return self.broadcast(Input::Event(number), now, host);
        };
        self.has_had_key = true;
        let input = if host.starts_keys() { Input::Keyed(number, key) } else { Input::Event(number) };
        if let Some(slot) = places.keys.find(key) {
            return self.apply(slot, input, now, host);
        }
        if !host.starts_keys() || places.continues_lost_round(&self.program, number, key, *now) {
            host.skipped(self.program.table);
            return Outcome::Skipped;
        }
        let Some(slot) = self.admit(key, now, host) else {
            host.over_capacity(self.program.table, number, key, *now);
            self.displace(key, host.recovery());
            return Outcome::Violation;
        };
        self.apply(slot, input, now, host)
    }

    /// Finds a place for a new key: a free one, one that silence has freed, that of an instance which is as
    /// good as fresh, or that of the oldest violation.
    fn admit(&mut self, key: u64, now: &mut Instant, host: &mut impl Host<'t>) -> Option<usize> {
        loop {
            let places = self.places.as_mut()?;
            if let Some(slot) = places.keys.insert(key) {
                places.readmit(key);
                return Some(slot);
            }
            if self.tick_first(now, host) {
                continue;
            }
            let slot = self.idle_slot(*now).or_else(|| self.oldest_spent())?;
            if self.at(slot).is_spent() {
                self.displace(self.at(slot).key()?, host.recovery());
            }
            self.apply(slot, Input::Stop, now, host);
        }
    }

    fn idle_slot(&mut self, now: Instant) -> Option<usize> {
        loop {
            let idle =
                self.places.as_ref()?.idle.as_ref().filter(|idle| idle.earliest() <= now.as_nanos())?;
            let slot = idle.first();
            let from = self.at(slot).idle_from();
            if from <= now.as_nanos() {
                return Some(slot);
            }
            self.places.as_mut()?.idle.as_mut()?.set(slot, from);
        }
    }

    fn oldest_spent(&self) -> Option<usize> {
        let spent = Some(&self.places.as_ref()?.spent).filter(|spent| spent.earliest() != NEVER)?;
        // Ties go by key: which slot a key has depends on when silent releases were noticed.
        spent.tied().min_by_key(|&slot| self.at(slot).key())
    }

    /// A key goes unwatched for want of room.
    fn displace(&mut self, key: u64, recovery: Recovery) {
        self.qualify(if recovery == Recovery::Latch { Verdict::Violated } else { Verdict::Incomplete });
        if let Some(places) = &mut self.places {
            places.displace(key);
        }
    }

    /// Brings the instance that may be due first up to date. Returns whether there was one.
    fn tick_first(&mut self, now: &mut Instant, host: &mut impl Host<'t>) -> bool {
        let Some(places) = self.places.as_ref().filter(|places| places.due.earliest() <= now.as_nanos())
        else {
            return false;
        };
        let slot = places.due.first();
        if self.at(slot).due() <= now.as_nanos() {
            self.apply(slot, Input::Tick, now, host);
        }
        let due = self.at(slot).due().max(now.as_nanos().saturating_add(1));
        if let Some(places) = &mut self.places {
            places.due.set(slot, due);
        }
        true
    }

    /// Takes the timeouts and reports the deadlines that are due.
    pub(super) fn tick(&mut self, now: &mut Instant, host: &mut impl Host<'t>) {
        if self.places.is_none() && self.due() <= now.as_nanos() {
            self.apply(0, Input::Tick, now, host);
        }
        while self.tick_first(now, host) {}
    }

    /// Begins afresh. A keyed monitor has no instance until its first key.
    pub(super) fn start(&mut self, input: Input, now: &mut Instant, host: &mut impl Host<'t>) {
        match self.places {
            None => self.apply(0, input, now, host),
            Some(_) => self.broadcast(Input::Stop, now, host),
        };
        self.forget(Verdict::Ok);
    }

    /// Forgets the last run.
    pub(super) fn forget(&mut self, verdict: Verdict) {
        (self.least_verdict, self.has_had_key, self.has_had_no_key) = (verdict, false, false);
        if let Some(places) = &mut self.places {
            places.forget_displaced();
        }
    }

    /// Ends every instance, and keeps the verdict of the run.
    pub(super) fn stop(&mut self, now: &mut Instant, host: &mut impl Host<'t>) {
        self.tick(now, host);
        self.qualify(self.verdict());
        if self.broadcast(Input::Stop, now, host) == Outcome::Violation {
            self.qualify(Verdict::Violated);
        }
    }

    /// Ends the instance of `key`, if there is one.
    pub(super) fn release(&mut self, key: u64, now: &mut Instant, host: &mut impl Host<'t>) {
        if let Some(slot) = self.places.as_ref().and_then(|places| places.keys.find(key)) {
            self.apply(slot, Input::Stop, now, host);
        }
    }

    /// Gives `input` to every instance.
    pub(super) fn broadcast(&mut self, input: Input, now: &mut Instant, host: &mut impl Host<'t>) -> Outcome {
        let mut outcome = Outcome::Ignored;
        for slot in 0..self.touched() {
            if !self.at(slot).is_stopped() {
                outcome = outcome.max(self.apply(slot, input, now, host));
            }
        }
        outcome
    }

    fn apply(&mut self, slot: usize, input: Input, now: &mut Instant, host: &mut impl Host<'t>) -> Outcome {
        let outcome = host.apply(slot, instance_at(&self.program, &mut self.words, slot), input, now);
        match outcome {
            Outcome::Violation if host.recovery() == Recovery::Latch => self.qualify(Verdict::Violated),
            Outcome::Stale => self.qualify(Verdict::Incomplete),
            _ => {}
        }
        if let Some(places) = &mut self.places {
            places.update(slot, instance_at(&self.program, &mut self.words, slot).as_ref());
        }
        outcome
    }
}
