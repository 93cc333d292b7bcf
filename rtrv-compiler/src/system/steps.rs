//! The steps out of a state.

use super::{Constraint, Fault, Step, System};
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Span;
use crate::model::{Pace, Party};
use crate::semantics::edge::Timer;
use crate::semantics::guard::ClockCondition;

/// The ways in which one link can be taken in one state.
const MAX_WAYS: usize = 65_536;
/// The edges and bounds in all the steps of one state.
const MAX_SIZE: usize = 4_000_000;

impl System {
    /// The steps that the variables allow, in a fixed order.
    pub fn steps(&self, state: &[i64]) -> Result<Vec<Step>, Fault> {
        self.all_steps(state, true).map_err(|error| self.situate(error, state).into())
    }

    pub(super) fn all_steps(&self, state: &[i64], has_precedence: bool) -> Result<Vec<Step>, Diagnostic> {
        let timeouts = self.timeouts(state)?;
        let (mut guards, mut stable) = Timer::in_turn(timeouts.iter().map(|&(.., timer)| timer));
        if !has_precedence {
            (guards, stable) = (timeouts.iter().map(|(.., timer)| vec![timer.due()]).collect(), vec![]);
        }
        let step = |(&(process, edge, _), guard)| Step { link: None, edges: vec![(process, edge)], guard };
        let mut steps: Vec<_> = timeouts.iter().zip(guards).map(step).collect();
        let mut links = self.leaderless.clone();
        links.reserve(self.leads.len());
        for (process, leads) in self.leads.iter().enumerate() {
            for &event in self.location(state, process).edges.iter().flat_map(|edge| edge.events()) {
                let later = leads[leads.partition_point(|&(own, _)| own < event)..].iter();
                links.extend(later.take_while(|&&(own, _)| own == event).map(|&(_, link)| link));
            }
        }
        steps.reserve(links.len());
        links.sort_unstable();
        links.dedup();
        let is_committed = |process: usize| self.location(state, process).pace == Pace::Committed;
        let any_committed = has_precedence && (0..self.leads.len()).any(is_committed);
        let is_free = |link: usize| !any_committed || self.links[link].is_open;
        for link in links {
            if is_free(link) || self.links[link].parties.iter().any(|party| is_committed(party.process)) {
                self.add_steps(state, link, &stable, &mut steps)?;
            }
        }
        steps.retain(|step| {
            step.link.is_none_or(is_free) || step.edges.iter().any(|&(own, _)| is_committed(own))
        });
        Ok(steps)
    }

    /// Each with its process and its edge.
    pub(super) fn timeouts(&self, state: &[i64]) -> Result<Vec<(usize, usize, Timer)>, Diagnostic> {
        let (mut timeouts, scope) = (Vec::new(), self.scope(state));
        for process in (0..self.leads.len()).take_while(|_| self.has_timeouts) {
            for (edge, own) in self.location(state, process).edges.iter().enumerate() {
                if let Some(timer) = Timer::of(own, &scope)? {
                    timeouts.push((process, edge, timer));
                    break;
                }
            }
        }
        Ok(timeouts)
    }

    pub(super) fn add_steps(
        &self,
        state: &[i64],
        index: usize,
        stable: &[Constraint],
        steps: &mut Vec<Step>,
    ) -> Result<(), Diagnostic> {
        let link = &self.links[index];
        if link.parties.iter().any(|party| !party.is_optional && self.offers(state, party).next().is_none()) {
            return Ok(());
        }
        if let Some(step) = self.only_step(state, index, stable)? {
            steps.extend(step);
            return Ok(());
        }
        let mut drafts = vec![Step { link: Some(index), edges: vec![], guard: stable.to_vec() }];
        for party in &link.parties {
            let ways = self.ways(state, party, link.span)?;
            if ways.is_empty() {
                return Ok(());
            } else if drafts.len() * ways.len() > 1 && !has_room(steps, &drafts, &ways) {
                return Err(too_many_ways(link.span));
            }
            let count = drafts.len();
            drafts.extend((1..ways.len()).flat_map(|_| drafts.clone()).collect::<Vec<_>>());
            for (drafts, (edge, guard)) in drafts.chunks_mut(count).zip(ways) {
                for draft in drafts {
                    draft.edges.extend(edge.map(|edge| (party.process, edge)));
                    draft.guard.extend(&guard);
                }
            }
        }
        steps.extend(drafts.into_iter().filter(|draft| link.is_open || !draft.edges.is_empty()));
        Ok(())
    }

