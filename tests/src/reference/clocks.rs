//! Three views of the clocks: ignored, as a region, and in exact nanoseconds.

use std::cmp::Ordering;
use std::ops::Range;

use super::MOST;
use crate::spec::{Edge, Spec};

/// The index of a clock that is always zero, which makes a plain bound a difference too.
const ZERO: usize = MOST;

pub(super) trait Clocks: Copy {
    /// How `clock - minus` compares with so many units, if that is known.
    fn compare(&self, clock: usize, minus: Option<usize>, units: i8) -> Option<Ordering>;
    fn reset(&mut self, clock: usize);
}

/// Any comparison may hold, and may fail.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Ignored;

impl Clocks for Ignored {
    fn compare(&self, _: usize, _: Option<usize>, _: i8) -> Option<Ordering> {
        None
    }

    fn reset(&mut self, _: usize) {}
}

/// The valuations that agree on the class of every clock and of every difference of two.
///
/// Class `2n` is exactly `n` units, and class `2n + 1` lies strictly between `n` and `n + 1`. Differences are kept
/// even when both clocks have passed every bound, which makes regions exact for guards on differences.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Region {
    /// Each clock's last class, which holds all values above its greatest bound. Zero if it is not tracked.
    last: [i8; MOST + 1],
    /// The class of `row - column`, clamped to `-last[column]..=last[row]`.
    classes: [[i8; MOST + 1]; MOST + 1],
}

impl Region {
    /// The region in which `clocks` are all zero.
    pub(super) fn origin(spec: &Spec, clocks: Range<usize>) -> Self {
        let mut last = [0; MOST + 1];
        for instance in &spec.instances {
            let invariants = instance.states.iter().flat_map(|state| &state.invariant);
            let conditions = invariants.chain(instance.edges().flat_map(|edge| &edge.guard));
            let comparisons = conditions.flat_map(|condition| condition.comparisons());
            for comparison in comparisons.chain(instance.edges().filter_map(Edge::expiry)) {
                let bound = comparison.bound;
                let greatest =
                    bound.constant + bound.variable.map_or(0, |variable| spec.variables[variable].most);
                for clock in comparison.clocks().filter(|clock| clocks.contains(clock)) {
                    last[clock] = last[clock].max(2 * greatest + 1);
                }
            }
        }
        Self { last, classes: Default::default() }
    }

    pub(super) fn tracked(&self) -> impl Iterator<Item = usize> + Clone + use<> {
        let last = self.last;
        (0..MOST).filter(move |&clock| last[clock] > 0)
    }

    pub(super) fn is_zero(&self, clock: usize) -> bool {
        self.classes[clock][ZERO] == 0
    }

    pub(super) fn is_past_every_bound(&self, clock: usize) -> bool {
        self.classes[clock][ZERO] == self.last[clock]
    }

    /// The next region as time passes; the same one once every clock is past every bound.
    pub(super) fn delayed(&self) -> Self {
        let class = |clock: usize| self.classes[clock][ZERO];
        let bounded = self.tracked().filter(|&clock| !self.is_past_every_bound(clock));
        let some_are_whole = bounded.clone().any(|clock| class(clock) % 2 == 0);
        let has_greatest_fraction = |clock: usize| {
            bounded.clone().all(|other| self.classes[clock][other] >= class(clock) - class(other))
        };
        let mut next = *self;
        for clock in bounded.clone() {
            let moves = if some_are_whole { class(clock) % 2 == 0 } else { has_greatest_fraction(clock) };
            next.classes[clock][ZERO] += i8::from(moves);
            next.classes[ZERO][clock] -= i8::from(moves);
        }
        next
    }
}

impl Clocks for Region {
    fn compare(&self, clock: usize, minus: Option<usize>, units: i8) -> Option<Ordering> {
        Some(self.classes[clock][minus.unwrap_or(ZERO)].cmp(&(2 * units)))
    }

    fn reset(&mut self, clock: usize) {
        if self.last[clock] == 0 {
            return;
        }
        for other in self.tracked().chain([ZERO]) {
            self.classes[clock][other] = self.classes[ZERO][other];
            self.classes[other][clock] = self.classes[other][ZERO];
        }
        self.classes[clock][clock] = 0;
    }
}

/// One valuation, in whole nanoseconds.
#[derive(Clone, Copy)]
pub(super) struct Exact {
    unit_ns: u64,
    values: [u64; MOST + 1],
}

impl Exact {
    pub(super) fn zero(unit_ns: u64) -> Self {
        Self { unit_ns, values: [0; MOST + 1] }
    }

    pub(super) fn elapse(&mut self, nanoseconds: u64) {
        self.values[..MOST].iter_mut().for_each(|value| *value += nanoseconds);
    }

    fn difference(&self, row: usize, column: usize) -> i128 {
        i128::from(self.values[row]) - i128::from(self.values[column])
    }

    /// The region that holds this valuation, among those of `origin`.
    pub(super) fn region(&self, origin: &Region) -> Region {
        let (mut region, unit) = (*origin, i128::from(self.unit_ns));
        for row in origin.tracked().chain([ZERO]) {
            for column in origin.tracked().chain([ZERO]) {
                let difference = self.difference(row, column);
                let class = 2 * difference.div_euclid(unit) + i128::from(difference % unit != 0);
                region.classes[row][column] =
                    class.clamp((-origin.last[column]).into(), origin.last[row].into()) as i8;
            }
        }
        region
    }

    /// The delays, from zero up, after which some clock is a whole number of units and not past every bound.
    pub(super) fn delays_to_bounds(self, origin: Region) -> impl Iterator<Item = u64> {
        origin.tracked().flat_map(move |clock| {
            let units = 0..=u64::from(origin.last[clock].unsigned_abs() / 2);
            units.filter_map(move |units| (units * self.unit_ns).checked_sub(self.values[clock]))
        })
    }
}

impl Clocks for Exact {
    fn compare(&self, clock: usize, minus: Option<usize>, units: i8) -> Option<Ordering> {
        Some(
            self.difference(clock, minus.unwrap_or(ZERO))
                .cmp(&(i128::from(units) * i128::from(self.unit_ns))),
        )
    }

    fn reset(&mut self, clock: usize) {
        self.values[clock] = 0;
    }
}
