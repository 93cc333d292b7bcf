//! Seeded traces that a table accepts, made from the table alone.

use rtrv_core::internal::{self, Command, Engine, Instances, Silent, zeroed_words};
use rtrv_core::{Acceptance, Duration, Instant, Outcome, Table, Value};

use super::values::Guesses;
use crate::Event;

/// The most keys that a run uses. They count from 0.
const MAX_KEYS: u32 = 64;
/// A run ends here, after 18 years, so that runs can be laid end to end.
const LAST_INSTANT: u64 = 1 << 59;
/// A run ends after this many events at one instant: it is pressed against a deadline that it cannot clear.
const MAX_AT_ONCE: u32 = 256;
/// So many values are tried for one event.
const GUESSES: usize = 200;

/// One run that starts at time zero and has no violation up to its last event.
///
/// Each event is a random one of those that can come before the next deadline, at a random instant of its
/// window. The run ends when none can: the spec has finished, or its monitors cannot all be met from here.
pub struct Generator<'t> {
    engine: Engine<'t>,
    names: Vec<&'t str>,
    /// The events' numbers, in the order of the last draw.
    order: Vec<u16>,
    keys: u64,
    scratch: Vec<u64>,
    random: fastrand::Rng,
    now: u64,
    /// How much of an endless window is used: the length of the last that had an end.
    patience: u64,
    at_once: u32,
    /// Whether the next event should come at time zero.
    is_first: bool,
    on_bounds: bool,
    guesses: Guesses<'t>,
    /// Those of the last event that was drawn.
    values: Vec<Value>,
}

impl<'t> Generator<'t> {
    /// The same table and seed give the same run.
    pub fn new(table: Table<'t>, seed: u64) -> Self {
        let mut engine = Engine::new(table, zeroed_words);
        engine.command(Command::Start, Instant::ZERO, &mut Silent);
        let widest = table.monitors().map(|monitor| monitor.program().words()).max().unwrap_or_default();
        let keys = table.monitors().filter_map(|monitor| monitor.capacity()).fold(MAX_KEYS, u32::min);
        Self {
            engine,
            names: table.events().collect(),
            order: (0..table.events().len() as u16).collect(),
            keys: keys.into(),
            scratch: vec![0; widest],
            random: fastrand::Rng::with_seed(seed),
            now: 0,
            patience: 1_000_000,
            at_once: 0,
            is_first: false,
            on_bounds: false,
            guesses: Guesses::new(table),
            values: Vec::new(),
        }
    }

    /// Has the first event come at time zero if one can, so that the trace tells when the run started.
    /// With `on_bounds`, each event takes the first or the last nanosecond of its window.
    pub(crate) fn starting_at_once(self, on_bounds: bool) -> Self {
        Self { is_first: true, on_bounds, ..self }
    }

    /// The values of the last event, which the iterator leaves out.
    pub fn values(&self) -> &[Value] {
        &self.values
    }

    fn guess(&mut self, event: u16, now: Instant) {
        self.values = self.guesses.draw(event, now, &mut self.random);
        self.engine.payload.set(self.values.iter().copied());
    }

    /// An event that would be a violation of the monitor at this position, or reveal one, as close to being none as can be.
    pub(crate) fn fault(&mut self, monitor: usize) -> Option<(Event<'t>, Vec<Value>)> {
        let keyed: Vec<_> = (0..self.names.len() as u16).map(|event| self.is_keyed(event)).collect();
        // The run ends with this event, so the other monitors need no more.
        self.engine.keep_monitors(|index| index == monitor);
        self.order.retain(|&event| self.engine.listeners(event).len() > 0);
        let deadline = self.engine.monitors().get(monitor)?.deadline(None);
        let now = Instant::from_nanos(self.now);
        let [urgent, any] = self.keys_to_try();
        let (mut near, mut blunt) = (Vec::new(), Vec::new());
        let new = self.keys;
        let rounds = if self.guesses.are_needed() { GUESSES / 10 } else { 1 };
        for (event, key) in
            self.order.repeat(rounds).into_iter().flat_map(|event| [urgent, any, new].map(|key| (event, key)))
        {
            let key = keyed[usize::from(event)].then_some(key);
            let in_time = |time: &Instant| time.as_nanos() <= deadline;
            self.guess(event, now);
            let fault = |time| (Event::new(time, self.names[usize::from(event)], key), self.values.clone());
            match self.engine.acceptance(internal::Event::new(event, key), now, &mut self.scratch) {
                Acceptance::Now(window) => near.extend(window.until.filter(in_time).map(fault)),
                Acceptance::Later(window) => {
                    let early = window.from - Duration::from_nanos(1);
                    near.extend(window.until.into_iter().chain([early]).filter(in_time).map(fault));
                }
                Acceptance::Never => blunt.push(fault(now)),
                _ => {}
            }
        }
        let prefers_near = blunt.is_empty() || !near.is_empty() && self.random.u8(..4) != 0;
        self.random.choice(if prefers_near { near } else { blunt })
    }

