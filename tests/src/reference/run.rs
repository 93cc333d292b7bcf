//! A run in whole nanoseconds. Guards are judged on exact values; the region graph only says what is live.

use std::collections::{BTreeMap, BTreeSet};

use super::Reference;
use super::clocks::{Exact, Ignored};
use super::step::{Configuration, Move};
use super::triggers::is_trigger;
use crate::spec::Note;
use crate::trace::{End, Event, Kind, Outcome, Violation, Warning};

/// `None` is the one instance of a monitor without keys.
type Key = Option<u64>;

#[derive(Clone)]
pub(crate) struct Run<'a> {
    reference: &'a Reference<'a>,
    now_ns: u64,
    /// The index of the next event.
    index: usize,
    running: BTreeMap<Key, Configuration<Exact>>,
    /// The instances that are silent but hold a place, and when each violated.
    violated: BTreeMap<Key, u64>,
    /// The keys that were refused or evicted, whose events are skipped until one fits a fresh instance.
    displaced: BTreeSet<Key>,
    outcome: Outcome,
    pub triggers: u64,
}

impl<'a> Run<'a> {
    pub(crate) fn new(reference: &'a Reference<'a>) -> Self {
        let (running, violated, displaced, outcome) = Default::default();
        let mut run =
            Self { reference, now_ns: 0, index: 0, running, violated, displaced, outcome, triggers: 0 };
        if reference.spec.capacity.is_none() {
            run.start(None);
        }
        run
    }

    pub(crate) fn now_ns(&self) -> u64 {
        self.now_ns
    }

    pub(crate) fn violations(&self) -> &[Violation] {
        &self.outcome.violations
    }

    /// The instants, from now on, at which a clock of a running instance could meet a bound.
    pub(crate) fn bounds_ahead(&self) -> impl Iterator<Item = u64> {
        let origin = *self.reference.origin();
        let delays = self.running.values().flat_map(move |running| running.clocks.delays_to_bounds(origin));
        delays.map(|delay| self.now_ns + delay)
    }

    /// Lets time pass, with a stop at each bound and 1 ns after it: no region changes anywhere else.
    pub(crate) fn wait_until(&mut self, time_ns: u64) {
        assert!(time_ns >= self.now_ns, "time goes back from {} ns to {time_ns} ns", self.now_ns);
        while self.now_ns < time_ns {
            let stop = self.bounds_ahead().map(|bound| bound.max(self.now_ns + 1)).fold(time_ns, u64::min);
            self.running.values_mut().for_each(|running| running.clocks.elapse(stop - self.now_ns));
            self.now_ns = stop;
            for key in self.running_keys() {
                if self.is_live(&self.running[&key]) {
                    self.take_timeouts(key);
                    self.release_if_done(key);
                } else {
                    self.violate(key, Kind::Deadline);
                }
            }
        }
    }

    pub(crate) fn observe(&mut self, event: &Event) {
        self.wait_until(event.time_ns);
        let spec = self.reference.spec;
        if let Some(seen) =
            spec.events.iter().position(|name| *name == event.name).filter(|&seen| spec.sees(seen))
        {
            for key in self.receivers(event.key, seen) {
                self.deliver(key, seen);
            }
        }
        self.index += 1;
    }

    pub(crate) fn finish(mut self) -> Outcome {
        let settled = self.running.values().all(|running| running.is_final(self.reference.spec));
        self.outcome.end =
            self.outcome.violations.is_empty().then_some(if settled { End::Ok } else { End::Pending });
        self.outcome.violations.sort();
        self.outcome.warnings.sort();
        self.outcome
    }

    fn running_keys(&self) -> Vec<Key> {
        self.running.keys().copied().collect()
    }

