//! Finds clock values from which no step is possible, now or after any delay.

use rtrv_compiler::system::{Bound, ClockUpdate, Constraint, Step, System, Zone};

use super::rounded;
use crate::meter::{Flow, Meter};
use crate::space::{Node, deadlines, enter, waits, zone_bytes};

pub(super) fn witness(
    system: &System,
    node: &Node,
    steps: &[Step],
    whole: bool,
    meter: &mut Meter<'_>,
) -> Flow<Option<Zone>> {
    let Node { state, zone } = node;
    if system.is_final(state) {
        return Ok(None);
    }
    let stay = system.stay(state)?.unwrap_or_default();
    let ends: Option<Vec<_>> = waits(zone, &stay).then(|| deadlines(&stay).collect());
    // For each step, what clock values must meet besides the zone for it to be possible.
    let mut escapes = Vec::new();
    for step in steps {
        // A step that the clocks forbid must not be taken, since its updates could fault.
        let needs = sooner_or_later(&step.guard, ends.as_deref(), zone);
        if !needs.is_empty() && zone.part_within(&needs).is_none() {
            continue;
        }
        let Some((arrival, next)) = enter(system, state, step)? else { continue };
        let entry = next.invariant.iter().map(|&bound| before(bound, &arrival.clocks));
        let guard: Vec<_> = step.guard.iter().copied().chain(entry).collect();
        let needs = sooner_or_later(&guard, ends.as_deref(), zone);
        if needs.is_empty() {
            return Ok(None);
        }
        meter.hold(2 * size_of_val(&needs[..]))?;
        escapes.push(needs);
    }
    outside(zone, &escapes, whole, meter)
}

/// What must hold before `updates` for `constraint` to hold after them.
fn before(constraint: Constraint, updates: &[ClockUpdate]) -> Constraint {
    updates.iter().rev().fold(constraint, |Constraint { mut left, mut right, mut bound }, update| {
        if left == update.clock {
            (left, bound) = (update.from, bound.plus(Bound::at_most(-update.nanos)));
        }
        if right == update.clock {
            (right, bound) = (update.from, bound.plus(Bound::at_most(update.nanos)));
        }
        Constraint { left, right, bound }
    })
}

/// What values of `zone` must meet for `guard` to hold after some delay within `ends`, or at once without them.
///
/// A delay exists if every lower bound is met before every upper bound is passed.
fn sooner_or_later(guard: &[Constraint], ends: Option<&[Constraint]>, zone: &Zone) -> Vec<Constraint> {
    let is_lower = |bound: &&Constraint| ends.is_some() && bound.left == 0 && bound.right != 0;
    let uppers = guard.iter().filter(|bound| bound.left != 0 && bound.right == 0).chain(ends.unwrap_or(&[]));
    let in_time = guard.iter().filter(is_lower).flat_map(|lower| {
        let pair = |upper: &Constraint| Constraint {
            left: upper.left,
            right: lower.right,
            bound: upper.bound.plus(lower.bound),
        };
        uppers.clone().map(pair)
    });
    guard
        .iter()
        .filter(|bound| !is_lower(bound))
        .copied()
        .chain(in_time)
        .filter(|&bound| !zone.implies(bound))
        .collect()
}

/// A part of `zone` that breaks a constraint of each of `escapes`. It splits on the one with the fewest left.
fn outside(
    zone: &Zone,
    escapes: &[Vec<Constraint>],
    whole: bool,
    meter: &mut Meter<'_>,
) -> Flow<Option<Zone>> {
    let mut parts = vec![zone.clone()];
    while let Some(part) = parts.pop() {
        meter.work(1)?;
        let is_unsettled = |bound: &&Constraint| !part.implies(**bound);
        let possible = escapes.iter().filter(|needs| needs.iter().all(|&bound| part.allows(bound)));
        let Some(needs) = possible.min_by_key(|needs| needs.iter().filter(is_unsettled).count()) else {
            return Ok(Some(part));
        };
        if let Some(&bound) = needs.iter().find(is_unsettled) {
            let sides = [bound, bound.negated()].map(|side| part.clone().and(rounded(side, whole)));
            parts.extend(sides.into_iter().flatten());
            meter.briefly(|meter| meter.hold(parts.len() * zone_bytes(zone)))?;
        }
    }
    Ok(None)
}
