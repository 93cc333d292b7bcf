//! Beam search: level by level, keeping only the best states that have not been visited.

use std::cmp::Reverse;

use rtrv_compiler::system::Step;
use rustc_hash::FxHashSet;

use super::Endless;
use crate::goal::Target;
use crate::meter::{Flow, Halt};
use crate::run::{Run, Visit};
use crate::space::{Move, digest};
use crate::store::{Origin, Store};

const WIDTH: usize = 10;

pub(super) struct Beam<'a> {
    pub width: usize,
    pub levels: usize,
    /// Whether the last ties are broken by lot. Otherwise the state that was made first wins.
    pub draws_lots: bool,
    /// What a step out of a state adds to a path's penalty, which counts before the heuristic.
    pub penalty: &'a dyn Fn(&[i64], &Step) -> u32,
}

/// Less is better, field by field.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    penalty: u32,
    nearness: Reverse<u32>,
    /// The steps taken by the processes that are now blocked. One that has taken nothing holds nothing.
    stake: Reverse<u64>,
    /// It grows the more of the path's steps fall to the same few processes. A deadlock tends to need them all.
    unevenness: u64,
    lot: u32,
}

struct Candidate {
    rank: Rank,
    origin: Origin,
    visit: Visit,
    /// The steps that each process has taken.
    turns: Vec<u32>,
}

pub(super) fn search(run: &mut Run<'_>) -> Endless {
    Beam { width: WIDTH, levels: usize::MAX, draws_lots: false, penalty: &|_, _| 0 }.sweep(run)?;
    Err(Halt::GaveUp)
}

impl Beam<'_> {
    /// Returns when it runs out of states or levels.
    pub(super) fn sweep(&self, run: &mut Run<'_>) -> Flow<()> {
        run.reserve(4, 2 * self.width + 1)?;
        let (mut store, root) = (Store::default(), run.root()?);
        let turns = vec![0; run.space.system.processes().len()];
        let mut level =
            vec![Candidate { rank: Rank::default(), origin: None, visit: run.visit(root, Vec::new)?, turns }];
        for _ in 0..self.levels {
            let mut parents = Vec::new();
            for parent in level.drain(..) {
                let id = store.insert(&parent.visit.node, parent.origin, &mut run.meter)?;
                parents.extend(id.map(|id| (id, parent)));
            }
            if parents.is_empty() {
                break;
            }
            let mut made = FxHashSet::default();
            for (id, parent) in parents {
                run.successors(&parent.visit, |run, via, node| {
                    if made.insert(digest(&node)) && !store.covers(&node, &mut run.meter)? {
                        let origin = Some((id, via));
                        let visit = run.visit(node, || store.path(origin))?;
                        let child = self.rank(run, &parent, via, origin, visit)?;
                        level.insert(level.partition_point(|other| other.rank <= child.rank), child);
                        level.truncate(self.width);
                    }
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    fn rank(
        &self,
        run: &mut Run<'_>,
        parent: &Candidate,
        via: Move,
        origin: Origin,
        visit: Visit,
    ) -> Flow<Candidate> {
        let (step, mut turns) = (&parent.visit.steps[via.step as usize], parent.turns.clone());
        step.edges.iter().for_each(|&(process, _)| turns[process] += 1);
        let (nearness, stake) = if matches!(run.target, Target::Deadlock) {
            let stuck = run.blocked(&visit)?.into_iter().zip(&turns).filter(|&(is_blocked, _)| is_blocked);
            stuck.fold((0, 0), |(count, stake), (_, &turns)| (count + 1, stake + u64::from(turns)))
        } else {
            (run.nearness(&visit)?, 0)
        };
        let rank = Rank {
            penalty: parent.rank.penalty + (self.penalty)(&parent.visit.node.state, step),
            nearness: Reverse(nearness),
            stake: Reverse(stake),
            unevenness: turns.iter().map(|&count| u64::from(count).pow(2)).sum(),
            lot: if self.draws_lots { run.rng.u32(..) } else { 0 },
        };
        Ok(Candidate { rank, origin, visit, turns })
    }
}
