//! The step: how one part of a monitor moves on an event or a timeout.
//!
//! A part's configuration is a block of [`word`]s. Lookups return `None` where an index is out of range,
//! which validation has ruled out; that keeps the step free of panics without `unsafe`.

mod measure;
mod search;
mod values;
mod window;

pub(crate) use measure::Witness;
pub use measure::{Measure, Taken};
pub use search::most_comparisons;
pub(crate) use values::{Refusal, Values};
pub use window::Window;
pub(crate) use window::{Boundary, Resolve, Stretch};

use crate::table::MonitorTable;
use crate::table::format::{Cell, MAX_CLOCKS, Op, Route, kind, monitor, state, word};

/// The deadline of a configuration that can stay silent for ever.
pub const NEVER: u64 = u64::MAX;

/// Has the optimiser lay out the branch that calls it away from the straight path.
#[cold]
#[inline(always)]
pub fn off_the_fast_path() {}

/// A copy of one part's configuration.
pub(crate) type Block = [u64; word::CLOCKS + MAX_CLOCKS];

pub(crate) fn copy_block(words: &[u64]) -> Block {
    core::array::from_fn(|index| get(words, index))
}

#[inline(always)]
pub(crate) fn get(words: &[u64], index: usize) -> u64 {
    words.get(index).copied().unwrap_or_default()
}

#[inline(always)]
pub(crate) fn set(words: &mut [u64], index: usize, value: u64) {
    if let Some(word) = words.get_mut(index) {
        *word = value;
    }
}

/// `offset` after a clock's reset. A clock with a run-time bound may have been reset before time zero.
#[inline(always)]
pub fn after(reset: u64, offset: u64) -> u64 {
    if offset == NEVER { NEVER } else { offset.saturating_add_signed(reset as i64) }
}

type Pool<'t> = &'t [[u8; 8]];

/// The arrays of one monitor that a step reads.
#[derive(Clone, Copy)]
pub struct Program<'t> {
    pub(crate) routes: &'t [[u8; 4]],
    pub(crate) rows: &'t [[u8; 8]],
    pub(crate) ops: &'t [[u8; Op::SIZE]],
    pub(crate) pool: &'t [[u8; 8]],
    pub(crate) starts: &'t [[u8; 4]],
    /// Words in a part's configuration.
    pub(crate) block: usize,
    /// Timeout cells in a row.
    pub(crate) timeouts: usize,
    pub(crate) chain: u32,
    pub(crate) keyed: bool,
    /// Whether a timeout may lead to a report before the deadline: by a warning, or because it is opaque.
    pub(crate) warns_in_silence: bool,
    /// Words in an instance's parts and values.
    pub(crate) size: usize,
    pub(crate) values: Values<'t>,
    /// The names and explanations that go with it.
    pub table: MonitorTable<'t>,
}

impl<'t> MonitorTable<'t> {
    /// What a step reads.
    #[doc(hidden)]
    pub fn program(self) -> Program<'t> {
        Program::new(self)
    }
}

impl<'t> Program<'t> {
    pub(crate) fn new(table: MonitorTable<'t>) -> Self {
        let record = table.record;
        let program = Self {
            routes: record.array(monitor::ROUTES),
            rows: record.array(monitor::ROWS),
            ops: record.array(monitor::OPS),
            pool: record.array(monitor::POOL),
            starts: record.array(monitor::STARTS),
            block: word::CLOCKS.saturating_add(record.number(monitor::CLOCKS) as usize),
            timeouts: record.number(monitor::TIMEOUTS) as usize,
            chain: record.number(monitor::CHAIN),
            keyed: table.capacity().is_some(),
            warns_in_silence: false,
            size: 0,
            values: Values::new(record),
            table,
        };
        let size = program.parts().saturating_mul(program.block).saturating_add(program.values.words);
        Self { warns_in_silence: program.values.is_opaque || program.has_warning_timeout(), size, ..program }
    }

