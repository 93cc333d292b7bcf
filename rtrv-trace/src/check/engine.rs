//! Steps instances directly, and collects what they find.

use rtrv_core::engine::{Host, Input, NEVER, Program, Sink};
use rtrv_core::{Instant, Kind, Outcome, Recovery, Violation, Warning};

use crate::Finding;
use crate::report::Journal;

pub(crate) struct Collector<'t> {
    pub now: Instant,
    /// The place of the event in hand.
    pub index: u64,
    /// No instance is due before this.
    pub due: u64,
    /// For each monitor, how many violations it has had.
    pub violations: Vec<u64>,
    /// Events that did not fit a monitor that had restarted.
    pub resyncing: u64,
    /// Is told every step, if a report is wanted.
    pub journal: Option<Box<Journal<'t>>>,
    recovery: Recovery,
    findings: Vec<Finding<'t>>,
    /// What the step in progress blames its findings on.
    pub cause: Option<u64>,
}

impl<'t> Collector<'t> {
    pub fn new(monitors: usize, recovery: Recovery) -> Self {
        let (violations, findings) = (vec![0; monitors], Vec::new());
        Self {
            now: Instant::ZERO,
            index: 0,
            due: NEVER,
            violations,
            resyncing: 0,
            journal: None,
            recovery,
            findings,
            cause: None,
        }
    }

    /// Hands over the findings since the last call, in order.
    #[inline(always)]
    pub fn drain(&mut self) -> impl Iterator<Item = Finding<'t>> {
        if self.findings.len() > 1 {
            self.sort();
        }
        self.findings.drain(..)
    }

    #[inline(never)]
    fn sort(&mut self) {
        self.findings.sort_by_key(Finding::order);
    }

    fn record(&mut self, violation: Violation<'t>, index: Option<u64>) {
        self.violations[violation.monitor_index()] += 1;
        self.push(Finding::Violation { violation, index });
    }

    fn push(&mut self, finding: Finding<'t>) {
        if let Some(journal) = &mut self.journal {
            journal.finding(&finding);
        }
        self.findings.push(finding);
    }

    #[cold]
    fn step_and_tell(
        &mut self,
        program: &Program<'t>,
        slot: usize,
        words: &mut [u64],
        input: Input,
    ) -> Outcome {
        if let Some(journal) = &mut self.journal {
            journal.before(program, slot, words, self.now);
        }
        let outcome = self.step(program, words, input);
        if let Some(journal) = &mut self.journal {
            journal.after(program, slot, words, self.now, (input, outcome));
        }
        outcome
    }

    #[inline(always)]
    fn step(&mut self, program: &Program<'t>, words: &mut [u64], input: Input) -> Outcome {
        let (now, recovery) = (self.now, self.recovery);
        self.cause = None;
        if matches!(input, Input::Event(_) | Input::Keyed(..)) && now.as_nanos() < program.deadline(words) {
            // Timeouts get a step of their own, so that their warnings are not blamed on the event.
            if program.due(words) <= now.as_nanos() {
                program.apply(words, Input::Tick, now, recovery, self);
            }
            self.cause = Some(self.index);
        }
        let outcome = program.apply(words, input, now, recovery, self);
        self.resyncing += u64::from(outcome == Outcome::Skipped);
        self.due = self.due.min(program.due(words));
        outcome
    }
}

impl<'t> Host<'t> for Collector<'t> {
    fn now(&self) -> Instant {
        self.now
    }

    fn apply(&mut self, program: &Program<'t>, slot: usize, words: &mut [u64], input: Input) -> Outcome {
        match self.journal {
            None => self.step(program, words, input),
            Some(_) => self.step_and_tell(program, slot, words, input),
        }
    }

    fn over_capacity(&mut self, program: &Program<'t>, event: u16, key: u64) {
        self.record(Violation::over_capacity(program.table, self.now, event, key), Some(self.index));
    }
}

impl<'t> Sink<'t> for Collector<'t> {
    fn violation(&mut self, kind: Kind, build: impl FnOnce() -> Violation<'t>) {
        let violation = build();
        // After a missed deadline the late event may go on to restart the monitor.
        self.cause = violation.event().map(|_| self.index);
        self.record(violation, self.cause.filter(|_| kind != Kind::Deadline));
    }

    fn warning(&mut self, warning: Warning<'t>) {
        self.push(Finding::Warning { warning, index: self.cause });
    }
}

/// A host for an event that is no start event: it may step a key's instance, but not start one.
pub(crate) struct NoNewKeys<'h, H> {
    pub host: &'h mut H,
    /// Whether some monitor had no instance for it.
    pub skipped: bool,
}

impl<'t, H: Host<'t>> Host<'t> for NoNewKeys<'_, H> {
    fn now(&self) -> Instant {
        self.host.now()
    }

    fn apply(&mut self, program: &Program<'t>, slot: usize, words: &mut [u64], input: Input) -> Outcome {
        let Input::Keyed(event, _) = input else { return self.host.apply(program, slot, words, input) };
        self.skipped |= program.is_stopped(words);
        self.host.apply(program, slot, words, Input::Event(event))
    }

    fn over_capacity(&mut self, _: &Program<'t>, _: u16, _: u64) {
        self.skipped = true;
    }
}
