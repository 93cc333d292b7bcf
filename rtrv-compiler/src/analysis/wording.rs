//! States, constraints and faults in the spec's own words.

use rtrv_core::Duration;

use super::graph::{Graph, Label, Local, Transition};
use crate::budget::{Budget, Limit};
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::{Sources, Span};
use crate::model::{Model, Named};
use crate::zone::{Clocks, Constraint, each_clock};

pub(crate) fn duration(nanos: i64) -> String {
    format!("{}{}", if nanos < 0 { "-" } else { "" }, Duration::from_nanos(nanos.unsigned_abs()))
}

/// Whether it reads better from below: `y > 5ms`, and not `0 - y < -5ms`.
fn is_lower(constraint: Constraint) -> bool {
    constraint.left == 0 || constraint.is_diagonal() && constraint.bound.value() < 0
}

fn difference(clocks: &[String], left: usize, right: usize) -> String {
    match right {
        0 => clocks[left - 1].clone(),
        _ => format!("{} - {}", clocks[left - 1], clocks[right - 1]),
    }
}

pub(crate) fn constraint(clocks: &[String], constraint: Constraint) -> String {
    let Constraint { left, right, bound } = constraint;
    let equal = if bound.is_strict() { "" } else { "=" };
    if is_lower(constraint) {
        format!("{} >{equal} {}", difference(clocks, right, left), duration(-bound.value()))
    } else {
        format!("{} <{equal} {}", difference(clocks, left, right), duration(bound.value()))
    }
}

/// Lower bounds first, as they are met first.
pub(crate) fn conjunction(clocks: &[String], constraints: &[Constraint]) -> String {
    let mut sorted = constraints.to_vec();
    sorted.sort_by_key(|&constraint| (constraint.is_diagonal(), !is_lower(constraint)));
    let mut terms = Vec::new();
    for own in sorted {
        let is_opposite = |other: &Constraint| {
            (other.left, other.right, other.bound.value()) == (own.right, own.left, -own.bound.value())
        };
        let is_equality = !own.bound.is_strict()
            && constraints.iter().any(|other| is_opposite(other) && !other.bound.is_strict());
        let (left, right, sign) =
            if own.left > own.right { (own.left, own.right, 1) } else { (own.right, own.left, -1) };
        let text = match is_equality {
            true => format!("{} == {}", difference(clocks, left, right), duration(sign * own.bound.value())),
            false => constraint(clocks, own),
        };
        if !terms.contains(&text) {
            terms.push(text);
        }
    }
    terms.join(" and ")
}

/// Such as `x = 2ms, y = 0ns`.
pub(crate) fn values(clocks: &[String], point: &[i64], shown: Clocks) -> String {
    let value = |clock: usize| format!("{} = {}", clocks[clock - 1], duration(point[clock]));
    each_clock(shown).map(value).collect::<Vec<_>>().join(", ")
}

/// The names that one monitor's messages need.
#[derive(Clone, Copy)]
pub(crate) struct Wording<'a> {
    pub sources: &'a Sources,
    pub events: &'a [Named],
    pub model: &'a Model,
}

impl<'a> Wording<'a> {
    pub(crate) fn event(&self, event: usize) -> &'a str {
        self.events.get(event).map_or("the start", |named| &named.name)
    }

    /// A state's name, after its instance's in a product.
    pub(crate) fn state(&self, process: usize, state: usize) -> String {
        let process = &self.model.processes[process];
        let name = &process.states[state].name;
        if self.model.processes.len() == 1 { name.clone() } else { format!("{}.{name}", process.name) }
    }

    /// The same inside a sentence. That of a whole network is long, and a violation shows it anyway.
    pub(crate) fn quoted_state(&self, process: usize, state: usize) -> String {
        match self.state(process, state) {
            name if self.model.is_flattened && name.contains(", ") => "this state".to_owned(),
            name => format!("`{name}`"),
        }
    }

    pub(crate) fn location(&self, graph: &Graph, location: usize) -> String {
        graph
            .locals_of(location)
            .map(|local| self.state(local.process, local.state))
            .collect::<Vec<_>>()
            .join(", ")
    }

    pub(crate) fn variables<'l>(&self, locals: impl Iterator<Item = &'l Local>) -> String {
        let pairs = locals.flat_map(|local| local.process(self.model).variables.iter().zip(&local.values));
        pairs
            .filter(|&(&index, _)| !self.model.variables[index].name.is_empty())
            .map(|(&index, value)| format!("{} = {value}", self.model.variables[index].name))
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// Such as `` `used` `` or `the timeout at x == 1ms`.
    pub(crate) fn trigger(&self, graph: &Graph, transition: &Transition) -> String {
        match transition.label {
            Label::Event(class) => format!("`{}`", self.event(graph.classes[class][0])),
            Label::Timeout { clock, after } => Self::timeout(graph, clock, after),
        }
    }

    pub(crate) fn timeout(graph: &Graph, clock: usize, after: i64) -> String {
        let is_just_after = after > 1 && after % 10 == 1;
        let (sign, value) = if is_just_after { (">", after - 1) } else { ("==", after) };
        format!("the timeout at {} {sign} {}", graph.clocks[clock - 1], duration(value))
    }

    /// The user's own text for something in `local`: for a built-in pattern that is its instance.
    pub(crate) fn own_span(&self, local: &Local, span: Span) -> Span {
        let process = local.process(self.model);
        process.instance.filter(|_| process.built_in).unwrap_or(span)
    }

    /// What the author of `local`'s automaton has it say about a violation of what is written at `span`.
    pub(crate) fn phrase(&self, local: &Local, span: Span) -> Option<String> {
        local.process(self.model).phrases.at(span).cloned()
    }

    /// Says for which variable values and in which instance a fault arose.
    pub(crate) fn situate(&self, mut diagnostic: Diagnostic, local: &Local) -> Diagnostic {
        if !self.variables([local].into_iter()).is_empty() {
            diagnostic = diagnostic.note(format!("with {}", self.variables([local].into_iter())));
        }
        match local.process(self.model).instance {
            Some(span) => diagnostic.label(span, "in this instance"),
            None => diagnostic,
        }
    }

    pub(crate) fn unsatisfiable(&self) -> Diagnostic {
        Diagnostic::error(format!("monitor `{}` is unsatisfiable", self.model.name))
    }

    pub(crate) fn limit(&self, limit: Limit, budget: &Budget<'_>) -> Diagnostic {
        let is_imported = self.model.is_flattened || self.model.network.is_some();
        let (value, what) = (budget.limits.get(limit), limit.description());
        Diagnostic::error(format!("monitor `{}` passes the limit of {value} {what}", self.model.name))
            .label(self.model.span, format!("while {}", budget.phase.get()))
            .help(format!(
                "raise it with `{}`, or {}; `rtrv search` looks for deadlocks without compiling",
                limit.setting(),
                if is_imported {
                    "pick processes with `Compiler::process`"
                } else {
                    "split the monitor into several"
                }
            ))
    }
}
