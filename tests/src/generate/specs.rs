//! Random specs. Most compile, and a few earn each refusal.

use std::ops::Range;

use fastrand::Rng;

use super::{chance, pick};
use crate::spec::{
    Comparison, Condition, Edge, Effect, Instance, Note, Operator, Spec, State, Term, Trigger, Variable,
};

/// No edge names the last one.
const EVENTS: [&str; 5] = ["a", "b", "c", "d", "other"];
const UNITS_NS: [u64; 8] = [1, 1, 1, 2, 100, 997_000, 1_000_000, 3_000_000_000];

/// How much of the language a spec may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Features {
    /// One automaton with final states, clocks, invariants and guards.
    Basic,
    /// Also variables, timeouts, products, outer edges, event lists, unions, `warn`, `fail` and no final states.
    Full,
    /// As `Full`, in a keyed monitor.
    Keyed,
}

/// A spec with one to three clocks and bounds of a few units.
pub fn spec(rng: &mut Rng, features: Features) -> Spec {
    let mut spec = Spec {
        unit_ns: pick(rng, &UNITS_NS),
        events: EVENTS.map(String::from).into(),
        capacity: (features == Features::Keyed).then(|| rng.usize(1..=3)),
        ..Spec::default()
    };
    let full = features != Features::Basic;
    let clock_counts: &[usize] = if full && chance(rng, 40) {
        pick(rng, &[&[1, 1][..], &[1, 1], &[1, 1], &[2, 1], &[1, 2], &[1, 1, 1]])
    } else {
        pick(rng, &[&[1], &[2], &[2], &[2], &[3]])
    };
    let greatest_bound = if clock_counts.iter().sum::<usize>() == 3 { 3 } else { 4 };
    let (factors, disjoint) = (clock_counts.len(), chance(rng, 40));
    let final_percent = if full { pick(rng, &[0, 50, 100]) } else { 100 };
    for (number, count) in clock_counts.iter().enumerate() {
        let events = match factors {
            1 => vec![0, 1, 2],
            _ if disjoint => (number..4).step_by(factors).collect(),
            _ => vec![0, number + 1],
        };
        let first_variable = spec.variables.len();
        let counts: &[usize] = if factors == 1 { &[0, 1, 1, 2] } else { &[0, 0, 1] };
        for _ in 0..if full { pick(rng, counts) } else { 0 } {
            spec.variables.push(Variable { most: rng.i8(1..=2), initial: pick(rng, &[0, 0, 1]) });
        }
        let mut builder = Builder {
            full,
            keyed: spec.capacity.is_some(),
            counts_nanoseconds: spec.unit_ns == 1,
            greatest_bound,
            events,
            clocks: spec.clock_count()..spec.clock_count() + count,
            variables: first_variable..spec.variables.len(),
            state_count: if factors == 1 { rng.usize(2..=4) } else { rng.usize(1..=3) },
            has_final_states: chance(rng, final_percent),
            rng,
        };
        spec.instances.push(builder.instance());
    }
    spec
}

/// Makes one instance.
struct Builder<'a> {
    rng: &'a mut Rng,
    full: bool,
    keyed: bool,
    counts_nanoseconds: bool,
    greatest_bound: i8,
    events: Vec<usize>,
    clocks: Range<usize>,
    variables: Range<usize>,
    state_count: usize,
    has_final_states: bool,
}

