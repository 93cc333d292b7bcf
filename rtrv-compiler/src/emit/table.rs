//! Writes a table: the root, and for each monitor its rows and figures.

use std::collections::HashMap;

use rtrv_core::internal::format::{Cell, Route, counting, flag, monitor, root};

use super::code::{Action, Code};
use super::heap::Heap;
use super::notes::{self, Notes};
use super::values::{self, Findings, Nodes};
use crate::analysis::graph::{Graph, Label, Transition};
use crate::analysis::idle::Idle;
use crate::analysis::reasons::Explainer;
use crate::analysis::tree::Tree;
use crate::analysis::wording::Wording;
use crate::analysis::{Part, Row, anchors};
use crate::budget::{Budget, Limit, Limited};
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Sources;
use crate::model::{Model, Remark, START, Spec};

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
        let mut writer = Writer::new(notes, parts, budget);
        let mut fields = writer.write().map_err(|limit| {
            let rows: usize = parts.iter().map(|part| part.rows.len()).sum();
            words
                .limit(limit, budget)
                .note(format!("it has {rows} live combinations of states and variable values"))
        })?;
        if !model.values.words.is_empty() {
            fields.push((
                monitor::VALUES,
                writer.nodes.write(&mut writer.notes, findings(parts, writer.timeouts))?,
            ));
        }
        fields.extend(writer.notes.comment());
        monitors.push(heap.record(&fields));
    }
    let (mut starts, mut listeners) = (vec![0], Vec::new());
    for event in 0..spec.events.len() {
        listeners
            .extend((0..).zip(&spec.monitors).filter(|(_, model)| model.sees(event)).map(|(index, _)| index));
        starts.push(listeners.len() as u32);
    }
    let mut fields = vec![
        (root::LISTENER_STARTS, heap.list(&starts)),
        (root::LISTENERS, heap.list(&listeners)),
        (root::EVENTS, heap.texts(spec.events.iter().map(|event| &event.name))),
        (root::MONITORS, heap.list(&monitors)),
        (root::FINGERPRINT, fingerprint),
    ];
    fields.extend((!spec.fields.is_empty()).then(|| (root::FIELDS, values::fields(&mut heap, spec))));
    fields.extend(
        (!spec.constants.is_empty()).then(|| (root::CONSTANTS, notes::constants(&mut heap, &spec.constants))),
    );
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
    nodes: Nodes,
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
        let (mut code, values) = (Code::default(), &notes.words.model.values);
        code.has_dead_ends = !values.shifts.is_empty();
        Self {
            nodes: Nodes::new(&values.faults),
            notes,
            parts,
            budget,
            timeouts,
            stride,
            code,
            cells: vec![],
            states: vec![],
        }
    }

    /// The fields of its record.
    fn write(&mut self) -> Limited<Vec<(usize, u32)>> {
        let (parts, words) = (self.parts, self.notes.words);
        let (mut starts, mut routes) = (Vec::new(), vec![Route { column: 0, part: 0 }; words.events.len()]);
        for (index, part) in parts.iter().enumerate() {
            starts.push(self.cells.len() as u32);
            self.write_part(part)?;
            for (class, events) in part.graph.classes.iter().enumerate() {
                let route = Route { column: (1 + self.timeouts + class) as u16, part: index as u16 };
                events.iter().filter(|&&event| event != START).for_each(|&event| routes[event] = route);
            }
        }
        let line = self.notes.line(words.model.span);
        let heap = &mut *self.notes.heap;
        let clock_names: Vec<_> = parts.iter().map(|part| heap.texts(&clock_names(&part.graph))).collect();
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
            (monitor::COUNTING, counting(words.model, parts)),
        ];
        let anchors: Vec<_> = anchors::events(words.model).into_iter().map(|event| event as u32).collect();
        if !anchors.is_empty() {
            fields.push((monitor::ANCHORS, heap.list(&anchors)));
        }
        self.budget.check(Limit::TableBytes, heap.len())?;
        Ok(fields)
    }

    fn write_part(&mut self, part: &Part) -> Limited<()> {
        let (graph, base) = (&part.graph, self.cells.len());
        self.budget.check(Limit::TableBytes, 8 * (base + part.rows.len() * self.stride))?;
        let index_of: HashMap<_, _> =
            part.rows.iter().enumerate().map(|(index, row)| (row.location, index)).collect();
        let (stride, model) = (self.stride, self.notes.words.model);
        let first_cell = |location: usize| (base + index_of[&location] * stride) as u32;
        let mut explainer = Explainer::new(self.notes.words, part);
        let mut idle = Idle::new(graph, &part.forward.active);
        for row in &part.rows {
            let start = self.cells.len();
            self.cells.push(Cell { target: flags(model, part, row.location), op: 0 });
            for step in row.timeouts.iter().map(|&index| &graph.transitions[index]) {
                let Label::Timeout { clock, after } = step.label else { continue };
                let action = Action::general(first_cell(step.target), step.resets, self.extras(graph, step));
                self.cells.push(self.code.guarded(
                    action.marked(graph.is_trigger(step, model)),
                    clock,
                    after,
                    None,
                ));
            }
            self.pad(start + 1 + self.timeouts);
            let action = |step: &Transition, extras: u64| {
                let target = first_cell(step.target);
                let simple = match &part.rows[index_of[&step.target]] {
                    Row { lines, timeouts, .. }
                        if lines.len() == 1
                            && timeouts.is_empty()
                            && extras == 0
                            && graph.shifts.is_empty() =>
                    {
                        Action::simple(target, step.resets, &lines[0].terms)
                    }
                    _ => None,
                };
                simple
                    .unwrap_or(Action::general(target, step.resets, extras))
                    .marked(is_counted(model, graph, step))
            };
            for tree in &row.events {
                let cell = self.event(graph, tree, &mut 0, &action);
                self.cells.push(cell);
            }
            self.pad(start + self.stride);
            let idle_from = model
                .capacity
                .filter(|_| model.values.words.is_empty())
                .and_then(|_| idle.from(row.location));
            self.states.push(self.notes.state(graph, row, self.timeouts, &mut explainer, idle_from));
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

    /// The warnings and the code of a transition, as an op holds them.
    fn extras(&mut self, graph: &Graph, step: &Transition) -> u64 {
        let words = self.notes.words;
        let code = graph.edges_of(step).map(|(local, edge, effect)| {
            (&effect.action, words.own_span(local, local.state(words.model).edges[edge].span))
        });
        u64::from(self.nodes.add_blaming(&self.notes, code)) << 32
            | u64::from(self.notes.warnings(graph, step))
    }

    /// The cell of an event's tree. `cases` counts those to its left, and `action` gives a transition's from its extras.
    fn event(
        &mut self,
        graph: &Graph,
        tree: &Tree,
        cases: &mut u32,
        action: &dyn Fn(&Transition, u64) -> Action,
    ) -> Cell {
        let Tree::Test(test, both) = tree else {
            *cases += 1;
            let mut code = std::mem::take(&mut self.code);
            let cell = code.event(tree, &mut |index| {
                action(&graph.transitions[index], self.extras(graph, &graph.transitions[index]))
            });
            self.code = code;
            return cell;
        };
        let branches = both.each_ref().map(|branch| (self.event(graph, branch, cases, action), *cases));
        let (code, span) = &graph.tests.all[*test];
        let code = self.nodes.add_blaming(&self.notes, [(code, *span)].into_iter());
        self.code.test(code, branches)
    }

    fn pad(&mut self, length: usize) {
        if self.cells.len() < length {
            self.cells.resize(length, self.code.reject());
        }
    }
}

/// A clock's copy for a run-time bound has no name.
fn clock_names(graph: &Graph) -> Vec<String> {
    let mut names = graph.clocks.clone();
    graph.shifts.iter().for_each(|&(clock, _)| names[clock - 1].clear());
    names
}

fn start_class(graph: &Graph) -> Option<usize> {
    graph.classes.iter().position(|events| events[..] == [START])
}

/// Whether a step is a trigger other than the start.
fn is_counted(model: &Model, graph: &Graph, step: &Transition) -> bool {
    graph.is_trigger(step, model) && start_class(graph).is_none_or(|class| step.label != Label::Event(class))
}

/// A monitor whose only triggers are its start and its violations, like one that forbids an event, is always in force.
fn counting(model: &Model, parts: &[Part]) -> u32 {
    let has_counted = |Part { graph, rows, .. }: &Part| {
        let mut taken = rows.iter().flat_map(|row| &row.enabled);
        taken.any(|&(index, _)| is_counted(model, graph, &graph.transitions[index]))
    };
    let is_unconditional = |part: &Part| {
        part.graph.locals.iter().any(|local| {
            let mut edges = local.moves.iter().map(|own| &local.state(model).edges[own.edge]);
            edges.any(|edge| {
                edge.is_trigger && (matches!(edge.remark, Some(Remark::Fail(_))) || edge.events() == [START])
            })
        })
    };
    match !parts.iter().any(has_counted) && parts.iter().any(is_unconditional) {
        true => counting::START,
        false => counting::EDGES,
    }
}

/// Whether a new start would lead to `location`, with the values that it is reached with.
fn is_start(model: &Model, part: &Part, location: usize) -> bool {
    if start_class(&part.graph).is_none() {
        return location == 0;
    }
    let mut targets = part.graph.outgoing(0).map(|(_, step)| step.target).peekable();
    // The state of a formula is no function of the present values, so it must be the only one.
    match model.values.formula {
        Some(_) => {
            !model.values.reads_start && targets.peek().is_some() && targets.all(|target| target == location)
        }
        None => targets.any(|target| target == location),
    }
}

/// The most nodes that the tests of `tree` run.
fn test_size(graph: &Graph, tree: &Tree) -> usize {
    let Tree::Test(test, both) = tree else { return 0 };
    1 + graph.tests.all[*test].0.size() + most(both.iter().map(|branch| test_size(graph, branch)))
}

fn findings(parts: &[Part], timeouts: usize) -> Findings {
    let mut findings = Findings { boots: vec![], is_opaque: false, operations: 0 };
    for Part { graph, rows, chain, .. } in parts {
        findings.boots.push(start_class(graph).map_or(0, |class| 1 + timeouts + class) as u32);
        let taken = || rows.iter().flat_map(|row| &row.enabled).map(|&(index, _)| &graph.transitions[index]);
        let actions = |step| {
            graph.edges_of(step).map(|(.., effect)| &effect.action).filter(|code| code.value().is_none())
        };
        let is_opaque = |step| actions(step).any(|code| graph.tests.interval(code).may_fault);
        findings.is_opaque |=
            taken().any(|step| step.is_timeout() && (!step.shifts.is_empty() || is_opaque(step)));
        let size = |is_timeout: bool| {
            most(
                taken()
                    .filter(|step| step.is_timeout() == is_timeout)
                    .map(|step| actions(step).map(|code| 2 + code.size()).sum()),
            )
        };
        let tests = most(rows.iter().flat_map(|row| &row.events).map(|tree| test_size(graph, tree)));
        findings.operations += tests + size(false) + 2 * *chain as usize * size(true);
    }
    findings
}

fn flags(model: &Model, part: &Part, location: usize) -> u32 {
    let is_final = part.graph.locations[location].is_final;
    let mut states = part.graph.locals_of(location).map(|local| local.state(model));
    let is_done = is_final
        && model.has_final_state()
        && states.all(|state| state.edges.is_empty() && state.invariant.is_none());
    let is_home = is_start(model, part, location) && part.forward.active[location] == 0;
    let is_pending = part.graph.locals_of(location).any(|local| local.state(model).is_pending);
    (u32::from(is_final && !is_pending) * flag::FINAL)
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
