//! A group of processes as one graph: variables have become part of the location, and only clocks remain.

use std::ops::Range;

use crate::diagnostics::source::Span;
use crate::model::computation::Computation;
use crate::model::{Model, Process, State};
use crate::semantics::cases::{Answers, Tests};
use crate::zone::{Bound, Clocks, Constraint, Zone, bit};

/// Constraints that all hold.
pub(crate) type Conjunction = Vec<Constraint>;

/// One process in one state, with values for its variables.
pub(crate) struct Local {
    /// An index into [`Model::processes`].
    pub process: usize,
    pub state: usize,
    pub values: Vec<i64>,
    /// The invariant's bounds on clocks.
    pub invariant: Vec<(Constraint, Span)>,
    /// The `on` edges that the variables do not rule out.
    pub moves: Vec<Move>,
    /// Indices into `moves`, by class of event and then by effect.
    pub choices: Vec<Choice>,
    /// In the order in which they are tried. Only a formula has several.
    pub timeouts: Vec<Timeout>,
    /// The clocks that its invariant and edges read.
    pub reads: Clocks,
}

/// A written edge in one [`Local`].
pub(crate) struct Move {
    /// An index into [`State::edges`].
    pub edge: usize,
    /// Any of these.
    pub guard: Vec<Conjunction>,
    /// If it depends on values: the one class of events that it is for, and the case. The cases of a class are disjoint.
    pub class: Option<usize>,
    pub answers: Answers,
    pub effect: Effect,
}

/// The moves that do the same on one class of events.
pub(crate) struct Choice {
    pub class: usize,
    pub moves: Vec<usize>,
}

pub(crate) struct Timeout {
    pub edge: usize,
    pub timer: crate::semantics::edge::Timer,
    pub effect: Effect,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Effect {
    pub state: usize,
    pub values: Vec<i64>,
    pub resets: Clocks,
    /// What it does to run-time values.
    pub action: Computation,
    pub warning: Option<String>,
    pub obstacle: Option<Obstacle>,
}

/// Why an edge cannot be taken whatever the clocks say.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Obstacle {
    Fail(String),
    /// A variable of the model would get a value outside its range.
    Range(usize, i64),
    /// This part of the target's invariant is false.
    Invariant(Span),
}

pub(crate) struct Location {
    /// For each process of the group an index into [`Graph::locals`].
    pub locals: Vec<usize>,
    pub invariant: Conjunction,
    /// No timeout is due, so events can happen and the location counts as reached.
    pub stable: Conjunction,
    /// Time can pass up to here: no timeout is overdue.
    pub waiting: Conjunction,
    pub is_final: bool,
    pub transitions: Range<usize>,
    pub incoming: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Label {
    /// An index into [`Graph::classes`].
    Event(usize),
    /// Due when `clock` reaches `after`.
    Timeout { clock: usize, after: i64 },
}

pub(crate) struct Transition {
    pub source: usize,
    pub target: usize,
    pub label: Label,
    /// Any of these. They say that the source is stable, or that this is its first timeout that is due.
    pub guard: Vec<Conjunction>,
    pub resets: Clocks,
    /// Those of `resets` that may get any value up to their slack, for a run-time bound.
    pub shifts: Vec<(usize, i64)>,
    /// What the values must be like. The analysis assumes that they can be.
    pub answers: Answers,
    /// The locals that move, each with its choice or its timeout.
    pub movers: Vec<(usize, usize)>,
}

impl Transition {
    pub(crate) fn is_timeout(&self) -> bool {
        matches!(self.label, Label::Timeout { .. })
    }

    /// The values that its resets make of `zone`.
    pub(crate) fn after(&self, zone: Zone) -> Option<Zone> {
        let shifted = |zone: Zone, &(clock, slack): &(usize, i64)| {
            zone.free(bit(clock)).and(Constraint::upper(clock, Bound::at_most(slack)))
        };
        self.shifts.iter().try_fold(zone.reset(self.resets), shifted)
    }

    /// The values from which it leads into `zone`.
    pub(crate) fn before(&self, zone: &Zone) -> impl Iterator<Item = Zone> {
        let shifted = |zone: Zone, &(clock, slack): &(usize, i64)| {
            Some(zone.and(Constraint::upper(clock, Bound::at_most(slack)))?.free(bit(clock)))
        };
        let unreset = self
            .shifts
            .iter()
            .try_fold(zone.clone(), shifted)
            .and_then(|zone| zone.before_reset(self.resets));
        self.guard.iter().filter_map(move |conjunction| unreset.as_ref()?.part_within(conjunction))
    }
}

/// Location 0 is the initial one.
pub(crate) struct Graph {
    /// Indices into [`Model::processes`].
    pub processes: Vec<usize>,
    /// The names of clocks 1 and up.
    pub clocks: Vec<String>,
    /// Events that no edge tells apart.
    pub classes: Vec<Vec<usize>>,
    pub locals: Vec<Local>,
    pub locations: Vec<Location>,
    pub transitions: Vec<Transition>,
    pub tests: Tests,
    /// Each clock that a run-time bound moves, with its slack.
    pub shifts: Vec<(usize, i64)>,
}

impl Graph {
    pub(crate) fn dim(&self) -> usize {
        self.clocks.len() + 1
    }

    pub(crate) fn locals_of(&self, location: usize) -> impl Iterator<Item = &Local> + Clone {
        self.locations[location].locals.iter().map(|&local| &self.locals[local])
    }

    pub(crate) fn outgoing(&self, location: usize) -> impl Iterator<Item = (usize, &Transition)> + Clone {
        self.locations[location].transitions.clone().map(|index| (index, &self.transitions[index]))
    }

    /// The written edge of each local that moves, and its effect. Of equal edges it is the first.
    pub(crate) fn edges_of(&self, transition: &Transition) -> impl Iterator<Item = (&Local, usize, &Effect)> {
        transition.movers.iter().map(|&(local, choice)| {
            let local = &self.locals[local];
            if transition.is_timeout() {
                return (local, local.timeouts[choice].edge, &local.timeouts[choice].effect);
            }
            let first = &local.moves[local.choices[choice].moves[0]];
            (local, first.edge, &first.effect)
        })
    }

    /// Whether any process that moves is put to the test.
    pub(crate) fn is_trigger(&self, transition: &Transition, model: &Model) -> bool {
        self.edges_of(transition).any(|(local, edge, _)| local.state(model).edges[edge].is_trigger)
    }
}

impl Local {
    pub(crate) fn process<'m>(&self, model: &'m Model) -> &'m Process {
        &model.processes[self.process]
    }

    pub(crate) fn state<'m>(&self, model: &'m Model) -> &'m State {
        &self.process(model).states[self.state]
    }

    pub(crate) fn moves_on(&self, class: usize) -> impl Iterator<Item = &Move> + Clone {
        let choices = self.choices.iter().filter(move |choice| choice.class == class);
        choices.flat_map(|choice| &choice.moves).map(|&index| &self.moves[index])
    }
}
