//! Builds the [`Graph`] of a group of processes: at least what a run can reach.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use rtrv_core::internal::format::{MAX_CLOCKS, MAX_CLOCKS_WITH_VALUES};

use super::Failure;
use super::frontier::{Frontier, Values};
use super::graph::{Conjunction, Effect, Graph, Label, Location, Transition};
use super::local::{Expander, false_part};
use super::wording::Wording;
use crate::budget::{Budget, Limit, Limited};
use crate::diagnostics::Diagnostic;
use crate::model::{Model, Trigger};
use crate::semantics::cases::{Answers, Tests};
use crate::semantics::edge::Timer;
use crate::zone::{Clocks, bit};

/// What one more transition costs in steps. The work limit then bounds their memory too.
const TRANSITION_COST: usize = 1_000;

pub(super) fn explore(
    words: Wording<'_>,
    processes: &[usize],
    budget: &Budget<'_>,
) -> Result<Graph, Failure> {
    budget.phase.set("exploring states");
    let model = words.model;
    let (clock_numbers, clocks) = number_clocks(model, processes)?;
    let classes = event_classes(model, processes);
    let class_of = classes
        .iter()
        .enumerate()
        .flat_map(|(class, events)| events.iter().map(move |&event| (event, class)));
    let sees = |class: &Vec<usize>, process: usize| {
        model.processes[process].alphabet.binary_search(&class[0]).is_ok()
    };
    let explorer = |frontier| Explorer {
        frontier,
        outgoing: vec![],
        members: classes
            .iter()
            .map(|class| (0..processes.len()).filter(|&at| sees(class, processes[at])).collect())
            .collect(),
        expander: Expander {
            words,
            budget,
            clock_numbers: clock_numbers.clone(),
            clock_names: &clocks,
            class_of: class_of.clone().collect(),
            classes: &classes,
            overlaps: BTreeMap::new(),
            tests: RefCell::new(Tests::new(&model.values.words)),
        },
        graph: Graph {
            processes: processes.to_vec(),
            clocks: clocks.clone(),
            classes: classes.clone(),
            locals: vec![],
            locations: vec![],
            transitions: vec![],
            tests: Tests::default(),
            shifts: model
                .values
                .shifts
                .iter()
                .map(|shift| (clock_numbers[shift.clock], shift.slack))
                .filter(|&(clock, _)| clock != 0)
                .collect(),
        },
        local_numbers: HashMap::new(),
        location_numbers: HashMap::new(),
    };
    let (mut explorer, result) = Frontier::explore(clocks.len() + 1, |frontier| {
        let mut explorer = explorer(frontier);
        let result = explorer.run();
        (!explorer.frontier.is_crowded(budget)).then_some((explorer, result))
    });
    explorer.graph.tests = explorer.expander.tests.take();
    let mut errors: Vec<_> = std::mem::take(&mut explorer.expander.overlaps).into_values().collect();
    match result {
        Ok(()) => {}
        Err(Failure::Spec(more)) => errors.extend(more),
        Err(Failure::Limit(limit)) => errors.push(explorer.what_grew(words.limit(limit, budget))),
    }
    if errors.is_empty() { Ok(explorer.graph) } else { Err(Failure::Spec(errors)) }
}

fn number_clocks(model: &Model, processes: &[usize]) -> Result<(Vec<usize>, Vec<String>), Diagnostic> {
    let (mut numbers, mut names) = (vec![0; model.clocks.len()], Vec::new());
    let most = if model.values.words.is_empty() { MAX_CLOCKS } else { MAX_CLOCKS_WITH_VALUES };
    for &index in processes.iter().flat_map(|&process| &model.processes[process].clocks) {
        let clock = &model.clocks[index];
        if names.len() == most {
            let message = format!(
                "monitor `{}` passes the limit of {most} clocks that depend on each other",
                model.name
            );
            return Err(Diagnostic::error(message)
                .label(clock.span, "one too many")
                .help("split it into several monitors"));
        }
        names.push(clock.name.clone());
        numbers[index] = names.len();
    }
    Ok((numbers, names))
}

/// Groups the events that are named by exactly the same edges.
fn event_classes(model: &Model, processes: &[usize]) -> Vec<Vec<usize>> {
    let mut signatures = BTreeMap::<usize, Vec<usize>>::new();
    let mut mark = 0;
    let mut sign = |events: &[usize]| {
        mark += 1;
        events.iter().for_each(|&event| signatures.entry(event).or_default().push(mark));
    };
    for process in processes.iter().map(|&process| &model.processes[process]) {
        sign(&process.alphabet);
        for edge in process.states.iter().flat_map(|state| &state.edges) {
            if let Trigger::Events(events) = &edge.trigger {
                sign(events);
            }
        }
    }
    let mut classes = BTreeMap::<Vec<usize>, Vec<usize>>::new();
    signatures.into_iter().for_each(|(event, signature)| classes.entry(signature).or_default().push(event));
    let mut classes: Vec<_> = classes.into_values().collect();
    classes.sort();
    classes
}

