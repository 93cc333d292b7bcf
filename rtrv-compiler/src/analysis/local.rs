//! What one process can do in one state with given variable values, and whether that is unambiguous.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use rtrv_core::internal::code::op;
use rtrv_core::internal::format::word;

use super::Failure;
use super::graph::{Choice, Effect, Local, Move, Obstacle, Timeout};
use super::wording::{self, Wording};
use crate::budget::{Budget, Limited};
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Span;
use crate::model::computation::Computation;
use crate::model::{Condition, Edge, Model, Remark, Trigger};
use crate::semantics::cases::{Oracle, Tests};
use crate::semantics::edge::{self, Timer};
use crate::semantics::evaluate::{Evaluator, Stop};
use crate::semantics::guard::Scope;
use crate::zone::{Federation, Zone, bit};

/// Evaluates the processes of one group.
pub(super) struct Expander<'a, 'b> {
    pub words: Wording<'a>,
    pub budget: &'a Budget<'b>,
    /// For each of the model's clocks its number in the group.
    pub clock_numbers: Vec<usize>,
    pub clock_names: &'a [String],
    pub class_of: HashMap<usize, usize>,
    pub classes: &'a [Vec<usize>],
    /// Overlaps, each pair of edges once.
    pub overlaps: BTreeMap<(Span, Span), Diagnostic>,
    pub tests: RefCell<Tests>,
}

/// Enough to fix in one go.
const MAX_OVERLAPS: usize = 10;
/// What each answer of one more case costs in steps.
const CASE_COST: usize = 5_000;

