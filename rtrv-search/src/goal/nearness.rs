//! The parts of the heuristics for deadlocks and timelocks.

use rtrv_compiler::system::{Constraint, Fault, Step, System};

use crate::space::{Node, deadlines};

/// How much a stay with no slack left counts, in blocked processes.
const MAX_PRESSURE: u32 = 4;

/// For each process, whether it has no step but those that the variables, a partner or an expired guard deny it.
///
/// One that waits for a lower bound, or for its turn behind a committed location or a timeout, is not blocked.
/// Counting it would make harmless states look nearly dead.
pub(crate) fn blocked(system: &System, node: &Node, steps: &[Step]) -> Vec<bool> {
    let unranked = system.steps_without_precedence(&node.state);
    let mut blocked = vec![true; system.processes().len()];
    for step in unranked.as_deref().unwrap_or(steps) {
        let is_news = step.edges.iter().any(|&(process, _)| blocked[process]);
        let can_come = |&bound: &Constraint| bound.left == 0 || node.zone.allows(bound);
        if is_news && step.guard.iter().all(can_come) && !system.is_refused(&node.state, step) {
            step.edges.iter().for_each(|&(process, _)| blocked[process] = false);
        }
    }
    blocked
}

/// 0 if time can pass for ever, and otherwise the more the less slack is left on entry.
pub(super) fn pressure(system: &System, node: &Node) -> Result<u32, Fault> {
    let stay = system.stay(&node.state)?.unwrap_or_default();
    let of = |limit: Constraint| {
        let (used, allowed) = (-node.zone.bound(0, limit.left).value(), limit.bound.value());
        if used >= allowed { MAX_PRESSURE } else { 1 + (used * i64::from(MAX_PRESSURE - 1) / allowed) as u32 }
    };
    Ok(if stay.is_urgent { MAX_PRESSURE } else { deadlines(&stay).map(of).max().unwrap_or(0) })
}
