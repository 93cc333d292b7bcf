//! Random traces that the reference steers, so that they stay live for a while and then end near a bound.

use fastrand::Rng;

use super::{chance, pick};
use crate::reference::{Reference, Run};
use crate::spec::Spec;
use crate::trace::{Event, Trace};

const KEYS: [u64; 5] = [7, 0, u64::MAX, 8, 1 << 32];
const MOST_EVENTS: usize = 24;
/// How many events are tried in search of one that is no violation.
const ATTEMPTS: usize = 30;
/// Longer than a generated spec's chains of timeouts are likely to last.
const LONG_SILENCE_UNITS: u64 = 100;

/// A trace whose events and end mostly fall at a bound, or 1 ns to either side of it.
pub fn trace(rng: &mut Rng, reference: &Reference<'_>) -> Trace {
    let spec = reference.spec();
    let (mut run, mut events) = (Run::new(reference), Vec::new());
    for _ in 0..rng.usize(..=MOST_EVENTS) {
        let attempts = if chance(rng, 5) { 1 } else { ATTEMPTS };
        let (event, after) = next_event(rng, spec, &run, attempts);
        let violates = after.violations().len() > run.violations().len();
        if violates && chance(rng, 25) {
            break;
        }
        events.push(event);
        run = after;
        // Some traces go on, to show that a violated monitor stays silent.
        if violates && spec.capacity.is_none() && chance(rng, 60) {
            break;
        }
    }
    let until_ns =
        if chance(rng, 20) { long_after(spec, &run) } else { Targets::new(spec, &run).instant(rng) };
    Trace { events, until_ns }
}

/// The first of so many random events that is no violation, or else the last, with the run after it.
fn next_event<'a>(rng: &mut Rng, spec: &Spec, run: &Run<'a>, attempts: usize) -> (Event, Run<'a>) {
    let targets = Targets::new(spec, run);
    let mut attempt = |event_percent| {
        let seen: Vec<_> = (0..spec.events.len()).filter(|&event| spec.sees(event)).collect();
        let event = rng
            .choice(seen)
            .filter(|_| chance(rng, event_percent))
            .unwrap_or_else(|| rng.usize(..spec.events.len()));
        let event = Event {
            cells: vec![],
            time_ns: targets.instant(rng),
            name: spec.events[event].clone(),
            key: key(rng, spec),
        };
        let mut after = run.clone();
        after.observe(&event);
        (event, after)
    };
    // Only the first attempt may be an unseen event, which would otherwise win by being harmless.
    let mut tried = attempt(80);
    for _ in 1..attempts {
        if tried.1.violations().len() == run.violations().len() {
            break;
        }
        tried = attempt(100);
    }
    tried
}

/// A keyed monitor gets two keys more than it has places; one without keys gets a few, which it must ignore.
fn key(rng: &mut Rng, spec: &Spec) -> Option<u64> {
    let (percent, count) = spec.capacity.map_or((2, 1), |capacity| (88, KEYS.len().min(capacity + 2)));
    chance(rng, percent).then(|| pick(rng, &KEYS[..count]))
}

fn long_after(spec: &Spec, run: &Run<'_>) -> u64 {
    run.now_ns() + LONG_SILENCE_UNITS * spec.unit_ns
}

/// The instants that are worth aiming at.
struct Targets {
    now_ns: u64,
    unit_ns: u64,
    bounds: Vec<u64>,
    /// The violations that silence would bring.
    deadlines: Vec<u64>,
}

impl Targets {
    fn new(spec: &Spec, run: &Run<'_>) -> Self {
        let mut silent = run.clone();
        silent.wait_until(long_after(spec, run));
        let deadlines =
            silent.violations()[run.violations().len()..].iter().map(|found| found.time_ns).collect();
        Self { now_ns: run.now_ns(), unit_ns: spec.unit_ns, bounds: run.bounds_ahead().collect(), deadlines }
    }

    fn instant(&self, rng: &mut Rng) -> u64 {
        let mut target = match rng.u8(..100) {
            0..10 => return self.now_ns,
            10..25 => None,
            25..45 => rng.choice(&self.deadlines).or_else(|| rng.choice(&self.bounds)).copied(),
            _ => rng.choice(&self.bounds).copied(),
        };
        // A timeout may reset a clock first, which puts its bounds whole units later.
        if chance(rng, 10) {
            target = target.map(|target| target + rng.u64(1..=4) * self.unit_ns);
        }
        match target {
            Some(target) => target.saturating_add_signed(rng.i64(-1..=1)).max(self.now_ns),
            None => self.now_ns + rng.u64(..=3 * self.unit_ns),
        }
    }
}
