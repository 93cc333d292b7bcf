//! Lowers monitors, and binds the arguments of their instances.

use super::expression::wrong_count;
use super::run_time::modes;
use super::scope::{Binding, Scope};
use super::value::Type;
use super::{Instance, Lowering, Template};
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Sources;
use crate::front::ast::{Automaton, Call, Definition, Expr, Monitor, Name, Parameter, ParameterKind};
use crate::front::limits::{MAX_CAPACITY, MAX_CLOCKS, MAX_INSTANCES, exceeded};
use crate::front::report::Report;
use crate::front::{load, wording};
use crate::model::{Model, Process};

impl<'a> Lowering<'a> {
    pub(super) fn monitor(&mut self, monitor: &'a Monitor) -> Model {
        let mut model = empty_model(&monitor.name);
        self.describe(monitor, &mut model);
        model.capacity = monitor.capacity.as_ref().and_then(|capacity| self.capacity(capacity));
        match &monitor.definition {
            Definition::Body(body) => {
                self.check_body(&monitor.name, &[], body);
                let process = self.process(&monitor.name, body, "", &mut model);
                model.processes.extend(process);
                self.scope = Scope::default();
            }
            // Unless an automaton has that name, this is a formula that happens to read like instances.
            Definition::Product(calls)
                if calls[0].0.name.text == "always" && !self.automata.contains_key("always") =>
            {
                self.formula_of_calls(calls, &mut model);
            }
            Definition::Product(calls) => self.product(calls, &mut model),
            Definition::Formula(body, holds) => _ = self.formula(body, holds.as_ref(), &mut model),
        }
        self.finish_values(&mut model);
        if let Some(clock) = model.clocks.get(MAX_CLOCKS) {
            let error = exceeded(MAX_CLOCKS, "clocks in one monitor").label(model.span, "");
            self.error(error.label(clock.span, "one too many"));
        }
        model
    }

    /// Checks an automaton's names and types, whatever its arguments, and tells whether they are right.
    pub(super) fn check_automaton(&mut self, automaton: &'a Automaton) -> bool {
        let Automaton { name, parameters, body } = automaton;
        let errors = self.report.errors();
        for Parameter { kind, name } in parameters {
            match value_type(*kind) {
                Some(of) => {
                    _ = self.scope.values.insert(&name.text, Binding::Constant { of, value: None, depth: 0 })
                }
                None => _ = self.scope.events.insert(&name.text, vec![]),
            }
        }
        self.check_body(name, parameters, body);
        self.unless(true, |this| this.process(name, body, "", &mut empty_model(name)));
        (self.scope, self.slots) = Default::default();
        self.report.errors() == errors
    }

    fn capacity(&mut self, expr: &Expr) -> Option<u32> {
        let capacity = self.constant(expr, Type::Int)?;
        if (1..=MAX_CAPACITY as i64).contains(&capacity) {
            return Some(capacity as u32);
        }
        let message = format!("the number of keys is outside the limits of 1 to {MAX_CAPACITY}");
        self.fail(Diagnostic::error(message).label(expr.span, format!("this is {capacity}")))
    }

    fn product(&mut self, calls: &'a [(Call, Option<Expr>)], model: &mut Model) {
        self.check_count(calls.iter().map(|(call, _)| &call.name), MAX_INSTANCES, "instances in one monitor");
        if calls.len() > MAX_INSTANCES {
            return;
        }
        for (index, (call, mode)) in calls.iter().enumerate() {
            let uses = |calls: &[(Call, _)]| {
                calls.iter().filter(|(other, _)| other.name.text == call.name.text).count()
            };
            let name = match uses(calls) {
                1 => call.name.text.clone(),
                _ => format!("{}#{}", call.name.text, uses(&calls[..=index])),
            };
            let prefix = if calls.len() > 1 { format!("{name}.") } else { String::new() };
            let process = match mode {
                Some(mode) => self.instantiate_in_mode(call, mode, &prefix, model),
                None => self.instantiate(call, &prefix, model),
            };
            model.processes.extend(process.map(|process| Process { name, ..process }));
        }
    }

    fn instantiate_in_mode(
        &mut self,
        call: &Call,
        mode: &Expr,
        prefix: &str,
        model: &mut Model,
    ) -> Option<Process> {
        let condition = self.typed(mode, Type::Bool)?.expr;
        self.slots.enter_mode(&condition, self.sources.text(mode.span));
        let process = self.instantiate(call, prefix, model);
        self.slots.mode = None;
        let (mut process, setters) = (process?, self.slots.values.setters(condition.stored()));
        modes::add(&mut process, model, &condition, &setters).map_err(|error| self.error(error)).ok()?;
        Some(process)
    }

