//! One monitor with all its instances: which key has which, and when a place is free again.

use core::ops::DerefMut;

use crate::agenda::Agenda;
use crate::instance::{Input, Outcome, Verdict};
use crate::keys::Keys;
use crate::step::{NEVER, Program, off_the_fast_path};
use crate::table::MonitorTable;
use crate::time::Instant;

/// Steps instances for a [`Machine`]: directly when offline, and through the alarm protocol when live.
pub trait Host<'t> {
    /// A call begins, and a live host reads its clock. Work done before this overlaps with that read.
    fn begin(&mut self) {}
    /// The instant of the call in progress. A live host moves it on when an alarm overtakes the call.
    fn now(&self) -> Instant;
    /// Runs [`Program::apply`] on the instance in `slot`.
    fn apply(&mut self, program: &Program<'t>, slot: usize, words: &mut [u64], input: Input) -> Outcome;
    /// There is no room for `key`.
    fn over_capacity(&mut self, program: &Program<'t>, event: u16, key: u64);
}

struct Keyed<B> {
    keys: Keys<B>,
    /// No later than each instance is due. Most events only put that off, and then leave this alone.
    due: Agenda<B>,
    /// When each instance that may be evicted had its violation.
    spent: Agenda<B>,
}

/// A monitor's instances, in storage of type `B` that the caller provides.
pub struct Machine<'t, B> {
    program: Program<'t>,
    instances: B,
    keyed: Option<Keyed<B>>,
}

impl<'t, B: DerefMut<Target = [u64]>> Machine<'t, B> {
    /// A stopped monitor. `allocate` returns that many zeroed words.
    pub fn new(table: MonitorTable<'t>, mut allocate: impl FnMut(usize) -> B) -> Self {
        let program = table.program();
        let slots = table.capacity().map_or(1, |capacity| capacity as usize);
        let keyed = program.keyed.then(|| Keyed {
            keys: Keys::new(slots, &mut allocate),
            due: Agenda::new(slots, &mut allocate),
            spent: Agenda::new(slots, &mut allocate),
        });
        Self { program, instances: allocate(slots.saturating_mul(program.words())), keyed }
    }

