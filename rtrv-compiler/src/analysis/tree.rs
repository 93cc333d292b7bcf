//! Decision trees that tell labelled zones apart, splitting only where the label depends on it.

use std::collections::HashMap;

use crate::budget::{Budget, Limit, Limited};
use crate::zone::{Bound, Constraint, Zone};

/// Deeper than this would take too long for an event, and too much stack here.
const MAX_DEPTH: usize = 400;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Tree {
    /// A transition or a line, or none for a violation.
    Leaf(Option<usize>),
    /// Branch `n` applies when clock `left` less clock `right` has reached `n` of the ascending `cuts`.
    Fan { left: usize, right: usize, cuts: Vec<i64>, branches: Vec<Tree> },
    /// The first branch applies if the test on values with this number is false. Tests come before all fans.
    Test(usize, Box<[Tree; 2]>),
}

/// A zone of whole points, and its label.
pub(super) type Item = (Zone, Option<usize>);

/// Clock `left` less clock `right` is below `at`, or not. Only `right` can be clock 0.
#[derive(Clone, Copy)]
struct Cut {
    left: usize,
    right: usize,
    at: i64,
}

impl Tree {
    /// Zones with different labels must be disjoint. Values in no zone may get any label.
    pub(super) fn build(items: Vec<Item>, budget: &Budget<'_>) -> Limited<Self> {
        Self::grow(items, 0, budget)
    }

    fn grow(items: Vec<Item>, depth: usize, budget: &Budget<'_>) -> Limited<Self> {
        let Some((first, label)) = items.first() else { return Ok(Self::Leaf(None)) };
        let Some((rival, _)) = items.iter().find(|(_, other)| other != label) else {
            return Ok(Self::Leaf(*label));
        };
        if depth == MAX_DEPTH {
            return Err(Limit::Zones);
        }
        let dim = first.dim();
        budget.charge_zones(items.len() * 4, dim)?;
        budget.hold(items.len(), dim)?;
        let cut = best_cut(&items, budget)?.unwrap_or_else(|| facet_cut(first, rival));
        let below = Constraint { left: cut.left, right: cut.right, bound: Bound::at_most(cut.at - 1) };
        let above = Constraint { left: cut.right, right: cut.left, bound: Bound::at_most(-cut.at) };
        let mut sides = [Vec::new(), Vec::new()];
        for (zone, label) in items {
            sides[0].extend(zone.part_within(&[below]).map(|zone| (zone, label)));
            sides[1].extend(zone.and(above).map(|zone| (zone, label)));
        }
        let [low, high] = sides;
        Ok(Self::join(cut, Self::grow(low, depth + 1, budget)?, Self::grow(high, depth + 1, budget)?))
    }

    /// One fan for all adjacent tests of the same difference, without cuts that change nothing.
    fn join(cut: Cut, low: Self, high: Self) -> Self {
        let open = |tree| match tree {
            Self::Fan { left, right, cuts, branches } if (left, right) == (cut.left, cut.right) => {
                (cuts, branches)
            }
            other => (vec![], vec![other]),
        };
        let ((mut cuts, mut branches), (high_cuts, high_branches)) = (open(low), open(high));
        for (at, branch) in std::iter::once(cut.at).chain(high_cuts).zip(high_branches) {
            if branches.last() != Some(&branch) {
                cuts.push(at);
                branches.push(branch);
            }
        }
        if cuts.is_empty() {
            branches.remove(0)
        } else {
            Self::Fan { left: cut.left, right: cut.right, cuts, branches }
        }
    }

    /// The most comparisons on the way to a leaf, plus what `leaf` says that it costs.
    pub(crate) fn comparisons(&self, leaf: &impl Fn(Option<usize>) -> u32) -> u32 {
        match self {
            Self::Leaf(label) => leaf(*label),
            Self::Test(_, both) => both[0].comparisons(leaf).max(both[1].comparisons(leaf)),
            Self::Fan { cuts, branches, .. } => {
                let search = rtrv_core::internal::most_comparisons(cuts.len());
                search + branches.iter().map(|branch| branch.comparisons(leaf)).max().unwrap_or(0)
            }
        }
    }