impl<'a> Expander<'a, '_> {
    fn model(&self) -> &'a Model {
        self.words.model
    }

    /// The model's variables, with those of one process set.
    fn variables(&self, process: usize, values: &[i64]) -> Vec<i64> {
        let mut all = vec![0; self.model().variables.len()];
        self.model().processes[process]
            .variables
            .iter()
            .zip(values)
            .for_each(|(&index, &value)| all[index] = value);
        all
    }

    pub(super) fn expand(
        &mut self,
        process: usize,
        state: usize,
        values: Vec<i64>,
    ) -> Result<Local, Failure> {
        let (invariant, moves, choices) = (vec![], vec![], vec![]);
        let mut local =
            Local { process, state, values, invariant, moves, choices, timeouts: vec![], reads: 0 };
        match self.evaluate(&mut local) {
            Err(Failure::Spec(mut errors)) => {
                errors = errors.into_iter().map(|error| self.words.situate(error, &local)).collect();
                return Err(Failure::Spec(errors));
            }
            other => other?,
        }
        self.group_moves(&mut local);
        self.check_overlaps(&local)?;
        Ok(local)
    }

    fn evaluate(&mut self, local: &mut Local) -> Result<(), Failure> {
        let variables = self.variables(local.process, &local.values);
        let scope = Scope { variables: &variables, clocks: &self.clock_numbers, oracle: None };
        let state = local.state(self.model());
        let invariant = scope.condition(state.invariant.as_ref())?;
        (local.invariant, local.reads) = (invariant.atoms(), invariant.clocks());
        let has_cases =
            !self.model().values.words.is_empty() && state.edges.iter().any(|edge| !edge.stored().is_empty());
        for index in
            (0..state.edges.len()).filter(|&index| !has_cases || state.edges[index].events().is_empty())
        {
            self.add_edge(local, index, &scope)?;
        }
        let oracle = Oracle::new(&self.tests);
        let scope = Scope { oracle: Some(&oracle), ..scope };
        for (class, events) in self.classes.iter().enumerate().filter(|_| has_cases) {
            let mut goes_on = true;
            while goes_on {
                let (first, answers);
                first = local.moves.len();
                for index in
                    (0..state.edges.len()).filter(|&index| state.edges[index].events().contains(&events[0]))
                {
                    self.add_edge(local, index, &scope)?;
                }
                (answers, goes_on) = oracle.turn();
                self.budget.charge(CASE_COST * answers.len())?;
                local.moves[first..]
                    .iter_mut()
                    .for_each(|own| (own.class, own.answers) = (Some(class), answers.clone()));
            }
        }
        let rivals = local.timeouts.iter().skip(1).filter(|_| self.model().values.formula.is_none());
        let conflicts: Vec<_> = rivals.map(|rival| (local.timeouts[0].edge, rival.edge)).collect();
        local.timeouts.truncate(local.timeouts.len() - conflicts.len());
        for edges in conflicts {
            let message = format!("two timeouts overlap in state `{}`", state.name);
            self.overlap(
                local,
                edges,
                message,
                "both apply".to_owned(),
                "give them `when` conditions that exclude each other",
            );
        }
        Ok(())
    }

    /// Adds the state's edge at `index` as a move or a timeout, unless it is ruled out.
    fn add_edge(&self, local: &mut Local, index: usize, scope: &Scope<'_>) -> Result<(), Failure> {
        let edge = &local.state(self.model()).edges[index];
        // The length of its text bounds the cost of evaluating an edge.
        self.budget.charge(100 + 4 * (edge.span.end - edge.span.start) as usize + scope.variables.len())?;
        let guard = scope.condition(edge.guard.as_ref())?;
        if guard.value() == Some(false) {
            return Ok(());
        }
        let (effect, dim) = (self.effect(local.process, edge, scope)?, self.clock_names.len() + 1);
        if let Some(timer) = Timer::of(edge, scope)? {
            local.reads |= bit(timer.clock);
            local.timeouts.push(Timeout { edge: index, timer, effect });
        } else {
            local.reads |= guard.clocks();
            let zones = guard.restrict([Zone::all(dim)].into_iter().collect(), self.budget)?;
            self.budget.charge_zones(zones.len() * (dim - 1), dim)?;
            let guard = zones.iter().map(Zone::facets).collect();
            local.moves.push(Move { edge: index, guard, class: None, answers: vec![], effect });
        }
        Ok(())
    }

    fn effect(&self, process: usize, edge: &Edge, scope: &Scope<'_>) -> Result<Effect, Diagnostic> {
        let (model, mut warning, mut obstacle) = (self.model(), None, None);
        match &edge.remark {
            Some(Remark::Warn(text)) => warning = Some(text.clone()),
            Some(Remark::Fail(text)) => obstacle = Some(Obstacle::Fail(text.clone())),
            None => {}
        }
        let mut evaluator = Evaluator::new(scope.variables);
        let mut statements = Vec::new();
        match edge::take_with_values(model, edge, &mut evaluator, scope.oracle) {
            Err(Stop::Range { variable: Some(index), value, .. }) => {
                _ = obstacle.get_or_insert(Obstacle::Range(index, value))
            }
            other => statements = other.map_err(Stop::into_diagnostic)?,
        }
        let variables = evaluator.variables;
        let process = &model.processes[process];
        if let (None, Some(invariant)) = (&obstacle, &process.states[edge.target].invariant) {
            obstacle = false_part(invariant, &variables)?.map(Obstacle::Invariant);
        }
        let values = process.variables.iter().map(|&index| variables[index]).collect();
        let resets =
            evaluator.clocks.iter().fold(0, |mask, reset| mask | bit(self.clock_numbers[reset.clock - 1]));
        for shift in model.values.shifts.iter().filter(|shift| edge.resets.contains(&shift.clock)) {
            let bound = Computation::of(&shift.bound, &|index| Computation::constant(variables[index]));
            let word = word::CLOCKS + self.clock_numbers[shift.clock] - 1;
            statements.push(
                Computation::constant(shift.most).with(op::SUBTRACT, bound).under(op::SHIFT, word as u64),
            );
        }
        let action = Computation::sequence(statements);
        Ok(Effect { state: edge.target, values, resets, action, warning, obstacle })
    }

    fn group_moves(&self, local: &mut Local) {
        let (mut choices, mut known) = (Vec::<Choice>::new(), HashMap::new());
        for (index, own) in local.moves.iter().enumerate() {
            let Trigger::Events(events) = &local.state(self.model()).edges[own.edge].trigger else {
                continue;
            };
            for event in events {
                let class = self.class_of[event];
                if self.classes[class][0] == *event && own.class.is_none_or(|only| only == class) {
                    let position = *known.entry((class, &own.answers, &own.effect)).or_insert(choices.len());
                    match choices.get_mut(position) {
                        Some(choice) => choice.moves.push(index),
                        None => choices.push(Choice { class, moves: vec![index] }),
                    }
                }
            }
        }
        choices.sort_by_key(|choice| choice.class);
        local.choices = choices;
    }

    fn check_overlaps(&mut self, local: &Local) -> Limited<()> {
        let dim = self.clock_names.len() + 1;
        let bounds: Vec<_> = local.invariant.iter().map(|&(constraint, _)| constraint).collect();
        let Some(invariant) = Zone::of(dim, &bounds) else { return Ok(()) };
        let case = |choice: &Choice| (choice.class, &local.moves[choice.moves[0]].answers);
        for alternatives in
            local.choices.chunk_by(|a, b| case(a) == case(b)).filter(|alternatives| alternatives.len() > 1)
        {
            let mut earlier: Vec<(usize, Federation)> = Vec::new();
            for choice in alternatives {
                let others = earlier.len();
                for own in choice.moves.iter().map(|&index| &local.moves[index]) {
                    let zones: Federation =
                        own.guard.iter().filter_map(|guard| invariant.part_within(guard)).collect();
                    for (edge, other) in &earlier[..others] {
                        let both = other.intersection(&zones, self.budget)?;
                        if !both.is_empty() {
                            self.event_overlap(local, (*edge, own.edge), choice.class, &both);
                        }
                    }
                    earlier.push((own.edge, zones));
                }
            }
        }
        Ok(())
    }

    fn event_overlap(&mut self, local: &Local, edges: (usize, usize), class: usize, both: &Federation) {
        let (event, state) = (self.words.event(self.classes[class][0]), &local.state(self.model()).name);
        let message = format!("two edges overlap on `{event}` in state `{state}`");
        // An overlap may lie wholly between two nanoseconds.
        let values = match both.iter().find_map(Zone::corner) {
            Some(point) => wording::values(self.clock_names, &point, local.reads),
            None => wording::conjunction(self.clock_names, &both[0].facets()),
        };
        let witness = if values.is_empty() {
            "both are enabled".to_owned()
        } else {
            format!("both are enabled at {values}")
        };
        self.overlap(
            local,
            edges,
            message,
            witness,
            "make their guards exclude each other, or give them the same effect",
        );
    }

    fn overlap(
        &mut self,
        local: &Local,
        edges: (usize, usize),
        message: String,
        witness: String,
        help: &str,
    ) {
        let span = |edge: usize| local.state(self.words.model).edges[edge].span;
        let (first, second) = (span(edges.0.min(edges.1)), span(edges.0.max(edges.1)));
        if self.overlaps.len() < MAX_OVERLAPS && !self.overlaps.contains_key(&(first, second)) {
            let error =
                Diagnostic::error(message).label(second, witness).label(first, "the other edge").help(help);
            self.overlaps.insert((first, second), self.words.situate(error, local));
        }
    }
}

/// The part of an invariant that these variable values make false, if any.
pub(super) fn false_part(invariant: &Condition, variables: &[i64]) -> Result<Option<Span>, Diagnostic> {
    match invariant {
        Condition::Data(expr) => Ok((expr.evaluate(variables)? == 0).then_some(expr.span)),
        Condition::All(operands) => {
            operands.iter().find_map(|operand| false_part(operand, variables).transpose()).transpose()
        }
        _ => Ok(None),
    }
}
