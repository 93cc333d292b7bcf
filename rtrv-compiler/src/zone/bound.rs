//! Bounds on the difference of two clocks.
#![allow(missing_docs, reason = "public only through a hidden module")]

use super::{Clocks, bit};

/// `< c`, `<= c` or no bound, encoded so that a tighter bound is a smaller number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bound(i64);

impl Bound {
    pub const NONE: Self = Self(i64::MAX);
    pub const ZERO: Self = Self::at_most(0);
    /// The largest constant in a spec: 1,000 days. It leaves room for sums along any path in a matrix.
    pub const MAX_CONSTANT: i64 = 1_000 * 86_400 * 1_000_000_000;

    pub const fn at_most(value: i64) -> Self {
        Self(value * 2 + 1)
    }

    pub const fn below(value: i64) -> Self {
        Self(value * 2)
    }

    pub fn value(self) -> i64 {
        self.0 >> 1
    }

    pub fn is_strict(self) -> bool {
        self.0 & 1 == 0
    }

    /// The largest whole number within the bound.
    pub fn largest(self) -> i64 {
        (self.0 - 1) >> 1
    }

    /// The bound on `b - a` that holds exactly when this one on `a - b` does not.
    pub fn negated(self) -> Self {
        Self(1 - self.0)
    }

    #[inline]
    pub fn plus(self, other: Self) -> Self {
        if self == Self::NONE || other == Self::NONE {
            return Self::NONE;
        }
        Self(self.0.saturating_add(other.0.saturating_sub((self.0 | other.0) & 1)))
    }
}

/// Clock `left` minus clock `right` is within `bound`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Constraint {
    pub left: usize,
    pub right: usize,
    pub bound: Bound,
}

impl Constraint {
    pub fn upper(clock: usize, bound: Bound) -> Self {
        Self { left: clock, right: 0, bound }
    }

    pub fn at_least(clock: usize, value: i64) -> Self {
        Self::upper(clock, Bound::below(value)).negated()
    }

    pub fn negated(self) -> Self {
        Self { left: self.right, right: self.left, bound: self.bound.negated() }
    }

    pub fn clocks(self) -> Clocks {
        bit(self.left) | bit(self.right)
    }

    pub fn is_diagonal(self) -> bool {
        self.left != 0 && self.right != 0
    }

    /// `point` has a value for each clock, the first being 0.
    pub fn holds_at(self, point: &[i64]) -> bool {
        Bound::at_most(point[self.left] - point[self.right]) <= self.bound
    }
}
