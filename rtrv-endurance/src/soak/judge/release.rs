//! Runs by build, and the rule for releasing one.

use std::collections::BTreeSet;

use rtrv_core::Duration;

use super::{Lifetime, Mttf, Outcome};

/// So many runs must reach the goal, on so many kinds of hardware.
const NEEDED: usize = 2;

/// The runs of one build.
#[derive(Clone, Debug)]
pub struct Build<'o> {
    /// Its name, if the runs were given one.
    pub name: Option<&'o str>,
    /// Oldest first.
    pub runs: Vec<&'o Outcome>,
}

impl Build<'_> {
    /// One for each run.
    pub fn lifetimes(&self) -> Vec<Lifetime> {
        self.runs.iter().map(|run| run.lifetime()).collect()
    }

    /// Over its runs.
    pub fn mttf(&self) -> Mttf {
        Mttf::of(&self.lifetimes())
    }
}

/// In the order of their first runs.
pub fn builds(runs: &[Outcome]) -> Vec<Build<'_>> {
    let mut runs: Vec<_> = runs.iter().collect();
    runs.sort_by_key(|run| run.header.started);
    let mut builds: Vec<Build<'_>> = Vec::new();
    for run in runs {
        let name = run.header.build.as_deref();
        match builds.iter_mut().find(|build| build.name == name) {
            Some(build) => build.runs.push(run),
            None => builds.push(Build { name, runs: vec![run] }),
        }
    }
    builds
}

/// The places of two runs that cannot be judged together, and why.
pub fn check_comparable(runs: &[Outcome]) -> Result<(), (usize, usize, &'static str)> {
    for (place, run) in runs.iter().enumerate() {
        let (own, first) = (&run.header, &runs[0].header);
        if own.fingerprint != first.fingerprint {
            return Err((0, place, "ran under different loads, so their hours do not compare"));
        }
        if own.stress_factor != first.stress_factor {
            return Err((0, place, "have different stress factors, so their hours do not compare"));
        }
        if let Some(twin) = runs[..place].iter().position(|other| other.header == *own) {
            return Err((twin, place, "are the same run"));
        }
    }
    Ok(())
}

/// Where the latest build stands under the release rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Release {
    /// Whether no build has a shorter MTTF than the one before. One that never failed has the longest.
    pub hours_rise: bool,
    /// Its runs that reached the goal.
    pub reached: usize,
    /// The kinds of hardware that those ran on.
    pub configurations: usize,
    /// Its runs that failed sooner, whose causes a person must weigh.
    pub fell_short: usize,
}

impl Release {
    /// For builds in the order in which they were made.
    pub fn of(builds: &[Build<'_>], goal: Duration) -> Self {
        let runs = builds.last().map_or(&[][..], |build| &build.runs);
        let (reached, short): (Vec<&Outcome>, Vec<_>) =
            runs.iter().partition(|run| run.lifetime().time >= goal);
        Self {
            hours_rise: builds
                .iter()
                .map(|build| build.mttf().estimate.map_or(u64::MAX, Duration::as_nanos))
                .is_sorted(),
            reached: reached.len(),
            configurations: reached.iter().map(|run| &run.header.hardware).collect::<BTreeSet<_>>().len(),
            fell_short: short.iter().filter(|run| run.failure.is_some()).count(),
        }
    }

    /// Whether all its conditions hold.
    pub fn is_met(&self) -> bool {
        self.hours_rise && self.reached >= NEEDED && self.configurations >= NEEDED
    }
}