struct Explorer<'a, 'b> {
    expander: Expander<'a, 'b>,
    /// For each class of events, the positions of the processes that name it.
    members: Vec<Vec<usize>>,
    graph: Graph,
    frontier: Frontier,
    /// For each location. They go into the graph at the end.
    outgoing: Vec<Vec<Transition>>,
    local_numbers: HashMap<(usize, usize, Vec<i64>), usize>,
    location_numbers: HashMap<Vec<usize>, usize>,
}

/// A transition with some of its processes' edges chosen.
#[derive(Clone)]
struct Draft {
    guard: Vec<Conjunction>,
    answers: Answers,
    movers: Vec<(usize, usize)>,
    effects: Vec<(usize, Effect)>,
}

impl Explorer<'_, '_> {
    fn run(&mut self) -> Result<(), Failure> {
        let model = self.expander.words.model;
        let initial: Vec<_> = model.variables.iter().map(|variable| variable.initial).collect();
        let mut locals = Vec::new();
        for index in self.graph.processes.clone() {
            let process = &model.processes[index];
            let invariant = process.states[process.initial].invariant.as_ref();
            if let Some(span) =
                invariant.map(|invariant| false_part(invariant, &initial)).transpose()?.flatten()
            {
                return Err(self
                    .expander
                    .words
                    .unsatisfiable()
                    .label(span, "this is false at the start")
                    .into());
            }
            let values = process.variables.iter().map(|&variable| initial[variable]).collect();
            locals.push(self.local(index, process.initial, values)?);
        }
        self.location(locals)?;
        self.enter(0, self.frontier.start());
        while let Some(source) =
            self.frontier.pop().filter(|_| !self.frontier.is_crowded(self.expander.budget))
        {
            let Location { invariant, waiting, .. } = &self.graph.locations[source];
            let Some(values) = self.frontier.values(source, invariant, waiting) else { continue };
            self.outgoing[source].clear();
            self.add_timeouts(source, &values)?;
            (0..self.members.len()).try_for_each(|class| self.add_events(source, &values, class))?;
        }
        let Graph { locations, transitions, .. } = &mut self.graph;
        for (source, outgoing) in std::mem::take(&mut self.outgoing).into_iter().enumerate() {
            locations[source].transitions = transitions.len()..transitions.len() + outgoing.len();
            for transition in outgoing {
                locations[transition.target].incoming.push(transitions.len());
                transitions.push(transition);
            }
        }
        Ok(())
    }

    fn enter(&mut self, location: usize, values: Values) {
        let Location { invariant, waiting, .. } = &self.graph.locations[location];
        self.frontier.enter(location, values, invariant, waiting);
    }

    fn local(&mut self, process: usize, state: usize, values: Vec<i64>) -> Result<usize, Failure> {
        let key = (process, state, values);
        if let Some(&known) = self.local_numbers.get(&key) {
            return Ok(known);
        }
        let local = self.expander.expand(process, state, key.2.clone())?;
        self.expander
            .budget
            .charge(TRANSITION_COST * local.moves.len() + 40 * key.2.len() * (1 + local.moves.len()))?;
        self.graph.locals.push(local);
        self.local_numbers.insert(key, self.graph.locals.len() - 1);
        Ok(self.graph.locals.len() - 1)
    }

    fn location(&mut self, locals: Vec<usize>) -> Limited<usize> {
        let number = self.graph.locations.len();
        if let Some(&known) = self.location_numbers.get(&locals) {
            return Ok(known);
        }
        self.expander.budget.check(Limit::States, number + 1)?;
        self.expander.budget.charge(200 * locals.len())?;
        let model = self.expander.words.model;
        let parts = locals.iter().map(|&local| &self.graph.locals[local]);
        let timeouts = parts.clone().flat_map(|local| &local.timeouts);
        let location = Location {
            invariant: parts
                .clone()
                .flat_map(|local| &local.invariant)
                .map(|&(constraint, _)| constraint)
                .collect(),
            stable: Timer::in_turn(timeouts.clone().map(|timeout| timeout.timer)).1,
            waiting: timeouts.map(|timeout| timeout.timer.horizon()).collect(),
            is_final: parts
                .clone()
                .all(|local| local.state(model).is_final || !local.process(model).has_final_state),
            locals: locals.clone(),
            transitions: 0..0,
            incoming: vec![],
        };
        self.graph.locations.push(location);
        self.outgoing.push(vec![]);
        self.location_numbers.insert(locals, number);
        Ok(number)
    }

