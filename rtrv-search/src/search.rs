//! A search's settings, and its course from the goal to the verdict.

use std::time::{Duration, Instant};

use rtrv_compiler::system::{Keep, System};

use crate::goal::Target;
use crate::meter::Halt;
use crate::portfolio::{Race, race};
use crate::space::{Precision, Space};
use crate::{Algorithm, Error, Goal, Report, Verdict, trail};

/// What to look for, how, and within what budget.
#[derive(Clone, Debug)]
pub struct Search {
    goal: Goal,
    pub(crate) algorithm: Option<Algorithm>,
    pub(crate) seed: u64,
    pub(crate) max_states: Option<u64>,
    pub(crate) max_time: Duration,
    pub(crate) max_bytes: u64,
}

impl Search {
    /// A search by all the algorithms at once, with seed 0, for a minute and in 1 GiB.
    pub fn new(goal: Goal) -> Self {
        Self {
            goal,
            algorithm: None,
            seed: 0,
            max_states: None,
            max_time: Duration::from_secs(60),
            max_bytes: 1 << 30,
        }
    }

    /// Uses just this algorithm.
    #[must_use]
    pub fn algorithm(self, algorithm: Algorithm) -> Self {
        Self { algorithm: Some(algorithm), ..self }
    }

    /// The same seed gives the same report on any number of cores, unless time runs out.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Limits the states that are expanded. A state counts each time.
    #[must_use]
    pub fn max_states(self, states: u64) -> Self {
        Self { max_states: Some(states), ..self }
    }

    /// Limits the time of the search. Shortening a trail comes on top.
    #[must_use]
    pub fn max_time(self, max_time: Duration) -> Self {
        Self { max_time, ..self }
    }

    /// Limits the memory that the search holds, besides the model itself.
    #[must_use]
    pub fn max_bytes(self, max_bytes: u64) -> Self {
        Self { max_bytes, ..self }
    }

    /// Searches `system`, telling `progress` the expansions so far several times a second.
    pub fn run(&self, system: &System, mut progress: impl FnMut(u64)) -> Result<Report, Error> {
        let (began, target) = (Instant::now(), Target::new(&self.goal, system)?);
        let fault = |fault| Error::Fault(system.explain(fault));
        let bounds = system.clock_bounds(if matches!(target, Target::Reach(_)) {
            Keep::Reachability
        } else {
            Keep::Behaviour
        });
        let mut space = Space { system, bounds: &bounds, precision: Precision::Coarse };
        let stay = system.stay(&system.initial()).map_err(fault)?.ok_or(Error::NoStart)?;
        let zeros = vec![0; space.dim()];
        if !stay.invariant.iter().all(|bound| bound.holds_at(&zeros)) {
            return Err(Error::NoStart);
        }
        let mut result = race(self, &space, &target, began, &mut progress).map_err(Error::Thread)?;
        // A path that no run can take lies between nanoseconds, or extrapolation has made it up.
        if matches!(result.halt, Halt::Doubtful)
            || matches!(result.halt, Halt::Fault(_)) && !bounds.is_exact()
        {
            let spent = result.expansions;
            let rest = Self { max_states: self.max_states.map(|states| states - spent), ..self.clone() };
            space.precision = if bounds.is_exact() { Precision::CoarseWhole } else { Precision::Whole };
            result = race(&rest, &space, &target, began, &mut |more| progress(spent + more))
                .map_err(Error::Thread)?;
            result.expansions += spent;
        }
        let Race { winner, halt, expansions } = result;
        let verdict = self.conclude(&space, &target, halt)?;
        Ok(Report {
            algorithm: winner.filter(|_| !matches!(verdict, Verdict::NoneFound(_))),
            verdict,
            expansions,
        })
    }

    fn conclude(&self, space: &Space<'_>, target: &Target, halt: Halt) -> Result<Verdict, Error> {
        match halt {
            Halt::Found(path) => {
                match trail::finish(
                    space,
                    target,
                    path,
                    usize::try_from(self.max_bytes).unwrap_or(usize::MAX),
                ) {
                    Ok(trail) => trail.map(Verdict::Found).ok_or(Error::TooLong),
                    Err(halt) => self.conclude(space, target, halt),
                }
            }
            Halt::Exhausted { zones } => {
                Ok(Verdict::NoneExists { zones, in_whole_nanoseconds: space.is_whole() })
            }
            Halt::Spent(limit) => Ok(Verdict::NoneFound(Some(limit))),
            Halt::Doubtful | Halt::GaveUp | Halt::Overtaken => Ok(Verdict::NoneFound(None)),
            Halt::Fault(fault) => Err(Error::Fault(space.system.explain(fault))),
        }
    }
}
