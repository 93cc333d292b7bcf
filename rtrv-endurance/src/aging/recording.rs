//! What was measured, whatever its source.

use rtrv_core::{Duration, Instant};
use rtrv_trace::series::position;

use super::Unit;
use super::stats::Point;

/// What a series measures, which says which way is worse and what happens at its limit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Role {
    /// The time left before a deadline.
    Slack,
    /// The time that some work takes.
    Response,
    /// Memory in use, in units of so many bytes.
    Memory(f64),
    /// Memory left, in units of so many bytes.
    Free(f64),
    /// What a process has mapped, whether it uses it or not.
    AddressSpace,
    /// A share or a number of things that are in use.
    InUse,
    /// A share or a number of things that are left.
    Spare,
    /// Memory that the kernel takes and gives back as it likes.
    Cache,
    /// A counter or a time stamp, which grows however healthy the system is.
    Counter,
    /// Anything else, of which any trend is reported.
    #[default]
    Other,
}

impl Role {
    /// Whether a slope leads towards failure.
    pub(super) fn is_worsened_by(self, slope: f64) -> bool {
        match self {
            Self::Slack | Self::Free(_) | Self::Spare => slope < 0.0,
            Self::Response | Self::Memory(_) | Self::AddressSpace | Self::InUse => slope > 0.0,
            Self::Cache | Self::Counter => false,
            Self::Other => true,
        }
    }
}

/// One quantity over time.
#[derive(Clone, Debug, Default)]
pub struct Series {
    /// What the user calls it.
    pub name: String,
    /// A name that is the same in every run: the monitor's, the column's, or the above without a process ID.
    pub subject: Option<String>,
    /// What it measures.
    pub role: Role,
    /// How its values are printed.
    pub unit: Unit,
    /// Finite values, in order of time from the start of the run.
    pub samples: Vec<(Instant, f64)>,
    /// The value at which something fails, if that is known.
    pub limit: Option<f64>,
    /// The least change over the run that matters, unless the user says.
    pub least_change: f64,
    /// Whether it belongs to a load, and not to the application under test.
    pub is_load: bool,
    /// Whether another series already counts the memory that this one measures.
    pub overlaps: bool,
    /// When its monitor first missed a deadline.
    pub first_miss: Option<Instant>,
    /// What was skipped or assumed.
    pub notes: Vec<String>,
}

/// The series of one run.
#[derive(Clone, Debug, Default)]
pub struct Recording {
    /// Those to be judged.
    pub series: Vec<Series>,
    /// The bytes of memory that could still be had, if known.
    pub free: Vec<(Instant, f64)>,
    /// What was skipped or assumed.
    pub notes: Vec<String>,
}

impl Recording {
    /// Drops the samples before `from` and after `until`.
    pub fn clip(&mut self, from: Instant, until: Instant) {
        for samples in self.series.iter_mut().map(|series| &mut series.samples).chain([&mut self.free]) {
            samples.retain(|(time, _)| (from..=until).contains(time));
        }
    }

    /// The series of this name, which may differ in case and punctuation.
    pub fn named(&mut self, name: &str) -> Result<&mut Series, String> {
        let names: Vec<_> = self.series.iter().map(|series| series.name.as_str()).collect();
        let found = position(&names, name);
        let found = found
            .ok_or_else(|| format!("no series is called `{name}`: there is `{}`", names.join("`, `")))?;
        Ok(&mut self.series[found])
    }

    /// Sets the limit of the series of this name, or of this column for every process.
    pub fn set_limit(&mut self, name: &str, limit: f64) -> Result<(), String> {
        let is_meant = |series: &&mut Series| {
            series.subject.as_deref().is_some_and(|column| position(&[column], name).is_some())
        };
        match self.named(name) {
            Ok(series) => series.limit = Some(limit),
            Err(fault) => {
                let count =
                    self.series.iter_mut().filter(is_meant).map(|series| series.limit = Some(limit)).count();
                (count > 0).then_some(()).ok_or(fault)?;
            }
        }
        Ok(())
    }

    /// The time of the last sample.
    pub fn end(&self) -> Instant {
        self.series.iter().filter_map(|series| Some(series.samples.last()?.0)).max().unwrap_or_default()
    }
}

pub(super) fn seconds(time: Instant) -> f64 {
    time.as_nanos() as f64 / 1e9
}

/// It saturates.
pub(super) fn duration(seconds: f64) -> Duration {
    Duration::from_nanos((seconds * 1e9).round() as u64)
}

/// Samples with their times in seconds, for the statistics.
pub(super) fn points(samples: &[(Instant, f64)]) -> Vec<Point> {
    samples.iter().map(|&(time, y)| Point { t: seconds(time), y }).collect()
}
