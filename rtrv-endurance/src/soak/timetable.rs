//! When each load runs. Slots are half-open: one that ends at an instant is over before another begins at it.

use std::collections::BTreeSet;

use rtrv_core::Duration;
use serde::{Deserialize, Serialize};

use super::log::nanos;

/// What it means that a slot's time is up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum How {
    /// A normal ending, if the program catches SIGTERM and exits.
    #[default]
    Pass,
    /// A normal ending, even if the program dies of SIGTERM.
    Kill,
    /// A failure. The program runs once in the slot, and must finish first.
    Fail,
}

/// One row of the timetable, scaled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Slot {
    /// Which of the plan's loads it runs.
    pub load: usize,
    /// Which of the plan's CPU groups it runs in, if not on all CPUs.
    pub group: Option<usize>,
    /// From the start of the cycle.
    #[serde(with = "nanos")]
    pub delay: Duration,
    /// How long it lasts. Zero is for ever.
    #[serde(with = "nanos")]
    pub timeout: Duration,
    /// What its end means.
    pub how: How,
}

/// One turn of a slot, from the start of the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Turn {
    /// When it begins.
    pub start: Duration,
    /// When it is over, if ever.
    pub end: Option<Duration>,
    /// Whether this is only the overhang of a slot that wraps around, with which a run begins.
    pub is_shortened: bool,
}

impl Slot {
    /// The turn that is under way at `time`, or else the next.
    pub fn turn(&self, cycle: Duration, time: Duration) -> Turn {
        if self.timeout == Duration::ZERO {
            return Turn { start: Duration::ZERO, end: None, is_shortened: false };
        }
        let [cycle, time, delay, timeout] =
            [cycle, time, self.delay, self.timeout].map(|span| i128::from(span.as_nanos()));
        // Counts from the cycle before the first, whose turn may overhang.
        let start = delay + ((time - delay - timeout).div_euclid(cycle) + 1) * cycle;
        let span = |nanos: i128| Duration::from_nanos(nanos.clamp(0, u64::MAX.into()) as u64);
        Turn { start: span(start), end: Some(span(start + timeout)), is_shortened: start < 0 }
    }
}

/// A stretch of the cycle in which the same loads run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mix {
    /// When it begins.
    pub start: Duration,
    /// When the next does.
    pub end: Duration,
    /// The loads, in the plan's order.
    pub loads: BTreeSet<usize>,
}

/// The slots and their period.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Timetable {
    /// The period, scaled. It is not zero.
    #[serde(with = "nanos")]
    pub cycle: Duration,
    /// The rows.
    pub slots: Vec<Slot>,
}

impl Timetable {
    /// The loads that are to run at `time`.
    pub fn loads_at(&self, time: Duration) -> BTreeSet<usize> {
        let runs = |slot: &&Slot| slot.turn(self.cycle, time).start <= time;
        self.slots.iter().filter(runs).map(|slot| slot.load).collect()
    }

    /// One cycle, divided wherever the loads change.
    pub fn mixes(&self) -> Vec<Mix> {
        let edges = self.slots.iter().flat_map(|slot| {
            [0, slot.timeout.as_nanos()].map(|after| (slot.delay.as_nanos() + after) % self.cycle.as_nanos())
        });
        let mut mixes: Vec<Mix> = Vec::new();
        for start in edges.chain([0]).map(Duration::from_nanos).collect::<BTreeSet<_>>() {
            let loads = self.loads_at(start);
            match mixes.last_mut() {
                Some(last) if last.loads == loads => continue,
                Some(last) => last.end = start,
                None => {}
            }
            mixes.push(Mix { start, end: self.cycle, loads });
        }
        mixes
    }
}
