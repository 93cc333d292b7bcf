//! Which edges of an automaton put its contract to the test. `docs/reports.md` gives the rule.

use std::collections::HashSet;

use super::{Condition, Edge, Process, Remark, State, Trigger};

fn compared(condition: Option<&Condition>, clocks: &mut HashSet<usize>) {
    let mut note = |test: &Condition, _: &_| {
        if let Condition::Clock { clock, minus, .. } = test {
            clocks.extend([*clock].into_iter().chain(*minus));
        }
    };
    condition.inspect(|condition| condition.tests(&mut note));
}

/// The clocks that end a stay in `state`: by its invariant, or by a timeout.
fn timers(state: &State) -> HashSet<usize> {
    let timeouts = state.edges.iter().filter_map(|edge| match edge.trigger {
        Trigger::Timeout { clock, .. } => Some(clock),
        Trigger::Events(_) => None,
    });
    let mut clocks = timeouts.collect();
    compared(state.invariant.as_ref(), &mut clocks);
    clocks
}

/// For each state, the clocks that may be read before their next reset.
fn live_clocks(states: &[State]) -> Vec<HashSet<usize>> {
    let mut live: Vec<_> = states.iter().map(timers).collect();
    let mut incoming = vec![Vec::new(); states.len()];
    for (source, state) in states.iter().enumerate() {
        for edge in &state.edges {
            compared(edge.guard.as_ref(), &mut live[source]);
            incoming[edge.target].push((source, edge));
        }
    }
    let all =
        live.iter().enumerate().flat_map(|(state, clocks)| clocks.iter().map(move |&clock| (state, clock)));
    let mut open: Vec<_> = all.collect();
    while let Some((state, clock)) = open.pop() {
        let kept = incoming[state].iter().filter(|(_, edge)| !edge.resets.contains(&clock));
        open.extend(
            kept.filter(|(source, _)| live[*source].insert(clock)).map(|&(source, _)| (source, clock)),
        );
    }
    live
}

/// Marks the edges for which `rule` holds, given their source and an event. An edge is split if its events differ.
fn mark(states: &mut [State], rule: impl Fn(usize, &Edge, usize) -> bool) {
    for (source, state) in states.iter_mut().enumerate() {
        let split = |edge: Edge| {
            let (own, others): (Vec<_>, Vec<_>) =
                edge.events().iter().partition(|&&event| rule(source, &edge, event));
            let part =
                |events, is_trigger| Edge { trigger: Trigger::Events(events), is_trigger, ..edge.clone() };
            match (own.is_empty(), others.is_empty()) {
                (false, false) => vec![part(own, true), part(others, false)],
                (is_other, _) => vec![Edge { is_trigger: !is_other, ..edge }],
            }
        };
        state.edges = std::mem::take(&mut state.edges).into_iter().flat_map(split).collect();
    }
}

/// Marks every edge of these events, as the automaton's author has asked.
pub(crate) fn mark_events(process: &mut Process, events: &[usize]) {
    mark(&mut process.states, |_, _, event| events.contains(&event));
}

/// Each state and event of the edges that are `wanted`.
fn select(states: &[State], wanted: impl Fn(usize, &Edge) -> bool) -> HashSet<(usize, usize)> {
    let edges = states
        .iter()
        .enumerate()
        .flat_map(|(source, state)| state.edges.iter().map(move |edge| (source, edge)));
    let edges = edges.filter(|&(source, edge)| wanted(source, edge));
    edges.flat_map(|(source, edge)| edge.events().iter().map(move |&event| (source, event))).collect()
}

/// Marks the edges that start a bound, and those of the same events while a bound runs on. If no event starts one,
/// it marks all but those where a state simply ignores an event.
pub(crate) fn infer(process: &mut Process) {
    let (states, initial) = (&mut process.states, process.initial);
    let (live, is_timed): (_, Vec<_>) =
        (live_clocks(states), states.iter().map(|state| !timers(state).is_empty()).collect());
    let arms = |source: usize, edge: &Edge| {
        let starts_clock = edge.resets.iter().any(|clock| live[edge.target].contains(clock));
        // A bound inside a round that an earlier event has begun to time is part of that one test.
        let is_inside = live[edge.target]
            .iter()
            .any(|clock| !edge.resets.contains(clock) && !live[initial].contains(clock));
        !is_inside
            && !matches!(edge.remark, Some(Remark::Fail(_)))
            && (starts_clock || (is_timed[edge.target] && !is_timed[source]))
    };
    let arming: HashSet<_> = select(states, arms).into_iter().map(|(_, event)| event).collect();
    let ignored = select(states, |source, edge| {
        let assigns = !edge.updates.is_empty() || !edge.stores.is_empty();
        edge.target == source && edge.guard.is_none() && edge.remark.is_none() && !assigns
    });
    mark(states, |source, edge, event| match arming.is_empty() {
        true => !ignored.contains(&(source, event)),
        false => arms(source, edge) || (is_timed[source] && is_timed[edge.target] && arming.contains(&event)),
    });
}
