//! One monitor or imported network, stepped on the fly: which steps a state has, and where they lead.
//!
//! It knows states and variables. What it says of clocks is left to the caller, as constraints and updates.

mod bounds;
mod describe;
mod guidance;
mod range;
mod steps;

use std::sync::Arc;

use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::{Sources, Span};
use crate::model::{Edge, Link, Model, Named, Pace, Party, Remark};
use crate::semantics::evaluate::{Evaluator, Stop};
use crate::semantics::guard::Scope;

pub use self::bounds::{ClockBounds, Keep};
pub use self::guidance::suggest;
pub use crate::model::names;
pub use crate::semantics::evaluate::ClockUpdate;
pub use crate::zone::{Bound, Constraint, Zone};

/// The location of each process, and then the value of each variable.
pub type State = Box<[i64]>;

/// The discrete meaning of one model.
pub struct System {
    pub(crate) model: Model,
    pub(crate) links: Vec<Link>,
    /// For each process, the links of which it is the first party that must take part, each after its event, ascending.
    leads: Vec<Vec<(usize, usize)>>,
    /// The links in which no party must take part.
    leaderless: Vec<usize>,
    urgent: Vec<usize>,
    has_timeouts: bool,
    clock_numbers: Vec<usize>,
    sources: Arc<Sources>,
    pub(crate) nominal_unit: Option<i64>,
    pub(crate) warnings: Vec<Diagnostic>,
}

/// An error in the model that a run brought out, such as a division by zero.
#[derive(Debug)]
pub struct Fault(pub(crate) Box<Diagnostic>);

impl From<Diagnostic> for Fault {
    fn from(error: Diagnostic) -> Self {
        Self(Box::new(error))
    }
}

/// What limits a stay in a state.
#[derive(Clone, Debug, Default)]
pub struct Stay {
    /// Holds from entry to exit.
    pub invariant: Vec<Constraint>,
    /// Time passes only from and to values within this. Beyond it a timeout is overdue.
    pub horizon: Vec<Constraint>,
    /// Time does not pass at all.
    pub is_urgent: bool,
}

/// Edges that are taken together. A guard with alternatives makes a step for each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// None for a timeout.
    pub link: Option<usize>,
    /// Each moving process with the index of an edge of its location, in the order of their updates.
    pub edges: Vec<(usize, usize)>,
    /// What the clocks must meet.
    pub guard: Vec<Constraint>,
}

/// Where a step leads, if the target's [`System::stay`] allows it.
#[derive(Clone, Debug)]
pub struct Arrival {
    /// The target.
    pub state: State,
    /// In their order.
    pub clocks: Vec<ClockUpdate>,
}

/// Why a step whose guard holds is not taken.
pub(crate) enum Refusal {
    /// The edge has a `fail`.
    Fails,
    Stopped(Stop),
}

impl System {
    pub(crate) fn new(sources: Arc<Sources>, events: &[Named], model: Model) -> Self {
        let links =
            model.network.as_ref().map_or_else(|| shared_events(events, &model), |own| own.links.clone());
        let (mut leads, mut leaderless) = (vec![Vec::new(); model.processes.len()], Vec::new());
        for (index, link) in links.iter().enumerate() {
            match link.parties.iter().find(|party| !party.is_optional) {
                Some(party) => leads[party.process].push((party.event, index)),
                None => leaderless.push(index),
            }
        }
        leads.iter_mut().for_each(|own| own.sort_unstable());
        let edges =
            || model.processes.iter().flat_map(|process| &process.states).flat_map(|state| &state.edges);
        Self {
            urgent: (0..links.len()).filter(|&link| links[link].is_urgent).collect(),
            has_timeouts: edges().any(|edge| edge.events().is_empty()),
            clock_numbers: (1..=model.clocks.len()).collect(),
            nominal_unit: None,
            warnings: vec![],
            model,
            links,
            leads,
            leaderless,
            sources,
        }
    }

    /// The nanoseconds that stand for the model's unit of time, if it needs one and none was given.
    pub fn nominal_unit(&self) -> Option<i64> {
        self.nominal_unit
    }

    /// Where every run starts, with all clocks at zero.
    pub fn initial(&self) -> State {
        let locations = self.model.processes.iter().map(|process| process.initial as i64);
        locations.chain(self.model.variables.iter().map(|variable| variable.initial)).collect()
    }

    /// Whether the model has final states, and every process that has some is in one.
    pub fn is_final(&self, state: &[i64]) -> bool {
        let is_done = |(process, own): (usize, &crate::model::Process)| {
            !own.has_final_state || self.location(state, process).is_final
        };
        self.model.has_final_state() && self.model.processes.iter().enumerate().all(is_done)
    }

