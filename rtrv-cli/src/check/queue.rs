//! Holds a missed deadline back until it is known how late its event is, and with it all that follows.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use rtrv_trace::Finding;
use rtrv_trace::report::Wording;

/// So many findings wait at most.
const MOST: usize = 10_000;

pub(super) struct Queued<'t> {
    pub finding: Finding<'t>,
    /// That of the event which has led to it, or has come late.
    pub line: Option<u64>,
    pub wording: Wording,
    since: Instant,
}

#[derive(Default)]
pub(super) struct Queue<'t>(VecDeque<Queued<'t>>);

impl<'t> Queue<'t> {
    pub(super) fn push(&mut self, finding: &Finding<'t>, line: Option<u64>, wording: Wording) {
        if !finding.is_repeated() {
            return self.0.push_back(Queued { finding: *finding, line, wording, since: Instant::now() });
        }
        if let Some(waiting) = self.0.iter_mut().rev().find(|own| own.finding.is_awaiting(finding)) {
            waiting.finding.complete(finding);
            waiting.line = line.filter(|_| finding.is_answered()).or(waiting.line);
        }
    }

    /// The first, if it is whole or has waited for `patience`.
    pub(super) fn pop(&mut self, patience: Duration) -> Option<Queued<'t>> {
        let Queued { finding, since, .. } = self.0.front()?;
        let is_ready = !finding.is_awaiting(finding) || self.0.len() > MOST || since.elapsed() >= patience;
        is_ready.then(|| self.0.pop_front())?
    }
}
