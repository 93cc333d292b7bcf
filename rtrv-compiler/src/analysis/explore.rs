//! Builds the [`Graph`] of a group of processes: whatever is reachable when clocks are ignored.

use std::collections::{BTreeMap, HashMap, HashSet};

use rtrv_core::internal::format::MAX_CLOCKS;

use super::Failure;
use super::graph::{Conjunction, Effect, Graph, Label, Location, Transition};
use super::local::{Expander, false_part};
use super::words::Words;
use crate::budget::{Budget, Limit, Limited};
use crate::diagnostic::Diagnostic;
use crate::model::{Model, Trigger};
use crate::zone::Clocks;

/// What one more transition costs in steps. The work limit then bounds their memory too.
const TRANSITION_COST: usize = 1_000;

pub(super) fn explore(words: Words<'_>, processes: &[usize], budget: &Budget<'_>) -> Result<Graph, Failure> {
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
    let mut explorer = Explorer {
        members: classes
            .iter()
            .map(|class| (0..processes.len()).filter(|&at| sees(class, processes[at])).collect())
            .collect(),
        expander: Expander {
            words,
            budget,
            clock_numbers,
            clock_names: &clocks,
            class_of: class_of.collect(),
            classes: &classes,
            overlaps: BTreeMap::new(),
        },
        graph: Graph {
            processes: processes.to_vec(),
            clocks: clocks.clone(),
            classes: classes.clone(),
            locals: vec![],
            locations: vec![],
            transitions: vec![],
        },
        local_numbers: HashMap::new(),
        location_numbers: HashMap::new(),
    };
    let result = explorer.run();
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
    for &index in processes.iter().flat_map(|&process| &model.processes[process].clocks) {
        let clock = &model.clocks[index];
        if names.len() == MAX_CLOCKS {
            let message = format!(
                "monitor `{}` passes the limit of {MAX_CLOCKS} clocks that depend on each other",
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
    local_numbers: HashMap<(usize, usize, Vec<i64>), usize>,
    location_numbers: HashMap<Vec<usize>, usize>,
}

/// A transition with some of its processes' edges chosen.
#[derive(Clone)]
struct Draft {
    guard: Vec<Conjunction>,
    movers: Vec<(usize, Option<usize>)>,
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
        let mut source = 0;
        while source < self.graph.locations.len() {
            let first = self.graph.transitions.len();
            self.add_timeouts(source)?;
            (0..self.members.len()).try_for_each(|class| self.add_events(source, class))?;
            self.graph.locations[source].transitions = first..self.graph.transitions.len();
            source += 1;
        }
        Ok(())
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
        let timeouts = parts.clone().filter_map(|local| local.timeout.as_ref());
        let location = Location {
            invariant: parts
                .clone()
                .flat_map(|local| &local.invariant)
                .map(|&(constraint, _)| constraint)
                .collect(),
            stable: timeouts.clone().map(|timeout| timeout.due().negated()).collect(),
            waiting: timeouts.map(|timeout| timeout.horizon()).collect(),
            is_final: parts
                .clone()
                .all(|local| local.state(model).is_final || !local.process(model).has_final_state),
            locals: locals.clone(),
            transitions: 0..0,
            incoming: vec![],
        };
        self.graph.locations.push(location);
        self.location_numbers.insert(locals, number);
        Ok(number)
    }

    /// Timeouts that are due together are taken in the order of their processes.
    fn add_timeouts(&mut self, source: usize) -> Result<(), Failure> {
        let mut none_earlier = Conjunction::new();
        for (position, local) in self.graph.locations[source].locals.clone().into_iter().enumerate() {
            let Some(timeout) = &self.graph.locals[local].timeout else { continue };
            let guard = vec![[&none_earlier[..], &[timeout.due()]].concat()];
            none_earlier.push(timeout.due().negated());
            if timeout.effect.obstacle.is_none() {
                let label = Label::Timeout { clock: timeout.clock, after: timeout.after };
                let draft = Draft {
                    guard,
                    movers: vec![(local, None)],
                    effects: vec![(position, timeout.effect.clone())],
                };
                self.add(source, label, draft)?;
            }
        }
        Ok(())
    }

    fn add_events(&mut self, source: usize, class: usize) -> Result<(), Failure> {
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
        let mut drafts =
            vec![Draft { guard: vec![location.stable.clone()], movers: vec![], effects: vec![] }];
        for &position in &self.members[class] {
            let (number, mut longer) = (location.locals[position], Vec::new());
            let local = &self.graph.locals[number];
            for (draft, (index, choice)) in
                drafts.iter().flat_map(|draft| options(position).map(move |o| (draft, o)))
            {
                let own = choice.moves.iter().flat_map(|&own| &local.moves[own].guard);
                let mut next =
                    Draft { guard: vec![], movers: draft.movers.clone(), effects: draft.effects.clone() };
                budget.charge(TRANSITION_COST + 200 * draft.movers.len())?;
                for (left, right) in
                    draft.guard.iter().flat_map(|left| own.clone().map(move |right| (left, right)))
                {
                    budget.charge(100 * (1 + left.len() + right.len()))?;
                    next.guard.push([&left[..], right].concat());
                }
                next.movers.push((number, Some(index)));
                next.effects.push((position, local.moves[choice.moves[0]].effect.clone()));
                longer.push(next);
            }
            drafts = longer;
        }
        drafts.into_iter().try_for_each(|draft| self.add(source, Label::Event(class), draft))
    }

    fn add(&mut self, source: usize, label: Label, draft: Draft) -> Result<(), Failure> {
        let (mut locals, mut resets): (_, Clocks) = (self.graph.locations[source].locals.clone(), 0);
        for (position, effect) in draft.effects {
            resets |= effect.resets;
            locals[position] = self.local(self.graph.processes[position], effect.state, effect.values)?;
        }
        let target = self.location(locals)?;
        self.graph.locations[target].incoming.push(self.graph.transitions.len());
        self.graph.transitions.push(Transition {
            source,
            target,
            label,
            guard: draft.guard,
            resets,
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
