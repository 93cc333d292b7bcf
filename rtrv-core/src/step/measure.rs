//! What a step tells of the edges that it takes: for counting triggers, measuring slack, and coverage.

use super::{NEVER, Program, get};
use crate::table::format::{Cell, Op, kind, word};

/// An edge that a part is about to take.
pub struct Taken<'a, 't> {
    /// The monitor.
    pub program: &'a Program<'t>,
    /// The part's words.
    pub block: &'a [u64],
    /// The cell of its row: a timeout's or an event's.
    pub column: usize,
    /// The case that the tests on values have led to, from 1. Without tests it is 0.
    pub case: u32,
    /// The instant.
    pub now: u64,
    /// For an event: the cell that those tests have led to.
    pub(crate) tree: Option<Cell>,
    pub(crate) op: Op,
}

/// Is told what a step does. `()` wants to know nothing.
pub(crate) trait Witness {
    /// An edge with this list of warnings was taken.
    #[inline(always)]
    fn warn(&mut self, _list: u32, _at: u64) {}
    #[inline(always)]
    fn edge(&mut self, _: &Taken<'_, '_>) {}
}

impl Witness for () {}

/// How the steps since it was made have tested a contract. A slack that does not apply is [`NEVER`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Measure {
    /// How often it was put to the test.
    pub triggers: u32,
    /// How much earlier the event could have come, if its edge has a lower bound.
    pub early: u64,
    /// How much later it could have come, if it has put off a deadline or its edge has an upper bound.
    pub late: u64,
    /// The deadline of its part before it, and the time that was left until then.
    deadline: (u64, u64),
}

impl Measure {
    /// That of no step.
    pub const NONE: Self = Self { triggers: 0, early: NEVER, late: NEVER, deadline: (NEVER, NEVER) };

    /// Notes an edge that is about to be taken.
    #[inline(always)]
    pub fn edge(&mut self, taken: &Taken<'_, '_>) {
        let Taken { program, block, now, op, .. } = *taken;
        self.triggers += u32::from(op.is_trigger);
        let Some(tree) = taken.tree else { return };
        let deadline = get(block, word::DEADLINE);
        self.deadline = (deadline, deadline.wrapping_sub(now).wrapping_sub(1));
        if op.span != u64::MAX {
            let within = now.wrapping_sub(get(block, op.clock.into())).wrapping_sub(op.first);
            self.early = if op.first > 0 { within } else { NEVER };
            self.late = if op.span <= i64::MAX as u64 { op.span.wrapping_sub(within) } else { NEVER };
        }
        if let Some(fan) = program.op(tree).filter(|op| op.kind == kind::FAN) {
            let (early, late) = room_in_fans(program, block, fan, now);
            (self.early, self.late) = (self.early.min(early), self.late.min(late));
        }
    }

    /// Notes the deadline of the event's part after its edge.
    #[inline(always)]
    pub fn arrive(&mut self, deadline: u64) {
        if deadline > self.deadline.0 {
            self.late = self.late.min(self.deadline.1);
        }
    }
}

/// The time since the last rejecting branch of the fans on an event's way, and until the next.
#[inline(never)]
fn room_in_fans(program: &Program<'_>, block: &[u64], mut op: Op, now: u64) -> (u64, u64) {
    let (mut early, mut late) = (NEVER, NEVER);
    while let Some((bounds, cells)) = program.fan(op).filter(|_| op.kind == kind::FAN) {
        let branch = Program::branch(bounds, op, block, now).unwrap_or_default();
        let op_at = |index: usize| program.op(Cell::decode(cells.get(index)?));
        // A difference of clocks does not change with time.
        if op.other == 0 {
            let value = now.wrapping_sub(get(block, op.clock.into()));
            let rejects = |index: &usize| op_at(*index).is_some_and(|op| op.kind == kind::REJECT);
            let bound = |index: usize| bounds.get(index).map(|bound| u64::from_le_bytes(*bound));
            let below = (0..branch).rfind(rejects).and_then(bound);
            let above = (branch + 1..cells.len()).find(rejects).and_then(|index| bound(index - 1));
            early = below.map_or(early, |bound| early.min(value.wrapping_sub(bound)));
            late = above.map_or(late, |bound| late.min(bound.wrapping_sub(value).wrapping_sub(1)));
        }
        let Some(next) = op_at(branch) else { break };
        op = next;
    }
    (early, late)
}
