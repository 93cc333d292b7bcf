//! Mean time to failure, from runs of which some were stopped while healthy.

use rtrv_core::Duration;
use statrs::distribution::{ChiSquared, ContinuousCDF};

/// How long one run lasted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lifetime {
    /// Its continuous operation.
    pub time: Duration,
    /// Otherwise it is censored, and `time` is only a lower bound.
    pub failed: bool,
}

/// Estimates that assume a constant failure rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mttf {
    /// The time of all runs.
    pub total: Duration,
    /// How many failed.
    pub failures: u64,
    /// The total over the failures, if there were any.
    pub estimate: Option<Duration>,
    /// The one-sided 95% bound.
    pub lower_bound: Duration,
    /// The two-sided 95% interval, if every run failed.
    pub interval: Option<(Duration, Duration)>,
}

impl Mttf {
    /// From any number of runs.
    pub fn of(runs: &[Lifetime]) -> Self {
        let total = runs.iter().map(|run| run.time.as_nanos()).fold(0, u64::saturating_add);
        let failures = runs.iter().filter(|run| run.failed).count() as u64;
        let bound = |probability, freedom: u64| {
            let quantile = ChiSquared::new(freedom as f64).ok()?.inverse_cdf(probability);
            Some(Duration::from_nanos((2.0 * total as f64 / quantile) as u64))
        };
        let interval = || bound(0.975, 2 * failures).zip(bound(0.025, 2 * failures));
        Self {
            total: Duration::from_nanos(total),
            failures,
            estimate: total.checked_div(failures).map(Duration::from_nanos),
            lower_bound: bound(0.95, 2 * failures + 2).unwrap_or_default(),
            interval: runs.iter().all(|run| run.failed).then(interval).flatten(),
        }
    }
}

/// The share of runs that survive each time at which one failed. It assumes nothing about the failure rate.
pub fn kaplan_meier(runs: &[Lifetime]) -> Vec<(Duration, f64)> {
    let mut runs = runs.to_vec();
    runs.sort_by_key(|run| run.time);
    let (mut at_risk, mut survival, mut curve) = (runs.len(), 1.0, Vec::new());
    for together in runs.chunk_by(|one, other| one.time == other.time) {
        if let failures @ 1.. = together.iter().filter(|run| run.failed).count() {
            survival *= 1.0 - failures as f64 / at_risk as f64;
            curve.push((together[0].time, survival));
        }
        at_risk -= together.len();
    }
    curve
}
