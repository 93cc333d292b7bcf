//! The automata of the Linux kernel's runtime verification, untimed and hybrid.

pub(super) mod dot;
mod labels;
mod values;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rtrv_core::Type;
use rtrv_core::internal::format::MAX_FIELDS;
use rtrv_core::internal::slot;

use super::Settings;
use super::lower::unknown;
use crate::diagnostics::Diagnostic;
use crate::model::names;

use super::bindings::Bindings;
use super::draft::{self, Draft};
use super::limits::{MAX_KERNEL_CLOCKS, MAX_SIZE, within};
use super::lower::build::{compare, number};
use super::lower::{Lowered, error};
use crate::diagnostics::source::{FileId, Span};
use crate::import::Purpose;
use crate::model::expr::{Comparison, Expr, ExprKind};
use crate::model::values::Field;
use crate::model::{Condition, Edge, Model, Named, Process, State, Variable};
use labels::{Alternative, Labels, Test, lines};
use values::{Unit, Values, unit_of};

const START: &str = "__init_";
/// The state before an event that starts the monitor.
const WAITING: &str = "not_yet_started";

/// The automaton as its labels have it.
#[derive(Default)]
struct Written<'t> {
    states: Vec<(&'t str, Option<Test<'t>>)>,
    initial: usize,
    /// Those of each state, with their targets.
    edges: Vec<Vec<(usize, Alternative<'t>)>>,
}

pub(super) fn read(
    file: FileId,
    text: &str,
    stem: String,
    (settings, purpose): (&Settings, Purpose),
    bindings: &Bindings<'_>,
) -> Lowered<Draft> {
    let labels = Labels { file, text };
    let first = dot::past_comments(text);
    let span = labels.span(first.lines().next().unwrap_or(first));
    let written = written(labels, span)?;
    let mut reader = Reader {
        values: Values { bindings },
        model: Model::new(stem, span),
        clocks: HashMap::new(),
        units: HashMap::new(),
        fields: matches!(purpose, Purpose::Monitor).then(Vec::new),
    };
    reader.declare(&written, labels)?;
    let (mut draft, mut events, mut states) =
        (Draft { has_fixed_events: true, ..Draft::default() }, HashMap::new(), vec![]);
    for ((name, invariant), edges) in written.states.iter().zip(&written.edges) {
        let mut state = State::new(draft::identifier(name), labels.span(name));
        state.invariant = invariant.map(|test| reader.condition(test)).transpose()?;
        for (target, own) in edges {
            let name = Named { name: own.event.to_owned(), span: labels.span(own.event) };
            let event =
                *events.entry(own.event).or_insert_with(|| draft.label(name.clone(), Some(name.name)));
            state.edges.push(reader.edge(own, event, *target)?);
        }
        states.push(state);
    }
    let (mut initial, mut starts) = (written.initial, names(&settings.starts));
    let has_no_edge =
        |event: &&String| written.edges[written.initial].iter().all(|(_, own)| own.event != *event);
    starts.extend(
        settings
            .first_events
            .iter()
            .filter(|event| events.contains_key(event.as_str()))
            .filter(has_no_edge)
            .cloned(),
    );
    if let Some(unseen) = starts.iter().find(|name| !events.contains_key(name.as_str())) {
        let error =
            unknown("event", &Named { name: unseen.clone(), span }, BTreeSet::from_iter(events.into_keys()));
        return Err(Diagnostic { labels: vec![], ..error });
    }
    if !starts.is_empty() {
        // Every other state is a goal, so that a run in which the monitor never starts is pending and not ok.
        if settings.finals.is_empty() {
            states.iter_mut().for_each(|state| state.is_final = true);
            reader.model.recurs = true;
        }
        let mut waiting = State::new(WAITING.to_owned(), span);
        for (name, event) in BTreeMap::from_iter(events) {
            let is_start = starts.iter().any(|start| start == name);
            // Another first event is taken, as with `da_handle_start_run_event`.
            if !is_start && settings.first_events.iter().any(|first| first == name) {
                waiting
                    .edges
                    .extend(states[initial].edges.iter().filter(|edge| edge.events() == [event]).cloned());
                continue;
            }
            let resets = (0..reader.model.clocks.len()).filter(|_| is_start).collect();
            waiting.edges.push(Edge {
                resets,
                ..Edge::new(span, event, if is_start { initial } else { states.len() })
            });
        }
        initial = states.len();
        states.push(waiting);
    }
    let process = Process::new(reader.model.name.clone(), states, initial);
    reader.model.processes.push(process);
    draft.fields = reader.fields.unwrap_or_default();
    draft.finish(reader.model, |_, _| true)
}

