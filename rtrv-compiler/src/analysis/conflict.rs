//! Why a configuration is doomed: the written constraints that can no longer hold together.
//!
//! From a doomed point this walks the most direct way on until every next step is impossible, and then drops
//! each constraint of that walk that the impossibility does not need.

use std::collections::VecDeque;

use super::backward::Sets;
use super::forward::Reachable;
use super::graph::{Conjunction, Graph, Transition};
use super::wording::{self, Wording};
use crate::budget::{Budget, Limited};
use crate::diagnostics::source::Span;
use crate::zone::{Clocks, Constraint, Zone};

const LONGEST_WALK: usize = 48;
/// The most ways on that a message goes into.
const ALTERNATIVES: usize = 3;

pub(crate) struct Conflict {
    /// Such as "`used` needs y > 5ms and x < 20ms".
    pub text: String,
    /// Whether the text is about a single edge or state.
    pub is_single: bool,
    /// Where the text is true.
    pub condition: Conjunction,
    /// The constraints, as written and in words.
    pub demands: Vec<(Span, String)>,
}

/// A constraint on a walk, and who asks for it.
#[derive(Clone)]
struct Demand {
    /// It must hold just before this step of the walk, or just after the last.
    step: usize,
    constraint: Constraint,
    subject: String,
    span: Span,
}

#[derive(Clone, Default)]
struct Walk {
    resets: Vec<Clocks>,
    demands: Vec<Demand>,
}

impl Walk {
    /// The values from which it can be walked.
    fn possible(&self, dim: usize) -> Option<Zone> {
        let mut zone = Zone::all(dim);
        let mut demands = self.demands.iter().rev().peekable();
        for step in (0..=self.resets.len()).rev() {
            zone = zone.before_reset(self.resets.get(step).copied().unwrap_or(0))?;
            while let Some(demand) = demands.next_if(|demand| demand.step == step) {
                zone = zone.and(demand.constraint)?;
            }
            zone = zone.past();
        }
        Some(zone)
    }

    fn is_possible_from(&self, point: &[i64], budget: &Budget<'_>) -> Limited<bool> {
        budget.charge_zones(2 + 2 * self.resets.len() + self.demands.len(), point.len())?;
        Ok(self.possible(point.len()).is_some_and(|zone| zone.contains(point)))
    }
}

pub(crate) struct ConflictFinder<'a> {
    words: Wording<'a>,
    graph: &'a Graph,
    forward: &'a Reachable,
    /// The fewest edges from each location to a final one, if the monitor has final states.
    distances: Option<Vec<usize>>,
    /// Whether a location is worth walking to.
    hopeful: Vec<bool>,
}

impl<'a> ConflictFinder<'a> {
    pub(super) fn new(
        words: Wording<'a>,
        graph: &'a Graph,
        forward: &'a Reachable,
        live: Option<&Sets>,
    ) -> Self {
        let distances = words.model.has_final_state().then(|| distances(graph));
        let hopeful = |at: usize| match live {
            Some(live) => !live[at].is_empty(),
            None => distances.as_ref().is_none_or(|distances| distances[at] != usize::MAX),
        };
        let hopeful = (0..graph.locations.len()).map(hopeful).collect();
        Self { words, graph, forward, distances, hopeful }
    }

