//! Writes a table: the root, and for each monitor its rows and figures.

use std::collections::HashMap;

use rtrv_core::internal::format::{Cell, Route, flag, monitor, root};

use super::code::{Action, Code};
use super::heap::Heap;
use super::notes::Notes;
use crate::analysis::graph::Label;
use crate::analysis::idle::Idle;
use crate::analysis::reasons::Explainer;
use crate::analysis::wording::Wording;
use crate::analysis::{Part, Row, anchors};
use crate::budget::{Budget, Limit, Limited};
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Sources;
use crate::model::{Model, Spec};

/// A cache line.
const HOT_ALIGNMENT: usize = 64;

pub(crate) fn write<'a>(
    sources: &Sources,
    spec: &Spec,
    analyses: &[Vec<Part>],
    fingerprint: u32,
    budget: &dyn Fn(&Model) -> Budget<'a>,
) -> Result<Vec<u8>, Diagnostic> {
    let mut heap = Heap::new();
    let mut monitors = Vec::new();
    for (model, parts) in spec.monitors.iter().zip(analyses) {
        let (words, budget) = (Wording { sources, events: &spec.events, model }, &budget(model));
        budget.phase.set("writing the table");
        let notes = Notes { heap: &mut heap, words, lines: HashMap::new() };
        monitors.push(Writer::new(notes, parts, budget).write().map_err(|limit| {
            let rows: usize = parts.iter().map(|part| part.rows.len()).sum();
            words
                .limit(limit, budget)
                .note(format!("it has {rows} live combinations of states and variable values"))
        })?);
    }
    let (mut starts, mut listeners) = (vec![0], Vec::new());
    for event in 0..spec.events.len() {
        let sees = |model: &Model| {
            model.processes.iter().any(|process| process.alphabet.binary_search(&event).is_ok())
        };
        listeners.extend((0..).zip(&spec.monitors).filter(|(_, model)| sees(model)).map(|(index, _)| index));
        starts.push(listeners.len() as u32);
    }
    let fields = [
        (root::LISTENER_STARTS, heap.list(&starts)),
        (root::LISTENERS, heap.list(&listeners)),
        (root::EVENTS, heap.texts(spec.events.iter().map(|event| &event.name))),
        (root::MONITORS, heap.list(&monitors)),
        (root::FINGERPRINT, fingerprint),
    ];
    let root = heap.record(&fields);
    Ok(heap.finish(root))
}

/// Writes one monitor. All its parts have rows of one size, so that they can share ops.
struct Writer<'a, 'b> {
    notes: Notes<'a>,
    parts: &'a [Part],
    budget: &'a Budget<'b>,
    timeouts: usize,
    stride: usize,
    code: Code,
    cells: Vec<Cell>,
    states: Vec<u32>,
}

fn most(values: impl Iterator<Item = usize>) -> usize {
    values.max().unwrap_or(0)
}

impl<'a, 'b> Writer<'a, 'b> {
    fn new(notes: Notes<'a>, parts: &'a [Part], budget: &'a Budget<'b>) -> Self {
        let timeouts = most(parts.iter().flat_map(|part| &part.rows).map(|row| row.timeouts.len()));
        let stride = 1 + timeouts + most(parts.iter().map(|part| part.graph.classes.len()));
        Self { notes, parts, budget, timeouts, stride, code: Code::default(), cells: vec![], states: vec![] }
    }

    fn write(mut self) -> Limited<u32> {
        let (parts, words) = (self.parts, self.notes.words);
        let (mut starts, mut routes) = (Vec::new(), vec![Route { column: 0, part: 0 }; words.events.len()]);
        for (index, part) in parts.iter().enumerate() {
            starts.push(self.cells.len() as u32);
            self.write_part(part)?;
            for (class, events) in part.graph.classes.iter().enumerate() {
                let route = Route { column: (1 + self.timeouts + class) as u16, part: index as u16 };
                events.iter().for_each(|&event| routes[event] = route);
            }
        }
        let line = self.notes.line(words.model.span);
        let heap = self.notes.heap;
        let clock_names: Vec<_> = parts.iter().map(|part| heap.texts(&part.graph.clocks)).collect();
        let rows = || parts.iter().flat_map(|part| &part.rows);
        let nodes = || rows().flat_map(|row| &row.boundaries).map(|boundaries| boundaries.len() + 1);
        let ops: Vec<_> = self.code.ops.iter().flat_map(|op| op.encode()).flatten().collect();
        let mut fields = vec![
            (monitor::OPS, heap.aligned(&ops, HOT_ALIGNMENT)),
            (
                monitor::ROWS,
                heap.aligned(&self.cells.iter().flat_map(|cell| cell.encode()).collect::<Vec<_>>(), 8),
            ),
            (
                monitor::ROUTES,
                heap.aligned(&routes.iter().flat_map(|route| route.encode()).collect::<Vec<_>>(), 4),
            ),
            (monitor::POOL, heap.aligned(self.code.pool.as_flattened(), 8)),
            (monitor::STARTS, heap.list(&starts)),
            (monitor::NAME, heap.text(&words.model.name)),
            (monitor::CAPACITY, words.model.capacity.unwrap_or(0)),
            (monitor::CLOCKS, most(parts.iter().map(|part| part.graph.clocks.len())) as u32),
            (monitor::STRIDE, self.stride as u32),
            (monitor::TIMEOUTS, self.timeouts as u32),
            (monitor::CHAIN, parts.iter().map(|part| part.chain).max().unwrap_or(0)),
            (monitor::CLOCK_NAMES, heap.list(&clock_names)),
            (monitor::STATES, heap.list(&self.states)),
            (monitor::LINE, line),
            (monitor::NODES, nodes().sum::<usize>() as u32),
            (monitor::LINES, nodes().count() as u32),
            (monitor::BR, most(rows().map(|row| row.branching)) as u32),
            (monitor::TP_MAX, most(nodes()) as u32),
            (monitor::COMPARISONS, comparisons(parts, self.timeouts)),
        ];
        let anchors: Vec<_> = anchors::events(words.model).into_iter().map(|event| event as u32).collect();
        if !anchors.is_empty() {
            fields.push((monitor::ANCHORS, heap.list(&anchors)));
        }
        self.budget.check(Limit::TableBytes, heap.len())?;
        Ok(heap.record(&fields))
    }

