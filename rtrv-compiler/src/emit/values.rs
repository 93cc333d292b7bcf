//! Writes the fields of events, and a monitor's values with their code.

use std::collections::HashMap;

use rtrv_core::Type;
use rtrv_core::internal::code::{MAX_DEPTH, MAX_SIZE, Node, op};
use rtrv_core::internal::format::{fault, field, shown, values};

use super::heap::Heap;
use super::notes::Notes;
use crate::analysis::reasons::plain;
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Span;
use crate::model::Spec;
use crate::model::computation::Computation;
use crate::model::values::Fault;

/// For each event a list of its fields.
pub(super) fn fields(heap: &mut Heap, spec: &Spec) -> u32 {
    let mut lists = vec![Vec::new(); spec.events.len()];
    for own in &spec.fields {
        let range: Vec<_> = own
            .range
            .into_iter()
            .flat_map(|(least, most)| [least, most])
            .flat_map(i64::to_le_bytes)
            .collect();
        let record = [
            (field::NAME, heap.text(&own.name)),
            (field::TYPE, own.of as u32),
            (field::RANGE, heap.aligned(&range, 1)),
            (field::IS_READ, own.is_read.into()),
        ];
        lists[own.event].push(heap.record(&record));
    }
    let lists: Vec<_> = lists.iter().map(|records| heap.list(records)).collect();
    heap.list(&lists)
}

/// The code of one monitor, with equal trees once.
pub(super) struct Nodes {
    nodes: Vec<Node>,
    known: HashMap<Node, u32>,
    faults: Vec<Fault>,
    /// The fault record for the arithmetic at each place.
    blamed: HashMap<Span, usize>,
    is_too_large: bool,
}

/// What the rows have shown of a monitor.
pub(super) struct Findings {
    pub boots: Vec<u32>,
    pub is_opaque: bool,
    /// The most nodes that the tests and the edges of one event run.
    pub operations: usize,
}

impl Nodes {
    pub(super) fn new(faults: &[Fault]) -> Self {
        let (known, blamed) = (HashMap::new(), HashMap::new());
        let mut nodes = Self { nodes: vec![], known, faults: faults.to_vec(), blamed, is_too_large: false };
        nodes.add(&Computation::default());
        nodes
    }

    fn add(&mut self, code: &Computation) -> u32 {
        let (mut operands, mut size, mut depth) =
            ([0, code.argument as u32, (code.argument >> 32) as u32], 1, 1);
        for (index, operand) in operands.iter_mut().zip(&code.operands) {
            *index = self.add(operand);
            let below = self.nodes[*index as usize];
            (size, depth) = (size + usize::from(below.size), depth.max(1 + usize::from(below.depth)));
        }
        self.is_too_large |= size > MAX_SIZE || depth > MAX_DEPTH;
        let node = Node { op: code.op, depth: depth as u8, size: size as u16, operands };
        *self.known.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            self.nodes.len() as u32 - 1
        })
    }

    /// Adds code whose arithmetic faults are those of the spec's text at `span`.
    pub(super) fn add_blaming<'c>(
        &mut self,
        notes: &Notes<'_>,
        all: impl Iterator<Item = (&'c Computation, Span)>,
    ) -> u32 {
        let mut blamed = Vec::new();
        for (code, span) in all.filter(|(code, _)| code.value().is_none()) {
            let record = *self.blamed.entry(span).or_insert_with(|| {
                self.faults.push(Fault::arithmetic(notes.words.sources.text(span), span));
                self.faults.len() - 1
            });
            blamed.push(code.clone().under(op::BLAME, record as u64));
        }
        self.add(&Computation::sequence(blamed))
    }

    /// The monitor's values record.
    pub(super) fn write(mut self, notes: &mut Notes<'_>, findings: Findings) -> Result<u32, Diagnostic> {
        let (model, none) = (notes.words.model, Default::default());
        let own = &model.values;
        let events = (0..notes.words.events.len()).flat_map(|event| own.events.get(&event).unwrap_or(&none));
        let events: Vec<_> = events.map(|code| self.add(code)).collect();
        let before = own.events.values().map(|[set, sample]| set.size() + sample.size()).max().unwrap_or(0);
        let for_keys = model.capacity.map_or(0, |_| own.begin.size() + own.keeps.size());
        let mut record = |(name, of, code): &(String, Type, Computation)| {
            let fields = [
                (shown::NAME, notes.heap.text(&plain(name))),
                (shown::TYPE, *of as u32),
                (shown::CODE, self.add(code)),
            ];
            notes.heap.record(&fields)
        };
        let shown: Vec<_> = own.shown.iter().map(&mut record).collect();
        let record = |own: &Fault| {
            let fields = [
                (fault::TEXT, notes.heap.text(&own.text)),
                (fault::LINE, notes.line(own.span)),
                (fault::TYPE, own.of as u32),
                (fault::IS_CAPACITY, own.is_capacity.into()),
            ];
            notes.heap.record(&fields)
        };
        let faults: Vec<_> = self.faults.iter().map(record).collect();
        let heap = &mut *notes.heap;
        let initial: Vec<_> = own.words.iter().flat_map(|word| word.initial.to_le_bytes()).collect();
        let rings: Vec<_> = own.rings.iter().flat_map(|ring| ring.encode().to_le_bytes()).collect();
        let fields = [
            (values::BEGIN, self.add(&own.begin)),
            (values::RESUME, self.add(&own.resume)),
            (values::KEEPS, self.add(&own.keeps)),
            (
                values::CODE,
                heap.aligned(&self.nodes.iter().flat_map(|node| node.encode()).collect::<Vec<_>>(), 16),
            ),
            (values::EVENTS, heap.list(&events)),
            (values::INITIAL, heap.aligned(&initial, 8)),
            (values::BOOTS, heap.list(&findings.boots)),
            (values::RINGS, heap.aligned(&rings, 8)),
            (values::FAULTS, heap.list(&faults)),
            (values::SHOWN, heap.list(&shown)),
            (values::IS_OPAQUE, findings.is_opaque.into()),
            (values::IS_FORMULA, own.formula.is_some().into()),
            (values::OPERATIONS, (before + for_keys + findings.operations).try_into().unwrap_or(u32::MAX)),
        ];
        if self.is_too_large {
            let limit = format!("{MAX_SIZE} operations on values for one step, nested {MAX_DEPTH} deep");
            return Err(Diagnostic::error(format!("monitor `{}` passes the limit of {limit}", model.name))
                .label(model.span, ""));
        }
        Ok(heap.record(&fields))
    }
}
