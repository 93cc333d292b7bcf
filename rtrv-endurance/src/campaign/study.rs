//! Steps 2 to 5: probe, size the runs, run them, and test each factor.

use std::collections::{BTreeMap, BTreeSet};

use rtrv_core::Duration;

use super::{Combination, Request, Run, Setup, Step};
use crate::aging::stats::Friedman;

/// What one factor does to the slope of one indicator.
#[derive(Clone, Debug)]
pub struct Effect {
    /// The indicator's name.
    pub indicator: String,
    /// The factor's name.
    pub factor: String,
    /// Its levels that were not struck.
    pub levels: Vec<String>,
    /// The combinations of the other factors that were run at all those levels.
    pub blocks: usize,
    /// The test, if there is such a block and there are two levels.
    pub test: Option<Friedman>,
}

/// A finished campaign.
#[derive(Clone, Debug)]
pub struct Study {
    /// In the order in which they were made.
    pub runs: Vec<Run>,
    /// The gentlest combination that showed aging, unless not even the harshest did.
    pub gentlest: Option<Combination>,
    /// The paper's D, the length of each run after the probes.
    pub sized: Option<Duration>,
    /// For each indicator and factor.
    pub effects: Vec<Effect>,
    /// The time of all runs.
    pub total: Duration,
    /// The most that they could have taken, given the number of probes and D.
    pub bound: Duration,
    /// The time of the longest run for every combination. The paper's saving is this less the total.
    pub exhaustive: Duration,
}

fn times(count: usize, span: Duration) -> u64 {
    span.as_nanos().saturating_mul(count as u64)
}

/// Whether a combination is left once the levels below `gentlest` are struck.
fn is_left(combination: &[usize], gentlest: &[usize]) -> bool {
    combination.iter().zip(gentlest).all(|(level, least)| level >= least)
}

fn effects(setup: &Setup, runs: &[Run], gentlest: &[usize]) -> Vec<Effect> {
    let mut slopes = BTreeMap::<_, BTreeMap<_, _>>::new();
    for run in runs.iter().filter(|run| is_left(&run.request.combination, gentlest)) {
        for (position, (name, indicator)) in run.indicators().enumerate() {
            slopes.entry((position > 0, name)).or_default().insert(&run.request.combination, indicator.slope);
        }
    }
    let mut effects = Vec::new();
    for ((_, indicator), slopes) in slopes {
        for (position, factor) in setup.factors.iter().enumerate() {
            let levels = factor.levels[gentlest[position]..].to_vec();
            let mut blocks = BTreeMap::<_, Vec<_>>::new();
            for (combination, &slope) in &slopes {
                blocks
                    .entry((&combination[..position], &combination[position + 1..]))
                    .or_default()
                    .push(slope);
            }
            let complete: Vec<_> = blocks.into_values().filter(|block| block.len() == levels.len()).collect();
            let (indicator, factor) = (indicator.to_owned(), factor.name.clone());
            effects.push(Effect {
                indicator,
                factor,
                levels,
                blocks: complete.len(),
                test: Friedman::test(&complete),
            });
        }
    }
    effects
}

/// Takes the steps. The same setup and the same runs always lead to the same requests.
pub fn study<E>(setup: &Setup, mut obtain: impl FnMut(&Request) -> Result<Run, E>) -> Result<Study, E> {
    // A factor whose levels have run out holds its last.
    let pair = |struck: usize| {
        Vec::from_iter(setup.factors.iter().map(|factor| struck.min(factor.levels.len() - 1)))
    };
    let probe = |combination, step| Request { combination, step, length: setup.longest_run };
    let harshest = pair(usize::MAX);
    let mut runs = vec![obtain(&probe(harshest.clone(), Step::Harshest))?];
    let mut found = runs[0].shows_aging.then_some(0);
    for combination in (0..).map(pair).take_while(|combination| *combination != harshest) {
        if found != Some(0) {
            break;
        }
        let run = obtain(&probe(combination, Step::Gentlest))?;
        found = Some(if run.shows_aging { runs.len() } else { 0 });
        runs.push(run);
    }
    let probed: BTreeSet<_> = runs.iter().map(|run| run.request.combination.clone()).collect();
    let (gentlest, sized) = found
        .map(|at| (runs[at].request.combination.clone(), runs[at].sufficient(setup.plan.heartbeat)))
        .unzip();
    let others = || setup.combinations.difference(&probed);
    if let Some((gentlest, length)) = gentlest.as_ref().zip(sized) {
        let mut left: Vec<_> =
            others().filter(|combination| is_left(combination, gentlest)).cloned().collect();
        fastrand::Rng::with_seed(setup.seed).shuffle(&mut left);
        for combination in left {
            runs.push(obtain(&Request { combination, step: Step::Sized, length })?);
        }
    }
    let bound = times(probed.len(), setup.longest_run)
        .saturating_add(times(others().count(), sized.unwrap_or_default()));
    Ok(Study {
        effects: gentlest.as_ref().map(|gentlest| effects(setup, &runs, gentlest)).unwrap_or_default(),
        total: Duration::from_nanos(
            runs.iter().map(|run| run.length.as_nanos()).fold(0, u64::saturating_add),
        ),
        bound: Duration::from_nanos(bound),
        exhaustive: Duration::from_nanos(times(probed.len() + others().count(), setup.longest_run)),
        runs,
        gentlest,
        sized,
    })
}
