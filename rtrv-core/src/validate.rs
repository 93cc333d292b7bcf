//! The checks that let a step trust a table.
//!
//! Sizes come first, then ops, then the cells that point at ops. A fan may only lead to earlier ops, so every
//! descent ends. Explanations are not checked here: they are read with checks when a violation is shown.

use crate::step::Program;
use crate::table::format::{self, Cell, Op, Route, header, kind, monitor, root, state, word};
use crate::table::{List, MonitorTable, Table, TableError, read_u32};
use crate::values::code::{self, op};

impl<'t> Table<'t> {
    /// Checks the label, version, length and checksum, then every index that a step will follow.
    pub fn from_bytes(bytes: &'t [u8]) -> Result<Self, TableError> {
        let truncated = |expected| TableError::Length { expected, found: bytes.len() };
        if !Self::is_table(bytes) {
            return Err(TableError::NotATable);
        }
        let field = |at| read_u32(bytes, at).ok_or(truncated(header::SIZE));
        let version = field(header::VERSION)?;
        if !(1..=format::VERSION).contains(&version) {
            return Err(TableError::Version { found: version, supported: format::VERSION });
        }
        let length = field(header::LENGTH)? as usize;
        if length != bytes.len() {
            return Err(truncated(length));
        }
        if field(header::CHECKSUM)? != format::seal(bytes, version) {
            return Err(TableError::Checksum);
        }
        let table = Self { root: List::at(bytes, field(header::ROOT)?) };
        self::table(table).map_err(TableError::Invalid)?;
        Ok(table)
    }
}

/// Names the field at fault.
type Checked = Result<(), &'static str>;

fn ensure(holds: bool, field: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(field) }
}

fn names(list: List<'_>, field: &'static str) -> Checked {
    ensure((0..list.len()).all(|index| list.try_text(index).is_some()), field)
}

fn table(table: Table<'_>) -> Checked {
    let events = table.root.list(root::EVENTS);
    ensure(table.root.len() > root::FINGERPRINT, "root record")?;
    ensure(events.len() <= format::MAX_EVENTS, "number of events")?;
    names(events, "event name")?;
    ensure((1..=format::MAX_MONITORS).contains(&table.monitors().len()), "number of monitors")?;
    let fields = table.root.optional_list(root::FIELDS);
    ensure(
        fields.len() <= events.len() && fields.lists().all(|own| own.len() <= format::MAX_FIELDS),
        "fields",
    )?;
    table.monitors().try_for_each(one_monitor)?;
    listeners(table)
}

/// The index of who sees what must say exactly what the monitors' routes say.
fn listeners(table: Table<'_>) -> Checked {
    let (starts, listeners) = (table.root.list(root::LISTENER_STARTS), table.root.list(root::LISTENERS));
    let events = table.events().len();
    ensure(starts.len() == events + 1 && starts.number(0) == 0, "listener index")?;
    let mut next = 0;
    for event in 0..events {
        for monitor in table.monitors().filter(|monitor| monitor.sees(event as u16)) {
            ensure(next < listeners.len() && listeners.number(next) as usize == monitor.index(), "listener")?;
            next += 1;
        }
        ensure(starts.number(event + 1) as usize == next, "listener index")?;
    }
    Ok(())
}

fn one_monitor(table: MonitorTable<'_>) -> Checked {
    let record = table.record;
    ensure(record.len() > monitor::COMPARISONS, "monitor record")?;
    ensure(record.try_text(monitor::NAME).is_some(), "monitor name")?;
    ensure(record.number(monitor::CAPACITY) <= format::MAX_CAPACITY, "capacity")?;
    ensure(record.number(monitor::CLOCKS) as usize <= format::MAX_CLOCKS, "number of clocks")?;
    ensure(record.number(monitor::CHAIN) <= format::MAX_CHAIN, "chain of timeouts")?;
    let stride = record.number(monitor::STRIDE) as usize;
    let program = table.program();
    ensure(program.timeouts < stride && program.timeouts <= format::MAX_PARTS, "row size")?;
    ensure((1..=format::MAX_PARTS).contains(&program.parts()), "number of parts")?;

    let (states, clock_names) = (record.list(monitor::STATES), record.list(monitor::CLOCK_NAMES));
    ensure(states.len().checked_mul(stride) == Some(program.rows.len()), "number of rows")?;
    ensure(states.lists().all(|record| record.len() > state::REASONS), "state record")?;
    states.lists().try_for_each(|record| idle(record, program.block))?;
    anchors(table)?;
    ensure(clock_names.len() == program.parts(), "clock names")?;
    for part in clock_names.lists() {
        ensure(part.len() <= program.block - word::CLOCKS, "clock names")?;
        names(part, "clock name")?;
    }

    ensure(program.routes.len() == table.table.events().len(), "number of routes")?;
    for route in program.routes.iter().copied().map(Route::decode) {
        let column = usize::from(route.column);
        ensure(column == 0 || (program.timeouts + 1..stride).contains(&column), "event column")?;
        ensure(usize::from(route.part) < program.parts(), "event part")?;
    }
    values(&program)?;
    let code = Code { program, stride };
    ensure(program.starts.iter().all(|start| code.is_row(u32::from_le_bytes(*start))), "initial row")?;
    code.ops()?;
    code.rows()
}

