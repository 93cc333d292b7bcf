//! Warnings about what would surprise the author of a spec.

use std::collections::{BTreeMap, HashSet};

use super::Part;
use super::abstraction::Row;
use super::graph::{Conjunction, Local, Move, Obstacle};
use super::wording::{self, Wording};
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Span;
use crate::model::{Spec, Trigger};
use crate::zone::Constraint;

pub(crate) fn unseen_events(spec: &Spec) -> impl Iterator<Item = Diagnostic> {
    let processes = spec.monitors.iter().flat_map(|model| &model.processes);
    let setters = spec.monitors.iter().flat_map(|model| model.values.events.keys().copied());
    let seen: HashSet<_> =
        processes.flat_map(|process| process.alphabet.iter().copied()).chain(setters).collect();
    spec.events.iter().enumerate().filter(move |(index, _)| !seen.contains(index)).map(|(_, event)| {
        Diagnostic::warning(format!("no monitor sees the event `{}`", event.name))
            .label(event.span, "no edge names it, so it is ignored")
    })
}

pub(super) fn part(words: Wording<'_>, part: &Part) -> Vec<Diagnostic> {
    let mut warnings = blind_guards(words, part);
    // One edge or location of a network is in many states of its product, so these would mislead.
    if !words.model.is_flattened {
        warnings.extend(useless_edges(words, part));
        warnings.extend(odd_states(words, part));
    }
    warnings
}

/// The locals of a row whose text the user can change.
fn own_locals<'p>(words: Wording<'_>, part: &'p Part, row: &Row) -> impl Iterator<Item = (usize, &'p Local)> {
    let locals =
        part.graph.locations[row.location].locals.iter().map(|&index| (index, &part.graph.locals[index]));
    locals.filter(move |(_, local)| !local.process(words.model).built_in)
}

fn in_instance(words: Wording<'_>, warning: Diagnostic, process: usize) -> Diagnostic {
    words.model.processes[process]
        .instance
        .into_iter()
        .fold(warning, |warning, span| warning.label(span, "in this instance"))
}

/// Bounds in an initial state that a key's first event always leaves. `part` is a keyed monitor's only one.
pub(super) fn start_up_bounds(words: Wording<'_>, part: &Part) -> Vec<Diagnostic> {
    let graph = &part.graph;
    let taken = part.rows.iter().flat_map(|row| &row.enabled).map(|&(index, _)| &graph.transitions[index]);
    let entered = taken.flat_map(|step| graph.locals_of(step.target));
    let entered: HashSet<_> = entered.map(|local| (local.process, local.state)).collect();
    let warn = |local: &Local| {
        let state = local.state(words.model);
        let timeout = local.timeouts.first().filter(|timeout| timeout.timer.after > 0);
        let timeout = timeout.map(|timeout| (timeout.timer.after, state.edges[timeout.edge].span));
        let invariant = local.invariant.first().map(|&(bound, span)| (bound.bound.value(), span));
        let (nanos, span) = invariant.or(timeout)?;
        let warning = Diagnostic::warning(format!(
            "the start-up bound of {} in keyed monitor `{}` can never fire",
            wording::duration(nanos),
            words.model.name
        ))
        .label(
            words.own_span(local, span),
            format!("an instance begins at its key's first event, which leaves `{}` at once", state.name),
        )
        .help("to notice a key that never reports, give it a monitor without keys, or begin with an event that announces the key");
        Some(warning)
    };
    graph
        .locals_of(0)
        .filter(|local| !entered.contains(&(local.process, local.state)))
        .filter_map(warn)
        .collect()
}

/// Guards that run out in a state where nothing makes silence a violation.
fn blind_guards(words: Wording<'_>, part: &Part) -> Vec<Diagnostic> {
    let mut watched = BTreeMap::new();
    for row in &part.rows {
        let has_deadline = row.lines.iter().any(|line| !line.terms.is_empty());
        for (index, local) in own_locals(words, part, row) {
            *watched.entry(index).or_insert(false) |= !local.timeouts.is_empty() || has_deadline;
        }
    }
    let upper_bound = |guard: &Conjunction| guard.iter().copied().find(|bound| bound.right == 0);
    let mut blind = BTreeMap::<Span, (&Local, usize, Constraint)>::new();
    for local in
        watched.into_iter().filter(|&(_, watched)| !watched).map(|(index, _)| &part.graph.locals[index])
    {
        for class in local.choices.chunk_by(|a, b| a.class == b.class).map(|choices| choices[0].class) {
            let is_late_case = |own: &Move| {
                matches!(own.effect.obstacle, Some(Obstacle::Fail(_)))
                    && own.guard.iter().any(|guard| upper_bound(guard).is_none())
            };
            // Its own `fail` edge shows that the author wants only a late event reported.
            if local.moves_on(class).any(is_late_case) {
                continue;
            }
            let usable = local.moves_on(class).filter(|own| own.effect.obstacle.is_none());
            let bounds =
                usable.flat_map(|own| own.guard.iter().map(|guard| Some((upper_bound(guard)?, own.edge))));
            // If another edge takes over later, the bound only chooses between them.
            if let Some((bound, edge)) =
                bounds.collect::<Option<Vec<_>>>().and_then(|bounds| bounds.into_iter().max())
            {
                blind.entry(local.state(words.model).edges[edge].span).or_insert((local, class, bound));
            }
        }
    }
    let warn = |(span, (local, class, bound)): (Span, (&Local, usize, Constraint))| {
        let (state, event) = (&local.state(words.model).name, words.event(part.graph.classes[class][0]));
        let own_name = |name: &String| name.rsplit('.').next().unwrap_or_default().to_owned();
        let bound = wording::constraint(&part.graph.clocks.iter().map(own_name).collect::<Vec<_>>(), bound);
        let warning = Diagnostic::warning(format!(
            "this guard is not a deadline: silence in `{state}` is never a violation"
        ))
        .label(span, format!("a late `{event}` is reported, but one that never comes is not"))
        .help(match words.model.is_flattened {
            true => "to raise an alarm when the time is up, give the location an invariant".to_owned(),
            false => {
                format!("to raise an alarm when the time is up, write `state {state} invariant {bound}`")
            }
        });
        in_instance(words, warning, local.process)
    };
    blind.into_iter().map(warn).collect()
}

