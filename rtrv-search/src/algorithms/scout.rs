//! Ever wider beams, steered by what random walks have shown.
//!
//! Counting blocked processes cannot tell a philosopher who takes his first fork from one who takes his second:
//! each blocks a neighbour. But the second is never blocked again, and a deadlock needs everyone. So the beam
//! avoids the edges after which no walk saw their process blocked.

use rtrv_compiler::system::Step;
use rustc_hash::FxHashMap;

use super::Endless;
use super::beam::Beam;
use super::walk::{LONGEST, Start, Walker};
use crate::goal::Target;
use crate::meter::Flow;
use crate::run::Run;

const WALKS: usize = 24;
/// A walk or a beam is at least long enough for each process to take this many steps.
const STEPS_EACH: usize = 8;
const WIDTHS: [usize; 8] = [2, 4, 8, 16, 32, 64, 128, 256];

/// A process, its location and the index of an edge.
type Edge = (usize, i64, usize);

/// For each edge that a walk took, whether its process was ever seen blocked later. It is no larger than the model.
type Findings = FxHashMap<Edge, bool>;

fn edges<'s>(state: &'s [i64], step: &'s Step) -> impl Iterator<Item = Edge> {
    step.edges.iter().map(|&(process, edge)| (process, state[process], edge))
}

pub(super) fn search(run: &mut Run<'_>) -> Endless {
    let length = LONGEST.max(STEPS_EACH * run.space.system.processes().len());
    let (mut findings, mut levels) = (Findings::default(), length);
    loop {
        for width in WIDTHS {
            let held = run.meter.bytes;
            run.reserve(4, 2)?;
            if matches!(run.target, Target::Deadlock) {
                (0..WALKS).try_for_each(|_| walk(run, length, &mut findings))?;
            }
            let is_escape = |edge: &Edge| findings.get(edge) == Some(&false);
            let penalty = |state: &[i64], step: &Step| edges(state, step).filter(is_escape).count() as u32;
            Beam { width, levels, draws_lots: true, penalty: &penalty }.sweep(run)?;
            run.meter.bytes = held;
        }
        levels = levels.saturating_mul(2);
    }
}

fn walk(run: &mut Run<'_>, length: usize, findings: &mut Findings) -> Flow<()> {
    let mut walker = Walker::new(run, &Start::root(run)?)?;
    // Each process's edges since it was last seen blocked.
    let mut recent = vec![Vec::new(); run.space.system.processes().len()];
    for _ in 0..length {
        let Some((via, node)) = walker.any_change(run)? else { break };
        for edge in edges(&walker.at.node.state, &walker.at.steps[via.step as usize]) {
            findings.entry(edge).or_insert(false);
            recent[edge.0].push(edge);
        }
        walker.go(run, via, node)?;
        for (recent, is_blocked) in recent.iter_mut().zip(run.blocked(&walker.at)?) {
            if is_blocked {
                findings.extend(recent.drain(..).map(|edge| (edge, true)));
            }
        }
    }
    Ok(())
}