    /// What it runs.
    #[inline(always)]
    pub fn program(&self) -> &Program<'t> {
        &self.program
    }

    #[inline(always)]
    pub(crate) fn only_instance(&mut self) -> (&Program<'t>, &mut [u64]) {
        (&self.program, &mut self.instances)
    }

    /// The slots that have ever been used.
    fn touched(&self) -> usize {
        self.keyed.as_ref().map_or(1, |keyed| keyed.keys.touched())
    }

    pub(crate) fn keys_in_use(&self) -> usize {
        self.keyed.as_ref().map_or(0, |keyed| keyed.keys.in_use())
    }

    fn words(&self, slot: usize) -> &[u64] {
        let size = self.program.words();
        self.instances.get(slot * size..(slot + 1) * size).unwrap_or_default()
    }

    /// The instances that have been started and not released.
    pub fn instances(&self) -> impl Iterator<Item = &[u64]> {
        (0..self.touched()).map(|slot| self.words(slot)).filter(|words| !self.program.is_stopped(words))
    }

    /// The instance of `key`, or the only one if the monitor has no keys.
    pub fn instance(&self, key: u64) -> Option<&[u64]> {
        self.keyed.as_ref().map_or(Some(0), |keyed| keyed.keys.find(key)).map(|slot| self.words(slot))
    }

    /// Where it stands as of its last step.
    pub fn verdict(&self) -> Verdict {
        self.instances().map(|words| self.program.verdict(words)).max().unwrap_or(Verdict::Ok)
    }

    /// Silence changes nothing before this instant.
    #[inline(always)]
    pub fn due(&self) -> u64 {
        self.keyed.as_ref().map_or_else(|| self.program.due(&self.instances), |keyed| keyed.due.earliest())
    }

    /// Handles an event that the monitor sees.
    #[inline(always)]
    pub(crate) fn event(&mut self, event: u16, key: Option<u64>, host: &mut impl Host<'t>) -> Outcome {
        if self.keyed.is_none() {
            return host.apply(&self.program, 0, &mut self.instances, Input::Event(event));
        }
        off_the_fast_path();
        self.keyed_event(event, key, host)
    }

    #[inline(never)]
    fn keyed_event(&mut self, event: u16, key: Option<u64>, host: &mut impl Host<'t>) -> Outcome {
        let Some(key) = key else { return self.broadcast(Input::Event(event), host) };
        let known = self.keyed.as_ref().and_then(|keyed| keyed.keys.find(key));
        match known.or_else(|| self.admit(key, host)) {
            Some(slot) => self.apply_inline(slot, Input::Keyed(event, key), host),
            None => {
                host.over_capacity(&self.program, event, key);
                Outcome::Violation
            }
        }
    }

    /// Finds a place for a new key: a free one, one that silence has freed, or the oldest that has violated.
    #[inline(never)]
    fn admit(&mut self, key: u64, host: &mut impl Host<'t>) -> Option<usize> {
        loop {
            let keyed = self.keyed.as_mut()?;
            if let Some(slot) = keyed.keys.insert(key) {
                return Some(slot);
            }
            if !self.tick_first(host) {
                let spent = &self.keyed.as_ref()?.spent;
                // Ties go by key: which slot a key has depends on when silent releases were noticed.
                let tied = (spent.earliest() != NEVER).then(|| spent.tied())?;
                let oldest = tied.min_by_key(|&slot| self.program.key(self.words(slot)))?;
                self.apply(oldest, Input::Stop, host);
            }
        }
    }

    /// Brings the instance that may be due first up to date. Returns whether there was one.
    fn tick_first(&mut self, host: &mut impl Host<'t>) -> bool {
        let now = host.now().as_nanos();
        let Some(keyed) = self.keyed.as_ref().filter(|keyed| keyed.due.earliest() <= now) else {
            return false;
        };
        let slot = keyed.due.first();
        if self.program.due(self.words(slot)) <= now {
            self.apply(slot, Input::Tick, host);
        }
        let due = self.program.due(self.words(slot)).max(now + 1);
        if let Some(keyed) = &mut self.keyed {
            keyed.due.set(slot, due);
        }
        true
    }

    /// Takes the timeouts and reports the deadlines that are due.
    pub(crate) fn tick(&mut self, host: &mut impl Host<'t>) {
        if self.keyed.is_none() && self.due() <= host.now().as_nanos() {
            self.apply(0, Input::Tick, host);
        }
        while self.tick_first(host) {}
    }

    /// Begins afresh. A keyed monitor has no instance until its first key.
    pub(crate) fn start(&mut self, input: Input, host: &mut impl Host<'t>) {
        match self.keyed {
            None => self.apply(0, input, host),
            Some(_) => self.broadcast(Input::Stop, host),
        };
    }

    /// Ends the instance of `key`. Returns whether there was one.
    pub(crate) fn release(&mut self, key: u64, host: &mut impl Host<'t>) -> bool {
        let slot = self.keyed.as_ref().and_then(|keyed| keyed.keys.find(key));
        slot.map(|slot| self.apply(slot, Input::Stop, host)).is_some()
    }

    /// Gives `input` to every instance.
    pub(crate) fn broadcast(&mut self, input: Input, host: &mut impl Host<'t>) -> Outcome {
        let mut outcome = Outcome::Ignored;
        for slot in 0..self.touched() {
            if !self.program.is_stopped(self.words(slot)) {
                outcome = outcome.max(self.apply(slot, input, host));
            }
        }
        outcome
    }

    fn apply(&mut self, slot: usize, input: Input, host: &mut impl Host<'t>) -> Outcome {
        self.apply_inline(slot, input, host)
    }

    #[inline(always)]
    fn apply_inline(&mut self, slot: usize, input: Input, host: &mut impl Host<'t>) -> Outcome {
        let (program, size) = (&self.program, self.program.words());
        let words = self.instances.get_mut(slot * size..(slot + 1) * size).unwrap_or_default();
        let before = program.due(words);
        let outcome = host.apply(program, slot, words, input);
        if let Some(keyed) = &mut self.keyed {
            let due = program.due(words);
            if due < before && due < keyed.due.get(slot) {
                keyed.due.set(slot, due);
            }
            if program.is_spent(words) {
                keyed.spent.set(slot, program.since(words));
            } else if keyed.spent.earliest() != NEVER {
                keyed.spent.set(slot, NEVER);
            }
            if program.is_stopped(words) {
                keyed.keys.remove(slot);
            }
        }
        outcome
    }
}
