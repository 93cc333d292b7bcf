//! Shortens a path: first by cutting loops and taking shortcuts, then by leaving out steps that do not matter.
//!
//! The work is counted and limited, so the result is the same on every machine, though not always the shortest.

use rtrv_compiler::system::Step;
use rustc_hash::FxHashMap;

use crate::goal::{Effort, Target};
use crate::meter::{Flow, Halt, Meter};
use crate::space::{Move, Node, Space, digest};

/// The expansions of a tiny model that shortening may spend: about a second.
const WORK: u64 = 1_000_000;

/// A move, and what tells its step in another state.
#[derive(Clone, Copy)]
struct Hop {
    via: Move,
    edges: u64,
    guard: u64,
    /// The digest of the state that it enters.
    target: u64,
}

impl Hop {
    fn new(index: usize, step: &Step, (piece, node): &(u32, Node)) -> Self {
        let via = Move { step: index as u32, piece: *piece };
        Self { via, edges: edges(step), guard: digest(&step.guard), target: digest(&node.state) }
    }
}

fn edges(step: &Step) -> u64 {
    digest(&(step.link, &step.edges))
}

struct Shortener<'a> {
    space: &'a Space<'a>,
    target: &'a Target,
    meter: Meter<'a>,
    root: Node,
    /// The best so far. It always reaches the goal.
    hops: Vec<Hop>,
}

pub(super) fn shorten(
    space: &Space<'_>,
    target: &Target,
    path: Vec<Move>,
    max_bytes: usize,
) -> Flow<Vec<Move>> {
    let Some(root) = space.root()? else { return Ok(path) };
    let (mut node, mut hops) = (root.clone(), Vec::with_capacity(path.len()));
    for via in &path {
        let step = &space.system.steps(&node.state)?[via.step as usize];
        let pieces = space.follow(&node, step)?;
        let Some(next) = pieces.into_iter().find(|&(piece, _)| piece == via.piece) else { return Ok(path) };
        hops.push(Hop::new(via.step as usize, step, &next));
        node = next.1;
    }
    let meter = Meter::new(Some(WORK / space.cost()), max_bytes, None);
    let mut shortener = Shortener { space, target, meter, root, hops };
    // Whatever stops it, even a fault on some other path, the best so far stands.
    _ = shortener.take_shortcuts().and_then(|()| shortener.thin_out());
    Ok(shortener.hops.iter().map(|hop| hop.via).collect())
}

impl Shortener<'_> {
    /// The steps of `node`, or none if it meets the goal.
    fn steps(&mut self, node: &Node) -> Flow<Option<Vec<Step>>> {
        self.meter.expand()?;
        let steps = self.space.system.steps(&node.state)?;
        let witness = self.target.witness(self.space, node, &steps, Effort::Glance, &mut self.meter)?;
        Ok(witness.is_none().then_some(steps))
    }

    /// From each state, steps to the latest state of the path that it can. Clocks may spoil the result.
    fn take_shortcuts(&mut self) -> Flow<()> {
        let latest: FxHashMap<_, _> =
            self.hops.iter().zip(1..).map(|(hop, place)| (hop.target, place)).collect();
        let (mut node, mut place, mut hops) = (self.root.clone(), 0usize, Vec::new());
        while let Some(steps) = self.steps(&node)? {
            let mut best = None;
            for (index, step) in steps.iter().enumerate() {
                for next in self.space.follow(&node, step)? {
                    if let Some(&further) = latest.get(&digest(&next.1.state)).filter(|&&other| other > place)
                    {
                        (place, best) = (further, Some((Hop::new(index, step, &next), next.1)));
                    }
                }
            }
            // Following every step costs several expansions.
            (0..steps.len() / 4).try_for_each(|_| self.meter.expand())?;
            let Some((hop, next)) = best else { return Ok(()) };
            hops.push(hop);
            node = next;
        }
        self.hops = hops;
        Ok(())
    }

    /// Tries to leave out ever shorter stretches, then loops and single steps until none can go.
    fn thin_out(&mut self) -> Flow<()> {
        let mut stretch = self.hops.len().div_ceil(2);
        loop {
            let (before, mut node, mut place) = (self.hops.len(), self.root.clone(), 0);
            while place < self.hops.len() {
                let here = digest(&node.state);
                let cycle = self.hops[place..].iter().position(|hop| hop.target == here).map(|last| last + 1);
                let cycle = cycle.filter(|&length| stretch == 1 && length > 1);
                if cycle.map_or(Ok(false), |length| self.omit(&node, place, length))?
                    || self.omit(&node, place, stretch)?
                {
                    continue;
                }
                let end = (place + stretch).min(self.hops.len());
                for hop in &self.hops[place..end] {
                    let steps = self.space.system.steps(&node.state)?;
                    node = self.retake(&node, &steps, hop)?.ok_or(Halt::GaveUp)?.1;
                }
                place = end;
            }
            if stretch <= 1 && self.hops.len() == before {
                return Ok(());
            }
            stretch = stretch.div_ceil(2);
        }
    }

    /// Leaves out `count` hops from `place`, and any later ones that needed them, if the goal is still reached.
    fn omit(&mut self, from: &Node, place: usize, count: usize) -> Flow<bool> {
        let (mut node, mut tail, mut rest) = (from.clone(), Vec::new(), place + count..self.hops.len());
        while let Some(steps) = self.steps(&node)? {
            let next = rest.find_map(|later| self.retake(&node, &steps, &self.hops[later]).transpose());
            let Some((hop, next)) = next.transpose()? else { return Ok(false) };
            tail.push(hop);
            node = next;
        }
        self.hops.splice(place.., tail);
        Ok(true)
    }

    /// Takes the same edges as `hop` did, if it can: by the same move where that fits.
    fn retake(&self, node: &Node, steps: &[Step], hop: &Hop) -> Flow<Option<(Hop, Node)>> {
        let mut alike: Vec<_> =
            steps.iter().enumerate().filter(|(_, step)| edges(step) == hop.edges).collect();
        alike.sort_by_key(|(_, step)| digest(&step.guard) != hop.guard);
        for (index, step) in alike {
            let pieces = self.space.follow(node, step)?;
            if let Some(next) = pieces.into_iter().min_by_key(|&(piece, _)| piece != hop.via.piece) {
                return Ok(Some((Hop::new(index, step, &next), next.1)));
            }
        }
        Ok(None)
    }
}