    /// Collects the values of single clocks at which it changes its answer within `zone`.
    pub(crate) fn boundaries(&self, zone: &Zone, found: &mut Vec<(usize, i64)>) {
        if let Self::Test(_, both) = self {
            both.iter().for_each(|branch| branch.boundaries(zone, found));
        }
        let Self::Fan { left, right, cuts, branches } = self else { return };
        let (least, most) = range(zone, *left, *right);
        let (first, last) = (cuts.partition_point(|&at| at <= least), cuts.partition_point(|&at| at <= most));
        if *right == 0 {
            found.extend(cuts[first..last].iter().map(|&at| (*left, at)));
        }
        branches[first..=last].iter().for_each(|branch| branch.boundaries(zone, found));
    }
}

fn range(zone: &Zone, left: usize, right: usize) -> (i64, i64) {
    let value = |bound: Bound| if bound == Bound::NONE { i64::MAX } else { bound.value() };
    (-value(zone.bound(right, left)), value(zone.bound(left, right)))
}

/// The zones on one side of a cut, counted by label.
#[derive(Clone, Default)]
struct Tally {
    by_label: HashMap<Option<usize>, i64>,
    zones: i64,
    /// Pairs of zones with different labels.
    conflicts: i64,
}

impl Tally {
    fn change(&mut self, label: Option<usize>, by: i64) {
        let same = self.by_label.entry(label).or_default();
        self.conflicts += by * (self.zones - *same);
        *same += by;
        self.zones += by;
    }
}

/// Of the cuts that leave a zone behind on each side, the one that leaves the fewest conflicts.
fn best_cut(items: &[Item], budget: &Budget<'_>) -> Limited<Option<Cut>> {
    let dim = items[0].0.dim();
    let mut everything = Tally::default();
    items.iter().for_each(|&(_, label)| everything.change(label, 1));
    let mut best = None;
    for (left, right) in (0..dim).flat_map(|right| (right + 1..dim).map(move |left| (left, right))) {
        let ranges = items.iter().map(|(zone, label)| (range(zone, left, right), *label));
        let mut starts: Vec<_> = ranges.clone().map(|((least, _), label)| (least, label)).collect();
        let mut ends: Vec<_> = ranges.map(|((_, most), label)| (most, label)).collect();
        if ends.iter().min().map(|end| end.0) >= starts.iter().max().map(|start| start.0) {
            continue;
        }
        budget.charge(60 * items.len())?;
        starts.sort_unstable();
        ends.sort_unstable();
        let (mut low, mut high, mut started) = (Tally::default(), everything.clone(), 0);
        for ending in ends.chunk_by(|a, b| a.0 == b.0).filter(|ending| ending[0].0 != i64::MAX) {
            let at = ending[0].0 + 1;
            ending.iter().for_each(|&(_, label)| high.change(label, -1));
            while let Some(&(_, label)) = starts.get(started).filter(|start| start.0 < at) {
                low.change(label, 1);
                started += 1;
            }
            let score = (low.conflicts + high.conflicts, low.zones + high.zones);
            if started < items.len() && best.is_none_or(|(least, _)| score < least) {
                best = Some((score, Cut { left, right, at }));
            }
        }
    }
    Ok(best.map(|(_, cut)| cut))
}

/// A facet of `zone` that `rival` crosses. Two zones can be disjoint although no one cut separates them.
fn facet_cut(zone: &Zone, rival: &Zone) -> Cut {
    let crossed = zone.facets().into_iter().find(|&facet| !rival.implies(facet));
    let Constraint { left, right, bound } = crossed.expect("zones with different labels are disjoint");
    if left > right {
        Cut { left, right, at: bound.value() + 1 }
    } else {
        Cut { left: right, right: left, at: -bound.value() }
    }
}
