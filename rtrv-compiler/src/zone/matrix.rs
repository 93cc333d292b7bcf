//! A convex set of clock values.
#![allow(missing_docs, reason = "public only through a hidden module")]

use super::{Bound, Clocks, Constraint, each_clock};

/// A difference-bound matrix that is never empty and always canonical: every bound is as tight as the others
/// imply. Clocks are never negative. Operations that can empty it return `None`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Zone {
    dim: usize,
    bounds: Box<[Bound]>,
}

impl Zone {
    /// Every value of `dim - 1` clocks.
    pub fn all(dim: usize) -> Self {
        let bound =
            |at: usize| if at < dim || at.is_multiple_of(dim + 1) { Bound::ZERO } else { Bound::NONE };
        Self { dim, bounds: (0..dim * dim).map(bound).collect() }
    }

    /// One value for each clock, the first being 0.
    pub fn point(values: &[i64]) -> Self {
        let bounds =
            values.iter().flat_map(|left| values.iter().map(move |right| Bound::at_most(left - right)));
        Self { dim: values.len(), bounds: bounds.collect() }
    }

    pub fn of(dim: usize, constraints: &[Constraint]) -> Option<Self> {
        Self::all(dim).within(constraints)
    }

    pub fn dim(&self) -> usize {
        self.dim
    }

    /// The bound on `left - right`.
    #[inline]
    pub fn bound(&self, left: usize, right: usize) -> Bound {
        self.bounds[left * self.dim + right]
    }

    #[inline]
    pub(super) fn set(&mut self, left: usize, right: usize, bound: Bound) {
        self.bounds[left * self.dim + right] = bound;
    }

    /// Every bound that is one, implied or not.
    pub fn constraints(&self) -> impl Iterator<Item = Constraint> {
        let pairs = (0..self.dim).flat_map(|left| (0..self.dim).map(move |right| (left, right)));
        pairs
            .map(|(left, right)| Constraint { left, right, bound: self.bound(left, right) })
            .filter(|constraint| constraint.left != constraint.right && constraint.bound != Bound::NONE)
    }

    /// Whether all of it meets `constraint`.
    #[inline]
    pub fn implies(&self, constraint: Constraint) -> bool {
        self.bound(constraint.left, constraint.right) <= constraint.bound
    }

    /// Whether some of it meets `constraint`.
    #[inline]
    pub fn allows(&self, constraint: Constraint) -> bool {
        self.bound(constraint.right, constraint.left).plus(constraint.bound) >= Bound::ZERO
    }

    /// Adds a constraint that it [`allows`](Self::allows). A shorter path uses the new edge at most once.
    fn tighten(&mut self, constraint: Constraint) {
        if self.implies(constraint) {
            return;
        }
        let Constraint { left, right, bound } = constraint;
        for from in 0..self.dim {
            let via = self.bound(from, left).plus(bound);
            if via < self.bound(from, right) {
                for to in 0..self.dim {
                    self.set(from, to, self.bound(from, to).min(via.plus(self.bound(right, to))));
                }
            }
        }
    }

    pub fn and(mut self, constraint: Constraint) -> Option<Self> {
        self.allows(constraint).then(|| {
            self.tighten(constraint);
            self
        })
    }

    pub fn within(self, constraints: &[Constraint]) -> Option<Self> {
        constraints.iter().try_fold(self, |zone, &constraint| zone.and(constraint))
    }

    /// Like [`within`](Self::within), but copies nothing if one constraint alone excludes the zone.
    pub fn part_within(&self, constraints: &[Constraint]) -> Option<Self> {
        constraints
            .iter()
            .all(|&constraint| self.allows(constraint))
            .then(|| self.clone())?
            .within(constraints)
    }

    pub fn intersection(&self, other: &Self) -> Option<Self> {
        if self.is_separated(other, Bound::ZERO) {
            return None;
        }
        other.constraints().try_fold(self.clone(), Self::and)
    }

    /// Whether one pair of opposite bounds sums to less than `least`.
    fn is_separated(&self, other: &Self, least: Bound) -> bool {
        (0..self.dim).any(|a| {
            (a + 1..self.dim).any(|b| {
                self.bound(a, b).plus(other.bound(b, a)).min(self.bound(b, a).plus(other.bound(a, b))) < least
            })
        })
    }

    /// A quick test that the two do not even touch. It can miss that they do not.
    pub fn is_far_from(&self, other: &Self) -> bool {
        self.is_separated(other, Bound::below(0))
    }

    pub fn includes(&self, other: &Self) -> bool {
        self.bounds.iter().zip(&other.bounds).all(|(own, other)| own >= other)
    }

    /// The least zone that includes both.
    pub fn hull(mut self, other: &Self) -> Self {
        self.bounds.iter_mut().zip(&other.bounds).for_each(|(own, &other)| *own = other.max(*own));
        self
    }

