//! When one event comes: its gaps, its mean rate, and whether it keeps to a grid.

use std::collections::VecDeque;

use super::spread::{Line, Spread};

/// The gaps in a mean, and those from which a run's period is guessed.
pub(crate) const WINDOW: usize = 100;
/// A source is on the recording's clock if a drift of this share would have shown.
const DRIFT_RESOLUTION: f64 = 5e-6;

#[derive(Default)]
pub(crate) struct Rhythm {
    pub gaps: Spread,
    /// The mean of each `WINDOW` gaps in a row.
    pub means: Spread,
    /// The longest silence at the end of a run.
    pub trailing: f64,
    recent: VecDeque<u64>,
    run: Option<Fit>,
    /// The grid that all runs have kept to so far.
    grid: Option<Grid>,
    is_off_grid: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Grid {
    pub period: u64,
    /// From the earliest to the latest event, each against its point.
    pub width: f64,
}

/// One run's events against a grid with a round period.
struct Fit {
    period: u64,
    next_point: u64,
    offsets: Line,
    steps: Line,
    last: f64,
    ends: (f64, f64),
}

impl Rhythm {
    pub(crate) fn add(&mut self, time: u64) {
        if let Some(last) = self.recent.back() {
            self.gaps.add((time - last) as f64);
        }
        self.recent.push_back(time);
        if self.recent.len() > WINDOW {
            let mean = (time - self.recent[0]) as f64 / WINDOW as f64;
            self.means.add(mean);
            match &mut self.run {
                Some(fit) => fit.add(time),
                None => self.run = Some(Fit::new(mean, &self.recent)),
            }
            self.recent.pop_front();
        }
    }

    /// Returns whether the event came in that run.
    pub(crate) fn end_run(&mut self, end: u64) -> bool {
        let Some(&last) = self.recent.back() else { return false };
        self.trailing = self.trailing.max((end - last) as f64);
        self.recent.clear();
        let grid = self.run.take().and_then(|fit| fit.grid());
        match grid.filter(|own| self.grid.is_none_or(|grid| grid.period == own.period)) {
            Some(own) => {
                self.grid =
                    Some(Grid { width: self.grid.map_or(0.0, |grid| grid.width).max(own.width), ..own })
            }
            None => self.is_off_grid = true,
        }
        true
    }

    pub(crate) fn grid(&self) -> Option<Grid> {
        self.grid.filter(|_| !self.is_off_grid)
    }

    /// Whether most gaps are alike.
    pub(crate) fn is_periodic(&self) -> bool {
        let short = self.gaps.quantile(0.1);
        short > 0.0 && self.gaps.quantile(0.9) <= 2.5 * short
    }
}

impl Fit {
    fn new(mean: f64, times: &VecDeque<u64>) -> Self {
        let unit = 10_u64.pow((mean as u64).max(10).ilog10() - 1);
        let period = (mean / unit as f64).round() as u64 * unit;
        let (offsets, steps, last, ends) = Default::default();
        let mut fit = Self { period, next_point: times[0], offsets, steps, last, ends };
        times.iter().for_each(|&time| fit.add(time));
        fit
    }

    fn add(&mut self, time: u64) {
        let offset = (i128::from(time) - i128::from(self.next_point)) as f64;
        self.steps.add(0.0, offset - self.last);
        self.offsets.add(self.offsets.count, offset);
        (self.last, self.ends) = (offset, (self.ends.0.min(offset), self.ends.1.max(offset)));
        self.next_point = self.next_point.saturating_add(self.period);
    }

    fn grid(&self) -> Option<Grid> {
        let (drift, error) = self.offsets.slope()?;
        // Jitter about a grid varies half as much as the gaps do. Errors that add up vary more.
        let is_anchored = self.offsets.variance() <= 0.7 * self.steps.variance();
        let is_steady = drift.abs() <= 3.0 * error && 3.0 * error <= DRIFT_RESOLUTION * self.period as f64;
        (is_anchored && is_steady).then_some(Grid { period: self.period, width: self.ends.1 - self.ends.0 })
    }
}
