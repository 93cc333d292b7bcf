//! What values add to a step: tests above an event's tree, code on an edge, and a first edge at the start.

use super::{Program, Taken, Witness, get, set};
use crate::table::List;
use crate::table::format::{Cell, Op, kind, monitor, shown, values, word};
use crate::values::code::{Node, op};
use crate::values::{Data, Fault, Machine, Ring, Type, Value, slot};

/// A monitor's values. Without any it has no words, and all else is empty.
#[derive(Clone, Copy)]
pub(crate) struct Values<'t> {
    pub words: usize,
    pub code: &'t [[u8; Node::SIZE]],
    events: &'t [[u8; 4]],
    /// Whether a deadline may be known only once a timeout has been taken.
    pub is_opaque: bool,
}

impl<'t> Values<'t> {
    pub(super) const NONE: Self = Self { words: 0, code: &[], events: &[], is_opaque: false };

    pub(super) fn new(monitor: List<'t>) -> Self {
        let record = monitor.optional_list(monitor::VALUES);
        Self {
            words: record.array::<8>(values::INITIAL).len(),
            code: record.array(values::CODE),
            events: record.array(values::EVENTS),
            is_opaque: record.number(values::IS_OPAQUE) != 0,
        }
    }
}

/// Why an event was not taken.
#[derive(Clone, Copy)]
pub(crate) enum Refusal {
    /// It has no edge. The tests on values led to this cell, and to the case with this number.
    Edge(Cell, u32),
    Fault(Fault),
}

impl<'t> Program<'t> {
    /// How many of an instance's words, at its end, are values.
    #[inline(always)]
    pub fn value_words(&self) -> usize {
        self.values.words
    }

