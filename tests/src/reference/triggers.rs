//! Which steps put a contract to the test, by the rule in `docs/reports.md`, worked out anew at each step.

use crate::spec::{Condition, Edge, Instance, Note, Spec};

fn reads(condition: &Option<Condition>, clock: usize) -> bool {
    condition.iter().flat_map(Condition::comparisons).any(|own| own.clocks().any(|read| read == clock))
}

struct Automaton<'a> {
    instance: &'a Instance,
    events: usize,
}

impl Automaton<'_> {
    fn edges(&self, state: usize) -> impl Iterator<Item = &Edge> {
        let timeouts = self.instance.states[state].edges.iter().filter(|edge| edge.expiry().is_some());
        (0..self.events).flat_map(move |event| self.instance.edges_on(state, event)).chain(timeouts)
    }

    fn is_timed(&self, state: usize) -> bool {
        self.instance.clocks.clone().any(|clock| reads(&self.instance.states[state].invariant, clock))
            || self.edges(state).any(|edge| edge.expiry().is_some())
    }

    /// Whether some path from `state` reads `clock` before it resets it.
    fn is_read(&self, state: usize, clock: usize, seen: &mut Vec<usize>) -> bool {
        if seen.contains(&state) {
            return false;
        }
        seen.push(state);
        reads(&self.instance.states[state].invariant, clock)
            || self.edges(state).any(|edge| {
                reads(&edge.guard, clock)
                    || edge.expiry().is_some_and(|expiry| expiry.clock == clock)
                    || (!edge.effect.resets.contains(&clock)
                        && self.is_read(edge.effect.target.unwrap_or(state), clock, seen))
            })
    }

    fn starts_bound(&self, state: usize, edge: &Edge) -> bool {
        let target = edge.effect.target.unwrap_or(state);
        let starts_clock =
            edge.effect.resets.iter().any(|&clock| self.is_read(target, clock, &mut Vec::new()));
        let is_inside = self.instance.clocks.clone().any(|clock| {
            !edge.effect.resets.contains(&clock)
                && self.is_read(target, clock, &mut Vec::new())
                && !self.is_read(0, clock, &mut Vec::new())
        });
        !is_inside
            && !matches!(edge.effect.note, Some(Note::Fail(_)))
            && (starts_clock || (self.is_timed(target) && !self.is_timed(state)))
    }

    fn can_start_bound(&self, event: usize) -> bool {
        (0..self.instance.states.len())
            .any(|state| self.instance.edges_on(state, event).any(|edge| self.starts_bound(state, edge)))
    }
}

/// Whether an instance is put to the test by taking `edge` on `event` in `state`.
pub(super) fn is_trigger(spec: &Spec, instance: usize, state: usize, (event, edge): (usize, &Edge)) -> bool {
    let own = Automaton { instance: &spec.instances[instance], events: spec.events.len() };
    if !(0..own.events).any(|event| own.can_start_bound(event)) {
        let ignores = |Edge { guard, effect, .. }: &Edge| {
            guard.is_none()
                && effect.note.is_none()
                && effect.sets.is_empty()
                && effect.target.is_none_or(|target| target == state)
        };
        return !own.instance.edges_on(state, event).any(ignores);
    }
    let runs_on = own.is_timed(state) && own.is_timed(edge.effect.target.unwrap_or(state));
    own.starts_bound(state, edge) || (runs_on && own.can_start_bound(event))
}
