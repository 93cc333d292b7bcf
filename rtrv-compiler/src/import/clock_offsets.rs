//! Clocks that are set to something other than zero, in terms of clocks that are only ever reset.

use crate::analysis::wording::duration;
use crate::model::Named;
use crate::semantics::evaluate::ClockUpdate;
use crate::zone::{Bound, Constraint};

/// For each of the model's clocks, from 0, the table's clock that it follows and how far it is ahead of that.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct ClockOffsets(Box<[(usize, i64)]>);

impl ClockOffsets {
    pub(super) fn new(clocks: usize) -> Self {
        Self((0..=clocks).map(|clock| (clock, 0)).collect())
    }

    /// The same constraint on the table's clocks. Both its sides may then be one clock.
    pub(super) fn read(&self, constraint: Constraint) -> Constraint {
        let ((left, ahead), (right, behind)) = (self.0[constraint.left], self.0[constraint.right]);
        Constraint { left, right, bound: constraint.bound.plus(Bound::at_most(behind - ahead)) }
    }

    /// At the instant of a step: a clock that is set follows clock 0. None if one gets too far ahead.
    pub(super) fn after(&self, updates: &[ClockUpdate]) -> Option<Self> {
        updates.iter().try_fold(self.clone(), |mut offsets, update| {
            let (clock, ahead) = offsets.0[update.from];
            offsets.0[update.clock] =
                (clock, Some(ahead + update.nanos).filter(|&sum| sum <= Bound::MAX_CONSTANT)?);
            Some(offsets)
        })
    }

    /// Gives each clock that was set a table's clock to follow, and lists those for resetting, from 0.
    pub(super) fn settled(mut self) -> (Self, Vec<usize>) {
        let (mut is_taken, mut resets) = (vec![false; self.0.len()], Vec::new());
        self.0.iter().for_each(|&(clock, _)| is_taken[clock] = true);
        for (own, (clock, _)) in self.0.iter_mut().enumerate().skip(1).filter(|(_, (clock, _))| *clock == 0) {
            // There are as many as the model has, and this one holds none.
            *clock = (own..is_taken.len()).chain(1..own).find(|&free| !is_taken[free]).unwrap_or(own);
            is_taken[*clock] = true;
            resets.push(*clock - 1);
        }
        resets.sort_unstable();
        (self, resets)
    }

    /// What a state's name must add, since messages show the table's clocks.
    pub(super) fn describe(&self, names: &[Named]) -> String {
        let odd = self.0.iter().enumerate().filter(|&(own, &offset)| offset != (own, 0));
        let each = |(own, &(clock, ahead)): (usize, &(usize, i64))| {
            format!(", {} read as {} + {}", names[own - 1].name, names[clock - 1].name, duration(ahead))
        };
        odd.map(each).collect()
    }
}
