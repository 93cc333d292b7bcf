//! From a monitor's model to its pruned time abstraction.
//!
//! The method is that of Robert, Roy and Fabre, "Evaluation of a Real-Time Monitoring Framework".

mod abstraction;
pub(crate) mod anchors;
mod backward;
mod chain;
mod conflict;
mod explore;
pub(crate) mod formula_reasons;
mod forward;
pub(crate) mod frontier;
pub(crate) mod graph;
pub(crate) mod idle;
pub(crate) mod lines;
pub(crate) mod lint;
mod local;
mod local_progress;
mod progress;
pub(crate) mod reasons;
mod split;
pub(crate) mod tree;
pub(crate) mod wording;

pub(crate) use abstraction::Row;
use backward::{Search, Sets};
use chain::Chain;
use conflict::ConflictFinder;
use forward::Reachable;
use graph::Graph;
use wording::Wording;

use crate::budget::{Budget, Limit, Limited};
use crate::diagnostics::Diagnostic;
use crate::model::START;

const LIVE_PHASE: &str = "finding where the contract can still be met";

/// Processes of one monitor that depend on each other and on no others.
pub(crate) struct Part {
    pub graph: Graph,
    pub forward: Reachable,
    /// The values in each location from which the contract can still be met.
    pub live: Sets,
    pub rows: Vec<Row>,
    /// The most timeouts in a row.
    pub chain: u32,
}

/// A part whose live zones are known, unless its timeouts have no bound.
struct Solved {
    graph: Graph,
    forward: Reachable,
    live: Sets,
    chain: Chain,
}

pub(crate) enum Failure {
    Spec(Vec<Diagnostic>),
    Limit(Limit),
}

impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Self {
        Self::Spec(vec![error])
    }
}

impl From<Limit> for Failure {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

/// A monitor's parts and its warnings, or its errors.
pub(crate) fn analyse(
    words: Wording<'_>,
    budget: &Budget<'_>,
) -> Result<(Vec<Part>, Vec<Diagnostic>), Vec<Diagnostic>> {
    let analysis = Analysis { words, budget };
    let parts = analysis.parts().map_err(|failure| analysis.errors(failure))?;
    let mut warnings: Vec<_> = parts.iter().flat_map(|part| lint::part(words, part)).collect();
    if let (Some(span), [part]) = (words.model.values.formula, &parts[..])
        && part.rows[0].enabled.is_empty()
        && !part.graph.transitions.is_empty()
    {
        warnings.push(
            Diagnostic::warning("no run can meet this formula, so it is violated at the start")
                .label(span, ""),
        );
    }
    if let (Some(_), [part]) = (words.model.capacity, &parts[..]) {
        warnings.extend(lint::start_up_bounds(words, part));
    }
    Ok((parts, warnings))
}

struct Analysis<'a, 'b> {
    words: Wording<'a>,
    budget: &'a Budget<'b>,
}

impl Analysis<'_, '_> {
    fn errors(&self, failure: Failure) -> Vec<Diagnostic> {
        match failure {
            Failure::Spec(errors) => errors,
            Failure::Limit(limit) => vec![self.words.limit(limit, self.budget)],
        }
    }

    /// Runs `task` on every item, so that one run reports the errors of all.
    fn all<T, U>(&self, items: Vec<T>, task: impl Fn(T) -> Result<U, Failure>) -> Result<Vec<U>, Failure> {
        let (mut done, mut errors) = (Vec::new(), Vec::new());
        for item in items {
            match task(item) {
                Ok(result) => done.push(result),
                Err(failure) => errors.extend(self.errors(failure)),
            }
            if self.budget.charge(0).is_err() && !errors.is_empty() {
                break;
            }
        }
        if errors.is_empty() { Ok(done) } else { Err(Failure::Spec(errors)) }
    }

    fn parts(&self) -> Result<Vec<Part>, Failure> {
        let model = self.words.model;
        let mut groups = self.all(split::by_events(model), |processes| self.solve(&processes))?;
        if groups.len() > 1 && model.has_final_state() {
            let entangled = split::entangled(&groups, self.budget)?;
            groups = self.merge(groups, &entangled)?;
        }
        // One part's deadline may be what ends another's timeouts.
        let unbounded = groups.iter().find_map(|group| self.chain_error(group));
        if let Some(error) = unbounded {
            // A part that can rest where it starts ends nothing. With final states it may still be entangled.
            let can_rest = |group: &Solved| {
                group.graph.locations[0].invariant.is_empty() && group.graph.locations[0].waiting.is_empty()
            };
            let is_unbounded = |group: &Solved| !matches!(group.chain, Chain::Bounded(_));
            let marks: Vec<_> = groups.iter().map(|group| is_unbounded(group) || !can_rest(group)).collect();
            let everything = vec![true; groups.len()];
            if marks.iter().filter(|&&mark| mark).count() > 1 {
                let merged = self.merge(groups, if model.has_final_state() { &everything } else { &marks });
                groups =
                    merged.map_err(|failure| Failure::Spec([vec![error], self.errors(failure)].concat()))?;
            } else {
                return Err(error.into());
            }
        }
        self.all(groups, |group| self.finish(group))
    }

    /// Solves the marked groups again as one.
    fn merge(&self, groups: Vec<Solved>, marks: &[bool]) -> Result<Vec<Solved>, Failure> {
        if marks.iter().filter(|&&mark| mark).count() < 2 {
            return Ok(groups);
        }
        let (marked, others): (Vec<_>, Vec<_>) = groups.into_iter().zip(marks).partition(|(_, mark)| **mark);
        let mut processes: Vec<_> = marked.into_iter().flat_map(|(group, _)| group.graph.processes).collect();
        processes.sort_unstable();
        Ok([self.solve(&processes)?].into_iter().chain(others.into_iter().map(|(group, _)| group)).collect())
    }

