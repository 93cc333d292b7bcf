//! What a search looks for, and the test of a node against it.

mod deadlock;
mod nearness;
mod places;
mod timelock;

use rtrv_compiler::system::{Bound, Constraint, Fault, Step, System, Zone};

pub(crate) use self::nearness::blocked;
use self::places::Places;
use crate::Error;
use crate::meter::{Flow, Meter};
use crate::space::{Node, Space};

/// What to look for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Goal {
    /// No step is possible, now or after any delay, and the model is not in its final states.
    #[default]
    Deadlock,
    /// Time cannot pass without bound, whatever steps are taken. Endless steps in a finite time are no way out.
    Timelock,
    /// All of these hold at once. Each is a label, a location, or `PROCESS.LOCATION`.
    Reach(Vec<String>),
}

/// A goal with its names resolved.
pub(crate) enum Target {
    Deadlock,
    Timelock,
    Reach(Places),
}

/// How hard a test tries. A timelock can take a search of its own to tell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effort {
    /// It may miss the goal, but never claims it wrongly.
    Glance,
    Full,
}

impl Target {
    pub(crate) fn new(goal: &Goal, system: &System) -> Result<Self, Error> {
        Ok(match goal {
            Goal::Deadlock => Self::Deadlock,
            Goal::Timelock => Self::Timelock,
            Goal::Reach(names) => Self::Reach(Places::new(names, system)?),
        })
    }

    /// Some clock values of `node` at which the goal is met. `steps` are those of its state.
    pub(crate) fn witness(
        &self,
        space: &Space<'_>,
        node: &Node,
        steps: &[Step],
        effort: Effort,
        meter: &mut Meter<'_>,
    ) -> Flow<Option<Zone>> {
        let (system, whole) = (space.system, space.is_whole());
        match self {
            Self::Deadlock => meter.briefly(|meter| deadlock::witness(system, node, steps, whole, meter)),
            Self::Timelock => meter.briefly(|meter| timelock::witness(space, node, effort, meter)),
            Self::Reach(places) if places.hold_in(&node.state) => {
                // A state that a timeout leaves in zero time does not count as reached.
                let horizon = system.stay(&node.state)?.unwrap_or_default().horizon;
                let before =
                    |limit: Constraint| Constraint { bound: Bound::below(limit.bound.value()), ..limit };
                let before = horizon.into_iter().map(|limit| rounded(before(limit), whole));
                Ok(node.zone.part_within(&before.collect::<Vec<_>>()))
            }
            Self::Reach(_) => Ok(None),
        }
    }

    /// More is nearer.
    pub(crate) fn nearness(&self, system: &System, node: &Node, steps: &[Step]) -> Result<u32, Fault> {
        let count = || blocked(system, node, steps).into_iter().map(u32::from).sum::<u32>();
        match self {
            Self::Deadlock => Ok(count()),
            Self::Timelock => Ok(count() + nearness::pressure(system, node)?),
            Self::Reach(places) => Ok(places.nearness(&node.state)),
        }
    }
}

/// If `whole` is set, the inclusive constraint that the same whole nanoseconds meet.
fn rounded(constraint: Constraint, whole: bool) -> Constraint {
    if whole {
        Constraint { bound: Bound::at_most(constraint.bound.largest()), ..constraint }
    } else {
        constraint
    }
}