    /// Whether the hull adds nothing: no point of it breaks one bound of each zone.
    pub fn has_convex_union(&self, other: &Self) -> bool {
        let hull = |left, right| self.bound(left, right).max(other.bound(left, right));
        let broken: Vec<_> =
            other.constraints().filter(|&bound| !self.implies(bound)).map(Constraint::negated).collect();
        self.constraints().filter(|&bound| !other.implies(bound)).map(Constraint::negated).all(|a| {
            broken.iter().all(|b| {
                a.bound.plus(hull(a.right, b.left)).plus(b.bound).plus(hull(b.right, a.left)) < Bound::ZERO
            })
        })
    }

    /// Adds what time can lead to.
    pub fn future(mut self) -> Self {
        (1..self.dim).for_each(|clock| self.set(clock, 0, Bound::NONE));
        self
    }

    /// Adds what time can have led from.
    pub fn past(mut self) -> Self {
        for clock in 1..self.dim {
            let least = (1..self.dim).map(|other| self.bound(other, clock)).min();
            self.set(0, clock, least.unwrap_or(Bound::ZERO));
        }
        self
    }

    /// Lets `clocks` have any value.
    pub fn free(mut self, clocks: Clocks) -> Self {
        each_clock(clocks).for_each(|clock| self.release(clock));
        self
    }

    pub fn reset(self, clocks: Clocks) -> Self {
        each_clock(clocks).fold(self, |zone, clock| zone.assign(clock, 0, 0))
    }

    /// The values that resetting `clocks` takes into the zone.
    pub fn before_reset(self, clocks: Clocks) -> Option<Self> {
        let at_zero =
            each_clock(clocks).try_fold(self, |zone, clock| zone.and(Constraint::upper(clock, Bound::ZERO)));
        Some(at_zero?.free(clocks))
    }

    /// The same with one more clock, of any value.
    pub fn with_extra_clock(&self) -> Self {
        let mut wider = Self::all(self.dim + 1);
        for left in 0..self.dim {
            (0..self.dim).for_each(|right| wider.set(left, right, self.bound(left, right)));
            wider.set(left, self.dim, self.bound(left, 0));
        }
        wider
    }

    /// The values of the other clocks where the last one is zero.
    pub fn where_extra_clock_is_zero(self) -> Option<Self> {
        let dim = self.dim - 1;
        let slice = self.and(Constraint::upper(dim, Bound::ZERO))?;
        Some(Self { dim, bounds: (0..dim * dim).map(|at| slice.bound(at / dim, at % dim)).collect() })
    }

    /// A few constraints that define it, bounds on single clocks first.
    pub fn facets(&self) -> Vec<Constraint> {
        let is_detour = |constraint: &Constraint| {
            let Constraint { left, right, bound } = *constraint;
            (0..self.dim).any(|via| {
                via != left && via != right && self.bound(left, via).plus(self.bound(via, right)) <= bound
            })
        };
        // Where differences are fixed, every bound is a detour of the others: take those until they suffice.
        let mut candidates: Vec<_> =
            self.constraints().map(|bound| (is_detour(&bound), bound.is_diagonal(), bound)).collect();
        candidates.sort_unstable();
        let (mut built, mut facets) = (Self::all(self.dim), Vec::new());
        for (.., constraint) in candidates {
            if !built.implies(constraint) {
                built.tighten(constraint);
                facets.push(constraint);
            }
        }
        facets.sort_by_key(|constraint| constraint.is_diagonal());
        facets
    }

    /// Appends to `pieces` the disjoint parts of it that break one of `constraints`.
    pub fn subtract(self, constraints: &[Constraint], pieces: &mut Vec<Self>) {
        if self.part_within(constraints).is_none() {
            return pieces.push(self);
        }
        let mut rest = self;
        for &constraint in constraints {
            if !rest.implies(constraint) {
                pieces.extend(rest.clone().and(constraint.negated()));
                rest.tighten(constraint);
            }
        }
    }

    /// The hull of its points in whole nanoseconds. All its bounds are then inclusive, and attained.
    pub fn whole(&self) -> Option<Self> {
        let strict = self.constraints().filter(|constraint| constraint.bound.is_strict());
        strict
            .map(|constraint| Constraint { bound: Bound::at_most(constraint.bound.largest()), ..constraint })
            .try_fold(self.clone(), Self::and)
    }

    /// Its earliest point in whole nanoseconds.
    pub fn corner(&self) -> Option<Vec<i64>> {
        let whole = self.whole()?;
        Some((0..self.dim).map(|clock| -whole.bound(0, clock).value()).collect())
    }

    pub fn contains(&self, point: &[i64]) -> bool {
        self.constraints().all(|constraint| constraint.holds_at(point))
    }
}
