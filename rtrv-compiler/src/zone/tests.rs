//! Each operation against its definition, on a grid of points.
//!
//! Constants are multiples of 4 and there are two clocks, so whole points meet every region.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::budget::Budget;

const DIM: usize = 3;
const FAR: i64 = 36;

fn points() -> impl Iterator<Item = [i64; DIM]> {
    (0..=FAR).flat_map(|x| (0..=FAR).map(move |y| [0, x, y]))
}

fn constraints() -> impl Strategy<Value = Vec<Constraint>> {
    let constraint = (0..DIM, 1..DIM, -2..=4i64, any::<bool>()).prop_map(|(left, step, value, strict)| {
        let value = 4 * if left == 0 { -value } else { value };
        let bound = if strict { Bound::below(value) } else { Bound::at_most(value) };
        Constraint { left, right: (left + step) % DIM, bound }
    });
    prop::collection::vec(constraint, 0..4)
}

fn zone() -> impl Strategy<Value = Zone> {
    constraints().prop_filter_map("empty", |constraints| Zone::of(DIM, &constraints))
}

fn federation() -> impl Strategy<Value = Federation> {
    prop::collection::vec(zone(), 0..4).prop_map(Federation::from_iter)
}

/// The zone with every constant doubled: its whole points are the half points of the original.
fn doubled(zone: &Zone) -> Zone {
    let double =
        |bound: Bound| if bound.is_strict() { Bound::below } else { Bound::at_most }(2 * bound.value());
    Zone::of(DIM, &zone.constraints().map(|c| Constraint { bound: double(c.bound), ..c }).collect::<Vec<_>>())
        .unwrap()
}

fn assert_canonical(zone: &Zone) {
    assert_eq!(Zone::of(zone.dim(), &zone.constraints().collect::<Vec<_>>()).as_ref(), Some(zone));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 200, ..Config::default() })]

    #[test]
    fn a_zone_is_its_constraints(constraints in constraints()) {
        let zone = Zone::of(DIM, &constraints);
        for point in points() {
            let expected = constraints.iter().all(|constraint| constraint.holds_at(&point));
            prop_assert_eq!(zone.as_ref().is_some_and(|zone| zone.contains(&point)), expected);
        }
        prop_assert_eq!(zone.is_some(), points().any(|point| constraints.iter().all(|c| c.holds_at(&point))));
    }

    #[test]
    fn facets_and_whole_points_define_it(zone in zone()) {
        prop_assert_eq!(&Zone::of(DIM, &zone.facets()).unwrap(), &zone);
        let whole = zone.whole().unwrap();
        prop_assert!(points().all(|point| whole.contains(&point) == zone.contains(&point)));
        prop_assert_eq!(zone.corner(), points().find(|point| zone.contains(point)).map(Vec::from));
        prop_assert_eq!(zone.with_extra_clock().where_extra_clock_is_zero(), Some(zone));
    }

    #[test]
    fn time_moves_along_diagonals(zone in zone()) {
        let (past, future, fine) = (zone.clone().past(), zone.clone().future(), doubled(&zone));
        assert_canonical(&past);
        assert_canonical(&future);
        for [_, x, y] in points().filter(|&[_, x, y]| x.max(y) < 20) {
            let after = |delay: i64| fine.contains(&[0, 2 * x + delay, 2 * y + delay]);
            prop_assert_eq!(past.contains(&[0, x, y]), (0..2 * FAR).any(after));
            prop_assert_eq!(future.contains(&[0, x, y]), (-2 * x.min(y)..=0).any(after));
        }
    }

    #[test]
    fn resets_move_one_clock(zone in zone()) {
        let (reset, free, before) = (zone.clone().reset(1), zone.clone().free(1), zone.clone().before_reset(1));
        [&reset, &free].into_iter().chain(&before).for_each(assert_canonical);
        let fine = doubled(&zone);
        for [_, x, y] in points().filter(|&[_, x, y]| x < 3 && y < 20) {
            let some_x = (0..3 * FAR).any(|other| fine.contains(&[0, other, 2 * y]));
            prop_assert_eq!(free.contains(&[0, x, y]), some_x);
            prop_assert_eq!(reset.contains(&[0, x, y]), some_x && x == 0);
            prop_assert_eq!(before.as_ref().is_some_and(|zone| zone.contains(&[0, x, y])), zone.contains(&[0, 0, y]));
        }
    }

    #[test]
    fn pairs_compare_like_their_points(a in zone(), b in zone()) {
        prop_assert_eq!(a.includes(&b), points().all(|point| a.contains(&point) || !b.contains(&point)));
        let hull = a.clone().hull(&b);
        let convex = points().all(|point| hull.contains(&point) == (a.contains(&point) || b.contains(&point)));
        prop_assert_eq!(a.has_convex_union(&b), convex);
        prop_assert!(!(convex && a.is_far_from(&b)));
    }

    #[test]
    fn federations_are_sets(a in federation(), b in federation()) {
        let budget = Budget::ample();
        let union = Federation::merged(a.iter().chain(b.iter()).cloned(), &budget).unwrap();
        let common = a.intersection(&b, &budget).unwrap();
        let rest = a.clone().minus(b.iter(), &budget).unwrap();
        for point in points() {
            let (in_a, in_b) = (a.contains(&point), b.contains(&point));
            prop_assert_eq!(union.contains(&point), in_a || in_b);
            prop_assert_eq!(common.contains(&point), in_a && in_b);
            prop_assert_eq!(rest.contains(&point), in_a && !in_b);
        }
        prop_assert_eq!(b.covers_all(&a, &budget).unwrap(), rest.is_empty());
        prop_assert_eq!(rest.is_empty(), !points().any(|point| rest.contains(&point)));
    }
}