    pub(super) fn explain(
        &self,
        mut location: usize,
        point: &[i64],
        budget: &Budget<'_>,
    ) -> Limited<Option<Conflict>> {
        let (mut walk, mut visited, mut taken) = (Walk::default(), vec![location], Vec::new());
        'walk: for _ in 0..LONGEST_WALK {
            let mut steps: Vec<_> = self
                .graph
                .outgoing(location)
                .filter(|(index, step)| {
                    self.hopeful[step.target]
                        && !taken.contains(index)
                        && (!visited.contains(&step.target) || self.renews(step))
                })
                .collect();
            steps.sort_by_key(|(_, step)| self.distances.as_ref().map(|distances| distances[step.target]));
            let mut stuck = Vec::new();
            for (index, step) in steps {
                for guard in &step.guard {
                    let longer = self.extend(&walk, step, guard);
                    if longer.is_possible_from(point, budget)? {
                        (walk, location) = (longer, step.target);
                        walk.demands.retain(|demand| demand.step < walk.resets.len());
                        visited.push(location);
                        taken.push(index);
                        continue 'walk;
                    }
                    let just_before: Vec<_> = point.iter().map(|value| (value - 1).max(0)).collect();
                    stuck.push((longer.is_possible_from(&just_before, budget)?, longer));
                }
            }
            // The last chances say more than those that ran out long ago.
            let some_just_ended = stuck.iter().any(|&(just_ended, _)| just_ended);
            let last = stuck.into_iter().filter(|&(just_ended, _)| just_ended == some_just_ended);
            return self.summarise(last.map(|(_, walk)| walk).take(ALTERNATIVES).collect(), point, budget);
        }
        Ok(None)
    }

    /// Whether going round by this step can help time to go on.
    fn renews(&self, step: &Transition) -> bool {
        let source = &self.graph.locations[step.source];
        self.distances.is_none()
            && source.invariant.iter().chain(&source.waiting).any(|bound| bound.clocks() & step.resets != 0)
    }

    fn extend(&self, walk: &Walk, transition: &Transition, guard: &Conjunction) -> Walk {
        let (mut walk, words) = (walk.clone(), self.words);
        let step = walk.resets.len();
        let subject = words.trigger(self.graph, transition);
        self.add_invariant(&mut walk, transition.source);
        let source = &self.graph.locations[transition.source];
        let region = self.forward.zone(transition.source, self.graph.dim());
        let on_time =
            source.waiting.iter().filter(|&&bound| region.as_ref().is_some_and(|zone| zone.implies(bound)));
        for &constraint in guard.iter().chain(on_time) {
            let edges = || self.graph.edges_of(transition);
            let Some((local, edge, _)) =
                edges().find(|(local, ..)| local.reads & constraint.clocks() != 0).or(edges().next())
            else {
                continue;
            };
            let span = words.own_span(local, local.state(words.model).edges[edge].span);
            walk.demands.push(Demand { step, constraint, subject: subject.clone(), span });
        }
        walk.resets.push(transition.resets);
        self.add_invariant(&mut walk, transition.target);
        walk
    }

    fn add_invariant(&self, walk: &mut Walk, location: usize) {
        for local in self.graph.locals_of(location) {
            let subject = format!("`{}`", self.words.state(local.process, local.state));
            for &(constraint, span) in &local.invariant {
                let span = self.words.own_span(local, span);
                walk.demands.push(Demand {
                    step: walk.resets.len(),
                    constraint,
                    subject: subject.clone(),
                    span,
                });
            }
        }
    }

    fn summarise(&self, stuck: Vec<Walk>, point: &[i64], budget: &Budget<'_>) -> Limited<Option<Conflict>> {
        let (mut texts, mut condition, mut demands, mut is_single) =
            (Vec::new(), Vec::new(), Vec::new(), true);
        for mut walk in stuck {
            for index in (0..walk.demands.len()).rev() {
                let demand = walk.demands.remove(index);
                if walk.is_possible_from(point, budget)? {
                    walk.demands.insert(index, demand);
                }
            }
            let facets = walk.possible(point.len()).map(|zone| zone.facets()).unwrap_or_default();
            condition
                .extend(facets.into_iter().find(|facet| !facet.holds_at(point)).map(Constraint::negated));
            let needs = self.needs(&walk);
            let text = needs.iter().map(|(_, need)| need.as_str()).collect::<Vec<_>>().join(", and ");
            if !texts.contains(&text) {
                is_single &= needs.len() == 1 && texts.is_empty();
                texts.push(text);
                demands.extend(needs);
            }
        }
        Ok((!demands.is_empty()).then(|| Conflict {
            text: texts.join("; or else "),
            is_single,
            condition,
            demands,
        }))
    }

    /// One phrase for each edge or state, edges first, with repeats counted.
    fn needs(&self, walk: &Walk) -> Vec<(Span, String)> {
        let mut needs: Vec<(Span, String, usize)> = Vec::new();
        for group in walk.demands.chunk_by(|a, b| (a.step, &a.subject) == (b.step, &b.subject)) {
            let constraints: Vec<_> = group.iter().map(|demand| demand.constraint).collect();
            let text = format!(
                "{} needs {}",
                group[0].subject,
                wording::conjunction(&self.graph.clocks, &constraints)
            );
            match needs.iter_mut().find(|(_, known, _)| *known == text) {
                Some((.., count)) => *count += 1,
                None => needs.push((group[0].span, text, 1)),
            }
        }
        let phrase = |(span, text, count)| {
            (span, if count == 1 { text } else { format!("{text} ({count} times over)") })
        };
        needs.into_iter().map(phrase).collect()
    }
}

fn distances(graph: &Graph) -> Vec<usize> {
    let mut distances: Vec<_> =
        graph.locations.iter().map(|location| if location.is_final { 0 } else { usize::MAX }).collect();
    let mut queue: VecDeque<_> = (0..distances.len()).filter(|&at| distances[at] == 0).collect();
    while let Some(target) = queue.pop_front() {
        for source in graph.locations[target].incoming.iter().map(|&index| graph.transitions[index].source) {
            if distances[source] == usize::MAX {
                distances[source] = distances[target] + 1;
                queue.push_back(source);
            }
        }
    }
    distances
}
