//! The zone graph of a model, made one step at a time.

use std::hash::{BuildHasher, Hash};

use rtrv_compiler::system::{
    Arrival, Bound, ClockBounds, ClockUpdate, Constraint, Fault, State, Stay, Step, System, Zone,
};
use rustc_hash::FxBuildHasher;

/// What an allocator adds to each block, at most.
pub(crate) const BLOCK_BYTES: usize = 24;

/// How much of the clock values a zone keeps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Precision {
    /// Extrapolated: every reachable value and more, in finitely many zones.
    Coarse,
    /// What runs in whole nanoseconds reach, extrapolated.
    CoarseWhole,
    /// Just what runs in whole nanoseconds reach, of the clocks that still matter.
    Whole,
}

/// Locations and variables, with the clock values that waiting there leads to.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub state: State,
    pub zone: Zone,
}

/// An edge of the graph.
#[derive(Clone, Copy, Default)]
pub(crate) struct Move {
    /// An index into [`System::steps`].
    pub step: u32,
    /// 0 if the target is entered in time, and otherwise the first of its timeouts that is overdue, from 1.
    pub piece: u32,
}

/// A step with its clock values left open, and the stay that follows it.
pub(crate) struct Leg {
    pub guard: Vec<Constraint>,
    pub clocks: Vec<ClockUpdate>,
    pub stay: Stay,
    /// Whether time may pass in the stay.
    pub waits: bool,
}

pub(crate) struct Space<'a> {
    pub system: &'a System,
    pub bounds: &'a ClockBounds,
    pub precision: Precision,
}

impl Space<'_> {
    pub(crate) fn dim(&self) -> usize {
        self.system.clocks().len() + 1
    }

    /// What a node takes up on the heap.
    pub(crate) fn node_bytes(&self) -> usize {
        size_of_val(&*self.system.initial()) + self.dim().pow(2) * size_of::<Bound>() + 2 * BLOCK_BYTES
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.precision != Precision::Coarse
    }

    /// Roughly how long one operation on a node takes, beside that on a tiny model.
    pub(crate) fn cost(&self) -> u64 {
        (1 + self.system.processes().len() / 8 + self.dim().pow(2) / 64) as u64
    }

    /// None if an invariant is false from the start.
    pub(crate) fn root(&self) -> Result<Option<Node>, Fault> {
        let state = self.system.initial();
        let Some(stay) = self.system.stay(&state)? else { return Ok(None) };
        // With every clock at zero there is one piece at most.
        let zone = settle(Zone::point(&vec![0; self.dim()]), &stay).pop();
        Ok(zone.and_then(|(_, zone)| self.node(state, zone)))
    }

    /// Where `step` leads, by piece.
    pub(crate) fn follow(&self, from: &Node, step: &Step) -> Result<Vec<(u32, Node)>, Fault> {
        let Some(zone) = from.zone.part_within(&step.guard).and_then(|zone| self.rounded(zone)) else {
            return Ok(vec![]);
        };
        let Some((Arrival { state, clocks, .. }, stay)) = enter(self.system, &from.state, step)? else {
            return Ok(vec![]);
        };
        let pieces = settle(updated(zone, &clocks), &stay).into_iter();
        Ok(pieces.filter_map(|(piece, zone)| Some((piece, self.node(state.clone(), zone)?))).collect())
    }

    fn rounded(&self, zone: Zone) -> Option<Zone> {
        if self.is_whole() { zone.whole() } else { Some(zone) }
    }

    fn node(&self, state: State, zone: Zone) -> Option<Node> {
        let zone = match self.precision {
            Precision::Coarse => self.bounds.extrapolate(&state, zone),
            Precision::CoarseWhole => self.bounds.extrapolate(&state, zone.whole()?).whole()?,
            Precision::Whole => self.bounds.forget_unread(&state, zone.whole()?),
        };
        Some(Node { state, zone })
    }
}

pub(crate) fn zone_bytes(zone: &Zone) -> usize {
    zone.dim().pow(2) * size_of::<Bound>() + BLOCK_BYTES
}

/// For heuristics alone, where a collision does no harm.
pub(crate) fn digest(value: &impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

/// Takes `step`, unless the variables forbid that.
pub(crate) fn enter(system: &System, state: &[i64], step: &Step) -> Result<Option<(Arrival, Stay)>, Fault> {
    let Some(arrival) = system.take(state, step)? else { return Ok(None) };
    Ok(system.stay(&arrival.state)?.map(|stay| (arrival, stay)))
}

pub(crate) fn updated(zone: Zone, clocks: &[ClockUpdate]) -> Zone {
    clocks.iter().fold(zone, |zone, update| zone.assign(update.clock, update.from, update.nanos))
}

/// What a stay makes of the values that enter it. They wait, except for those at which a timeout is overdue.
pub(crate) fn settle(zone: Zone, stay: &Stay) -> Vec<(u32, Zone)> {
    let (mut pieces, mut rest) = (Vec::new(), zone.within(&stay.invariant));
    if !stay.is_urgent {
        for (piece, &limit) in (1..).zip(&stay.horizon) {
            let overdue = rest.as_ref().and_then(|zone| zone.part_within(&[limit.negated()]));
            pieces.extend(overdue.map(|zone| (piece, zone)));
            rest = rest.and_then(|zone| zone.and(limit));
        }
        rest = rest.and_then(|zone| zone.future().within(&stay.invariant)?.within(&stay.horizon));
    }
    pieces.extend(rest.map(|zone| (0, zone)));
    pieces
}

/// Whether time may pass in `zone`, which lies within one piece.
pub(crate) fn waits(zone: &Zone, stay: &Stay) -> bool {
    !stay.is_urgent && stay.horizon.iter().all(|&limit| zone.allows(limit))
}

/// The bounds that time runs into.
pub(crate) fn deadlines(stay: &Stay) -> impl Iterator<Item = Constraint> {
    stay.invariant.iter().chain(&stay.horizon).copied().filter(|bound| bound.right == 0)
}

impl Leg {
    pub(crate) fn new(guard: Vec<Constraint>, clocks: Vec<ClockUpdate>, stay: Stay, piece: u32) -> Self {
        Self { guard, clocks, waits: piece == 0 && !stay.is_urgent, stay }
    }

    /// The values of `zone` with which the stay can end.
    pub(crate) fn ending(&self, zone: Zone) -> Option<Zone> {
        zone.within(&self.stay.invariant)?.within(if self.waits { &self.stay.horizon } else { &[] })
    }

    /// The values just before the step from which the stay can end in `ending`.
    pub(crate) fn before(&self, ending: Zone) -> Option<Zone> {
        let entry = if self.waits { ending.past().within(&self.stay.invariant)? } else { ending };
        let undo =
            |zone: Zone, update: &ClockUpdate| zone.before_assign(update.clock, update.from, update.nanos);
        self.clocks.iter().rev().try_fold(entry, undo)?.within(&self.guard)
    }

    pub(crate) fn bytes(&self) -> usize {
        let constraints =
            self.guard.capacity() + self.stay.invariant.capacity() + self.stay.horizon.capacity();
        constraints * size_of::<Constraint>()
            + self.clocks.capacity() * size_of::<ClockUpdate>()
            + 4 * BLOCK_BYTES
    }
}
