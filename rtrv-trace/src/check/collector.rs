//! Steps instances directly, and collects what they find.

use rtrv_core::internal::{Data, Host, Input, InstanceMut, InstanceRef, Measure, NEVER, Sink, Stage, Taken};
use rtrv_core::{Instant, Kind, MonitorTable, Outcome, Recovery, Violation, Warning};
use rustc_hash::FxHashSet;

use super::awaited::{Awaited, Settled};
use crate::finding::{Finding, Sequel};
use crate::report::{Instruments, Meter, Reach};

/// So many instances are remembered to have had an event. After that none counts as new.
const MOST_KNOWN: usize = 1 << 16;

pub(crate) struct Collector<'t> {
    /// The place of the event in hand.
    pub index: u64,
    /// No instance is due before this.
    pub due: u64,
    /// The time and the line of the event in hand.
    pub now: Instant,
    pub line: Option<u64>,
    /// One for each monitor.
    pub meters: Vec<Meter>,
    /// What the step in progress has tested.
    measure: Measure,
    awaited: Awaited<'t>,
    /// The instance of the step in progress as it was, if anything was due, and the miss that has to wait.
    before: Vec<u64>,
    missed: Option<Violation<'t>>,
    /// Events that did not fit a monitor that had restarted.
    pub resyncing: u64,
    /// Whether the event in hand is no start event: it may step a key's instance, but not start one.
    pub is_joining: bool,
    /// Whether some monitor had no instance for that.
    pub has_skipped: bool,
    pub instruments: Instruments<'t>,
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
        Self {
            index: 0,
            due: NEVER,
            now: Instant::ZERO,
            line: None,
            meters: vec![Meter::new(); monitors],
            measure: Measure::NONE,
            awaited: Awaited::default(),
            before: Vec::new(),
            missed: None,
            resyncing: 0,
            is_joining: false,
            has_skipped: false,
            instruments: Instruments::default(),
            likely_start_event: None,
            known: None,
            is_first_event: false,
            recovery,
            findings: Vec::new(),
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

    #[inline(always)]
    pub(super) fn has_findings(&self) -> bool {
        !self.findings.is_empty()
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
        let (meter, missed_by) = (&mut self.meters[violation.monitor_index()], violation.missed_by());
        meter.violations += 1;
        missed_by.inspect(|by| meter.slacks.add_miss(by.as_nanos()));
        let waits = violation.kind() == Kind::Deadline
            && missed_by.is_none()
            && !self.before.is_empty()
            && self.missed.is_none();
        self.missed = self.missed.or(waits.then_some(violation));
        let triggered = (meter.triggers + u64::from(self.measure.triggers)).max(meter.violations);
        self.push(Finding::Violation {
            violation,
            index,
            triggered,
            sequel: if waits { Sequel::Awaited } else { Sequel::None },
        });
    }

    fn push(&mut self, finding: Finding<'t>) {
        if let Some(journal) = &mut self.instruments.journal {
            journal.finding(&finding, self.line);
        }
        if self.instruments.repeats_misses || !finding.is_repeated() {
            self.findings.push(finding);
        }
    }

    fn settle(&mut self, settled: impl IntoIterator<Item = Settled<'t>>) {
        for (violation, sequel) in settled {
            let finding = Finding::Violation { violation, index: None, triggered: 0, sequel };
            finding
                .missed_by()
                .inspect(|by| self.meters[violation.monitor_index()].slacks.add_miss(by.as_nanos()));
            self.push(finding);
        }
    }

    /// Gives the misses of an instance the event that it has just had.
    #[inline(never)]
    fn offer(&mut self, instance: InstanceRef<'_, 't>, (input, data): (Input, &Data<'_>)) {
        if let Input::Event(event) | Input::Keyed(event, _) = input {
            let settled = self.awaited.offer(instance, (event, data), self.now);
            self.settle(settled);
        }
    }

    /// The run has ended at `last`, and no miss will get its event.
    pub(super) fn end(&mut self, last: Instant) {
        let settled = self.awaited.end(last);
        self.settle(settled);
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
        (self.cause, self.measure) = (None, Measure::NONE);
        if instance.due() <= now.as_nanos() {
            self.before.extend_from_slice(instance.words());
        }
        if input.event().is_some() && now.as_nanos() < instance.deadline() {
            // Timeouts get a step of their own, so that their warnings are not blamed on the event.
            if instance.due() <= now.as_nanos() {
                instance.apply(Input::Tick, now, recovery, self);
            }
            self.cause = Some(self.index);
        }
        self.has_skipped |= self.is_joining && instance.is_stopped();
        let is_start = matches!(input, Input::Start | Input::StartPaused | Input::Resync)
            || (matches!(input, Input::Keyed(..)) && !instance.is_watching() && !instance.is_broken());
        if let Some(watcher) = self.instruments.watcher.as_mut().filter(|_| is_start) {
            watcher(Reach::Start(instance.monitor()));
        }
        let outcome = instance.apply_with(input, data, now, recovery, self);
        let meter = &mut self.meters[instance.monitor()];
        meter.triggers += u64::from(instance.is_triggered_by(input));
        meter.saw_event |= input.event().is_some();
        // An event that restarts its monitor after a violation has been measured as a miss.
        if outcome != Outcome::Violation {
            meter.add(&self.measure);
        } else {
            meter.triggers += u64::from(self.measure.triggers);
        }
        if let Some(violation) = self.missed.take() {
            let crowded_out = self.awaited.add(violation, instance.program(), self.before.clone(), now);
            self.settle(crowded_out);
        }
        self.before.clear();
        if !self.awaited.is_empty() {
            self.offer(instance.as_ref(), (input, data));
        }
        self.resyncing += u64::from(outcome == Outcome::Skipped);
        self.due = self.due.min(instance.due());
        outcome
    }
}

impl<'t> Stage<'t> for Collector<'t> {
    #[inline(always)]
    fn measure(&mut self) -> Option<&mut Measure> {
        self.measure = Measure::NONE;
        Some(&mut self.measure)
    }

    #[inline(always)]
    fn after(&mut self, _: usize, instance: InstanceRef<'_, 't>, input: (Input, &Data<'_>), _: Outcome) {
        if let Some(meter) = self.meters.get_mut(instance.monitor()) {
            meter.saw_event = true;
            meter.add(&self.measure);
        }
        self.meet(instance, input.0);
        self.due = self.due.min(instance.due());
        if !self.awaited.is_empty() {
            self.offer(instance, input);
        }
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
        if !self.instruments.is_picked(instance.monitor()) {
            return Outcome::Ignored;
        }
        self.now = *now;
        if let Some(journal) = &mut self.instruments.journal {
            journal.before(instance.program(), slot, instance.words(), *now);
        }
        let outcome = self.step(&mut instance, (input, data), *now);
        if let Some(journal) = &mut self.instruments.journal {
            let slack = Some(self.measure.early.min(self.measure.late))
                .filter(|&slack| slack != NEVER && outcome == Outcome::Accepted);
            journal.after(instance.as_ref(), slot, (*now, self.line), (input, outcome), slack);
        }
        outcome
    }

    fn over_capacity(&mut self, monitor: MonitorTable<'t>, event: u16, key: u64, now: Instant) {
        if self.instruments.is_picked(monitor.index()) {
            self.measure = Measure::NONE;
            self.record(Violation::over_capacity(monitor, now, event, key), Some(self.index));
        }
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

    fn edge(&mut self, taken: &Taken<'_, '_>) {
        self.measure.edge(taken);
        if let Some(watcher) = &mut self.instruments.watcher {
            watcher(Reach::Edge(taken));
        }
    }

    fn arrive(&mut self, deadline: u64) {
        self.measure.arrive(deadline);
    }
}