fn written(labels: Labels<'_>, whole: Span) -> Lowered<Written<'_>> {
    let (graph, mut own, mut numbers) =
        (dot::read(labels.file, labels.text)?, Written::default(), HashMap::new());
    let mut start = None;
    for (name, label) in graph.nodes {
        if let Some(initial) = name.strip_prefix(START) {
            if *start.get_or_insert(initial) != initial {
                return Err(error("an automaton has one initial state", labels.span(name)));
            }
            continue;
        }
        let number = *numbers.entry(name).or_insert_with(|| {
            own.states.push((name, None));
            own.edges.push(vec![]);
            own.states.len() - 1
        });
        let mut label = label.into_iter().flat_map(lines);
        if let Some(first) = label.next().filter(|&first| first != name && first.contains([';', '<', '>'])) {
            return Err(error("the first line of a state's label is its name", labels.span(first))
                .help(format!("put an invariant on the second, as in `{name}\\nclk < 5ms`")));
        }
        for (position, line) in label.enumerate() {
            let test = labels.test(line)?;
            if position > 0 || !matches!(test.comparison, Comparison::Less | Comparison::LessEqual) {
                return Err(error("a state's invariant is one upper bound on a clock", test.span));
            }
            own.states[number].1 = Some(test);
        }
    }
    let start = start.ok_or_else(|| {
        error("this graph has no initial state", whole)
            .help("a kernel model marks the state `S` with a node `__init_S`")
    })?;
    own.initial = *numbers
        .get(start)
        .ok_or_else(|| error(format!("there is no state `{start}`"), labels.span(start)))?;
    let mut count = 0;
    for (from, to, label) in graph.edges.into_iter().filter(|(from, ..)| !from.starts_with(START)) {
        let span = labels.span(from).to(labels.span(to));
        let target =
            *numbers.get(to).ok_or_else(|| error("an edge cannot lead to the mark of the start", span))?;
        let label = label.filter(|label| lines(label).next().is_some());
        count += label.map_or(0, str::len);
        within(count, MAX_SIZE, "bytes in the labels of all edges", span)?;
        for line in lines(label.ok_or_else(|| error("this edge has no event in a `label`", span))?) {
            own.edges[numbers[from]].push((target, labels.alternative(line)?));
        }
    }
    Ok(own)
}

impl<'t> Written<'t> {
    fn tests_in(&self, state: usize) -> impl Iterator<Item = &Test<'t>> {
        let guards = self.edges[state].iter().flat_map(|(_, own)| own.guard.iter().flatten());
        self.states[state].1.iter().chain(guards)
    }

    /// Whether a run can test `clock` before anything has reset it.
    fn is_read_early(&self, clock: &str) -> bool {
        let (mut open, mut seen) = (vec![self.initial], vec![false; self.states.len()]);
        while let Some(state) = open.pop() {
            if std::mem::replace(&mut seen[state], true) {
                continue;
            } else if self.tests_in(state).any(|test| test.variable == clock) {
                return true;
            }
            open.extend(
                self.edges[state]
                    .iter()
                    .filter(|(_, own)| own.reset != Some(clock))
                    .map(|&(target, _)| target),
            );
        }
        false
    }
}

struct Reader<'t, 'b> {
    values: Values<'b>,
    model: Model,
    /// Each with the variable that says whether it has been reset yet, if that matters.
    clocks: HashMap<&'t str, (usize, Option<usize>)>,
    units: HashMap<&'t str, Unit>,
    /// The values of the environment that have not been fixed. A search takes none.
    fields: Option<Vec<Field>>,
}