/// Code reads and writes with checks, so it only has to end, soon and on little stack.
fn values(program: &Program<'_>) -> Checked {
    let (words, clocks) = (program.value_words(), program.block - word::CLOCKS);
    let is_absent = program.value_record().len() == 0;
    ensure(is_absent || (1..=format::MAX_VALUES).contains(&words), "number of values")?;
    ensure(is_absent || clocks <= format::MAX_CLOCKS_WITH_VALUES, "number of clocks")?;
    ensure(program.rings().count() <= words, "number of windows")?;
    let keys = program.table.capacity().unwrap_or(1) as usize;
    ensure(program.samples().saturating_mul(keys) <= format::MAX_SAMPLES, "number of samples")?;
    program.nodes().zip(0..).try_for_each(|(node, index)| {
        let (mut size, mut depth) = (1, 1);
        for &operand in node.operands.iter().take(code::arity(node.op)) {
            let operand = program.node(operand).filter(|_| operand < index).ok_or("operand")?;
            (size, depth) = (size + usize::from(operand.size), depth.max(1 + usize::from(operand.depth)));
        }
        ensure(node.op <= op::IF && (size, depth) == (node.size.into(), node.depth.into()), "node")?;
        ensure(size <= code::MAX_SIZE && depth <= code::MAX_DEPTH, "size of code")
    })
}

/// The items of an optional field's blob: none if the field is 0 or absent.
fn optional<'t, const N: usize>(record: List<'t>, field: usize) -> Option<&'t [[u8; N]]> {
    let bytes = if record.number(field) == 0 { &[] } else { record.try_bytes(field)? };
    let (items, rest) = bytes.as_chunks();
    rest.is_empty().then_some(items)
}

fn idle(record: List<'_>, block: usize) -> Checked {
    let words = optional::<8>(record, state::IDLE).ok_or("idle times")?;
    ensure(words.len().is_multiple_of(2) && words.len() <= 2 * format::MAX_CLOCKS, "idle times")?;
    let clocks = word::CLOCKS as u64..block as u64;
    ensure(words.iter().step_by(2).all(|clock| clocks.contains(&u64::from_le_bytes(*clock))), "idle clock")
}

fn anchors(table: MonitorTable<'_>) -> Checked {
    let events = optional::<4>(table.record, monitor::ANCHORS).ok_or("anchors")?;
    let count = table.table.events().len();
    let is_event = |event: &[u8; 4]| (u32::from_le_bytes(*event) as usize) < count;
    ensure(events.len() <= count && events.iter().all(is_event), "anchors")
}

struct Code<'t> {
    program: Program<'t>,
    stride: usize,
}

const EVENT_KINDS: &[u8] = &[kind::SIMPLE, kind::GENERAL, kind::REJECT, kind::FAN];
const TESTED_KINDS: &[u8] = &[kind::SIMPLE, kind::GENERAL, kind::REJECT, kind::FAN, kind::TEST];
const TIMEOUT_KINDS: &[u8] = &[kind::GENERAL, kind::REJECT];
const ENTRY_KINDS: &[u8] = &[kind::SIMPLE, kind::PICK, kind::LINE];

impl Code<'_> {
    fn is_row(&self, target: u32) -> bool {
        (target as usize) < self.program.rows.len() && (target as usize).is_multiple_of(self.stride)
    }

    fn is_word(&self, index: u64) -> bool {
        index < self.program.block as u64
    }

    fn cell(&self, cell: Cell, kinds: &[u8], ops: usize) -> Checked {
        let op = self.program.op(cell).filter(|_| (cell.op as usize) < ops).ok_or("op index")?;
        ensure(kinds.contains(&op.kind), "kind of op for its cell")?;
        ensure(kinds == ENTRY_KINDS || self.is_row(cell.target), "target row")
    }

    fn ops(&self) -> Checked {
        // Operands may not overlap, which keeps this check linear in the table's size.
        let mut pool_used = 0;
        for (index, op) in self.program.ops.iter().map(Op::decode).enumerate() {
            ensure(self.is_word(op.clock.into()) && self.is_word(op.other.into()), "clock index")?;
            ensure(u64::from(op.resets) >> (self.program.block - word::CLOCKS) == 0, "reset mask")?;
            if matches!(op.kind, kind::FAN | kind::PICK | kind::LINE) {
                ensure(op.first >= pool_used && op.span.max(op.first) <= u32::MAX.into(), "operand range")?;
                pool_used = op.first + 2 * op.span;
            }
            match op.kind {
                kind::SIMPLE | kind::GENERAL | kind::REJECT => {}
                kind::FAN | kind::PICK => {
                    let (bounds, cells) = self.program.fan(op).ok_or("fan range")?;
                    ensure(bounds.is_sorted_by_key(|bound| i64::from_le_bytes(*bound)), "order of bounds")?;
                    let kinds = if op.kind == kind::FAN { EVENT_KINDS } else { ENTRY_KINDS };
                    cells.iter().try_for_each(|cell| self.cell(Cell::decode(cell), kinds, index))?;
                }
                kind::LINE => {
                    let mut terms = self.program.terms(op).ok_or("line range")?;
                    ensure(terms.all(|(clock, _)| self.is_word(clock)), "deadline clock")?;
                }
                kind::TEST => {
                    let cells =
                        self.program.branches(op).filter(|_| self.program.value_words() > 0).ok_or("test")?;
                    cells.into_iter().try_for_each(|cell| self.cell(cell, TESTED_KINDS, index))?;
                }
                _ => return Err("kind of op"),
            }
        }
        Ok(())
    }

    fn rows(&self) -> Checked {
        self.program.rows.iter().enumerate().try_for_each(|(index, cell)| {
            let kinds = match index % self.stride {
                0 => ENTRY_KINDS,
                column if column <= self.program.timeouts => TIMEOUT_KINDS,
                _ => TESTED_KINDS,
            };
            self.cell(Cell::decode(cell), kinds, self.program.ops.len())
        })
    }
}
