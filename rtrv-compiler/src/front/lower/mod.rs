//! From the syntax tree to the model: resolves names, checks types, and writes out instances.
//!
//! A function here that returns `None` has reported why, or met something whose error is already reported.

mod body;
mod comments;
mod constants;
mod edges;
mod expression;
mod fields;
mod formula;
mod monitor;
mod operators;
mod phrases;
mod run_time;
mod scope;
mod test_blocks;
mod value;
mod windows;

use std::collections::{BTreeSet, HashMap, HashSet};

use super::Goal;
use super::ast::{Automaton, Name, Program};
use super::limits::{MAX_EVENTS, MAX_MODEL_SIZE, MAX_MONITORS, exceeded};
use super::overrides::Overrides;
use super::report::Report;
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::{Sources, Span};
use crate::model::values::Field;
use crate::model::{Constant, Named, Spec};
pub(crate) use run_time::add_fields;
use run_time::slots::Slots;
use scope::Scope;
use value::{Term, Type};

/// The model, which is whole only if no error was reported.
pub(super) fn lower(
    sources: &Sources,
    program: &Program,
    overrides: &Overrides,
    goal: Goal<'_>,
    report: &mut Report,
) -> Spec {
    let mut lowering = Lowering {
        sources,
        program,
        overrides,
        report,
        outer: Scope::default(),
        scope: Scope::default(),
        automata: HashMap::new(),
        instance: None,
        evaluating: true,
        warned: HashSet::new(),
        size: 0,
        is_for_search: matches!(goal, Goal::Search),
        constants: BTreeSet::new(),
        fields: vec![],
        slots: Slots::default(),
        terms: vec![],
    };
    lowering.declare_globals();
    lowering.declare_automata();
    let names = || program.monitors.iter().map(|monitor| &monitor.name);
    lowering.check_unique("monitor", names());
    lowering.check_count(names(), MAX_MONITORS, "monitors");
    if program.monitors.is_empty() {
        lowering.error(
            Diagnostic::error("the spec has no monitor").label(program.end, "").help(
                "add `monitor Name { ... }`, or one made of automata: `monitor Name = automaton(...);`",
            ),
        );
    }
    let monitors = program.monitors.iter().take(MAX_MONITORS);
    let monitors = monitors.map(|monitor| lowering.monitor(monitor)).collect();
    let events = program.events.iter().map(|name| Named { name: name.text.clone(), span: name.span });
    if let Goal::Tests(tests) = goal {
        lowering.check_unique("test", program.tests.iter().map(|test| &test.name));
        tests.extend(program.tests.iter().filter_map(|test| lowering.test(test)));
    }
    Spec {
        constants: lowering.constants.into_iter().map(|(_, constant)| constant).collect(),
        events: events.collect(),
        monitors,
        fields: lowering.fields.into_iter().flatten().map(|(field, _)| field).collect(),
    }
}

struct Lowering<'a> {
    sources: &'a Sources,
    program: &'a Program,
    overrides: &'a Overrides,
    report: &'a mut Report,
    /// The top level's names, once they are all defined.
    outer: Scope<'a>,
    /// The names being defined: first the top level's, then each body's.
    scope: Scope<'a>,
    automata: HashMap<&'a str, Template<'a>>,
    /// The instance that is being written out.
    instance: Option<Instance>,
    /// False where only names and types count: behind a short circuit, or in an automaton without arguments.
    evaluating: bool,
    /// The divisions that have had their warning.
    warned: HashSet<Span>,
    /// What has been spent of [`MAX_MODEL_SIZE`].
    size: usize,
    /// The search folds every variable that has a range.
    is_for_search: bool,
    /// One for each of the program's fields, unless that has an error.
    fields: Vec<Option<(Field, Type)>>,
    /// The run-time values of the monitor that is being lowered.
    slots: Slots,
    terms: Vec<Term>,
    /// Those in force, by the span of their names. One in an automaton may have a value for each instance.
    constants: BTreeSet<(Span, Constant)>,
}

#[derive(Clone, Copy)]
struct Template<'a> {
    automaton: &'a Automaton,
    built_in: bool,
    /// Its names and types are right, so any error in an instance comes from the arguments.
    sound: bool,
}

struct Instance {
    span: Span,
    built_in: bool,
    /// Such as "limit = 5ms, most = 3".
    arguments: String,
}

impl<'a> Lowering<'a> {
    fn declare_globals(&mut self) {
        let Program { events, constants, .. } = self.program;
        self.check_unique("event", events);
        self.check_count(events, MAX_EVENTS, "events");
        for (index, name) in events.iter().enumerate() {
            self.scope.events.insert(&name.text, vec![index]);
        }
        self.check_values(constants.iter().map(|constant| &constant.name));
        self.declare_constants(constants);
        self.define_constants(constants);
        self.note_constants("", constants);
        self.declare_fields();
        self.outer = std::mem::take(&mut self.scope);
    }

    /// The user's automata come last, so they shadow the patterns.
    fn declare_automata(&mut self) {
        let Program { patterns, automata, .. } = self.program;
        self.check_unique("automaton", automata.iter().map(|automaton| &automaton.name));
        for automaton in patterns {
            self.automata.insert(&automaton.name.text, Template { automaton, built_in: true, sound: true });
        }
        for automaton in automata {
            let sound = self.check_automaton(automaton);
            self.automata.insert(&automaton.name.text, Template { automaton, built_in: false, sound });
        }
    }

    /// Reports a diagnostic, adding the instance in which it arose.
    fn error(&mut self, mut diagnostic: Diagnostic) {
        if let Some(instance) = &self.instance {
            // The user cannot change a pattern, so the fault lies in the instance.
            let place = if instance.built_in { 0 } else { diagnostic.labels.len() };
            diagnostic.labels.insert(place, (instance.span, "in this instance".to_owned()));
            if !instance.arguments.is_empty() {
                diagnostic.notes.push(format!("the arguments are {}", instance.arguments));
            }
        }
        self.report.push(diagnostic);
    }

    fn fail<T>(&mut self, diagnostic: Diagnostic) -> Option<T> {
        self.error(diagnostic);
        None
    }

    /// Runs `lower`, checking only names and types if it is `skipped`.
    fn unless<T>(&mut self, skipped: bool, lower: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.evaluating;
        self.evaluating &= !skipped;
        let lowered = lower(self);
        self.evaluating = before;
        lowered
    }

    /// Counts `size` towards the model's limit.
    fn spend(&mut self, size: usize, span: Span) -> Option<()> {
        if self.size > MAX_MODEL_SIZE {
            return None;
        }
        self.size += size;
        if self.size > MAX_MODEL_SIZE {
            return self.fail(
                exceeded(MAX_MODEL_SIZE, "pieces of syntax in the monitors")
                    .label(span, "reached here")
                    .note(
                        "each instance copies its automaton, and each state copies the edges outside states",
                    ),
            );
        }
        Some(())
    }

    fn check_count<'n>(&mut self, names: impl IntoIterator<Item = &'n Name>, limit: usize, what: &str) {
        if let Some(name) = names.into_iter().nth(limit) {
            self.error(exceeded(limit, what).label(name.span, "one too many"));
        }
    }
}