    fn write_part(&mut self, part: &Part) -> Limited<()> {
        let (graph, base) = (&part.graph, self.cells.len());
        self.budget.check(Limit::TableBytes, 8 * (base + part.rows.len() * self.stride))?;
        let index_of: HashMap<_, _> =
            part.rows.iter().enumerate().map(|(index, row)| (row.location, index)).collect();
        let stride = self.stride;
        let first_cell = |location: usize| (base + index_of[&location] * stride) as u32;
        let mut explainer = Explainer::new(self.notes.words, part);
        let mut idle = Idle::new(graph, &part.forward.active);
        for row in &part.rows {
            let start = self.cells.len();
            self.cells.push(Cell { target: flags(self.notes.words.model, part, row.location), op: 0 });
            for step in row.timeouts.iter().map(|&index| &graph.transitions[index]) {
                let Label::Timeout { clock, after } = step.label else { continue };
                let action =
                    Action::general(first_cell(step.target), step.resets, self.notes.warnings(graph, step));
                self.cells.push(self.code.guarded(action, clock, after, None));
            }
            self.pad(start + 1 + self.timeouts);
            for tree in &row.events {
                self.cells.push(self.code.event(tree, &mut |index| {
                    let step = &graph.transitions[index];
                    let (target, warnings) = (first_cell(step.target), self.notes.warnings(graph, step));
                    let simple = match &part.rows[index_of[&step.target]] {
                        Row { lines, timeouts, .. }
                            if lines.len() == 1 && timeouts.is_empty() && warnings == 0 =>
                        {
                            Action::simple(target, step.resets, &lines[0].terms)
                        }
                        _ => None,
                    };
                    simple.unwrap_or(Action::general(target, step.resets, warnings))
                }));
            }
            self.pad(start + self.stride);
            let idle_from = self.notes.words.model.capacity.and_then(|_| idle.from(row.location));
            self.states.push(self.notes.state(graph, row.location, self.timeouts, &mut explainer, idle_from));
            self.budget.charge(500 * self.stride)?;
            self.budget.check(Limit::TableBytes, self.notes.heap.len() + 8 * self.code.pool.len())?;
        }
        // Entries come last, so that they can borrow the deadline of an op that leads to their row.
        for row in &part.rows {
            let terms: Vec<_> = row.lines.iter().map(|line| &line.terms).collect();
            self.cells[first_cell(row.location) as usize].op = self.code.selector(&row.selector, &terms);
        }
        Ok(())
    }

    fn pad(&mut self, length: usize) {
        if self.cells.len() < length {
            self.cells.resize(length, self.code.reject());
        }
    }
}

fn flags(model: &Model, part: &Part, location: usize) -> u32 {
    let is_final = part.graph.locations[location].is_final;
    let mut states = part.graph.locals_of(location).map(|local| local.state(model));
    let is_done = is_final
        && model.has_final_state()
        && states.all(|state| state.edges.is_empty() && state.invariant.is_none());
    let is_home = location == 0 && part.forward.active[0] == 0;
    (u32::from(is_final) * flag::FINAL)
        | (u32::from(is_home) * flag::HOME)
        | (u32::from(is_done) * flag::DONE)
}

/// The most comparisons of time for one event: is anything due, the timeouts before and after it, its own
/// tree with the window at the leaf, and the new line.
fn comparisons(parts: &[Part], timeouts: usize) -> u32 {
    let rows = || parts.iter().flat_map(|part| &part.rows);
    let event = rows().flat_map(|row| &row.events).map(|tree| tree.comparisons(&|_| 1)).max().unwrap_or(0);
    let line = |row: &Row| {
        row.selector.comparisons(&|line| line.map_or(0, |line| row.lines[line].terms.len() as u32))
    };
    let chains: u64 = parts.iter().map(|part| u64::from(part.chain)).sum();
    let (count, timeouts) = (parts.len() as u64, timeouts as u64);
    let catching_up = 2 * chains * (count + 2 * timeouts);
    let total = count + catching_up + timeouts + u64::from(event + rows().map(line).max().unwrap_or(0));
    total.try_into().unwrap_or(u32::MAX)
}
