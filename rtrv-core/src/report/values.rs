//! The values in a violation.
//!
//! They take the words that its block does not need for clocks, from the end: the fault's record plus one or the
//! case, the fault's value or the cell, and then as many of the monitor's values as fit.

use super::violation::{Kind, Violation};
use crate::step::{Refusal, get, set};
use crate::table::List;
use crate::table::format::{Cell, MAX_CLOCKS, MAX_CLOCKS_WITH_VALUES, fault, monitor, shown, values, word};
use crate::values::{Type, Value};

const NUMBER: usize = word::CLOCKS + MAX_CLOCKS - 1;
const DETAIL: usize = NUMBER - 1;

impl<'t> Violation<'t> {
    /// Each value that is shown, with its word in the block.
    fn shown(&self) -> impl Iterator<Item = (List<'t>, usize)> + use<'t> {
        let room = MAX_CLOCKS_WITH_VALUES.saturating_sub(self.table.record.number(monitor::CLOCKS) as usize);
        self.table.values().list(values::SHOWN).lists().take(room).zip((0..DETAIL).rev())
    }

    /// Adds why an event was refused, and the values that `run` gives for their code.
    pub(crate) fn with_values(mut self, refusal: Option<Refusal>, mut run: impl FnMut(u32) -> u64) -> Self {
        if self.table.values().len() == 0 {
            return self;
        }
        let (number, detail) = match refusal {
            None => (0, 0),
            Some(Refusal::Edge(cell, case)) => (case.into(), u64::from_le_bytes(cell.encode())),
            Some(Refusal::Fault(found)) => {
                let record = self.table.values().list(values::FAULTS).list(found.record as usize);
                self.kind = if record.number(fault::IS_CAPACITY) != 0 { Kind::Capacity } else { Kind::Value };
                (u64::from(found.record) + 1, found.value)
            }
        };
        set(&mut self.block, NUMBER, number);
        set(&mut self.block, DETAIL, detail);
        self.shown().for_each(|(record, word)| set(&mut self.block, word, run(record.number(shown::CODE))));
        self
    }

    /// The fields, run-time variables and windows that the monitor reads, as the spec writes them, with their values.
    /// A monitor with n clocks shows the first 30 - n.
    pub fn values(&self) -> impl Iterator<Item = (&'t str, Value)> + use<'t> {
        let (block, has_values) = (self.block, self.kind != Kind::Capacity || self.fault().is_some());
        self.shown().filter(move |_| has_values).map(move |(record, word)| {
            (record.text(shown::NAME), Type::decode(record.number(shown::TYPE)).value(get(&block, word)))
        })
    }

    /// The record and the value of its fault.
    pub(super) fn fault(&self) -> Option<(List<'t>, Value)> {
        let number = get(&self.block, NUMBER)
            .checked_sub(1)
            .filter(|_| matches!(self.kind, Kind::Value | Kind::Capacity))?;
        let record = self.table.values().list(values::FAULTS).list(number as usize);
        Some((record, Type::decode(record.number(fault::TYPE)).value(get(&self.block, DETAIL))))
    }

    /// The case and the cell that the tests on values led its event to.
    pub(super) fn case(&self) -> Option<(u32, Cell)> {
        let is_tested = self.kind == Kind::Event && self.table.values().len() > 0;
        is_tested
            .then(|| (get(&self.block, NUMBER) as u32, Cell::decode(&get(&self.block, DETAIL).to_le_bytes())))
    }
}
