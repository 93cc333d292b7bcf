//! Finds clock values from which time cannot pass one more nanosecond, whatever steps are taken.
//!
//! Time is stuck there. And if no such values are reachable, a run can always go on for another nanosecond, and
//! so for ever. See Henzinger, Nicollin, Sifakis and Yovine, "Symbolic Model Checking for Real-Time Systems".

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rtrv_compiler::system::{Bound, Constraint, Stay, Zone};

use super::Effort;
use crate::meter::{Flow, GROWTH, Meter};
use crate::space::{Leg, Move, Node, Space, deadlines, enter, settle, updated, waits, zone_bytes};
use crate::store::Store;

/// The expansions that a glance may spend on one node.
const GLANCE: u64 = 500;

pub(super) fn witness(
    space: &Space<'_>,
    node: &Node,
    effort: Effort,
    meter: &mut Meter<'_>,
) -> Flow<Option<Zone>> {
    let stay = space.system.stay(&node.state)?.unwrap_or_default();
    if pressing(&node.zone, &stay) == 0 {
        return Ok(None);
    }
    let last = if effort == Effort::Glance { meter.expansions + GLANCE } else { u64::MAX };
    let mut parts = vec![node.zone.clone()];
    while let Some(part) = parts.pop() {
        let Some(zone) = (if space.is_whole() { part.whole() } else { Some(part) }) else { continue };
        let part = Node { state: node.state.clone(), zone };
        let held = parts.len() * zone_bytes(&part.zone);
        match meter
            .briefly(|meter| meter.hold(held).and_then(|()| way_out(space, &part, &stay, last, meter)))?
        {
            Way::None => return Ok(Some(part.zone)),
            Way::Unknown => return Ok(None),
            Way::From(free) => part.zone.subtract(&free.constraints().collect::<Vec<_>>(), &mut parts),
        }
    }
    Ok(None)
}

enum Way {
    None,
    /// The search was cut short.
    Unknown,
    /// These values have one, and some of those asked about are among them.
    From(Zone),
}

/// How many things keep some value of `zone` from waiting a nanosecond.
fn pressing(zone: &Zone, stay: &Stay) -> usize {
    let sooner = |bound: Constraint| Constraint { bound: bound.bound.plus(Bound::at_most(-1)), ..bound };
    usize::from(stay.is_urgent) + deadlines(stay).filter(|&bound| !zone.implies(sooner(bound))).count()
}

/// Searches for steps that let a nanosecond pass, which an extra clock measures. It stops at expansion `last`.
fn way_out(space: &Space<'_>, from: &Node, stay: &Stay, last: u64, meter: &mut Meter<'_>) -> Flow<Way> {
    let (system, bounds, extra) = (space.system, space.bounds, from.zone.dim());
    // Steps that advance a clock could otherwise make new zones for ever.
    let widen = |Node { state, zone }| Node {
        zone: if bounds.is_exact() { bounds.extrapolate(&state, zone) } else { zone },
        state,
    };
    let node_bytes = space.node_bytes();
    let passed = Constraint::at_least(extra, 1);
    let (mut store, mut legs, mut queue) = (Store::default(), Vec::<Leg>::new(), BinaryHeap::new());
    let start = from.zone.with_extra_clock().assign(extra, 0, 0);
    let start = settle(start, stay).into_iter().map(|(piece, zone)| {
        (Node { state: from.state.clone(), zone }, None, Leg::new(vec![], vec![], stay.clone(), piece))
    });
    let mut fresh: Vec<_> = start.collect();
    loop {
        for (node, origin, leg) in fresh.drain(..) {
            let node = widen(node);
            if waits(&node.zone, &leg.stay) && node.zone.allows(passed) {
                let earlier = std::iter::successors(origin, |&(id, _)| store.origin(id));
                let mut legs = [&leg].into_iter().chain(earlier.map(|(id, _)| &legs[id as usize]));
                let free = Zone::of(extra + 1, &[passed])
                    .and_then(|end| legs.try_fold(end, |zone, leg| leg.before(leg.ending(zone)?)))
                    .and_then(Zone::where_extra_clock_is_zero);
                return Ok(Way::From(free.expect("the values that took this path can take it")));
            } else if let Some(id) = store.insert(&node, origin, meter)? {
                meter.hold(leg.bytes() + GROWTH * size_of::<Leg>())?;
                queue.push(Reverse((pressing(&node.zone, &leg.stay), id)));
                legs.push(leg);
            }
        }
        let Some(Reverse((_, id))) = queue.pop() else { return Ok(Way::None) };
        let Some(node) = store.node(id) else { continue };
        if meter.expansions >= last {
            return Ok(Way::Unknown);
        }
        meter.expand()?;
        for step in system.steps(&node.state)? {
            meter.work(1)?;
            let Some(zone) = node.zone.part_within(&step.guard) else { continue };
            let Some((arrival, stay)) = enter(system, &node.state, &step)? else { continue };
            for (piece, zone) in settle(updated(zone, &arrival.clocks), &stay) {
                let leg = Leg::new(step.guard.clone(), arrival.clocks.clone(), stay.clone(), piece);
                fresh.push((Node { state: arrival.state.clone(), zone }, Some((id, Move::default())), leg));
            }
            meter.briefly(|meter| meter.hold(fresh.len() * node_bytes))?;
        }
    }
}