/// Edges that apply somewhere and never lead to a live configuration.
fn useless_edges(words: Wording<'_>, part: &Part) -> Vec<Diagnostic> {
    let graph = &part.graph;
    let mut edges = BTreeMap::<(Span, usize), Option<&str>>::new();
    for row in &part.rows {
        let movers: HashSet<_> = graph
            .outgoing(row.location)
            .filter(|(_, step)| !step.is_timeout())
            .flat_map(|(_, step)| &step.movers)
            .collect();
        for (index, local) in own_locals(words, part, row) {
            // An edge that no partner joins in is not at fault: an automaton may be written for other company.
            let choices = local.choices.iter().enumerate().filter(|&(choice, own)| {
                movers.contains(&(index, choice)) || local.moves[own.moves[0]].effect.obstacle.is_some()
            });
            let moves = choices.flat_map(|(_, choice)| &choice.moves).map(|&own| &local.moves[own]);
            let moves = moves.map(|own| (own.edge, &own.effect));
            for (edge, effect) in
                moves.chain(local.timeouts.iter().map(|timeout| (timeout.edge, &timeout.effect)))
            {
                let why = match effect.obstacle {
                    Some(Obstacle::Fail(_)) => continue,
                    Some(Obstacle::Range(..)) => "it puts a variable out of range",
                    Some(Obstacle::Invariant(_)) => "its target's invariant is false",
                    None => "whenever it could be taken, the contract can no longer be met",
                };
                edges.entry((local.state(words.model).edges[edge].span, local.process)).or_insert(Some(why));
            }
        }
        for (transition, zones) in &row.enabled {
            for &(local, choice) in &graph.transitions[*transition].movers {
                let local = &graph.locals[local];
                let is_timeout = graph.transitions[*transition].is_timeout();
                let moves = (!is_timeout)
                    .then_some(choice)
                    .into_iter()
                    .flat_map(|choice| &local.choices[choice].moves)
                    .map(|&own| &local.moves[own]);
                let holds = |guard: &Conjunction| zones.iter().any(|zone| zone.part_within(guard).is_some());
                let used = moves.filter(|own| own.guard.iter().any(holds)).map(|own| own.edge);
                for edge in used.chain(is_timeout.then(|| local.timeouts[choice].edge)) {
                    edges.insert((local.state(words.model).edges[edge].span, local.process), None);
                }
            }
        }
    }
    let warn = |((span, process), why): ((Span, usize), Option<&str>)| {
        let why = why?;
        let edges = words.model.processes[process].states.iter().flat_map(|state| &state.edges);
        let is_timeout = edges
            .filter(|edge| edge.span == span)
            .any(|edge| matches!(edge.trigger, Trigger::Timeout { .. }));
        let warning = Diagnostic::warning(format!(
            "this {} is always a violation",
            if is_timeout { "timeout" } else { "edge" }
        ))
        .label(span, why)
        .help("if that is meant, add `fail \"why\"` to word the violation");
        Some(in_instance(words, warning, process))
    };
    edges.into_iter().filter_map(warn).collect()
}

/// States that no run reaches, and states that end all monitoring without saying so.
fn odd_states(words: Wording<'_>, part: &Part) -> Vec<Diagnostic> {
    let states_of = |location| part.graph.locals_of(location).map(|local| (local.process, local.state));
    let reachable =
        (0..part.graph.locations.len()).filter(|&location| part.forward.regions[location].is_some());
    let reachable: HashSet<_> = reachable.flat_map(states_of).collect();
    let live: HashSet<_> = part.rows.iter().flat_map(|row| states_of(row.location)).collect();
    let mut warnings = Vec::new();
    for &index in &part.graph.processes {
        let process = &words.model.processes[index];
        for (number, state) in process.states.iter().enumerate().filter(|_| !process.built_in) {
            let warning = if !reachable.contains(&(index, number)) {
                Diagnostic::warning(format!("state `{}` is unreachable", state.name))
                    .label(state.span, "no run gets here")
            } else if state.edges.is_empty()
                && live.contains(&(index, number))
                && !words.model.has_final_state()
            {
                Diagnostic::warning(format!("state `{}` has no edges, and is live for ever", state.name))
                    .label(state.span, "getting here is no violation, and neither is staying")
                    .help("to make getting here a violation, use `fail \"why\"` on the edge; to end a run here, mark it `final`")
            } else {
                continue;
            };
            warnings.push(in_instance(words, warning, index));
        }
    }
    warnings
}