    /// A quick answer for the usual link, whose parties must each take one edge under one conjunction.
    fn only_step(
        &self,
        state: &[i64],
        index: usize,
        stable: &[Constraint],
    ) -> Result<Option<Option<Step>>, Diagnostic> {
        let (mut edges, mut guard) = (Vec::new(), stable.to_vec());
        for party in &self.links[index].parties {
            let mut offers = self.offers(state, party);
            let (Some(edge), None, false) = (offers.next(), offers.next(), party.is_optional) else {
                return Ok(None);
            };
            let formula =
                self.scope(state).condition(self.edge(state, party.process, edge).guard.as_ref())?;
            match formula.value() {
                Some(false) => return Ok(Some(None)),
                Some(true) => {}
                None if formula.is_convex() => {
                    guard.extend(formula.atoms().into_iter().map(|(atom, _)| atom))
                }
                None => return Ok(None),
            }
            edges.push((party.process, edge));
        }
        Ok((!edges.is_empty()).then_some(Some(Step { link: Some(index), edges, guard })))
    }

    /// The edges with which a party could take part, whatever their guards.
    fn offers(&self, state: &[i64], party: &Party) -> impl Iterator<Item = usize> {
        let edges = self.location(state, party.process).edges.iter().enumerate();
        edges.filter(|(_, edge)| edge.events().binary_search(&party.event).is_ok()).map(|(index, _)| index)
    }

    /// Each edge that a party can take with each alternative of its guard, and no edge where it may stay out.
    fn ways(&self, state: &[i64], party: &Party, span: Span) -> Result<Vec<Way>, Diagnostic> {
        let (mut ways, mut guards, mut size) = (Vec::new(), Vec::new(), 0);
        let alternatives =
            |formula: &ClockCondition| formula.alternatives(MAX_WAYS).ok_or_else(|| too_many_ways(span));
        for edge in self.offers(state, party) {
            let guard = self.scope(state).condition(self.edge(state, party.process, edge).guard.as_ref())?;
            let known = ways.len();
            match guard.value() {
                Some(false) => continue,
                Some(true) => ways.push((Some(edge), vec![])),
                None => ways.extend(alternatives(&guard)?.into_iter().map(|guard| (Some(edge), guard))),
            }
            size += size_of_ways(&ways[known..]);
            if size > MAX_SIZE {
                return Err(too_many_ways(span));
            }
            guards.extend(party.is_optional.then_some(guard));
        }
        if party.is_optional {
            ways.extend(
                alternatives(&ClockCondition::Any(guards).negated())?.into_iter().map(|guard| (None, guard)),
            );
        }
        Ok(ways)
    }
}

type Way = (Option<usize>, Vec<Constraint>);

fn size_of_ways(ways: &[Way]) -> usize {
    ways.iter().map(|(_, guard)| 1 + guard.len()).sum()
}

/// Whether each of `drafts` can go on in each of `ways`, beside the `steps` that are done.
fn has_room(steps: &[Step], drafts: &[Step], ways: &[Way]) -> bool {
    // Less is not worth a pass over the others.
    const SMALL: usize = 1_024;
    let size = |steps: &[Step]| steps.iter().map(|step| step.edges.len() + step.guard.len()).sum::<usize>();
    let own = size(drafts) * ways.len() + size_of_ways(ways) * drafts.len();
    drafts.len() * ways.len() <= MAX_WAYS && (own <= SMALL || own + size(steps) <= MAX_SIZE)
}

fn too_many_ways(span: Span) -> Diagnostic {
    Diagnostic::error(format!("over the limit of {MAX_WAYS} ways to take one step"))
        .label(span, "this step")
        .note(format!("the steps of one state may have {MAX_SIZE} edges and bounds in all"))
}
