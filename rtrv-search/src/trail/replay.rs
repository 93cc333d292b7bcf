//! Runs a timed path from the start on plain integers, checking every guard, invariant and delay.

use rtrv_compiler::system::{ClockUpdate, Constraint, Stay, System, Zone};
use rtrv_core::{Duration, Instant};

use super::{TakenEdge, TimedStep, Trail};
use crate::goal::{Effort, Target};
use crate::meter::{Flow, Meter};
use crate::space::{Move, Node, Space, enter};

/// A value for each clock, the first being the constant zero. Operations return `None` when they fail.
pub(super) struct Clocks(Vec<i64>);

impl Clocks {
    pub(super) fn new(dim: usize) -> Self {
        Self(vec![0; dim])
    }

    pub(super) fn values(&self) -> &[i64] {
        &self.0
    }

    fn sum(value: i64, more: i64) -> Option<i64> {
        value.checked_add(more).filter(|&sum| sum <= Zone::FARTHEST)
    }

    pub(super) fn wait(&mut self, delay: i64) -> Option<()> {
        self.0[1..].iter_mut().try_for_each(|value| Self::sum(*value, delay).map(|sum| *value = sum))
    }

    pub(super) fn update(&mut self, updates: &[ClockUpdate]) -> Option<()> {
        let apply = |update: &ClockUpdate| {
            Self::sum(self.0[update.from], update.nanos).map(|sum| self.0[update.clock] = sum)
        };
        updates.iter().try_for_each(apply)
    }

    fn meet(&self, constraints: &[Constraint]) -> Option<()> {
        constraints.iter().all(|constraint| constraint.holds_at(&self.0)).then_some(())
    }

    fn stay(&mut self, stay: &Stay, delay: i64) -> Option<()> {
        self.meet(&stay.invariant)?;
        if delay != 0 {
            (delay > 0 && !stay.is_urgent).then_some(())?;
            self.wait(delay)?;
            self.meet(&stay.invariant).and(self.meet(&stay.horizon))?;
        }
        Some(())
    }
}

/// None unless the model allows the run, and it ends at the goal. `times` has one for each step, and the end.
pub(super) fn replay(
    space: &Space<'_>,
    target: &Target,
    path: &[Move],
    times: &[i64],
    meter: &mut Meter<'_>,
) -> Flow<Option<Trail>> {
    let system = space.system;
    let (mut state, mut clocks, mut now, mut steps) =
        (system.initial(), Clocks::new(space.dim()), 0, Vec::new());
    let Some(mut stay) = system.stay(&state)? else { return Ok(None) };
    for (via, &time) in path.iter().zip(times) {
        let step = system.steps(&state)?.swap_remove(via.step as usize);
        let Some((arrival, next)) = enter(system, &state, &step)? else { return Ok(None) };
        let taken = clocks.stay(&stay, time - now).and_then(|()| clocks.meet(&step.guard));
        if taken.and_then(|()| clocks.update(&arrival.clocks)).is_none() {
            return Ok(None);
        }
        let edge = |&(process, _): &(usize, usize)| {
            let (name, from) = place(system, &state, process);
            TakenEdge { process: name, from, to: place(system, &arrival.state, process).1 }
        };
        let (event, edges) = (system.event(&state, &step), step.edges.iter().map(edge).collect());
        steps.push(TimedStep { time: Instant::from_nanos(time as u64), event, edges });
        (state, stay, now) = (arrival.state, next, time);
    }
    let end = times[path.len()];
    if clocks.stay(&stay, end - now).is_none() {
        return Ok(None);
    }
    let node = Node { state, zone: Zone::point(clocks.values()) };
    let witness = target.witness(space, &node, &system.steps(&node.state)?, Effort::Full, meter)?;
    let values = clocks.values()[1..].iter().map(|&value| Duration::from_nanos(value as u64));
    Ok(witness.map(|_| Trail {
        steps,
        end: Instant::from_nanos(end as u64),
        locations: (0..system.processes().len()).map(|process| place(system, &node.state, process)).collect(),
        variables: system.variables(&node.state).map(|(name, value)| (name.to_owned(), value)).collect(),
        clocks: system.clocks().map(str::to_owned).zip(values).collect(),
    }))
}

fn place(system: &System, state: &[i64], process: usize) -> (String, String) {
    let (process, location) = system.names(state, process);
    (process.to_owned(), location.to_owned())
}
