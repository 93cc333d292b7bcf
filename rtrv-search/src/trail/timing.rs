//! Gives each step of a path the earliest whole nanosecond from which the rest of it can follow.

use rtrv_compiler::system::{Fault, Zone};

use super::replay::Clocks;
use crate::space::{Leg, Move, Space, enter};

/// When each step is taken, and then when the clocks are within `goal`.
pub(super) fn earliest(space: &Space<'_>, path: &[Move], goal: Zone) -> Result<Option<Vec<i64>>, Fault> {
    let system = space.system;
    let mut state = system.initial();
    let Some(stay) = system.stay(&state)? else { return Ok(None) };
    // A timeout with a negative bound is overdue from the start.
    let is_overdue = stay.horizon.iter().any(|limit| limit.bound.value() < 0);
    let mut legs = vec![Leg::new(vec![], vec![], stay, is_overdue.into())];
    for via in path {
        let step = system.steps(&state)?.swap_remove(via.step as usize);
        let Some((arrival, stay)) = enter(system, &state, &step)? else { return Ok(None) };
        legs.push(Leg::new(step.guard, arrival.clocks, stay, via.piece));
        state = arrival.state;
    }
    Ok(schedule(&legs, goal))
}

fn schedule(legs: &[Leg], goal: Zone) -> Option<Vec<i64>> {
    // Backwards: the least value of each clock with which each stay can end.
    let (dim, mut zone, mut floors) = (goal.dim(), goal, Vec::new());
    for leg in legs.iter().rev() {
        let ending = leg.ending(zone)?.whole()?;
        floors.push((1..dim).map(|clock| -ending.bound(0, clock).value()).collect::<Vec<_>>());
        zone = leg.before(ending)?;
    }
    // Forwards: wait until every clock has that value.
    let (mut clocks, mut now) = (Clocks::new(dim), 0i64);
    let end_of = |(leg, floors): (&Leg, Vec<i64>)| {
        clocks.update(&leg.clocks)?;
        let delay =
            floors.iter().zip(&clocks.values()[1..]).map(|(floor, value)| floor - value).fold(0, i64::max);
        clocks.wait(delay)?;
        now = now.checked_add(delay)?;
        Some(now)
    };
    legs.iter().zip(floors.into_iter().rev()).map(end_of).collect()
}
