//! The meaning of conditions and edges, for any view of the clocks.

use std::collections::HashMap;
use std::hash::Hash;

use petgraph::graph::{DiGraph, NodeIndex};

use super::MOST;
use super::clocks::Clocks;
use crate::spec::{Comparison, Condition, Edge, Effect, Note, Spec, State, Term};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Configuration<C> {
    pub states: [u8; MOST],
    pub values: [i8; MOST],
    pub clocks: C,
}

/// Where a move leads, and the edge that each instance takes in it.
pub(super) type Move<'a, C> = (Configuration<C>, [Option<&'a Edge>; MOST]);

impl<C: Clocks> Configuration<C> {
    pub(super) fn initial(spec: &Spec, clocks: C) -> Self {
        let values =
            std::array::from_fn(|index| spec.variables.get(index).map_or(0, |variable| variable.initial));
        Self { states: [0; MOST], values, clocks }
    }

    pub(super) fn with_clocks<D>(&self, clocks: D) -> Configuration<D> {
        Configuration { states: self.states, values: self.values, clocks }
    }

    pub(super) fn state<'a>(&self, spec: &'a Spec, instance: usize) -> &'a State {
        &spec.instances[instance].states[usize::from(self.states[instance])]
    }

    pub(super) fn edges_on<'a>(
        &self,
        spec: &'a Spec,
        instance: usize,
        event: usize,
    ) -> impl Iterator<Item = &'a Edge> + use<'a, C> {
        spec.instances[instance].edges_on(self.states[instance].into(), event)
    }

    /// Whether every instance that has final states is in one.
    pub(super) fn is_final(&self, spec: &Spec) -> bool {
        let mut instances = spec.instances.iter().enumerate();
        instances.all(|(index, instance)| !instance.has_final_states() || self.state(spec, index).is_final)
    }

    fn value(&self, term: Term) -> i8 {
        term.constant + term.variable.map_or(0, |variable| self.values[variable])
    }

    fn compare(&self, comparison: &Comparison) -> Option<bool> {
        let ordering =
            self.clocks.compare(comparison.clock, comparison.minus, self.value(comparison.bound))?;
        Some(comparison.operator.accepts(ordering))
    }

    /// `None` if it depends on clocks that are ignored.
    pub(super) fn truth(&self, condition: &Condition) -> Option<bool> {
        let connect = |left, right, decisive: bool| match self.truth(left) {
            Some(left) if left == decisive => Some(decisive),
            Some(_) => self.truth(right),
            None => self.truth(right).filter(|&right| right == decisive),
        };
        match condition {
            Condition::Clock(comparison) => self.compare(comparison),
            Condition::Variable(variable, operator, term) => {
                Some(operator.accepts(self.values[*variable].cmp(&self.value(*term))))
            }
            Condition::Not(inner) => self.truth(inner).map(|truth| !truth),
            Condition::And(left, right) => connect(left, right, false),
            Condition::Or(left, right) => connect(left, right, true),
        }
    }

    pub(super) fn allows(&self, condition: &Option<Condition>) -> bool {
        condition.as_ref().is_none_or(|condition| self.truth(condition) != Some(false))
    }

    pub(super) fn is_within_invariants(&self, spec: &Spec) -> bool {
        (0..spec.instances.len()).all(|instance| self.allows(&self.state(spec, instance).invariant))
    }

    /// The result of `effect`, and whether each `set` kept its variable in range.
    pub(super) fn apply(&self, spec: &Spec, instance: usize, effect: &Effect) -> (Self, bool) {
        let (mut next, mut in_range) = (*self, true);
        for &(variable, term) in &effect.sets {
            next.values[variable] = next.value(term);
            in_range &= (0..=spec.variables[variable].most).contains(&next.values[variable]);
        }
        effect.resets.iter().for_each(|&clock| next.clocks.reset(clock));
        next.states[instance] = effect.target.map_or(self.states[instance], |target| target as u8);
        (next, in_range)
    }

    /// Extends a move by one instance's edge, if that can be taken.
    fn take<'a>(
        (from, mut edges): Move<'a, C>,
        spec: &Spec,
        instance: usize,
        edge: &'a Edge,
    ) -> Option<Move<'a, C>> {
        if !from.allows(&edge.guard) || matches!(edge.effect.note, Some(Note::Fail(_))) {
            return None;
        }
        let (next, in_range) = from.apply(spec, instance, &edge.effect);
        edges[instance] = Some(edge);
        (in_range && next.allows(&next.state(spec, instance).invariant)).then_some((next, edges))
    }

    /// The ways to take `event`. With known clocks and no overlap, they all have the same effect.
    pub(super) fn on<'a>(&self, spec: &'a Spec, event: usize) -> Vec<Move<'a, C>> {
        let mut moves = vec![(*self, [None; MOST])];
        for instance in (0..spec.instances.len()).filter(|&instance| spec.instances[instance].sees(event)) {
            let extend = |so_far| {
                self.edges_on(spec, instance, event)
                    .filter_map(move |edge| Self::take(so_far, spec, instance, edge))
            };
            moves = moves.into_iter().flat_map(extend).collect();
        }
        moves
    }

    /// The timeouts of `instance` that are due.
    pub(super) fn due(self, spec: &Spec, instance: usize) -> impl Iterator<Item = &Edge> {
        self.state(spec, instance).edges.iter().filter(move |edge| {
            edge.expiry().is_some_and(|expiry| self.compare(&expiry) != Some(false))
                && self.allows(&edge.guard)
        })
    }

    /// The move of each timeout that is due, or `None` for one that cannot be taken.
    ///
    /// Instances share no clock or variable, so it does not matter which goes first.
    pub(super) fn timeouts(self, spec: &Spec) -> impl Iterator<Item = Option<Move<'_, C>>> {
        (0..spec.instances.len()).flat_map(move |instance| {
            self.due(spec, instance).map(move |edge| Self::take((self, [None; MOST]), spec, instance, edge))
        })
    }
}

/// The graph of all that can be reached from `start`, which is node 0.
pub(super) fn explore<N: Copy + Eq + Hash, E>(
    start: N,
    successors: impl Fn(&N) -> Vec<(N, E)>,
) -> DiGraph<N, E> {
    let mut graph = DiGraph::new();
    let mut known = HashMap::from([(start, graph.add_node(start))]);
    let mut done = 0;
    while done < graph.node_count() {
        let source = NodeIndex::new(done);
        for (next, label) in successors(&graph[source]) {
            let target = *known.entry(next).or_insert_with(|| graph.add_node(next));
            graph.add_edge(source, target, label);
        }
        done += 1;
    }
    graph
}