    fn solve(&self, processes: &[usize]) -> Result<Solved, Failure> {
        let graph = explore::explore(self.words, processes, self.budget)?;
        let solve = || -> Limited<_> {
            let forward = forward::compute(&graph, self.budget)?;
            let search = Search::new(&graph, &forward, self.budget);
            let chain = chain::longest(&search)?;
            if !matches!(chain, Chain::Bounded(_)) {
                let live = search.nothing();
                return Ok((forward, live, chain));
            }
            self.budget.phase.set(LIVE_PHASE);
            let reached = |at: usize| graph.locations[at].is_final.then_some(&graph.locations[at].stable[..]);
            let live = match self.words.model.has_final_state() {
                true if self.words.model.recurs => search.reach(search.recurring(search.sets(reached)?)?)?,
                true => search.reach(search.sets(reached)?)?,
                false => {
                    let known = local_progress::diverging(self.words, &graph, self.budget)?;
                    self.budget.phase.set(LIVE_PHASE);
                    search.diverging(search.sets(|_| Some(&[]))?, known)?
                }
            };
            Ok((forward, live, chain))
        };
        let (forward, live, chain) = solve().map_err(|limit| self.limit_in(&graph, limit))?;
        Ok(Solved { graph, forward, live, chain })
    }

    fn finish(&self, group: Solved) -> Result<Part, Failure> {
        if let Some(error) = self.chain_error(&group).or_else(|| self.start_error(&group)) {
            return Err(error.into());
        }
        let Solved { graph, forward, live, chain } = group;
        let chain = if let Chain::Bounded(length) = chain { length } else { 0 };
        let rows = abstraction::build(&Search::new(&graph, &forward, self.budget), &live);
        let rows = rows.map_err(|limit| self.limit_in(&graph, limit))?;
        let has_start = graph.classes.last() == Some(&vec![START]);
        if has_start && rows[0].enabled.is_empty() && self.words.model.values.formula.is_none() {
            return Err(self
                .words
                .unsatisfiable()
                .label(self.words.model.span, "no values let it start")
                .into());
        }
        Ok(Part { graph, forward, live, rows, chain })
    }

    fn limit_in(&self, graph: &Graph, limit: Limit) -> Diagnostic {
        let location = self.words.location(graph, self.budget.location.get().min(graph.locations.len() - 1));
        let error = self.words.limit(limit, self.budget);
        let error =
            error.note(format!("the zones of the clocks {} grew in `{location}`", graph.clocks.join(", ")));
        match graph.locations.len() {
            count @ 1000.. => {
                error.note(format!("there are {count} combinations of states and variable values"))
            }
            _ => error.note("they multiply where the goal needs clocks of different periods to line up"),
        }
    }

    fn chain_error(&self, group: &Solved) -> Option<Diagnostic> {
        let (words, graph, limit) = (self.words, &group.graph, Limit::Timeouts);
        let name = &words.model.name;
        let (mut error, steps) = match &group.chain {
            Chain::Bounded(_) => return None,
            Chain::Endless(cycle) => {
                let error = Diagnostic::error(format!("silence alone can take timeouts for ever in monitor `{name}`"))
                    .note("an event must first catch up with the timeouts, so there must be a bound on them")
                    .help("let the cycle end: in a state without a timeout, at an invariant, or by counting its rounds");
                (error, cycle)
            }
            Chain::TooLong(chain) => {
                let most = self.budget.limits.get(limit);
                let error = Diagnostic::error(format!(
                    "monitor `{name}` passes the limit of {most} {}",
                    limit.description()
                ))
                .help(format!(
                    "raise it with `{}`; one event may then have to take as many",
                    limit.setting()
                ));
                (error, chain)
            }
        };
        let steps = steps.iter().take(8).map(|&index| &graph.transitions[index]);
        for (local, edge, _) in steps.clone().flat_map(|step| graph.edges_of(step)) {
            let span = words.own_span(local, local.state(words.model).edges[edge].span);
            if error.labels.iter().all(|(known, _)| *known != span) {
                error = error.label(span, "this timeout is taken again and again");
            }
        }
        let way = steps.clone().take(1).map(|step| step.source).chain(steps.map(|step| step.target));
        let way: Vec<_> = way.map(|location| format!("`{}`", words.location(graph, location))).collect();
        Some(error.note(format!("the cycle runs {}", way.join(" -> "))))
    }

    fn start_error(&self, group: &Solved) -> Option<Diagnostic> {
        let (words, start) = (self.words, vec![0; group.graph.dim()]);
        if group.live[0].contains(&start) {
            return None;
        }
        let goal = match words.model.has_final_state() {
            true => "no run can reach a final state",
            false => "it has no final state, so time must be able to go on for ever, and no run lets it",
        };
        let mut error = words.unsatisfiable().label(words.model.span, goal);
        let finder = ConflictFinder::new(words, &group.graph, &group.forward, None);
        let conflict = finder.explain(0, &start, self.budget).ok().flatten();
        let bounds = group
            .graph
            .locals_of(0)
            .flat_map(|local| local.invariant.iter().map(move |bound| (local, bound)));
        match conflict {
            Some(conflict) => {
                error.labels.extend(conflict.demands);
                error = error.note("these constraints cannot all hold");
            }
            None => error.labels.extend(
                bounds.map(|(local, &(_, span))| (words.own_span(local, span), "this runs out".to_owned())),
            ),
        }
        Some(error)
    }
}
