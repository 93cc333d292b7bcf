//! Turns decision trees into the cells, ops and pool that a step reads, sharing equal parts.

use std::collections::HashMap;

use rtrv_core::internal::format::{Cell, Op, kind, word};

use crate::analysis::lines::Terms;
use crate::analysis::tree::Tree;

/// The word that holds a clock. Clock 0, the constant zero, is written as 0.
pub(super) fn clock_word(clock: usize) -> u8 {
    if clock == 0 { 0 } else { (word::CLOCKS + clock - 1) as u8 }
}

/// A transition with no test of its own yet.
#[derive(Clone, Copy)]
pub(super) struct Action {
    pub target: u32,
    pub op: Op,
}

impl Action {
    /// One that leaves the deadline to the target's row, and has the warnings and the code in `last`.
    pub(super) fn general(target: u32, resets: u32, last: u64) -> Self {
        let clock = word::SINCE as u8;
        Self { target, op: Op { kind: kind::GENERAL, span: u64::MAX, last, resets, clock, ..Op::default() } }
    }

    pub(super) fn marked(self, is_trigger: bool) -> Self {
        Self { op: Op { is_trigger, ..self.op }, ..self }
    }

    /// One that carries the deadline itself, if `terms` are few enough.
    pub(super) fn simple(target: u32, resets: u32, terms: &Terms) -> Option<Self> {
        let (other, last) = single_term(terms)?;
        Some(Self {
            target,
            op: Op { kind: kind::SIMPLE, other, last, ..Self::general(target, resets, 0).op },
        })
    }
}

fn single_term(terms: &Terms) -> Option<(u8, u64)> {
    match terms[..] {
        [] => Some((0, u64::MAX)),
        [(clock, offset)] => Some((clock_word(clock), offset as u64)),
        _ => None,
    }
}

#[derive(Default)]
pub(super) struct Code {
    pub ops: Vec<Op>,
    pub pool: Vec<[u8; 8]>,
    known: HashMap<(Op, Vec<[u8; 8]>), u32>,
    /// An op for each single deadline term. Any that has the term can stand for the line.
    with_term: HashMap<(u8, u64), u32>,
    /// Whether values without a line can be reached. Their deadline is then the present.
    pub has_dead_ends: bool,
}

impl Code {
    fn op(&mut self, op: Op, operands: Vec<[u8; 8]>) -> u32 {
        *self.known.entry((op, operands)).or_insert_with_key(|(_, operands)| {
            let index = self.ops.len() as u32;
            self.ops.push(if operands.is_empty() { op } else { Op { first: self.pool.len() as u64, ..op } });
            self.pool.extend(operands);
            if op.kind == kind::SIMPLE {
                self.with_term.entry((op.other, op.last)).or_insert(index);
            }
            index
        })
    }

    pub(super) fn reject(&mut self) -> Cell {
        Cell { target: 0, op: self.op(Op { kind: kind::REJECT, ..Op::default() }, vec![]) }
    }

    /// The action, if `clock` is at least `from` and below `until`.
    pub(super) fn guarded(&mut self, action: Action, clock: usize, from: i64, until: Option<i64>) -> Cell {
        let first = from.max(0) as u64;
        let span = until.map_or(u64::MAX, |until| until as u64 - 1) - first;
        Cell {
            target: action.target,
            op: self.op(Op { clock: clock_word(clock), first, span, ..action.op }, vec![]),
        }
    }

    /// A test on values, between cells that are the cases with these numbers unless they are tests again.
    pub(super) fn test(&mut self, code: u32, branches: [(Cell, u32); 2]) -> Cell {
        let last = u64::from(branches[0].1) | u64::from(branches[1].1) << 32;
        let test = Op { kind: kind::TEST, span: code.into(), last, ..Op::default() };
        Cell { target: 0, op: self.op(test, branches.map(|(cell, _)| cell.encode()).into()) }
    }

    /// The cell of a tree without tests.
    pub(super) fn event(&mut self, tree: &Tree, action: &mut impl FnMut(usize) -> Action) -> Cell {
        let Tree::Fan { left, right, cuts, branches } = tree else {
            let Tree::Leaf(Some(transition)) = tree else { return self.reject() };
            let Action { target, op } = action(*transition);
            return Cell { target, op: self.op(op, vec![]) };
        };
        // One window on one clock is the common case, and needs no fan.
        let mut accepting = branches.iter().enumerate().filter(|(_, branch)| **branch != Tree::Leaf(None));
        if let (0, Some((at, Tree::Leaf(Some(transition)))), None) =
            (right, accepting.next(), accepting.next())
        {
            let from = at.checked_sub(1).map_or(0, |before| cuts[before]);
            return self.guarded(action(*transition), *left, from, cuts.get(at).copied());
        }
        let cells = branches.iter().map(|branch| self.event(branch, action)).collect();
        Cell { target: 0, op: self.fan(kind::FAN, (*left, *right), cuts, cells) }
    }

    /// The op that picks a line and gives its deadline.
    pub(super) fn selector(&mut self, tree: &Tree, terms: &[&Terms]) -> u32 {
        match tree {
            Tree::Leaf(None) if self.has_dead_ends => {
                self.op(Op { kind: kind::SIMPLE, other: word::SINCE as u8, ..Op::default() }, vec![])
            }
            Tree::Test(..) => unreachable!("a line depends on clocks alone"),
            Tree::Leaf(line) => self.line(line.map_or(&Terms::new(), |line| terms[line])),
            Tree::Fan { left, right, cuts, branches } => {
                let cells = branches
                    .iter()
                    .map(|branch| Cell { target: 0, op: self.selector(branch, terms) })
                    .collect();
                self.fan(kind::PICK, (*left, *right), cuts, cells)
            }
        }
    }

    fn line(&mut self, terms: &Terms) -> u32 {
        if let Some((other, last)) = single_term(terms) {
            let known = self.with_term.get(&(other, last)).copied();
            return known
                .unwrap_or_else(|| self.op(Op { kind: kind::SIMPLE, other, last, ..Op::default() }, vec![]));
        }
        let operands = terms.iter().flat_map(|&(clock, offset)| [clock_word(clock).into(), offset]);
        let line = Op { kind: kind::LINE, span: terms.len() as u64, ..Op::default() };
        self.op(line, operands.map(i64::to_le_bytes).collect())
    }

    fn fan(&mut self, kind: u8, (left, right): (usize, usize), cuts: &[i64], cells: Vec<Cell>) -> u32 {
        let operands = cuts.iter().map(|cut| cut.to_le_bytes()).chain(cells.into_iter().map(Cell::encode));
        let fan = Op {
            kind,
            span: cuts.len() as u64,
            clock: clock_word(left),
            other: clock_word(right),
            ..Op::default()
        };
        self.op(fan, operands.collect())
    }
}