    fn add_timeouts(&mut self, source: usize, values: &Values) -> Result<(), Failure> {
        let timeout = |(position, &local): (usize, &usize)| {
            let own = self.graph.locals[local].timeouts.iter().enumerate();
            own.map(move |(index, timeout)| (position, (local, index), timeout.timer, timeout.effect.clone()))
        };
        let timeouts: Vec<_> =
            self.graph.locations[source].locals.iter().enumerate().flat_map(timeout).collect();
        let (guards, _) = Timer::in_turn(timeouts.iter().map(|&(_, _, timer, _)| timer));
        for ((position, mover, Timer { clock, after }, effect), guard) in timeouts.into_iter().zip(guards) {
            if effect.obstacle.is_none() {
                let draft = Draft {
                    guard: vec![guard],
                    answers: vec![],
                    movers: vec![mover],
                    effects: vec![(position, effect)],
                };
                self.add((source, values), Label::Timeout { clock, after }, draft)?;
            }
        }
        Ok(())
    }

    fn add_events(&mut self, source: usize, values: &Values, class: usize) -> Result<(), Failure> {
        let (location, budget) = (&self.graph.locations[source], self.expander.budget);
        let options = |position: usize| {
            let local = &self.graph.locals[location.locals[position]];
            let first = local.choices.partition_point(|choice| choice.class < class);
            let own = local
                .choices
                .iter()
                .enumerate()
                .skip(first)
                .take_while(move |(_, choice)| choice.class == class);
            own.filter(|(_, choice)| local.moves[choice.moves[0]].effect.obstacle.is_none())
        };
        budget.charge(20 * self.members[class].len())?;
        if self.members[class].iter().any(|&position| options(position).next().is_none()) {
            return Ok(());
        }
        let mut drafts = vec![Draft {
            guard: vec![location.stable.clone()],
            answers: vec![],
            movers: vec![],
            effects: vec![],
        }];
        for &position in &self.members[class] {
            let (number, mut longer) = (location.locals[position], Vec::new());
            let local = &self.graph.locals[number];
            for (draft, (index, choice)) in
                drafts.iter().flat_map(|draft| options(position).map(move |o| (draft, o)))
            {
                let own = choice.moves.iter().flat_map(|&own| &local.moves[own].guard);
                let answers =
                    self.expander.tests.borrow().both(&draft.answers, &local.moves[choice.moves[0]].answers);
                let Some(answers) = answers else { continue };
                let mut next = Draft {
                    guard: vec![],
                    answers,
                    movers: draft.movers.clone(),
                    effects: draft.effects.clone(),
                };
                budget.charge(TRANSITION_COST + 200 * draft.movers.len())?;
                for (left, right) in
                    draft.guard.iter().flat_map(|left| own.clone().map(move |right| (left, right)))
                {
                    budget.charge(100 * (1 + left.len() + right.len()))?;
                    next.guard.push([&left[..], right].concat());
                }
                next.movers.push((number, index));
                next.effects.push((position, local.moves[choice.moves[0]].effect.clone()));
                longer.push(next);
            }
            drafts = longer;
        }
        drafts.into_iter().try_for_each(|draft| self.add((source, values), Label::Event(class), draft))
    }

    fn add(&mut self, (source, values): (usize, &Values), label: Label, draft: Draft) -> Result<(), Failure> {
        let Some(values) = values.within(&draft.guard, self.expander.budget)? else { return Ok(()) };
        let (mut locals, mut resets): (_, Clocks) = (self.graph.locations[source].locals.clone(), 0);
        for (position, effect) in draft.effects {
            resets |= effect.resets;
            locals[position] = self.local(self.graph.processes[position], effect.state, effect.values)?;
        }
        let target = self.location(locals)?;
        let shifts: Vec<_> =
            self.graph.shifts.iter().copied().filter(|&(clock, _)| resets & bit(clock) != 0).collect();
        self.enter(
            target,
            values.reset(|| resets).free(shifts.iter().fold(0, |clocks, &(clock, _)| clocks | bit(clock))),
        );
        self.outgoing[source].push(Transition {
            source,
            target,
            label,
            guard: draft.guard,
            resets,
            shifts,
            answers: draft.answers,
            movers: draft.movers,
        });
        Ok(())
    }

    /// Adds the variables with the most values, and the size of each process of a product.
    fn what_grew(&self, mut error: Diagnostic) -> Diagnostic {
        let model = self.expander.words.model;
        let mut sizes = Vec::new();
        for &index in &self.graph.processes {
            let process = &model.processes[index];
            let locals = self.graph.locals.iter().filter(|local| local.process == index);
            for (position, &variable) in process.variables.iter().enumerate() {
                let count = locals.clone().map(|local| local.values[position]).collect::<HashSet<_>>().len();
                sizes.push((
                    count,
                    format!("variable `{}` has taken {count} values", model.variables[variable].name),
                ));
            }
            let count = locals.map(|local| local.state).collect::<HashSet<_>>().len();
            sizes.push((count, format!("`{}` has been in {count} states", process.name)));
        }
        sizes.sort_by_key(|&(count, _)| std::cmp::Reverse(count));
        if self.graph.processes.len() > 1 {
            let count = self.graph.processes.len();
            error = error.note(format!("{count} instances depend on each other, so their states multiply"));
        }
        sizes
            .into_iter()
            .take(3)
            .filter(|&(count, _)| count > 1)
            .fold(error, |error, (_, note)| error.note(note))
    }
}
