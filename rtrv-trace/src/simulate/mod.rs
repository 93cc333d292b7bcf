//! Traces to review a spec by: valid ones, ones on its bounds, and ones with a planted fault.

pub(crate) mod generator;
mod values;

use rtrv_core::{Instant, Table, Value, Violation};

use self::generator::Generator;
use crate::{Checker, Event, Finding, Options};

/// Runs that are tried for one whose fault troubles a single monitor.
const TRIES: u64 = 40;

/// What kind of trace to make.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scenario {
    /// Each event comes at a random instant of its window.
    Valid,
    /// Each event comes at the first or the last nanosecond of its window.
    Boundary,
    /// A valid trace whose last event is a fault: 1 ns early or late, not allowed, or one key too many.
    Fault,
}

/// An event with its values, and the violation that it leads to.
type Fault<'t> = (Event<'t>, Vec<Value>, Violation<'t>);

/// A seeded trace of a run that starts at time zero. If the spec allows it, its first event is then too.
pub struct Simulation<'t> {
    valid: Generator<'t>,
    /// How many more of its events are taken.
    left: usize,
    fault: Option<Fault<'t>>,
    is_over: bool,
}

impl<'t> Simulation<'t> {
    /// A trace of up to `events` events: fewer if the spec ends. It is `None` if no fault could be planted.
    /// Successive seeds plant their faults in each monitor in turn.
    pub fn new(table: Table<'t>, scenario: Scenario, seed: u64, events: usize) -> Option<Self> {
        if scenario != Scenario::Fault {
            let valid = Generator::new(table, seed).starting_at_once(scenario == Scenario::Boundary);
            return Some(Self { valid, left: events, fault: None, is_over: false });
        }
        let count = table.monitors().len();
        let mut turns = (0..count).map(|turn| ((seed % count as u64) as usize + turn) % count);
        turns.find_map(|monitor| Self::with_fault_in(table, monitor, seed, events))
    }

    /// A trace whose last event is a fault in the monitor at this position, and if possible in no other.
    pub fn with_fault_in(table: Table<'t>, monitor: usize, seed: u64, events: usize) -> Option<Self> {
        let generator = |seed| Generator::new(table, seed).starting_at_once(false);
        let mut random = fastrand::Rng::with_seed(seed);
        let mut best: Option<(usize, Self)> = None;
        for attempt in 0..TRIES {
            // Later tries are shorter, in case the spec ends early or has its only fault at the start.
            let (seed, most) = (random.u64(..), events.checked_sub(1)? >> attempt.saturating_sub(TRIES / 2));
            let length = random.usize(most / 2..=most);
            let Some((count, fault)) = plant(table, monitor, generator(seed), length) else { continue };
            if best.as_ref().is_none_or(|(least, _)| count < *least) {
                best = Some((
                    count,
                    Self { valid: generator(seed), left: length, fault: Some(fault), is_over: false },
                ));
            }
            if count == 1 {
                break;
            }
        }
        best.map(|(_, simulation)| simulation)
    }

    /// The violation that the planted fault leads to.
    pub fn violation(&self) -> Option<Violation<'t>> {
        self.fault.as_ref().map(|&(.., violation)| violation)
    }

    /// The values of the last event, one for each of its fields. The iterator leaves them out.
    pub fn values(&self) -> &[Value] {
        self.fault.as_ref().filter(|_| self.is_over).map_or(self.valid.values(), |(_, values, _)| values)
    }
}

/// A fault after `length` events, as the checker judges it, and how many violations it is.
fn plant<'t>(
    table: Table<'t>,
    monitor: usize,
    mut generator: Generator<'t>,
    length: usize,
) -> Option<(usize, Fault<'t>)> {
    let mut checker =
        Checker::new(table, Options { start: Some(Instant::ZERO), ..Options::default() }).ok()?;
    for _ in 0..length {
        let Some(event) = generator.next() else { break };
        checker.event(event.with_values(generator.values())).ok()?.for_each(drop);
    }
    let (fault, values) = generator.fault(monitor)?;
    let violations = checker.event(fault.with_values(&values)).ok()?.filter_map(|finding| match finding {
        Finding::Violation { violation, .. } => Some(violation),
        Finding::Warning { .. } => None,
    });
    let violations: Vec<_> = violations.collect();
    Some((violations.len(), (fault, values, *violations.iter().find(|own| own.monitor_index() == monitor)?)))
}

impl<'t> Iterator for Simulation<'t> {
    type Item = Event<'t>;

    fn next(&mut self) -> Option<Event<'t>> {
        let valid = self.left.checked_sub(1).and_then(|left| self.valid.next().inspect(|_| self.left = left));
        valid.or_else(|| {
            self.fault
                .as_ref()
                .filter(|_| !std::mem::replace(&mut self.is_over, true))
                .map(|&(event, ..)| event)
        })
    }
}
