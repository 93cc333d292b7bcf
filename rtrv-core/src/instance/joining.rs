//! For a run that is joined in the middle: tells an event that an unseen past may explain from one that none can.

use super::Instance;
use crate::step::{Program, get};
use crate::table::format::{Cell, kind, monitor, values};
use crate::values::NO_DATA;
use crate::values::code::{Node, arity, op};

/// After so many cells, the event is given the benefit of the doubt.
const MOST_CELLS: usize = 1024;

impl<W: AsRef<[u64]> + AsMut<[u64]>> Instance<'_, '_, W> {
    /// Whether every state refuses `event`, which has set its fields, whatever the clocks and variables hold.
    #[cold]
    pub(crate) fn never_fits(&mut self, event: u16, now: u64) -> bool {
        let (program, mut cells) = (self.program, MOST_CELLS);
        let Some(route) = program.route(event) else { return false };
        let [first, end] = [0, 1].map(|next| {
            program.first_row(usize::from(route.part) + next).map_or(program.rows.len(), |row| row as usize)
        });
        (first..end).step_by((program.table.record.number(monitor::STRIDE) as usize).max(1)).all(|row| {
            let cell = program.cell_at(row + usize::from(route.column));
            cell.is_some_and(|cell| self.refuses(cell, (event, now), &mut cells))
        })
    }

    fn refuses(&mut self, cell: Cell, (event, now): (u16, u64), cells: &mut usize) -> bool {
        *cells = cells.saturating_sub(1);
        let Some(op) = self.program.op(cell).filter(|_| *cells > 0) else { return false };
        let Some(branches) = self.program.branches(op).filter(|_| op.kind == kind::TEST) else {
            return op.kind == kind::REJECT;
        };
        let is_unknown = |node: Node| node.op == op::LOAD && !self.knows(node.argument(), event);
        let answer = (!has_node(self.program, op.span as u32, &is_unknown))
            .then(|| self.run(op.span as u32, false, &NO_DATA, now).0 != 0);
        [false, true]
            .into_iter()
            .zip(branches)
            .all(|(holds, branch)| answer == Some(!holds) || self.refuses(branch, (event, now), cells))
    }

    /// Whether a value is a field of `event`, or another field that has been sent, since it is not at its default.
    fn knows(&self, slot: u64, event: u16) -> bool {
        let program = self.program;
        let sets_it = |node: Node| {
            (node.op, node.argument()) == (op::STORE, slot)
                && has_node(program, node.operands[0], &|node| node.op == op::INPUT)
        };
        let is_set_by = |event| has_node(program, program.code_of(event)[0], &sets_it);
        let default = program.value_record().array(values::INITIAL).get(slot as usize);
        is_set_by(event)
            || default.is_some_and(|&word| u64::from_le_bytes(word) != get(self.values(), slot as usize))
                && (0..=u16::MAX).take(program.value_record().array::<8>(values::EVENTS).len()).any(is_set_by)
    }
}

fn has_node(program: &Program<'_>, code: u32, wanted: &impl Fn(Node) -> bool) -> bool {
    program.node(code).is_some_and(|node| {
        wanted(node) || node.operands.iter().take(arity(node.op)).any(|&code| has_node(program, code, wanted))
    })
}
