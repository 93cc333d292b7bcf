//! Folds into the state what silence needs to know of the values: the conditions of invariants and of timeouts.
//!
//! Values change only by the edges that silence takes, so the last event can already work all those conditions out.
//! Each is one bit of a folded variable, and the deadline looks through the timeouts as it always does.

use rtrv_core::internal::code::op;

use crate::diagnostics::Diagnostic;
use crate::front::limits::{MAX_HELD, exceeded};
use crate::model::expr::{BinaryOp, Expr, ExprKind};
use crate::model::values::Values;
use crate::model::{Condition, Edge, Model, Process, START, State, Variable};

/// A condition that has grown so large is in a cycle of timeouts.
const MOST_OPERATIONS: usize = 1024;

fn timeouts(state: &State) -> impl Iterator<Item = &Edge> {
    state.edges.iter().filter(|edge| edge.events().is_empty())
}

fn own_conditions(state: &State) -> Vec<Expr> {
    let mut conditions = Vec::new();
    for condition in timeouts(state).flat_map(|edge| &edge.guard).chain(&state.invariant) {
        condition.tests(&mut |_, expr| {
            conditions.extend((expr.reads_values() && !conditions.contains(expr)).then(|| expr.clone()))
        });
    }
    conditions
}

pub(super) fn needs_bits(process: &Process) -> bool {
    process.states.iter().any(|state| !own_conditions(state).is_empty())
}

/// What must hold before `edge` for `condition` to hold after it.
fn before(edge: &Edge, condition: &Expr) -> Result<Expr, Diagnostic> {
    let mut condition = condition.clone();
    for position in (0..=edge.updates.len()).rev() {
        let update = edge.updates.get(position).map(|(index, value)| (ExprKind::Variable(*index), value));
        let stores = edge.stores.iter().rev().filter(|store| store.after == position);
        for (leaf, value) in update
            .into_iter()
            .chain(stores.filter_map(|store| Some((ExprKind::Stored(store.word?), &store.value))))
        {
            condition.substitute(&leaf, value);
            if condition.size() > MOST_OPERATIONS {
                return Err(too_many(edge));
            }
        }
    }
    Ok(condition)
}

fn too_many(edge: &Edge) -> Diagnostic {
    exceeded(MAX_HELD, "conditions on run-time values that silence in one state depends on")
        .label(edge.span, "through this timeout")
        .help("a variable that counts timeouts in a row needs a range, as in `var n: 0..=3 = 0;`")
}

/// For each state, the conditions that its silence depends on.
fn needs(process: &Process) -> Result<Vec<Vec<Expr>>, Diagnostic> {
    let mut needs: Vec<_> = process.states.iter().map(own_conditions).collect();
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for (index, state) in process.states.iter().enumerate() {
            for edge in
                timeouts(state).filter(|edge| !matches!(edge.remark, Some(crate::model::Remark::Fail(_))))
            {
                for condition in needs[edge.target].clone() {
                    let earlier = before(edge, &condition)?;
                    if !needs[index].contains(&earlier) {
                        needs[index].push(earlier);
                        has_grown = true;
                    }
                }
                if needs[index].len() > MAX_HELD {
                    return Err(too_many(edge));
                }
            }
        }
    }
    Ok(needs)
}

/// The process must have its start already, if it [needs bits](needs_bits).
pub(super) fn add_bits(process: &mut Process, model: &mut Model, values: &Values) -> Result<(), Diagnostic> {
    let assigned =
        process.states.iter().flat_map(timeouts).flat_map(|edge| &edge.updates).map(|(_, value)| value);
    if let Some(span) = assigned.filter(|value| value.reads_values()).map(|value| value.span).min() {
        return Err(Diagnostic::error(
            "a timeout cannot set a variable that has a range from a run-time value",
        )
        .label(span, "")
        .help("set it on an event, or declare the variable as `int`"));
    }
    if !needs_bits(process) {
        return Ok(());
    }
    let (needs, variable) = (needs(process)?, model.variables.len());
    let most = needs.iter().map(Vec::len).max().unwrap_or(0);
    model.variables.push(Variable { name: String::new(), min: 0, max: (1 << most) - 1, initial: 0 });
    process.variables.push(variable);
    let mut unnamed = values.setters(needs.iter().flatten().flat_map(Expr::stored));
    unnamed.retain(|event| !process.alphabet.contains(event));
    for (index, state) in process.states.iter_mut().enumerate() {
        let held = |condition: &Expr| {
            let (span, bit) =
                (condition.span, needs[index].iter().position(|own| own == condition).unwrap_or(0));
            let bits = Expr { kind: ExprKind::Variable(variable), span };
            bits.with(BinaryOp::ShiftRight, Expr::constant(bit as i64, span))
                .with(BinaryOp::BitAnd, Expr::constant(1, span))
        };
        if state.edges.iter().all(|edge| edge.events() != [START]) {
            state.edges.extend(unnamed.iter().map(|&event| Edge::new(state.span, event, index)));
        }
        for edge in &mut state.edges {
            let mut bits = Expr::constant(0, edge.span);
            for (bit, condition) in needs[edge.target].iter().enumerate() {
                let holds = if edge.events().is_empty() {
                    held(&before(edge, condition)?)
                } else {
                    condition.clone()
                };
                let [set, clear] = [1 << bit, 0].map(|value| Expr::constant(value, edge.span));
                bits = Expr::operation(op::IF, vec![holds, set, clear], condition.span)
                    .with(BinaryOp::BitOr, bits);
            }
            edge.updates.push((variable, bits));
        }
        let guards =
            state.edges.iter_mut().filter(|edge| edge.events().is_empty()).flat_map(|edge| &mut edge.guard);
        for condition in guards.chain(&mut state.invariant) {
            condition.change_tests(&mut |test| match test {
                Condition::Data(expr) if expr.reads_values() => *expr = held(expr),
                _ => {}
            });
        }
    }
    Ok(())
}
