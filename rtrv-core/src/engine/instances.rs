//! All instances of one monitor, and its verdict.

use alloc::boxed::Box;
use core::cell::Cell;

use super::change::{Change, KeyRange};
use super::host::{Event, Host, Stage};
use super::keys::Allocate;
use super::places::Places;
use super::store::Store;
use crate::instance::{Input, InstanceMut, InstanceRef, NativeStep, Outcome, Recovery, Verdict};
use crate::step::{NEVER, Program};
use crate::table::MonitorTable;
use crate::table::format::Route;
use crate::time::Instant;
use crate::values::{Data, NO_DATA, Payload};

/// One monitor's instances: one for each key, or a single one.
pub struct Instances<'t> {
    program: Program<'t>,
    pub(super) native: Option<NativeStep>,
    words: Box<[u64]>,
    /// Whether it has neither keys nor values.
    is_plain: bool,
    places: Option<Box<Places>>,
    store: Option<Box<Store>>,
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
            words: allocate(program.slots().saturating_mul(program.words())),
            is_plain: !program.keyed && program.value_words() == 0,
            store: (program.value_words() > 0).then(|| Box::new(Store::new(&program, allocate))),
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
        // Beyond an opaque timeout nothing is known yet.
        let of = |instance: InstanceRef<'_, 't>| {
            if self.program.is_opaque() { instance.due() } else { instance.deadline() }
        };
        key.map_or_else(|| self.iter().map(of).min(), |key| self.get(key).map(of)).unwrap_or(NEVER)
    }

    /// The values that new keys begin with.
    pub(super) fn inherited(&self) -> &[u64] {
        self.store.as_ref().map_or(&[], |store| &store.inherited)
    }

    /// The samples of a monitor without keys.
    #[inline(always)]
    pub(super) fn samples(&mut self) -> &[Cell<u64>] {
        self.store.as_mut().map_or(&[], |store| store.data(0, &Payload::NONE).0.samples)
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
        (event, payload): (Event, &Payload),
        now: Instant,
        stage: &mut impl Stage<'t>,
    ) -> Option<Outcome> {
        if !self.is_plain {
            return match self.store {
                None => self.accept_keyed(route, event, now, stage),
                Some(_) => self.accept_values(event, payload, now, stage),
            };
        }
        let mut instance = self.program.instance(&mut *self.words);
        stage.before(0, instance.as_ref()).then_some(())?;
        let outcome =
            instance.accept(self.native.as_ref(), (event.number(), route), None, now, stage.measure())?;
        stage.after(0, instance.as_ref(), (Input::Event(event.number()), &NO_DATA), outcome);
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
        let (slot, key) = places.take_for(event)?;
        stage.fetch(slot, &self.program);
        core::hint::black_box(places.due.get(slot));
        self.has_had_key = true;
        let mut instance = instance_at(&self.program, &mut self.words, slot);
        let outcome = match stage.before(slot, instance.as_ref()) {
            true => instance.accept(
                self.native.as_ref(),
                (event.number(), route),
                Some(key),
                now,
                stage.measure(),
            ),
            false => None,
        };
        places.update(slot, instance.as_ref());
        stage.after(slot, instance.as_ref(), (Input::Keyed(event.number(), key), &NO_DATA), outcome?);
        outcome
    }

    #[inline(never)]
    fn accept_values(
        &mut self,
        event: Event,
        payload: &Payload,
        now: Instant,
        stage: &mut impl Stage<'t>,
    ) -> Option<Outcome> {
        let (is_whole, mut slot, mut input) =
            (self.has_values(event, payload), 0, Input::Event(event.number()));
        if let Some(places) = &mut self.places {
            let key;
            (slot, key) = places.take_for(event)?;
            (input, self.has_had_key) = (Input::Keyed(event.number(), key), true);
        }
        let (data, backup) = self.store.as_mut()?.data(slot, payload);
        let mut instance = instance_at(&self.program, &mut self.words, slot);
        let outcome = match is_whole && stage.before(slot, instance.as_ref()) {
            true => {
                instance.accept_values(self.native.as_ref(), (input, &data), now, backup, stage.measure())
            }
            false => None,
        };
        self.places.iter_mut().for_each(|places| places.update(slot, instance.as_ref()));
        stage.after(slot, instance.as_ref(), (input, &data), outcome?);
        outcome
    }

    /// Whether the event has come with the values that this monitor reads of it.
    #[inline(always)]
    fn has_values(&self, event: Event, payload: &Payload) -> bool {
        payload.present.is_some() || self.program.code_of(event.number())[0] == 0
    }

    /// The slot that the last quick step worked on.
    pub(super) fn last_slot(&self) -> Option<usize> {
        self.places.as_ref().map_or(Some(0), |places| places.last)
    }

    /// Has `restore` put back what the instance in `slot` was before a quick step.
    pub(super) fn rewind(&mut self, slot: usize, restore: impl FnOnce(InstanceMut<'_, 't>)) {
        restore(instance_at(&self.program, &mut self.words, slot));
        let instance = instance_at(&self.program, &mut self.words, slot);
        if let Some(store) = &mut self.store {
            let (data, _) = store.data(slot, &Payload::NONE);
            self.program.rings().for_each(|ring| ring.restore(instance.values(), data.samples));
        }
        if let (Some(places), Some(key)) = (&mut self.places, instance.key()) {
            if !instance.is_stopped() && places.keys.find(key).is_none() {
                places.keys.reinsert(slot, key);
            }
            places.update(slot, instance.as_ref());
        }
    }

    /// The general step, for an event that the monitor sees. Unless it `counts`, it only sets values.
    pub(super) fn judge(
        &mut self,
        (event, payload): (Event, &Payload),
        counts: bool,
        now: &mut Instant,
        host: &mut impl Host<'t>,
    ) -> Outcome {
        let (number, key) = (event.number(), event.key());
        let sets_values = self.program.code_of(number)[0] != 0;
        if !counts && !sets_values {
            return Outcome::Ignored;
        }
        if !self.has_values(event, payload) {
            self.qualify(Verdict::Incomplete);
            return Outcome::Mistyped;
        }
        let (Some(places), Some(key)) = (&mut self.places, key) else {
            return self.judge_without_key((number, payload), counts, now, host);
        };
        self.has_had_key |= counts;
        let input = match counts {
            false => Input::Hold(number, key),
            true if host.starts_keys() => Input::Keyed(number, key),
            true => Input::Event(number),
        };
        if let Some(slot) = places.keys.find(key) {
            return self.apply_with(slot, (input, payload), now, host);
        }
        let data =
            self.store.as_mut().map_or(NO_DATA, |store| Data { samples: &[], ..store.data(0, payload).0 });
        let is_skipped = counts
            && (!host.starts_keys()
                || places.continues_lost_round(&self.program, (number, &data), key, *now));
        if is_skipped {
            host.skipped(self.program.table);
            if !sets_values || host.starts_keys() {
                return Outcome::Skipped;
            }
        }
        let Some(slot) = self.admit(key, now, host) else {
            host.over_capacity(self.program.table, number, key, *now);
            self.displace(key, host.recovery());
            return Outcome::Violation;
        };
        self.apply_with(slot, (if is_skipped { Input::Hold(number, key) } else { input }, payload), now, host)
    }

    /// Gives an event to the only instance, or else to all, and to the values that new keys begin with.
    fn judge_without_key(
        &mut self,
        (event, payload): (u16, &Payload),
        counts: bool,
        now: &mut Instant,
        host: &mut impl Host<'t>,
    ) -> Outcome {
        let input = if counts { Input::Event(event) } else { Input::Set(event) };
        if self.places.is_none() {
            return self.apply_with(0, (input, payload), now, host);
        }
        self.has_had_no_key |= counts;
        let outcome = self.broadcast_with((input, payload), now, host);
        if self.program.code_of(event)[0] == 0 {
            return outcome;
        }
        let is_unchecked = counts && outcome == Outcome::Ignored && self.least_verdict != Verdict::Violated;
        let (input, slot) =
            (if is_unchecked { Input::Check(event) } else { Input::Set(event) }, self.program.slots() - 1);
        let checked = self.apply_with(slot, (input, payload), now, host);
        if let Some(store) = &mut self.store {
            store.inherited.copy_from_slice(instance_at(&self.program, &mut self.words, slot).values());
        }
        outcome.max(checked)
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
            self.apply(slot, self.ending(), now, host);
        }
    }

    /// What ends a key for good.
    fn ending(&self) -> Input {
        if self.store.is_some() { Input::Forget } else { Input::Stop }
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

    pub(super) fn change(&mut self, change: Change, now: &mut Instant, host: &mut impl Host<'t>) {
        self.tick(now, host);
        let is_broken = self.at(0).is_broken();
        match (change, &mut self.places) {
            (Change::Start, _) => self.start(Input::Start, now, host),
            (Change::Suspend(keys), places) => {
                places.iter_mut().for_each(|places| places.excuse(keys, true));
                self.qualify(Verdict::Incomplete);
                for slot in 0..self.touched() {
                    let instance = self.at(slot);
                    if instance.is_watching() && instance.key().is_none_or(|key| keys.contains(key)) {
                        self.apply(slot, Input::Stop, now, host);
                    }
                }
            }
            (Change::Rejoin(keys), Some(places)) => places.excuse(keys, false),
            (Change::Rejoin(_), None) if is_broken => {}
            (Change::Rejoin(_), None) => _ = self.apply(0, Input::Resync, now, host),
            (Change::Settle, places) => places.iter_mut().for_each(|places| places.excused = KeyRange::EMPTY),
        }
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
            self.apply(slot, self.ending(), now, host);
        }
    }

    /// Gives `input` to every instance.
    pub(super) fn broadcast(&mut self, input: Input, now: &mut Instant, host: &mut impl Host<'t>) -> Outcome {
        self.broadcast_with((input, &Payload::NONE), now, host)
    }

    fn broadcast_with(
        &mut self,
        input: (Input, &Payload),
        now: &mut Instant,
        host: &mut impl Host<'t>,
    ) -> Outcome {
        let mut outcome = Outcome::Ignored;
        for slot in 0..self.touched() {
            if !self.at(slot).is_stopped() {
                outcome = outcome.max(self.apply_with(slot, input, now, host));
            }
        }
        outcome
    }

    fn apply(&mut self, slot: usize, input: Input, now: &mut Instant, host: &mut impl Host<'t>) -> Outcome {
        self.apply_with(slot, (input, &Payload::NONE), now, host)
    }

    fn apply_with(
        &mut self,
        slot: usize,
        (input, payload): (Input, &Payload),
        now: &mut Instant,
        host: &mut impl Host<'t>,
    ) -> Outcome {
        let data = self.store.as_mut().map_or(NO_DATA, |store| store.data(slot, payload).0);
        let outcome =
            host.apply(slot, instance_at(&self.program, &mut self.words, slot), (input, &data), now);
        match outcome {
            Outcome::Violation if host.recovery() == Recovery::Latch => self.qualify(Verdict::Violated),
            Outcome::Stale => self.qualify(Verdict::Incomplete),
            _ => {}
        }
        if let Some(places) = self.places.as_mut().filter(|places| slot < places.keys.touched()) {
            places.update(slot, instance_at(&self.program, &mut self.words, slot).as_ref());
        }
        outcome
    }
}