impl<'t> Reader<'t, '_> {
    /// Variables that are reset are clocks.
    fn declare(&mut self, written: &Written<'t>, labels: Labels<'t>) -> Lowered<()> {
        for name in written.edges.iter().flatten().filter_map(|(_, own)| own.reset) {
            if !self.clocks.contains_key(name) {
                let started = written.is_read_early(name).then(|| {
                    self.model.variables.push(Variable {
                        name: format!("{name}.started"),
                        min: 0,
                        max: 1,
                        initial: 0,
                    });
                    self.model.variables.len() - 1
                });
                self.clocks.insert(name, (self.model.clocks.len(), started));
                self.model.clocks.push(Named { name: name.to_owned(), span: labels.span(name) });
                within(self.clocks.len(), MAX_KERNEL_CLOCKS, "clocks", labels.span(name))?;
            }
        }
        for test in (0..written.states.len()).flat_map(|state| written.tests_in(state)) {
            if let Some(unit) = unit_of(test.value) {
                self.units.entry(test.variable).or_insert(unit);
            }
        }
        match written
            .states
            .iter()
            .filter_map(|(_, test)| *test)
            .find(|test| !self.clocks.contains_key(test.variable))
        {
            Some(test) => Err(error(
                format!("no edge resets `{}`, so this deadline never begins", test.variable),
                test.span,
            )),
            None => Ok(()),
        }
    }

    /// A value of the environment as a field, unless it has been fixed.
    fn field(&mut self, name: &str, unit: Option<Unit>, span: Span) -> Lowered<Option<Expr>> {
        let is_open = self.values.bindings.text(name).is_none()
            && name.chars().all(|own| own.is_ascii_alphanumeric() || own == '_');
        let Some(fields) = self
            .fields
            .as_mut()
            .filter(|_| is_open && !name.starts_with(|first: char| first.is_ascii_digit()))
        else {
            return Ok(None);
        };
        let position = fields.iter().position(|field| field.name == name).unwrap_or_else(|| {
            let of = if unit.is_some() { Type::Time } else { Type::Int };
            fields.push(Field {
                event: 0,
                name: name.to_owned(),
                span,
                of,
                range: None,
                initial: 0,
                is_read: true,
            });
            fields.len() - 1
        });
        within(fields.len(), MAX_FIELDS, "values of the environment", span)?;
        Ok(Some(Expr { kind: ExprKind::Stored(slot::OWN + 1 + position), span }))
    }

    fn condition(&mut self, Test { variable, comparison, value, span }: Test<'t>) -> Lowered<Condition> {
        let unit = self.units.get(variable).copied();
        let Some(&(clock, started)) = self.clocks.get(variable) else {
            let field = self.field(variable, unit, span)?;
            let read = |word| {
                if unit.is_some() {
                    self.values.nanos(word, unit, span)
                } else {
                    self.values.integer(word, span)
                }
            };
            let left = field.map_or_else(|| read(variable).map(|fixed| number(fixed, span)), Ok)?;
            return Ok(Condition::Data(compare(left, comparison, read(value)?)));
        };
        let bound = number(self.values.nanos(value, unit, span)?, span);
        let test = Condition::Clock { clock, minus: None, comparison, bound, span };
        let Some(started) = started else { return Ok(test) };
        let is_unset = compare(Expr { kind: ExprKind::Variable(started), span }, Comparison::Equal, 0);
        Ok(Condition::Any(vec![Condition::Data(is_unset), test]))
    }

    fn edge(&mut self, own: &Alternative<'t>, event: usize, target: usize) -> Lowered<Edge> {
        let all = |tests: &Vec<Test<'t>>| {
            tests.iter().map(|&test| self.condition(test)).collect::<Lowered<_>>().map(Condition::All)
        };
        let any: Vec<_> = own.guard.iter().map(all).collect::<Lowered<_>>()?;
        let reset = own.reset.map(|name| self.clocks[name]);
        Ok(Edge {
            guard: (!any.is_empty()).then_some(Condition::Any(any)),
            resets: reset.iter().map(|&(clock, _)| clock).collect(),
            updates: reset.iter().filter_map(|&(_, started)| Some((started?, number(1, own.span)))).collect(),
            ..Edge::new(own.span, event, target)
        })
    }
}
