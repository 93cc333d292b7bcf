//! A system's parts, states, steps and faults by their names.

use super::{Fault, Step, System};
use crate::diagnostics::Diagnostic;
use crate::diagnostics::Diagnostics;

impl System {
    /// The monitor's or the model's name.
    pub fn name(&self) -> &str {
        &self.model.name
    }

    /// The names of clocks 1 and up.
    pub fn clocks(&self) -> impl ExactSizeIterator<Item = &str> {
        self.model.clocks.iter().map(|clock| clock.name.as_str())
    }

    /// The names of the processes.
    pub fn processes(&self) -> impl ExactSizeIterator<Item = &str> {
        self.model.processes.iter().map(|process| process.name.as_str())
    }

    /// The name and the labels of each location of a process.
    pub fn locations(&self, process: usize) -> impl ExactSizeIterator<Item = (&str, &[String])> {
        self.model.processes[process].states.iter().map(|state| (state.name.as_str(), &state.labels[..]))
    }

    /// Such as `P1.wait, P2.cs`.
    pub fn describe_locations(&self, state: &[i64]) -> String {
        let name = |(process, own): (usize, &str)| match self.model.processes.len() {
            1 => self.location(state, process).name.clone(),
            _ => format!("{own}.{}", self.location(state, process).name),
        };
        self.processes().enumerate().map(name).collect::<Vec<_>>().join(", ")
    }

    /// Each variable's name and value.
    pub fn variables<'s>(&'s self, state: &'s [i64]) -> impl Iterator<Item = (&'s str, i64)> {
        self.model.variables.iter().zip(self.values(state)).map(|(variable, &value)| (&*variable.name, value))
    }

    /// The locations, and the variables' values.
    pub fn describe(&self, state: &[i64]) -> String {
        let values = self.variables(state).map(|(name, value)| format!(", {name} = {value}"));
        self.describe_locations(state) + &values.collect::<String>()
    }

    /// The event that a trace shows for a step out of `state`. A timeout has none.
    pub fn event(&self, state: &[i64], step: &Step) -> Option<String> {
        let tags = step
            .edges
            .iter()
            .map(|&(process, edge)| (process, self.edge(state, process, edge).tag.as_deref()));
        Some(self.links[step.link?].event(&self.model, tags))
    }

    /// What the reader of the file warns of.
    pub fn warnings(&self) -> Diagnostics {
        Diagnostics { sources: self.sources.clone(), items: self.warnings.clone() }
    }

    /// A fault with its source, for printing.
    pub fn explain(&self, fault: Fault) -> Diagnostics {
        Diagnostics { sources: self.sources.clone(), items: vec![*fault.0] }
    }

    /// Says in which state a fault arose.
    pub(crate) fn situate(&self, error: Diagnostic, state: &[i64]) -> Diagnostic {
        error.note(format!("in {}", crate::front::wording::excerpt(&self.describe(state))))
    }
}
