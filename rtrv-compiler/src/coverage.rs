//! Which of a spec's states, edges and bounds some runs have reached.
//!
//! A table knows rows and columns. This keeps the analysis, which knows what was written.

use std::collections::HashMap;
use std::sync::Arc;

use rtrv_core::internal::Taken;
use rtrv_core::internal::format::word;

use crate::analysis::Part;
use crate::analysis::graph::{Conjunction, Graph, Label, Local, Transition};
use crate::analysis::wording::{self, Wording};
use crate::diagnostics::source::{Sources, Span};
use crate::model::values::Fault;
use crate::model::{Edge, Model, Remark, START, Spec};
use crate::zone::Constraint;

/// What can be reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// It is reached when it is entered.
    State,
    /// It is reached when it is taken. One with `fail` is not listed.
    Edge,
    /// It is reached when a step has been held against it.
    Bound,
}

/// A state, an edge or a bound of one monitor.
#[derive(Clone, Debug)]
pub struct Item {
    /// Which of those.
    pub kind: Kind,
    /// As it is written, after its instance's name in a product.
    pub text: String,
    /// The file and the line of the user's own text for it.
    pub place: (String, usize),
    /// The text of that line.
    pub source: String,
    /// How often it was reached.
    pub count: u64,
    /// For a bound: the least time by which it was met, in nanoseconds.
    pub slack: Option<u64>,
}

/// An item's process, place in the text and kind, and a bound's constraint.
type Key = (usize, Span, Kind, Option<(usize, usize, i64)>);

fn bound_key(local: &Local, span: Span, bound: Constraint) -> Key {
    (local.process, span, Kind::Bound, Some((bound.left, bound.right, bound.bound.largest())))
}

#[derive(Default)]
struct Items {
    places: HashMap<Key, usize>,
    all: Vec<(Key, Item)>,
}

/// The counts of all monitors of a spec.
pub struct Coverage {
    spec: Spec,
    parts: Vec<Vec<Part>>,
    items: Vec<Items>,
}

/// Whether the user has written it, and not the compiler.
fn is_written(sources: &Sources, model: &Model, edge: &Edge) -> bool {
    let starts_with = |keyword: &str| {
        let rest = sources.text(edge.span).strip_prefix(keyword);
        rest.is_some_and(|rest| rest.starts_with(char::is_whitespace))
    };
    let is_own = model.is_flattened || starts_with("on") || starts_with("at");
    is_own && edge.events() != [START] && !matches!(edge.remark, Some(Remark::Fail(_)))
}

impl Items {
    fn add(&mut self, words: Wording<'_>, key: Key, text: impl FnOnce() -> String) {
        let (process, sources) = (&words.model.processes[key.0], words.sources);
        self.places.entry(key).or_insert_with(|| {
            let span = process.instance.filter(|_| process.built_in).unwrap_or(key.1);
            let place = (sources.file(span.file).name.clone(), sources.line(span));
            let source = Fault::quote(sources.line_text(span));
            self.all.push((key, Item { kind: key.2, text: text(), place, source, count: 0, slack: None }));
            self.all.len() - 1
        });
    }

    fn of(words: Wording<'_>, parts: &[Part]) -> Self {
        let (mut items, model, sources) = (Self::default(), words.model, words.sources);
        let is_formula = model.values.formula.is_some();
        for (index, process) in model.processes.iter().enumerate().filter(|_| !is_formula) {
            for (number, state) in
                process.states.iter().enumerate().filter(|(_, state)| !state.name.starts_with('('))
            {
                let name = words.state(index, number);
                items.add(words, (index, state.span, Kind::State, None), || name.clone());
                for edge in state.edges.iter().filter(|edge| is_written(sources, model, edge)) {
                    let text = || format!("{name}: {}", edge_text(words, index, edge));
                    items.add(words, (index, edge.span, Kind::Edge, None), text);
                }
            }
        }
        for graph in parts.iter().map(|part| &part.graph) {
            for local in &graph.locals {
                let edges = &local.state(model).edges;
                let moves = local.moves.iter().filter(|own| own.effect.obstacle.is_none() && !is_formula);
                let guards = moves
                    .flat_map(|own| own.guard.iter().flatten().map(|&bound| (bound, edges[own.edge].span)));
                for (bound, span) in local.invariant.iter().copied().chain(guards) {
                    let text = || match is_formula {
                        true => Fault::quote(sources.text(span)),
                        false => format!(
                            "{}: {}",
                            words.state(local.process, local.state),
                            bound_text(words, graph, bound)
                        ),
                    };
                    items.add(
                        words,
                        bound_key(local, span, if is_formula { ANY_CLOCK } else { bound }),
                        text,
                    );
                }
            }
        }
        items
    }

    fn reach(&mut self, key: Key, slack: Option<u64>) {
        if let Some((_, item)) = self.places.get(&key).map(|&place| &mut self.all[place]) {
            item.count += 1;
            item.slack = item.slack.into_iter().chain(slack).min();
        }
    }
}

/// A formula's window is one bound, whichever of its clocks keeps it.
const ANY_CLOCK: Constraint = Constraint { left: 0, right: 0, bound: crate::zone::Bound::ZERO };

