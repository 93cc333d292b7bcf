//! Forgets what no guard can tell, so that a model has finitely many zones.
//!
//! See Behrmann, Bouyer, Larsen and Pelánek, "Lower and Upper Bounds in Zone-Based Abstractions of Timed Automata".

use super::{Bound, Zone};

/// The largest constants that a clock is compared with from below and from above. Negative if there is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ceiling {
    pub lower: i64,
    pub upper: i64,
}

impl Ceiling {
    pub(crate) const NONE: Self = Self { lower: -1, upper: -1 };

    pub(crate) fn both(value: i64) -> Self {
        Self { lower: value, upper: value }
    }

    pub(crate) fn join(self, other: Self) -> Self {
        Self { lower: self.lower.max(other.lower), upper: self.upper.max(other.upper) }
    }
}

impl Zone {
    /// The most that a clock's value can be for sums of bounds to fit: 36 years.
    pub const FARTHEST: i64 = 1 << 60;

    /// The paper's `Extra+LU`, or its `ExtraLU` if differences of clocks beyond their ceilings still matter.
    /// `ceilings` has one for each clock, the first being 0.
    pub(crate) fn extrapolate(mut self, ceilings: &[Ceiling], keeps_differences: bool) -> Self {
        let dim = self.dim();
        let is_read = |&clock: &usize| ceilings[clock] != Ceiling::NONE;
        let read: Vec<_> = (0..dim).filter(is_read).collect();
        let is_above = |clock: usize, value: i64| {
            value < 0 || !keeps_differences && self.bound(0, clock).value() < -value
        };
        // Nothing bounds a clock from above once it is past its lower bounds, so no path leads through it.
        let (past, bounded): (Vec<usize>, Vec<usize>) =
            read.iter().partition(|&&clock| is_above(clock, ceilings[clock].lower));
        let mut loosened = Vec::new();
        for &right in &read {
            let upper = ceilings[right].upper;
            let (floor, is_past) =
                (if upper < 0 { Bound::ZERO } else { Bound::below(-upper) }, is_above(right, upper));
            for &left in bounded.iter().filter(|&&left| left != right) {
                let old = self.bound(left, right);
                let is_lost = left != 0 && (is_past || old > Bound::at_most(ceilings[left].lower));
                let new = if is_lost { Bound::NONE } else { old.max(floor) };
                if new != old {
                    loosened.push((left, right, new));
                }
            }
        }
        loosened.iter().for_each(|&(left, right, bound)| self.set(left, right, bound));
        for left in past {
            (0..dim).filter(|&right| right != left).for_each(|right| self.set(left, right, Bound::NONE));
        }
        // The other bounds were as tight as any path, and no path has become shorter.
        for &via in &bounded {
            for &(left, right, _) in &loosened {
                let path = self.bound(left, via).plus(self.bound(via, right));
                self.set(left, right, self.bound(left, right).min(path));
            }
        }
        (1..dim).filter(|clock| !is_read(clock)).for_each(|clock| self.release(clock));
        self
    }
}
