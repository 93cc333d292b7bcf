//! The limits on a compile, and the meter that enforces them.
//!
//! Work is counted in steps and not in seconds, so a spec compiles or is refused alike on every machine.

use std::cell::Cell;
use std::fmt;

/// Something that a compile may use only so much of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// Combinations of states and variable values in one monitor.
    States,
    /// Clock zones held at a time. A zone of many clocks counts as several.
    Zones,
    /// Millions of steps of analysis, for each monitor.
    Work,
    /// Bytes in the table.
    TableBytes,
    /// Timeouts that silence can take in a row.
    Timeouts,
}

impl Limit {
    /// Every limit.
    pub const ALL: &[Self] = &[Self::States, Self::Zones, Self::Work, Self::TableBytes, Self::Timeouts];

    /// The call that sets it, for a message.
    pub(crate) fn setting(self) -> String {
        format!("Compiler::limit(Limit::{self:?}, ..)")
    }

    /// What it counts.
    pub fn description(self) -> &'static str {
        match self {
            Self::States => "combinations of states and variable values",
            Self::Zones => "clock zones",
            Self::Work => "million steps of analysis",
            Self::TableBytes => "bytes in the table",
            Self::Timeouts => "timeouts in a row",
        }
    }

    /// Its value unless it is set.
    pub fn default_value(self) -> u64 {
        match self {
            Self::States => 100_000,
            Self::Zones => 250_000,
            Self::Work => 2_000,
            Self::TableBytes => 64 << 20,
            Self::Timeouts => 10_000,
        }
    }

    /// The most that the table format can hold.
    fn ceiling(self) -> u64 {
        match self {
            Self::TableBytes => 1 << 31,
            Self::Timeouts => rtrv_core::internal::format::MAX_CHAIN.into(),
            _ => u64::MAX,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits([u64; Limit::ALL.len()]);

impl Default for Limits {
    fn default() -> Self {
        Self(std::array::from_fn(|index| Limit::ALL[index].default_value()))
    }
}

impl Limits {
    pub(crate) fn get(&self, limit: Limit) -> u64 {
        self.0[limit as usize]
    }

    pub(crate) fn set(&mut self, limit: Limit, value: u64) {
        self.0[limit as usize] = value.min(limit.ceiling());
    }
}

/// The result of anything that a limit can stop.
pub(crate) type Limited<T> = Result<T, Limit>;

/// How far a long compile has come. It prints as one short line.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    monitor: &'a str,
    phase: &'a str,
    percent: u64,
}

impl fmt::Display for Progress<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}, {}% of the work limit used", self.monitor, self.phase, self.percent)
    }
}

const STEPS_PER_UNIT: u64 = 1_000_000;
const STEPS_PER_REPORT: u64 = 40_000_000;
/// A zone counts once for each this many bounds.
const BOUNDS_PER_ZONE: usize = 64;

/// What the work on one monitor may use.
pub(crate) struct Budget<'a> {
    pub limits: Limits,
    report: &'a dyn Fn(&Progress<'_>),
    spent: Cell<u64>,
    allowed: Cell<u64>,
    next_report: Cell<u64>,
    monitor: String,
    /// What the compiler is doing, for progress and for the message when a limit stops it.
    pub phase: Cell<&'static str>,
    /// The location that it is working on.
    pub location: Cell<usize>,
}

impl<'a> Budget<'a> {
    pub(crate) fn new(limits: Limits, monitor: &str, report: &'a dyn Fn(&Progress<'_>)) -> Self {
        Self {
            limits,
            report,
            spent: Cell::new(0),
            allowed: Cell::new(limits.get(Limit::Work).saturating_mul(STEPS_PER_UNIT)),
            next_report: Cell::new(STEPS_PER_REPORT),
            monitor: monitor.to_owned(),
            phase: Cell::new(""),
            location: Cell::new(0),
        }
    }

    pub(crate) fn spent(&self) -> u64 {
        self.spent.get()
    }

    /// Whether a tenth of the work or more is done, so that a thousand such monitors would take minutes.
    pub(crate) fn has_spent_much(&self) -> bool {
        self.spent() >= self.allowed.get() / 10
    }

    #[inline]
    pub(crate) fn charge(&self, steps: usize) -> Limited<()> {
        let spent = self.spent.get() + steps as u64;
        self.spent.set(spent);
        if spent >= self.next_report.get() {
            self.next_report.set(spent + STEPS_PER_REPORT);
            let percent = (spent / (STEPS_PER_UNIT / 100) / self.limits.get(Limit::Work).max(1)).min(100);
            (self.report)(&Progress { monitor: &self.monitor, phase: self.phase.get(), percent });
        }
        if spent > self.allowed.get() { Err(Limit::Work) } else { Ok(()) }
    }

    /// Charges for `count` passes over a zone of dimension `dim`, each with an allocation.
    #[inline]
    pub(crate) fn charge_zones(&self, count: usize, dim: usize) -> Limited<()> {
        self.charge(count * (dim * dim + 16))
    }

    pub(crate) fn check(&self, limit: Limit, used: usize) -> Limited<()> {
        if used as u64 > self.limits.get(limit) { Err(limit) } else { Ok(()) }
    }

    /// Checks that this many zones may be held together.
    pub(crate) fn hold(&self, zones: usize, dim: usize) -> Limited<()> {
        self.check(Limit::Zones, zones * (dim * dim).div_ceil(BOUNDS_PER_ZONE))
    }

    /// Tries something that may be given up after `steps`, or when it grows too large.
    pub(crate) fn attempt<T>(&self, steps: u64, task: impl FnOnce() -> Limited<T>) -> Limited<Option<T>> {
        let outer = self.allowed.get();
        self.allowed.set(outer.min(self.spent().saturating_add(steps)));
        let result = task();
        self.allowed.set(outer);
        self.charge(0)?;
        Ok(result.ok())
    }
}

#[cfg(test)]
impl Budget<'static> {
    pub(crate) fn ample() -> Self {
        Self::new(Limits::default(), "", &|_| {})
    }
}
