//! A union of zones.

use super::{Constraint, Zone};
use crate::budget::{Budget, Limited};

/// Zones of one dimension. They may overlap.
#[derive(Clone, Debug, Default)]
pub(crate) struct Federation(Vec<Zone>);

impl FromIterator<Zone> for Federation {
    fn from_iter<I: IntoIterator<Item = Zone>>(zones: I) -> Self {
        Self(zones.into_iter().collect())
    }
}

impl IntoIterator for Federation {
    type Item = Zone;
    type IntoIter = std::vec::IntoIter<Zone>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl std::ops::Deref for Federation {
    type Target = [Zone];

    fn deref(&self) -> &[Zone] {
        &self.0
    }
}

impl Federation {
    /// The union of `zones`, with as few of them as [`add`](Self::add) can find.
    pub(crate) fn merged(zones: impl IntoIterator<Item = Zone>, budget: &Budget<'_>) -> Limited<Self> {
        let mut union = Self::default();
        for zone in zones {
            union.add(zone, budget)?;
        }
        Ok(union)
    }

    /// Adds `zone`, joining it with each zone whose union with it is convex.
    /// Returns what it became, unless one zone included it already.
    pub(crate) fn add(&mut self, mut zone: Zone, budget: &Budget<'_>) -> Limited<Option<&Zone>> {
        let (dim, mut index, mut changed) = (zone.dim(), 0, false);
        while let Some(other) = self.0.get(index) {
            budget.charge(2 * dim)?;
            if zone.is_far_from(other) {
                index += 1;
                continue;
            }
            budget.charge_zones(2, dim)?;
            if !changed && other.includes(&zone) {
                return Ok(None);
            } else if zone.includes(other) {
                self.0.swap_remove(index);
            } else if zone.has_convex_union(other) {
                zone = zone.hull(&self.0.swap_remove(index));
                (index, changed) = (0, true);
            } else {
                index += 1;
            }
        }
        self.0.push(zone);
        budget.hold(self.0.len(), dim)?;
        Ok(self.0.last())
    }

    pub(crate) fn contains(&self, point: &[i64]) -> bool {
        self.iter().any(|zone| zone.contains(point))
    }

    pub(crate) fn within(&self, constraints: &[Constraint]) -> Self {
        self.iter().filter_map(|zone| zone.part_within(constraints)).collect()
    }

    pub(crate) fn past(&self) -> Self {
        self.iter().map(|zone| zone.clone().past()).collect()
    }

    pub(crate) fn intersection(&self, other: &Self, budget: &Budget<'_>) -> Limited<Self> {
        let mut common = Self::default();
        for (left, right) in self.iter().flat_map(|left| other.iter().map(move |right| (left, right))) {
            budget.charge(2 * left.dim())?;
            if let Some(zone) = left.intersection(right) {
                budget.charge_zones(left.dim(), left.dim())?;
                common.add(zone, budget)?;
            }
        }
        Ok(common)
    }

    /// What is left without `others`. Zones that were disjoint stay so.
    pub(crate) fn minus<'z>(
        self,
        others: impl IntoIterator<Item = &'z Zone>,
        budget: &Budget<'_>,
    ) -> Limited<Self> {
        let mut rest = self.0;
        for other in others {
            let dim = other.dim();
            budget.charge(2 * dim * rest.len())?;
            let near: Vec<_> = rest.extract_if(.., |zone| !zone.is_far_from(other)).collect();
            if !near.is_empty() {
                let facets = other.facets();
                budget.charge_zones(2 * dim + near.len() * facets.len(), dim)?;
                for zone in near {
                    zone.subtract(&facets, &mut rest);
                    budget.hold(rest.len(), dim)?;
                }
            }
            if rest.is_empty() {
                break;
            }
        }
        Ok(Self(rest))
    }

    /// Whether the union includes all of `zone`.
    pub(crate) fn covers(&self, zone: &Zone, budget: &Budget<'_>) -> Limited<bool> {
        let dim = zone.dim();
        budget.charge(2 * dim * self.len())?;
        if self.iter().any(|own| own.includes(zone)) {
            return Ok(true);
        }
        // Depth first, since one uncovered piece settles it.
        let near: Vec<_> = self.iter().filter(|own| !own.is_far_from(zone)).collect();
        let mut open = vec![(zone.clone(), 0)];
        let mut facets = vec![None; near.len()];
        while let Some((piece, from)) = open.pop() {
            budget.charge(2 * dim * (near.len() - from))?;
            if near[from..].iter().any(|own| own.includes(&piece)) {
                continue;
            }
            let Some(next) = (from..near.len()).find(|&index| !near[index].is_far_from(&piece)) else {
                return Ok(false);
            };
            let facets = facets[next].get_or_insert_with(|| near[next].facets());
            budget.charge_zones(dim + facets.len(), dim)?;
            let mut pieces = Vec::new();
            piece.subtract(facets, &mut pieces);
            open.extend(pieces.into_iter().map(|piece| (piece, next + 1)));
        }
        Ok(true)
    }

    pub(crate) fn covers_all(&self, other: &Self, budget: &Budget<'_>) -> Limited<bool> {
        other.iter().try_fold(true, |all, zone| Ok(all && self.covers(zone, budget)?))
    }
}