    fn is_keyed(&self, event: u16) -> bool {
        self.engine.listeners(event).any(|index| has_keys(&self.engine.monitors()[index]))
    }

    /// A random key and the one whose deadline is next, in the order in which to try them.
    fn keys_to_try(&mut self) -> [u64; 2] {
        let deadline = |key| {
            let keyed = self.engine.monitors().iter().filter(|monitor| has_keys(monitor));
            keyed.filter_map(|monitor| Some(monitor.get(key)?.deadline())).min()
        };
        let urgent = (0..self.keys).filter_map(|key| Some((deadline(key)?, key))).min();
        let any = self.random.u64(..self.keys);
        let urgent = urgent.map_or(any, |(_, key)| key);
        if self.random.bool() { [urgent, any] } else { [any, urgent] }
    }

    /// A random instant before `end` at which the event would be accepted.
    fn instant_for(&mut self, event: u16, key: Option<u64>, end: Option<Instant>) -> Option<Instant> {
        let now = Instant::from_nanos(self.now);
        let (Acceptance::Now(window) | Acceptance::Later(window)) =
            self.engine.acceptance(internal::Event::new(event, key), now, &mut self.scratch)
        else {
            return None;
        };
        let from = window.from.as_nanos();
        if let Some(until) = window.until {
            self.patience = until.since(window.from).as_nanos().max(1);
        }
        let until = window.until.into_iter().chain(end).min().map_or(from + self.patience, Instant::as_nanos);
        let range = Some(from..until.min(LAST_INSTANT)).filter(|range| !range.is_empty())?;
        let is_bounded = window.until.or(end).is_some();
        let time = Instant::from_nanos(match self.on_bounds {
            true if is_bounded && self.random.bool() => range.end - 1,
            true => range.start,
            false => self.random.u64(range),
        });
        // A timeout may release a key on the way, and its next instance has other windows.
        matches!(
            self.engine.acceptance(internal::Event::new(event, key), time, &mut self.scratch),
            Acceptance::Now(_)
        )
        .then_some(time)
    }

    /// The same, and leaves values with which it would.
    fn values_and_instant_for(
        &mut self,
        event: u16,
        key: Option<u64>,
        end: Option<Instant>,
    ) -> Option<Instant> {
        let now = Instant::from_nanos(self.now);
        (0..if self.guesses.are_needed() { GUESSES } else { 1 }).find_map(|attempt| {
            self.guess(event, now);
            if attempt % 2 == 0 {
                return self.instant_for(event, key, end);
            }
            // The values may depend on the instant, as a gap or an age does.
            let time = Some(now + self.guesses.duration(&mut self.random))
                .filter(|&time| end.is_none_or(|end| time < end))?;
            self.guess(event, time);
            let acceptance =
                self.engine.acceptance(internal::Event::new(event, key), time, &mut self.scratch);
            (matches!(acceptance, Acceptance::Now(_)) && time.as_nanos() < LAST_INSTANT).then_some(time)
        })
    }

    fn draw(&mut self) -> Option<(u16, Option<u64>, Instant)> {
        let at_zero =
            std::mem::take(&mut self.is_first).then(|| self.draw_before(Some(Instant::from_nanos(1))));
        at_zero.flatten().or_else(|| self.draw_before(self.engine.deadline(None)))
    }

    fn draw_before(&mut self, end: Option<Instant>) -> Option<(u16, Option<u64>, Instant)> {
        for key in self.keys_to_try() {
            for tried in 0..self.order.len() {
                let pick = self.random.usize(tried..self.order.len());
                self.order.swap(tried, pick);
                let event = self.order[tried];
                let key = self.is_keyed(event).then_some(key);
                if let Some(time) = self.values_and_instant_for(event, key, end) {
                    return Some((event, key, time));
                }
            }
        }
        None
    }
}

fn has_keys(monitor: &Instances<'_>) -> bool {
    monitor.program().table.capacity().is_some()
}

impl<'t> Iterator for Generator<'t> {
    type Item = Event<'t>;

    fn next(&mut self) -> Option<Event<'t>> {
        if self.at_once >= MAX_AT_ONCE {
            return None;
        }
        let taken = self.draw().filter(|&(event, key, time)| {
            self.engine.event(internal::Event::new(event, key), time, &mut Silent) == Outcome::Accepted
        });
        let Some((event, key, time)) = taken else {
            self.at_once = MAX_AT_ONCE;
            return None;
        };
        self.at_once = if time.as_nanos() == self.now { self.at_once + 1 } else { 0 };
        self.now = time.as_nanos();
        self.guesses.accept(event, &self.values);
        Some(Event::new(time, self.names[usize::from(event)], key))
    }
}
