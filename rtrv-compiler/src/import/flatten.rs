//! Writes out a network as one plain process, for the analysis.
//!
//! Its states are the network's locations and values that a run may reach.

use std::collections::HashMap;
use std::rc::Rc;

use rtrv_core::internal::format::MAX_EVENTS;

use super::clock_offsets::ClockOffsets;
use super::events;
use super::limits::MAX_EVENT_BYTES;
use super::lower::build::number;
use super::overlaps::{is_satisfiable, zone_cost};
use crate::analysis::Failure;
use crate::analysis::frontier::{Frontier, Values};
use crate::analysis::wording::Wording;
use crate::budget::{Budget, Limit, Limited};
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Span;
use crate::model::expr::Comparison;
use crate::model::{Condition, Edge, Model, Named, Process, Remark, Spec, State};
use crate::semantics::evaluate::{Stop, metered};
use crate::system::{self, Refusal, Step, System};
use crate::zone::{Bound, Constraint, bit};

/// What one more edge costs in steps. The work limit then bounds their memory too.
const EDGE_COST: usize = 1_000;
/// What one more bound on a clock costs, likewise.
const BOUND_COST: usize = 200;
/// What one operation of a guard or an update costs in steps.
const OPERATION_COST: usize = 8;
/// The clock that holds a state in which time does not pass to zero.
const DWELL: &str = "dwell";

type Key = Rc<(system::State, ClockOffsets)>;

pub(crate) fn flatten(
    system: &System,
    words: Wording<'_>,
    budget: &Budget<'_>,
) -> Result<Spec, Vec<Diagnostic>> {
    budget.phase.set("exploring states");
    let (events, has_more) = events::list(&system.model);
    if has_more {
        let limit = format!("over the limit of {MAX_EVENTS} events, with {MAX_EVENT_BYTES} bytes of names");
        return Err(vec![Diagnostic::error(limit).label(system.model.span, "").help(SEARCH)]);
    }
    let numbers = || events.iter().enumerate().map(|(index, event)| (event.name.as_str(), index)).collect();
    let (writer, result) = Frontier::explore(system.model.clocks.len() + 2, |frontier| {
        let (keys, states, invariants) = Default::default();
        let mut writer = Writer {
            system,
            budget,
            events: numbers(),
            frontier,
            keys,
            numbers: HashMap::new(),
            states,
            invariants,
        };
        let result = writer.run(words);
        (!writer.frontier.is_crowded(budget)).then_some((writer, result))
    });
    match result {
        Ok(()) => {}
        Err(Failure::Spec(errors)) => return Err(errors),
        Err(Failure::Limit(limit)) => {
            let (processes, states) = (system.model.processes.len(), writer.keys.len());
            let note = format!("{states} states of its {processes} processes had been reached");
            return Err(vec![words.limit(limit, budget).note(note)]);
        }
    }
    let model = writer.finish();
    Ok(Spec { events, monitors: vec![model], fields: vec![], constants: vec![] })
}

const SEARCH: &str =
    "monitor fewer processes with `Compiler::process`, or look for errors with `rtrv search`";

/// Whether it can only become false as time passes. Any other bound of an invariant is settled on entry.
fn is_deadline(constraint: Constraint) -> bool {
    constraint.right == 0
}

fn condition(Constraint { left, right, bound }: Constraint, span: Span) -> Condition {
    let below = if bound.is_strict() { Comparison::Less } else { Comparison::LessEqual };
    let (clock, minus, comparison, value) = match left {
        0 => (right, None, below.mirrored(), -bound.value()),
        _ => (left, right.checked_sub(1), below, bound.value()),
    };
    Condition::Clock { clock: clock - 1, minus, comparison, bound: number(value, span), span }
}

struct Writer<'a, 'b> {
    system: &'a System,
    budget: &'a Budget<'b>,
    events: HashMap<&'a str, usize>,
    keys: Vec<Key>,
    numbers: HashMap<Key, usize>,
    states: Vec<State>,
    /// For each state, on the table's clocks.
    invariants: Vec<Vec<Constraint>>,
    frontier: Frontier,
}

