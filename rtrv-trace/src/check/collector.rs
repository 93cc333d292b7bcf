//! Steps instances directly, and collects what they find.

use rtrv_core::internal::{Data, Host, Input, InstanceMut, InstanceRef, NEVER, Sink, Stage};
use rtrv_core::{Instant, Kind, MonitorTable, Outcome, Recovery, Violation, Warning};
use rustc_hash::FxHashSet;

use crate::finding::Finding;
use crate::report::Journal;

/// So many instances are remembered to have had an event. After that none counts as new.
const MOST_KNOWN: usize = 1 << 16;

pub(crate) struct Collector<'t> {
    /// The place of the event in hand.
    pub index: u64,
    /// No instance is due before this.
    pub due: u64,
    /// For each monitor, how many violations it has had.
    pub violations: Vec<u64>,
    /// Events that did not fit a monitor that had restarted.
    pub resyncing: u64,
    /// Whether the event in hand is no start event: it may step a key's instance, but not start one.
    pub is_joining: bool,
    /// Whether some monitor had no instance for that.
    pub has_skipped: bool,
    /// Is told every step, if a report is wanted.
    pub journal: Option<Box<Journal<'t>>>,
    /// An event that would have fitted where the first of a monitor or a key did not.
    pub likely_start_event: Option<&'t str>,
    /// While the trace may have begun mid-run: each monitor and key that has had an event.
    known: Option<FxHashSet<(usize, u64)>>,
    is_first_event: bool,
    recovery: Recovery,
    findings: Vec<Finding<'t>>,
    /// What the step in progress blames its findings on.
    cause: Option<u64>,
}

impl<'t> Collector<'t> {
    pub(super) fn new(monitors: usize, recovery: Recovery) -> Self {
        let (violations, findings) = (vec![0; monitors], Vec::new());
        Self {
            index: 0,
            due: NEVER,
            violations,
            resyncing: 0,
            is_joining: false,
            has_skipped: false,
            journal: None,
            likely_start_event: None,
            known: None,
            is_first_event: false,
            recovery,
            findings,
            cause: None,
        }
    }

    /// Says whether the trace may have begun mid-run. A key whose first event does not fit then restarts.
    pub(super) fn mid_run(self, may_have: bool) -> Self {
        Self { known: may_have.then(FxHashSet::default), ..self }
    }

    /// Notes an event, and returns whether it is the first for its key.
    #[inline(always)]
    fn meet(&mut self, instance: InstanceRef<'_, 't>, input: Input) -> bool {
        let (Input::Keyed(_, key), Some(known)) = (input, &mut self.known) else { return false };
        let is_new = known.insert((instance.monitor(), key));
        self.known.take_if(|known| known.len() > MOST_KNOWN);
        is_new
    }

    /// Hands over the findings since the last call, in order.
    #[inline(always)]
    pub(super) fn drain(&mut self) -> impl Iterator<Item = Finding<'t>> {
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

    fn step(
        &mut self,
        instance: &mut InstanceMut<'_, 't>,
        (input, data): (Input, &Data<'_>),
        now: Instant,
    ) -> Outcome {
        let is_new_key = self.meet(instance.as_ref(), input);
        let recovery = if is_new_key && instance.program().value_words() == 0 {
            Recovery::Restart
        } else {
            self.recovery
        };
        self.is_first_event = is_new_key || (self.known.is_some() && self.index == 0);
        self.cause = None;
        if input.event().is_some() && now.as_nanos() < instance.deadline() {
            // Timeouts get a step of their own, so that their warnings are not blamed on the event.
            if instance.due() <= now.as_nanos() {
                instance.apply(Input::Tick, now, recovery, self);
            }
            self.cause = Some(self.index);
        }
        self.has_skipped |= self.is_joining && instance.is_stopped();
        let outcome = instance.apply_with(input, data, now, recovery, self);
        self.resyncing += u64::from(outcome == Outcome::Skipped);
        self.due = self.due.min(instance.due());
        outcome
    }
}

impl<'t> Stage<'t> for Collector<'t> {
    #[inline(always)]
    fn after(&mut self, _: usize, instance: InstanceRef<'_, 't>, (input, _): (Input, &Data<'_>), _: Outcome) {
        self.meet(instance, input);
        self.due = self.due.min(instance.due());
    }
}

impl<'t> Host<'t> for Collector<'t> {
    fn recovery(&self) -> Recovery {
        self.recovery
    }

    fn apply(
        &mut self,
        slot: usize,
        mut instance: InstanceMut<'_, 't>,
        (input, data): (Input, &Data<'_>),
        now: &mut Instant,
    ) -> Outcome {
        if let Some(journal) = &mut self.journal {
            journal.before(instance.program(), slot, instance.words(), *now);
        }
        let outcome = self.step(&mut instance, (input, data), *now);
        if let Some(journal) = &mut self.journal {
            journal.after(instance.program(), slot, instance.words(), *now, (input, outcome));
        }
        outcome
    }

    fn over_capacity(&mut self, monitor: MonitorTable<'t>, event: u16, key: u64, now: Instant) {
        self.record(Violation::over_capacity(monitor, now, event, key), Some(self.index));
    }

    fn starts_keys(&self) -> bool {
        !self.is_joining
    }

    fn skipped(&mut self, _: MonitorTable<'t>) {
        self.has_skipped |= self.is_joining;
        self.resyncing += u64::from(!self.is_joining);
    }
}

impl<'t> Sink<'t> for Collector<'t> {
    fn violation(&mut self, kind: Kind, build: impl FnOnce() -> Violation<'t>) {
        let violation = build();
        if self.is_first_event && kind == Kind::Event && self.likely_start_event.is_none() {
            self.likely_start_event = violation.expected().next().map(|(event, _)| event);
        }
        // After a missed deadline the late event may go on to restart the monitor.
        self.cause = violation.event().map(|_| self.index);
        self.record(violation, self.cause.filter(|_| kind != Kind::Deadline));
    }

    fn warning(&mut self, warning: Warning<'t>) {
        self.push(Finding::Warning { warning, index: self.cause });
    }
}