fn edge_text(words: Wording<'_>, process: usize, edge: &Edge) -> String {
    let written = Fault::quote(words.sources.text(edge.span));
    let written = written.split(" says \"").next().unwrap_or_default().trim_end_matches(';');
    if edge.events().is_empty() && !words.model.is_flattened {
        return written.to_owned();
    }
    // An automaton's events are parameters, so the arguments are named in their place.
    let events: Vec<_> = edge.events().iter().take(4).map(|&event| words.event(event)).collect();
    let rest = match words.model.is_flattened {
        true => &format!(" -> {}", words.state(process, edge.target)),
        false => {
            let parts = [" when ", " -> ", " reset ", " set ", " warn "];
            parts.iter().filter_map(|part| written.find(part)).min().map_or("", |at| &written[at..])
        }
    };
    format!("on {}{rest}", events.join(", "))
}

/// A run-time bound is shown as it is written.
fn bound_text(words: Wording<'_>, graph: &Graph, bound: Constraint) -> String {
    let (model, name) = (words.model, &graph.clocks[bound.left.max(bound.right) - 1]);
    match model.values.shifts.iter().find(|shift| model.clocks[shift.clock].name == *name) {
        Some(shift) => {
            let sign = if bound.left == 0 { ">" } else { "<" }.to_owned()
                + if bound.bound.is_strict() { "" } else { "=" };
            format!(
                "{} {sign} {}",
                model.clocks[shift.original].name,
                Fault::quote(words.sources.text(shift.bound.span))
            )
        }
        None => wording::constraint(&graph.clocks, bound),
    }
}

impl Coverage {
    pub(crate) fn new(sources: Arc<Sources>, spec: Spec, parts: Vec<Vec<Part>>) -> Self {
        let of_monitor = |(model, parts): (_, &Vec<Part>)| {
            Items::of(Wording { sources: &sources, events: &spec.events, model }, parts)
        };
        Self { items: spec.monitors.iter().zip(&parts).map(of_monitor).collect(), spec, parts }
    }

    /// The items of the monitor at this position, in the order of the text.
    pub fn items(&self, monitor: usize) -> Vec<&Item> {
        let mut all: Vec<_> = self.items[monitor].all.iter().collect();
        all.sort_by_key(|(key, item)| (&item.place, key));
        all.into_iter().map(|(_, item)| item).collect()
    }

    /// An instance of the monitor at this position has started.
    pub fn start(&mut self, monitor: usize) {
        let model = &self.spec.monitors[monitor];
        for local in self.parts[monitor].iter().flat_map(|part| part.graph.locals_of(0)) {
            self.items[monitor].reach((local.process, local.state(model).span, Kind::State, None), None);
        }
    }

    /// An instance takes an edge. Its table must be the one that was compiled with these counts.
    pub fn take(&mut self, taken: &Taken<'_, '_>) -> Option<()> {
        let monitor = taken.program.table.index();
        let (model, items) = (self.spec.monitors.get(monitor)?, self.items.get_mut(monitor)?);
        let mut row = taken.program.row_number(taken.block);
        let part = self.parts[monitor]
            .iter()
            .find(|part| row.checked_sub(part.rows.len()).map(|rest| row = rest).is_none())?;
        let (graph, row) = (&part.graph, &part.rows[row]);
        let resets = taken.block.iter().skip(word::CLOCKS).take(graph.clocks.len());
        let point: Vec<_> =
            [0].into_iter().chain(resets.map(|reset| taken.now.wrapping_sub(*reset) as i64)).collect();
        let holds = |guard: &&Conjunction| guard.iter().all(|bound| bound.holds_at(&point));
        let step: &Transition = match taken.column.checked_sub(1 + taken.program.timeouts()) {
            None => &graph.transitions[*row.timeouts.get(taken.column - 1)?],
            Some(class) => {
                let case = row.cases.get(class)?.get(taken.case.saturating_sub(1) as usize)?;
                let mut steps = graph.outgoing(row.location).map(|(_, step)| step);
                steps.find(|step| {
                    step.label == Label::Event(class)
                        && graph.tests.follow(case, &step.answers)
                        && step.guard.iter().any(|guard| holds(&guard))
                })?
            }
        };
        let slack = |bound: Constraint| {
            u64::try_from(bound.bound.largest() - (point[bound.left] - point[bound.right])).ok()
        };
        let is_formula = model.values.formula.is_some();
        for (&(_, choice), (local, first, effect)) in step.movers.iter().zip(graph.edges_of(step)) {
            let (edges, target) = (&local.state(model).edges, &local.process(model).states[effect.state]);
            let moves = local
                .choices
                .get(choice)
                .filter(|_| !step.is_timeout())
                .into_iter()
                .flat_map(|own| &own.moves);
            let met = moves
                .map(|&own| &local.moves[own])
                .find_map(|own| Some((own.edge, own.guard.iter().find(holds)?)));
            let span = edges[met.map_or(first, |(edge, _)| edge)].span;
            items.reach((local.process, span, Kind::Edge, None), None);
            if effect.state != local.state {
                items.reach((local.process, target.span, Kind::State, None), None);
            }
            // An invariant has been met when its clock is reset or no longer has that bound.
            let next = graph.locals_of(step.target).find(|next| next.process == local.process)?;
            let ended = local
                .invariant
                .iter()
                .filter(|own| step.resets & own.0.clocks() != 0 || !next.invariant.contains(own));
            let guards = met.into_iter().flat_map(|(_, guard)| guard).map(|&bound| (bound, span));
            for (bound, span) in ended.copied().chain(guards) {
                items.reach(bound_key(local, span, if is_formula { ANY_CLOCK } else { bound }), slack(bound));
            }
        }
        Some(())
    }
}