impl Writer<'_, '_> {
    fn run(&mut self, words: Wording<'_>) -> Result<(), Failure> {
        let (start, clocks) = (self.system.initial(), self.system.model.clocks.len());
        let broken = match self.system.invariant(&start)? {
            Ok(bounds) => {
                bounds.into_iter().find(|(own, _)| !own.holds_at(&vec![0; clocks + 1])).map(|(_, span)| span)
            }
            Err(process) => Some(self.system.location(&start, process).span),
        };
        if let Some(span) = broken {
            return Err(words.unsatisfiable().label(span, "this invariant is false at the start").into());
        }
        self.number(start, ClockOffsets::new(clocks))?;
        self.frontier.enter(0, self.frontier.start(), &self.invariants[0], &[]);
        while let Some(source) = self.frontier.pop().filter(|_| !self.frontier.is_crowded(self.budget)) {
            let Some(values) = self.frontier.values(source, &self.invariants[source], &[]) else { continue };
            let key = self.keys[source].clone();
            self.states[source].edges.clear();
            let (steps, operations) = metered(|| self.system.steps(&key.0));
            self.budget.charge(OPERATION_COST * operations)?;
            for step in steps.map_err(|fault| *fault.0)? {
                let (edge, operations) = metered(|| self.edge((source, &values), &key, &step));
                self.states[source].edges.extend(edge?);
                self.budget.charge(OPERATION_COST * operations)?;
            }
        }
        Ok(self.name_states()?)
    }

    fn dwell(&self) -> usize {
        self.system.model.clocks.len()
    }

    fn number(&mut self, state: system::State, offsets: ClockOffsets) -> Result<usize, Failure> {
        let key = Rc::new((state, offsets));
        if let Some(&known) = self.numbers.get(&key) {
            return Ok(known);
        }
        self.budget.check(Limit::States, self.keys.len() + 1)?;
        self.budget.charge(EDGE_COST + 40 * (key.0.len() + self.dwell()))?;
        let (state, offsets) = &*key;
        let deadlines = self
            .system
            .invariant(state)?
            .unwrap_or_default()
            .into_iter()
            .filter(|&(own, _)| is_deadline(own));
        let urgency =
            self.system.urgency(state)?.map(|span| (Constraint::upper(self.dwell() + 1, Bound::ZERO), span));
        let bounds = deadlines.map(|(own, span)| (offsets.read(own), span)).chain(urgency);
        self.invariants.push(bounds.clone().map(|(own, _)| own).collect());
        let bounds: Vec<_> = bounds.map(|(own, span)| condition(own, span)).collect();
        self.budget.charge(BOUND_COST * bounds.len())?;
        self.states.push(State {
            is_final: self.system.is_final(state),
            pace: if urgency.is_some() { crate::model::Pace::Urgent } else { crate::model::Pace::Free },
            invariant: Condition::all(bounds),
            ..State::new(String::new(), self.system.location(state, 0).span)
        });
        self.keys.push(key.clone());
        self.numbers.insert(key, self.keys.len() - 1);
        Ok(self.keys.len() - 1)
    }

    fn edge(
        &mut self,
        (source, values): (usize, &Values),
        key: &Key,
        step: &Step,
    ) -> Result<Option<Edge>, Failure> {
        let (system, (state, offsets)) = (self.system, &**key);
        self.budget.charge(EDGE_COST + 10 * state.len() + BOUND_COST * step.guard.len())?;
        let edges = || step.edges.iter().map(|&(process, edge)| system.edge(state, process, edge));
        let span = edges()
            .find(|edge| edge.guard.is_some())
            .or(edges().next())
            .map_or(system.model.span, |edge| edge.span);
        let event = self.events[system.event(state, step).unwrap_or_default().as_str()];
        let (mut edge, mut guard) =
            (Edge::new(span, event, source), Vec::from_iter(step.guard.iter().map(|&own| offsets.read(own))));
        let Some(values) = values.within(std::slice::from_ref(&guard), self.budget)? else { return Ok(None) };
        let arrival = match system.attempt(state, step) {
            Ok(arrival) => match system
                .invariant(&arrival.state)
                .map_err(|error| system.situate(error, &arrival.state))?
            {
                Ok(invariant) => Ok((arrival, invariant)),
                Err(process) => Err(format!(
                    "the invariant of `{}` would be false",
                    system.location(&arrival.state, process).name
                )),
            },
            Err(refusal) => Err(self.reason(refusal)?),
        };
        match arrival {
            Ok((arrival, invariant)) => {
                let after = offsets.after(&arrival.clocks).ok_or_else(|| {
                    Diagnostic::error("a clock is advanced beyond the limit of 1,000 days").label(span, "")
                })?;
                self.budget
                    .charge(BOUND_COST * invariant.iter().filter(|(own, _)| !is_deadline(*own)).count())?;
                guard.extend(
                    invariant
                        .into_iter()
                        .filter(|&(own, _)| !is_deadline(own))
                        .map(|(own, _)| after.read(own)),
                );
                if !self.is_satisfiable(&guard)? {
                    return Ok(None);
                }
                let (after, resets) = after.settled();
                (edge.target, edge.resets) = (self.number(arrival.state, after)?, resets);
                edge.resets.extend(
                    (self.states[edge.target].pace != crate::model::Pace::Free).then_some(self.dwell()),
                );
                let values =
                    values.reset(|| edge.resets.iter().fold(0, |clocks, clock| clocks | bit(clock + 1)));
                self.frontier.enter(edge.target, values, &self.invariants[edge.target], &[]);
            }
            Err(_) if !self.is_satisfiable(&guard)? => return Ok(None),
            Err(why) => edge.remark = Some(Remark::Fail(why)),
        }
        let open = guard.into_iter().filter(|own| own.left != own.right);
        edge.guard = Condition::all(open.map(|own| condition(own, span)).collect());
        Ok(Some(edge))
    }