impl Builder<'_> {
    fn chance(&mut self, percent: u8) -> bool {
        chance(self.rng, percent)
    }

    /// A chance to use what basic specs lack.
    fn extra(&mut self, percent: u8) -> bool {
        self.full && self.chance(percent)
    }

    fn clock(&mut self) -> usize {
        self.rng.usize(self.clocks.clone())
    }

    fn maybe_variable(&mut self, percent: u8) -> Option<usize> {
        self.rng.choice(self.variables.clone()).filter(|_| self.chance(percent))
    }

    fn instance(&mut self) -> Instance {
        let mut states: Vec<_> = (0..self.state_count).map(|number| self.state(number)).collect();
        if self.has_final_states {
            let number = if self.chance(50) { 0 } else { self.rng.usize(..self.state_count) };
            states[number].is_final = true;
        }
        if self.state_count > 1 && self.chance(if self.keyed { 35 } else { 10 }) {
            states[self.state_count - 1] = State { is_final: self.has_final_states, ..State::default() };
        }
        if self.keyed && self.chance(50) {
            self.make_timeless(&mut states[0]);
        }
        let mut outer_edges = Vec::new();
        if self.extra(30) {
            let events = self.event_lists().swap_remove(0);
            outer_edges = self.edges(&events, None);
        }
        let union = if self.extra(30) { self.events.iter().copied().take(2).collect() } else { Vec::new() };
        Instance {
            clocks: self.clocks.clone(),
            variables: self.variables.clone(),
            states,
            outer_edges,
            union,
        }
    }

    /// Makes a state that reads no clock and resets most, so that keyed instances are often released in it.
    fn make_timeless(&mut self, state: &mut State) {
        state.invariant = None;
        state.edges.clear();
        for events in self.event_lists() {
            let resets = self.clocks.clone().filter(|_| self.chance(90)).collect();
            state.edges.push(Edge {
                trigger: Trigger::On(events),
                guard: None,
                effect: Effect { resets, ..self.effect() },
            });
        }
    }

    fn state(&mut self, number: usize) -> State {
        let mut edges = Vec::new();
        for events in self.event_lists() {
            if self.chance(85) {
                edges.extend(self.edges(&events, Some(number)));
            }
        }
        if self.extra(30) {
            edges.extend(self.timeouts(number));
        }
        self.rng.shuffle(&mut edges);
        let invariant = self.chance(45).then(|| self.invariant());
        State { is_final: self.has_final_states && self.chance(10), invariant, edges }
    }

    /// The instance's events, in groups that share their edges.
    fn event_lists(&mut self) -> Vec<Vec<usize>> {
        let mut events = self.events.clone();
        self.rng.shuffle(&mut events);
        let size = if self.extra(25) { 2 } else { 1 };
        events.chunks(size).map(Vec::from).collect()
    }

    /// One to three edges for `events`. Nearly always, each guard excludes the earlier ones.
    fn edges(&mut self, events: &[usize], state: Option<usize>) -> Vec<Edge> {
        let edge = |guard, effect| Edge { trigger: Trigger::On(events.to_vec()), guard, effect };
        if self.chance(25) {
            return vec![edge(None, self.effect())];
        }
        let (mut covered, effect) = (self.guard(2), self.effect());
        let mut edges = vec![edge(Some(covered.clone()), effect.clone())];
        if self.chance(5) {
            // The same effect may overlap. Another target may not, unless the guards happen to be disjoint.
            let target = if self.chance(50) {
                effect.target.or(state)
            } else {
                Some(self.rng.usize(..self.state_count))
            };
            edges.push(edge(Some(self.guard(1)), Effect { target, ..effect }));
            return edges;
        }
        for _ in 0..pick(self.rng, &[0, 0, 1, 1, 2]) {
            if self.chance(25) {
                edges.push(edge(Some(covered.negated()), self.effect()));
                break;
            }
            let guard = self.guard(1);
            edges.push(edge(Some(covered.clone().negated().and(guard.clone())), self.effect()));
            covered = covered.or(guard);
        }
        edges
    }

    fn timeouts(&mut self, state: usize) -> Vec<Edge> {
        let Some(variable) = self.maybe_variable(60) else {
            return vec![self.timeout(state, None)];
        };
        let when = self.variable_test(variable);
        let mut timeouts = vec![self.timeout(state, Some(when.clone()))];
        if self.chance(60) {
            let otherwise = if self.chance(90) { when.negated() } else { self.variable_test(variable) };
            timeouts.push(self.timeout(state, Some(otherwise)));
        }
        timeouts
    }

    /// Most timeouts count up or lead to a later state, so that silence cannot take them for ever.
    fn timeout(&mut self, state: usize, guard: Option<Condition>) -> Edge {
        let (clock, bound, mut effect) = (self.clock(), self.bound(1), self.effect());
        if let Some(variable) = self.maybe_variable(50) {
            effect.sets = vec![(variable, Term { variable: Some(variable), constant: 1 })];
        } else if state + 1 < self.state_count && self.chance(85) {
            effect.target = Some(self.rng.usize(state + 1..self.state_count));
        } else if state > 0 && self.chance(70) {
            effect.target = Some(self.rng.usize(..state));
        } else if self.chance(80) {
            effect.note = Some(Note::Fail("too late".into()));
        }
        let trigger = if self.counts_nanoseconds && self.chance(60) {
            Trigger::After(clock, Term { constant: bound.constant - 1, ..bound })
        } else {
            Trigger::At(clock, bound)
        };
        Edge { trigger, guard, effect }
    }

    fn effect(&mut self) -> Effect {
        let target = self.chance(75).then(|| self.rng.usize(..self.state_count));
        let resets = self.clocks.clone().filter(|_| self.chance(45)).collect();
        let sets = (0..2).filter_map(|_| self.assignment()).collect();
        let note = if self.extra(20) {
            Some(Note::Warn(format!("warning {}", self.rng.u8(..100))))
        } else {
            self.extra(4).then(|| Note::Fail("forbidden".into()))
        };
        Effect { target, resets, sets, note }
    }

    fn assignment(&mut self) -> Option<(usize, Term)> {
        let (variable, source) = (self.maybe_variable(25)?, self.maybe_variable(70));
        let constant = pick(self.rng, if source.is_some() { &[1, 1, 1, 0, -1] } else { &[0, 0, 1] });
        Some((variable, Term { variable: source, constant }))
    }

    fn invariant(&mut self) -> Condition {
        let mut invariant = self.upper_bound();
        if self.chance(20) {
            invariant = invariant.and(self.upper_bound());
        }
        if let Some(variable) = self.maybe_variable(15) {
            invariant = invariant.and(Condition::Variable(variable, Operator::AtMost, Term::constant(1)));
        }
        invariant
    }

    fn upper_bound(&mut self) -> Condition {
        let operator = pick(self.rng, &[Operator::Less, Operator::AtMost]);
        let least = self.rng.i8(1..=2);
        Condition::Clock(Comparison::new(self.clock(), operator, self.bound(least)))
    }

    fn guard(&mut self, depth: u8) -> Condition {
        match self.rng.u8(..10) {
            _ if depth == 0 => self.atom(),
            0 | 1 => self.guard(depth - 1).and(self.guard(depth - 1)),
            2 | 3 => self.guard(depth - 1).or(self.guard(depth - 1)),
            4 => self.guard(depth - 1).negated(),
            _ => self.atom(),
        }
    }

    fn atom(&mut self) -> Condition {
        if let Some(variable) = self.maybe_variable(25) {
            return self.variable_test(variable);
        }
        let (clock, other) = (self.clock(), self.clock());
        let minus = (other != clock && self.chance(45)).then_some(other);
        let least = i8::from(minus.is_none() && self.chance(90));
        let (operator, bound) = (pick(self.rng, &Operator::ALL), self.bound(least));
        Condition::Clock(Comparison { clock, minus, operator, bound, mirrored: self.chance(15) })
    }

    fn variable_test(&mut self, variable: usize) -> Condition {
        let other = self.maybe_variable(30).filter(|&other| other != variable);
        let term = Term { variable: other, constant: self.rng.i8(0..=1) };
        Condition::Variable(variable, pick(self.rng, &Operator::ALL), term)
    }

    fn bound(&mut self, least: i8) -> Term {
        let variable = self.maybe_variable(20);
        let greatest = if variable.is_some() { least } else { self.greatest_bound };
        Term { variable, constant: self.rng.i8(least..=greatest) }
    }
}