    fn instantiate(&mut self, call: &Call, prefix: &str, model: &mut Model) -> Option<Process> {
        let Template { automaton, built_in, sound } = self.template(&call.name)?;
        if call.arguments.len() != automaton.parameters.len() {
            return self.fail(wrong_count(call, automaton.parameters.len()).note(signature(automaton)));
        }
        let mut scope = Scope::default();
        let pairs = automaton.parameters.iter().zip(&call.arguments);
        let bound =
            self.each(pairs, |this, (parameter, argument)| this.bind(parameter, argument, &mut scope));
        let arguments = wording::excerpt(&bound.filter(|_| sound)?.join(", "));
        self.scope = scope;
        self.instance = Some(Instance { span: call.span, built_in, arguments });
        let process = self.process(&automaton.name, &automaton.body, prefix, model);
        self.instance = None;
        self.scope = Scope::default();
        Some(Process { instance: Some(call.span), built_in, ..process? })
    }

    /// Gives a parameter its value in `scope`, and describes that.
    fn bind(&mut self, parameter: &'a Parameter, argument: &Expr, scope: &mut Scope<'a>) -> Option<String> {
        let name = parameter.name.text.as_str();
        let Some(of) = value_type(parameter.kind) else {
            scope.events.insert(name, self.union(argument)?);
            return Some(format!("{name} = {}", wording::excerpt(self.sources.text(argument.span))));
        };
        let term = self.argument(argument)?;
        let term = self.converted(term, of)?;
        if !term.of.fits(of) {
            return self.fail(self.mismatch(&term, of).label(parameter.name.span, "for this parameter"));
        }
        if term.variable.is_some() {
            scope.values.insert(name, self.bind_term(term));
            return Some(format!("{name} = {}", wording::excerpt(self.sources.text(argument.span))));
        }
        scope.values.insert(name, Binding::Constant { of, value: term.value(), depth: 0 });
        Some(format!("{name} = {}", of.show(term.value()?)))
    }

    fn template(&mut self, name: &Name) -> Option<Template<'a>> {
        let template = self.automata.get(name.text.as_str()).copied();
        if template.is_some() || self.report.is_full() {
            return template;
        }
        let error = Diagnostic::error(format!("unknown automaton `{}`", name.text)).label(name.span, "");
        self.fail(Diagnostic { help: self.automaton_help(&name.text), ..error })
    }

    fn automaton_help(&self, name: &str) -> Option<String> {
        let patterns = load::patterns(&mut Sources::default(), &mut Report::default());
        let patterns: Vec<_> = patterns.iter().map(|pattern| pattern.name.text.as_str()).collect();
        if patterns.contains(&name) {
            return Some(format!("`{name}` is a built-in pattern: add `use std;`"));
        }
        if self.program.monitors.iter().any(|monitor| monitor.name.text == name) {
            return Some(format!("`{name}` is a monitor; only an `automaton` has instances"));
        }
        Some(match wording::closest(name, self.automata.keys().chain(&patterns).copied()) {
            Some(closest) if self.automata.contains_key(closest) => wording::did_you_mean(closest),
            Some(closest) => {
                format!("did you mean the built-in pattern `{closest}`? Then also add `use std;`")
            }
            None if self.program.patterns.is_empty() => {
                wording::suggest(name, self.automata.keys().copied())?
            }
            None => format!("a built-in pattern is one of {}", wording::quoted_choices(&patterns)),
        })
    }
}

fn empty_model(name: &Name) -> Model {
    Model::new(name.text.clone(), name.span)
}

fn value_type(kind: ParameterKind) -> Option<Type> {
    match kind {
        ParameterKind::Event => None,
        ParameterKind::Time => Some(Type::Time),
        ParameterKind::Int => Some(Type::Int),
        ParameterKind::Float => Some(Type::Float),
        ParameterKind::Instant => Some(Type::Instant),
        ParameterKind::Bool => Some(Type::Bool),
    }
}

fn signature(automaton: &Automaton) -> String {
    let describe = |Parameter { kind, name }: &Parameter| {
        format!("{} {}", value_type(*kind).map_or("event", |of| of.stored().name()), name.text)
    };
    // The excerpt shows fewer than these.
    let parameters: Vec<_> = automaton.parameters.iter().take(100).map(describe).collect();
    format!("it is declared as `{}({})`", automaton.name.text, wording::excerpt(&parameters.join(", ")))
}