    fn is_satisfiable(&self, guard: &[Constraint]) -> Limited<bool> {
        self.budget.charge(zone_cost(guard, self.dwell())).map(|()| is_satisfiable(guard))
    }

    /// A step with a fault is a violation, if a run ever gets to it.
    fn reason(&self, refusal: Refusal) -> Result<String, Failure> {
        Ok(match refusal {
            Refusal::Stopped(Stop::Range { variable: Some(index), value, min, max, .. }) => {
                format!(
                    "`{}` would become {value}, outside its range {min} to {max}",
                    self.system.model.variables[index].name
                )
            }
            Refusal::Stopped(stop @ (Stop::Endless(_) | Stop::Backwards(_))) => {
                return Err(stop.into_diagnostic().into());
            }
            Refusal::Stopped(stop) => stop.into_diagnostic().message,
            Refusal::Fails => String::new(),
        })
    }

    fn finish(mut self) -> Model {
        let network = &self.system.model;
        let mut clocks = network.clocks.clone();
        let mut name = DWELL.to_owned();
        while clocks.iter().any(|clock| clock.name == name) {
            name.push('_');
        }
        clocks.push(Named { name, span: network.span });
        let mut is_read = vec![false; clocks.len()];
        for state in &mut self.states {
            state.pace = crate::model::Pace::Free;
            let conditions =
                state.edges.iter().filter_map(|edge| edge.guard.as_ref()).chain(&state.invariant);
            conditions.for_each(|own| own.accesses(&mut |access| is_read[access.cells].fill(true)));
        }
        self.states
            .iter_mut()
            .flat_map(|state| &mut state.edges)
            .for_each(|edge| edge.resets.retain(|&clock| is_read[clock]));
        let mut process = Process::new(network.name.clone(), self.states, 0);
        process.clocks = (0..clocks.len()).filter(|&clock| is_read[clock]).collect();
        // An event that no state allows is still seen, and a goal that no state meets is still the goal.
        (process.alphabet, process.has_final_state) =
            ((0..self.events.len()).collect(), network.has_final_state());
        let (capacity, recurs, is_flattened) = (network.capacity, network.recurs, true);
        Model {
            clocks,
            processes: vec![process],
            capacity,
            recurs,
            is_flattened,
            ..Model::new(network.name.clone(), network.span)
        }
    }

    /// By their locations, and by the variables that differ among the states with those locations.
    fn name_states(&mut self) -> Limited<()> {
        let (count, mut bytes) = (self.system.model.processes.len(), 0);
        let mut groups = HashMap::<_, Vec<_>>::new();
        self.keys
            .iter()
            .enumerate()
            .for_each(|(index, key)| groups.entry(&key.0[..count]).or_default().push(index));
        for group in groups.into_values() {
            let first = &self.keys[group[0]].0;
            let differs: Vec<_> = (count..first.len())
                .map(|at| group.iter().any(|&own| self.keys[own].0[at] != first[at]))
                .collect();
            for index in group {
                let (state, offsets) = &*self.keys[index];
                let shown = self.system.variables(state).zip(&differs).filter(|(_, differs)| **differs);
                let values: String = shown.map(|((name, value), _)| format!(", {name} = {value}")).collect();
                self.states[index].name = self.system.describe_locations(state)
                    + &values
                    + &offsets.describe(&self.system.model.clocks);
                bytes += self.states[index].name.len();
                self.budget.check(Limit::TableBytes, bytes)?;
            }
        }
        Ok(())
    }
}