    pub(crate) fn value_record(&self) -> List<'t> {
        self.table.values()
    }

    /// A node of its code.
    pub fn node(&self, index: u32) -> Option<Node> {
        self.values.code.get(index as usize).map(Node::decode)
    }

    /// Every node of its code.
    pub fn nodes(&self) -> impl Iterator<Item = Node> + use<'t> {
        self.values.code.iter().map(Node::decode)
    }

    /// The code that sets the fields of `event`, and the code that runs before the event is judged.
    #[inline(always)]
    pub fn code_of(&self, event: u16) -> [u32; 2] {
        self.values
            .events
            .as_chunks()
            .0
            .get(usize::from(event))
            .map_or([0; 2], |both| both.map(u32::from_le_bytes))
    }

    /// The name of each value that a violation shows, and the constants that its code compares that with.
    pub fn limits(&self) -> impl Iterator<Item = (&'t str, impl Iterator<Item = Value>)> {
        self.value_record().list(values::SHOWN).lists().map(move |record| {
            let (own, of) = (record.number(shown::CODE), Type::decode(record.number(shown::TYPE)));
            let comparisons = self.nodes().filter(|node| matches!(node.op, op::LESS | op::FLOAT_LESS));
            let pairs = comparisons.flat_map(|Node { operands: [a, b, _], .. }| [(a, b), (b, a)]);
            let limits = pairs.flat_map(move |(subject, other)| {
                let is_magnitude = |node: Node| matches!(node, Node { op: op::ABS | op::FLOAT_ABS, operands: [inner, ..], .. } if inner == own);
                let is_mirrored = self.node(subject).is_some_and(is_magnitude);
                let limit = self.node(other).filter(|node| node.op == op::CONSTANT && (subject == own || is_mirrored));
                let limit = limit.map(|node| node.argument());
                let negated = |word: u64| if of == Type::Float { word ^ 1 << 63 } else { word.wrapping_neg() };
                limit.into_iter().chain(limit.filter(|_| is_mirrored).map(negated))
            });
            (record.text(shown::NAME), limits.map(move |word| of.value(word)))
        })
    }

    /// Its windows of samples.
    pub fn rings(&self) -> impl Iterator<Item = Ring> + use<'t> {
        self.value_record().array(values::RINGS).iter().map(|&word| Ring::decode(u64::from_le_bytes(word)))
    }

    /// The samples that one instance keeps.
    pub fn samples(&self) -> usize {
        self.rings().map(|ring| ring.offset.saturating_add(ring.length)).max().unwrap_or(0)
    }

    /// Whether a deadline may be known only once a timeout has been taken.
    pub fn is_opaque(&self) -> bool {
        self.values.is_opaque
    }

    /// Follows the tests on values from a cell of the current row. `block` runs to the end of its instance.
    pub(crate) fn resolve(&self, block: &mut [u64], column: usize, now: u64) -> Result<(Cell, u32), Fault> {
        let (cell, data) = (self.cell(block, column).unwrap_or_default(), Data::default());
        let mut machine = Machine::new(self, block, &data, now);
        let found = self.follow_tests(cell, |test| machine.run(test) != 0);
        machine.fault.map_or(Ok(found), Err)
    }

    /// The cell and the case that the answers of `holds` lead to.
    pub(crate) fn follow_tests(&self, mut cell: Cell, mut holds: impl FnMut(u32) -> bool) -> (Cell, u32) {
        let mut case = 0;
        while let Some(op) = self.op(cell).filter(|op| op.kind == kind::TEST) {
            let branch = usize::from(holds(op.span as u32));
            let Some(next) = self.branches(op).and_then(|both| both.get(branch).copied()) else { break };
            (cell, case) = (next, (op.last >> (32 * branch)) as u32);
        }
        (cell, case)
    }

    /// Where a test leads if it is false, and if it is true.
    pub fn branches(&self, op: Op) -> Option<[Cell; 2]> {
        Some(self.pool.get(op.first as usize..)?.first_chunk()?.each_ref().map(Cell::decode))
    }

    /// Moves the block along the edge of one column, if the values and the clocks allow that.
    pub(crate) fn advance(
        &self,
        block: &mut [u64],
        column: usize,
        now: u64,
        witness: &mut impl Witness,
    ) -> Result<(), Refusal> {
        let (cell, case) = self.resolve(block, column, now).map_err(Refusal::Fault)?;
        let edge = self.edge_from(block, cell, now).ok_or(Refusal::Edge(cell, case))?;
        witness.edge(&Taken { program: self, block, column, case, now, tree: Some(cell), op: edge.1 });
        self.take(block, edge, now, witness).ok_or(Refusal::Edge(cell, case))?;
        self.noted_fault(block).map_or(Ok(()), |fault| Err(Refusal::Fault(fault)))
    }

    /// The column that a part takes at the start, or 0.
    pub fn boot_column(&self, part: usize) -> usize {
        self.value_record().list(values::BOOTS).number(part) as usize
    }

    /// Takes the first edge of a part whose start depends on values. Without one its deadline is now.
    pub(super) fn boot(
        &self,
        block: &mut [u64],
        column: usize,
        now: u64,
        witness: &mut impl Witness,
    ) -> Option<()> {
        if let Err(refusal) = self.advance(block, column, now, witness) {
            if let Refusal::Fault(fault) = refusal {
                self.note_fault(block, fault);
            }
            set(block, word::DUE, now);
            set(block, word::DEADLINE, now);
        }
        Some(())
    }

    /// Runs code outside an event's own. A fault is noted, and makes the present the deadline.
    #[inline(never)]
    pub(crate) fn act(&self, block: &mut [u64], code: u32, now: u64) {
        let data = Data::default();
        let mut machine = Machine::new(self, block, &data, now);
        machine.run(code);
        if let Some(fault) = machine.fault {
            self.note_fault(block, fault);
        }
    }

    fn status(&self, words: &[u64]) -> Option<usize> {
        words
            .len()
            .checked_sub(self.values.words)
            .filter(|_| self.values.words > 0)
            .map(|first| first + slot::STATUS)
    }

    fn note_fault(&self, words: &mut [u64], fault: Fault) {
        if let (Some(status), None) = (self.status(words), self.noted_fault(words)) {
            set(words, status, (u64::from(fault.record) + 1) << 32 | 1);
        }
    }

    #[inline(always)]
    pub(crate) fn noted_fault(&self, words: &[u64]) -> Option<Fault> {
        let record = (get(words, self.status(words)?) >> 32).checked_sub(1)?;
        Some(Fault { record: record as u32, value: 0 })
    }
}
