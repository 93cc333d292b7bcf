//! Sets single clocks of a zone, however many it has.

use super::{Bound, Constraint, Zone};

impl Zone {
    /// Lets `clock` have any value.
    pub(super) fn release(&mut self, clock: usize) {
        for other in (0..self.dim()).filter(|&other| other != clock) {
            self.set(clock, other, Bound::NONE);
            self.set(other, clock, self.bound(other, 0));
        }
    }

    /// Gives `clock` the value of `from` plus `nanos`, which must not make it negative.
    pub fn assign(mut self, clock: usize, from: usize, nanos: i64) -> Self {
        for other in (0..self.dim()).filter(|&other| other != clock) {
            self.set(clock, other, self.bound(from, other).plus(Bound::at_most(nanos)));
            self.set(other, clock, self.bound(other, from).plus(Bound::at_most(-nanos)));
        }
        self
    }

    /// The values that [`assign`](Self::assign) takes into the zone.
    pub fn before_assign(self, clock: usize, from: usize, nanos: i64) -> Option<Self> {
        if clock == from {
            return Some(self.and(Constraint::at_least(clock, nanos))?.assign(clock, clock, -nanos));
        }
        let mut zone = self.within(&[
            Constraint { left: clock, right: from, bound: Bound::at_most(nanos) },
            Constraint { left: from, right: clock, bound: Bound::at_most(-nanos) },
        ])?;
        zone.release(clock);
        Some(zone)
    }
}
