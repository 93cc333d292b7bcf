//! The one interface between an algorithm and a model: visit a node, follow a step, and ask how near the goal is.

use fastrand::Rng;
use rtrv_compiler::system::Step;

use crate::goal::{Effort, Target, blocked};
use crate::meter::{Flow, Halt, Meter};
use crate::space::{BLOCK_BYTES, Move, Node, Space};
use crate::trail;

/// A node whose steps are listed.
#[derive(Clone)]
pub(crate) struct Visit {
    pub node: Node,
    pub steps: Vec<Step>,
    /// The steps that the zone may allow, in order.
    pub open: Vec<u32>,
}

pub(crate) struct Run<'a> {
    pub space: &'a Space<'a>,
    pub target: &'a Target,
    pub meter: Meter<'a>,
    pub rng: Rng,
    pub effort: Effort,
    /// Whether a node met the goal although no run along the path to it does.
    pub has_doubts: bool,
    visits: usize,
    longest_list: usize,
}

impl<'a> Run<'a> {
    pub(crate) fn new(space: &'a Space<'a>, target: &'a Target, meter: Meter<'a>, seed: u64) -> Self {
        Self {
            space,
            target,
            meter,
            rng: Rng::with_seed(seed),
            effort: Effort::Glance,
            has_doubts: false,
            visits: 0,
            longest_list: 0,
        }
    }

    /// A model that cannot start has nothing to reach.
    pub(crate) fn root(&self) -> Flow<Node> {
        self.space.root()?.ok_or(Halt::Exhausted { zones: 0 })
    }

    /// Expands `node`, and halts if it meets the goal. `path` leads to it from the root.
    pub(crate) fn visit(&mut self, node: Node, path: impl FnOnce() -> Vec<Move>) -> Flow<Visit> {
        self.meter.expand()?;
        let steps = self.space.system.steps(&node.state)?;
        self.make_room(&steps)?;
        if self.target.witness(self.space, &node, &steps, self.effort, &mut self.meter)?.is_some() {
            let path = path();
            if trail::confirm(self.space, self.target, &path, &mut self.meter)?.is_some() {
                return Err(Halt::Found(path));
            }
            self.has_doubts = true;
        }
        let is_open = |&index: &u32| steps[index as usize].guard.iter().all(|&bound| node.zone.allows(bound));
        let open = (0..steps.len() as u32).filter(is_open).collect();
        Ok(Visit { node, steps, open })
    }

    /// Where an open step leads: nowhere if it cannot be taken after all, and seldom to more than one node.
    pub(crate) fn follow(
        &mut self,
        from: &Visit,
        step: u32,
    ) -> Flow<impl ExactSizeIterator<Item = (Move, Node)> + use<>> {
        self.meter.work(1)?;
        let nodes = self.space.follow(&from.node, &from.steps[step as usize])?;
        Ok(nodes.into_iter().map(move |(piece, node)| (Move { step, piece }, node)))
    }

    /// Whether a step changes nothing.
    pub(crate) fn is_idle(&self, from: &Visit, step: u32) -> bool {
        self.space.system.is_idle(&from.node.state, &from.steps[step as usize])
    }

    /// Calls `each` with the successors of `from`, one at a time and in order, but not with those of idle steps.
    pub(crate) fn successors(
        &mut self,
        from: &Visit,
        mut each: impl FnMut(&mut Self, Move, Node) -> Flow<()>,
    ) -> Flow<()> {
        for &step in &from.open {
            if !self.is_idle(from, step) {
                self.follow(from, step)?.try_for_each(|(via, node)| each(self, via, node))?;
            }
        }
        Ok(())
    }

    /// The heuristic: more is better. For a deadlock it is the number of blocked processes.
    pub(crate) fn nearness(&mut self, visit: &Visit) -> Flow<u32> {
        self.meter.work(1)?;
        Ok(self.target.nearness(self.space.system, &visit.node, &visit.steps)?)
    }

    /// For each process, whether it is blocked.
    pub(crate) fn blocked(&mut self, visit: &Visit) -> Flow<Vec<bool>> {
        self.meter.work(1)?;
        Ok(blocked(self.space.system, &visit.node, &visit.steps))
    }

    /// Sets memory aside for an algorithm that keeps up to `nodes` nodes and `visits` visits from now on.
    pub(crate) fn reserve(&mut self, nodes: usize, visits: usize) -> Flow<()> {
        (self.visits, self.longest_list) = (visits, 0);
        self.meter.hold((nodes + visits) * self.space.node_bytes())
    }

    /// Each visit that may be kept is counted as if its list of steps were the longest so far.
    fn make_room(&mut self, steps: &[Step]) -> Flow<()> {
        let own = |step: &Step| size_of_val(&step.guard[..]) + size_of_val(&step.edges[..]) + 2 * BLOCK_BYTES;
        let bytes = 2 * (size_of_val(steps) + steps.iter().map(own).sum::<usize>());
        let more = bytes.saturating_sub(self.longest_list);
        self.longest_list += more;
        self.meter.hold(more * self.visits)
    }
}
