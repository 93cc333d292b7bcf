//! One run of a campaign, and what its log shows.

use std::collections::BTreeMap;

use rtrv_core::Duration;

use super::probe::Probe;
use super::{Combination, Setup};
use crate::aging::{Analysis, Finding, Forecast, Options, Recording, Role, Series, Unit, rounded_time};
use crate::soak::log::{Cause, Log};

/// A sized run of just the five samples that a trend needs would be lost to one late heartbeat.
const LEAST_BEATS: u64 = 10;

/// Why a run is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// To see whether the harshest combination shows aging at all.
    Harshest,
    /// To find the gentlest that does.
    Gentlest,
    /// To measure slopes, for the length that the gentlest needed.
    Sized,
}

/// A run that the study needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// Its levels.
    pub combination: Combination,
    /// Why it is made. A probe ends as soon as it shows aging.
    pub step: Step,
    /// How long it lasts otherwise.
    pub length: Duration,
}

/// The response time, or the memory of the processes of one name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Indicator {
    /// How it is printed.
    pub unit: Unit,
    /// Sen's slope after the transient, for each second, be it a trend or not.
    pub slope: f64,
    /// Whether it is one.
    pub is_trend: bool,
    /// The shortest run that would have shown it.
    pub sufficient: Option<Duration>,
}

/// A finished run.
#[derive(Clone, Debug)]
pub struct Run {
    /// What was asked for.
    pub request: Request,
    /// How long it lasted.
    pub length: Duration,
    /// Whether the response time rose by more than is tolerated, or the application aged until it failed.
    pub shows_aging: bool,
    /// How the application failed, if it did.
    pub failure: Option<String>,
    /// The response time.
    pub response: Indicator,
    /// Each program's memory, by name.
    pub memory: BTreeMap<String, Indicator>,
    /// The monitor's first miss.
    pub first_miss: Option<Forecast>,
    /// The end of the free memory.
    pub exhaustion: Option<Forecast>,
}

impl Indicator {
    fn add(&mut self, finding: &Finding<'_>) {
        self.unit = finding.series.unit;
        self.slope += finding.trend.as_ref().map_or(0.0, |trend| trend.sen.line.slope);
        self.is_trend |= finding.real_trend().is_some();
        self.sufficient = self.sufficient.max(finding.sufficient.filter(|_| finding.is_aging()));
    }
}

impl Run {
    /// Fails, with the cause, if the log is not of a whole run that can be used.
    pub fn of(setup: &Setup, request: &Request, log: &Log) -> Result<Self, String> {
        let mut probe = Probe::new(setup);
        log.heartbeats().try_for_each(|beat| probe.add(beat))?;
        let is_whole = |cause| match request.step {
            Step::Sized => cause != Cause::Stopped && log.header.goal >= Some(request.length),
            _ => cause != Cause::Stopped || probe.has_risen,
        };
        let end = log.end().filter(|end| is_whole(end.cause)).ok_or("the run was cut short")?;
        let options = |tolerance| Options {
            transient: setup.transient,
            tolerance: Some(tolerance),
            floor: setup.floor as f64,
            ..Options::default()
        };
        let recording = Recording::from_log(log);
        let analysis = Analysis::new(&recording, &options(setup.memory_tolerance), |_| ());
        let failure = matches!(end.cause, Cause::AppEnded | Cause::Violation)
            .then(|| format!("{} after {}", end.detail, rounded_time(end.time.as_nanos())));
        if let Some(failure) = failure.as_ref().filter(|_| !analysis.is_aging()) {
            return Err(format!("{failure}, with no sign of aging before that"));
        }
        let mut samples = probe.responses;
        samples.sort_by_key(|sample| sample.0);
        let series = Series { role: Role::Response, unit: Unit::Nanoseconds, samples, ..Series::default() };
        let finding = Finding::new(&series, &options(setup.response_tolerance));
        if finding.trend.is_none() {
            return Err(format!("the response time of `{}`: {}", setup.monitor, finding.message()));
        }
        let (mut response, mut memory) = (Indicator::default(), BTreeMap::<_, Indicator>::new());
        response.add(&finding);
        for finding in analysis.findings.iter().filter(|finding| finding.trend.is_some()) {
            if let (Role::Memory(_), Some(program)) = (finding.series.role, &finding.series.subject) {
                memory.entry(program.clone()).or_default().add(finding);
            }
        }
        let slack =
            analysis.findings.iter().find(|finding| finding.series.subject.as_ref() == Some(&setup.monitor));
        Ok(Self {
            request: request.clone(),
            length: end.time,
            shows_aging: probe.has_risen || failure.is_some(),
            failure,
            response,
            memory,
            first_miss: slack.and_then(|finding| finding.forecast),
            exhaustion: analysis.exhaustion.and_then(|exhaustion| exhaustion.forecast),
        })
    }

    /// Step 3: the longest that any indicator needed. Without a trend in the response time, all of the run.
    pub(super) fn sufficient(&self, heartbeat: Duration) -> Duration {
        let least = Duration::from_nanos(LEAST_BEATS * heartbeat.as_nanos()).min(self.length);
        let of_memory = self.memory.values().filter_map(|indicator| indicator.sufficient);
        of_memory.fold(self.response.sufficient.unwrap_or(self.length), Ord::max).max(least)
    }

    /// The response time and then each program's memory, by name.
    pub fn indicators(&self) -> impl Iterator<Item = (&str, &Indicator)> {
        let memory = self.memory.iter().map(|(name, indicator)| (name.as_str(), indicator));
        [("response time", &self.response)].into_iter().chain(memory)
    }
}