    /// The running instances that an event with `key` goes to, after starting one if the key is new.
    fn receivers(&mut self, key: Key, event: usize) -> Vec<Key> {
        let (Some(capacity), Some(_)) = (self.reference.spec.capacity, key) else {
            return self.running_keys();
        };
        if !self.running.contains_key(&key) && !self.violated.contains_key(&key) {
            if self.displaced.contains(&key) && !self.fits_a_fresh_instance(key, event) {
                return Vec::new();
            }
            if self.running.len() + self.violated.len() >= capacity {
                self.outcome.full_at_ns.get_or_insert(self.now_ns);
            }
            if self.running.len() + self.violated.len() < capacity || self.evict() {
                self.displaced.remove(&key);
                self.start(key);
            } else {
                self.displaced.insert(key);
                self.report(key, Kind::Capacity);
            }
        }
        self.running.contains_key(&key).then_some(key).into_iter().collect()
    }

    fn fits_a_fresh_instance(&self, key: Key, event: usize) -> bool {
        let mut trial = Self { outcome: Outcome::default(), ..self.clone() };
        trial.start(key);
        trial.deliver(key, event);
        trial.outcome.violations.is_empty()
    }

    /// Frees the place of the oldest violation, if there is one.
    fn evict(&mut self) -> bool {
        let oldest = self.violated.iter().map(|(&key, &time_ns)| (time_ns, key)).min();
        self.displaced.extend(oldest.map(|(_, key)| key));
        oldest.and_then(|(_, key)| self.violated.remove(&key)).is_some()
    }

    fn start(&mut self, key: Key) {
        let spec = self.reference.spec;
        self.running.insert(key, Configuration::initial(spec, Exact::zero(spec.unit_ns)));
        self.take_timeouts(key);
    }

    fn deliver(&mut self, key: Key, event: usize) {
        match self.running[&key].on(self.reference.spec, event).pop() {
            Some(taken) if self.is_live(&taken.0) => {
                let (spec, states) = (self.reference.spec, self.running[&key].states);
                let mut edges =
                    taken.1.iter().enumerate().filter_map(|(instance, edge)| Some((instance, (*edge)?)));
                self.triggers += u64::from(edges.any(|(instance, edge)| {
                    is_trigger(spec, instance, states[instance].into(), (event, edge))
                }));
                self.commit(key, taken);
                self.take_timeouts(key);
                self.release_if_done(key);
            }
            _ => self.violate(key, Kind::Event),
        }
    }

    fn take_timeouts(&mut self, key: Key) {
        while let Some(timeout) = self.running[&key].timeouts(self.reference.spec).next() {
            self.commit(key, timeout.expect("a live configuration can take the timeout that is due"));
        }
    }

    fn commit(&mut self, key: Key, (next, edges): Move<'_, Exact>) {
        self.running.insert(key, next);
        for edge in edges.into_iter().flatten() {
            if let Some(Note::Warn(text)) = &edge.effect.note {
                self.outcome.warnings.push(Warning { time_ns: self.now_ns, key, text: text.clone() });
            }
        }
    }

    fn release_if_done(&mut self, key: Key) {
        let (spec, running) = (self.reference.spec, self.running[&key].with_clocks(Ignored));
        let is_inert = |instance| {
            let state = running.state(spec, instance);
            let has_no_edge = |event| running.edges_on(spec, instance, event).next().is_none();
            state.invariant.is_none() && state.edges.is_empty() && (0..spec.events.len()).all(has_no_edge)
        };
        let finished =
            spec.has_final_states() && running.is_final(spec) && (0..spec.instances.len()).all(is_inert);
        let as_new = self.reference.start_is_timeless && running == Configuration::initial(spec, Ignored);
        if key.is_some() && (finished || as_new) {
            self.running.remove(&key);
        }
    }

    fn is_live(&self, configuration: &Configuration<Exact>) -> bool {
        let region = configuration.clocks.region(self.reference.origin());
        configuration.is_within_invariants(self.reference.spec)
            && self.reference.graph.is_live(&configuration.with_clocks(region))
    }

    fn violate(&mut self, key: Key, kind: Kind) {
        self.running.remove(&key);
        self.violated.insert(key, self.now_ns);
        self.report(key, kind);
    }

    fn report(&mut self, key: Key, kind: Kind) {
        let index = (kind != Kind::Deadline).then_some(self.index);
        self.outcome.violations.push(Violation { time_ns: self.now_ns, kind, index, key });
    }
}