    /// None if the variables make an invariant false, so that the state cannot be entered.
    pub fn stay(&self, state: &[i64]) -> Result<Option<Stay>, Fault> {
        let Ok(invariant) = self.invariant(state)? else { return Ok(None) };
        let horizon = self.timeouts(state)?.into_iter().map(|(.., timer)| timer.horizon()).collect();
        let invariant = invariant.into_iter().map(|(constraint, _)| constraint).collect();
        Ok(Some(Stay { invariant, horizon, is_urgent: self.urgency(state)?.is_some() }))
    }

    /// The invariants' bounds with their places, or the location whose invariant is false.
    pub(crate) fn invariant(
        &self,
        state: &[i64],
    ) -> Result<Result<Vec<(Constraint, Span)>, usize>, Diagnostic> {
        let mut bounds = Vec::new();
        for process in 0..self.model.processes.len() {
            let location = self.location(state, process);
            let Some(invariant) = &location.invariant else { continue };
            let formula = self.scope(state).condition(Some(invariant))?;
            if formula.value() == Some(false) {
                return Ok(Err(process));
            }
            if !formula.is_convex() {
                return Err(Diagnostic::error("an invariant cannot have alternatives about clocks")
                    .label(location.span, "in this location"));
            }
            bounds.extend(formula.atoms());
        }
        Ok(Ok(bounds))
    }

    /// What stops time in `state`, if anything does.
    pub(crate) fn urgency(&self, state: &[i64]) -> Result<Option<Span>, Diagnostic> {
        let mut locations = (0..self.model.processes.len()).map(|process| self.location(state, process));
        if let Some(location) = locations.find(|location| location.pace != Pace::Free) {
            return Ok(Some(location.span));
        }
        let mut steps = Vec::new();
        self.urgent.iter().try_for_each(|&link| self.add_steps(state, link, &[], &mut steps))?;
        let mut edges = steps.iter().flat_map(|step| &step.edges);
        Ok(edges.next().map(|&(process, edge)| self.edge(state, process, edge).span))
    }

    /// None if an edge has a `fail`, or puts a variable out of range where that only disables it.
    pub fn take(&self, state: &[i64], step: &Step) -> Result<Option<Arrival>, Fault> {
        let overflow_is_fault = self.model.network.as_ref().is_some_and(|network| network.overflow_is_fault);
        match self.attempt(state, step) {
            Ok(arrival) => Ok(Some(arrival)),
            Err(Refusal::Fails) => Ok(None),
            Err(Refusal::Stopped(Stop::Range { .. })) if !overflow_is_fault => Ok(None),
            Err(Refusal::Stopped(stop)) => Err(self.situate(stop.into_diagnostic(), state).into()),
        }
    }

    pub(crate) fn attempt(&self, state: &[i64], step: &Step) -> Result<Arrival, Refusal> {
        let (mut evaluator, mut target) = (Evaluator::new(self.values(state)), State::from(state));
        for &(process, edge) in &step.edges {
            let edge = self.edge(state, process, edge);
            if matches!(edge.remark, Some(Remark::Fail(_))) {
                return Err(Refusal::Fails);
            }
            target[process] = edge.target as i64;
            crate::semantics::edge::take(&self.model, edge, &mut evaluator).map_err(Refusal::Stopped)?;
        }
        target[self.model.processes.len()..].copy_from_slice(&evaluator.variables);
        Ok(Arrival { state: target, clocks: evaluator.clocks })
    }

    pub(crate) fn location(&self, state: &[i64], process: usize) -> &crate::model::State {
        &self.model.processes[process].states[state[process] as usize]
    }

    pub(crate) fn edge(&self, state: &[i64], process: usize, edge: usize) -> &Edge {
        &self.location(state, process).edges[edge]
    }

    fn values<'s>(&self, state: &'s [i64]) -> &'s [i64] {
        &state[self.model.processes.len()..]
    }

    fn scope<'s>(&'s self, state: &'s [i64]) -> Scope<'s> {
        Scope { variables: self.values(state), clocks: &self.clock_numbers, oracle: None }
    }
}

/// In a spec, an event links all the processes that name it.
fn shared_events(events: &[Named], model: &Model) -> Vec<Link> {
    let mut links: Vec<_> = events.iter().map(|event| Link::new(&event.name, event.span, vec![])).collect();
    for (process, own) in model.processes.iter().enumerate() {
        own.alphabet.iter().for_each(|&event| links[event].parties.push(Party::new(process, event)));
    }
    links.retain(|link| !link.parties.is_empty());
    links
}