    /// Whether an instance can ever be as good as fresh without being released.
    pub fn has_idle_state(&self) -> bool {
        self.table.record.list(monitor::STATES).lists().any(|record| record.number(state::IDLE) != 0)
    }

    fn has_warning_timeout(&self) -> bool {
        let warns = |op: Op| op.kind == kind::GENERAL && op.warnings() != 0;
        let rows = self.rows.chunks((self.table.record.number(monitor::STRIDE) as usize).max(1));
        let mut timeouts = rows.flat_map(|row| row.iter().skip(1).take(self.timeouts));
        // There are far fewer ops than rows.
        self.timeouts > 0
            && self.ops.iter().map(Op::decode).any(warns)
            && timeouts.any(|cell| self.op(Cell::decode(cell)).is_some_and(warns))
    }

    /// Whether a timeout may lead to a report before the deadline.
    pub fn warns_in_silence(&self) -> bool {
        self.warns_in_silence
    }

    /// The least time from a clock's reset to a deadline.
    pub fn shortest_deadline(&self) -> u64 {
        self.leads().min().unwrap_or(NEVER)
    }

    /// The longest such time that the table states, or zero.
    pub fn longest_deadline(&self) -> u64 {
        self.leads().filter(|&lead| lead != NEVER).max().unwrap_or(0)
    }

    fn leads(&self) -> impl Iterator<Item = u64> {
        let of_op = |op: Op| match op.kind {
            kind::SIMPLE => Some(op.last),
            kind::LINE => self.terms(op)?.map(|(_, offset)| offset).min(),
            // A timeout's wait, or else the start of a guard, which does no harm.
            kind::GENERAL if self.warns_in_silence && op.warnings() != 0 => Some(op.first),
            _ => None,
        };
        self.ops.iter().map(Op::decode).filter_map(of_op)
    }

    /// The words in a part's configuration.
    pub fn block_words(&self) -> usize {
        self.block
    }

    /// The timeout cells in a row.
    pub fn timeouts(&self) -> usize {
        self.timeouts
    }

    /// The row in which a part begins.
    pub fn first_row(&self, part: usize) -> Option<u32> {
        self.starts.get(part).copied().map(u32::from_le_bytes)
    }

    /// The position of a block's row among all the monitor's.
    pub fn row_number(&self, block: &[u64]) -> usize {
        get(block, word::ROW).checked_div(self.table.record.number(monitor::STRIDE).into()).unwrap_or(0)
            as usize
    }

    /// A cell of the rows.
    pub fn cell_at(&self, index: usize) -> Option<Cell> {
        self.rows.get(index).map(Cell::decode)
    }

    /// How many independent parts it has.
    #[inline(always)]
    pub fn parts(&self) -> usize {
        self.starts.len()
    }

    /// Where it handles `event`, if it sees that.
    #[inline(always)]
    pub fn route(&self, event: u16) -> Option<Route> {
        Some(Route::decode(*self.routes.get(usize::from(event))?)).filter(|route| route.column != 0)
    }

    #[inline(always)]
    pub(crate) fn cell(&self, block: &[u64], column: usize) -> Option<Cell> {
        self.rows.get((*block.get(word::ROW)? as usize).wrapping_add(column)).map(Cell::decode)
    }

    /// What a cell does.
    #[inline(always)]
    pub fn op(&self, cell: Cell) -> Option<Op> {
        self.ops.get(cell.op as usize).map(Op::decode)
    }

    /// A fan's bounds and cells.
    #[inline(always)]
    pub fn fan(&self, op: Op) -> Option<(Pool<'t>, Pool<'t>)> {
        let (bounds, rest) = self.pool.get(op.first as usize..)?.split_at_checked(op.span as usize)?;
        Some((bounds, rest.get(..=bounds.len())?))
    }

