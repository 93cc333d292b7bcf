//! From a monitor that reads run-time values to one that the analysis takes.
//!
//! There a value is only ever tested at an event, and every bound is a constant.

pub(super) mod bounds;
mod code;
mod held;
mod liveness;
pub(super) mod modes;
pub(super) mod slots;

use super::Lowering;
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Sources;
use crate::front::limits::{MAX_SAMPLES, MAX_VALUES, exceeded};
use crate::model::values::Field;
use crate::model::{Edge, Model, Process, START, State, alphabet};

impl Lowering<'_> {
    /// Completes a monitor whose processes have been lowered.
    pub(super) fn finish_values(&mut self, model: &mut Model) {
        let slots = std::mem::take(&mut self.slots);
        self.terms.clear();
        if self.report.errors() == 0 && !slots.values.words.is_empty() {
            _ = transform(self.sources, slots, model).map_err(|error| self.error(error));
        }
    }
}

/// Gives an imported model its values: these fields, which each of so many events has. The first is word 2.
pub(crate) fn add_fields(
    sources: &Sources,
    fields: &[Field],
    events: usize,
    model: &mut Model,
) -> Result<(), Diagnostic> {
    let mut slots = slots::Slots::default();
    for (position, field) in fields.iter().enumerate() {
        slots.field(&field.name, field, (0..events).map(|event| (event, position)).collect());
    }
    transform(sources, slots, model)
}

fn transform(sources: &Sources, mut slots: slots::Slots, model: &mut Model) -> Result<(), Diagnostic> {
    if slots.values.words.len() > MAX_VALUES {
        return Err(exceeded(MAX_VALUES, "words of run-time values in one monitor").label(model.span, ""));
    }
    if slots.samples().saturating_mul(model.capacity.unwrap_or(1) as usize) > MAX_SAMPLES {
        return Err(exceeded(MAX_SAMPLES, "samples in the windows of one monitor, for all its keys")
            .label(model.span, ""));
    }
    let mut processes = std::mem::take(&mut model.processes);
    let mut needs_start = processes.iter().any(has_start);
    for process in &mut processes {
        needs_start |= bounds::shift(process, model, &mut slots.values, sources)?;
        needs_start |= held::needs_bits(process);
    }
    for process in &mut processes {
        if needs_start && !has_start(process) {
            add_start(process, |first| vec![first]);
        }
        held::add_bits(process, model, &slots.values)?;
        process.alphabet =
            alphabet(&process.states, &[]).into_iter().chain(process.alphabet.iter().copied()).collect();
        process.alphabet = super::scope::ascending(std::mem::take(&mut process.alphabet));
    }
    let live = model.capacity.map(|_| liveness::at_home(&processes, &slots));
    (model.processes, model.values) = (processes, code::write(slots, live.as_ref()));
    Ok(())
}

fn has_start(process: &Process) -> bool {
    process.alphabet.last() == Some(&START)
}

/// Gives a process a new initial state, whose edges `edges` makes of the one that leads to the old.
fn add_start(process: &mut Process, edges: impl FnOnce(Edge) -> Vec<Edge>) {
    let span = process.instance.unwrap_or(process.states[process.initial].span);
    let resets = super::scope::ascending(process.clocks.clone());
    let edges = edges(Edge { resets, ..Edge::new(span, START, process.initial) });
    process.initial = process.states.len();
    process.states.push(State { edges, ..State::new("(start)".to_owned(), span) });
    process.alphabet.push(START);
}
