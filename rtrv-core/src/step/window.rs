//! When an event would be accepted, if nothing else happened first.

use super::{Block, NEVER, Program, Values, after, get};
use crate::table::format::{Cell, kind, word};
use crate::time::Instant;

/// A stretch of time in which an event is accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Window {
    /// The first instant.
    pub from: Instant,
    /// The first instant after it, if it ends.
    pub until: Option<Instant>,
}

/// An instant at which something changes, and the word of the clock that says so: 0 for none.
pub(crate) type Boundary = (u64, usize);

/// A window with the clocks that bound it.
#[derive(Clone, Copy)]
pub(crate) struct Stretch {
    pub from: Boundary,
    pub until: Boundary,
}

impl Stretch {
    pub(crate) fn window(self) -> Window {
        let until = (self.until.0 != NEVER).then(|| Instant::from_nanos(self.until.0));
        Window { from: Instant::from_nanos(self.from.0), until }
    }
}

/// Gives the cell that a row's cell leads to through its tests on values, if that is known.
pub(crate) trait Resolve: Fn(Cell) -> Option<Cell> + Copy {}
impl<F: Fn(Cell) -> Option<Cell> + Copy> Resolve for F {}

impl Program<'_> {
    /// Whether the event is accepted at `at`, and the next instant at which that may change.
    fn probe(&self, block: &[u64], cell: Cell, at: u64) -> Option<(bool, Boundary)> {
        let mut change = (NEVER, 0);
        let mut reaches = |clock: u8, value: u64| {
            let instant = after(get(block, clock.into()), value);
            if instant > at {
                change = change.min((instant, clock.into()));
            }
        };
        let mut op = self.op(cell)?;
        while op.kind == kind::FAN {
            let (bounds, cells) = self.fan(op)?;
            let branch = Self::branch(bounds, op, block, at)?;
            if let (0, Some(bound)) = (op.other, bounds.get(branch)) {
                reaches(op.clock, u64::from_le_bytes(*bound));
            }
            op = self.op(Cell::decode(cells.get(branch)?))?;
        }
        if op.kind > kind::GENERAL {
            return Some((false, change));
        }
        if op.span != u64::MAX {
            reaches(op.clock, op.first);
            reaches(op.clock, op.first.saturating_add(op.span).saturating_add(1));
        }
        Some((at.wrapping_sub(get(block, op.clock.into())).wrapping_sub(op.first) <= op.span, change))
    }

    /// When the block is due, and the clock that says so.
    fn due_by(&self, block: &[u64]) -> Boundary {
        let timeouts = self.timeouts_of(block).map(|(due, _, op)| (due, op.clock.into()));
        let due = get(block, word::DUE);
        timeouts.chain(self.line_end(block)).filter(|end| end.0 == due).min().unwrap_or((due, 0))
    }

    /// The windows for an event on the block's line: from its last step, which the clock `opened_by` timed,
    /// until it is due.
    fn on_line(self, block: Block, opened_by: usize, cell: Option<Cell>) -> impl Iterator<Item = Stretch> {
        let end = self.due_by(&block);
        let mut at = (get(&block, word::SINCE), opened_by);
        core::iter::from_fn(move || {
            let mut from = None;
            while at.0 < end.0 {
                let (accepted, change) = self.probe(&block, cell?, at.0)?;
                match (accepted, from) {
                    (true, None) => from = Some(at),
                    (false, Some(_)) => break,
                    _ => {}
                }
                at = if change.0 < end.0 { change } else { end };
            }
            from.map(|from| Stretch { from, until: at })
        })
    }

    /// The block after an event at `at`, if that is accepted whatever the values.
    pub(crate) fn after_event(mut self, mut block: Block, column: usize, at: u64) -> Option<Block> {
        self.values = Values::NONE;
        let edge = self.edge(&block, column, at)?;
        self.take(&mut block, edge, at, &mut ()).map(|()| block)
    }

    /// The windows for an event from the block's last step to its deadline, looking through timeouts.
    pub(crate) fn stretches(
        mut self,
        block: Block,
        column: usize,
        resolve: impl Resolve,
    ) -> impl Iterator<Item = Stretch> {
        // The copy has no values to run code on.
        let timeouts = if self.values.is_opaque { 0 } else { self.chain as usize };
        self.values = Values::NONE;
        let lines = core::iter::successors(Some((block, 0)), move |&(mut block, _)| {
            let (_, clock) = Some(self.due_by(&block)).filter(|due| due.0 < get(&block, word::DEADLINE))?;
            self.time_out(&mut block, &mut ()).map(|()| (block, clock))
        });
        let pieces = lines.take(timeouts + 1).flat_map(move |(block, clock)| {
            self.on_line(block, clock, self.cell(&block, column).and_then(resolve))
        });
        let mut pieces = pieces.peekable();
        core::iter::from_fn(move || {
            let mut whole = pieces.next()?;
            while let Some(next) = pieces.next_if(|next| next.from.0 == whole.until.0) {
                whole.until = next.until;
            }
            Some(whole)
        })
    }
}
