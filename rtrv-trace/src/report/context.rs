//! Chooses the steps that the page shows: the run's two ends, and those around chosen findings.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::step::Step;

const FIRST_STEPS: u64 = 2_000;
const LAST_STEPS: usize = 250;
/// Steps of any instance on each side of a finding. As many again may show the stays that span it.
const NEIGHBOURS: usize = 16;
/// Steps of a finding's own instance before and after it.
const OWN_BEFORE: usize = 16;
const OWN_AFTER: usize = 4;
/// Those of a finding that is not among the first ones.
const OWN_LAST: usize = 5;
/// The instances of one monitor remember about this many steps between them.
const REMEMBERED: usize = 1 << 16;

/// The last steps of one instance.
pub(super) struct Trail {
    steps: VecDeque<Arc<Step>>,
    depth: usize,
    /// How many of its next steps are wanted.
    wanted: usize,
}

impl Trail {
    pub(super) fn new(instances: u32) -> Self {
        let depth = (REMEMBERED / instances.max(1) as usize).clamp(2, OWN_BEFORE);
        Self { steps: VecDeque::new(), depth, wanted: 0 }
    }

    /// Enough to draw what led to a finding.
    pub(super) fn last(&self) -> Vec<Arc<Step>> {
        self.steps.iter().rev().take(OWN_LAST).cloned().collect()
    }
}

#[derive(Default)]
pub(super) struct Context {
    kept: BTreeMap<u64, Arc<Step>>,
    recent: VecDeque<Arc<Step>>,
    /// For each monitor, the steps up to its least slack.
    closest: BTreeMap<usize, VecDeque<Arc<Step>>>,
    /// How many more steps are wanted after the latest finding, and how many stays that span it.
    wanted: usize,
    spanning: usize,
    finding_time: u64,
}

/// Takes one from a budget, if any is left.
fn spend(budget: &mut usize) -> bool {
    std::mem::replace(budget, budget.saturating_sub(1)) > 0
}

fn remember(ring: &mut VecDeque<Arc<Step>>, depth: usize, step: Arc<Step>) {
    if ring.len() == depth {
        ring.pop_front();
    }
    ring.push_back(step);
}

fn numbered(step: &Arc<Step>) -> (u64, Arc<Step>) {
    (step.number, Arc::clone(step))
}

impl Context {
    pub(super) fn add(&mut self, step: Step, trail: &mut Trail) {
        let step = Arc::new(step);
        let follows = spend(&mut self.wanted) | spend(&mut trail.wanted);
        if follows
            || step.number <= FIRST_STEPS
            || (step.from <= self.finding_time && spend(&mut self.spanning))
        {
            self.kept.insert(step.number, Arc::clone(&step));
        }
        remember(&mut trail.steps, trail.depth, Arc::clone(&step));
        remember(&mut self.recent, LAST_STEPS, step);
    }

    /// Keeps what all instances do around `time`, which is about now.
    pub(super) fn keep_neighbours(&mut self, time: u64) {
        self.kept.extend(self.recent.iter().rev().take(NEIGHBOURS).map(numbered));
        (self.wanted, self.spanning, self.finding_time) = (NEIGHBOURS, NEIGHBOURS, time);
    }

    /// Keeps what one instance does around now.
    pub(super) fn keep_trail(&mut self, trail: &mut Trail) {
        self.kept.extend(trail.steps.iter().map(numbered));
        trail.wanted = OWN_AFTER;
    }

    pub(super) fn replace_closest(&mut self, monitor: usize, trail: &Trail) {
        self.closest.entry(monitor).or_default().clone_from(&trail.steps);
    }

    /// All that were chosen, and `more`, in order.
    pub(super) fn steps<'a>(&'a self, more: impl Iterator<Item = &'a Arc<Step>>) -> Vec<Arc<Step>> {
        let mut all = self.kept.clone();
        all.extend(self.closest.values().flatten().chain(&self.recent).chain(more).map(numbered));
        all.into_values().collect()
    }
}
