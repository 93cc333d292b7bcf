//! Has an instance run only while a condition on fields holds.

use crate::diagnostics::Diagnostic;
use crate::front::lower::scope::ascending;
use crate::model::expr::{BinaryOp, Expr, ExprKind};
use crate::model::{Condition, Edge, Model, Process, State, Trigger};

fn guarded(edge: &Edge, events: Vec<usize>, condition: Option<&Expr>) -> Edge {
    let guard = Condition::all(
        condition.cloned().map(Condition::Data).into_iter().chain(edge.guard.clone()).collect(),
    );
    Edge { trigger: Trigger::Events(events), guard, ..edge.clone() }
}

/// An edge of the initial state as the first of a fresh run, in which every clock is zero.
fn as_first(edge: &Edge, clocks: &[usize]) -> Edge {
    let mut edge = Edge { resets: clocks.to_vec(), ..edge.clone() };
    edge.guard.iter_mut().for_each(|guard| {
        guard.change_tests(&mut |test| {
            if let Condition::Clock { comparison, bound, span, .. } = test {
                *test = Condition::Data(
                    Expr::constant(0, *span).with(BinaryOp::Compare(*comparison), bound.clone()),
                );
            }
        });
    });
    edge
}

/// `setters` are the events that set what `condition` reads.
pub(in super::super) fn add(
    process: &mut Process,
    model: &Model,
    condition: &Expr,
    setters: &[usize],
) -> Result<(), Diagnostic> {
    let (span, off, initial) = (condition.span, process.states.len(), process.initial);
    let is_at_once = |edge: &&Edge| matches!(&edge.trigger, Trigger::Timeout { bound, .. } if matches!(bound.kind, ExprKind::Constant(..=0)));
    let (named, unnamed): (Vec<_>, Vec<_>) =
        setters.iter().partition(|event| process.alphabet.contains(event));
    if let Some(edge) = process.states[initial].edges.iter().find(is_at_once).filter(|_| !named.is_empty()) {
        let error = Diagnostic::error("with `while`, a timeout of the initial state cannot be due at once");
        return Err(error.label(edge.span, "").label(span, "an event of this instance sets this"));
    }
    let (negated, clocks) = (condition.clone().negated(), ascending(process.clocks.clone()));
    let plain = |target: usize| Edge::new(span, 0, target);
    let part = |edge: &Edge, is_setter: bool| -> Vec<usize> {
        edge.events().iter().copied().filter(|event| setters.contains(event) == is_setter).collect()
    };
    // While it is off, its variables are as at a start.
    let updates = process
        .variables
        .iter()
        .map(|&index| (index, Expr::constant(model.variables[index].initial, span)))
        .collect();
    let leave = guarded(&Edge { updates, ..plain(off) }, setters.to_vec(), Some(&negated));
    let others = process.alphabet.iter().copied().filter(|event| !setters.contains(event)).collect();
    let mut edges = vec![
        leave.clone(),
        guarded(&plain(off), others, None),
        guarded(&as_first(&plain(initial), &clocks), unnamed.clone(), Some(condition)),
    ];
    edges.extend(
        process.states[initial]
            .edges
            .iter()
            .map(|edge| guarded(&as_first(edge, &clocks), part(edge, true), Some(condition))),
    );
    for (index, state) in process.states.iter_mut().enumerate() {
        let split = |edge: &Edge| match edge.trigger {
            Trigger::Timeout { .. } => vec![edge.clone()],
            Trigger::Events(_) => {
                vec![guarded(edge, part(edge, false), None), guarded(edge, part(edge, true), Some(condition))]
            }
        };
        state.edges = state
            .edges
            .iter()
            .flat_map(split)
            .chain([leave.clone(), guarded(&plain(index), unnamed.clone(), Some(condition))])
            .collect();
    }
    process.states.push(State {
        edges,
        is_final: process.has_final_state,
        ..State::new("(off)".to_owned(), span)
    });
    for state in &mut process.states {
        state.edges.retain(|edge| !matches!(&edge.trigger, Trigger::Events(events) if events.is_empty()));
    }
    process.alphabet = ascending([&process.alphabet[..], setters].concat());
    super::add_start(process, |first| {
        let start = first.events().to_vec();
        vec![
            guarded(&first, start.clone(), Some(condition)),
            guarded(&Edge { target: off, ..first }, start, Some(&negated)),
        ]
    });
    Ok(())
}
