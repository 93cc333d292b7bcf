//! The integrated report: total memory (TMC) is what is definitely lost (MDL) plus what is intentional (IMC).

use rtrv_core::{Duration, Instant};

use super::valgrind::{Check, Run};
use super::{Error, Native};
use crate::aging::{Role, Series, Unit};

/// A process's memory at one instant of the native run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample {
    /// Its place in the native series, from 1.
    pub number: usize,
    /// When it was taken.
    pub time: Instant,
    /// TMC.
    pub total_bytes: i64,
    /// MDL, after as much work under Valgrind.
    pub lost_bytes: i64,
}

impl Sample {
    /// IMC. Below 0, the runs do not match or lost blocks were never touched.
    pub fn intentional_bytes(&self) -> i64 {
        self.total_bytes.saturating_sub(self.lost_bytes)
    }
}

/// A native run and one under Valgrind, side by side.
#[derive(Clone, Debug)]
pub struct Integrated {
    /// At least one.
    pub samples: Vec<Sample>,
    /// What was skipped or assumed.
    pub notes: Vec<String>,
}

/// Points in order of their first coordinate.
type Curve = Vec<(f64, f64)>;

impl Integrated {
    /// Aligns the runs by work done.
    pub fn new(run: &Run, native: &Native) -> Result<Self, Error> {
        let checks: Vec<_> = run.checks.iter().filter(|check| !check.is_cut).collect();
        if checks.is_empty() {
            return Err(Error::at(&run.file, "it holds no whole leak check, so the lost memory is unknown"));
        }
        let mut notes = native.notes.clone();
        let lost = match &native.work {
            Some(work) => {
                by_work(&marked(&checks).map_err(|cause| Error::at(&run.file, cause))?, work, native)
            }
            None => by_time(&checks, native, &mut notes),
        };
        let samples = (1..).zip(&native.bytes).zip(lost).filter_map(|((number, &(time, total)), lost)| {
            Some(Sample { number, time, total_bytes: total.round() as i64, lost_bytes: lost?.round() as i64 })
        });
        let samples: Vec<_> = samples.collect();
        if samples.is_empty() {
            return Err(Error::at(
                &native.file,
                "it has no sample within the work that Valgrind's checks cover",
            ));
        }
        if let left_out @ 1.. = native.bytes.len() - samples.len() {
            notes.push(format!(
                "samples left out, as beyond the work that Valgrind's checks cover: {left_out}"
            ));
        }
        Ok(Self { samples, notes })
    }

    /// The usual time between samples.
    pub fn period(&self) -> Option<Duration> {
        let mut gaps: Vec<_> = self.samples.windows(2).map(|pair| pair[1].time.since(pair[0].time)).collect();
        gaps.sort_unstable();
        gaps.get(gaps.len() / 2).copied()
    }

    /// The first sample at which more is lost than the process has.
    pub fn first_negative(&self) -> Option<&Sample> {
        self.samples.iter().find(|sample| sample.intentional_bytes() < 0)
    }

    /// One quantity, for the trend tests.
    pub fn series(&self, bytes: fn(&Sample) -> i64) -> Series {
        let samples = self.samples.iter().map(|sample| (sample.time, bytes(sample) as f64)).collect();
        Series { role: Role::Memory(1.0), unit: Unit::Bytes, samples, ..Series::default() }
    }
}

/// Nothing is made up beyond the curve's ends.
fn interpolate(curve: &[(f64, f64)], x: f64) -> Option<f64> {
    let after = curve.partition_point(|point| point.0 <= x);
    let (x0, y0) = curve[after.checked_sub(1)?];
    if x0 == x {
        return Some(y0);
    }
    curve.get(after).map(|(x1, y1)| y0 + (y1 - y0) * (x - x0) / (x1 - x0))
}

/// Lost bytes over the work that the checks' marks state.
fn marked(checks: &[&Check]) -> Result<Curve, &'static str> {
    let work = |mark: &str| {
        mark.split(|c: char| !c.is_ascii_digit()).rev().find_map(|word| word.parse::<u64>().ok())
    };
    let points = checks
        .iter()
        .filter_map(|check| Some((work(check.mark.as_deref()?)? as f64, check.totals.lost_bytes as f64)));
    let curve: Curve = [(0.0, 0.0)].into_iter().chain(points).collect();
    if curve.len() == 1 {
        Err("--work needs the work done before each leak check, as from VALGRIND_PRINTF(\"work %lu\", count)")
    } else if !curve.is_sorted_by_key(|point| point.0) {
        Err("the work in the marks of its leak checks goes down")
    } else {
        Ok(curve)
    }
}

fn by_work(lost: &Curve, work: &[(Instant, f64)], native: &Native) -> Vec<Option<f64>> {
    let work: Curve = work.iter().map(|&(time, done)| (time.as_nanos() as f64, done)).collect();
    native
        .bytes
        .iter()
        .map(|(time, _)| interpolate(lost, interpolate(&work, time.as_nanos() as f64)?))
        .collect()
}

/// Takes both runs for the same work at a steady rate.
fn by_time(checks: &[&Check], native: &Native, notes: &mut Vec<String>) -> Vec<Option<f64>> {
    let mut lost: Vec<_> = checks.iter().map(|check| check.totals.lost_bytes as f64).collect();
    if lost.len() != native.bytes.len() && lost.len() > 1 && checks[lost.len() - 1].at_exit {
        // The check at exit comes right after the last periodic one.
        lost.remove(lost.len() - 2);
    }
    if lost.len() == native.bytes.len() {
        notes.push(
            "each sample was paired with the leak check in its place; --work aligns them by work".to_owned(),
        );
        return lost.into_iter().map(Some).collect();
    }
    let shape = if lost.len() == 1 { "memory lost at a steady rate" } else { "evenly spaced leak checks" };
    notes.push(format!("assumed that both runs did the same work, with {shape}; --work aligns them by work"));
    let curve: Curve =
        [0.0].into_iter().chain(lost).enumerate().map(|(index, lost)| (index as f64, lost)).collect();
    let since_first = |time: Instant| time.since(native.bytes[0].0).as_nanos() as f64;
    let length = native.bytes.last().map_or(0.0, |last| since_first(last.0));
    let share = |time| if length > 0.0 { since_first(time) / length } else { 1.0 };
    native
        .bytes
        .iter()
        .map(|&(time, _)| interpolate(&curve, share(time) * (curve.len() - 1) as f64))
        .collect()
}