    /// A line's clocks and offsets.
    #[inline(always)]
    pub fn terms(&self, op: Op) -> Option<impl Iterator<Item = (u64, u64)> + use<'t>> {
        let pairs = self.pool.get(op.first as usize..)?.as_chunks().0.get(..op.span as usize)?;
        Some(pairs.iter().map(|&[clock, offset]| (u64::from_le_bytes(clock), u64::from_le_bytes(offset))))
    }

    /// Which of a fan's cells applies.
    #[inline(always)]
    pub(crate) fn branch(bounds: &[[u8; 8]], op: Op, block: &[u64], now: u64) -> Option<usize> {
        let origin = if op.other == 0 { now } else { *block.get(usize::from(op.other))? };
        let value = origin.wrapping_sub(*block.get(usize::from(op.clock))?) as i64;
        Some(search::reached(bounds, value))
    }

    /// Follows the fans of kind `through` from a cell to a leaf.
    #[inline(always)]
    pub(crate) fn descend(&self, block: &[u64], mut cell: Cell, through: u8, now: u64) -> Option<(Cell, Op)> {
        let mut op = self.ops.get(cell.op as usize)?;
        if Op::decode(op).kind == through {
            off_the_fast_path();
            cell = self.descend_fans(block, op, now)?;
            op = self.ops.get(cell.op as usize)?;
        }
        Some((cell, Op::decode(op)))
    }

    #[inline(always)]
    fn descend_fans(&self, block: &[u64], first: &[u8; Op::SIZE], now: u64) -> Option<Cell> {
        let mut op = Op::decode(first);
        loop {
            let (bounds, cells) = self.fan(op)?;
            let cell = Cell::decode(cells.get(Self::branch(bounds, op, block, now)?)?);
            op = match self.op(cell)? {
                next if next.kind == op.kind => next,
                _ => return Some(cell),
            };
        }
    }

    /// The edge that an event takes at `now`, which must be before the block is due. `None` is a violation.
    #[inline(always)]
    pub(crate) fn edge(&self, block: &[u64], column: usize, now: u64) -> Option<(Cell, Op)> {
        self.edge_from(block, self.cell(block, column)?, now)
    }

    #[inline(always)]
    pub(crate) fn edge_from(&self, block: &[u64], cell: Cell, now: u64) -> Option<(Cell, Op)> {
        let (cell, op) = self.descend(block, cell, kind::FAN, now)?;
        let value = now.wrapping_sub(*block.get(usize::from(op.clock))?);
        (op.kind <= kind::GENERAL && value.wrapping_sub(op.first) <= op.span).then_some((cell, op))
    }

    /// Whether taking this [`edge`](Self::edge) may report a warning.
    #[inline(always)]
    pub(crate) fn may_warn(&self, (_, op): (Cell, Op)) -> bool {
        op.kind == kind::GENERAL && (op.last != 0 || self.warns_in_silence)
    }

    /// Moves the block along an [`edge`](Self::edge).
    #[inline(always)]
    pub(crate) fn take(
        &self,
        block: &mut [u64],
        edge: (Cell, Op),
        now: u64,
        witness: &mut impl Witness,
    ) -> Option<()> {
        let (cell, op) = edge;
        Self::fire(block, cell, op, now)?;
        if op.kind == kind::GENERAL {
            off_the_fast_path();
            return self.enter(block, op.last, now, witness);
        }
        let deadline = block.get(usize::from(op.other))?.saturating_add(op.last);
        *block.first_chunk_mut()? = [deadline, deadline];
        Some(())
    }

    #[inline(always)]
    fn fire(block: &mut [u64], cell: Cell, op: Op, now: u64) -> Option<()> {
        let ([_, _, row, since], clocks) = block.split_first_chunk_mut()?;
        (*row, *since) = (cell.target.into(), now);
        let mut resets = op.resets;
        while resets != 0 {
            *clocks.get_mut(resets.trailing_zeros() as usize)? = now;
            resets &= resets - 1;
        }
        Some(())
    }

    /// Puts a part in its initial configuration.
    pub(crate) fn begin(
        &self,
        block: &mut [u64],
        part: usize,
        now: u64,
        witness: &mut impl Witness,
    ) -> Option<()> {
        block.get_mut(..self.block)?.fill(now);
        *block.get_mut(word::ROW)? = self.first_row(part)?.into();
        match self.values.words != 0 {
            true if self.boot_column(part) != 0 => self.boot(block, self.boot_column(part), now, witness),
            _ => self.enter(block, 0, now, witness),
        }
    }

    /// Runs an edge's code and reports its warnings.
    #[inline(always)]
    fn complete(&self, block: &mut [u64], last: u64, now: u64, witness: &mut impl Witness) {
        let op = Op { last, ..Op::default() };
        if op.action() != 0 {
            self.act(block, op.action(), now);
        }
        if op.warnings() != 0 {
            witness.warn(op.warnings(), now);
        }
    }

    /// Completes the edge whose op has `last`, takes the timeouts that are due at once, and works out the deadline.
    #[inline(never)]
    fn enter(&self, block: &mut [u64], last: u64, now: u64, witness: &mut impl Witness) -> Option<()> {
        self.complete(block, last, now, witness);
        let timeout = if self.timeouts == 0 { NEVER } else { self.settle(block, now, witness)? };
        let deadline = if self.noted_fault(block).is_some() { now } else { self.line_end(block)?.0 };
        *block.first_chunk_mut()? = [deadline.min(timeout), deadline];
        Some(())
    }

    /// The deadline of the block's line, and the clock that sets it.
    #[inline(always)]
    pub(crate) fn line_end(&self, block: &[u64]) -> Option<(u64, usize)> {
        let (_, line) = self.descend(block, self.cell(block, 0)?, kind::PICK, *block.get(word::SINCE)?)?;
        let term = |clock: usize, offset| Some((after(*block.get(clock)?, offset), clock));
        if line.kind == kind::SIMPLE {
            return term(line.other.into(), line.last);
        }
        let mut least = (NEVER, 0);
        for (clock, offset) in self.terms(line)? {
            let term = term(clock as usize, offset)?;
            least = if term.0 < least.0 { term } else { least };
        }
        Some(least)
    }

    /// The row's timeouts, each with the instant at which it is due.
    #[inline(always)]
    pub(crate) fn timeouts_of(&self, block: &[u64]) -> impl Iterator<Item = (u64, Cell, Op)> {
        (1..=self.timeouts).map_while(move |column| self.timeout(block, column))
    }

    #[inline(always)]
    fn timeout(&self, block: &[u64], column: usize) -> Option<(u64, Cell, Op)> {
        let cell = self.cell(block, column)?;
        let op = self.op(cell)?;
        let due = after(*block.get(usize::from(op.clock))?, op.first);
        (op.kind == kind::GENERAL).then_some((due, cell, op))
    }

    /// Takes every timeout that is due at `now`, and returns when the next one is.
    #[inline(always)]
    fn settle(&self, block: &mut [u64], now: u64, witness: &mut impl Witness) -> Option<u64> {
        let (mut column, mut next, mut left) = (1, NEVER, self.chain);
        while column <= self.timeouts
            && let Some((due, cell, op)) = self.timeout(block, column)
        {
            if due > now {
                (column, next) = (column + 1, next.min(due));
                continue;
            }
            witness.edge(&Taken { program: self, block, column, case: 0, now, tree: None, op });
            (column, next, left) = (1, NEVER, left.checked_sub(1)?);
            Self::fire(block, cell, op, now)?;
            self.complete(block, op.last, now, witness);
        }
        Some(next)
    }

    /// Moves the block to the instant at which it is due, which must be before its deadline.
    /// The deadline looks through timeouts, so it stays, unless they are opaque.
    #[inline]
    pub(crate) fn time_out(&self, block: &mut [u64], witness: &mut impl Witness) -> Option<()> {
        let [due, deadline] = *block.first_chunk()?;
        if self.values.is_opaque {
            return self.enter(block, 0, due, witness);
        }
        *block.get_mut(word::DUE)? = self.settle(block, due, witness)?.min(deadline);
        Some(())
    }
}
